"""How much of a map each class covers."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.blocks import compute
from napari_hsi.core.errors import DataError
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.legend import MAX_CLASS_VALUE, Legend
from napari_hsi.core.typing import AnyArray, Array
from napari_hsi.predict.rule import NO_CLASS_NAME

_FEW_VALUES = 24
"""Up to here, a comparison for each value is quicker than a histogram."""
_PIECE = 2**20


@checked
def class_areas(class_map: AnyArray) -> pd.DataFrame:
    """Count the pixels of each class of a map.

    Parameters
    ----------
    class_map
        A (y, x) map of classes. It is computed now.

    Returns
    -------
    pandas.DataFrame
        The columns are ``class``, ``value``, ``pixels``, ``share`` of the classified pixels and,
        where the pixel size is known, ``area_mm2``. A class of the legend that is absent has a row
        of 0, and one that is background has none.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> classes = hsi.open_map("sample_data/tray_01_labels.tif")
    >>> list(hsi.class_areas(classes))
    ['class', 'value', 'pixels', 'share']
    """
    counts = value_counts(class_values(class_map))
    legend = full_legend(class_map, counts).without_background()
    pixels = np.array([counts[v] if v < len(counts) else 0 for v in legend.values], np.int64)
    columns = {
        "class": list(legend.names),
        "value": np.array(legend.values, np.int64),
        "pixels": pixels,
        "share": pixels / max(pixels.sum(), 1),
    }
    if isinstance(class_map, xr.DataArray) and (size := pixel_size_mm(class_map)) is not None:
        columns["area_mm2"] = pixels * size[0] * size[1]
    return pd.DataFrame(columns)


def with_rejected(areas: pd.DataFrame, class_map: xr.DataArray, examined: int) -> pd.DataFrame:
    """Add a row for the examined pixels that no class accepted. The map shows them as 0."""
    rejected = examined - np.count_nonzero(class_map.values)
    row = {"class": NO_CLASS_NAME, "value": 0, "pixels": rejected}
    if (size := pixel_size_mm(class_map)) is not None:
        row["area_mm2"] = rejected * size[0] * size[1]
    areas = pd.concat([areas, pd.DataFrame([row])], ignore_index=True)
    return areas.assign(share=areas["pixels"] / max(areas["pixels"].sum(), 1))


def image_data(image: Any) -> Any:
    """Return the (y, x) values of a map, still lazy if they were."""
    if isinstance(image, xr.DataArray):
        image = (image.transpose() if image.dims == ("x", "y") else image).data
    image = image if hasattr(image, "shape") else np.asarray(image)
    if isinstance(image, pd.DataFrame):
        raise DataError("A map is a (y, x) array, not a DataFrame. Open one with hsi.open_map.")
    if image.ndim != 2 or 0 in image.shape:
        raise DataError(f"A map has rows and columns, but this has the shape {image.shape}.")
    return image


def class_values(class_map: Any) -> Array:
    """Compute a class map, having checked that it is one."""
    data = image_data(class_map)
    if data.dtype.kind not in "biu":
        raise DataError(f"A class map holds whole numbers, but this holds {data.dtype} values.")
    values = compute(data)
    if values.dtype.kind == "b" or values.dtype == np.uint8:
        return values.view(np.uint8)
    if values.min() < 0 or values.max() > MAX_CLASS_VALUE:
        raise DataError(
            f"Class values run from 0 to {MAX_CLASS_VALUE:,}, but this map has "
            f"{values.min()} to {values.max()}."
        )
    return values.astype(np.uint16, copy=False)


def value_counts(values: Array) -> Array:
    """Return the number of pixels of each value from 0 to the largest."""
    flat, size = values.ravel(), int(values.max()) + 1
    if size <= _FEW_VALUES:
        return np.array([np.count_nonzero(flat == value) for value in range(size)])
    pieces = (flat[start : start + _PIECE] for start in range(0, len(flat), _PIECE))
    return np.sum([np.bincount(piece, minlength=size) for piece in pieces], axis=0)


def full_legend(class_map: Any, counts: Array) -> Legend:
    """Return the map's legend, with any value that the map holds and the legend lacks."""
    given = Legend.of(class_map) or Legend.make([])
    others = [v for v in np.flatnonzero(counts).tolist() if v and v not in given.values]
    return Legend.make([*given.values, *others], like=given) if others else given
