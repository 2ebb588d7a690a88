"""X-means (Pelleg and Moore 2000): k-means that finds its own number of clusters."""

import numpy as np

from napari_hsi.algorithms.kmeans import kmeans, nearest, refine
from napari_hsi.core.typing import Floats

SMALLEST_TO_SPLIT = 8


def xmeans(rows: Floats, most: int, *, seed: int = 0) -> Floats:
    """Return up to ``most`` centres, splitting clusters while the information criterion gains."""
    centres = rows.mean(axis=0, keepdims=True)
    for _ in range(most):
        labels = nearest(rows, centres)
        splits = [_split(rows[labels == index], seed) for index in range(len(centres))]
        gains = np.array([gain for gain, _ in splits])
        chosen = [index for index in np.argsort(-gains)[: most - len(centres)] if gains[index] > 0]
        if not chosen:
            break
        kept = np.delete(centres, chosen, axis=0)
        centres = refine(rows, np.vstack([kept, *(splits[index][1] for index in chosen)]))
    return centres


def _split(rows: Floats, seed: int) -> tuple[float, Floats]:
    if len(rows) < SMALLEST_TO_SPLIT:
        return 0.0, rows
    halves = kmeans(rows, 2, seed=seed)
    if len(halves) < 2:
        return 0.0, halves
    return _criterion(rows, halves) - _criterion(rows, rows.mean(axis=0, keepdims=True)), halves


def _criterion(rows: Floats, centres: Floats) -> float:
    """Return the Bayesian information criterion of round Gaussians that share one variance."""
    (size, features), count = rows.shape, len(centres)
    labels = nearest(rows, centres)
    sizes = np.unique(labels, return_counts=True)[1]
    freedom = features * (size - count)
    variance = max(float(((rows - centres[labels]) ** 2).sum(dtype=float)) / freedom, 1e-300)
    likelihood = sizes @ np.log(sizes / size) - (size * features * np.log(variance) + freedom) / 2
    return float(likelihood - count * (features + 1) / 2 * np.log(size))
