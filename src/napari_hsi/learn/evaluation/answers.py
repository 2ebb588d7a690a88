"""What a model answers for samples that it was not trained on."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from napari_hsi.core.blocks import compute
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.typing import Array, Floats
from napari_hsi.extraction.naming import cube_names
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.splits import BLOCK_BUFFER, surroundings
from napari_hsi.predict.fitted import Scorer
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.on_tables import Method, batches_of, on_table
from napari_hsi.predict.rule import NO_CLASS
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.scaling import Channel

Cubes = xr.DataArray | Sequence[xr.DataArray] | Mapping[str, xr.DataArray]


@dataclass(frozen=True)
class Answers:
    """A model's answers, in terms of its own classes."""

    predicted: Array
    """Indices among the model's classes (or NO_CLASS), or values."""
    scores: Floats
    """Log probabilities up to a constant, as far as the model is calibrated."""
    seconds: float


def answers_of(
    model: Model,
    test: Dataset,
    *,
    cubes: Mapping[str, xr.DataArray],
    mixed_batch: bool,
    seen: Dataset | None = None,
) -> Answers:
    """Predict samples by the rule that maps follow. ``cubes`` are those of ``context_cubes``."""

    def run(method: Method) -> Array:
        return on_table(model, method, test.table, rows=test.rows, mixed_batch=mixed_batch)

    # First calls may load compiled code, so they are not the ones that are timed.
    scores = run(Scorer.scores) / model.rule.temperature
    model.predictor.decide(np.zeros((1, model.predictor.n_features), np.float32))
    start = time.perf_counter()
    if model.recipe.context is None:
        predicted = run(Scorer.values if model.is_regression else Scorer.codes)
        return Answers(predicted, scores, time.perf_counter() - start)
    if mixed_batch and isinstance(model.recipe.scaling, Channel):
        raise RecipeError("Spatial context uses the stored statistics. Turn mixed batches off.")
    probabilities = _in_context(model, test, cubes, seen)
    predicted = model.rule.decide(probabilities)
    if model.recipe.decision.leave_unfamiliar:
        predicted[run(Scorer.unfamiliarity) > 1] = NO_CLASS
    return Answers(predicted, np.log(np.maximum(probabilities, 1e-12)), time.perf_counter() - start)


def scaling_notes(recipe: Recipe, samples: Dataset, mixed_batch: bool) -> list[str]:
    """Say how held-out batches were scaled, if the table names any."""
    scaling = recipe.scaling
    if not isinstance(scaling, Channel) or "" in batches_of(samples.table, scaling, samples.rows):
        return []
    which = "its own statistics" if mixed_batch else "the statistics stored from training"
    return [f"Each held-out {scaling.by} was scaled with {which}."]


def context_cubes(recipe: Recipe, samples: Dataset, cubes: Cubes | None) -> dict[str, xr.DataArray]:
    """Return the cubes that spatial context needs, by the names in the ``cube`` column."""
    if recipe.context is None:
        return {}
    names = samples.column("cube")
    if cubes is None or names is None or samples.column("y") is None:
        raise DataError(
            "Spatial context is scored on whole scenes. Use a table of pixels from extract, "
            "and give the cubes that it came from (cubes=)."
        )
    if not isinstance(cubes, Mapping):
        listed = [cubes] if isinstance(cubes, xr.DataArray) else list(cubes)
        cubes = dict(zip(cube_names(listed), listed, strict=True))
    if missing := sorted(set(names.tolist()) - set(cubes)):
        raise DataError(
            f"The table has pixels of {missing[0]}, which is not among the cubes given."
        )
    return dict(cubes)


def _in_context(
    model: Model, test: Dataset, cubes: Mapping[str, xr.DataArray], seen: Dataset | None
) -> Floats:
    """Return the probabilities of pixels, smoothed within their whole scenes.

    Among labelled pixels alone, context would know the outlines of the truth. The pixels that were
    ``seen`` in training, and their neighbours, lend none: the model knows their answers.
    """
    names, ys, xs = (test.table[name].values[test.rows] for name in ("cube", "y", "x"))
    probabilities = np.empty((len(test), len(model.classes)), np.float32)
    for batch, indices in batches_of(test.table, model.recipe.scaling, test.rows).items():
        for name in np.unique(names[indices]):
            at, maps = indices[names[indices] == name], CubeMaps(model, cubes[name], batch=batch)
            if seen is not None and (trained := seen[seen.column("cube") == name]):
                keep = ~surroundings(trained, maps.cube.shape[1:], BLOCK_BUFFER)
                keep[ys[at], xs[at]] = True
                mask = keep if maps.mask is None else maps.mask.data & keep
                maps = CubeMaps(model, cubes[name], mask=mask, batch=batch)
            probabilities[at] = compute(maps.probabilities().data.vindex[:, ys[at], xs[at]])
    return probabilities
