"""Counts that have reached the top of the sensor's range."""

import numpy as np

from napari_hsi.core.typing import Flags, Floats

CLIPPED = 0.995
"""A mean of lines that is this near the ceiling has saturated lines in it."""


def ceiling_of(counts: Floats) -> float | None:
    """Return the count at which a sensor saturated, if (band, ...) values stop short at one."""
    top = float(np.fmax.reduce(counts, axis=None))
    if not 250 <= top < np.inf or top % 1:
        return None
    clipped = counts == top
    share = np.count_nonzero(clipped) / counts.size
    # Twelve bits may be stored in sixteen, and some cameras keep the last count for no data.
    if 2 ** np.ceil(np.log2(top)) - top <= max(top / 4000, 2):
        return top if np.count_nonzero(clipped) > 1 else None
    bands = np.count_nonzero(clipped.reshape(len(counts), -1).any(axis=1))
    return top if bands >= 4 and 0.02 < share < 0.9 and bands < len(counts) else None


def are_saturated(counts: Floats, ceiling: float | None) -> Flags:
    """Mark the saturated values of (pixel, band) counts.

    HySpex stores them as no data, but in some bands only.
    """
    if ceiling is None:
        return np.zeros(counts.shape, bool)
    missing = np.isnan(counts)
    missing &= ~missing.all(axis=1, keepdims=True)
    return (counts >= ceiling) | missing
