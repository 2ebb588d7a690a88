"""Applying a dark level and a gain to counts, lazily."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.blank_pixels import without_blanks
from napari_hsi.core.blocks import Block, map_blocks
from napari_hsi.core.cube import inputs_of
from napari_hsi.core.kinds import with_kind
from napari_hsi.core.lazy import DIMS, chunks_of, lazy_cube, source_of
from napari_hsi.core.source import (
    TILE_BYTES,
    ComputedSource,
    Source,
    as_slice,
    is_pixel_major,
    take_bands,
)
from napari_hsi.core.typing import Array, Floats, Indices


@dataclass(eq=False)
class FlatField:
    """The dark level and the gain of each detector element, as float32 (band, y or 1, x or 1)."""

    dark: Floats
    gain: Floats

    def fill(self, result: Floats, counts: Array, bands: Indices, rows: slice, cols: slice) -> None:
        """Calibrate a (band, y, x) window into ``result``."""
        dark, gain = self._pixel_major if is_pixel_major(result) else (self.dark, self.gain)
        index = (slice(None), *self._within(rows, cols, slice(None)))
        dark, gain = (
            np.broadcast_to(take_bands(level[index], bands), result.shape) for level in (dark, gain)
        )
        for part in _tiles(result):
            result[part] = counts[part]
            _correct(result[part], dark[part], gain[part])

    def on_pixels(self, counts: Floats, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        """Calibrate (pixel, band) rows in place."""
        index, which = self._within(ys, xs, 0), as_slice(bands)
        dark, gain = (level.transpose(1, 2, 0)[index][..., which] for level in self._pixel_major)
        return _correct(counts, dark, gain)

    def _within(self, rows: Any, cols: Any, everywhere: Any) -> tuple[Any, Any]:
        _, height, width = self.gain.shape
        return rows if height > 1 else everywhere, cols if width > 1 else everywhere

    @cached_property
    def _pixel_major(self) -> tuple[Floats, Floats]:
        dark, gain = (np.ascontiguousarray(a.transpose(1, 2, 0)) for a in (self.dark, self.gain))
        return dark.transpose(2, 0, 1), gain.transpose(2, 0, 1)


@dataclass(eq=False)
class CalibratedSource(ComputedSource):
    """Counts as reflectance. Only the bands and pixels that are asked for are read."""

    parent: Source
    flat_field: FlatField
    saturation: float | None
    """The count at which the sensor saturates."""

    def __post_init__(self) -> None:
        self.shape, self.dtype = self.parent.shape, np.dtype(np.float32)
        self.pixel_major, self._counts = self.parent.pixel_major, without_blanks(self.parent)

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        self.flat_field.fill(result, self._counts.read(bands, rows, cols), bands, rows, cols)

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        return self.flat_field.on_pixels(self._counts.gather(bands, ys, xs), bands, ys, xs)


def flat_fielded(
    cube: xr.DataArray, flat_field: FlatField, attrs: dict[Any, Any], saturation: float | None
) -> xr.DataArray:
    """Return the lazy reflectance of a cube, with these attributes."""
    coords = dict(cube.coords.variables)
    if (source := source_of(cube)) is not None:
        source = CalibratedSource(source, flat_field, saturation)
        return lazy_cube(source, coords, attrs, chunks_of(cube))
    bands = np.arange(len(cube))

    def on_block(block: Block) -> Floats:
        result = np.empty((len(bands), *block.shape), np.float32)
        counts = without_blanks(block.source).read(bands, block.rows, block.cols)
        flat_field.fill(result, counts, bands, *block.window)
        return result

    values = map_blocks(on_block, cube, dtype=np.float32, layers=len(bands))
    return xr.DataArray(values, coords, DIMS, attrs=attrs)


def _tiles(window: Floats) -> list[tuple[slice, ...]]:
    """Cut a (band, y, x) window into pieces that fit the cache and are each one run of memory."""
    axis = int(is_pixel_major(window))
    size = window.shape[axis]
    step = max(TILE_BYTES * size // window.nbytes, 1)
    return [(slice(None),) * axis + (slice(n, n + step),) for n in range(0, size, step)]


def _correct(counts: Floats, dark: Floats, gain: Floats) -> Floats:
    counts -= dark
    counts *= gain
    return counts


def calibrated_attrs(cube: xr.DataArray, references: str, files: Iterable[str]) -> dict[str, Any]:
    """Return a cube's attributes once it is reflectance, by references read from these files."""
    attrs = {k: v for k, v in cube.attrs.items() if k not in ("saturation", "usual_scale")}
    inputs = json.dumps(list(dict.fromkeys([*inputs_of(cube), *files])))
    return with_kind(attrs, "reflectance") | {"references": references, "inputs": inputs}
