"""The samples of a new table, in terms of the classes that a trained model knows."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import Legend, class_key
from napari_hsi.core.table import as_table, label_columns, with_label_columns
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.core.wording import listed
from napari_hsi.io.tables.columns import columns_called
from napari_hsi.learn.dataset import Dataset, usable_rows
from napari_hsi.predict.model import Model
from napari_hsi.predict.target import MAX_CLASSES, UNNAMED, Classes, Values


def samples_for(model: Model, table: xr.DataArray) -> Dataset:
    """Return the samples with the model's classes, matched by name, first, and any others after."""
    table, rows, notes = usable_rows(labelled_for(model, as_table(table)))
    labels = table["label"].values[rows]
    if len(rows) < 2:
        raise DataError("At least two labelled samples are needed, and this table has fewer.")
    if isinstance(model.target, Values):
        values = _values(model.target, table, rows)
        notes = (*notes, *_value_notes(model.target, table, values))
        return Dataset(table, rows, values, model.target, notes)
    codes, distinct = pd.factorize(labels)
    if len(distinct) > MAX_CLASSES:
        raise DataError(f"The labels have {len(distinct):,} different values, so are not classes.")
    given, names = Legend.of(table), list(model.legend.names)
    index_of = {_key(key): n for keys in (model.classes, names) for n, key in enumerate(keys)}
    unnamed = all(_key(c) == _key(n) for c, n in zip(model.classes, names, strict=True))
    indices = []
    for label in distinct:
        name = given.name_of.get(label, str(label)) if given else str(label)
        key = _key(label) if unnamed and _key(name) not in index_of else _key(name)
        if key not in index_of:
            index_of[key] = len(names)
            names.append(name)
        indices.append(index_of[key])
    first = max(model.legend.values) + 1
    numbers = [*model.legend.values, *range(first, first + len(names) - len(model.classes))]
    legend = Legend.make(numbers, dict(zip(numbers, names, strict=True)), model.legend.color_of)
    classes = model.classes if len(names) == len(model.classes) else np.array(names)
    return Dataset(table, rows, np.array(indices)[codes], Classes(classes, legend), notes)


def labelled_for(model: Model, table: xr.DataArray) -> xr.DataArray:
    """Make the columns that are named as the model's values its labels; one value may have any."""
    names = [name for name in getattr(model.target, "names", ()) if name in table.coords]
    if not names or ("label" in table.coords and model.target.n_outputs == 1):
        return table
    return with_label_columns(table, names)


def _values(target: Values, table: xr.DataArray, rows: Indices) -> Floats:
    given = label_columns(table)
    if target.n_outputs == len(given) == 1:
        return Values.encode({"label": table["label"].values[rows]})[1]
    if not set(given) & set(target.names):
        raise DataError(
            f"The model predicts {target.describe()}, but the labels are {listed(given)}."
        )
    gaps = np.full(len(rows), np.nan)
    columns = {name: table[name].values[rows] if name in given else gaps for name in target.names}
    return Values.encode(columns)[1]


def _value_notes(target: Values, table: xr.DataArray, values: Floats) -> list[str]:
    """Name the values that have no references, or labels that seem to be another value."""
    if lacking := [part.describe() for part, _, known in target.parts(values) if not known.any()]:
        return [f"No references were given for {listed(lacking)}."]
    given = label_columns(table)
    if target.names == (UNNAMED,) or given == ["label"] or columns_called(given[0], target.names):
        return []
    return [f"The model predicts {target.describe()}, but the labels are {listed(given)}."]


def _key(name: Any) -> str:
    return class_key(name).removesuffix(".0")


def absent_classes(model: Model, samples: Dataset) -> list[str]:
    """Return a note on the model's classes that the samples lack, if there are any."""
    absent = [name for n, name in enumerate(model.legend.names) if n not in samples.targets]
    if not absent:
        return []
    return [f"The samples lack these classes, so they are not scored: {', '.join(absent)}."]
