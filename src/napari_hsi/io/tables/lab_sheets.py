"""Lab sheets: what was noted about each sample, joined to its spectra by name."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import DataError, choices, some_of
from napari_hsi.core.paths import expanded
from napari_hsi.core.table import as_table, columns_of, is_missing, make_table, with_label_columns
from napari_hsi.core.typing import Array, PathLike
from napari_hsi.io.tables.cells import (
    calls_a_total,
    ends_with_a_total,
    rough_numbers,
    spelling,
    text_array,
)
from napari_hsi.io.tables.columns import (
    NAME_COLUMN,
    find_column,
    free_name,
    grouped_by,
    labelled_by,
    role_columns,
    same_cells,
    several_labels,
    typed_columns,
    with_roles,
)
from napari_hsi.io.tables.header_rows import without_units_row
from napari_hsi.io.tables.layouts import holds_spectra
from napari_hsi.io.tables.name_matching import (
    RepeatedRowError,
    distinct_names,
    loosest_keys,
    match_names,
    matching_column,
)
from napari_hsi.io.tables.object_rows import ObjectRows
from napari_hsi.io.tables.rows import read_rows
from napari_hsi.io.tables.writers import text_of

Columns = dict[str, Array]
_Match = tuple[Columns, str | None, tuple[tuple[str, ...], tuple[str, ...]]]
"""The cells for each row of a table, the sheet's column of names, and the names left over."""


@dataclass(frozen=True)
class Joined:
    """A table with a lab sheet's columns, and the names that were not matched."""

    table: xr.DataArray
    only_in_table: tuple[str, ...]
    only_in_sheet: tuple[str, ...]

    def __str__(self) -> str:
        sides = {"Not in the sheet": self.only_in_table, "Not in the table": self.only_in_sheet}
        notes = [f"{side}: {some_of(names)}." for side, names in sides.items() if names]
        return " ".join(notes) or "Every name was matched."


@checked
def read_sheet(path: PathLike, *, worksheet: str | None = None) -> pd.DataFrame:
    """Read a lab sheet as people save them: with any separator, decimal mark or encoding.

    Parameters
    ----------
    path
        A CSV, TSV or xlsx file.
    worksheet
        Which sheet of a workbook to read.

    Returns
    -------
    pandas.DataFrame
        The sheet. An empty cell is NaN among numbers and "" among text.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> from pathlib import Path
    >>> _ = Path("lab.csv").write_text("fruit;brix\\nA1;11,5\\nA2;12,0\\n")
    >>> hsi.read_sheet("lab.csv")["brix"].tolist()
    [11.5, 12.0]
    """
    rows = read_rows(
        path,
        worksheet=worksheet,
        wanted=lambda rows: len(rows.header) > 1 and not holds_spectra(rows),
        remedy="Save the lab sheet as a file of its own, or use read_sheet(path, worksheet=).",
    )
    rows = without_units_row(rows)
    headed = zip(rows.header, _without_total(rows.columns()), strict=True)
    frame = pd.DataFrame(typed_columns(headed, commas_expected=rows.separator == ";"))
    frame.attrs["inputs"] = json.dumps([str(expanded(path).absolute())])
    return frame


@checked
def join_sheet(
    table: xr.DataArray,
    sheet: pd.DataFrame | PathLike,
    *,
    on: str | None = None,
    column: str | None = None,
    label: str | Sequence[str] | None = None,
    group: str | None = None,
) -> Joined:
    """Add the columns of a lab sheet to a table, matching rows by sample name.

    Case, spaces and file extensions are forgiven, unless they tell two samples apart. No row is
    dropped: a sample that the sheet lacks gets empty cells, and is reported.

    Parameters
    ----------
    table
        A table of spectra.
    sheet
        A CSV, TSV or xlsx file, or a DataFrame. If both have a column ``object``, rows are matched
        by cube and number, and a sheet that lists more or fewer objects for a cube is refused.
    on
        The table's column of names: by default ``cube``, or one called sample, name, id or file.
    column
        The sheet's column of names: by default the one that holds most of the table's.
    label, group
        Columns to use as such. ``label`` may list several measured values, which may have gaps.

    Returns
    -------
    Joined
        The new ``table``, and the names that are ``only_in_table`` and ``only_in_sheet``.

    Notes
    -----
    A space between digits always counts, so "plot 1 11" is not "plot 11 1". A name that the sheet
    has twice is an error. A label that the sheet replaces is kept as ``label_2``.

    Examples
    --------
    >>> names = {"wavelength": [550], "name": ("sample", ["Leaf 1", "Leaf 2"])}
    >>> table = xr.DataArray([[0.1], [0.2]], names, ("sample", "wavelength"))
    >>> sheet = pd.DataFrame({"name": ["leaf2", "leaf1"], "rust": [35, 0]})
    >>> join_sheet(table, sheet).table["rust"].values.tolist()
    [0, 35]
    """
    table, frame = as_table(table), as_frame(sheet)
    own, noted = columns_of(table), sheet_columns(frame)
    on = None if on is None else find_column(on, own, "the table")
    added, column, unmatched = _by_object(own, noted, on, column) or _by_name(
        own, noted, on, column
    )
    table = table.assign_attrs(inputs=json.dumps(inputs_of(table) + inputs_of(frame)))
    return Joined(with_cells(table, added, label=label, group=group, key=column), *unmatched)


def with_cells(
    table: xr.DataArray,
    added: Columns,
    *,
    label: str | Sequence[str] | None,
    group: str | None,
    key: str | None = None,
) -> xr.DataArray:
    """Add columns to a table. ``key`` is the one that the rows were matched by."""
    columns, kept_as = dict(own := columns_of(table)), {}
    for name, values in added.items():
        if name not in own or (name != key and not same_cells(values, own[name])):
            kept_as[name] = free_name(name, columns)
            columns[kept_as[name]] = values
    roles = role_columns(own | added, label=label, group=group, where="the sheet or the table")
    for role, given in {"label": label, "group": group}.items():
        if given is None and role in own and not is_missing(own[role]).all():
            del roles[role]  # what the table has is replaced only on request
    attrs = labelled_by(table.attrs, label) | grouped_by(
        own | added, group, "the sheet or the table"
    )
    table = make_table(table.data, Axis.of(table), *with_roles(columns, attrs, roles))
    if names := several_labels(own | added, label, "the sheet or the table"):
        return with_label_columns(table, [kept_as.get(name, name) for name in names])
    return table


def take_rows(values: Array, indices: Array) -> Array:
    """Return these cells of a column, and an empty one for each index of -1."""
    if (indices >= 0).all():
        return values[indices]
    return np.where(indices < 0, np.nan if values.dtype.kind in "iuf" else "", values[indices])


def _by_name(own: Columns, noted: Columns, on: str | None, column: str | None) -> _Match:
    names = own[on or _name_column(own)]
    column = matching_column(noted, set(loosest_keys(names)), column)
    indices, repeated = match_names(names, noted[column])
    if repeated:
        raise RepeatedRowError(
            f"The sheet's column {column!r} has more than one row for "
            f"{some_of(distinct_names(noted[column][repeated]))}. Keep one row for each sample, "
            "or number the objects of each cube in a column called object."
        )
    if (indices < 0).all():
        raise DataError(
            f"No name in the table ({some_of(distinct_names(names))}) is in the sheet's column "
            f"{column!r} ({some_of(distinct_names(noted[column]))}). Check on= and column=."
        )
    unused = np.delete(noted[column], indices[indices >= 0])
    added = {name: take_rows(values, indices) for name, values in noted.items()}
    return added, column, (distinct_names(names[indices < 0]), distinct_names(unused))


def _by_object(own: Columns, noted: Columns, on: str | None, column: str | None) -> _Match | None:
    if "object" not in own or on not in (None, "object", "cube", "file"):
        return None
    if on is None and "name" in own and "cube" not in own:
        return None  # names are surer than numbers
    cubes = own.get("file" if on == "file" else "cube", np.full(len(own["object"]), "")).astype(str)
    names = list(dict.fromkeys(cubes.tolist()))
    if (sheet := ObjectRows.of(noted, names, column=None if on == "object" else column)) is None:
        return None
    indices = sheet.rows_of_table(own | {"cube": cubes})
    added = {name: take_rows(values, indices) for name, values in sheet.columns.items()}
    return added, None, (distinct_names(cubes[indices < 0]), sheet.only_in_sheet)


def _without_total(columns: list[list[str]]) -> list[list[str]]:
    if not calls_a_total(cells[-1] for cells in columns):
        return columns
    values = np.column_stack([rough_numbers(cells) for cells in columns])
    values[np.isinf(values)] = np.nan
    return [cells[:-1] for cells in columns] if ends_with_a_total(values) else columns


def as_frame(sheet: pd.DataFrame | PathLike) -> pd.DataFrame:
    """Accept a lab sheet or its file."""
    if not isinstance(sheet, pd.DataFrame | str | os.PathLike):
        raise DataError(f"A lab sheet is a file or a DataFrame, not a {type(sheet).__name__}.")
    frame = sheet if isinstance(sheet, pd.DataFrame) else read_sheet(sheet)
    if frame.empty:
        raise DataError("The lab sheet is empty.")
    return frame if frame.index.name is None else frame.reset_index()


def sheet_columns(frame: pd.DataFrame) -> Columns:
    """Return the columns of a sheet as numbers or text."""
    return {
        str(name): cells.to_numpy(float if cells.hasnans else None)
        if cells.dtype.kind in "iuf"
        else text_array(["" if pd.isna(cell) else text_of(cell) for cell in cells.tolist()])
        for name, cells in frame.items()
    }


def _name_column(columns: dict[str, Array]) -> str:
    found = [name for name in columns if NAME_COLUMN.fullmatch(spelling(name))]
    if "cube" in found:
        return "cube"
    if len(found) == 1:
        return found[0]
    raise DataError(
        f"Say with on= which column of the table names the samples. {choices('', columns)}"
    )
