"""Fitting one fully specified recipe to some samples."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, RecipeError, choices
from napari_hsi.core.kinds import kind_of, levelling_of
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.sampling import is_complete
from napari_hsi.core.table import OWN_COLUMNS, columns_of
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fit.blocks import OtherBlocks
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.families import fit_predictor
from napari_hsi.learn.fit.latent import fit_latents
from napari_hsi.learn.fit.novelty import fit_novelty
from napari_hsi.learn.specimens import TIME_COLUMN
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_tables import batches_of, own_statistics
from napari_hsi.predict.preparation import Preparation
from napari_hsi.predict.rule import DecisionRule
from napari_hsi.predict.target import Target, class_index
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.apply import FITTING_SAMPLE
from napari_hsi.spectra.plausibility import level_range
from napari_hsi.spectra.scaling import Channel, Scaling, Standard
from napari_hsi.spectra.steps import Absorbance, fit_steps
from napari_hsi.spectra.transform import transform_rows

EXAMPLES = 8


@dataclass(frozen=True, eq=False)
class Prepared:
    """Samples as the classifier sees them."""

    preparation: Preparation
    samples: Dataset
    features: Floats
    lost: int
    """How many samples the steps left without values."""


def fit_model(recipe: Recipe, samples: Dataset, progress: Progress = silent) -> Model:
    """Fit the recipe as it stands, with no search and no calibration of probabilities."""
    prepared = prepare(recipe, samples)
    given, samples = len(samples), prepared.samples
    data = training_data(prepared.preparation, samples, prepared.features, progress)
    stage, values = len(samples.history.steps), samples.table.values
    spread = samples.rows[np.linspace(0, len(samples) - 1, min(len(samples), 2000), dtype=int)]
    predictor, notes = fit_predictor(recipe.classifier, data), data.notes
    if prepared.lost:
        notes.append(f"Left out for having no value after the steps: {prepared.lost:,} samples.")
    if (used := len(samples) + prepared.lost) < given:
        data.note_shortcut(f"{used:,} of the {given:,} samples were fitted")
    return Model(
        prepared.preparation,
        predictor,
        fit_novelty(data),
        plain_rule(recipe, samples, data.target),
        data.target,
        kind_of(samples.table),
        None if stage else level_range(values[spread][:, prepared.preparation.spectra(0)[0]]),
        values[spread[:: max(len(spread) // EXAMPLES, 1)][:EXAMPLES]].astype(np.float32),
        stage,
        (*samples.notes, *notes),
        fit_latents(recipe.classifier, data, predictor),
        levelling=levelling_of(samples.table),
    )


def plain_rule(recipe: Recipe, samples: Dataset, trained: Target) -> DecisionRule:
    """Return the recipe's rule before calibration, for a model that may lack some classes."""
    index, known = class_index(samples.legend, recipe.decision.positive), trained.legend.values
    value = None if index is None else samples.legend.values[index]
    positive = known.index(value) if value in known else None
    return DecisionRule(1.0, positive, recipe.decision.threshold, recipe.classifier.floor)


def prepare(recipe: Recipe, samples: Dataset) -> Prepared:
    """Run the samples through the steps that they still need, and fit the scaling to them."""
    samples = samples.capped(recipe.most_samples, recipe.seed)
    preparation = Preparation(complete_recipe(recipe, samples), samples.history.original_axis)
    rows = _after_steps(preparation, samples)
    complete = is_complete(rows)
    if not complete.all():
        if not complete.any():
            raise DataError("No spectrum has values left after the recipe's steps.")
        rows, samples = rows[complete], samples[complete]
    batches = batches_of(samples.table, recipe.scaling, samples.rows)
    if recipe.scaling is not None:
        _refuse_missing_batches(recipe.scaling, samples)
        _refuse_one_class_batches(recipe, samples, batches)
        scales = {
            name: recipe.scaling.statistics(_part(rows, at), preparation.bands)
            for name, at in batches.items()
        }
        pooled = np.mean(list(scales.values()), axis=0)
        preparation = replace(
            preparation, scale=pooled, batch_scales=scales if len(scales) > 1 else {}
        )
    features = _features(preparation, rows, batches)
    if recipe.features is not None and recipe.features.standardize:
        centre, spread = statistics = Standard().statistics(features)
        features -= centre
        features /= spread
        preparation = replace(preparation, feature_scale=statistics)
    return Prepared(preparation, samples, features, int((~complete).sum()))


def fixed_preparation(recipe: Recipe, samples: Dataset) -> Preparation | None:
    """Return what ``prepare`` would give for any of these samples; None if it learns from them."""
    learns = (
        any(step.needs_fitting for step in samples.history.remaining(recipe.steps))
        or recipe.scaling is not None
        or (recipe.features is not None and recipe.features.standardize)
        or len(samples) > (recipe.most_samples or len(samples))
    )
    if learns:
        return None
    return Preparation(complete_recipe(recipe, samples), samples.history.original_axis)


def features_of(preparation: Preparation, samples: Dataset, *, own_scaling: bool = False) -> Floats:
    """Return the features of other samples, whose batches may have their ``own_scaling``."""
    rows, scaling = _after_steps(preparation, samples), preparation.recipe.scaling
    batches = batches_of(samples.table, scaling, samples.rows)
    if own_scaling and isinstance(scaling, Channel):
        own = {
            name: own_statistics(scaling, rows[at], preparation.bands, name)
            for name, at in batches.items()
        }
        preparation = replace(preparation, batch_scales=own)
    return _features(preparation, rows, batches)


def training_data(
    preparation: Preparation, samples: Dataset, rows: Floats | OtherBlocks, progress: Progress
) -> TrainingData:
    """Return what a classifier is fitted to, with the classes that occur numbered from 0."""
    recipe = preparation.recipe
    target, targets, _ = samples.target.present_in(samples.targets)
    if len(names := target.legend.names) == 1 and recipe.classifier.floor is None:
        raise DataError(f"Only one class ({names[0]}) is left to train on; two classes are needed.")
    columns = (samples.column(name) for name in ("group", "cube", "region"))
    coded = (pd.factorize(c, use_na_sentinel=False)[0] for c in columns if c is not None)
    groups = next((codes for codes in coded if codes.any()), None)
    bands = preparation.bands if recipe.features is None else None
    if (weights := samples.weights) is not None:
        classes = target.class_indices(targets)
        weights = np.bincount(classes, weights) / np.bincount(classes)
        weights = weights / weights.min() if np.ptp(weights) else None
    arrays = rows, targets, target, groups
    return TrainingData(*arrays, recipe.seed, progress, bands, weights, bool(recipe.all_samples))


def complete_recipe(recipe: Recipe, samples: Dataset) -> Recipe:
    """Return the recipe that makes these samples from a cube, and goes on as ``recipe`` does.

    Empty slots for mask and unit are filled from the extraction. Steps that the table has been
    through come first. Steps that learn are fitted.
    """
    record = samples.extraction
    if recipe.mask in (None, record.replaced_mask):
        recipe = recipe.replace(mask=record.mask, cleanup=recipe.cleanup or record.cleanup)
    history = samples.history
    todo = history.remaining(recipe.steps)
    if Absorbance() in todo and kind_of(samples.table) == "absorbance":
        raise RecipeError("The table holds absorbance already. Leave out the absorbance step.")
    if any(step.needs_fitting for step in todo):
        sample = samples.subsample(FITTING_SAMPLE, recipe.seed)
        todo = fit_steps(
            todo, sample.table.values[sample.rows], Axis.of(sample.table), sample.targets
        )
    steps = history.steps + todo
    split = (
        len(steps) - len(recipe.spectrum_steps)
        if record.averaged_after is None
        else record.averaged_after
    )
    return recipe.replace(
        pixel_steps=steps[: max(split, 0)],
        spectrum_steps=steps[max(split, 0) :],
        unit=recipe.unit or record.unit,
    )


def _after_steps(preparation: Preparation, samples: Dataset) -> Floats:
    inputs, steps = preparation.spectra(len(samples.history.steps))

    def in_float32(rows: Floats) -> Floats:
        # Cubes are worked on in float32, and training must see what they will give.
        return steps(rows.astype(np.float32, copy=False))

    return transform_rows(in_float32, samples.table.values, inputs, samples.rows)


def _part(rows: Floats, indices: Indices) -> Floats:
    return rows if len(indices) == len(rows) else rows[indices]


def _features(preparation: Preparation, rows: Floats, batches: dict[str, Indices]) -> Floats:
    """Turn rows into features. They are scaled in place, since they may fill the memory."""
    rows = np.ascontiguousarray(rows)
    for name, indices in batches.items():
        if (scale := preparation.scale_of(name)) is not None:
            centre, spread = scale
            part = _part(rows, indices)
            part *= (1 / spread).astype(np.float32)
            part -= (centre / spread).astype(np.float32)
            if part is not rows:
                rows[indices] = part
    if preparation.recipe.features is None:
        return rows
    space, width = preparation.features(None)
    inputs, chain = space.restricted(np.arange(width))
    return np.ascontiguousarray(transform_rows(chain, rows, inputs))


def _refuse_missing_batches(scaling: Scaling, samples: Dataset) -> None:
    """A table that says nothing of time is one day. Any other must have the named column."""
    names = [name for name in columns_of(samples.table) if name not in OWN_COLUMNS]
    if not isinstance(scaling, Channel) or not scaling.by:
        return
    if scaling.by.casefold() in map(str.casefold, columns_of(samples.table)):
        return
    times = [name for name in names if TIME_COLUMN.fullmatch(name.casefold())]
    if times or scaling.by != Channel.by:
        raise RecipeError(
            f"The recipe scales by {scaling.by!r}, but the table has no such column. Set the "
            f'scaling\'s "by" to one that it has, or to "" for one batch. '
            f"{choices(times[0] if times else scaling.by, names)}"
        )


def _refuse_one_class_batches(
    recipe: Recipe, samples: Dataset, batches: dict[str, Indices]
) -> None:
    if not isinstance(recipe.scaling, Channel) or not samples.legend.names or len(batches) < 2:
        return
    for name, indices in batches.items():
        if len(found := np.unique(samples.targets[indices])) == 1:
            raise DataError(
                f"{recipe.scaling.by} {name!r} holds only one class "
                f"({samples.legend.names[found[0]]}) in training, and channel scaling by "
                f"{recipe.scaling.by} would erase it. Use standard scaling, or mixed batches."
            )
