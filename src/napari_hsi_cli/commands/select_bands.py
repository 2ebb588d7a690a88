from pathlib import Path
from typing import Annotated, Any

from typer import Option

from napari_hsi_cli.options import Folds, Inputs, RecipeOptions, SampleOptions
from napari_hsi_cli.outputs import ReportOptions, protect
from napari_hsi_cli.terminal import fail_if_cubes_failed, progress_bar, say, show


def run(
    inputs: Inputs,
    recipes: RecipeOptions,
    samples: SampleOptions,
    reports: ReportOptions,
    method: Annotated[
        str | None, Option(metavar="NAME", help="genetic (the default), elbow or lobo-rfe.")
    ] = None,
    count: Annotated[int | None, Option(help="Keep exactly this many bands.")] = None,
    tolerance: Annotated[
        float | None, Option(help="How far below the all-band score still counts as holding it.")
    ] = None,
    before_steps: Annotated[
        bool, Option("--before-steps", help="Select camera bands: the model then needs no others.")
    ] = False,
    order: Annotated[
        str | None,
        Option(metavar="NAME", help="Elbow: backward (the default), forward, lime or permutation."),
    ] = None,
    stop: Annotated[
        str | None,
        Option(metavar="NAME", help="Genetic: smallest (the default), or first as in the paper."),
    ] = None,
    generations: Annotated[int | None, Option(help="Genetic: the most generations.")] = None,
    population: Annotated[int | None, Option(help="Genetic: the subsets in a generation.")] = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Genetic: retrain the model for every subset. Slow.")
    ] = False,
    block_size: Annotated[int | None, Option(help="lobo-rfe: the bands in a block.")] = None,
    max_samples: Annotated[int | None, Option(help="The most rows that a search uses.")] = None,
    validation: Annotated[
        str,
        Option(
            metavar="NAME",
            help="nested selects inside each fold; once and none are quicker, but optimistic.",
        ),
    ] = "nested",
    folds: Folds = 5,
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
    given: dict[str, Any] = {
        "method": method,
        "count": count,
        "tolerance": tolerance,
        "before_steps": before_steps,
        "order": order,
        "stop": stop,
        "generations": generations,
        "population": population,
        "screen": not retrain,
        "block_size": block_size,
        "max_samples": max_samples,
    }
    settings = BandSearch.from_dict({k: v for k, v in given.items() if v is not None}).to_dict()
    recipe = recipes.load()
    extracted = recipe.replace(pixel_steps=(), spectrum_steps=()) if before_steps else recipe
    with progress_bar() as progress:
        table = samples.table(inputs, extracted, progress)
        protect([out, reports.report], table, samples, recipes.recipe)
        selection = select_bands(
            recipe, table, validation=validation, folds=folds, progress=progress, **settings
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
