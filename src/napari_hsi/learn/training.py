"""Training a model."""

from dataclasses import replace
from typing import Any

import xarray as xr

from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.table import regrouped
from napari_hsi.learn.auto.sample_mask import with_sample_mask
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fitting import fit_model
from napari_hsi.learn.probabilities import calibrated
from napari_hsi.predict.model import Model
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.recipe import Recipe, as_recipe


def train(recipe: Any = None, table: Any = None, *, progress: Progress = silent) -> Model:
    """Fit a recipe to a table of labelled spectra.

    ``recipe`` is a ``Recipe``, a preset's or classifier's name, a TOML path or a scikit-learn
    estimator. ``train(table)`` uses the ``auto`` preset. The model's ``notes`` say what was
    chosen, and name rows that were left out.
    """
    recipe, samples = recipe_and_samples(recipe, table)
    model = calibrated(search_and_fit(recipe, samples, progress), samples, progress)
    return with_sample_mask(model, samples, wanted=isinstance(recipe.classifier, Auto))


def search_and_fit(
    recipe: Recipe, samples: Dataset, progress: Progress, *, only_scored: bool = False
) -> Model:
    """Fit a recipe, first choosing on these samples whatever it leaves to ``auto``."""
    if not isinstance(recipe.classifier, Auto):
        return fit_model(recipe, samples, progress, only_scored=only_scored)
    from napari_hsi.learn.auto.search import choose_recipe

    chosen, explanation = choose_recipe(recipe, samples, progress, committee=True)
    model = fit_model(chosen, samples, progress, only_scored=only_scored)
    return replace(model, notes=(*model.notes, explanation))


def recipe_and_samples(recipe: Any, table: Any, group: Any = None) -> tuple[Recipe, Dataset]:
    """Check the first two arguments of ``train``, ``evaluate`` and their kin."""
    if table is None and isinstance(recipe, xr.DataArray):
        recipe, table = None, recipe
    recipe, table = as_recipe(recipe), regrouped(table, group)
    return recipe, Dataset.of(table, regression=recipe.classifier.is_regression)
