"""Bands that hold nothing are bad bands, whether or not the file says so."""

import json

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.lazy import DIMS
from napari_hsi.core.sampling import sample_grid
from napari_hsi.core.typing import Flags, Floats, Indices

SAMPLE_GRIDS = (1, 8), (8, 64), (64, 256)
"""Finer and finer grids of pixels. In most cubes the first shows values in every band."""
FEWEST_PIXELS = 16
"""Fewer pixels than this can be zero in a band by chance."""


def with_empty_bands_marked(cube: xr.DataArray, bands: Indices | None = None) -> xr.DataArray:
    """Mark as bad those of ``bands`` that are NaN, or zero, in all of a sample. It is read now.

    In a table or a spectrum a zero may be a value, so only bands that are all NaN are marked.
    """
    axis = Axis.of(cube)
    wanted = axis.good_bands if bands is None else bands[axis.good[bands]]
    if not len(wanted):
        return cube
    if cube.dims != DIMS:
        rows = cube.variable.transpose(..., "wavelength").data.reshape(-1, len(axis))
        suspects = wanted[np.asarray(np.isnan(rows[:1]).all(axis=0))[wanted]]
        missing = suspects[np.asarray(np.isnan(rows[:, suspects]).all(axis=0))]
        if len(missing) == axis.good.sum():
            return cube
        return with_bad_bands(cube, missing, weak=missing[:0])
    for shape in SAMPLE_GRIDS:
        sample = sample_grid(cube, wanted, shape)
        empty = ~_holds_values(sample).any(axis=0)
        if not empty.any():
            return cube
    if empty.all():
        return cube if bands is None else with_empty_bands_marked(cube)
    sample = sample[_holds_values(sample).any(axis=1)]
    zero = empty & (sample == 0).any(axis=0)
    if len(sample) < FEWEST_PIXELS:
        empty, zero = empty & ~zero, np.zeros_like(zero)
    return with_bad_bands(cube, wanted[empty], weak=wanted[zero])


def with_bad_bands(data: xr.DataArray, bad: Indices, *, weak: Indices) -> xr.DataArray:
    """Mark bands as bad. The ``weak`` among them hold values, which a model may still need."""
    if not len(bad):
        return data
    axis = Axis.of(data)
    good = axis.good.copy()
    good[bad] = False
    marked = data.assign_coords(good_band=("wavelength", good))
    if not len(weak):
        return marked
    numbers = axis.band[weak_bands(data) | np.isin(np.arange(len(axis)), weak)]
    return marked.assign_attrs(weak_bands=json.dumps(numbers.tolist()))


def weak_bands(data: xr.DataArray) -> Flags:
    """Mark the bad bands that hold values, though only faint ones."""
    axis = Axis.of(data)
    return ~axis.good & np.isin(axis.band, json.loads(data.attrs.get("weak_bands", "[]")))


def _holds_values(sample: Floats) -> Flags:
    return np.isfinite(sample) & (sample != 0)
