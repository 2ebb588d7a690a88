"""Recipes that use some bands only, and what they ask of a camera."""

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Floats
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fitting import complete_recipe
from napari_hsi.predict.preparation import Preparation
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.regions.masks import IndexMask
from napari_hsi.spectra.features import Differences, Extrema
from napari_hsi.spectra.history import describe
from napari_hsi.spectra.indices import index_function
from napari_hsi.spectra.steps import BandPick, KeepBands, Step


def with_bands(recipe: Recipe, wavelengths: Floats, *, before_steps: bool) -> Recipe:
    """Return the recipe on these bands alone, picked after its steps or before them."""
    keep = KeepBands(tuple(wavelengths))
    if not before_steps:
        return recipe.replace(bands=keep)
    later = tuple(step for step in recipe.pixel_steps if not isinstance(step, BandPick))
    return recipe.replace(
        pixel_steps=(keep, *later),
        spectrum_steps=tuple(s for s in recipe.spectrum_steps if not isinstance(s, BandPick)),
        bands=None,
    )


def without_neighbours(recipe: Recipe) -> Recipe:
    """Return the recipe less the steps that mean nothing on scattered bands, such as smoothing."""

    def kept(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(step.unfitted() for step in steps if step.fewest_scattered_bands)

    return recipe.replace(
        pixel_steps=kept(recipe.pixel_steps), spectrum_steps=kept(recipe.spectrum_steps)
    )


def require_unprocessed(samples: Dataset) -> None:
    """Refuse a table whose bands are no longer the camera's."""
    if steps := samples.history.steps:
        raise DataError(
            f"Camera bands are selected on unprocessed spectra, but the table has been through "
            f"{describe(steps)}. Extract it with recipe.replace(pixel_steps=(), spectrum_steps=())."
        )


def fewest_bands(recipe: Recipe, *, before_steps: bool) -> int:
    """Return the fewest bands on which the recipe still means something."""
    needs = [step.fewest_scattered_bands or 1 for step in recipe.steps if before_steps]
    if isinstance(recipe.features, Extrema | Differences):
        needs.append(3 if isinstance(recipe.features, Extrema) else 2)
    return max(needs, default=1)


def needed_wavelengths(recipe: Recipe, samples: Dataset) -> Floats:
    """Return what ``Model.needed_wavelengths`` will be, without training."""
    axis = samples.history.original_axis
    return axis.positions[Preparation(complete_recipe(recipe, samples), axis).spectra(0)[0]]


def mask_note(recipe: Recipe, samples: Dataset) -> list[str]:
    """Say which bands the recipe's mask reads on a cube, if it has a mask."""
    recipe, axis = complete_recipe(recipe, samples), samples.history.original_axis
    if recipe.mask is None:
        return []
    if not isinstance(recipe.mask, IndexMask):
        return [
            f"On a cube, the {recipe.mask.name} mask reads every band that there is. "
            "Check it on the reduced camera, or use an index mask."
        ]
    try:
        bands = index_function(axis, recipe.mask.index)[0]
    except DataError as error:
        return [f"The recipe's mask cannot be made from these bands. {error}"]
    neighbours = " and, for smoothing, their neighbours" if recipe.smoothing else ""
    needed = bands_text(axis[bands].positions, axis)
    return [f"On a cube, the mask also needs {needed}{neighbours}."]


def bands_text(positions: Floats, axis: Axis) -> str:
    """Return wavelengths, or band numbers, as text."""
    numbers = ", ".join(f"{position:g}" for position in positions)
    return f"bands {numbers}" if axis.wavelengths is None else f"{numbers} nm"
