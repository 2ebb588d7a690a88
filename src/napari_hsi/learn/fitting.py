"""Fitting one fully specified recipe to some samples."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, RecipeError, choices
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.legend import Legend, class_key
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.table import OWN_COLUMNS, columns_of
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fit import (  # noqa: F401 (they register with fit_predictor)
    committee,
    estimator,
    kernel,
    linear,
    metric_kernel,
    network,
    trees,
)
from napari_hsi.learn.fit.data import TrainingData, fit_predictor
from napari_hsi.learn.fit.novelty import all_familiar, fit_novelty
from napari_hsi.learn.specimens import TIME_COLUMN
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_tables import batches_of, own_statistics
from napari_hsi.predict.preparation import Preparation
from napari_hsi.predict.rule import DecisionRule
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


def fit_model(
    recipe: Recipe, samples: Dataset, progress: Progress = silent, *, only_scored: bool = False
) -> Model:
    """Fit the recipe as it stands, with no search and no calibration of probabilities.

    A model that is ``only_scored`` learns what is unfamiliar only if that can change a class.
    """
    prepared = prepare(recipe, samples)
    lost, samples = len(samples) - len(prepared.samples), prepared.samples
    problem = training_data(prepared, progress)
    present = [] if samples.is_regression else np.unique(samples.targets).tolist()
    legend = Legend(*(tuple(row[n] for n in present) for row in vars(samples.legend).values()))
    stage, values = len(samples.history.steps), samples.table.values
    spread = samples.rows[np.linspace(0, len(samples) - 1, min(len(samples), 2000), dtype=int)]
    notes = [f"Left out for having no value after the steps: {lost:,} samples."] if lost > 0 else []
    decision = recipe.decision
    positive = class_index(samples.legend, decision.positive)
    needs_novelty = decision.leave_unfamiliar or not only_scored
    return Model(
        prepared.preparation,
        fit_predictor(recipe.classifier, problem),
        fit_novelty(problem) if needs_novelty else all_familiar(problem.features.shape[1]),
        DecisionRule(
            1.0, present.index(positive) if positive in present else None, decision.threshold
        ),
        samples.classes[present],
        legend,
        kind_of(samples.table),
        None if stage else level_range(values[spread][:, prepared.preparation.spectra(0)[0]]),
        values[spread[:: max(len(spread) // EXAMPLES, 1)][:EXAMPLES]].astype(np.float32),
        stage,
        (*samples.notes, *notes),
    )


def prepare(recipe: Recipe, samples: Dataset) -> Prepared:
    """Run the samples through the steps that they still need, and fit the scaling to them."""
    preparation = Preparation(completed(recipe, samples), samples.history.original_axis)
    rows = _after_steps(preparation, samples)
    complete = np.isfinite(rows @ np.ones(rows.shape[1], np.float32))
    if not complete.all():
        if not complete.any():
            raise DataError("No spectrum has values left after the recipe's steps.")
        rows, samples = rows[complete], samples[complete]
    batches = batches_of(samples.table, recipe.scaling, samples.rows)
    if recipe.scaling is not None:
        _refuse_missing_batches(recipe.scaling, samples)
        _refuse_one_class_batches(recipe, samples, batches)
        scales = {name: recipe.scaling.statistics(_part(rows, at)) for name, at in batches.items()}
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
    return Prepared(preparation, samples, features)


def features_of(preparation: Preparation, samples: Dataset, *, mixed_batch: bool = False) -> Floats:
    """Return the features of other samples, scaled as the prepared ones or as ``mixed_batch``."""
    rows, scaling = _after_steps(preparation, samples), preparation.recipe.scaling
    batches = batches_of(samples.table, scaling, samples.rows)
    if mixed_batch and isinstance(scaling, Channel):
        own = {name: own_statistics(scaling, rows[at], name) for name, at in batches.items()}
        preparation = replace(preparation, batch_scales=own)
    return _features(preparation, rows, batches)


def training_data(prepared: Prepared, progress: Progress = silent) -> TrainingData:
    """Return the problem for ``fit_predictor``, with the classes that occur numbered from 0."""
    samples, n_classes = prepared.samples, 0
    targets = samples.targets
    if not samples.is_regression:
        present, targets = np.unique(targets, return_inverse=True)
        n_classes = len(present)
        if n_classes < 2:
            only = samples.legend.names[present[0]]
            raise DataError(f"Only one class ({only}) is left to train on; two classes are needed.")
    columns = (samples.column(name) for name in ("group", "cube", "region"))
    coded = (pd.factorize(c, use_na_sentinel=False)[0] for c in columns if c is not None)
    groups = next((codes for codes in coded if codes.any()), None)
    recipe, bands = prepared.preparation.recipe, prepared.preparation.bands
    positions = bands.positions if recipe.features is None else None
    weights = samples.weights if n_classes else None
    if weights is not None:
        weights = np.bincount(targets, weights) / np.bincount(targets)
        weights = weights / weights.min() if np.ptp(weights) else None
    return TrainingData(
        prepared.features, targets, n_classes, groups, recipe.seed, progress, positions, weights
    )


def completed(recipe: Recipe, samples: Dataset) -> Recipe:
    """Return the recipe that makes these samples from a cube, and goes on as ``recipe`` does.

    Empty slots for mask and unit are filled from the extraction. Steps that the table has been
    through come first. MSC gets its reference.
    """
    extraction = json.loads(samples.table.attrs.get("extraction", "{}"))
    averaged_after = extraction.pop("averaged_after", None)
    extraction.pop("fitting_mask", None)
    replaced = extraction.pop("replaced_mask", None)
    if replaced is not None and recipe.mask is not None and recipe.mask.to_dict() == replaced:
        recipe = recipe.replace(mask=extraction["mask"])
    if recipe.mask is not None:
        extraction.pop("cleanup", None)
    empty = {slot: value for slot, value in extraction.items() if getattr(recipe, slot) is None}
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
    split = len(steps) - len(recipe.spectrum_steps) if averaged_after is None else averaged_after
    return recipe.replace(
        pixel_steps=steps[: max(split, 0)], spectrum_steps=steps[max(split, 0) :], **empty
    )


def class_index(legend: Legend, name: str | None) -> int | None:
    """Return the index of a class that a user named, by its name or its value."""
    if name is None:
        return None
    for spellings in (legend.names, map(str, legend.values)):
        known = [class_key(spelling) for spelling in spellings]
        if class_key(name) in known:
            return known.index(class_key(name))
    raise RecipeError(f"There is no class {name!r}. {choices(name, legend.names)}")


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
    if not isinstance(recipe.scaling, Channel) or samples.is_regression or len(batches) < 2:
        return
    for name, indices in batches.items():
        if len(found := np.unique(samples.targets[indices])) == 1:
            raise DataError(
                f"{recipe.scaling.by} {name!r} holds only one class "
                f"({samples.legend.names[found[0]]}) in training, and channel scaling by "
                f"{recipe.scaling.by} would erase it. Use standard scaling, or mixed batches."
            )
