"""Putting a value for each held-out sample back on the image that it came from."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.blocks import compute
from napari_hsi.core.cube import image_like
from napari_hsi.core.errors import DataError, choices, described
from napari_hsi.core.typing import Array, Flags, Indices
from napari_hsi.qa.areas import image_data

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation

_DOT_RADII = (1.5, 12.0)


def placed(like: Any, values: Any, name: str) -> xr.DataArray:
    """Put (y, x) values on the grid of ``like``, if it has one."""
    if isinstance(like, xr.DataArray):
        return image_like(like, values, name)
    return xr.DataArray(values, dims=("y", "x"), name=name)


def drawn(
    evaluation: "Evaluation", values: Array, cube_name: Any, like: Any, objects: Any, name: str
) -> xr.DataArray:
    """Put each held-out entry's value on the image of one cube; of several, a layer for each."""
    if values.ndim > 1:
        layers = [drawn(evaluation, one, cube_name, like, objects, name) for one in values.T]
        return xr.concat(layers, "target").assign_coords(evaluation.target.layers)
    samples = evaluation.samples[evaluation.indices]
    here = _of_cube(evaluation, cube_name)[evaluation.indices]
    samples, values = samples[here], values[here]
    ys, xs, numbers = (samples.column(key) for key in ("y", "x", "object"))
    if ys is None or xs is None:
        raise DataError("The table does not say where its samples lie. Use a table from extract.")
    if isinstance(like, xr.DataArray) and not {"y", "x"} <= set(like.dims):
        raise DataError(f"Give the cube, or its (height, width), not {described(like)}.")
    size = (like.sizes["y"], like.sizes["x"]) if isinstance(like, xr.DataArray) else like[-2:]
    if len(ys) and (ys.max() >= size[0] or xs.max() >= size[1]):
        raise DataError(
            f"The samples reach row {ys.max():.0f} and column {xs.max():.0f}, but the image has "
            f"{size[0]} rows and {size[1]} columns. Is it the cube that they came from?"
        )
    is_value = values.dtype.kind == "f"
    image = np.full(size, np.nan, np.float32) if is_value else np.zeros(size, values.dtype)
    if numbers is None:
        image[ys.astype(int), xs.astype(int)] = values
        return placed(like, image, name)
    painted = np.zeros(len(ys), bool)
    if objects is not None:
        painted = _paint_objects(image, compute(image_data(objects)), numbers.astype(int), values)
    areas = samples.column("area")
    radii = np.clip(np.sqrt((np.zeros(len(ys)) if areas is None else areas) / 8), *_DOT_RADII)
    for at in np.flatnonzero(~painted):
        _paint_dot(image, ys[at], xs[at], radii[at], values[at])
    return placed(like, image, name)


def _of_cube(evaluation: "Evaluation", cube_name: Any) -> Flags:
    cubes = evaluation.samples.column("cube")
    known = [] if cubes is None else [str(name) for name in pd.unique(cubes)]
    if cubes is None or (cube_name is None and len(known) == 1):
        return np.ones(len(evaluation.samples), bool)
    if str(cube_name) not in known:
        raise DataError(
            f"The table has no samples of a cube {cube_name!r}. {choices(str(cube_name), known)}"
        )
    return np.asarray(cubes.astype(str) == str(cube_name))


def _paint_objects(image: Array, objects: Array, numbers: Indices, values: Array) -> Flags:
    """Paint the numbered objects, and return which of them the image of objects has."""
    if objects.shape != image.shape or objects.dtype.kind not in "iu":
        raise DataError(
            f"The objects must be whole numbers of shape {image.shape}, "
            f"not {objects.dtype} of shape {objects.shape}."
        )
    inside = objects > 0
    owners = objects[inside]
    lookup = np.full(max(int(objects.max()), numbers.max(initial=0)) + 1, image.flat[0])
    lookup[numbers] = values
    image[inside] = lookup[owners]
    return np.isin(numbers, owners)


def _paint_dot(image: Array, y: float, x: float, radius: float, value: Any) -> None:
    top, left = max(int(y - radius), 0), max(int(x - radius), 0)
    window = image[top : int(y + radius) + 1, left : int(x + radius) + 1]
    rows, cols = np.indices(window.shape)
    window[np.hypot(rows + top - y, cols + left - x) <= radius] = value
