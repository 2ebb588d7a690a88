"""Reading chosen pixels, and seeded samples that do not depend on the chunks."""

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.lazy import chunks_of, source_of
from napari_hsi.core.typing import Flags, Floats, Indices


def read_pixels(
    cube: xr.DataArray, ys: Indices, xs: Indices, bands: Indices | None = None
) -> Floats:
    """Read the float32 (pixel, band) spectra at these rows and columns, now."""
    bands = np.arange(len(cube)) if bands is None else bands
    source = source_of(cube)
    if source is None:
        return np.asarray(cube.data.vindex[:, ys, xs][:, bands], np.float32)
    spectra = np.empty((len(ys), len(bands)), np.float32)
    strip = np.searchsorted(np.cumsum(chunks_of(cube)[0]), ys, side="right")
    for number in np.unique(strip):
        places = np.flatnonzero(strip == number)
        spectra[places] = source.gather(bands, ys[places], xs[places])
    return spectra


def sample_spectra(
    cube: xr.DataArray,
    count: int,
    bands: Indices | None = None,
    *,
    keep: Flags | None = None,
    seed: int = 0,
) -> Floats:
    """Read up to ``count`` random pixels among those to ``keep``, leaving out any with no data.

    By default the good bands are read.
    """
    bands = Axis.of(cube).good_bands if bands is None else bands
    return complete_rows(read_pixels(cube, *_places(cube, keep, count, seed), bands))


def sample_inside(cube: xr.DataArray, keep: Flags | None, count: int, *, seed: int = 0) -> Floats:
    """As ``sample_spectra``, for a fit that needs at least two."""
    rows = sample_spectra(cube, count, keep=keep, seed=seed)
    if len(rows) < 2:
        where = name_of(cube) if keep is None else f"the mask of {name_of(cube)}"
        raise DataError(f"Found {len(rows)} pixels with data in {where}; at least 2 are needed.")
    return rows


def sample_pairs(
    cube: xr.DataArray,
    keep: Flags | None,
    count: int,
    *,
    apart: int = 1,
    seed: int = 0,
) -> tuple[Floats, Floats]:
    """Return sampled spectra, and their differences from the pixels ``apart`` down and right."""
    (_, height, width), bands = cube.shape, Axis.of(cube).good_bands
    ys, xs = _places(cube, keep, count, seed)
    rows = read_pixels(cube, ys, xs, bands)
    next_ys, next_xs = ys + apart * (height > apart), xs + apart * (width > apart)
    paired = (next_ys < height) & (next_xs < width)
    if keep is not None:
        paired[paired] = keep[next_ys[paired], next_xs[paired]]
    with np.errstate(invalid="ignore"):
        steps = rows[paired] - read_pixels(cube, next_ys[paired], next_xs[paired], bands)
    return complete_rows(rows), complete_rows(steps)


def _places(
    cube: xr.DataArray, keep: Flags | None, count: int, seed: int
) -> tuple[Indices, Indices]:
    _, height, width = cube.shape
    inside = None if keep is None else np.flatnonzero(keep)
    total = height * width if inside is None else len(inside)
    chosen = np.sort(np.random.default_rng(seed).choice(total, min(count, total), replace=False))
    return np.divmod(chosen if inside is None else inside[chosen], width)


def complete_rows(rows: Floats) -> Floats:
    """Return the rows that have every value: the array itself, if all do."""
    complete = np.isfinite(rows).all(axis=1)
    return rows if complete.all() else rows[complete]
