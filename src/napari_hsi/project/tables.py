"""A table of spectra in a project. The project keeps a copy, so the file may move or change."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.errors import ChoiceError, DataError, HsiError
from napari_hsi.core.legend import Legend
from napari_hsi.core.table import OWN_COLUMNS, cell_text, columns_of, is_missing
from napari_hsi.core.typing import Array
from napari_hsi.project.entries import new_id
from napari_hsi.spectra.opening import Opening

TABLE_SETTINGS = ("kind", "wavelengths", "scale")
"""The settings of ``Opening`` that a table has too."""
FILE_COLUMN = "table"
"""Names each row's table, where there are several."""


class NoSpectraError(DataError):
    """A file is a table without bands, such as a lab sheet."""


@dataclass(frozen=True, eq=False)
class TableEntry:
    """One table, as it was read."""

    name: str
    path: Path
    data: xr.DataArray
    opening: Opening = field(default_factory=Opening)
    worksheet: str | None = None
    locked: bool = False
    """Whether it is of the external set, which nothing is fitted to or chosen on."""
    id: str = field(default_factory=new_id)
    """Each reading gets another, so it stands for the ``data``."""

    @property
    def caption(self) -> str:
        """The name, which says so if the table is locked."""
        return f"{self.name} (locked)" if self.locked else self.name

    @cached_property
    def columns(self) -> dict[str, Array]:
        """The columns as people read them: numbered classes have their names."""
        columns, legend = columns_of(self.data), Legend.of(self.data)
        if legend is not None and "label" in columns and columns["label"].dtype.kind in "iuf":
            columns["label"] = pd.Series(columns["label"]).map(legend.name_of).to_numpy(object)
        return columns

    @cached_property
    def offered(self) -> list[str]:
        """The columns that could be labels or groups."""
        own = OWN_COLUMNS - {"label", "group", "cube", "file"}
        return [n for n, cells in self.columns.items() if n not in own and _has_any(cells)]

    def distinct(self, column: str) -> list[str]:
        """Return the different cells of a column, as text."""
        cells = self.columns.get(column, np.zeros(0))
        return [cell_text(cell) for cell in pd.unique(cells[~is_missing(cells)]).tolist()]

    def row_like(self, earlier: "TableEntry", row: int) -> int | None:
        """Find a row of an earlier reading by its spectrum, which may have another scale now."""
        spectra, wanted = self.data.values, earlier.data.values[row]
        if spectra.shape[1] != len(wanted):
            return None
        with np.errstate(all="ignore"):
            ratios = np.nansum(np.abs(spectra), axis=1, keepdims=True) / np.nansum(np.abs(wanted))
        scaled = wanted if self.opening.scale == earlier.opening.scale else wanted * ratios
        rows = np.flatnonzero(np.isclose(spectra, scaled, 1e-5, 0, equal_nan=True).all(axis=1))
        return int(rows[np.abs(rows - row).argmin()]) if len(rows) else None

    def with_roles(self, label: str | None, group: str | None) -> xr.DataArray:
        """Return the table as ``open_table`` gives it with this label and group."""
        from napari_hsi.io.tables.columns import grouped_by, labelled_by, role_columns, with_roles

        columns, where = columns_of(self.data), self.path.name
        if group is not None and group not in columns:
            columns[group] = np.full(len(self.data), self.name, object)  # it is one group
        roles = role_columns(columns, label=label, group=group, where=where)
        attrs = labelled_by(self.data.attrs, label) | grouped_by(columns, group, where)
        columns, attrs = with_roles(columns, attrs, roles)
        table = self.data.assign_coords({n: ("sample", cells) for n, cells in columns.items()})
        table.attrs = attrs
        return table


def read_table(path: Path, opening: Opening, worksheet: str | None = None) -> TableEntry:
    """Read a file of spectra. A ``ChoiceError`` asks for the sheet, if several have spectra."""
    from napari_hsi.io.tables.files import LIBRARY_SUFFIXES, open_table

    options: dict[str, Any] = {name: getattr(opening, name) for name in TABLE_SETTINGS}
    try:
        data = open_table(path, worksheet=worksheet, **options)
    except HsiError as error:
        if worksheet is None and path.suffix.lower() not in LIBRARY_SUFFIXES:
            sheets = sheets_with_spectra(path)
            if len(sheets) > 1:
                raise ChoiceError(f"Which sheet of {path.name}?", "worksheet", sheets) from error
            if not sheets:
                raise NoSpectraError(str(error)) from error
        raise
    name = Path(path.name.removesuffix(".gz")).stem + (f", {worksheet}" if worksheet else "")
    return TableEntry(name, path.absolute(), data, Opening(**options), worksheet)


def joined(tables: Sequence[TableEntry], parts: Sequence[xr.DataArray]) -> xr.DataArray:
    """Join what each table gave, with a column that names the table."""
    from napari_hsi.extraction.joining import join_tables

    if len(parts) == 1:
        return parts[0]
    table = join_tables(parts)
    names = np.repeat(np.array([one.name for one in tables], object), list(map(len, parts)))
    return table if FILE_COLUMN in table.coords else table.assign_coords(table=("sample", names))


def _has_any(cells: Array) -> bool:
    return not is_missing(cells).all()


def sheets_with_spectra(path: Path) -> list[str | None]:
    """Return the sheets of a workbook that have bands; a text file's one sheet is None."""
    from napari_hsi.io.tables.layouts import holds_spectra
    from napari_hsi.io.tables.rows import WORKBOOKS, read_rows, worksheet_names

    def has_spectra(sheet: str | None) -> bool:
        try:
            return holds_spectra(read_rows(path, worksheet=sheet))
        except HsiError:
            return False

    sheets: list[Any] = worksheet_names(path) if path.suffix.lower() in WORKBOOKS else [None]
    return list(filter(has_spectra, sheets))
