from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from napari_hsi_cli.options import Inputs, RecipeOptions, SampleOptions
from napari_hsi_cli.outputs import ReportOptions, protect
from napari_hsi_cli.terminal import fail_if_cubes_failed, progress_bar, say, show
from napari_hsi_options import BandOptions, ValidationOptions


def run(
    inputs: Inputs,
    recipes: RecipeOptions,
    samples: SampleOptions,
    reports: ReportOptions,
    search: BandOptions,
    holding_out: ValidationOptions,
    validation: Annotated[
        str,
        Option(
            metavar="NAME",
            help="nested selects inside each fold; once and none are quicker, but optimistic.",
        ),
    ] = "nested",
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="TOML", help="Write the recipe with the bands.")
    ] = None,
) -> None:
    """Find a few bands that score as well as all, and validate them.

    \b
    napari-hsi select-bands spectra.csv --label Type --group tray --out few.toml
    napari-hsi select-bands trays/ --recipe cuscuta --count 8 --before-steps
    """
    from napari_hsi.learn.bands.selection import select_bands
    from napari_hsi.learn.bands.settings import BandSearch

    reports.check()
    settings = BandSearch(**asdict(search)).to_dict() | asdict(holding_out)
    recipe = recipes.load()
    extracted = recipe.replace(pixel_steps=(), spectrum_steps=()) if search.before_steps else recipe
    with progress_bar() as progress:
        table = samples.table(inputs, extracted, progress)
        protect([out, reports.report], table, samples, recipes.recipe)
        selection = select_bands(
            recipe, table, validation=validation, progress=progress, **settings
        )
    say(f"{selection}\n")
    say(f"The search's own {selection.score_name}, which is optimistic:")
    show(selection.curve, index=False)
    if selection.frequency is not None:
        say("Most often chosen, as a share of the folds:")
        show(selection.frequency.nlargest(10).to_frame())
    if selection.costs is not None:
        say("File size, and time to classify 1,000 spectra:")
        show(selection.costs)
    if out is not None:
        say(f"Wrote {selection.recipe.save(out)}")
    reports.write(selection)
    fail_if_cubes_failed(table)
