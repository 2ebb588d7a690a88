"""Reading chosen pixels, and seeded samples that do not depend on the chunks."""

import math
from collections.abc import Callable
from typing import Any

import dask
import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blank_pixels import without_blanks
from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.lazy import chunks_of, source_of
from napari_hsi.core.source import TILE_BYTES, ArraySource, Source
from napari_hsi.core.threads import local_scheduler
from napari_hsi.core.typing import Array, Flags, Floats, Indices

GRID = (8, 64)
"""The lines and columns of a first look at a cube."""


def read_pixels(
    cube: xr.DataArray, ys: Indices, xs: Indices, bands: Indices | None = None
) -> Floats:
    """Read the float32 (pixel, band) spectra at these rows and columns, now."""
    bands = np.arange(len(cube)) if bands is None else bands
    source = source_of(cube)
    if source is None:
        pixels = np.asarray(cube.data.vindex[:, ys, xs], np.float32)
        return _pick(pixels, bands)
    source = without_blanks(source)
    spectra = np.empty((len(ys), len(bands)), np.float32)
    strip = np.searchsorted(np.cumsum(chunks_of(cube)[0]), ys, side="right")
    for number in np.unique(strip):
        indices = np.flatnonzero(strip == number)
        spectra[indices] = source.gather(bands, ys[indices], xs[indices])
    return spectra


def sample_grid(
    cube: xr.DataArray, bands: Indices | None = None, shape: tuple[int, int] = GRID
) -> Floats:
    """Read (pixel, band) spectra at even steps along a few lines, to see what the values are like.

    Lines are quick to read from any file. The pixels are the same however the cube is held.
    """
    bands = np.arange(len(cube)) if bands is None else bands
    if (source := source_of(cube)) is not None:
        return sample_source(source, bands, shape)
    pixels = _grid_of(cube.data, shape).compute(scheduler=local_scheduler())
    return _pick(pixels, bands)


def with_check(
    cube: xr.DataArray, bands: Indices, check: Callable[[Floats], Callable[[Array], Array] | None]
) -> xr.DataArray:
    """Show ``sample_grid`` to a check: now or, if only dask can compute the cube, when it does.

    In that case, a function that the check returns is applied to each (band, y, x) block.
    """
    if source_of(cube) is not None:
        check(sample_grid(cube, bands))
        return cube
    values = cube.data.rechunk({0: -1})
    outcome = dask.delayed(_run_check)(check, _grid_of(values, GRID), bands)
    return cube.copy(data=values.map_blocks(_after_check, outcome, meta=values._meta))


def _run_check(check: Callable[[Floats], Any], pixels: Array, bands: Indices) -> Any:
    return check(_pick(pixels, bands))


def _after_check(block: Array, change: Callable[[Array], Array] | None) -> Array:
    return block if change is None else change(block)


def _grid_of(values: Any, shape: tuple[int, int]) -> Any:
    lines, columns = grid_indices(values.shape, shape)
    return values[:, lines][:, :, columns].reshape(len(values), -1).T


def sample_source(source: Source, bands: Indices, shape: tuple[int, int] = GRID) -> Floats:
    """As ``sample_grid``, of a source."""
    lines, columns = grid_indices(source.shape, shape)
    source = without_blanks(source)
    if math.prod(source.shape) * 4 <= TILE_BYTES * 8:
        return source.gather(bands, lines.repeat(len(columns)), np.tile(columns, len(lines)))
    return np.concatenate([source.gather(bands, np.full_like(columns, y), columns) for y in lines])


def grid_indices(size: tuple[int, ...], shape: tuple[int, int] = GRID) -> list[Indices]:
    """Return the lines and the columns that ``sample_grid`` reads."""
    counts = [(total, min(total, most)) for total, most in zip(size[1:], shape, strict=True)]
    return [(2 * np.arange(count) + 1) * total // (2 * count) for total, count in counts]


def spread_bands(axis: Axis, count: int = 16) -> Indices:
    """Return up to ``count`` good bands at even steps."""
    bands = axis.good_bands if axis.good.any() else np.arange(len(axis))
    return bands[np.unique(np.linspace(0, len(bands) - 1, count).astype(int))]


def _pick(pixels: Floats, bands: Indices) -> Floats:
    """Return some bands of whole (pixel, band) spectra that dask computed."""
    source, indices = without_blanks(ArraySource(pixels.T[:, None])), np.arange(len(pixels))
    return source.gather(bands, np.zeros_like(indices), indices)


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
    return complete_rows(read_pixels(cube, *random_pixels(cube, keep, count, seed), bands))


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
    bands: Indices | None = None,
    apart: int = 1,
    seed: int = 0,
) -> tuple[Floats, Floats]:
    """Return sampled spectra, and their differences from the pixels ``apart`` down and right."""
    _, height, width = cube.shape
    bands = Axis.of(cube).good_bands if bands is None else bands
    ys, xs = random_pixels(cube, keep, count, seed)
    rows = read_pixels(cube, ys, xs, bands)
    next_ys, next_xs = ys + apart * (height > apart), xs + apart * (width > apart)
    paired = (next_ys < height) & (next_xs < width)
    if keep is not None:
        paired[paired] = keep[next_ys[paired], next_xs[paired]]
    with np.errstate(invalid="ignore"):
        steps = rows[paired] - read_pixels(cube, next_ys[paired], next_xs[paired], bands)
    return complete_rows(rows), complete_rows(steps)


def random_pixels(
    cube: xr.DataArray, keep: Flags | None, count: int, seed: int
) -> tuple[Indices, Indices]:
    """Return the rows and columns of up to ``count`` random pixels among those to ``keep``."""
    _, height, width = cube.shape
    inside = None if keep is None else np.flatnonzero(keep)
    total = height * width if inside is None else len(inside)
    chosen = np.sort(np.random.default_rng(seed).choice(total, min(count, total), replace=False))
    return np.divmod(chosen if inside is None else inside[chosen], width)


def complete_rows(rows: Floats) -> Floats:
    """Return the rows that have every value: the array itself, if all do."""
    complete = np.isfinite(rows).all(axis=1)
    return rows if complete.all() else rows[complete]


def is_complete(rows: Floats) -> Flags:
    """Flag the spectra, along the last axis, whose sum is finite. One product finds them."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.isfinite(rows @ np.ones(rows.shape[-1], np.float32))
