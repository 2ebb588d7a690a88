"""What a project's score holds out: folds, the test part of a split, or the locked set."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import xarray as xr

from napari_hsi.core.errors import some_of
from napari_hsi.core.progress import Progress
from napari_hsi.core.settings import option
from napari_hsi.learn.evaluation.evaluate import Scoring
from napari_hsi.learn.validation import Validation
from napari_hsi.project.project import Project
from napari_hsi.project.training_set import what_the_locked_set_needs, what_training_needs
from napari_hsi_options import ValidationOptions

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation

SCHEMES = {
    "folds": "Every group in turn (folds)",
    "split": "The test part of a three-way split",
    "locked": "The locked set",
}
OPTIMISTIC = "Optimistic, because the recipe was picked on these same samples:"
_PARTS = {"folds": "", "split": "Test part: ", "locked": "Locked set: "}


@dataclass(frozen=True)
class Holdout(Scoring):
    """The details of the ``SCHEMES``. Comparisons and tuning use them too."""

    shares: tuple[int, int, int] = option(
        (60, 20, 20),
        "Training, validation and test, in percent",
        min=1,
        max=100,
        caption="shares, %",
    )

    @property
    def validation(self) -> dict[str, Any]:
        """The options that every kind of validation takes."""
        return {spec.name: getattr(self, spec.name) for spec in fields(ValidationOptions)}

    def parts(self, project: Project, table: xr.DataArray) -> tuple[xr.DataArray, ...]:
        """Return the training, validation and test parts of the project's table."""
        from napari_hsi.learn.evaluation.designs import split_table

        recipe = project.recipe
        return split_table(table, self.shares, recipe=recipe, seed=recipe.seed)


def idle_settings(scheme: str, project: Project) -> list[str]:
    """Return the fields of ``Holdout`` that have no effect on this score."""
    own = {"folds": "folds", "split": "shares", "locked": "allow_overlap"}
    idle = [name for other, name in own.items() if other != scheme]
    if scheme != "folds":
        idle += ["leak", "permutations"]
    return idle + Validation.idle_for(project.recipe)


@dataclass(frozen=True, eq=False)
class Score:
    """An evaluation, and what to say of it."""

    evaluation: "Evaluation"
    headline: str
    """The score to report."""
    aside: str = ""
    """The evaluation's own score, where that is not the one to report."""
    is_provisional: bool = False

    @property
    def has_spectra(self) -> bool:
        """False for a large score from the history, whose spectra were left out."""
        return any(self.evaluation.samples.table.values.strides)

    def work_out(self) -> None:
        """Fill the evaluation's caches, which is too slow for the window's thread."""
        _ = self.evaluation.predictions, self.evaluation.tables()


def scores_the_model(scheme: str, project: Project) -> bool:
    """Say whether the score is of a loaded or updated model, and not of new ones of its recipe."""
    return scheme == "locked" and project.model_is_loaded


def what_scoring_needs(scheme: str, project: Project) -> str | None:
    """Return the sentence that says what to do before scoring, or None when all is ready."""
    missing = None if scores_the_model(scheme, project) else what_training_needs(project)
    return missing or (what_the_locked_set_needs(project) if scheme == "locked" else None)


def scores(scheme: str, holdout: Holdout, project: Project, progress: Progress) -> Iterator[Score]:
    """Score the project's recipe by one of the ``SCHEMES``. A provisional score may come first."""
    from napari_hsi.project.first_look import FirstLook

    look = FirstLook(project, progress)
    # A test part or a locked set is to be looked at once, and by the real recipe.
    if scheme == "folds" and (first := look.score(holdout)) is not None:
        yield first
    made = replace(_evaluate(scheme, holdout, project, look.table, progress), by=holdout.by)
    summary = made.summary()
    if (instead := _headline_instead(scheme, summary, project)) is None:
        score = Score(made, _PARTS[scheme] + summary)
    else:
        score = Score(made, instead, f"{OPTIMISTIC} {summary}")
    score.work_out()
    yield score


def as_earned(sentence: str, project: Project) -> str:
    """Return the sentence of a study, marked if a search on the same labels picked the recipe."""
    return sentence if project.pick_in_use is None else f"{OPTIMISTIC} {sentence}"


def _headline_instead(scheme: str, summary: str, project: Project) -> str | None:
    """Return what to say in place of a score whose samples helped to pick the recipe."""
    if (pick := project.pick_in_use) is None:
        return None
    if scheme == "locked":
        seen = [entry.name for entry in project.locked_set.sources if entry.id in pick.seen]
        if not seen:
            return None
        return (
            f"This is no external score: the search for this recipe saw {some_of(seen, 3)}. "
            "Lock samples that it did not see."
        )
    if not pick.honest_score:
        return "This recipe has no honest score yet. Score it on a locked set."
    if pick.stamp != project.stamp:
        return "There is no honest score since your latest changes. Score on a locked set."
    if pick.honest_score == summary:
        return None
    return f"Honest score, from the search: {pick.honest_score}"


def _evaluate(
    scheme: str,
    holdout: Holdout,
    project: Project,
    table: Callable[[], xr.DataArray],
    progress: Progress,
) -> "Evaluation":
    from napari_hsi.learn.evaluation.evaluate import evaluate
    from napari_hsi.learn.evaluation.external import evaluate_external, evaluate_model

    recipe = project.recipe
    options: dict[str, Any] = holdout.validation | {"progress": progress}
    if scheme == "locked":
        locked = project.locked_table(progress=progress)
        options |= {"cubes": scenes(project.locked_set), "allow_overlap": holdout.allow_overlap}
        if project.model is not None and scores_the_model(scheme, project):
            del options["progress"]
            return evaluate_model(project.model, locked, **options)
        return evaluate_external(recipe, table(), locked, **options)
    options["cubes"] = scenes(project)
    if scheme == "split":
        training, _, test = holdout.parts(project, table())
        return evaluate_external(recipe, training, test, **options)
    return evaluate(
        recipe, table(), leak=holdout.leak, permutations=holdout.permutations, **options
    )


def scenes(project: Project, *, needed: bool = False) -> dict[str, xr.DataArray] | None:
    """Return the labelled cubes if the recipe has spatial context, which is scored on them."""
    if project.from_tables or (project.recipe.context is None and not needed):
        return None
    return {entry.name: entry.open() for entry in project.labelled()}
