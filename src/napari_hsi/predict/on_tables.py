"""A model on a table."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.sampling import complete_rows
from napari_hsi.core.table import columns_of
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.inputs import as_input
from napari_hsi.predict.preparation import batch_name
from napari_hsi.predict.scorer import Scorer
from napari_hsi.spectra.history import History
from napari_hsi.spectra.scaling import Channel
from napari_hsi.spectra.transform import transform_rows

if TYPE_CHECKING:
    from napari_hsi.predict.model import Model

Method = Callable[[Scorer, Floats], Array]
SMALLEST_MIXED_BATCH = 4


def on_table(
    model: "Model",
    method: Method,
    table: xr.DataArray,
    *,
    rows: Indices | None = None,
    batch: Any = None,
    mixed_batch: bool = False,
) -> Array:
    """Apply a method of ``Scorer`` to a table, or to some of its rows, batch by batch."""
    table = as_input(model, table, rows=rows)
    stage, axis, values = model.stage_of(History.of(table)), Axis.of(table), table.values
    rows = np.arange(len(values)) if rows is None else rows
    scaling, results = model.recipe.scaling, []
    batches = batches_of(table, scaling, rows, batch)
    for name, indices in batches.items():
        scale = model.preparation.scale_of(name)
        if mixed_batch and isinstance(scaling, Channel):
            inputs, transform = model.spectra(axis, stage)
            spectra = transform_rows(transform, values, inputs, rows[indices])
            scale = own_statistics(scaling, spectra, model.preparation.bands, name)
        scorer = model.scorer(axis, stage, scale)
        results.append(transform_rows(partial(method, scorer), values, scorer.bands, rows[indices]))
    if len(results) == 1:
        return results[0]
    return np.concatenate(results)[np.argsort(np.concatenate(list(batches.values())))]


def batches_of(
    table: xr.DataArray, scaling: Any, rows: Indices, given: Any = None
) -> dict[str, Indices]:
    """Return the indices, among ``rows``, of the ``given`` batch or of each that a column names."""
    columns = {name.casefold(): values for name, values in columns_of(table).items()}
    if given is not None:
        return {batch_name(given): np.arange(len(rows))}
    if not isinstance(scaling, Channel) or scaling.by.casefold() not in columns:
        return {"": np.arange(len(rows))}
    names = np.array([batch_name(value) for value in columns[scaling.by.casefold()][rows]])
    return {str(name): np.flatnonzero(names == name) for name in np.unique(names)}


def own_statistics(scaling: Channel, spectra: Floats, bands: Axis, name: str) -> Floats:
    """Return the statistics of a mixed batch, which training need not have seen."""
    spectra = complete_rows(spectra)
    if len(spectra) < SMALLEST_MIXED_BATCH:
        raise DataError(
            f"Batch {name!r} has {len(spectra)} samples, too few to scale it by its own statistics "
            f"(at least {SMALLEST_MIXED_BATCH}). Use the stored ones: turn mixed batches off."
        )
    return scaling.statistics(spectra, bands)
