"""An SVM for a large table: the same objective, on the main directions of the kernel.

libsvm's time grows with the square of the samples. Here the kernel is replaced by features from a
sample of centres (Williams and Seeger 2001), and each pair of classes is solved by Newton's method
on a slightly rounded hinge loss (Chapelle 2007).
"""

from itertools import combinations

import numpy as np

from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import mean_row, sample_weights
from napari_hsi.learn.fit.sampling import spread_sample
from napari_hsi.predict.dense import tiles
from napari_hsi.predict.kernel import Kernel
from napari_hsi.recipes.dense_classifiers import Svm

FEWEST_IN_PAIR = 5000
"""Up to this many samples in an average pair of classes, libsvm is as quick."""
CENTRES, MOST_DIRECTIONS = 1000, 600
MOST_LOST = 0.1
"""A kernel that the directions keep less well than this is too narrow for them."""
ROUNDINGS = (1.0, 0.3, 0.1)
"""How far to either side of the margin the hinge is rounded, in one stage after another."""
MOST_STEPS, TOLERANCE = 30, 1e-4
MOST_CURVED_ROWS = 4000


def is_large(svm: Svm, data: TrainingData) -> bool:
    """Whether the table is worth this solver, and allows it."""
    in_pair = 2 * len(data.targets) / data.n_classes
    return svm.kernel in ("linear", "rbf") and not data.exact and in_pair > FEWEST_IN_PAIR


def linear_weights(svm: Svm, data: TrainingData) -> tuple[Floats, Floats, Floats]:
    """Return the centre, the (feature, pair) weights and the biases."""
    order, centre = np.argsort(data.targets, kind="stable"), mean_row(data.features)
    rows = np.ones((len(order), len(centre) + 1), np.float32)
    for tile in tiles(len(order), 4096):
        rows[tile, :-1] = data.features[order[tile]] - centre
    solution = _solve_pairs(rows, order, svm, data)
    return centre, solution[:, :-1].T, solution[:, -1]


def kernel_weights(
    svm: Svm, kernel: Kernel, data: TrainingData
) -> tuple[Indices, Floats, Floats] | None:
    """Return the centres' indices, the (pair, centre) coefficients and the biases, if they do."""
    chosen, centre = spread_sample(data, CENTRES, least=CENTRES // 2), mean_row(data.features)
    left, origin = kernel.left(data.features[chosen], centre), centre.astype(np.float64)

    def values(rows: Floats) -> Floats:
        return kernel.values(left, kernel.right(rows, origin), np.empty((len(left), len(rows))))

    strengths, axes = np.linalg.eigh(values(data.features[chosen]))
    kept = np.flatnonzero(strengths > 1e-10 * strengths[-1])[-MOST_DIRECTIONS:]
    projection = axes[:, kept] / np.sqrt(strengths[kept])
    probes = values(data.features[1 :: len(data.targets) // 500 + 1]).T @ projection
    if 1 - np.mean((probes**2).sum(axis=1)) > MOST_LOST:
        return None
    order = np.argsort(data.targets, kind="stable")
    rows = np.ones((len(order), len(kept) + 1), np.float32)

    def fill(tile: slice) -> None:
        data.progress(0, 1, "Fitting")
        rows[tile, :-1] = values(data.features[order[tile]]).T @ projection

    in_parallel(fill, list(tiles(len(order), 1024)))
    solution = _solve_pairs(rows, order, svm, data)
    return chosen, solution[:, :-1] @ projection.T, solution[:, -1]


def _solve_pairs(rows: Floats, order: Indices, svm: Svm, data: TrainingData) -> Floats:
    """Return each pair's weights. The rows are sorted by class, and end in a 1 for the bias."""
    edges = np.bincount(data.targets).cumsum()[:-1]
    costs = svm.C * sample_weights(data, svm.class_weight)[order]
    classes = list(zip(np.split(rows, edges), np.split(costs, edges), strict=True))
    return np.array(in_parallel(lambda pair: _newton(*pair, data), list(combinations(classes, 2))))


def _newton(
    first: tuple[Floats, Floats], second: tuple[Floats, Floats], data: TrainingData
) -> Floats:
    from scipy.optimize import brentq

    (above, _), (below, _), count = first, second, len(first[0])
    costs, penalty = np.concatenate([first[1], second[1]]), np.ones(above.shape[1])
    penalty[-1] = 1e-6
    weights, margins = np.zeros(len(penalty)), np.zeros(len(costs))

    def pulls(margins: Floats, rounding: float) -> Floats:
        return costs * ((1 + rounding - margins) / (2 * rounding)).clip(0, 1)

    def slope(length: float, step: Floats, change: Floats, rounding: float) -> float:
        loss = pulls(margins + length * change, rounding) @ change
        return float(penalty * (weights + length * step) @ step - loss)

    for rounding in ROUNDINGS:
        for _ in range(MOST_STEPS):
            data.progress(0, 1, "Fitting")
            pull = pulls(margins, rounding).astype(np.float32)
            gradient = penalty * weights - pull[:count] @ above + pull[count:] @ below
            curved = np.flatnonzero(np.abs(1 - margins) <= rounding)
            stride = len(curved) // MOST_CURVED_ROWS + 1
            curved = curved[::stride]
            near = np.vstack(
                [above[curved[curved < count]], below[curved[curved >= count] - count]]
            )
            curvature = costs[curved] * stride / (2 * rounding)
            # In float32, the rounding of a steep curvature would drown the penalty.
            precision = np.float32 if curvature.sum() < 1e5 else np.float64
            near = np.multiply(near, np.sqrt(curvature)[:, None], dtype=precision)
            step = np.linalg.solve(near.T @ near + np.diag(penalty), -gradient)
            quick = step.astype(np.float32)
            along = step, np.concatenate([above @ quick, below @ -quick]), rounding
            if slope(0, *along) >= 0:
                break
            length = (
                1.0 if slope(1, *along) <= 0 else brentq(slope, 0, 1, along, xtol=1e-12, rtol=0.02)
            )
            weights += length * step
            margins += length * along[1]
            objective = penalty @ weights**2 / 2 + costs @ (1 - margins).clip(0)
            if -gradient @ step < TOLERANCE * objective:
                break
    return weights
