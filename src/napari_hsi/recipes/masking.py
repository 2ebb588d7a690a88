"""A recipe's mask on a cube."""

import xarray as xr

from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.regions.masks import make_mask
from napari_hsi.spectra.apply import apply_steps, unprocessed
from napari_hsi.spectra.history import History, describe
from napari_hsi.spectra.steps import BandPick


def recipe_mask(cube: xr.DataArray, recipe: Recipe) -> xr.DataArray | None:
    """Return the lazy (y, x) mask of the recipe, or None if it has none."""
    if recipe.mask is None:
        return None
    if (original := unprocessed(cube)) is not None:
        cube = apply_steps(original, recipe.smoothing if recipe.mask.smoothed else ())
    else:
        done = History.of(cube).steps
        if not all(step.only_smooths or isinstance(step, BandPick) for step in done):
            raise DataError(
                f"The mask needs reflectance, but {name_of(cube)} has been through "
                f"{describe(done)}. Give the unprocessed cube; the recipe applies the steps."
            )
    return make_mask(cube, recipe.mask, cleanup=recipe.cleanup, seed=recipe.seed)


def warning_of(mask: xr.DataArray | None) -> str:
    """Return why a mask may be wrong, if it says so."""
    return "" if mask is None else str(mask.attrs.get("warning", ""))
