from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from napari_hsi_cli.options import Inputs, SampleOptions, is_table_file
from napari_hsi_cli.outputs import (
    Positive,
    ReportOptions,
    check_frame_name,
    protect,
    with_positive,
    write_frame,
)
from napari_hsi_cli.terminal import fail_if_cubes_failed, note, progress_bar, say, show
from napari_hsi_options import ValidationOptions

if TYPE_CHECKING:
    import xarray as xr

    from napari_hsi.learn.comparison.candidates import Candidates
    from napari_hsi.recipes.recipe import Recipe


def run(
    inputs: Inputs,
    samples: SampleOptions,
    validation: ValidationOptions,
    reports: ReportOptions,
    recipe: Annotated[
        list[str] | None,
        Option("--recipe", "-r", metavar="RECIPE", help="A preset or TOML file. May be repeated."),
    ] = None,
    classifier: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Try each recipe with this classifier. May be repeated, or list several.",
        ),
    ] = None,
    ablation: Annotated[
        bool, Option("--ablation", help="Add the recipe's steps and scaling one by one.")
    ] = False,
    feature_grid: Annotated[
        bool, Option("--feature-grid", help="Try each of the four feature spaces.")
    ] = False,
    cameras: Annotated[
        bool, Option("--cameras", help="On fused data, try VNIR alone, SWIR alone and both.")
    ] = False,
    share: Annotated[float, Option(help="Screen on this share of the samples, such as 0.1.")] = 1.0,
    repeats: Annotated[int, Option(help="Draw the share and the folds this many times.")] = 1,
    seed: Annotated[int | None, Option(help="Use this seed instead of the recipes'.")] = None,
    positive: Positive = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="CSV", help="Write the table of scores.")
    ] = None,
    best: Annotated[Path | None, Option(metavar="TOML", help="Write the best recipe.")] = None,
) -> None:
    """Compare recipes and classifiers on identical folds.

    With one recipe or none, and no classifier named, the usual classifiers are compared.

    \b
    napari-hsi compare trays/ --recipe cuscuta --share 0.1 --repeats 3
    napari-hsi compare spectra.csv --label Type -r asparagus -r stem-rust --out scores.csv
    napari-hsi compare spectra.csv --label Type -r stem-rust --feature-grid
    """
    from napari_hsi.learn.comparison.compare import compare

    reports.check()
    check_frame_name(out)
    names = [name.strip() for text in classifier or [] for name in text.split(",")]
    given = recipe or ["auto"]
    if cameras:
        plain = _by_camera(given, names, alone=not ablation and not feature_grid)
    else:
        plain = _candidates(given, names, ablation, feature_grid)
    candidates = {
        name: with_positive(one if seed is None else one.replace(seed=seed), positive)
        for name, one in plain.items()
    }
    in_context = any(one.context is not None for one in candidates.values())
    with progress_bar() as progress:
        made = []

        def table_for(one: "Recipe") -> "xr.DataArray":
            made.append(samples.table(inputs, one, progress))
            protect([out, best, reports.report], made[-1], samples, *recipe or [])
            return made[-1]

        first = next(iter(candidates.values()))
        result = compare(
            candidates,
            table_for(first) if all(map(is_table_file, inputs)) else table_for,
            share=share,
            repeats=repeats,
            cubes=(samples.open_cubes(inputs) or None) if in_context else None,
            progress=progress,
            **asdict(validation),
        )
    for table in made:  # one candidate's refusal does not stop the others
        protect([out, best, reports.report], table, samples)
    for caption, frame in result.tables().items():
        say(f"{caption}:")
        show(frame.astype(dict.fromkeys(frame.select_dtypes("Int64"), object)))
    if result.is_grid:
        show(result.grid())
    say(result.summary())
    note(*result.notes)
    write_frame(result.table, out)
    if best is not None:
        say(f"Wrote {candidates[result.best].save(best)}")
    reports.write(result)
    fail_if_cubes_failed(*made)


def _by_camera(given: list[str], classifiers: list[str], *, alone: bool) -> "Candidates":
    from napari_hsi.core.errors import RecipeError
    from napari_hsi.learn.comparison import candidates as sets

    if len(given) > 1 or not alone:
        raise RecipeError("--cameras takes one --recipe, and no --ablation or --feature-grid.")
    if len(classifiers) > 1:
        return sets.by_classifiers(sets.cameras(given[0]), classifiers)
    (recipe,) = sets.as_candidates(given).values()
    (recipe,) = sets.with_classifiers(recipe, classifiers or [recipe.classifier]).values()
    return sets.cameras(recipe)


def _candidates(
    given: list[str], classifiers: list[str], stages: bool, spaces: bool
) -> "Candidates":
    from napari_hsi.core.errors import RecipeError
    from napari_hsi.learn.comparison import candidates as sets

    recipes = sets.as_candidates(given)
    if not stages and not spaces and len(recipes) > 1:
        return sets.by_classifiers(recipes, classifiers) if classifiers else recipes
    if len(recipes) > 1 or (stages and len(classifiers) > 1):
        raise RecipeError(
            "--ablation and --feature-grid take one --recipe, and --ablation one --classifier."
        )
    (recipe,) = recipes.values()
    if stages:
        (recipe,) = sets.with_classifiers(recipe, classifiers or [recipe.classifier]).values()
        return sets.ablation(recipe, sets.FEATURE_SPACES if spaces else None)
    if spaces:
        return sets.feature_grid(recipe, classifiers=classifiers or None)
    return sets.with_classifiers(recipe, classifiers or None)
