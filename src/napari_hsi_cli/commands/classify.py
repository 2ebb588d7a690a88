from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_hsi_cli.options import Background, CubeOptions, Pattern, Scheduler, Sheet, is_table_file
from napari_hsi_cli.terminal import note, progress_bar, say


def run(
    model: Annotated[Path, Argument(help="A model file from train.")],
    inputs: Annotated[
        list[Path],
        Argument(metavar="CUBE_OR_FOLDER...", help="Cubes, folders and patterns, or tables."),
    ],
    cubes: CubeOptions,
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder for the results.")],
    pattern: Pattern = None,
    sheet: Sheet = None,
    background: Background = None,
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
    workers: Annotated[int | None, Option(min=1, help="Cores to use; by default all.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Map each cube to DIR/<cube name>.tif, with tables and a report.

    areas.csv has a row for each class of each cube, and objects.csv one for each object. A table
    of spectra gives DIR/<table name>.verdicts.csv instead.

    A run that was stopped resumes where it was. A cube that fails is named, the rest finish, and
    the exit status is 1.

    \b
    napari-hsi classify model.hsi scans/ --out maps
    """
    from napari_hsi.batch.tables import classify_tables
    from napari_hsi.core.errors import DataError, some_of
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

    with progress_bar() as progress:
        result = classify(
            loaded,
            scans,
            out,
            opener=cubes.open,
            pattern=pattern,
            sheet=sheet,
            resample=resample,
            probabilities=probabilities,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    note(*result.notes)
    for cube in result.suspicious[:5]:
        note(f"{cube.name}: {cube.warning}.")
    if len(result.failures) < len(result.cubes):
        say(f"{result.summary()} Open {out / result.report.name}")
    names_of: dict[str, list[str]] = {}
    for name, cause in result.failures.items():
        names_of.setdefault(cause, []).append(name)
    for cause, names in names_of.items():
        typer.echo(f"Error: {some_of(names)}: {cause}", err=True)
    if result.failures:
        raise typer.Exit(1)
