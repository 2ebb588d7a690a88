"""Training a model."""

from dataclasses import replace

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import RecipeError
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.table import regrouped
from napari_hsi.learn.auto.sample_mask import with_sample_mask
from napari_hsi.learn.crossval import calibrated_rule
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fitting import fit_model
from napari_hsi.learn.validation import GroupLike
from napari_hsi.predict.model import Model
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.recipe import Recipe, RecipeLike, as_recipe


@checked
def train(
    recipe: RecipeLike | xr.DataArray = None,
    table: xr.DataArray | None = None,
    *,
    progress: Progress = silent,
) -> Model:
    """Fit a recipe to a table of labelled spectra.

    Parameters
    ----------
    recipe
        A `Recipe`, the name of a preset or classifier, a TOML file or a scikit-learn estimator.
        ``train(table)`` uses the preset ``auto``.
    table
        Labelled spectra, as from `extract` or `open_table`.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    Model
        Its ``notes`` say what was chosen, and name any rows that were left out.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> model = hsi.train("lda", table)
    >>> model.classes.tolist()
    ['dodder A', 'dodder B', 'dodder C', 'dodder D', 'host']
    """
    recipe, samples = recipe_and_samples(recipe, table)
    chosen, notes = resolved(recipe, samples, progress)
    model = fit_model(chosen, samples, progress)
    trained = samples[np.isin(samples.class_indices, _known(model, samples))]
    rule, on_rule = calibrated_rule(model.recipe, trained, model.rule, progress)
    model = replace(model, rule=rule, notes=(*model.notes, *notes, *on_rule))
    return with_sample_mask(model, samples, wanted=isinstance(recipe.classifier, Auto))


def resolved(recipe: Recipe, samples: Dataset, progress: Progress) -> tuple[Recipe, list[str]]:
    """Return the recipe with whatever it leaves open chosen on these samples, and notes on that."""
    if not isinstance(recipe.classifier, Auto):
        return recipe, []
    from napari_hsi.learn.auto.search import choose_recipe

    chosen, explanation = choose_recipe(recipe, samples, progress, committee=True)
    return chosen, [explanation]


def recipe_and_samples(
    recipe: RecipeLike | xr.DataArray, table: xr.DataArray | None, group: GroupLike = None
) -> tuple[Recipe, Dataset]:
    """Check the first two arguments of ``train``, ``evaluate`` and their kin."""
    if isinstance(recipe, xr.DataArray):
        if table is not None:
            raise RecipeError("Give the recipe first and the table second.")
        recipe, table = None, recipe
    recipe = as_recipe(recipe)
    return recipe, Dataset.of(regrouped(table, group), regression=recipe.classifier.is_regression)


def _known(model: Model, samples: Dataset) -> list[int]:
    """Return the classes that the steps have left samples of."""
    return [samples.legend.values.index(value) for value in model.legend.values] or [0]
