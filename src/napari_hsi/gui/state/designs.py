"""Studies of more than one model: comparisons, tuning, and tests between data sets."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.gui.state.study import scenes
from napari_hsi.learn import candidates
from napari_hsi.project.project import Project
from napari_hsi.recipes.recipe import Recipe

DESIGNS = {
    "classifiers": "The usual classifiers",
    "features": "Feature spaces by classifiers",
    "ablation": "Steps, added one by one",
    "grid": "Tune the classifier: grid",
    "bayesian": "Tune the classifier: Bayesian",
    "pairwise": "Train on one set, score another",
    "transfer": "Transfer between crops or batches",
}
BY_COLUMN = ("pairwise", "transfer")

_CANDIDATES: dict[str, Any] = {
    "classifiers": candidates.with_classifiers,
    "features": candidates.feature_grid,
    "ablation": candidates.ablation,
}
_HEADINGS = {"f1_macro": "macro F1", "rmse": "RMSE", "r2": "R²", "sd": "SD"}


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a design gave."""

    result: Any
    """As the API returns it."""
    table: pd.DataFrame
    reported: Any
    """What its report is of."""
    recipes: list[Recipe | None] = field(default_factory=list)
    """The recipe behind each row, where there is one to take up."""


def run_design(design: str, column: str | None, project: Project, progress: Progress) -> Outcome:
    """Run one of ``DESIGNS`` on the project's recipe and labels."""
    options: dict[str, Any] = {"cubes": scenes(project), "progress": progress}
    if design in _CANDIDATES:
        return _compare(_CANDIDATES[design](project.recipe), project, options)
    if design in BY_COLUMN:
        return _between_sets(design, column, project, options)
    from napari_hsi.learn.tuning.tune import tune

    tuned = tune(project.recipe, project.table(progress=progress), method=design, **options)
    table = pd.DataFrame({"best": [tuned.recipe.classifier.describe()]})
    return Outcome(tuned, table, tuned.evaluation, [tuned.recipe])


def _compare(recipes: dict[str, Recipe], project: Project, options: dict[str, Any]) -> Outcome:
    from napari_hsi.learn.comparison import compare

    def table_of(recipe: Recipe) -> Any:
        return replace(project, recipe=recipe).table(progress=options["progress"])

    result = compare(recipes, table_of, **options)
    main = result.main_score
    table = result.table[[main, "sd"]].sort_values(main, ascending=main == "rmse", kind="stable")
    usable = [recipes[name] if name in result.evaluations else None for name in table.index]
    return Outcome(result, _tidy(table), result, usable)


def _between_sets(
    design: str, column: str | None, project: Project, options: dict[str, Any]
) -> Outcome:
    from napari_hsi.learn.designs import evaluate_pairwise, evaluate_transfer

    if column is None:
        raise DataError("This needs a column, such as a crop. Fill one on the Data page.")
    table = project.table(progress=options["progress"])
    cells = {entry.name: entry.fields.get(column, "") for entry in project.entries}
    sets = pd.Series(table["cube"].values).map(cells).to_numpy(object)
    table = table.assign_coords({column: ("sample", sets)})
    if design == "transfer":
        transfer = evaluate_transfer(project.recipe, table, column, **options)
        return Outcome(transfer, _tidy(transfer.grid().add_prefix("on ")), transfer)
    rounds = evaluate_pairwise(project.recipe, table, column, **options)
    return Outcome(rounds, _tidy(rounds.fold_scores[[rounds.main_score]]), rounds)


def _tidy(scores: pd.DataFrame) -> pd.DataFrame:
    return (
        scores.map(lambda v: "" if pd.isna(v) else f"{v:#.3g}")
        .rename(columns=_HEADINGS)
        .reset_index()
    )
