"""Lab sheets: what was noted about each sample, joined to its spectra by name."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import DataError, choices, some_of
from napari_hsi.core.table import as_table, columns_of, is_missing, make_table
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
    role_columns,
    typed_columns,
    with_roles,
)
from napari_hsi.io.tables.header_rows import without_units_row
from napari_hsi.io.tables.layouts import holds_spectra
from napari_hsi.io.tables.name_matching import loosest_keys, match_names
from napari_hsi.io.tables.rows import read_rows
from napari_hsi.io.tables.writers import text_of


class RepeatedRowError(DataError):
    """A lab sheet names one sample twice."""


@dataclass(frozen=True)
class Joined:
    """A table with a lab sheet's columns, and the names that found no partner."""

    table: xr.DataArray
    only_in_table: tuple[str, ...]
    only_in_sheet: tuple[str, ...]

    def __str__(self) -> str:
        sides = {"Not in the sheet": self.only_in_table, "Not in the table": self.only_in_sheet}
        notes = [f"{side}: {some_of(names)}." for side, names in sides.items() if names]
        return " ".join(notes) or "Every name was matched."


def read_sheet(path: PathLike, *, worksheet: str | None = None) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx lab sheet as forgivingly as ``open_table`` reads spectra.

    An empty cell is NaN among numbers and "" among text. ``worksheet`` picks one of a workbook.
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
    frame.attrs["inputs"] = json.dumps([str(Path(path).expanduser().absolute())])
    return frame


def join_sheet(
    table: xr.DataArray,
    sheet: pd.DataFrame | PathLike,
    *,
    on: str | None = None,
    column: str | None = None,
    label: str | None = None,
    group: str | None = None,
) -> Joined:
    """Add the columns of a lab sheet to a table, matching rows by sample name.

    ``on`` is the table's column of names: by default ``cube``, or one called sample, name, id or
    file. ``column`` is the sheet's: by default the one that holds most of those names. Case,
    spaces and file extensions are forgiven, unless they tell two samples apart. ``label`` and
    ``group`` name columns to use as such.
    No row is dropped: a sample that the sheet lacks gets empty cells, and is reported.
    """
    table, frame = as_table(table), _as_frame(sheet)
    own = columns_of(table)
    names = own[_name_column(own) if on is None else find_column(on, own, "the table")]
    noted = _columns(frame)
    column = _matching_column(noted, set(loosest_keys(names)), column)
    indices, repeated = match_names(names, noted[column])
    if repeated:
        raise RepeatedRowError(
            f"The sheet's column {column!r} has more than one row for "
            f"{some_of(_distinct(noted[column][repeated]))}. Keep one row for each sample."
        )
    if (indices < 0).all():
        raise DataError(
            f"No name in the table ({some_of(_distinct(names))}) is in the sheet's column "
            f"{column!r} ({some_of(_distinct(noted[column]))}). Check on= and column=."
        )
    added = {name: _take(values, indices) for name, values in noted.items()}
    columns = dict(own)
    for name, values in added.items():
        if name not in own or (name != column and not np.array_equal(values, own[name])):
            columns[free_name(name, columns)] = values
    roles = role_columns(own | added, label=label, group=group, where="the sheet or the table")
    for role, given in {"label": label, "group": group}.items():
        if given is None and role in own and not is_missing(own[role]).all():
            del roles[role]  # what the table has is replaced only on request
    attrs = table.attrs | {"inputs": json.dumps(inputs_of(table) + inputs_of(frame))}
    columns, attrs = with_roles(columns, attrs, roles)
    return Joined(
        make_table(table.data, Axis.of(table), columns, attrs),
        _distinct(names[indices < 0]),
        _distinct(np.delete(noted[column], indices[indices >= 0])),
    )


def _without_total(columns: list[list[str]]) -> list[list[str]]:
    if not calls_a_total(cells[-1] for cells in columns):
        return columns
    values = np.column_stack([rough_numbers(cells) for cells in columns])
    values[np.isinf(values)] = np.nan
    return [cells[:-1] for cells in columns] if ends_with_a_total(values) else columns


def _as_frame(sheet: pd.DataFrame | PathLike) -> pd.DataFrame:
    frame = sheet if isinstance(sheet, pd.DataFrame) else read_sheet(sheet)
    if frame.empty:
        raise DataError("The lab sheet is empty.")
    return frame if frame.index.name is None else frame.reset_index()


def _columns(frame: pd.DataFrame) -> dict[str, Array]:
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


def _matching_column(columns: dict[str, Array], keys: set[str], given: str | None) -> str:
    if given is not None:
        return find_column(given, columns, "the sheet")
    found = {name: loosest_keys(values) for name, values in columns.items()}
    score = {
        name: (len(keys.intersection(cells) - {""}), bool(NAME_COLUMN.fullmatch(spelling(name))))
        for name, cells in found.items()
    }
    # Numbers match by chance (a day, a replicate), so a column that is called a name goes first.
    if all(key.isdigit() for key in keys - {""}) and any(named for _, named in score.values()):
        score = {name: points for name, points in score.items() if points[1]}
    best = max(score, key=score.__getitem__)
    for other, points in score.items():
        if points == score[best] and points[0] and found[other] != found[best]:
            raise DataError(
                f"The names could be in the sheet's column {best!r} or {other!r}. "
                "Say which with column=."
            )
    if score[best][0]:
        return best
    # Nothing matches, so this is only for the message: the column most like one of names.
    return max(score, key=lambda name: (score[name][1], len(set(found[name]))))


def _take(values: Array, indices: Array) -> Array:
    if (indices >= 0).all():
        return values[indices]
    return np.where(indices < 0, np.nan if values.dtype.kind in "iuf" else "", values[indices])


def _distinct(names: Array) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, names[~is_missing(names)].tolist())))
