"""Fuzzy c-means (Bezdek 1981): every row has a degree of membership in each cluster."""

import numpy as np

from napari_hsi.algorithms.kmeans import kmeans
from napari_hsi.core.typing import Floats

MAX_ROUNDS = 200
TOLERANCE = 1e-4


def fuzzy_centres(rows: Floats, count: int, fuzziness: float, *, seed: int = 0) -> Floats:
    """Return the (cluster, feature) centres, starting from those of k-means."""
    centres = kmeans(rows, count, seed=seed)
    shares = fuzzy_shares(rows, centres, fuzziness)
    for _ in range(MAX_ROUNDS):
        weights = shares**fuzziness
        centres = weights.T @ rows / weights.sum(axis=0)[:, None]
        previous, shares = shares, fuzzy_shares(rows, centres, fuzziness)
        if np.abs(shares - previous).max() < TOLERANCE:
            break
    return centres


def fuzzy_shares(rows: Floats, centres: Floats, fuzziness: float) -> Floats:
    """Return (row, cluster) memberships that sum to 1."""
    origin = centres.mean(axis=0)
    rows, centres = rows - origin, centres - origin
    squared = (
        np.einsum("ij,ij->i", rows, rows) + (centres**2).sum(axis=1)[:, None] - 2 * centres @ rows.T
    )
    squared = np.maximum(squared, np.finfo(squared.dtype).tiny)
    weights = (squared.min(axis=0) / squared) ** (1 / (fuzziness - 1))
    return (weights / weights.sum(axis=0)).T
