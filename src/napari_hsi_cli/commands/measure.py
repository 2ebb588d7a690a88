from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from napari_hsi_cli.batches import BatchOptions, show_batch
from napari_hsi_cli.options import Background, CubeOptions


def run(
    inputs: Annotated[
        list[Path], Argument(metavar="CUBE_OR_FOLDER...", help="Cubes, folders and patterns.")
    ],
    cubes: CubeOptions,
    batch: BatchOptions,
    out: Annotated[
        Path,
        Option(
            "--out",
            "-o",
            metavar="FILE",
            help="A .csv, an .xlsx that explains its columns, or .geojson for polygons.",
        ),
    ] = Path("traits.csv"),
    indices: Annotated[
        list[str] | None,
        Option(
            "--index",
            metavar="INDEX",
            help="A name, a formula or NAME=FORMULA. May be repeated. By default NDVI.",
        ),
    ] = None,
    quantiles: Annotated[
        list[float] | None,
        Option("--quantile", metavar="SHARE", help="May be repeated. By default the quartiles."),
    ] = None,
    spectrum: Annotated[bool, Option("--spectrum", help="Add the mean of each band.")] = False,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Add this model's class shares or values.")
    ] = None,
    background: Background = None,
    mask: Annotated[
        str | None,
        Option(metavar="NAME", help="By default the model's, or auto. none keeps every pixel."),
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="NAME", help="A row for each object, or for each image.")
    ] = None,
    min_area: Annotated[
        int | None, Option(min=1, help="Leave out objects of fewer pixels; by default 20.")
    ] = None,
    split_touching: Annotated[
        bool, Option("--split-touching", help="Part kernels or fruit that touch.")
    ] = False,
    recipe: Annotated[
        str | None,
        Option("--recipe", "-r", metavar="RECIPE", help="Find objects as this recipe does."),
    ] = None,
    plot: Annotated[
        list[str] | None,
        Option(metavar="TRAIT", help="Plot this column in the report. May be repeated."),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="FIELD", help="Plot against this; by default the day.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="FIELD", help="A line for each; by default each treatment.")
    ] = None,
    plant: Annotated[
        str | None, Option(metavar="FIELD", help="Objects that share this count as one plant.")
    ] = None,
) -> None:
    """Write the size, shape and indices of each plant, seed or plot, with a report.

    No model is needed. A run that was stopped resumes where it was, and the cubes of earlier runs
    stay in the table until you delete it.

    \b
    napari-hsi measure scans/ --out traits.xlsx --pattern "{treatment}_{plant}_{day}"
    napari-hsi measure flight.tif --regions plots.shp --margin 0.3m --index NDRE -o plots.geojson
    """
    from napari_hsi.batch.measure import measure
    from napari_hsi.core.errors import DataError
    from napari_hsi.predict.model import load_model
    from napari_hsi.traits.measuring import QUANTILES

    if background and model is None:
        raise DataError("--background names a class of a model. Give --model too.")
    loaded = None if model is None else load_model(model)
    settings = {"min_area": min_area, "split_touching": split_touching}
    settings = {name: value for name, value in settings.items() if value}
    results: dict[str, Any] = {}
    with batch.running() as options:
        measure(
            inputs,
            indices=indices,
            model=loaded.with_background(background) if loaded and background else loaded,
            mask=mask,
            unit={"name": unit or "object"} | settings if settings else unit,
            recipe=recipe,
            quantiles=quantiles or QUANTILES,
            spectrum=spectrum,
            opener=cubes.open,
            out=out,
            plot=plot or (),
            against=against,
            by=by,
            plant=plant,
            on_summary=lambda result: results.update(last=result),
            **options,
        )
    show_batch(results["last"], results["last"].report)
