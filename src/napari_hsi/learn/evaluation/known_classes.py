"""The samples of a new table, in terms of the classes that a trained model knows."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import Legend, class_key
from napari_hsi.learn.dataset import Dataset, usable_rows
from napari_hsi.predict.model import Model
from napari_hsi.predict.target import MAX_CLASSES, Classes, Values


def samples_for(model: Model, table: xr.DataArray) -> Dataset:
    """Return the samples with the model's classes, matched by name, first, and any others after."""
    table, rows, notes = usable_rows(table)
    labels = table["label"].values[rows]
    if len(rows) < 2:
        raise DataError("At least two labelled samples are needed, and this table has fewer.")
    if not isinstance(model.target, Classes):
        return Dataset(table, rows, Values.encode(labels)[1], model.target, notes)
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
    values = [*model.legend.values, *range(first, first + len(names) - len(model.classes))]
    legend = Legend.make(values, dict(zip(values, names, strict=True)), model.legend.color_of)
    classes = model.classes if len(names) == len(model.classes) else np.array(names)
    return Dataset(table, rows, np.array(indices)[codes], Classes(classes, legend), notes)


def _key(name: Any) -> str:
    return class_key(name).removesuffix(".0")
