"""What differs between two maps of one cube."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import AnyArray
from napari_hsi.predict.rule import NO_CLASS_NAME
from napari_hsi.qa.areas import class_values, full_legend, image_data, value_counts
from napari_hsi.qa.painting import placed


@checked
def changed(before: AnyArray, after: AnyArray) -> xr.DataArray:
    """Map the pixels whose class has changed, lazily.

    Parameters
    ----------
    before, after
        Two (y, x) maps of one cube. If both have a legend, classes are matched by name.

    Returns
    -------
    xarray.DataArray
        The new class wherever it differs from the old, and 0 elsewhere. Pixels that lost their
        class get the extra class "(no class)". For maps of values it is ``after - before``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> hsi.overlays.changed([[1, 1, 2]], [[1, 2, 2]]).values.tolist()
    [[0, 2, 0]]
    """
    old, new = _same_size(before, after)
    if old.dtype.kind == "f":
        return placed(after, new - old, "change")
    was, legend = Legend.of(before), _legend(after)
    lost = min(set(range(1, len(legend.values) + 2)) - set(legend.values))
    same: Any = old == new
    if was is not None and Legend.of(after) is not None and was.name_of != legend.name_of:
        value_of = dict(zip(legend.names, legend.values, strict=True))
        same = (old == 0) & (new == 0)
        for value, name in was.name_of.items():
            same = same | (old == value) & (new == value_of.get(name, -1))
    legend = Legend(
        (*legend.values, lost), (*legend.names, NO_CLASS_NAME), (*legend.colors, "#999999")
    )
    values = np.where(same, 0, np.where(new == 0, lost, new.astype(legend.dtype)))
    return legend.attach(placed(after, values.astype(legend.dtype), "change"))


@checked
def change_counts(before: AnyArray, after: AnyArray) -> pd.DataFrame:
    """Count the pixels that went from each class to each other.

    Parameters
    ----------
    before, after
        Two (y, x) maps of one cube. If both have a legend, classes are matched by name.

    Returns
    -------
    pandas.DataFrame
        The number of pixels by their class before (rows) and after (columns).

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> int(hsi.overlays.change_counts([[1, 1, 2]], [[1, 2, 2]]).loc["1", "2"])
    1
    """
    indices, names = [], []
    for image, data in zip((before, after), _same_size(before, after), strict=True):
        values = class_values(data)
        legend = full_legend(image, value_counts(values))
        lookup = np.full(max(legend.values, default=0) + 1, len(legend.values), np.int32)
        lookup[list(legend.values)] = np.arange(len(legend.values))
        indices.append(lookup[values.ravel()])
        names.append([*legend.names, NO_CLASS_NAME])
    height, width = map(len, names)
    counts = np.bincount(indices[0] * width + indices[1], minlength=height * width)
    index, columns = pd.Index(names[0], name="before"), pd.Index(names[1], name="after")
    return pd.DataFrame(counts.reshape(height, width), index, columns)


def _same_size(before: Any, after: Any) -> tuple[Any, Any]:
    old, new = image_data(before), image_data(after)
    if old.shape != new.shape:
        raise DataError(f"The maps differ in size: {old.shape} before and {new.shape} after.")
    if (old.dtype.kind == "f") != (new.dtype.kind == "f"):
        raise DataError("One map holds classes and the other values, so they cannot be compared.")
    return old, new


def _legend(class_map: Any) -> Legend:
    return Legend.of(class_map) or full_legend(class_map, value_counts(class_values(class_map)))
