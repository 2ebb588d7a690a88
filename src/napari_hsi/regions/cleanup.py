"""Clean-up of masks: specks, holes, mixed pixels at edges, and glare."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import map_spectra
from napari_hsi.core.cube import as_cube, as_image, image_like
from napari_hsi.core.lazy import chunks_of
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.typing import Array, Flags, Floats

EIGHT_WAYS = np.ones((3, 3), bool)
"""Pixels that share a corner are joined, so that a thin slanting stem is one piece."""


@dataclass(frozen=True)
class Cleanup(Settings):
    """What to tidy in a mask, in this order. By default nothing is changed."""

    min_size: int = option(0, "Remove specks of fewer pixels than this.", min=0, max=10**8)
    holes: int = option(0, "Fill holes of up to this many pixels.", min=0, max=10**8)
    erode: int = option(0, "Remove this many pixels along every edge.", min=0, max=1000)
    glare: float | None = option(
        None, "Remove pixels whose mean over the good bands is above this.", min=0
    )


def clean_mask(mask: Any, cleanup: Cleanup | Mapping[str, Any], cube: xr.DataArray) -> xr.DataArray:
    """Lazily clean a (y, x) mask of a cube. The result does not depend on the chunks."""
    cube = as_cube(cube)
    settings = cleanup if isinstance(cleanup, Cleanup) else Cleanup.from_dict(cleanup)
    before = after = da.asarray(as_image(mask, cube, "mask")).astype(bool).rechunk(chunks_of(cube))
    # A margin as wide as the size limit is enough: a longer piece is over it anyway.
    if reach := settings.min_size + settings.holes + settings.erode:
        after = with_margins(partial(_tidy, cleanup=settings), reach, before)
    if settings.glare is not None or settings.holes:
        limit = np.inf if settings.glare is None else settings.glare

        def usable(rows: Floats) -> Flags:
            return rows.mean(axis=1) <= limit  # false for no data, which is no hole to fill

        doubtful = after & ~before if settings.glare is None else after
        bands = Axis.of(cube).good_bands
        after = after & map_spectra(usable, cube, bands, mask=doubtful, dtype=bool, fill=True)
    return image_like(cube, after, "mask").assign_attrs(getattr(mask, "attrs", {}))


def with_margins(function: Callable[[Array], Array], reach: int, image: da.Array) -> da.Array:
    """Lazily apply ``function`` to blocks of (..., y, x) widened by ``reach`` pixels each way."""
    spatial = (image.ndim - 2, image.ndim - 1)
    whole = [axis for axis in spatial if image.numblocks[axis] == 1 or image.shape[axis] <= reach]
    depth = {axis: reach for axis in spatial if axis not in whole}
    # Margins are computed twice, so blocks are kept large compared with them.
    sides = {axis: max(8 * reach, *image.chunks[axis]) for axis in depth}
    joined = image.rechunk(dict.fromkeys(whole, -1) | sides)
    result = da.map_overlap(
        function, joined, depth=depth, boundary="none", meta=da.utils.meta_from_array(image)
    )
    return result.rechunk(image.chunks)


def fill_holes(mask: Flags, largest: float) -> Flags:
    """Fill the holes of up to ``largest`` pixels. What touches the border is no hole."""
    from scipy import ndimage

    gaps = ndimage.label(~mask)[0]
    small = np.bincount(gaps.ravel()) <= largest
    small[gaps[[0, -1]]] = small[gaps[:, [0, -1]]] = False
    return mask | small.take(gaps)


def _tidy(mask: Flags, cleanup: Cleanup) -> Flags:
    from scipy import ndimage

    if not mask.any():
        return mask
    if cleanup.min_size > 1:
        pieces = ndimage.label(mask, EIGHT_WAYS)[0][mask]
        mask = mask.copy()
        mask[mask.copy()] = np.bincount(pieces)[pieces] >= cleanup.min_size
    if cleanup.holes:
        mask = fill_holes(mask, cleanup.holes)
    if cleanup.erode:
        mask = ndimage.binary_erosion(mask, iterations=cleanup.erode, border_value=1)
    return mask
