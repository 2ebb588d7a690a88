"""Objects: the connected regions of a mask, their parts, and their mean spectra."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import Block, collect_blocks, compute
from napari_hsi.core.cube import as_cube
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.kinds import LEVELLING, kind_of, with_kind
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.regions import Regions, plain_image
from napari_hsi.core.runs import Runs
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.table import make_table
from napari_hsi.core.typing import AnyArray, Array, Flags, Floats, Indices
from napari_hsi.regions.ordering import Order, reading_order

_TABLE_ATTRIBUTES = ("source", "inputs", "references", "steps", "original_axis", LEVELLING)
NO_PIXEL = "the region holds no pixel of the cube, or none that the mask keeps"
_ORDER_HELP = "Number the objects along rows, down columns, or as the scan met their top edges."
_SIDES = {"top": (-1, 0), "bottom": (1, 0), "left": (0, -1), "right": (0, 1)}


@dataclass(frozen=True)
class Unit(Settings):
    """What gets one spectrum and one verdict."""

    def to_dict(self) -> dict[str, Any]:
        # A model's checksum and a project's stamp from before this setting stay the same.
        return {key: v for key, v in super().to_dict().items() if (key, v) != ("order", "rows")}


@dataclass(frozen=True)
class Pixels(Unit):
    """Every pixel on its own."""

    name = "pixel"
    order: Order = option("rows", _ORDER_HELP)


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
    order: Order = option("rows", _ORDER_HELP)


@dataclass(frozen=True)
class WholeImage(Unit):
    """The mean of everything in the mask."""

    name = "image"


@checked
def find_objects(
    mask: AnyArray,
    unit: Unit | Mapping[str, Any] | None = None,
    *,
    pixel_size: tuple[float, float] | None = None,
) -> Indices:
    """Number the objects of a mask from 1, in rows as people read them. Reads now.

    The rows may be ragged, have gaps, or be tilted by up to about 20 degrees.

    Parameters
    ----------
    mask
        A (y, x) image that is true on the objects. In an image of whole numbers, regions of
        different numbers stay apart even where they touch.
    unit
        A recipe's unit, or its settings, such as ``{"min_area": 30, "order": "columns"}``.
    pixel_size
        A pixel's (height, width), which matters only for splitting. By default the mask's own.

    Returns
    -------
    numpy.ndarray
        The number of the object at each pixel, and 0 between them.

    Examples
    --------
    >>> mask = np.array([[0, 0, 1], [1, 0, 1], [1, 0, 0], [0, 0, 0], [0, 0, 0], [1, 0, 1]])
    >>> find_objects(mask, {"min_area": 1})[[1, 5]].tolist()
    [[1, 0, 2], [3, 0, 4]]
    """
    pixel_size = pixel_size or (pixel_size_mm(mask) if isinstance(mask, xr.DataArray) else None)
    image = compute(plain_image(mask, "mask"))
    return object_runs(image, unit, pixel_size).paint(image.shape, np.int32)


def object_runs(
    image: Array, unit: Unit | Mapping[str, Any] | None, pixel_size: tuple[float, float] | None
) -> Runs:
    """As ``find_objects``, without the image of numbers, which is large for a mosaic."""
    kept = image if image.dtype == bool else image > 0
    if isinstance(unit, WholeImage):
        return Runs.of(kept)
    settings, is_numbered = _settings(unit), image.dtype.kind in "iu"
    runs = Runs.of(image * kept if is_numbered else kept)
    if settings.split_touching:
        from napari_hsi.regions.splitting import split_touching

        pieces = split_touching(kept, settings.min_area, pixel_size or (1.0, 1.0))
        whole, runs = runs, Runs.of(pieces)
        if is_numbered:
            runs, numbers = runs.overlap(whole)
            runs = runs.with_values(np.unique(runs.value + (numbers << 32), return_inverse=True)[1])
    else:
        runs = runs.connected()
    return in_order(runs[runs.areas()[runs.value] >= settings.min_area], settings.order)


def in_order(runs: Runs, order: Order) -> Runs:
    """Give the objects, which have any positive values, their numbers from 1."""
    indexed = runs.with_values((np.cumsum(runs.areas() > 0) - 1)[runs.value])
    return runs.with_values(np.argsort(reading_order(indexed, order))[indexed.value] + 1)


@checked
def object_parts(
    objects: AnyArray | Regions,
    unit: Unit | Mapping[str, Any],
    *,
    pixel_size: tuple[float, float] | None = None,
) -> Indices | Regions:
    """Keep each object's number only on the third of its length that the unit asks for.

    Parameters
    ----------
    objects
        A (y, x) image of numbered objects, or regions.
    unit
        A recipe's unit, or its settings, such as ``{"part": "tip"}``.
    pixel_size
        A pixel's (height, width).

    Returns
    -------
    numpy.ndarray or Regions
        An image for an image, and regions for regions. Every object keeps at least one pixel.

    Examples
    --------
    >>> object_parts([[7, 7, 7, 7, 7, 7]], {"part": "base", "base": "left"}).tolist()
    [[7, 7, 0, 0, 0, 0]]
    """
    regions, unit = Regions.of(objects, what="objects"), _settings(unit)
    if unit.part != "whole" and len(regions.runs):
        ys, xs, owner = regions.runs.pixels()
        owner = (np.cumsum(regions.areas > 0) - 1)[owner]
        height, width = pixel_size or (1.0, 1.0)
        along = _from_the_base(ys * height, xs * width, owner, unit.base)
        distance = np.abs(along - {"base": 1 / 6, "middle": 1 / 2, "tip": 5 / 6}[unit.part])
        limit = np.maximum(_least(distance, owner), 1 / 6 + 1e-9)
        regions = regions.with_runs(regions.runs.where(distance <= limit[owner]))
    if isinstance(objects, Regions):
        return regions
    dtype = plain_image(objects, "objects").dtype
    return regions.image(dtype if dtype.kind in "iu" else np.int64)


@checked
def object_means(
    cube: xr.DataArray, objects: AnyArray | Regions, *, progress: Progress = silent
) -> xr.DataArray:
    """Read the mean spectrum of each object or region into a table, now.

    Parameters
    ----------
    cube
        Pixels with no data in a good band are left out of the means.
    objects
        A (y, x) image with a number on each object, as from ``find_objects`` or ``open_labels``,
        or regions.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    xarray.DataArray
        A table with the columns ``object``, ``name`` where the objects have names, ``area`` in
        pixels, ``area_mm2`` where the pixel size is known, the centroid ``y`` and ``x``, and
        ``problem``, which says why a row is NaN. A named region with no pixel keeps its row.

    Examples
    --------
    >>> cube = xr.DataArray([[[1.0, 3.0, 5.0]]], {"wavelength": [550]}, ("wavelength", "y", "x"))
    >>> object_means(cube, [[1, 1, 2]]).values.tolist()
    [[2.0], [5.0]]
    """
    cube = with_empty_bands_marked(as_cube(cube))
    regions, axis = Regions.of(objects, cube, "objects"), Axis.of(cube)

    def sum_block(block: Block) -> list[tuple[Indices, Floats, Indices]]:
        runs = regions.runs.window(*block.window)
        flat, owners = runs.flat(block.shape[1])
        if runs.overlaps:
            order = np.argsort(flat, kind="stable")
            flat, owners = flat[order], owners[order]
        keep, found = np.zeros(block.shape, bool), []
        keep.reshape(-1)[flat] = True
        for tile, spectra in block.spectra(np.arange(len(axis)), keep):
            indices = np.r_[tile]
            part = slice(*np.searchsorted(flat, [indices[0], indices[-1] + 1]))
            if runs.overlaps:
                spectra = spectra[np.searchsorted(indices, flat[part])]
            found.append(_sums(spectra, owners[part], axis.good))
        return found

    sums, counts = np.zeros((len(regions), len(axis))), np.zeros(len(regions), int)
    for tiles in collect_blocks(
        sum_block, cube, wanted=regions.runs.touch, progress=progress, what="Averaging objects"
    ):
        for present, tile_sums, tile_counts in tiles:
            sums[present] += tile_sums
            counts[present] += tile_counts
    sums /= np.where(counts, counts, np.nan)[:, None]

    columns = regions.columns(cube)
    problem = np.where(columns["area"], "no pixel has data in every good band", NO_PIXEL)
    columns["problem"] = np.where(counts, "", problem)
    return make_table(sums.astype(np.float32), axis, columns, table_attrs(cube))


def table_attrs(cube: xr.DataArray) -> dict[str, Any]:
    """Return the attributes that a table of a cube's spectra takes over."""
    attrs = {key: cube.attrs[key] for key in _TABLE_ATTRIBUTES if key in cube.attrs}
    return with_kind(attrs, kind_of(cube))


def _settings(unit: Unit | Mapping[str, Any] | None) -> Objects:
    if isinstance(unit, Objects):
        return unit
    if isinstance(unit, Unit):
        return Objects(min_area=1, order=getattr(unit, "order", "rows"))
    return Objects.from_dict(unit or {})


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
