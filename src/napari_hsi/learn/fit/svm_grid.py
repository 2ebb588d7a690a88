"""Many SVMs on the same rows: their products are worked out once, and each kernel once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit.data import ScoreFunction, TrainingData
from napari_hsi.learn.fit.dense import stopping_quietly, weight_by_class
from napari_hsi.learn.fit.kernel import gamma_of, overflow
from napari_hsi.predict import votes
from napari_hsi.predict.kernel import LOWEST_EXPONENT
from napari_hsi.recipes.dense_classifiers import Svm

MOST_SAMPLES = 4_000
"""Each matrix of their products takes 128 MB."""

Solution = tuple[Floats, Floats]
"""The (pair of classes, training row) weights of the kernel values, and each pair's bias."""


def fit_svms(classifiers: Sequence[Svm], data: TrainingData) -> Iterator[ScoreFunction]:
    """Fit each, and yield what scores rows as its predictor would."""
    if (products := data.shared.get("products")) is None:
        products = data.shared["products"] = _Products(data.features)
    by_kernel: dict[Svm, list[float]] = {}
    for one in classifiers:
        by_kernel.setdefault(replace(one, C=1.0), []).append(one.C)
    with stopping_quietly():
        paths = in_parallel(lambda pair: _path(*pair, products, data), list(by_kernel.items()))
    path_of = dict(zip(by_kernel, paths, strict=True))
    for one in classifiers:
        kernel = replace(one, C=1.0)
        yield partial(_scores, products, kernel, path_of[kernel][one.C])


class _Products:
    """Dot products of rows with the training rows, about the training mean."""

    def __init__(self, features: Floats) -> None:
        self.mean = features.mean(axis=0, dtype=np.float64)
        self.centred = features - self.mean
        self.variance_rule = {rule: gamma_of(rule, features) for rule in ("scale", "auto")}
        self._own = self._terms(self.centred)
        self._other: tuple[Floats | None, Any, dict[Svm, Floats]] = None, None, {}

    def own_kernel(self, svm: Svm) -> Floats:
        """Return the kernel matrix of the training rows."""
        return self._kernel(svm, *self._own)

    def kernel_with(self, svm: Svm, rows: Floats) -> Floats:
        """Return the kernel of other rows. Those of the latest rows are kept."""
        if self._other[0] is not rows:
            self._other = rows, self._terms(rows - self.mean), {}
        _, terms, kernels = self._other
        if svm not in kernels:
            if (len(kernels) + 1) * terms[0].size > MOST_SAMPLES**2:
                kernels.clear()
            kernels[svm] = self._kernel(svm, *terms)
        return kernels[svm]

    def _terms(self, centred: Floats) -> tuple[Floats, Floats, Floats]:
        squares = np.einsum("ij,ij->i", centred, centred)
        return centred @ self.centred.T, squares, centred @ self.mean

    def _kernel(self, svm: Svm, dots: Floats, squares: Floats, along_mean: Floats) -> Floats:
        if svm.kernel == "linear":
            return dots
        gamma = self.variance_rule[svm.gamma] if isinstance(svm.gamma, str) else svm.gamma
        if svm.kernel == "rbf":
            values = dots * (2 * gamma)
            values -= gamma * squares[:, None]
            values -= gamma * self._own[1]
            return np.exp(values.clip(LOWEST_EXPONENT, 0, out=values), out=values)
        values = dots + along_mean[:, None]
        values += self._own[2] + self.mean @ self.mean
        values *= gamma
        values += svm.coef0
        if svm.kernel == "sigmoid":
            return np.tanh(values, out=values)
        if np.abs(values).max() > np.finfo(np.float32).max ** (1 / svm.degree):
            raise overflow(svm)
        power = values.copy()
        for _ in range(svm.degree - 1):
            power *= values
        return power


def _path(
    svm: Svm, bounds: list[float], products: _Products, data: TrainingData
) -> dict[float, Solution]:
    """Return the solution for each C."""
    from sklearn import config_context
    from sklearn.svm import SVC

    matrix, weights = products.own_kernel(svm), weight_by_class(data, svm.class_weight)
    model = SVC(kernel="precomputed", max_iter=svm.max_iter, class_weight=weights)
    found, settled = {}, False
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for model.C in sorted(bounds):
            if not settled:
                data.progress(0, 1, "Fitting")
                try:
                    solution = _solution(model.fit(matrix, data.targets))
                except ValueError as error:
                    raise overflow(svm) from error
                # Where no coefficient is near its bound, a higher bound changes nothing.
                bound = model.C * model.class_weight_.min()
                settled = not model.fit_status_ and np.abs(model.dual_coef_).max() < bound / 2
            found[model.C] = solution
    return found


def _solution(model: Any) -> Solution:
    counts = model.n_support_
    owned = np.repeat(np.eye(len(counts), dtype=bool), counts, axis=1)
    weights = np.zeros((len(model.intercept_), model.shape_fit_[0]))
    weights[:, model.support_] = votes.by_pair(model.dual_coef_ * owned[:, None])
    # For two classes scikit-learn turns libsvm's signs round.
    sign = -1 if len(counts) == 2 else 1
    return sign * weights, sign * model.intercept_


def _scores(products: _Products, svm: Svm, solution: Solution, rows: Floats) -> Floats:
    weights, bias = solution
    return votes.scores(weights @ products.kernel_with(svm, rows).T + bias[:, None]).T
