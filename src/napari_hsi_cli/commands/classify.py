from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from napari_hsi_cli.batches import BatchOptions, show_batch
from napari_hsi_cli.options import Background, CubeOptions, is_table_file
from napari_hsi_cli.terminal import say


def run(
    model: Annotated[Path, Argument(help="A model file from train.")],
    inputs: Annotated[
        list[Path],
        Argument(metavar="CUBE_OR_FOLDER...", help="Cubes, folders and patterns, or tables."),
    ],
    cubes: CubeOptions,
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder for the results.")],
    batch: BatchOptions,
    background: Background = None,
    unit: Annotated[
        str | None,
        Option(metavar="NAME", help="Map each pixel, or each object. By default as in training."),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Also write the probability of each class.")
    ] = False,
    resample: Annotated[
        bool, Option("--resample", help="Resample cubes from another camera to the model's bands.")
    ] = False,
    mixed_batch: Annotated[
        bool,
        Option(
            "--mixed-batch", help="Tables: scale each new day by its own spectra, a mix of classes."
        ),
    ] = False,
) -> None:
    """Map each cube to DIR/<cube name>.tif, with tables and a report.

    areas.csv has a row for each class of each cube, and objects.csv one for each object. A table
    of spectra gives DIR/<table name>.verdicts.csv instead.

    A run that was stopped resumes where it was. A cube that fails is named, the rest finish, and
    the exit status is 1.

    \b
    napari-hsi classify model.hsi scans/ --out maps
    napari-hsi classify model.hsi camera/ --out maps --watch
    """
    from napari_hsi.batch.tables import classify_tables
    from napari_hsi.core.errors import DataError
    from napari_hsi.predict.model import load_model

    loaded = load_model(model).with_background(background) if background else load_model(model)
    tables = [path for path in inputs if is_table_file(path)]
    scans = [path for path in inputs if path not in tables]
    if mixed_batch and scans:
        raise DataError("--mixed-batch is for tables: extract the cubes first, then classify that.")
    reading = cubes.for_tables if tables else {}
    for written in classify_tables(
        loaded, tables, out, resample=resample, mixed_batch=mixed_batch, **reading
    ):
        say(f"Wrote {written}")
    if not scans:
        return
    from napari_hsi.batch.classify import classify

    with batch.running() as options:
        result = classify(
            loaded,
            scans,
            out,
            opener=cubes.open,
            unit=cast("Any", unit),
            resample=resample,
            probabilities=probabilities,
            **options,
        )
    show_batch(result, out / result.report.name)
