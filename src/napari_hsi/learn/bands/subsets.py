"""Scoring subsets of bands with the recipe's own model, on validation folds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from napari_hsi.algorithms.genetic import Subset, as_subset
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Floats
from napari_hsi.learn.bands.reduction import fewest_bands, with_bands, without_neighbours
from napari_hsi.learn.bands.screen import Screen
from napari_hsi.learn.bands.settings import BandSearch
from napari_hsi.learn.crossval import CrossValidation, HeldOut
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.evaluate import unvalidated_notes
from napari_hsi.learn.fitting import prepare
from napari_hsi.learn.groups import Groups, groups_or_samples
from napari_hsi.learn.splits import FOLDS, make_folds
from napari_hsi.learn.validation import Validation
from napari_hsi.recipes.decision import Decision
from napari_hsi.recipes.recipe import Recipe

MANY_ROWS, FOLDS_OF_MANY_ROWS = 2000, 3
MOST_BANDS = 2500
USUAL_TRIALS = 12
WHAT = "Selecting bands"


class SubsetScores:
    """The samples, folds and scores of one search. A subset holds indices among ``axis``."""

    def __init__(
        self,
        recipe: Recipe,
        samples: Dataset,
        groups: Groups,
        search: BandSearch,
        validation: Validation,
        progress: Progress,
    ):
        self.search, self.samples, self._progress = search, samples, progress
        self.validation = validation
        self._recipe = without_neighbours(recipe) if search.before_steps else recipe
        self.plain = self._recipe.replace(context=None, decision=Decision(calibrate=False))
        """The all-band recipe, less what costs time and does not depend on the bands."""
        self._prepared = prepare(self.plain.replace(features=None), samples)
        self.axis = self._prepared.preparation.bands
        self.everything = as_subset(range(len(self.axis)))
        self.fewest = fewest_bands(self.plain, before_steps=search.before_steps)
        self._check_counts()
        folds = FOLDS_OF_MANY_ROWS if len(samples) > MANY_ROWS else FOLDS
        self.split = make_folds(samples, folds=folds, groups=groups, seed=recipe.seed)
        self._loop = CrossValidation(samples, self.split, validation)
        self.notes = [*samples.notes, *unvalidated_notes(self._loop)]
        self._scores: dict[tuple[Subset, ...], float] = {}

    @cached_property
    def all_bands(self) -> HeldOut:
        """The held-out answers with every band."""
        return self._loop.predict(self.plain, self.progress)

    @cached_property
    def target(self) -> float:
        """The score with every band."""
        return 1 - self.samples.target.loss(*self._loop.selected(self.all_bands))

    @cached_property
    def parts(self) -> list["SubsetScores"]:
        """For each fold, the same search on its training samples alone."""
        parts = []
        for fold in self.split:
            training, groups = self.samples[fold.train], self.split.groups
            codes = np.unique(groups.codes[fold.train], return_inverse=True)[1]
            groups = groups_or_samples(training, replace(groups, codes=codes, names=None))
            parts.append(
                SubsetScores(
                    self.plain, training, groups, self.search, self.validation, self.progress
                )
            )
        return parts

    @cached_property
    def rows(self) -> Floats:
        """The scaled bands of each sample; one that the steps leave no values gets the mean."""
        features = self._prepared.features
        rows = np.tile(features.mean(axis=0), (len(self.samples), 1))
        rows[np.isin(self.samples.rows, self._prepared.samples.rows)] = features
        return rows

    @cached_property
    def screen(self) -> Screen:
        """The quick linear model that approximates ``score``."""
        return Screen(self.rows, self.samples.targets, self.samples.target, self.split.folds)

    def progress(self, *_inner: object) -> None:
        """Report the trials so far, on behalf of an inner job, so that the caller can cancel."""
        done = len(self._scores)
        self._progress(done, max(done + 1, USUAL_TRIALS), WHAT)

    def recipe(self, subset: Subset) -> Recipe:
        """Return the caller's recipe on these bands."""
        return self._reduced(self._recipe, subset)

    def score(self, subset: Subset) -> float:
        """Retrain on these bands, and return the macro F1 or R² of the validation folds."""
        return self.score_by_fold([subset] * len(self.split))

    def score_by_fold(self, subsets: Sequence[Subset]) -> float:
        """As ``score``, with a subset for each fold."""
        if set(subsets) == {self.everything}:
            return self.target
        if (key := tuple(subsets)) not in self._scores:
            subset_of = dict(zip(self.split, subsets, strict=True))
            answers = self._loop.predict(
                self.plain,
                self.progress,
                choose=lambda recipe, fold, _: self._reduced(recipe, subset_of[fold]),
            )
            self._scores[key] = 1 - self._loop.loss(answers)
        return self._scores[key]

    def _reduced(self, recipe: Recipe, subset: Subset) -> Recipe:
        positions = self.axis.positions[list(subset)]
        return with_bands(recipe, positions, before_steps=self.search.before_steps)

    def _check_counts(self) -> None:
        total, count = len(self.axis), self.search.count
        if total > MOST_BANDS:
            raise DataError(
                f"There are {total:,} bands; a search takes at most {MOST_BANDS:,}. "
                "Bin or crop them first."
            )
        if total <= self.fewest:
            raise DataError(f"The recipe has only {total} band(s) to choose from; none can go.")
        if count is not None and not self.fewest <= count <= total:
            raise RecipeError(
                f"count must be from {self.fewest} to {total} for this recipe and table, "
                f"not {count}."
            )
