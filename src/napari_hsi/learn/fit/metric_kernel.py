"""Fit kernel ridge in a learned metric: exactly, or through centres on a large table."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from napari_hsi.core.progress import tracked
from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import deviations, sample_weights, solve_positive
from napari_hsi.learn.fit.kernel import FLOAT32_TOLERANCE, kernel_matrix
from napari_hsi.learn.fit.sampling import spread_sample
from napari_hsi.learn.fit.scatter import WithinClassScatter, scatter_of
from napari_hsi.predict.dense import tiles
from napari_hsi.predict.kernel import Kernel, KernelPredictor
from napari_hsi.predict.metric_kernel import MetricKernelPredictor
from napari_hsi.recipes.metric_kernel import MetricKernel

DROPPED_VARIANCE, DROPPED_FOR_VALUES = 2e-3, 1e-5
"""The weakest axes, which hold this share of the distance together, are not worth their time."""


def fit_metric_kernels(
    classifiers: Sequence[MetricKernel], data: TrainingData
) -> Iterator[MetricKernelPredictor]:
    """Fit several in turn. Neighbours in the list share their kernel values where they can."""
    targets, scatter = data.target.columns(data.targets), scatter_of(data)
    bias, gain = np.average(targets, 0, sample_weights(data)), data.target.score_gain
    unit = np.ptp(targets) if data.n_classes > 1 else float(deviations(targets.var(axis=0))[0])
    dropped = DROPPED_VARIANCE if data.n_classes > 1 else DROPPED_FOR_VALUES
    for (shrinkage, focus, focus_shrinkage, most), alike in groupby(classifiers, _geometry):
        projection = _projection(scatter, shrinkage, focus, focus_shrinkage, dropped)
        projection = projection.astype(np.float32)
        points = (data.features - scatter.centre.astype(np.float32)) @ projection
        centres = points[spread_sample(data, most, least=most // 2)]
        for gamma, same_kernel in groupby(alike, lambda one: one.gamma):
            kernel, moments = Kernel("rbf", gamma), {}
            matrix = kernel_matrix(kernel, centres, data.progress)
            for one in same_kernel:
                weights = sample_weights(data, one.class_weight)
                if len(centres) == len(points):
                    solution = _solve(matrix.copy(), one.alpha / weights, targets - bias, data)
                else:
                    if one.class_weight not in moments:
                        moments[one.class_weight] = _moments(
                            points, centres, kernel, targets - bias, weights, data
                        )
                    xx, xy = moments[one.class_weight]
                    # The small ridge keeps the coefficients of near-twin centres within float32.
                    solution = _solve(xx + one.alpha * matrix, 1e-4 * one.alpha, xy, data)
                rounding = np.finfo(np.float32).eps * np.linalg.norm(solution, axis=0).max()
                precision = "float32" if rounding < FLOAT32_TOLERANCE * unit else "float64"
                fitted = (gain * solution.T).astype(precision), gain * bias
                inner = KernelPredictor(kernel, centres, *fitted, np.array([len(centres)]))
                yield MetricKernelPredictor(scatter.centre, projection, inner)


def _geometry(one: MetricKernel) -> tuple[float, float, float, int]:
    return one.shrinkage, one.focus, one.focus_shrinkage, one.n_components


def _projection(
    scatter: WithinClassScatter,
    shrinkage: float,
    focus: float,
    focus_shrinkage: float,
    dropped: float,
) -> Floats:
    """Return the (feature, dimension) matrix under which the samples have total variance 1."""
    gains = scatter.shrunk(shrinkage) ** -0.5
    variances = scatter.total * gains**2
    order = np.argsort(variances)
    kept = order[variances[order].cumsum() >= dropped * variances.sum()]
    broad = scatter.axes[:, kept] * gains[kept] / deviations(variances[kept].sum())
    if not focus:
        return broad
    gains = scatter.shrunk(focus_shrinkage) ** -0.5
    directions = np.linalg.svd(scatter.effects * gains, full_matrices=False)[2]
    directions = directions[: max(len(scatter.effects) - 1, 1)] * gains
    between = scatter.priors @ (scatter.effects @ directions.T) ** 2
    variance = (directions**2 @ scatter.within + between).sum()
    narrow = scatter.axes @ directions.T / deviations(variance)
    return np.hstack([np.sqrt(focus) * narrow, np.sqrt(1 - focus) * broad])


def _moments(
    points: Floats,
    centres: Floats,
    kernel: Kernel,
    targets: Floats,
    weights: Floats,
    data: TrainingData,
) -> tuple[Floats, Floats]:
    """Return the weighted products of the kernel values with themselves and with the targets."""
    xx, xy = np.zeros((len(centres),) * 2), np.zeros((len(centres), targets.shape[1]))
    origin = centres.mean(axis=0, dtype=np.float64)
    left = kernel.left(centres, origin)
    for tile in tracked(list(tiles(len(points), 2048)), data.progress, "Fitting"):
        roots = np.sqrt(weights[tile])
        values = np.empty((len(centres), len(roots)))
        kernel.values(left, kernel.right(points[tile], origin), values)
        values *= roots
        xx += values @ values.T
        xy += values @ (roots[:, None] * targets[tile])
    return xx, xy


def _solve(system: Floats, ridge: Floats | float, right: Floats, data: TrainingData) -> Floats:
    """Solve a positive system, to which the ridge is added in place."""
    system.flat[:: len(system) + 1] += np.maximum(ridge, 1e-13 * system.trace())
    return solve_positive(system, right, data.progress)
