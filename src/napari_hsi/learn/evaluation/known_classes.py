"""The samples of a new table, in terms of the classes that a trained model knows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import Legend, class_key
from napari_hsi.core.table import as_table, columns_of, is_missing
from napari_hsi.learn.dataset import MAX_CLASSES, Dataset
from napari_hsi.predict.fitted import Fitted


def samples_for(model: Fitted, table: xr.DataArray) -> Dataset:
    """Return the samples with the model's classes, matched by name, first, and any others after."""
    table = as_table(table)
    if model.is_regression or "label" not in columns_of(table):
        return Dataset.of(table, regression=model.is_regression)  # which also asks for labels
    labels = table["label"].values
    if np.count_nonzero(~is_missing(labels)) < 2:
        raise DataError("At least two labelled samples are needed, and this table has fewer.")
    numbered = np.where(is_missing(labels), np.nan, np.arange(len(labels)))
    usable = Dataset.of(table.assign_coords(label=("sample", numbered)), regression=True)
    codes, distinct = pd.factorize(labels[usable.rows])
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
    table = usable.table.assign_coords(label=("sample", labels))
    return replace(
        usable, table=table, targets=np.array(indices)[codes], classes=classes, legend=legend
    )


def _key(name: Any) -> str:
    return class_key(name).removesuffix(".0")
