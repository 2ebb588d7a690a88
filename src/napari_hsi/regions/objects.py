"""Objects: the connected regions of a mask, their parts, and their mean spectra."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import Block, collect_blocks
from napari_hsi.core.cube import as_cube, as_image
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import DataError
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.table import make_table
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.regions.cleanup import EIGHT_WAYS

_TABLE_ATTRIBUTES = ("source", "inputs", "kind", "references", "steps", "original_axis")
_SIDES = {"top": (-1, 0), "bottom": (1, 0), "left": (0, -1), "right": (0, 1)}


@dataclass(frozen=True)
class Unit(Settings):
    """What gets one spectrum and one verdict."""


@dataclass(frozen=True)
class Pixels(Unit):
    """Every pixel on its own."""

    name = "pixel"


@dataclass(frozen=True)
class Objects(Unit):
    """The mean of each connected region of the mask, or of a part of it."""

    name = "object"
    min_area: int = option(20, "Leave out objects of fewer pixels than this.", min=1, max=10**9)
    split_touching: bool = option(False, "Part kernels, fruit or spears that touch.")
    part: Literal["whole", "base", "middle", "tip"] = option(
        "whole", "The whole object, or one third of its length."
    )
    base: Literal["thicker", "top", "bottom", "left", "right"] = option(
        "thicker", "The end that is the base: the thicker one, or that towards a side of the image."
    )


@dataclass(frozen=True)
class WholeImage(Unit):
    """The mean of everything in the mask."""

    name = "image"


def find_objects(
    mask: Any,
    unit: Unit | Mapping[str, Any] | None = None,
    *,
    pixel_size: tuple[float, float] | None = None,
) -> Indices:
    """Number the objects of a (y, x) mask from 1, in the order of their first pixels. Reads now.

    ``unit`` is a recipe's unit, or settings such as ``{"min_area": 30}``.
    ``pixel_size`` is a pixel's (height, width), which matters only for splitting.
    """
    kept = _image(mask, "mask") > 0
    if isinstance(unit, WholeImage):
        return kept.astype(np.int32)
    from scipy import ndimage

    settings = _settings(unit)
    objects = ndimage.label(kept, EIGHT_WAYS, output=np.int32)[0]
    if settings.split_touching:
        from napari_hsi.regions.splitting import split_touching

        objects = split_touching(objects, settings.min_area, pixel_size or (1.0, 1.0))
    numbers = objects[kept]
    areas = np.bincount(numbers, minlength=1)
    first = np.full(len(areas), len(numbers))
    np.minimum.at(first, numbers, np.arange(len(numbers)))
    large = np.flatnonzero(areas >= settings.min_area)
    renumbered = np.zeros(len(areas), np.int32)
    renumbered[large[np.argsort(first[large])]] = np.arange(1, len(large) + 1)
    objects[kept] = renumbered[numbers]
    return objects


def object_parts(
    objects: Any, unit: Unit | Mapping[str, Any], *, pixel_size: tuple[float, float] | None = None
) -> Indices:
    """Keep each object's number only on the third of its length that the unit asks for.

    Every object keeps at least one pixel. ``pixel_size`` is a pixel's (height, width).
    """
    objects, unit = _numbered(objects), _settings(unit)
    if unit.part == "whole" or not objects.any():
        return objects
    ys, xs, _, owner = _pixels(objects)
    height, width = pixel_size or (1.0, 1.0)
    along = _from_the_base(ys * height, xs * width, owner, unit.base)
    distance = np.abs(along - {"base": 1 / 6, "middle": 1 / 2, "tip": 5 / 6}[unit.part])
    limit = np.maximum(_least(distance, owner), 1 / 6 + 1e-9)
    parts, outside = objects.copy(), distance > limit[owner]
    parts[ys[outside], xs[outside]] = 0
    return parts


def object_means(cube: xr.DataArray, objects: Any, *, progress: Progress = silent) -> xr.DataArray:
    """Read the mean spectrum of each non-zero number in a (y, x) image into a table, now.

    The columns are ``object``, ``area`` in pixels, ``area_mm2`` where the pixel size is known,
    the centroid ``y`` and ``x`` in pixels, and ``problem``, which says why a row is NaN.
    Pixels with no data in a good band are left out of the mean.
    """
    cube = with_empty_bands_marked(as_cube(cube))
    objects, axis = _numbered(as_image(objects, cube, "objects")), Axis.of(cube)
    ys, xs, numbers, owner = _pixels(objects)
    bands = np.arange(len(axis))

    def sum_block(block: Block) -> list[tuple[Indices, Floats, Indices]]:
        piece = objects[block.window].ravel()
        tiles = block.spectra(bands, (piece != 0).reshape(block.shape))
        return [_sums(spectra, piece[indices], axis.good) for indices, spectra in tiles]

    sums, counts = np.zeros((len(numbers), len(axis))), np.zeros(len(numbers), int)
    for tiles in collect_blocks(
        sum_block,
        cube,
        wanted=lambda rows, cols: bool(objects[rows, cols].any()),
        progress=progress,
        what="Averaging objects",
    ):
        for present, tile_sums, tile_counts in tiles:
            rows = np.searchsorted(numbers, present)
            sums[rows] += tile_sums
            counts[rows] += tile_counts
    sums /= np.where(counts, counts, np.nan)[:, None]

    columns = object_columns(cube, numbers, owner, ys, xs)
    columns["problem"] = np.where(counts, "", "no pixel has data in every good band")
    attrs = {key: cube.attrs[key] for key in _TABLE_ATTRIBUTES if key in cube.attrs}
    return make_table(sums.astype(np.float32), axis, columns, attrs)


def object_columns(
    cube: xr.DataArray, numbers: Indices, owner: Indices, ys: Indices, xs: Indices
) -> dict[str, Any]:
    """Return each object's number, area and centroid. ``owner`` is each pixel's place in them."""
    area = np.bincount(owner, minlength=len(numbers))
    columns: dict[str, Any] = {"object": numbers, "area": area}
    if (size := pixel_size_mm(cube)) is not None:
        columns["area_mm2"] = area * size[0] * size[1]
    columns["y"], columns["x"] = (np.bincount(owner, at, len(numbers)) / area for at in (ys, xs))
    return columns


def _settings(unit: Unit | Mapping[str, Any] | None) -> Objects:
    if isinstance(unit, Unit):
        return unit if isinstance(unit, Objects) else Objects(min_area=1)
    return Objects.from_dict(unit or {})


def _image(image: Any, what: str) -> Array:
    if isinstance(image, xr.DataArray) and set(image.dims) == {"y", "x"}:
        image = image.transpose("y", "x")
    if np.ndim(image) != 2:
        raise DataError(f"The {what} must be a (y, x) image, not of shape {np.shape(image)}.")
    return np.asarray(image)


def _numbered(objects: Any) -> Indices:
    values = _image(objects, "objects")
    if values.dtype.kind in "iu":
        return values
    values = np.nan_to_num(values)
    if (values % 1).any():
        odd = values[values % 1 != 0][0]
        raise DataError(f"Objects are marked by whole numbers, with 0 for none, not by {odd:g}.")
    return values.astype(np.int64)


def _pixels(objects: Indices) -> tuple[Indices, Indices, Indices, Indices]:
    """Return the objects' rows and columns, the distinct numbers, and each pixel's among them."""
    indices = np.flatnonzero(objects != 0)
    ys, xs = np.divmod(indices, objects.shape[1])
    return ys, xs, *_distinct(objects.ravel()[indices])


def _distinct(numbers: Indices) -> tuple[Indices, Indices]:
    """As ``np.unique`` with its inverse, but sorting only one number for each run of pixels."""
    if not len(numbers):
        return numbers, np.zeros(0, np.intp)
    starts = np.append(0, np.flatnonzero(numbers[1:] != numbers[:-1]) + 1)
    distinct, owner = np.unique(numbers[starts], return_inverse=True)
    return distinct, np.repeat(owner, np.diff(starts, append=len(numbers)))


def _sums(spectra: Floats, numbers: Indices, good: Flags) -> tuple[Indices, Floats, Indices]:
    """Return the numbers in a tile, with the sum and the count of each one's usable spectra."""
    present, owner = _distinct(numbers)
    if len(present) == 1:
        with np.errstate(invalid="ignore"):
            sums = np.ones((1, len(spectra)), np.float32) @ spectra
    else:
        from scipy.sparse import csc_array

        members = np.ones(len(owner)), owner, np.arange(len(owner) + 1)
        sums = csc_array(members, shape=(len(present), len(owner))) @ spectra
    if np.isfinite(sums[:, good]).all():
        return present, sums, np.bincount(owner)
    usable = np.isfinite(spectra[:, good]).all(axis=1)
    return _sums(spectra[usable], numbers[usable], good)


def _least(values: Floats, owner: Indices) -> Floats:
    least = np.full(owner.max() + 1, np.inf)
    np.minimum.at(least, owner, values)
    return least


def _from_the_base(ys: Floats, xs: Floats, owner: Indices, base: str) -> Floats:
    """Return each pixel's place along its object's long axis, from 0 at the base to 1."""

    def mean(values: Floats) -> Floats:
        return np.bincount(owner, values) / np.bincount(owner)

    dy, dx = ys - mean(ys)[owner], xs - mean(xs)[owner]
    angle = np.arctan2(2 * mean(dy * dx), mean(dy * dy) - mean(dx * dx)) / 2
    down, across = np.cos(angle), np.sin(angle)
    along = dy * down[owner] + dx * across[owner]
    start, end = _least(along, owner), -_least(-along, owner)
    along = (along - start[owner]) / np.maximum(end - start, 1e-12)[owner]
    if base == "thicker":
        backwards = mean(along) > 0.5
    else:
        backwards = down * _SIDES[base][0] + across * _SIDES[base][1] > 0
    return np.where(backwards[owner], 1 - along, along)
