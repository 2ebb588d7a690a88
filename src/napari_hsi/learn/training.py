"""Training a model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.progress import Progress, silent
from napari_hsi.learn.auto.sample_mask import with_sample_mask
from napari_hsi.learn.crossval import Choose, calibrated_rule
from napari_hsi.learn.dataset import Dataset, holds_measured_values
from napari_hsi.learn.errors import held_out_errors
from napari_hsi.learn.fitting import fit_model
from napari_hsi.learn.groups import regrouped
from napari_hsi.learn.sizes import choose_size
from napari_hsi.learn.validation import GroupLike
from napari_hsi.predict.model import Model
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.classifiers import PerTarget, Pls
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
    chosen, notes, curves = resolved(recipe, samples, progress)
    model = fit_model(chosen, samples, progress)
    trained = samples[np.isin(samples.class_indices, _known(model, samples))]
    rule, on_rule = calibrated_rule(model.recipe, trained, model.rule, progress)
    errors = held_out_errors(model, samples, progress)
    notes = [*model.notes, *notes, *on_rule]
    model = replace(model, rule=rule, notes=tuple(notes), errors=errors, curves=tuple(curves))
    return with_sample_mask(model, samples, wanted=isinstance(recipe.classifier, Auto))


class Resolved(NamedTuple):
    """A recipe with nothing left open, and how that came about."""

    recipe: Recipe
    notes: list[str]
    curves: list[pd.DataFrame]
    """For each target, the held-out score of each number of components, if that was chosen."""


def resolved(
    recipe: Recipe, samples: Dataset, progress: Progress, *, committee: bool = True
) -> Resolved:
    """Choose on these samples whatever the recipe leaves to "auto", for each target on its own."""
    classifier = recipe.classifier
    if not isinstance(classifier, Auto) and getattr(classifier, "n_components", 0) != "auto":
        return Resolved(recipe, [], [])
    recipes, notes, curves, several = [], [], [], samples.targets.ndim > 1
    for part in samples.parts:
        if isinstance(classifier, Auto):
            from napari_hsi.learn.auto.search import choose_recipe

            chosen, note = choose_recipe(
                recipe, part, progress, committee=committee, keep_steps=several
            )
            curve, own = None, [note]
        else:
            chosen, curve, own = choose_size(recipe, part, progress)
        recipes.append(chosen)
        notes += [f"{part.target.describe()}: {note}" for note in own] if several else own
        curves += [] if curve is None else [curve]
    if several:
        chosen = recipe.replace(classifier=PerTarget(tuple(one.classifier for one in recipes)))
    return Resolved(chosen, notes, curves)


def resolver(samples: Dataset) -> Choose:
    """Return what makes a recipe's open choices inside a fold of these samples."""
    return lambda recipe, fold, progress: resolved(recipe, samples[fold.train], progress).recipe


def recipe_and_samples(
    recipe: RecipeLike | xr.DataArray, table: xr.DataArray | None, group: GroupLike = None
) -> tuple[Recipe, Dataset]:
    """Check the first two arguments of ``train``, ``evaluate`` and their kin."""
    if isinstance(recipe, xr.DataArray):
        if table is not None:
            raise RecipeError("Give the recipe first and the table second.")
        recipe, table = None, recipe
    table = regrouped(table, group)
    recipe = suited_to(given := as_recipe(recipe), table)
    samples = dataset_for(recipe, table)
    check_size(recipe, samples)
    if recipe.classifier != given.classifier:
        note = "The labels are numbers, and were taken for measured values rather than classes."
        samples = replace(samples, notes=(*samples.notes, note))
    return recipe, samples


def suited_to(recipe: Recipe, table: xr.DataArray) -> Recipe:
    """Return the recipe, with ``auto`` set to regression if the labels are measured values."""
    if recipe.classifier == Auto() and holds_measured_values(table):
        return recipe.replace(classifier=Auto(regression=True))
    return recipe


def dataset_for(recipe: Recipe, table: xr.DataArray) -> Dataset:
    """Return the table's samples, with the kind of target that the recipe predicts."""
    classifier = recipe.classifier
    return Dataset.of(
        table, regression=classifier.is_regression, one_class=classifier.floor is not None
    )


def check_size(recipe: Recipe, samples: Dataset) -> None:
    """Refuse more components than the samples can give."""
    if isinstance(recipe.classifier, Pls) and not isinstance(
        size := recipe.classifier.n_components, str
    ):
        for part in samples.parts:
            if size >= len(part):
                raise DataError(
                    f"{size} components need at least {size + 1} samples, but there are "
                    f'{len(part)} with {part.target.describe()}. Use fewer, or "auto".'
                )


def _known(model: Model, samples: Dataset) -> list[int]:
    """Return the classes that the steps have left samples of."""
    return [samples.legend.values.index(value) for value in model.legend.values] or [0]
