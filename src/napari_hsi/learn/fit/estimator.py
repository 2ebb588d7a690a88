"""Fitting a user's own scikit-learn estimator."""

import numpy as np

from napari_hsi.core.errors import RecipeError
from napari_hsi.learn.fit.dense import sample_weights
from napari_hsi.learn.fit.problem import Problem, fit_predictor
from napari_hsi.predict.estimator import EstimatorPredictor
from napari_hsi.predict.predictor import Predictor
from napari_hsi.recipes.classifier import Estimator


@fit_predictor.register
def _fit(classifier: Estimator, problem: Problem) -> Predictor:
    if classifier.estimator is None:
        raise RecipeError(
            f"A file only names the estimator {classifier.description}. Give it again in Python."
        )
    from sklearn.base import clone

    kept = np.ones(len(problem.targets), bool)
    if (weights := sample_weights(problem)) is not None:
        # Not every estimator takes weights, so the classes are thinned to their true shares.
        kept = np.random.default_rng(problem.seed).random(len(kept)) < weights / weights.max()
        kept[np.unique(problem.targets, return_index=True)[1]] = True
    fitted = clone(classifier.estimator).fit(problem.features[kept], problem.targets[kept])
    return EstimatorPredictor(fitted)
