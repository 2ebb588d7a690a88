"""A recipe's objects on a cube, and their mean spectra."""

import numpy as np
import xarray as xr

from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import Array, Flags
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.regions.objects import Objects, find_objects, object_means, object_parts


def units_of(cube: xr.DataArray, mask: Flags | None, recipe: Recipe) -> Array:
    """Return the numbered objects of a mask. A pixel recipe's are its connected regions."""
    unit = Objects() if recipe.unit is None or recipe.per_pixel else recipe.unit
    mask = np.ones(cube.shape[1:], bool) if mask is None else mask
    return find_objects(mask, unit, pixel_size=pixel_size_mm(cube))


def part_means(
    cube: xr.DataArray, numbers: Array, recipe: Recipe, progress: Progress = silent
) -> xr.DataArray:
    """Return the mean spectrum of the recipe's part of each numbered object."""
    parts = object_parts(numbers, recipe.unit or Objects(), pixel_size=pixel_size_mm(cube))
    table = object_means(cube, parts, progress=progress)
    if kind_of(cube) is None:
        table.attrs.pop("kind", None)
    return table
