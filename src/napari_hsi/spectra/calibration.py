"""From counts to reflectance: (scan - dark) / (white - dark)."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis, dead_bands
from napari_hsi.core.blocks import Block, map_blocks
from napari_hsi.core.cube import as_cube, inputs_of, kind_of, name_of, other_coords
from napari_hsi.core.errors import DataError
from napari_hsi.core.lazy import DIMS, chunks_of, lazy_cube, source_of
from napari_hsi.core.source import (
    ComputedSource,
    Source,
    as_slice,
    is_pixel_major,
    strips,
    take_bands,
)
from napari_hsi.core.typing import Array, Floats, Indices, PathLike
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.references import find_reference
from napari_hsi.spectra.reference_levels import (
    Frames,
    Reference,
    cut_to_scan,
    level_of,
    open_reference,
    region_level,
)


@dataclass(eq=False)
class FlatField:
    """The dark level and the gain of each detector element, as float32 (band, y or 1, x or 1)."""

    dark: Floats
    gain: Floats

    def fill(self, result: Floats, counts: Array, bands: Indices, rows: slice, cols: slice) -> None:
        """Calibrate a (band, y, x) window into ``result``."""
        dark, gain = self._pixel_major if is_pixel_major(result) else (self.dark, self.gain)
        place = (slice(None), *self._within(rows, cols, slice(None)))
        dark, gain = (
            np.broadcast_to(take_bands(level[place], bands), result.shape) for level in (dark, gain)
        )
        for part, _ in strips(rows, result[:, 0].size):
            result[:, part] = counts[:, part]
            _correct(result[:, part], dark[:, part], gain[:, part])

    def on_pixels(self, counts: Floats, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        """Calibrate (pixel, band) rows in place."""
        place, which = self._within(ys, xs, 0), as_slice(bands)
        dark, gain = (level.transpose(1, 2, 0)[place][..., which] for level in self._pixel_major)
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
        self.pixel_major = self.parent.pixel_major

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        self.flat_field.fill(result, self.parent.read(bands, rows, cols), bands, rows, cols)

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        return self.flat_field.on_pixels(self.parent.gather(bands, ys, xs), bands, ys, xs)


def calibrate(
    cube: xr.DataArray,
    *,
    white: Reference | None = None,
    dark: Reference | Literal[False] | None = None,
    white_region: Any = None,
    white_reflectance: float = 1.0,
    per_pixel: bool | None = None,
) -> xr.DataArray:
    """Return lazy reflectance. The references are read now.

    Parameters
    ----------
    white, dark
        Paths or cubes. One that is not given is looked for beside the scan;
        ``dark=False`` uses none.
    white_region
        A white panel in the scene: a (y, x) mask, or ``((top, bottom), (left, right))`` in pixels.
        One that spans every column also corrects an uneven lamp.
    white_reflectance
        The reflectance of the white material.
    per_pixel
        Apply the references pixel by pixel instead of averaging their lines. By default this is
        done for references of the scan's size that come from a snapshot camera or look so.

    Where white is not above dark there is no data, and bands in which that is common become bad
    bands. Reflectance is not clipped.
    """
    cube = as_cube(cube)
    if kind_of(cube) == "reflectance":
        raise DataError(f"{name_of(cube)} is already reflectance; it cannot be calibrated twice.")
    if "steps" in cube.attrs:
        raise DataError(
            f"{name_of(cube)} has been through steps. Calibrate first, then apply them."
        )
    if white is not None and white_region is not None:
        raise DataError("Give a white reference or a white region, not both.")
    if not 0 < white_reflectance <= 1.5:
        raise DataError(f"white_reflectance is a fraction such as 0.99, not {white_reflectance}.")
    if white is None and white_region is None and (white := _beside(cube, "white")) is None:
        raise DataError(
            f"No white reference was found beside {name_of(cube)}. "
            "Give one (white= or --white), or a white region of the scene."
        )
    dark = _beside(cube, "dark") if dark is None else None if dark is False else dark
    used = {
        role: open_reference(given, role, cube)
        for role, given in {"white": white, "dark": dark}.items()
        if given is not None
    }
    flat_field, dead = _flat_field(cube, used, white_region, white_reflectance, per_pixel)
    axis = Axis.of(cube)
    axis = replace(axis, good=axis.good & ~dead)
    words = [f"{role}: {name_of(reference, 'given')}" for role, reference in used.items()]
    inputs = [*inputs_of(cube), *(path for frames in used.values() for path in inputs_of(frames))]
    attrs = {key: value for key, value in cube.attrs.items() if key != "saturation"} | {
        "kind": "reflectance",
        "references": ", ".join(["white: a region of the scene"] * (white is None) + words),
        "inputs": json.dumps(inputs),
    }
    return _calibrated(cube, flat_field, axis.coords() | other_coords(cube), attrs)


def open_scan(
    path: PathLike,
    *,
    white: Reference | None = None,
    dark: Reference | Literal[False] | None = None,
    white_region: Any = None,
    **options: Any,
) -> xr.DataArray:
    """Open a cube, and calibrate it if references are given or lie beside it.

    Other options go to ``open_cube``.
    """
    cube = open_cube(path, **options)
    given = any(one is not None and one is not False for one in (white, dark, white_region))
    if not given and kind_of(cube) != "reflectance":
        white = _beside(cube, "white")
        given = white is not None
    return calibrate(cube, white=white, dark=dark, white_region=white_region) if given else cube


def _beside(cube: xr.DataArray, color: str) -> Path | None:
    return find_reference(cube.attrs["source"], color) if "source" in cube.attrs else None


def _flat_field(
    cube: xr.DataArray,
    references: dict[str, Frames],
    white_region: Any,
    white_reflectance: float,
    per_pixel: bool | None,
) -> tuple[FlatField, Array]:
    """Return the flat field, and which bands it leaves unusable."""
    levels = {
        role: cut_to_scan(level_of(frames, cube, per_pixel), cube)
        for role, frames in references.items()
    }
    dark = levels.get("dark", np.zeros((len(cube), 1, 1), np.float32))
    if white_region is None:
        white, level = references["white"], levels["white"]
        span: Floats = level - dark
        if "saturation" in white.attrs:
            np.copyto(span, np.nan, where=level >= white.attrs["saturation"])
        if white.attrs.get("exposure") and cube.attrs.get("exposure"):
            white_reflectance *= white.attrs["exposure"] / cube.attrs["exposure"]
    else:
        span = region_level(cube, white_region, dark)
    span, dark = np.broadcast_arrays(span, dark)
    unusable = ~(span > 0)
    if (share := 1 - np.count_nonzero(unusable) / span.size) < 0.25:
        raise DataError(
            f"The white reference of {name_of(cube)} is above the dark one, and below saturation, "
            f"in only {share:.0%} of its values. Are the two swapped?"
        )
    with np.errstate(all="ignore"):
        gain = np.float32(white_reflectance) / span
    gain[unusable] = np.nan
    return FlatField(dark.copy(), gain), dead_bands(unusable.reshape(len(cube), -1).T)


def _calibrated(
    cube: xr.DataArray, flat_field: FlatField, coords: dict[Any, Any], attrs: dict[Any, Any]
) -> xr.DataArray:
    if (source := source_of(cube)) is not None:
        source = CalibratedSource(source, flat_field, cube.attrs.get("saturation"))
        return lazy_cube(source, coords, attrs, chunks_of(cube))
    bands = np.arange(len(cube))

    def on_block(block: Block) -> Floats:
        result = np.empty((len(bands), *block.shape), np.float32)
        flat_field.fill(result, block.read(bands), bands, *block.window)
        return result

    values = map_blocks(on_block, cube, dtype=np.float32, layers=len(bands))
    return xr.DataArray(values, coords, DIMS, attrs=attrs)


def _correct(counts: Floats, dark: Floats, gain: Floats) -> Floats:
    counts -= dark
    counts *= gain
    return counts
