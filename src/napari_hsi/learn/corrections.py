"""Ways to carry a model to a new batch or camera. Each returns a new model."""

from dataclasses import replace

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.core.table import WEIGHT
from napari_hsi.core.typing import Floats
from napari_hsi.extraction.joining import join_tables
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.known_classes import labelled_for
from napari_hsi.learn.fitting import fit_model
from napari_hsi.learn.training import dataset_for
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_tables import on_table
from napari_hsi.predict.scorer import Scorer
from napari_hsi.spectra.plausibility import level_range
from napari_hsi.spectra.steps import Resample

PDS_REACH = 5
"""Each band is made from the bands this far to either side."""
PDS_RIDGE = 0.01
NEW_SHARE, MOST_REPEATS = 0.5, 10
"""A refit repeats the new samples until they weigh this much against the old ones."""


def features_of(model: Model, samples: Dataset) -> Floats:
    """Return the samples as the model's classifier sees them."""
    return on_table(model, Scorer.feature_rows, samples.table, rows=samples.rows)


def with_bias(model: Model, samples: Dataset, *, slope: bool = False) -> Model:
    """Correct each value by the references' mean error, and perhaps by their slope."""
    predicted = on_table(model, Scorer.answers, samples.table, rows=samples.rows)
    slopes, offsets = [], []
    for found, truth in zip(
        *(model.target.columns(y).T for y in (predicted, samples.targets)), strict=True
    ):
        known = np.isfinite(found + truth)
        found, truth = found[known], truth[known]
        if slope and (len(found) < 3 or not np.ptp(found)):
            raise DataError("A slope needs at least 3 different references.")
        slopes.append(np.polyfit(found, truth, 1)[0] if slope else 1.0)
        offsets.append(np.mean(truth - slopes[-1] * found) if known.any() else 0.0)
    rule = replace(
        model.rule,
        slopes=tuple(np.multiply(slopes, model.rule.slopes or 1).tolist()),
        offsets=tuple((np.multiply(slopes, model.rule.offsets or 0) + offsets).tolist()),
    )
    # The spectra stay as they are, so what is familiar moves to where they lie.
    shift = _mean_shift(model, samples)
    novelty = replace(
        model.novelty,
        centre=model.novelty.centre + shift,
        limits=model.novelty.limits * (1 + 1 / len(samples)) ** 0.5,
    )
    latents = tuple(replace(one, centre=one.centre + shift) for one in model.latents)
    return replace(model, rule=rule, novelty=novelty, latents=latents)


def with_offset(model: Model, samples: Dataset) -> Model:
    """Move the spectra by how far the references lie from the means of their classes."""
    return with_transfer(model, -_mean_shift(model, samples)[None])


def with_standardisation(
    model: Model, samples: Dataset, paired: xr.DataArray, *, piecewise: bool
) -> Model:
    """Make new spectra like those of the same samples on the old camera.

    Piecewise direct standardisation (Wang, Veltkamp and Kowalski 1991) makes each band from its
    neighbours. Without it, only the mean difference is taken out.
    """
    new, old = features_of(model, samples), features_of(model, replace(samples, table=paired))
    if not (complete := np.isfinite(new + old).all(axis=1)).any():
        raise DataError("No sample has a whole spectrum from both cameras.")
    new, gaps = new[complete].astype(float), (old - new)[complete].astype(float)
    if not piecewise:
        return with_transfer(model, gaps.mean(axis=0)[None])
    if len(new) < 3:
        raise DataError("Standardisation needs at least 3 samples from both cameras.")
    centred, width = new - new.mean(axis=0), new.shape[1]
    matrix = np.zeros((width, width))
    for band in range(width):
        window = slice(max(band - PDS_REACH, 0), band + PDS_REACH + 1)
        xx = centred[:, window].T @ centred[:, window]
        ridge = (PDS_RIDGE * xx.trace() + 1e-30) * np.eye(len(xx))
        matrix[window, band] = np.linalg.solve(xx + ridge, centred[:, window].T @ gaps[:, band])
    offset = gaps.mean(axis=0) - new.mean(axis=0) @ matrix
    return with_transfer(model, np.vstack([np.eye(width) + matrix, offset]))


def refitted(model: Model, samples: Dataset, training: xr.DataArray, progress: Progress) -> Model:
    """Fit the recipe again, to the old samples and to the new ones, which count for more."""
    repeats = int(np.clip(round(NEW_SHARE * len(training) / len(samples)), 1, MOST_REPEATS))
    new = samples.table.isel(sample=np.tile(samples.rows, repeats)).drop_vars(
        WEIGHT, errors="ignore"
    )
    both = dataset_for(model.recipe, labelled_for(model, join_tables([training, new])))
    fitted = fit_model(model.recipe, both, progress)
    if (
        fitted.legend.names != model.legend.names
        or fitted.target.n_outputs != model.target.n_outputs
    ):
        raise DataError(
            f"The model predicts {model.target.describe()}, but the tables have "
            f"{fitted.target.describe()}. Give the table that it was trained on."
        )
    rule = model.rule
    if rule.slopes:  # a value without new references keeps its earlier correction
        is_new = [known.any() for _, _, known in samples.target.parts(samples.targets)]
        rule = replace(
            rule,
            slopes=tuple(np.where(is_new, 1.0, rule.slopes).tolist()),
            offsets=tuple(np.where(is_new, 0.0, rule.offsets).tolist()),
        )
    return replace(fitted, rule=rule, notes=model.notes, errors=model.errors, curves=model.curves)


def with_transfer(model: Model, transfer: Floats) -> Model:
    """Add a transform of the features, as ``Preparation.transfer``, to any that there is."""
    if (earlier := model.preparation.transfer) is not None:
        first, then = (t[:-1] if len(t) > 1 else np.eye(t.shape[1]) for t in (earlier, transfer))
        offset = earlier[-1] @ then + transfer[-1]
        only_offsets = len(earlier) == len(transfer) == 1
        transfer = offset[None] if only_offsets else np.vstack([first @ then, offset])
    return replace(model, preparation=replace(model.preparation, transfer=transfer))


def resampling_for(model: Model) -> Resample:
    """Return the step that turns another camera's spectra into those that the model knows."""
    axis = model.preparation.axis
    bad = tuple((np.flatnonzero(~axis.good) + 1).tolist())
    return Resample(tuple(axis.require_wavelengths("Another camera")), bad=bad or None)


def for_camera_of(model: Model, table: xr.DataArray) -> Model:
    """Return the model with resampling as its first step, so that it takes spectra like these."""
    recipe = model.recipe.replace(pixel_steps=(resampling_for(model), *model.recipe.pixel_steps))
    preparation = replace(model.preparation, recipe=recipe, axis=Axis.of(table))
    rows = table.values[np.isfinite(table.values[:, preparation.spectra(0)[0]]).all(axis=1)]
    level = level_range(rows[:, preparation.spectra(0)[0]])
    examples = rows[: len(model.examples)].astype(np.float32)
    return replace(model, preparation=preparation, level=level, examples=examples, example_stage=0)


def _mean_shift(model: Model, samples: Dataset) -> Floats:
    means = model.novelty.class_means()
    gaps = features_of(model, samples) - means[samples.class_indices.clip(max=len(means) - 1)]
    return np.nanmean(gaps, axis=0).astype(np.float32)
