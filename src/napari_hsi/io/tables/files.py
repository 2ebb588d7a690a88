"""Opening and saving tables of spectra."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import DataError, FileError, some_of
from napari_hsi.core.files import atomic_path
from napari_hsi.core.kinds import Kind, stated_kind, with_kind
from napari_hsi.core.legend import Legend, class_key
from napari_hsi.core.ownership import check_output, chosen_names
from napari_hsi.core.paths import expanded
from napari_hsi.core.table import (
    PARTS,
    as_table,
    columns_of,
    is_missing,
    make_table,
    with_label_columns,
)
from napari_hsi.core.typing import Array, Floats, PathLike, Wavelengths
from napari_hsi.io.tables.arff import write_arff
from napari_hsi.io.tables.band_headers import BandColumns, band_headers, find_bands
from napari_hsi.io.tables.cells import (
    as_text_cell,
    calls_a_total,
    ends_with_a_total,
    to_column,
)
from napari_hsi.io.tables.columns import (
    grouped_by,
    labelled_by,
    role_columns,
    several_labels,
    typed_columns,
    unmerged,
    with_roles,
)
from napari_hsi.io.tables.header_checks import check_header
from napari_hsi.io.tables.headings import names_absorbance
from napari_hsi.io.tables.layouts import holds_spectra, one_sample_a_row
from napari_hsi.io.tables.lettered_bands import with_numbered_bands
from napari_hsi.io.tables.record import BY_NAME, KEPT_ATTRIBUTES, TableRecord, is_record_column
from napari_hsi.io.tables.rows import read_rows, worksheet_names
from napari_hsi.io.tables.values import are_percent, read_values
from napari_hsi.io.tables.writers import Columns, write_delimited, write_workbook
from napari_hsi.io.wavelength_lists import parse_wavelengths

LIBRARY_SUFFIXES = (".sli", ".hdr", ".spec")
SAVED_SUFFIXES = (".csv", ".tsv", ".xlsx", ".arff")

_PERCENT = "percent_signs"
"""Set while reading, where the cells have had their scale applied already."""
_Parts = tuple[Floats, Axis, dict[str, Array], dict[str, Any]]


@checked
def open_table(
    path: PathLike,
    *,
    label: str | Sequence[str] | None = None,
    group: str | None = None,
    wavelengths: Wavelengths | None = None,
    kind: Kind | None = None,
    scale: float | None = None,
    worksheet: str | None = None,
) -> xr.DataArray:
    """Read spectra from CSV, TSV, xlsx or an ENVI spectral library, as (sample, wavelength).

    Columns headed like 550, 550 nm, X550 or R_550 are the bands; the others become coordinates.
    The wavelengths may also run down a column, beside one spectrum or many.

    Parameters
    ----------
    path
        The file.
    label, group
        The columns that hold the class and what validation holds out whole, in any case and
        spacing. By default, the columns called label and group. ``label`` may list several
        measured values.
    wavelengths
        Numbers, a range such as "450-870" or a text file. They replace the headers, which
        may then be letters or colours.
    kind
        What the values are: "counts", "radiance", "reflectance" or "absorbance".
    scale
        The stored number that means 100% reflectance: 100 for per cent.
    worksheet
        Which sheet to read, if a workbook has several with spectra.

    Returns
    -------
    xarray.DataArray
        A (sample, wavelength) table.

    Notes
    -----
    - Text may be UTF-8, UTF-16 or gzipped, with any usual separator and decimal mark. Excel's plain
      CSV is read in the computer's code page, or as Western (1252) on macOS and Linux.
    - Whole-number headings that start below 180 are band numbers. A heading such as ``Absorbance``
      gives the kind, and cells such as ``10.1%`` are read as fractions.
    - Title rows, rows of units, repeated headers and a last row of totals are left out. Empty
      cells, ``NA``, ``#N/A``, ``-``, ``?`` and ``n.d.`` are missing values, and ``007`` is text.
    - Labels that differ only by case or spaces are merged, except genotypes such as Rr and rr.
    - Head a column of wavelengths ``Wavelength``, ``nm`` or ``cm-1``. The other headings then
      become the column ``name``. A row for each sample and wavelength is read too.
    - A table is read whole, into several times its size in memory. The limits are 1 GiB, 5 million
      rows, 25,000 columns and 200 million cells (100 million in xlsx, and 25 million with the
      wavelengths down a column).

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> dict(table.sizes)
    {'sample': 160, 'wavelength': 93}
    """
    file = expanded(path).absolute()
    stated = stated_kind(kind, scale)
    if file.suffix.lower() in LIBRARY_SUFFIXES:
        values, axis, columns, attrs = _read_library(file, wavelengths)
    else:
        named = (*np.ravel([label]), group)
        values, axis, columns, attrs = _read_cells(file, wavelengths, worksheet, named)
        if attrs.pop(_PERCENT, None) and scale == 100:
            scale = None
    if "steps" in attrs and (stated or wavelengths is not None):
        raise DataError(
            f"{file.name} has been through steps already, so its kind, scale and wavelengths "
            "are fixed. Give them when opening the unprocessed data."
        )
    if scale is not None:
        values = values / np.float32(scale)
    if stated is not None:
        attrs = with_kind(attrs, stated)
    roles = role_columns(columns, label=label, group=group, where=file.name)
    attrs = labelled_by(attrs, label) | grouped_by(columns, group, file.name)
    table = make_table(values, axis, *with_roles(columns, attrs, roles))
    if names := several_labels(columns, label, file.name):
        return with_label_columns(table, names)
    return _with_class_values(table)


@checked
def save_table(table: xr.DataArray | pd.DataFrame, path: PathLike) -> Path:
    """Write a table of spectra or a DataFrame as .csv, .tsv, .xlsx or .arff (WEKA).

    ``open_table`` gives a table back with its bad bands, classes and record of steps. ARFF holds
    only a table's good bands and label, because WEKA would learn from any other column.

    Parameters
    ----------
    table
        A table of spectra, or any DataFrame.
    path
        The extension chooses the format.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Notes
    -----
    Text that a spreadsheet would run as a formula gains an apostrophe in CSV and TSV, which
    `open_table` removes. A workbook of several sheets is never replaced.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> path = hsi.save_table(table.hsi.snv(), "snv.csv")
    >>> hsi.open_table(path).shape
    (160, 93)
    """
    target = expanded(path)
    suffix = target.suffix.lower()
    check_table_suffix(target)
    if isinstance(table, pd.DataFrame):
        columns = frame_columns(table)
    else:
        named = _with_class_names(as_table(table))
        columns = _learning_columns(named) if suffix == ".arff" else _table_columns(named)
    if not columns:
        raise DataError(f"There are no columns to write to {target.name}.")
    check_sheets(target)
    with atomic_path(target, inputs=inputs_of(table)) as draft:
        if suffix == ".arff":
            write_arff(draft, columns, target.stem, json.loads(table.attrs.get("classes", "null")))
        elif suffix == ".xlsx":
            write_workbook(draft, {"table": columns})
        else:
            write_delimited(draft, columns, "\t" if suffix == ".tsv" else ",")
    return target


def check_sheets(target: Path, own: Sequence[str] = ()) -> None:
    """Refuse to replace a workbook of several sheets, unless they are the writer's ``own``."""
    names = worksheet_names(target) if target.suffix.lower() == ".xlsx" else []
    if len(names) > 1 and names != list(own):
        raise FileError(
            f"{target} has the sheets {some_of(names)}, and all would be lost. Use another name."
        )


def save_parts(parts: Sequence[xr.DataArray], path: PathLike) -> list[Path]:
    """Write what ``split_table`` gave, as name_training.arff, name_test.arff and the like."""
    target = expanded(path)
    files = [target.with_stem(f"{target.stem}_{name}") for name in PARTS[len(parts)]]
    with chosen_names(remedy="Move or delete it, or use another name."):
        for file in files:
            check_output(file, inputs_of(parts[0]))
        return [save_table(part, file) for part, file in zip(parts, files, strict=True)]


def _with_class_names(table: xr.DataArray) -> xr.DataArray:
    """People read the file, so numbered classes are written by name where that loses nothing."""
    legend, labels = Legend.of(table), columns_of(table).get("label")
    if legend is None or labels is None or labels.dtype.kind not in "iuf":
        return table
    names = pd.Series(labels).map(legend.name_of)
    are_numbers = legend.names == tuple(map(str, legend.values))
    are_distinct = len(set(map(class_key, legend.names))) == len(legend.names)
    if are_numbers or not are_distinct or names.count() < np.count_nonzero(~is_missing(labels)):
        return table
    named = table.assign_coords(label=("sample", names.fillna("").to_numpy(object)))
    return named.assign_attrs({BY_NAME: "yes"})


def _with_class_values(table: xr.DataArray) -> xr.DataArray:
    """Undo ``_with_class_names``. Once someone has typed a new class, the names stand alone."""
    legend, labels = Legend.of(table), columns_of(table).get("label")
    if not table.attrs.pop(BY_NAME, None) or legend is None or labels is None:
        return table
    values = pd.Series(labels).map(dict(zip(legend.names, legend.values, strict=True)))
    if values.count() < np.count_nonzero(~is_missing(labels)):
        del table.attrs["legend"]
        return table
    return table.assign_coords(label=("sample", values.to_numpy()))


def _read_library(file: Path, wavelengths: Any) -> _Parts:
    from napari_hsi.io.envi.library import open_library

    table = open_library(file)
    axis = Axis.of(table)
    if wavelengths is not None:
        axis = replace(axis, wavelengths=parse_wavelengths(wavelengths, len(axis))[axis.band - 1])
    return table.values, axis, columns_of(table), dict(table.attrs)


def _read_cells(
    file: Path, wavelengths: Any, worksheet: str | None, roles: Collection[str | None]
) -> _Parts:
    rows = read_rows(file, worksheet=worksheet, wanted=holds_spectra)
    name = Path(file.name.removesuffix(".gz")).stem
    rows = one_sample_a_row(rows, name, may_be_lettered=wavelengths is not None)
    if wavelengths is not None:
        rows = with_numbered_bands(rows, wavelengths, roles)
    bands = find_bands(rows.header, rows.where, rows.families)
    is_band = np.isin(np.arange(len(rows.header)), bands.indices)
    values, cells, decimal_commas = read_values(rows, is_band)
    others = list(zip(compress(rows.header, ~is_band), cells, strict=True))
    record = TableRecord.read(
        [cells for name, cells in others if is_record_column(name)], rows.where
    )
    axis = _axis(bands, record, wavelengths, rows.where)
    notes = check_header(rows, bands, values) if record.axis is None else []
    is_called_total = calls_a_total(column[-1] for column in cells)
    kept = len(values) - (is_called_total and ends_with_a_total(values, bands.numbers))
    columns = typed_columns(
        [(name, cells[:kept]) for name, cells in others if not is_record_column(name)],
        commas_expected=decimal_commas,
        texts=record.texts,
    )
    attrs: dict[str, Any] = {"source": str(file), "inputs": json.dumps([str(file)])}
    if rows.is_absorbance or names_absorbance(bands.prefix):
        attrs["kind"] = "absorbance"
    if are_percent(rows, bands.indices):
        attrs[_PERCENT] = True
    attrs |= record.attrs
    if notes:
        attrs["notes"] = json.dumps([*json.loads(attrs.get("notes", "[]")), *notes])
    return values[:kept], axis, columns, attrs


def _axis(bands: BandColumns, record: TableRecord, wavelengths: Any, where: str) -> Axis:
    axis, size = record.axis_at(bands.numbers), len(bands.indices)
    if axis is None and record.axis is not None:
        raise DataError(
            f"The bands of {where} are not those that it was saved with ({record.axis}). "
            "Restore its headers, or delete its napari_hsi column."
        )
    if wavelengths is not None:
        return replace(axis or Axis.make(size), wavelengths=parse_wavelengths(wavelengths, size))
    return axis or bands.axis(where)


def _table_columns(table: xr.DataArray) -> Columns:
    axis, columns = Axis.of(table), columns_of(table)
    # The label and group go first, where a person looks for them.
    columns = {role: columns[role] for role in ("label", "group") if role in columns} | columns
    headers = band_headers(axis)
    record = TableRecord(
        {key: str(table.attrs[key]) for key in KEPT_ATTRIBUTES if key in table.attrs},
        None if _headers_say_all(headers, axis) else axis,
        tuple(name for name, values in columns.items() if _would_be_misread(name, values)),
    )
    bands = zip(headers, table.values.T, strict=True)
    return [*columns.items(), *bands, *record.columns(len(table)).items()]


def _headers_say_all(headers: list[str], axis: Axis) -> bool:
    try:
        return find_bands(headers, "").axis("").to_dict() == axis.to_dict()
    except DataError:
        return False


def _would_be_misread(name: str, values: Array) -> bool:
    """Say whether text would come back changed: "12" as a number, or a gap as a merged cell."""
    if values.dtype.kind in "OU" and unmerged(name, values) is not values:
        return True
    words = [word for word in dict.fromkeys(values.tolist()) if isinstance(word, str)]
    cells = [as_text_cell(word) for word in words]
    return to_column(cells, commas_expected=False).tolist() != words


def _learning_columns(table: xr.DataArray) -> Columns:
    axis, columns = Axis.of(table), columns_of(table)
    bands = zip(band_headers(axis[axis.good]), table.values.T[axis.good], strict=True)
    return [*bands, *([("label", columns["label"])] if "label" in columns else [])]


def check_table_suffix(path: Path) -> None:
    """Refuse a name whose extension is of no format that tables are saved in."""
    if path.suffix.lower() not in SAVED_SUFFIXES:
        raise FileError(f"Cannot save a table as {path.name}. Use {', '.join(SAVED_SUFFIXES)}.")


def frame_columns(frame: pd.DataFrame) -> Columns:
    """Return the columns to write. Counts stay whole beside an empty cell."""
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    return [
        (str(name), cells.to_numpy(object if cells.dtype == "Int64" else None))
        for name, cells in frame.items()
    ]
