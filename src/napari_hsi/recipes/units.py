"""A recipe's objects on a cube, and their mean spectra."""

from dataclasses import replace

import numpy as np
import xarray as xr

from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.regions import Regions
from napari_hsi.core.typing import Array, Flags
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.regions.objects import (
    Objects,
    Pixels,
    Unit,
    object_means,
    object_parts,
    object_runs,
)
from napari_hsi.regions.ordering import Order


def order_of(recipe: Recipe) -> Order:
    """Return the order in which a recipe numbers objects."""
    return recipe.unit.order if isinstance(recipe.unit, Pixels | Objects) else "rows"


def with_order(recipe: Recipe, order: Order) -> Recipe:
    """Return the recipe with its objects numbered in this order."""
    if order == order_of(recipe):
        return recipe
    if recipe.per_pixel:
        return recipe.replace(unit=Pixels(order))
    if isinstance(recipe.unit, Objects):
        return recipe.replace(unit=replace(recipe.unit, order=order))
    return recipe


def unit_of(recipe: Recipe) -> Unit:
    """Return the unit that finds the recipe's objects."""
    return (
        Objects(order=order_of(recipe)) if recipe.unit is None or recipe.per_pixel else recipe.unit
    )


def regions_of(cube: xr.DataArray, mask: Flags | None, recipe: Recipe) -> Regions:
    """Return the numbered objects of a mask. A pixel recipe's are its connected regions."""
    mask = np.broadcast_to(True, cube.shape[1:]) if mask is None else mask
    return Regions.numbered(mask.shape, object_runs(mask, unit_of(recipe), pixel_size_mm(cube)))


def units_of(cube: xr.DataArray, mask: Flags | None, recipe: Recipe) -> Array:
    """Return the same as an image of their numbers."""
    return regions_of(cube, mask, recipe).image()


def part_means(
    cube: xr.DataArray, numbers: Array | Regions, recipe: Recipe, progress: Progress = silent
) -> xr.DataArray:
    """Return the mean spectrum of the recipe's part of each numbered object."""
    regions = Regions.of(numbers, cube, "objects")
    parts = object_parts(regions, recipe.unit or Objects(), pixel_size=pixel_size_mm(cube))
    table = object_means(cube, parts, progress=progress)
    if kind_of(cube) is None:
        table.attrs.pop("kind", None)
    return table
