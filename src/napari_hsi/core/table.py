"""The table convention: a DataArray (sample, wavelength) with per-sample coordinates.

``label`` is the class or measured value and ``group`` is what validation holds out whole.
A missing label is an empty string or NaN. ``problem`` says why a row has no usable spectrum.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.axis import CAMERA, Axis
from napari_hsi.core.cube import conforming, in_ascending_order
from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.typing import Array, Flags

DIMS = ("sample", "wavelength")
WEIGHT = "sample_weight"
"""The column that says how many labelled pixels each row of a random sample stands for."""
LABEL_COLUMNS = "label_columns"
"""The attribute that lists several measured values. The column ``label`` is one of them."""
LEFT_OUT = "left_out"
"""The column that says why a row is not to be trained on or scored."""
PARTS = {2: ("training", "test"), 3: ("training", "validation", "test")}
OWN_COLUMNS = frozenset(
    {"label", "group", "cube", "file", "object", "region", "problem", "area", "area_mm2", WEIGHT}
    | {"y", "x", "scan_y", "scan_x", *DIMS, "band", "good_band", "fwhm", CAMERA, LEFT_OUT}
)
"""The names that extraction gives a meaning of its own."""
SPECIMEN_COLUMN = re.compile(
    r"(plant|fruit|leaf|tree|vine|pot|plot|spear|seed|kernel|berry|tuber|slice|sample|specimen"
    r"|subject|individual|animal)[ _.-]?(id|no|nr|number|name|code)?|id",
    re.IGNORECASE,
)
"""The names of columns that say which plant or fruit a row shows."""
REPLICATE_COLUMN = re.compile(r"rep(licate|etition)?[ _.-]?(id|no|nr|number)?", re.IGNORECASE)


def make_table(
    spectra: Array, axis: Axis, columns: Mapping[str, Any], attrs: Mapping[str, Any] | None = None
) -> xr.DataArray:
    """Build a table from (sample, band) values and a column of values for each coordinate."""
    coords = {name: ("sample", np.asarray(values)) for name, values in columns.items()}
    table = xr.DataArray(spectra, axis.coords(), DIMS, attrs=dict(attrs or {}))
    # Given to the constructor, a column of text would be copied cell by cell.
    return in_ascending_order(table.assign_coords(coords))


def as_table(data: Any) -> xr.DataArray:
    """Check that ``data`` is a table, and put its dimensions and wavelengths in order."""
    return conforming(data, "table", DIMS)


def columns_of(table: xr.DataArray) -> dict[str, Array]:
    """Return the per-sample coordinates."""
    coords = table.coords.variables
    return {str(name): c.values for name, c in coords.items() if c.dims == ("sample",)}


def column(table: xr.DataArray, name: str) -> Array:
    """Return one per-sample coordinate, or say which there are."""
    columns = columns_of(table)
    if not isinstance(name, str) or name not in columns:
        raise DataError(f"The table has no column {name!r:.60}. {choices(str(name), columns)}")
    return columns[name]


def notes_of(table: xr.DataArray) -> list[str]:
    """Return what extraction had to say about a table."""
    return json.loads(table.attrs.get("notes", "[]"))


def is_missing(values: Array) -> Flags:
    """Mark the empty cells of a column."""
    missing = np.asarray(pd.isna(values))
    return missing | (values == "") if values.dtype.kind in "OUT" else missing


def is_left_out(table: xr.DataArray) -> Flags:
    """Mark the rows that the user left out."""
    return ~is_missing(columns_of(table).get(LEFT_OUT, np.full(table.sizes["sample"], "")))


def label_columns(table: xr.DataArray) -> list[str]:
    """Return the columns that the table's labels are: several measured values, or one column."""
    columns = columns_of(table)
    label = columns["label"]

    def is_label(name: str) -> bool:
        values = columns[name]
        same_kind = (values.dtype.kind in "iuf") == (label.dtype.kind in "iuf")
        return same_kind and np.array_equal(values, label, equal_nan=values.dtype.kind == "f")

    listed = json.loads(table.attrs.get(LABEL_COLUMNS, "[]"))
    # The list is out of date once the user has set other labels.
    if set(listed) <= set(columns) and any(map(is_label, listed)):
        return listed
    return [next((n for n in columns if n not in OWN_COLUMNS and is_label(n)), "label")]


def with_label_columns(table: xr.DataArray, names: Sequence[str]) -> xr.DataArray:
    """Make these columns the measured values that a model learns."""
    first = "label" if "label" in names else names[0]
    table = table.assign_coords(label=("sample", column(table, first)))
    return table.assign_attrs({LABEL_COLUMNS: json.dumps(list(names))})


def cell_text(cell: object) -> str:
    """Return a cell as a sheet shows it."""
    if pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()
