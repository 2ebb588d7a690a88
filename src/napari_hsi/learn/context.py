"""Scoring with spatial context, which needs the whole scenes that the samples lie in."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from napari_hsi.core.blocks import compute
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.typing import Floats
from napari_hsi.extraction.naming import cube_names
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.groups import BLOCK_BUFFER, surroundings
from napari_hsi.learn.validation import Cubes, Validation
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.on_tables import batches_of
from napari_hsi.spectra.scaling import Channel


def _named_cubes(samples: Dataset, cubes: Cubes | None) -> dict[str, xr.DataArray]:
    """Return the cubes that spatial context needs, by the names in the ``cube`` column."""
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


def scores_in_context(
    model: Model, test: Dataset, validation: Validation, seen: Dataset | None = None
) -> Floats:
    """Return the log probabilities of pixels, smoothed within their whole scenes.

    Smoothing among labelled pixels alone would leak the outlines of the labels. Pixels that were
    ``seen`` in training, and their neighbours, are left out of it for the same reason.
    """
    if validation.mixed_batch and isinstance(model.recipe.scaling, Channel):
        raise RecipeError("Spatial context uses the stored statistics. Turn mixed batches off.")
    cubes = _named_cubes(test, validation.cubes)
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
    return np.log(np.maximum(probabilities, 1e-12))
