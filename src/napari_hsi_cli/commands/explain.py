from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_hsi_cli.options import Inputs, SampleOptions
from napari_hsi_cli.outputs import check_frame_name, protect, write_frame
from napari_hsi_cli.terminal import fail_if_cubes_failed, progress_bar, say


def run(
    model: Annotated[Path, Argument(help="A model file from train.")],
    inputs: Inputs,
    samples: SampleOptions,
    method: Annotated[str, Option(metavar="NAME", help="lime or permutation.")] = "lime",
    top: Annotated[int, Option(min=1, help="How many bands are listed.")] = 10,
    seed: Annotated[int, Option(min=0, help="The seed of the sampling.")] = 0,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="CSV", help="Write every band's importance.")
    ] = None,
) -> None:
    """List the bands that a model relies on most.

    \b
    napari-hsi explain model.hsi trays/
    napari-hsi explain model.hsi held_out.csv --label Type --method permutation
    """
    from napari_hsi.learn.bands.importance import band_importance
    from napari_hsi.predict.model import load_model

    check_frame_name(out)
    loaded = load_model(model)
    with progress_bar() as progress:
        table = samples.table(inputs, loaded.recipe, progress)
        protect([out], table, samples, model)
        importances = band_importance(loaded, table, method=method, seed=seed, progress=progress)
    say(importances.nlargest(top).reset_index().to_string(index=False, float_format="{:g}".format))
    write_frame(importances.to_frame(), out)
    fail_if_cubes_failed(table)
