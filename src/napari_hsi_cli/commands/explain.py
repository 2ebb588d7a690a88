from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_hsi_cli.options import Inputs, SampleOptions
from napari_hsi_cli.outputs import ReportOptions, check_frame_name, protect, write_frame
from napari_hsi_cli.terminal import fail_if_cubes_failed, progress_bar, say, show_outliers

METHODS = ("lime", "permutation", "coefficients", "vip", "outliers")


def run(
    model: Annotated[Path, Argument(help="A model file from train.")],
    inputs: Inputs,
    samples: SampleOptions,
    reports: ReportOptions,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="lime, permutation, coefficients (linear models) "
            "or vip (PLS); outliers lists no bands.",
        ),
    ] = "lime",
    top: Annotated[int, Option(min=1, help="How many bands are listed.")] = 10,
    seed: Annotated[int, Option(min=0, help="The seed of the sampling.")] = 0,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="CSV", help="Write every band's importance.")
    ] = None,
    outliers: Annotated[
        Path | None, Option(metavar="CSV", help="Write each sample's T², Q and residual.")
    ] = None,
) -> None:
    """List the bands that a model relies on most, and the samples that do not fit it.

    \b
    napari-hsi explain model.hsi trays/
    napari-hsi explain model.hsi held_out.csv --label Type --method permutation
    napari-hsi explain model.hsi kernels.csv --method vip --outliers outliers.csv
    """
    from napari_hsi.core.errors import RecipeError, choices
    from napari_hsi.learn.bands.importance import band_importance
    from napari_hsi.predict.model import load_model
    from napari_hsi.qa.inspection import Inspection

    if method not in METHODS:
        raise RecipeError(f"Unknown method {method!r}. {choices(method, METHODS)}")
    check_frame_name(out)
    check_frame_name(outliers)
    reports.check()
    loaded = load_model(model)
    with progress_bar() as progress:
        table = samples.table(inputs, loaded.recipe, progress)
        protect([out, outliers, reports.report], table, samples, model)
        inspection = Inspection(loaded, table)
        if method == "outliers":
            frame = inspection.outliers.set_index("sample")
        elif method in ("coefficients", "vip"):
            frame = inspection.by_band(method)
        else:
            found = band_importance(loaded, table, method=method, seed=seed, progress=progress)
            frame = found.to_frame()
    for _, column in () if method == "outliers" else frame.items():
        largest = column.iloc[(-column.abs()).to_numpy().argsort(kind="stable")[:top]]
        say(largest.reset_index().to_string(index=False, float_format="{:g}".format))
    show_outliers(inspection)
    write_frame(frame, out)
    if outliers is not None:
        rows = loaded.diagnostics(table)
        write_frame(rows.set_axis(rows.index + 1), outliers)
    reports.write(loaded, table=table)
    fail_if_cubes_failed(table)
