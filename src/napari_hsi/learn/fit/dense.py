"""What the linear, kernel and network fits share."""

import operator
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce

import numpy as np

from napari_hsi.core.progress import Progress
from napari_hsi.core.threads import SharedContext
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.sums import row_chunks
from napari_hsi.predict.dense import tiles

PANEL_ROWS = 80
REFINED_CONDITION = 100


def chunks(features: Floats, indices: Indices | None = None) -> Iterator[tuple[slice, Floats]]:
    """Yield float64 ``features[indices]`` in pieces, so that no whole copy is made."""
    for run in row_chunks(len(features if indices is None else indices), features.shape[1]):
        yield run, features[run if indices is None else indices[run]].astype(np.float64)


def centred_chunks(
    features: Floats, centre: Floats, indices: Indices | None = None
) -> Iterator[tuple[slice, Floats]]:
    """Yield the chunks less ``centre``."""
    for run, chunk in chunks(features, indices):
        yield run, np.subtract(chunk, centre, out=chunk)


def mean_row(features: Floats) -> Floats:
    """Return the mean, summed in float64 and rounded to the float32 that predictors subtract."""
    return features.mean(axis=0, dtype=np.float64).astype(np.float32)


def covariance(features: Floats, centre: Floats, indices: Indices | None = None) -> Floats:
    """Return the float64 mean product of ``features[indices] - centre`` with itself."""
    products = (chunk.T @ chunk for _, chunk in centred_chunks(features, centre, indices))
    total = reduce(operator.iadd, products)
    total /= len(features if indices is None else indices)
    return total


def solve_positive(system: Floats, right: Floats, progress: Progress) -> Floats:
    """Solve a symmetric, positive definite system, which is overwritten.

    It is factored a panel at a time. SciPy's one call would hold the GIL, which stops the other
    folds and the window, and could not be cancelled.
    """
    from scipy.linalg import cho_solve
    from scipy.linalg.lapack import dtrtri

    for panel in tiles(len(system), PANEL_ROWS):
        progress(0, 1, "Fitting")
        before, onwards = slice(panel.start), slice(panel.start, None)
        rows = system[before, panel].T @ system[before, onwards]
        np.subtract(system[panel, onwards], rows, out=rows)
        corner = np.linalg.cholesky(rows[:, : len(rows)])
        # A product with the small inverse is quicker than a triangular solve, but loses digits
        # where the corner is nearly singular. One step of refinement wins them back.
        inverse = dtrtri(corner.T)[0].T
        factor = np.matmul(inverse, rows, out=system[panel, onwards])
        if np.abs(corner).max() * np.abs(inverse).max() > REFINED_CONDITION:
            factor += inverse @ (rows - corner @ factor)
        factor[:, : len(corner)] = corner.T
    return cho_solve((system.T, True), right, check_finite=False)


def deviations(variances: Floats) -> Floats:
    """Return what to divide by: the square roots, and 1 for what is constant."""
    return np.sqrt(np.where(variances > 0, variances, 1))


def class_weights(data: TrainingData, class_weight: str | None = None) -> Floats:
    """Return how much a sample of each class counts."""
    counts = np.bincount(data.class_indices)
    if class_weight:
        return counts.mean() / counts
    return np.ones(len(counts)) if data.class_weights is None else data.class_weights


def sample_weights(data: TrainingData, class_weight: str | None = None) -> Floats:
    """Return how much each sample counts."""
    return class_weights(data, class_weight)[data.class_indices]


def weight_by_class(data: TrainingData, class_weight: str | None = None) -> dict[int, float] | None:
    """Return those weights as scikit-learn takes them; None if all samples count the same."""
    if not class_weight and data.class_weights is None:
        return None
    return dict(enumerate(class_weights(data, class_weight).tolist()))


def prior_shift(data: TrainingData, class_weight: str | None) -> Floats:
    """Return what to add to the log probabilities of a fit that knew nothing of the weights.

    A flexible model memorises its samples whatever their weights, so this serves it better.
    """
    return np.zeros(data.n_classes) if class_weight else np.log(class_weights(data))


def class_priors(data: TrainingData) -> Floats:
    """Return each class's share of all that the samples stand for."""
    totals = np.bincount(data.class_indices) * class_weights(data)
    return totals / totals.sum()


@SharedContext
@contextmanager
def stopping_quietly() -> Iterator[None]:
    """Let a scikit-learn solver reach ``max_iter``, which searches do on purpose, in silence."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield
