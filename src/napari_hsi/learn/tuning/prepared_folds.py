"""Folds whose features are worked out once, for any number of classifiers."""

from dataclasses import dataclass, replace

import numpy as np

from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fit.data import TrainingData, fit_predictor
from napari_hsi.learn.fitting import features_of, prepare, training_data
from napari_hsi.learn.splits import Fold
from napari_hsi.predict.rule import NO_CLASS
from napari_hsi.recipes.classifier import Classifier
from napari_hsi.recipes.recipe import Recipe


@dataclass(frozen=True, eq=False)
class PreparedFold:
    """A problem to fit, and the held-out samples as its scaling leaves them."""

    data: TrainingData
    classes: Indices
    """The index in the legend of each of the problem's classes."""
    features: Floats
    """Of the held-out samples that have values."""
    complete: Flags
    truth: Array
    weights: Floats

    @classmethod
    def of(
        cls, recipe: Recipe, samples: Dataset, fold: Fold, *, mixed_batch: bool = False
    ) -> "PreparedFold":
        """Fit the scaling to the fold's training samples. Classes that they lack are not scored."""
        prepared, test = prepare(recipe, samples[fold.train]), samples[fold.test]
        classes = np.array([], int)
        if not samples.is_regression:
            classes = np.unique(prepared.samples.targets)
        features = features_of(prepared.preparation, test, mixed_batch=mixed_batch)
        scored = np.isin(test.targets, classes) | samples.is_regression
        complete = np.asarray(np.isfinite(features).all(axis=1))
        kept = features[scored & complete]
        weights = np.ones(len(test)) if test.weights is None else test.weights
        truth = test.targets[scored], weights[scored]
        return cls(training_data(prepared), classes, kept, complete[scored], *truth)

    def predict(self, classifier: Classifier, progress: Progress) -> Array:
        """Fit the classifier, and return the held-out classes or values."""
        predictor = fit_predictor(classifier, replace(self.data, progress=progress))
        if self.data.n_classes:
            return self.widened(predictor.decide(self.features))
        return self.widened(predictor.scores(self.features)[:, 0])

    def widened(self, found: Array) -> Array:
        """Turn the answers for ``features`` into an answer for each of ``truth``."""
        result = np.full(len(self.truth), NO_CLASS if len(self.classes) else np.nan)
        result[self.complete] = self.classes[found] if len(self.classes) else found
        return result
