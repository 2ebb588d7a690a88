"""Two ways to the optimum of scikit-learn's ``LogisticRegression``, for centred features.

Each returns (feature, column) weights and a bias for each column. Two classes share one column.
"""

from collections.abc import Iterable
from itertools import count

import numpy as np

from napari_hsi.core.threads import cancellable, one_blas_thread
from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import (
    centred_chunks,
    class_weights,
    covariance,
    stopping_quietly,
    weight_by_class,
)
from napari_hsi.recipes.dense_classifiers import Logistic

MOST_KEPT_VALUES = 2**25
"""Larger tables are turned into float64 piece by piece at each step, instead of once."""

TYPICAL_CURVATURE = 0.03
"""About p (1 - p) near the optimum. It changes how soon that is reached, not where it is."""


def class_spread(n_classes: int) -> Floats:
    """Return the matrix that turns columns into a score for each class."""
    return np.array([[-0.5, 0.5]]) if n_classes == 2 else np.eye(n_classes)


def penalty(c: float) -> dict[str, float]:
    """Return C as scikit-learn takes it: from 1.10, which needs Python 3.12, as its inverse."""
    from sklearn.linear_model import LogisticRegression

    return {"alpha": 1 / c} if "alpha" in LogisticRegression().get_params() else {"C": c}


def by_scikit_learn(
    settings: Logistic, data: TrainingData, centre: Floats
) -> tuple[Floats, Floats]:
    """Use the solver that the settings name."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(
        **penalty(settings.C),
        l1_ratio=settings.l1_ratio,
        max_iter=settings.max_iter,
        solver=settings.solver,
        class_weight=weight_by_class(data, settings.class_weight),
        random_state=data.seed,
    )

    def fit() -> None:
        with stopping_quietly():
            model.fit(np.subtract(data.features, centre, dtype=np.float64), data.targets)

    cancellable(fit, lambda: data.progress(0, 1, "Fitting"))
    return model.coef_.T, model.intercept_


def by_lbfgs(settings: Logistic, data: TrainingData, centre: Floats) -> tuple[Floats, Floats]:
    """Use L-BFGS in coordinates that undo the units and, without L1, the correlation of bands.

    Under L1 each weight is a positive part less a negative part, which makes the penalty smooth.
    """
    from scipy.optimize import Bounds, minimize

    loss = _CrossEntropy(data, centre, settings.class_weight)
    strength = 1 / (settings.C * len(data.targets))
    l1, l2 = strength * settings.l1_ratio, strength * (1 - settings.l1_ratio)
    curvature = TYPICAL_CURVATURE * covariance(data.features, centre)
    if l1:
        gains = (curvature.diagonal() + strength) ** -0.5
        basis = np.hstack([np.diag(gains), -np.diag(gains)])
        prices = l1 * np.tile(gains, 2)[:, None]
    else:
        variances, directions = np.linalg.eigh(curvature)
        basis = directions * (variances.clip(1e-13 * variances[-1]) + strength) ** -0.5
        prices = np.zeros((len(centre), 1))
    shape, bias_gain = (basis.shape[1] + 1, len(loss.spread)), TYPICAL_CURVATURE**-0.5

    def objective(flat: Floats) -> tuple[float, Floats]:
        point = flat.reshape(shape)
        weights = basis @ point[:-1]
        value, slope, bias_slope = loss(weights, bias_gain * point[-1])
        value += 0.5 * l2 * np.vdot(weights, weights) + (prices * point[:-1]).sum()
        slopes = basis.T @ (slope + l2 * weights) + prices, bias_gain * bias_slope
        return value, np.vstack(slopes).ravel()

    lowest, steps = np.zeros(shape), count()
    lowest[-1] = -np.inf
    with one_blas_thread():
        result = minimize(
            objective,
            np.zeros(lowest.size),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lowest.ravel(), np.inf) if l1 else None,
            callback=lambda _: data.progress(next(steps), settings.max_iter, "Fitting"),
            options={"maxiter": settings.max_iter, "maxfun": np.inf, "gtol": 3e-4, "ftol": 1e-12},
        )
    point = result.x.reshape(shape)
    return basis @ point[:-1], bias_gain * point[-1]


class _CrossEntropy:
    """The mean weighted loss, and its gradients for the weights and the bias."""

    def __init__(self, data: TrainingData, centre: Floats, class_weight: str | None) -> None:
        self.data, self.centre, self.spread = data, centre, class_spread(data.n_classes)
        self.shares = class_weights(data, class_weight)[data.targets] / len(data.targets)
        self.kept = list(self._chunks()) if data.features.size <= MOST_KEPT_VALUES else None

    def _chunks(self) -> Iterable[tuple[slice, Floats]]:
        return centred_chunks(self.data.features, self.centre)

    def __call__(self, weights: Floats, bias: Floats) -> tuple[float, Floats, Floats]:
        value, slope, bias_slope = 0.0, np.zeros(weights.shape), np.zeros(bias.shape)
        for run, chunk in self.kept or self._chunks():
            own, shares = (self.data.targets[run], np.arange(len(chunk))), self.shares[run]
            scores = self.spread.T @ (chunk @ weights + bias).T
            scores -= scores.max(axis=0)
            errors = np.exp(scores.clip(-100, 0))
            totals = errors.sum(axis=0)
            value += shares @ (np.log(totals) - scores[own])
            errors *= shares / totals
            errors[own] -= shares
            errors = self.spread @ errors
            slope += (errors @ chunk).T
            bias_slope += errors.sum(axis=1)
        return value, slope, bias_slope
