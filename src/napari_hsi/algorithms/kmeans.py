"""k-means in NumPy, for samples so small that importing scikit-learn takes longer than the fit."""

import numpy as np

from napari_hsi.core.typing import Floats, Indices

MAX_ROUNDS = 100
TOLERANCE = 0.001
"""The share of rows that may still change cluster when the search ends."""


def kmeans(rows: Floats, count: int, *, seed: int = 0, starts: int = 3) -> Floats:
    """Return the (cluster, feature) centres of the best of several k-means++ starts.

    There are fewer than ``count`` centres if the rows have fewer distinct values.
    """
    rng = np.random.default_rng(seed)
    mean = rows.mean(axis=0)
    centred = rows - mean
    norms = np.einsum("ij,ij->i", centred, centred)
    fits = [_lloyd(centred, _kmeans_plus_plus(centred, norms, count, rng)) for _ in range(starts)]
    return max(fits, key=lambda fit: fit[1])[0] + mean


def refine(rows: Floats, centres: Floats) -> Floats:
    """Run k-means from these centres."""
    return _lloyd(rows, centres)[0]


def closeness(rows: Floats, centres: Floats) -> Floats:
    """Return (centre, row) scores: minus half the squared distance, plus a constant of the row."""
    # Measured from the centres' mean, so that float32 keeps the differences between large counts.
    origin = centres.mean(axis=0, dtype=float)
    weights = centres - origin
    offsets = weights @ origin + 0.5 * (weights**2).sum(axis=1)
    return weights.astype(rows.dtype) @ rows.T - offsets.astype(rows.dtype)[:, None]


def nearest(rows: Floats, centres: Floats) -> Indices:
    """Return the index of each row's nearest centre."""
    if len(centres) == 2:
        return (side(rows, centres[1], centres[0]) > 0).astype(np.intp)
    return closeness(rows, centres).argmax(axis=0)


def side(rows: Floats, one: Floats, other: Floats) -> Floats:
    """Return one dot product a row, which is positive where ``one`` is nearer than ``other``."""
    direction = (one - other).astype(rows.dtype)
    return rows @ direction - float(direction @ (one + other) / 2)


def _kmeans_plus_plus(rows: Floats, norms: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Pick starting centres by greedy k-means++ (Arthur and Vassilvitskii 2007)."""

    def distances(indices: Indices) -> Floats:
        return np.maximum(norms + norms[indices, None] - 2 * (rows[indices] @ rows.T), 0)

    chosen = rng.integers(len(rows), size=1)
    closest = distances(chosen)[0]
    while len(chosen) < count and closest.any():
        weights = np.cumsum(closest, dtype=float)
        tried = np.searchsorted(weights, rng.random(2 + int(np.log(count))) * weights[-1])
        outcomes = np.minimum(closest, distances(tried))
        best = outcomes.sum(axis=1).argmin()
        chosen, closest = np.append(chosen, tried[best]), outcomes[best]
    return rows[chosen]


def _lloyd(rows: Floats, centres: Floats) -> tuple[Floats, float]:
    """Return the converged centres, and the sum of squares about zero that they explain."""
    labels = np.full(len(rows), -1)
    for _ in range(MAX_ROUNDS):
        previous, labels = labels, nearest(rows, centres)
        if np.count_nonzero(previous != labels) <= TOLERANCE * len(rows):
            break
        counts = np.bincount(labels)
        used = np.flatnonzero(counts)
        sizes = counts[used].astype(rows.dtype)
        centres = (labels == used[:, None]).astype(rows.dtype) @ rows / sizes[:, None]
    return centres, float(sizes @ (centres.astype(float) ** 2).sum(axis=1))
