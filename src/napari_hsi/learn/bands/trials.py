"""Scoring subsets of bands with the recipe's own model, on validation folds."""

from functools import cached_property

import numpy as np
import pandas as pd

from napari_hsi.algorithms.genetic import Subset, as_subset
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.progress import Progress, held_at
from napari_hsi.learn.bands.reduction import fewest_bands, with_bands, without_neighbours
from napari_hsi.learn.bands.screen import Screen
from napari_hsi.learn.bands.settings import BandSearch
from napari_hsi.learn.fitting import prepare
from napari_hsi.learn.samples import Samples
from napari_hsi.learn.splits import Groups, cross_validation
from napari_hsi.learn.validation import evaluate_split
from napari_hsi.recipes.decision import Decision
from napari_hsi.recipes.recipe import Recipe

FOLDS = 3
MOST_BANDS = 2500
USUAL_TRIALS = 10
WHAT = "Selecting bands"


class Trials:
    """The samples, folds and scores of one search. A subset holds places among ``axis``."""

    def __init__(
        self,
        recipe: Recipe,
        samples: Samples,
        groups: Groups,
        search: BandSearch,
        progress: Progress,
    ):
        self.search, self.samples, self._progress = search, samples, progress
        self._recipe = without_neighbours(recipe) if search.before_steps else recipe
        self.plain = self._recipe.replace(context=None, decision=Decision(calibrate=False))
        """The all-band recipe, less what costs time and does not depend on the bands."""
        self._prepared = prepare(self.plain.replace(features=None), samples)
        self.axis = self._prepared.preparation.bands
        self.fewest = fewest_bands(self.plain, before_steps=search.before_steps)
        self._check_counts()
        self.split = cross_validation(samples, folds=FOLDS, groups=groups, seed=recipe.seed)
        self.everything = as_subset(range(len(self.axis)))
        self._scores: dict[Subset, float] = {}
        whole = evaluate_split(self.plain, samples, self.split, progress=self.progress)
        self.target = self._scores[self.everything] = whole.scores[whole.main_score]
        self.notes = whole.notes

    @property
    def progress(self) -> Progress:
        """A callback for inner jobs, which lets the caller cancel."""
        done = len(self._scores)
        return held_at(self._progress, done, max(done + 1, USUAL_TRIALS), WHAT)

    @cached_property
    def rows(self) -> np.ndarray:
        """The scaled bands of each sample; one that the steps leave no values gets the mean."""
        features = self._prepared.features
        rows = np.tile(features.mean(axis=0), (len(self.samples), 1))
        rows[np.isin(self.samples.rows, self._prepared.samples.rows)] = features
        return rows

    @cached_property
    def screen(self) -> Screen:
        """The quick stand-in for ``score``."""
        return Screen(self.rows, self.samples.targets, len(self.samples.classes), self.split.folds)

    def recipe(self, subset: Subset) -> Recipe:
        """Return the caller's recipe on these bands."""
        return self._reduced(self._recipe, subset)

    def score(self, subset: Subset) -> float:
        """Retrain on these bands, and return the macro F1 or R² of the validation folds."""
        if subset not in self._scores:
            recipe = self._reduced(self.plain, subset)
            result = evaluate_split(recipe, self.samples, self.split, progress=self.progress)
            self._scores[subset] = result.scores[result.main_score]
        return self._scores[subset]

    def holds(self, subset: Subset) -> bool:
        """Say whether these bands score as all bands do."""
        return self.score(subset) >= self.target - self.search.tolerance

    def curve(self, subsets: list[Subset]) -> pd.DataFrame:
        """Return the score against the number of bands."""
        scores = {len(subset): self.score(subset) for subset in [self.everything, *subsets]}
        return pd.DataFrame(sorted(scores.items()), columns=["bands", "score"])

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
                f"count must be from {self.fewest} to {total} for this recipe and table, not {count}."
            )
