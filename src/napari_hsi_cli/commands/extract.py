from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_hsi_cli.options import RecipeOptions, SampleOptions, Scheduler
from napari_hsi_cli.outputs import Output
from napari_hsi_cli.terminal import note, progress_bar, say


def run(
    inputs: Annotated[
        list[Path], Argument(metavar="CUBE_OR_FOLDER...", help="Cubes, folders and patterns.")
    ],
    recipes: RecipeOptions,
    samples: SampleOptions,
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="FILE",
            help="The table to write: .csv, .tsv, .xlsx or .arff. By default spectra.csv.",
        ),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Read labelled pixels, or each object's mean spectrum, into one table.

    The recipe gives the mask and the unit. A run that was stopped resumes where it was.

    \b
    napari-hsi extract trays/ -r cuscuta -o pixels.csv
    napari-hsi extract scans/ -r stem-rust --pattern "{crop}_{day}_{state}" --label state
    """
    from napari_hsi.batch.extract import check_record, record_path, resume_folder, save_extraction
    from napari_hsi.batch.record import came_with
    from napari_hsi.core.files import locked, refuse_overwriting
    from napari_hsi.core.table import notes_of
    from napari_hsi.io.tables.files import check_table_suffix

    output = Output(out, "spectra.csv", lambda path: came_with(record_path(path), path))
    out = output.path
    check_table_suffix(out)
    refuse_overwriting(out, [*inputs, *filter(None, [samples.sheet])])
    check_record(out)
    recipe, parts = recipes.load(), resume_folder(out)
    with progress_bar() as progress, locked(parts, progress):
        table = samples.table(inputs, recipe, progress, resume=parts, scheduler=scheduler)
        failures = save_extraction(table, recipe, out, output.naming())
    note(*notes_of(table))
    say(f"Wrote {out}: {len(table):,} rows of {table.sizes['wavelength']} bands.")
    if failures:
        typer.echo(f"Error: {len(failures)} of the cubes gave no spectrum; see above.", err=True)
        raise typer.Exit(1)
