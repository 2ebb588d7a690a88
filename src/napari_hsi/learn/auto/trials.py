"""Scoring many recipes on the same folds, sharing the work that they have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.scores import f1_macro
from napari_hsi.learn.fit.data import TrainingData, fit_predictor
from napari_hsi.learn.fit.metric_kernel import fit_metric_kernels
from napari_hsi.learn.fit.scatter import WithinClassScatter
from napari_hsi.learn.fitting import features_of, prepare, training_data
from napari_hsi.learn.probabilities import ABSENT
from napari_hsi.learn.splits import Fold, Split
from napari_hsi.predict.predictor import Predictor
from napari_hsi.recipes.classifier import Auto, Classifier
from napari_hsi.recipes.dense_classifiers import Lda
from napari_hsi.recipes.metric_kernel import MetricKernel
from napari_hsi.recipes.recipe import Recipe

SHARPNESS = np.array([0.5, 1, 2, 3, 5, 8, 13], np.float32)
"""The log odds that the usual lead of one class over the next may stand for."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe, with the scores that it gave each sample while that was held out."""

    recipe: Recipe
    scores: Floats
    loss: float
    weight: float
    """What to multiply the scores by to make them log probabilities; 1 for a measured value."""


class Trials:
    """Samples and their folds. A recipe that fails on any fold is not scored."""

    def __init__(self, samples: Dataset, split: Split, progress: Progress) -> None:
        self.samples, self.split, self.progress = samples, split, progress
        self.folds = [fold for fold in map(self._scorable, split) if len(fold.test)]
        self.scored: Flags = np.zeros(len(samples), bool)
        for fold in self.folds:
            self.scored[fold.test] = True
        self.results: dict[Recipe, Trial] = {}

    def run(self, recipes: Sequence[Recipe]) -> list[Trial]:
        """Score recipes on every fold. Neighbours in the list share their preparation."""
        new = [recipe for recipe in dict.fromkeys(recipes) if recipe not in self.results]
        for _, alike in groupby(new, lambda recipe: recipe.replace(classifier=Auto())):
            self._run_alike(list(alike), None)
        return [self.results[recipe] for recipe in recipes if recipe in self.results]

    def race(self, recipe: Recipe, leader: Trial) -> list[Trial]:
        """Score a slow recipe, but give it up at the first fold that leaves it behind."""
        if recipe not in self.results:
            self._run_alike([recipe], leader)
        return [self.results[recipe]] if recipe in self.results else []

    def _run_alike(self, recipes: list[Recipe], leader: Trial | None) -> None:
        shape = len(recipes), len(self.samples), max(len(self.samples.classes), 1)
        scores, seen = np.full(shape, ABSENT, np.float32), np.zeros(len(self.samples), bool)
        for fold in self.folds:
            try:
                self._fill(scores, recipes, fold)
            except (DataError, RecipeError):
                return
            seen[fold.test] = True
            if leader and self._errors(scores[0], seen) > self._errors(leader.scores, seen):
                return
        truth = self.samples.targets[seen]
        weights = self.samples[seen].weights
        for recipe, found in zip(recipes, scores, strict=True):
            loss, weight = loss_and_weight(found[seen], truth, weights)
            self.results[recipe] = Trial(recipe, found, loss, weight)

    def _fill(self, scores: Floats, recipes: list[Recipe], fold: Fold) -> None:
        self.progress(0, 1, "Searching")
        prepared = prepare(recipes[0], self.samples[fold.train])
        rows = features_of(prepared.preparation, self.samples[fold.test])
        if len(prepared.samples) < len(fold.train) or not np.isfinite(rows).all():
            raise DataError("The steps leave some samples without values.")
        known = np.unique(0 if self.samples.is_regression else prepared.samples.targets)
        classifiers = [recipe.classifier for recipe in recipes]
        predictors = _fit_all(classifiers, training_data(prepared, self.progress))
        for found, predictor in zip(scores, predictors, strict=True):
            own = predictor.scores(rows)
            if not self.samples.is_regression:
                own = own - own.max(axis=1, keepdims=True)
            found[np.ix_(fold.test, known)] = own

    def _errors(self, scores: Floats, seen: Flags) -> float:
        truth = self.samples.targets[seen]
        if self.samples.is_regression:
            return float(np.square(scores[seen, 0] - truth).sum())
        weights = _weights(self.samples.targets, self.samples.weights)
        return float(weights[seen] @ (scores[seen].argmax(axis=1) != truth))

    def _scorable(self, fold: Fold) -> Fold:
        """Return the fold without the held-out samples of classes that it does not train on."""
        targets = self.samples.targets
        known = np.unique(targets[fold.train])
        usable = self.samples.is_regression | np.isin(targets[fold.test], known)
        return Fold(fold.name, fold.train, fold.test[usable & (len(known) > 1)])


def loss_and_weight(
    scores: Floats, truth: Array, weights: Floats | None = None
) -> tuple[float, float]:
    """Return the loss, and the factor on the scores at which it is least.

    For values the loss is 1 - R², and for classes 1 - macro F1 plus the Brier score. F1 alone moves
    in steps and ties often; the Brier score also sees by how much a sample was right or wrong.
    """
    if scores.shape[1] == 1:
        return float(np.square(scores[:, 0] - truth).mean() / (truth.var() or 1)), 1.0
    gaps = np.ascontiguousarray(scores.T)
    lead = max(-float(np.median(np.partition(scores, -2, axis=1)[:, -2])), 1e-9)
    odds = np.exp(np.maximum(SHARPNESS[:, None, None] * gaps / lead, -40))
    errors = odds / odds.sum(axis=1, keepdims=True)
    errors[:, truth, np.arange(len(truth))] -= 1
    briers = np.square(errors).sum(axis=1) @ _weights(truth, weights)
    misses = 1 - f1_macro(truth, scores.argmax(axis=1), scores.shape[1], weights)
    return misses + float(briers.min()), float(SHARPNESS[briers.argmin()]) / lead


def _weights(truth: Indices, stands_for: Floats | None) -> Floats:
    """Halfway between counting samples and counting classes, where one rare sample would rule."""
    weights = np.bincount(truth, stands_for)[truth] ** -0.5
    weights *= 1 if stands_for is None else stands_for
    return weights / weights.sum()


def _fit_all(classifiers: list[Classifier], data: TrainingData) -> Iterator[Predictor]:
    shared = any(isinstance(one, Lda | MetricKernel) for one in classifiers)
    scatter = WithinClassScatter.of(data) if shared else None
    for kind, alike in groupby(classifiers, type):
        if scatter and kind is MetricKernel:
            kernels = [one for one in alike if isinstance(one, MetricKernel)]
            yield from fit_metric_kernels(kernels, data, scatter)
            continue
        for one in alike:
            if scatter and isinstance(one, Lda) and not isinstance(one.shrinkage, str):
                yield scatter.discriminant(one.shrinkage)
            else:
                yield fit_predictor(one, data)
