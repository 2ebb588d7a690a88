"""A picture to judge an alignment by."""

from functools import partial

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import Block, map_blocks
from napari_hsi.core.cube import as_cube, image_like, name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.spectra.composites import apply_gamma, contrast_limits

BANDS = 3
"""Of each camera, next to the join. Their mean is less noisy than one."""
LIFT = 0.2
"""The second camera's squares are this much lighter, so that the board shows when all fits."""


@checked
def checkerboard(fused: xr.DataArray, squares: int = 12) -> xr.DataArray:
    """Show the two cameras of a fused cube in alternate squares.

    Where the alignment is right, every outline runs on unbroken from square to square.

    Parameters
    ----------
    fused
        A cube from ``hsi.fuse``, or its file opened again.
    squares
        How many lie along the shorter side.

    Returns
    -------
    DataArray
        A lazy (y, x) image from 0 to 1, of the bands on either side of the join. The lighter
        squares are those of the longer wavelengths.

    Examples
    --------
    >>> import tempfile
    >>> import napari_hsi as hsi
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     scan = hsi.open_scan(hsi.samples.simulate_tray(folder).path).load()
    >>> hsi.checkerboard(hsi.fuse(scan[:100], scan[90:])).shape
    (120, 160)
    """
    cube = as_cube(fused)
    axis = Axis.of(cube)
    if len(cameras := axis[axis.good].cameras()) < 2:
        raise DataError(f"A checkerboard needs two cameras, but {name_of(cube)} is not fused.")
    if squares < 2:
        raise DataError(f"squares is a whole number, 2 or more, not {squares!r}.")
    low, high = axis.good_bands[cameras[-2]][-BANDS:], axis.good_bands[cameras[-1]][:BANDS]
    bands, pixel = np.append(low, high), np.array(pixel_size_mm(cube) or (1.0, 1.0))
    sides = np.maximum((pixel * cube.shape[1:]).min() / squares / pixel, 1)
    paint = partial(_paint, bands, len(low), contrast_limits(cube, bands), sides)
    return image_like(cube, map_blocks(paint, cube, dtype=np.float32), "checkerboard")


def _paint(bands: Indices, split: int, limits: Floats, sides: Floats, block: Block) -> Array:
    low, high = limits.T[..., None, None].astype(np.float32)
    values = (block.read(bands) - low) / (high - low)
    ys, xs = np.ogrid[block.window]
    is_second = (ys // sides[0] + xs // sides[1]) % 2 == 1
    shown = np.where(is_second, values[split:].mean(axis=0), values[:split].mean(axis=0))
    lacking = np.isnan(shown)
    shown = apply_gamma(shown) * (1 - LIFT) + LIFT * is_second
    return np.where(lacking, np.nan, shown).astype(np.float32)
