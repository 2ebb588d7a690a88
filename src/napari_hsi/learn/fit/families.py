"""Which function fits which classifier, alone or together with others of its family."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit import kernel, linear, svm_grid, trees
from napari_hsi.learn.fit.committee import fit_committee
from napari_hsi.learn.fit.data import ScoreFunction, TrainingData
from napari_hsi.learn.fit.estimator import fit_estimator
from napari_hsi.learn.fit.latent import fit_simca
from napari_hsi.learn.fit.metric_kernel import fit_metric_kernels
from napari_hsi.learn.fit.network import fit_network
from napari_hsi.predict.dense import centred, tiles
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.predict.predictor import Predictor
from napari_hsi.predict.stacked import stacked
from napari_hsi.recipes import classifiers as kinds
from napari_hsi.recipes.classifier import Classifier, members_of

TILE_ROWS = 1008
_ALONE: dict[type, Any] = {
    kinds.Logistic: linear.fit_logistic,
    kinds.Simca: fit_simca,
    kinds.Svm: kernel.fit_svm,
    kinds.Svr: kernel.fit_svr,
    kinds.KernelRidge: kernel.fit_kernel_ridge,
    kinds.NeuralNetwork: fit_network,
    kinds.DecisionTree: trees.fit_tree,
    kinds.RandomForest: trees.fit_forest,
    kinds.LightGbm: trees.fit_lightgbm,
    kinds.XgBoost: trees.fit_xgboost,
    kinds.Estimator: fit_estimator,
    kinds.Committee: lambda committee, data: fit_committee(committee, data, fit_together),
}
_TOGETHER: dict[type, Any] = {
    kinds.Lda: linear.fit_ldas,
    kinds.Ridge: linear.fit_ridges,
    kinds.Pls: linear.fit_pls,
    kinds.PlsDa: linear.fit_pls,
    kinds.MetricKernel: fit_metric_kernels,
}
_LINEAR = (kinds.Lda, kinds.Ridge, kinds.Pls, kinds.PlsDa)
USE_EVERY_CORE = (kinds.RandomForest, kinds.LightGbm, kinds.XgBoost, kinds.Estimator)


def fit_predictor(classifier: Classifier, data: TrainingData) -> Predictor:
    """Fit one classifier. Each of several measured values gets a fit of its own."""
    if len(data.parts) > 1 or isinstance(classifier, kinds.PerTarget):
        return stacked(
            list(map(fit_predictor, members_of(classifier, len(data.parts)), data.parts))
        )
    if type(classifier) in _TOGETHER:
        return next(fit_together([classifier], data))
    if type(classifier) not in _ALONE:
        raise RecipeError(f"{classifier.name} cannot be fitted directly.")
    return _ALONE[type(classifier)](classifier, data)


def fit_together(classifiers: Sequence[Classifier], data: TrainingData) -> Iterator[Predictor]:
    """Fit linear or kernel models of one family."""
    return _TOGETHER[type(classifiers[0])](classifiers, data)


def fit_many(
    classifiers: Sequence[Any], data: TrainingData, *, searching: bool = False
) -> Iterator[ScoreFunction]:
    """Fit classifiers of one family, sharing what work they can, and yield what scores rows.

    While ``searching``, more of the family will follow, so even one prepares the shared work.
    """
    family = type(classifiers[0])
    if len(data.parts) > 1 and family is not kinds.PerTarget:
        each = zip(
            *(fit_many(classifiers, part, searching=searching) for part in data.parts), strict=True
        )
        return (partial(_side_by_side, fits) for fits in each)
    if family is kinds.Svm and searching and len(data.targets) <= svm_grid.MOST_SAMPLES:
        return svm_grid.fit_svms(classifiers, data)
    if family in _LINEAR and len(classifiers) > 1:
        return _in_one_product(list(_TOGETHER[family](classifiers, data)))
    if family in _TOGETHER:
        return (predictor.scores for predictor in fit_together(classifiers, data))
    return (fit_predictor(classifier, data).scores for classifier in classifiers)


def _in_one_product(models: Sequence[LinearPredictor]) -> Iterator[ScoreFunction]:
    """Score linear models together, and keep that for the latest rows."""
    centre, weights = models[0].centre, np.hstack([one.weights for one in models])
    centres = np.repeat([one.centre for one in models], models[0].width, axis=0)
    bias = np.hstack([one.bias for one in models]) + np.vecdot(centre - centres, weights.T)
    latest: list[Floats] = []

    def scores(number: int, rows: Floats) -> Floats:
        if not latest or latest[0] is not rows:
            outputs = np.empty((len(bias), len(rows)), np.float32)
            for tile in tiles(len(rows), TILE_ROWS):
                np.matmul(weights.T, centred(rows[tile], centre), out=outputs[:, tile])
            latest[:] = rows, np.add(outputs, bias[:, None], out=outputs)
        return latest[1].reshape(len(models), models[0].width, len(rows))[number].T

    return (partial(scores, number) for number in range(len(models)))


def _side_by_side(fits: Sequence[ScoreFunction], rows: Floats) -> Floats:
    return np.hstack([fit(rows) for fit in fits])
