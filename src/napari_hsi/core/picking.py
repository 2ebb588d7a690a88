"""Picking bands and pixels out of a (band, y, x) array with as little copying as can be."""

from itertools import pairwise

import numpy as np

from napari_hsi.core.typing import Array, Floats, Indices

MOST_RUNS = 8
"""Where a pixel's bands lie side by side, more runs of them are quicker to pick in one go."""
SHORT_RUN = 16
"""So are runs of up to this length, if the pixels lie side by side too."""


def as_slice(indices: Indices) -> Indices | slice:
    """Return a slice where the indices are consecutive, because slicing copies nothing."""
    if len(indices) and (indices[1:] - indices[:-1] == 1).all():
        return slice(int(indices[0]), int(indices[-1]) + 1)
    return indices


def is_pixel_major(window: Array) -> bool:
    """Say whether the bands of a (band, y, x) array lie side by side in memory."""
    return len(window) > 1 and abs(window.strides[0]) < abs(window.strides[2])


def take_bands(window: Array, bands: Indices) -> Array:
    """Return ``window[bands]``: a view if they are consecutive, else copied run by run."""
    runs = _runs(bands)
    if len(runs) == 1:
        return window[runs[0][1]]
    by_pixel = window.transpose(1, 2, 0)
    are_short = by_pixel.flags.c_contiguous and len(bands) <= SHORT_RUN * len(runs)
    if is_pixel_major(window) and (are_short or len(runs) > MOST_RUNS):
        return by_pixel.take(bands, axis=2).transpose(2, 0, 1)
    result = np.empty_like(window, shape=(len(bands), *window.shape[1:]))
    for positions, run in runs:
        result[positions] = window[run]
    return result


def take_pixels(values: Array, bands: Indices, ys: Indices, xs: Indices) -> Floats:
    """Return a new float32 (pixel, band) array."""
    by_pixel, runs = values.transpose(1, 2, 0), _runs(bands)
    if len(runs) == 1:
        return by_pixel[ys, xs, runs[0][1]].astype(np.float32, order="C", copy=False)
    if is_pixel_major(values) and len(runs) > MOST_RUNS:
        return by_pixel[ys, xs].take(bands, axis=1).astype(np.float32, copy=False)
    spectra = np.empty((len(ys), len(bands)), np.float32)
    for positions, run in runs:
        spectra[:, positions] = by_pixel[ys, xs, run]
    return spectra


def _runs(bands: Indices) -> list[tuple[slice, slice]]:
    """Return each run of consecutive bands as its indices among them, and its bands."""
    if not len(bands):
        return []
    edges = [0, *(np.flatnonzero(bands[1:] - bands[:-1] != 1) + 1).tolist(), len(bands)]
    return [(slice(a, b), slice(bands[a], bands[a] + b - a)) for a, b in pairwise(edges)]
