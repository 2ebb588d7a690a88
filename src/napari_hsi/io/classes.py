"""Class maps as files store them: small unsigned numbers and a table of colours."""

import numpy as np
import xarray as xr

from napari_hsi.core.blocks import compute
from napari_hsi.core.legend import MAX_CLASS_VALUE, Legend
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Array


def is_class_map(data: xr.DataArray) -> bool:
    """Say whether an image holds whole numbers: classes, objects or a mask."""
    return data.ndim == 2 and data.dtype.kind in "biu"


def stored_classes(data: xr.DataArray, progress: Progress) -> tuple[Array, Legend | None]:
    """Compute a class map in its smallest type, with a legend if it has one or few values."""
    values = compute(data, progress=progress, what="Saving")
    low, high = int(values.min()), int(values.max())
    if low < 0 or high > MAX_CLASS_VALUE:
        fits = np.iinfo(np.int32).min <= low and high <= np.iinfo(np.int32).max
        return values.astype(np.int32) if fits else values, None
    legend = Legend.of(data)
    if legend is None and values.dtype == bool:
        legend = Legend.make([1], {1: str(data.name or "mask")}, {1: "#ffffff"})
    elif legend is None and high < 256:
        legend = Legend.make(np.unique(values[values > 0]))
    dtype = np.min_scalar_type(max([high, *(legend.values if legend else ())]))
    return values.astype(dtype, copy=False), legend


def color_table(legend: Legend, size: int) -> Array:
    """Return (size, 3) bytes: black for the background, grey for values without a class."""
    table = np.full((size, 3), 128, np.uint8)
    table[0] = 0
    for value, color in legend.color_of.items():
        table[value] = list(bytes.fromhex(color[1:]))
    return table
