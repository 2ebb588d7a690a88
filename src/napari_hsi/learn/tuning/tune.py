"""Choosing a classifier's parameters on held-out groups, and nested validation of that choice."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError, RecipeError, choices
from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.table import columns_of
from napari_hsi.core.wording import in_sentence, score_text
from napari_hsi.extraction.joining import join_tables
from napari_hsi.io.tables.columns import find_column
from napari_hsi.learn.crossval import CrossValidation
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.designs import pairwise_split, spanning_notes
from napari_hsi.learn.evaluation.evaluate import evaluate_split, unvalidated_notes
from napari_hsi.learn.evaluation.external import evaluate_external, refuse_overlap
from napari_hsi.learn.evaluation.result import Evaluation, ranked
from napari_hsi.learn.groups import Groups, find_groups, groups_or_samples, lone_classes, regrouped
from napari_hsi.learn.splits import FOLDS, Fold, Split, buffer_for
from napari_hsi.learn.training import recipe_and_samples
from napari_hsi.learn.tuning.searches import (
    Trial,
    bayesian_search,
    best_of,
    grid_search,
    trial_table,
)
from napari_hsi.learn.tuning.spaces import MAX_TRIALS, Space, as_space, edge_notes, with_parameters
from napari_hsi.learn.validation import Cubes, Folds, GroupLike, Validation
from napari_hsi.recipes.recipe import Recipe, RecipeLike

TRIALS, SHOWN_TRIALS = 30, 10
MAX_SAMPLES = 20_000
SEARCHES = {"bayesian": bayesian_search, "grid": grid_search}


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(ShownInNotebooks):
    """The result of a search."""

    recipe: Recipe
    """The recipe with the best parameters, ready for ``train``."""
    parameters: dict[str, Any]
    trials: pd.DataFrame
    """A row for each trial: its parameters, pooled score, and ``mean`` and ``sd`` over folds."""
    score_name: str
    optimistic_score: float
    """The score that chose the parameters. As the best of many, it is biased upwards."""
    method: str
    """In words, how the search held samples out."""
    evaluation: Evaluation | None
    """The unbiased score, on samples that took no part in the search, if it was asked for."""
    notes: tuple[str, ...]

    def summary(self) -> str:
        """Return the headline: the parameters, the score that chose them, and the honest one."""
        name = self.score_name
        claimed = f"{in_sentence(name)} {score_text(name, self.optimistic_score)}"
        honest = "It has not been scored on samples outside the search."
        if self.evaluation is not None:
            honest = f"Honest score: {self.evaluation.summary()}"
        steps = [s for s in self.recipe.steps if any(f"{s.name}." in k for k in self.parameters)]
        best = ", ".join(part.describe() for part in (*steps, self.recipe.classifier))
        return (
            f"Best of {len(self.trials)} trials: {best}. "
            f"It was chosen for {claimed} ({self.method}), which is optimistic. {honest}"
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        best = ranked(self.trials.drop(columns="problem"), self.score_name)
        return {"The best trials": best.head(SHOWN_TRIALS)}


@checked
def tune(
    recipe: RecipeLike,
    table: xr.DataArray,
    *,
    method: str = "bayesian",
    space: Mapping[str, Any] | None = None,
    trials: int = TRIALS,
    folds: Folds = FOLDS,
    group: GroupLike = None,
    pairwise: str | None = None,
    validation: xr.DataArray | None = None,
    test: xr.DataArray | None = None,
    outer: bool = True,
    max_samples: int | None = MAX_SAMPLES,
    cubes: Cubes | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Tuning:
    """Search for the classifier's parameters with the best held-out macro F1, or RMSE.

    Parameters
    ----------
    recipe
        A `Recipe`, the name of a preset or classifier, a TOML file or a scikit-learn estimator.
    table
        Labelled spectra, as from `extract` or `open_table`.
    method
        "bayesian" (optuna's TPE; the recipe as it stands is the first trial) or "grid".
    space
        For each parameter a list of values, or a range as ``(low, high)`` or ``(low, high,
        "log")``. A step's setting goes by its step, as in "savgol.window" or "bin.size".
        By default, the usual space of the classifier.
    trials
        How many points to try. A grid tries all its listed values, and cuts ranges to suit this.
    folds, group, cubes, **options
        As for `evaluate`.
    pairwise
        A column of data sets: the search trains on each and scores on each other one.
    validation
        A table to choose on instead of folds, such as the second part of ``split_table``.
    test
        A table that gives the held-out score, instead of an outer loop.
    outer
        Nested cross-validation: repeat the whole search inside each fold, for an unbiased score.
        This takes ``folds`` times as long again. It is not done when ``validation`` or ``test`` is
        given.
    max_samples
        The search uses a random sample of at most this many rows; None uses all.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    Tuning
        The ``recipe`` with the best parameters, every trial, and the held-out ``evaluation``.

    Notes
    -----
    The search obeys the recipe's threshold, but spatial context applies only in the held-out score.
    Where an outer fold leaves too few groups, its search uses stratified folds.

    References
    ----------
    Bergstra, Bardenet, Bengio and Kégl (2011). Algorithms for hyper-parameter optimization.
    Advances in Neural Information Processing Systems 24.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> space = {"C": [1, 100]}
    >>> tuning = hsi.tune("svm", table, method="grid", space=space, outer=False)
    >>> tuning.parameters
    {'C': 100}
    """
    table = regrouped(table, group)
    validation, test = (t if t is None else regrouped(t, group) for t in (validation, test))
    recipe, samples = recipe_and_samples(recipe, table)
    _check(method, trials, max_samples)
    if pairwise is not None and validation is not None:
        raise RecipeError("Choose parameters either pairwise or on a validation table, not both.")
    if pairwise is not None:
        pairwise = find_column(pairwise, columns_of(samples.table), "the table")
    points = as_space(space, recipe, grid=method == "grid")
    shared = Validation.of(folds, group, cubes=cubes, **options)
    search = _Search(method, points, trials, shared, pairwise, max_samples)
    if validation is None:
        searched, split = samples, search.split(recipe, samples)
    else:
        refuse_overlap(table, validation, "validation")
        searched, split = _with_validation(recipe, table, validation)
    if test is not None:
        refuse_overlap(searched.table, test, "test")
    tried = search.run(recipe, searched, split, progress)
    best = best_of(tried)
    tuned, evaluation = with_parameters(recipe, best.parameters), None
    notes = [*searched.notes, *search.notes(recipe, searched, split, tried)]
    notes += edge_notes(recipe, points, best.parameters)
    if test is not None:
        evaluation = evaluate_external(
            tuned, table, test, cubes=cubes, progress=progress, **options
        )
    elif outer and validation is None:
        evaluation = search.outer_loop(recipe, samples, progress)
    name = samples.target.main_score
    frame = trial_table(tried, name)
    notes += [] if evaluation is None else evaluation.notes
    return Tuning(
        tuned,
        best.parameters,
        frame,
        name,
        best.scores[name],
        split.method,
        evaluation,
        tuple(dict.fromkeys(notes)),
    )


@dataclass(frozen=True)
class _Search:
    method: str
    space: Space
    trials: int
    validation: Validation
    pairwise: str | None
    max_samples: int | None

    def split(self, recipe: Recipe, samples: Dataset, groups: Groups | None = None) -> Split:
        if self.pairwise is not None and groups is None:
            return pairwise_split(samples, self.pairwise)
        return self.validation.split(samples, recipe.seed, buffer=buffer_for(recipe), groups=groups)

    def run(
        self, recipe: Recipe, samples: Dataset, split: Split, progress: Progress
    ) -> list[Trial]:
        kept = samples.subsample(self.max_samples or len(samples), recipe.seed)
        split = split.within(np.isin(samples.rows, kept.rows))
        loop = CrossValidation(samples, split, self.validation, searching=True)
        unvalidated_notes(loop)  # refuses too few classes
        plain = recipe.replace(context=None)
        return SEARCHES[self.method](plain, self.space, self.trials, loop, progress)

    def outer_loop(self, recipe: Recipe, samples: Dataset, progress: Progress) -> Evaluation:
        column = self.pairwise or self.validation.group
        # A splitter may have been made for the whole table's rows.
        inner = replace(self, validation=replace(self.validation, splitter=None))

        def choose(recipe: Recipe, fold: Fold, progress: Progress) -> Recipe:
            training = samples[fold.train]
            usable = groups_or_samples(training, groups := find_groups(training, column))
            split = inner.split(recipe, training, None if usable is groups else usable)
            best = best_of(inner.run(recipe, training, split, progress))
            return with_parameters(recipe, best.parameters)

        split = self.split(recipe, samples, find_groups(samples, column))
        split = replace(split, method=f"{split.method}, with the search repeated inside each")
        return evaluate_split(recipe, samples, split, self.validation, progress, choose=choose)

    def notes(
        self, recipe: Recipe, samples: Dataset, split: Split, tried: list[Trial]
    ) -> list[str]:
        notes = [] if self.pairwise is None else spanning_notes(samples, self.pairwise)
        if self.max_samples is not None and len(samples) > self.max_samples:
            notes.append(
                f"The search used a random {self.max_samples:,} of the {len(samples):,} samples."
            )
        if failed := [trial.error for trial in tried if trial.error is not None]:
            notes.append(f"{len(failed)} of {len(tried)} trials failed, such as: {failed[0]}")
        if recipe.context is not None:
            notes.append("The search scored single pixels, without spatial context.")
        if len(lone := lone_classes(samples, split.groups)):
            names = ", ".join(samples.legend.names[code] for code in lone)
            notes.append(f"The search could not score these classes, each in one group: {names}.")
        return notes


def _check(method: str, trials: int, max_samples: int | None) -> None:
    if method not in SEARCHES:
        raise RecipeError(f"Unknown search {method!r}. {choices(str(method), SEARCHES)}")
    if not 1 <= trials <= MAX_TRIALS:
        raise RecipeError(f"trials must be 1 to {MAX_TRIALS:,}, not {trials:,}.")
    if max_samples is not None and max_samples < 10:
        raise RecipeError(f"max_samples must be at least 10, not {max_samples}.")


def _with_validation(
    recipe: Recipe, table: xr.DataArray, validation: xr.DataArray
) -> tuple[Dataset, Split]:
    samples = recipe_and_samples(recipe, join_tables([table, validation]))[1]
    held = samples.rows >= table.sizes["sample"]
    if not held.any():
        raise DataError("No row of the validation table has both a label and a usable spectrum.")
    fold = Fold("validation", np.flatnonzero(~held), np.flatnonzero(held))
    return samples, Split((fold,), "the validation part", Groups(held.astype(int), "parts"))
