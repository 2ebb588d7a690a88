"""Studies of more than one model: comparisons, tuning, and tests between data sets."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.errors import DataError, RecipeError, choices
from napari_hsi.core.progress import Progress
from napari_hsi.core.settings import Settings, option
from napari_hsi.learn.comparison import candidates
from napari_hsi.learn.comparison.common_folds import MAX_REPEATS
from napari_hsi.learn.evaluation.result import ranked
from napari_hsi.learn.tuning.spaces import MAX_TRIALS, as_space, default_space, parse_space
from napari_hsi.learn.tuning.tune import TRIALS, tune
from napari_hsi.project.project import Project
from napari_hsi.project.scoring import Holdout, as_earned, scenes
from napari_hsi.project.words import candidate_caption, field_captions, method_caption
from napari_hsi.recipes.classifier import Auto, Classifier
from napari_hsi.recipes.recipe import Recipe

DESIGNS = {
    "classifiers": "The usual methods",
    "asparagus": "SVM, MLP, elastic net and XGBoost",
    "files": "Your recipe and saved ones",
    "features": "Feature spaces by methods",
    "ablation": "Steps, added one by one",
    "ablation grid": "Steps, in each feature space",
    "cameras": "VNIR, SWIR and both",
    "grid": "Tune the model: grid",
    "bayesian": "Tune the model: Bayesian",
    "pairwise": "Train on one set, score another",
    "transfer": "Transfer between crops or batches",
}
TUNINGS = ("grid", "bayesian")
BETWEEN_SETS = ("pairwise", "transfer")

_HEADINGS = {"f1_macro": "macro F1", "f1": "F1", "rmse": "RMSE", "r2": "R²", "sd": "SD"}


@dataclass(frozen=True)
class Effort(Settings):
    """How much work a design is."""

    percent_of_samples: int = option(100, "Screen on a random part, such as 10", min=1, max=100)
    repeats: int = option(1, "Draw the part and the folds anew this often", min=1, max=MAX_REPEATS)
    trials: int = option(
        TRIALS, "How many points to try. A grid tries every listed value", min=1, max=MAX_TRIALS
    )


def idle_settings(design: str) -> list[str]:
    """Return the fields of ``Effort`` that have no effect on a design."""
    if design in TUNINGS:
        return ["percent_of_samples", "repeats"]
    return ["percent_of_samples", "repeats", "trials"] if design in BETWEEN_SETS else ["trials"]


@dataclass(frozen=True)
class Request:
    """One of ``DESIGNS``, with its details."""

    design: str
    effort: Effort
    holdout: Holdout
    column: str | None = None
    """The column of data sets, for a test between them or for tuning on their pairs."""
    on_split: bool = False
    """Tune on the validation part of a split, and score on its test part."""
    ranges: str = ""
    """What tuning may try, a parameter to a line."""
    recipes: dict[str, Recipe] = field(default_factory=dict)
    """The saved recipes to compare with."""

    def sets(self, project: Project) -> dict[str, str]:
        """Return the data set of each cube."""
        return {e.name: e.fields.get(self.column or "", "") for e in project.labelled()}


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a design gave."""

    result: Any
    """As the API returns it."""
    headline: str
    shown: pd.DataFrame
    """The main numbers, as text."""
    table: pd.DataFrame
    """All the numbers."""
    reported: Any
    """What its report is of."""
    recipes: list[Recipe | None] = field(default_factory=list)
    """The recipe behind each shown row, where there is one to take up."""
    honest_score: str = ""
    """That of the first recipe, on samples that took no part in picking it."""


def usual_ranges(classifier: Classifier, design: str) -> str:
    """Return what tuning tries by default, as the user would type it."""
    if isinstance(classifier, Auto):
        raise DataError(
            "The automatic recipe tunes itself. To tune, first choose a method on the Train page."
        )
    lines = []
    for name, values in default_space(classifier, grid=design == "grid").items():
        if isinstance(values, tuple):
            text = f"{values[0]}..{values[1]}" + (":log" if "log" in values else "")
        else:
            text = ", ".join(str(list(v) if isinstance(v, tuple) else v) for v in values)
        lines.append(f"{_captioned(name, classifier)} = {text}")
    return "\n".join(lines)


def typed_space(text: str, classifier: Classifier) -> dict[str, Any]:
    """Read a range from each line. A setting is named as in its form, or as in a recipe's file."""
    captions = field_captions(classifier)
    name_of = {word.casefold(): n for n, caption in captions.items() for word in (caption, n)}
    lines = []
    for line in filter(str.strip, text.splitlines()):
        key, equals, values = line.partition("=")
        word, dot, entry = key.strip().partition(".")
        is_known = word.casefold().replace("-", "_") in name_of
        if equals and not dot and not is_known:  # a step's setting has a dot, as in bin.size
            offered = choices(word, list(captions.values()))
            raise RecipeError(f"{method_caption(classifier)} has no setting {word!r}. {offered}")
        lines.append(f"{name_of.get(word.casefold(), word)}{dot}{entry}{equals}{values}")
    return parse_space(lines)


def _captioned(key: str, classifier: Classifier) -> str:
    name, dot, entry = key.partition(".")
    return field_captions(classifier).get(name, name) + dot + entry


def run_design(request: Request, project: Project, progress: Progress) -> Outcome:
    """Run a design on the project's recipe and labels."""
    if request.design in TUNINGS:
        return _tune(request, project, progress)
    if request.design in BETWEEN_SETS:
        return _between_sets(request, project, progress)
    return _compare(request, project, progress)


def _candidates(request: Request, recipe: Recipe) -> dict[str, Recipe]:
    match request.design:
        case "asparagus":
            return {
                name: recipe.replace(classifier=own)
                for name, own in candidates.ASPARAGUS_CLASSIFIERS.items()
            }
        case "files":
            return {"(your recipe)": recipe} | request.recipes
        case "features":
            return candidates.feature_grid(recipe)
        case "ablation":
            return candidates.ablation(recipe)
        case "cameras":
            return candidates.cameras(recipe)
        case "ablation grid":
            return candidates.ablation(recipe, candidates.FEATURE_SPACES)
    return candidates.with_classifiers(recipe)


def _compare(request: Request, project: Project, progress: Progress) -> Outcome:
    from napari_hsi.learn.comparison.compare import compare

    recipes = _candidates(request, project.recipe)
    if request.design != "files":
        recipes = {candidate_caption(name): recipe for name, recipe in recipes.items()}
    result = compare(
        recipes,
        lambda recipe: replace(project, recipe=recipe).table(progress=progress),
        share=request.effort.percent_of_samples / 100,
        repeats=request.effort.repeats,
        cubes=scenes(project, needed=any(recipe.context for recipe in recipes.values())),
        progress=progress,
        **request.holdout.validation,
    )
    main = result.main_score
    scores = ranked(result.table[[main, "sd"]], main)
    usable = [recipes[name] if name in result.evaluations else None for name in scores.index]
    headline = f"{result.verdict()} From {result.method}."
    return Outcome(result, headline, _as_text(scores), result.table, result, usable)


def _tune(request: Request, project: Project, progress: Progress) -> Outcome:
    recipe, classifier = project.recipe, project.recipe.classifier
    space = typed_space(
        request.ranges.strip() or usual_ranges(classifier, request.design), classifier
    )
    as_space(space, recipe, grid=request.design == "grid")  # before any cube is read
    (table, column), parts = _with_sets(request, project, progress), dict[str, Any]()
    if request.on_split:
        table, parts["validation"], parts["test"] = request.holdout.parts(project, table)
    tuned = tune(
        recipe,
        table,
        method=request.design,
        space=space,
        trials=request.effort.trials,
        pairwise=column,
        cubes=scenes(project),
        progress=progress,
        **request.holdout.validation,
        **parts,
    )
    assert tuned.evaluation is not None
    honest = tuned.evaluation.summary()
    shown = pd.DataFrame(
        [
            (_captioned(name, classifier), value if isinstance(value, float) else str(value))
            for name, value in tuned.parameters.items()
        ],
        columns=[f"best of {len(tuned.trials)} trials", "value"],
    )
    headline = as_earned(honest, project) if project.pick_in_use else f"Honest score: {honest}"
    recipes = [tuned.recipe] * len(shown)
    return Outcome(tuned, headline, shown, tuned.trials, tuned, [*recipes], honest)


def _between_sets(request: Request, project: Project, progress: Progress) -> Outcome:
    from napari_hsi.learn.evaluation.designs import evaluate_pairwise, evaluate_transfer

    if request.column is None:
        raise DataError("This needs a column, such as a crop. Fill one on the Data page.")
    table, column = _with_sets(request, project, progress)
    given, holdout = (project.recipe, table, str(column)), request.holdout
    options: dict[str, Any] = holdout.validation | {"cubes": scenes(project)}
    if request.design == "transfer":
        transfer = evaluate_transfer(*given, progress=progress, **options)
        shown = _as_text(transfer.grid().add_prefix("on "))
        headline = as_earned(transfer.summary(), project)
        return Outcome(transfer, headline, shown, transfer.table, transfer)
    rounds = evaluate_pairwise(*given, progress=progress, **options)
    shown = _as_text(rounds.fold_scores.filter([rounds.main_score, "precision", "recall", "f1"]))
    return Outcome(rounds, as_earned(rounds.summary(), project), shown, rounds.fold_scores, rounds)


def _with_sets(
    request: Request, project: Project, progress: Progress
) -> tuple[xr.DataArray, str | None]:
    """Return the project's table, and the name under which it has the request's column."""
    table, name = project.table(progress=progress), request.column
    if name is None or project.from_tables:
        return table, name
    sets = pd.Series(table["cube"].values).map(request.sets(project)).to_numpy(object)
    if name in table.coords and not np.array_equal(table[name].values, sets):
        name = f"{name} column"  # a user's "label" or "group" must not replace the table's
    return table.assign_coords({name: ("sample", sets)}), name


def _as_text(scores: pd.DataFrame) -> pd.DataFrame:
    text = scores.map(lambda value: "" if pd.isna(value) else f"{value:#.3g}")
    return text.rename(columns=_HEADINGS).reset_index()
