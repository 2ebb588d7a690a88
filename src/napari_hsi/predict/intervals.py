"""Prediction intervals: conformal, from held-out errors, and wider for unfamiliar spectra."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from napari_hsi.core.typing import Floats

MOST_KEPT = 999


def widening(unfamiliarity: Any) -> Any:
    """Return how many times its usual size an error is expected to be."""
    return (1 + unfamiliarity**2) ** 0.5


def kept_errors(errors: Floats, unfamiliarity: Floats) -> Floats:
    """Return the sorted sizes of held-out errors, as they would be for familiar spectra."""
    sizes = np.abs(errors) / widening(unfamiliarity)
    sizes = np.sort(sizes[np.isfinite(sizes)])
    if len(sizes) > MOST_KEPT:
        sizes = np.quantile(sizes, np.arange(1, MOST_KEPT + 1) / (MOST_KEPT + 1))
    return sizes.astype(np.float32)


def half_width(sizes: Floats, level: float) -> float:
    """A new error exceeds the k-th lowest of n with probability 1 - k / (n + 1)."""
    if (rank := math.ceil(level * (len(sizes) + 1))) <= len(sizes):
        return float(sizes[rank - 1])
    # Past the largest error that was seen, the tail is taken to be normal.
    wanted, reached = (NormalDist().inv_cdf((1 + p) / 2) for p in (level, 1 - 1 / (len(sizes) + 1)))
    return float(sizes[-1]) * wanted / reached
