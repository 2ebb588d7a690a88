"""Images ready for a layer, and the thinned cubes that give a first look at them quickly."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import xarray as xr

from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.lazy import lazy_cube, source_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.source import Subset
from napari_hsi.core.typing import Array
from napari_hsi.qa.pictures import VALUE_COLORMAP, value_limits, value_title

FIRST_LOOK_PIXELS = 200_000
SMALLEST_LEVEL = 512
EVERYTHING = slice(None), slice(None)

PINK = "#ff4fd8"
"""Marks what is kept or chosen. No class has this colour."""
RAMPS = {"signed": ("#0072b2", "#f7f7f7", "#d55e00"), "doubt": (f"{PINK}00", PINK)}
"""Colour maps of our own, from low to high."""

Region = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Overlay:
    """What a layer shows."""

    name: str
    kind: Literal["colour", "values", "classes"]
    pixels: Array
    """(y, x), or (y, x, 3) bytes, at the cube's full size."""
    source: xr.DataArray
    """What saving the layer writes. It has the grid and the legend, and may be lazy."""
    limits: tuple[float, float] | None = None
    colormap: str = VALUE_COLORMAP
    legend: Legend | None = None
    title: str = ""
    """For values: the quantity and its unit, for the colour bar."""

    @classmethod
    def of(cls, name: str, source: xr.DataArray, pixels: Array | None = None) -> "Overlay":
        """Wrap a computed (y, x) map, or ``pixels`` that stand in for a lazy one."""
        pixels = source.values if pixels is None else pixels
        if pixels.dtype.kind == "f":
            title = value_title(source)
            return cls(name, "values", pixels, source, display_limits(pixels), title=title)
        if pixels.dtype == bool:
            legend = Legend.make([1], {1: name}, {1: PINK})
            return cls(name, "classes", pixels.view(np.uint8), source, legend=legend)
        return cls(name, "classes", pixels, source, legend=Legend.of(source))


def display_limits(values: Array) -> tuple[float, float]:
    """Return the contrast limits of an image. napari needs them apart, even for a flat one."""
    step = step_for(values.shape, 40_000)
    low, high = value_limits(values[::step, ::step]) or (0.0, 1.0)
    return low, high if high > low else low + max(abs(low), 1)


def display_scale(data: xr.DataArray) -> tuple[float, float]:
    """Return the scale of a layer: a pixel's true shape, one unit wide, from a local origin."""
    height, width = pixel_size_mm(data) or (1.0, 1.0)
    return height / width, 1.0


def level_steps(shape: tuple[int, ...]) -> list[int]:
    """Return the stride of each level of an image's pyramid."""
    steps = [1, 2]
    while max(shape[:2]) > SMALLEST_LEVEL * steps[-1]:
        steps.append(2 * steps[-1])
    return steps


def step_for(shape: tuple[int, ...], pixels: int = FIRST_LOOK_PIXELS) -> int:
    """Return the stride that leaves about this many pixels of a (y, x, ...) image."""
    return max(math.ceil(math.sqrt(shape[0] * shape[1] / pixels)), 1)


def strided(cube: xr.DataArray, step: int, region: Region = EVERYTHING) -> xr.DataArray:
    """Return every ``step``-th row and column of a region, in as few blocks as its size needs."""
    rows, cols = (slice(part.start, part.stop, step) for part in region)
    part, source = cube.isel(y=rows, x=cols), source_of(cube)
    if source is None:
        return part
    bands, height, width = cube.shape
    subset = Subset(source, np.arange(bands), range(height)[rows], range(width)[cols])
    coords: dict[Any, Any] = {name: c.variable for name, c in part.coords.items()}
    return lazy_cube(subset, coords, cube.attrs)


def enlarged(image: Array, step: int, shape: tuple[int, ...]) -> Array:
    """Undo ``strided`` by repeating pixels."""
    wide = np.ascontiguousarray(image.repeat(step, axis=1)[:, : shape[1]])
    return wide.repeat(step, axis=0)[: shape[0]]


def as_bytes(picture: Any) -> Any:
    """Turn a picture of values from 0 to 1 into bytes."""
    return (picture * 255 + 0.5).astype(np.uint8)
