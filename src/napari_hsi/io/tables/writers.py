"""Writing columns as CSV, TSV or xlsx, so that text stays text in a spreadsheet."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import printable
from napari_hsi.core.typing import Array
from napari_hsi.io.tables.cells import as_text_cell

Columns = list[tuple[str, Array]]

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL = 1_048_576, 16_384, 32_767
_CELLS_AT_A_TIME = 250_000
_SEPARATORS = re.compile('[,;\t"\r\n]')
"""Excel splits at semicolons in much of the world, which would expose what follows one."""


def write_delimited(path: Path, columns: Columns, separator: str) -> None:
    """Write UTF-8, with the mark that Excel needs only if there is more than ASCII."""
    words = (str(word) for _, values in columns if values.dtype.kind in "OUT" for word in values)
    names, rows = [name for name, _ in columns], delimited_rows(columns, separator)
    write_delimited_rows(path, names, rows, separator, are_ascii=all(map(str.isascii, words)))


def delimited_rows(columns: Columns, separator: str) -> Iterator[str]:
    """Yield the lines below the header."""
    return (line + "\n" for line in lines_of(columns, separator, _delimited_cell, missing=""))


def write_delimited_rows(
    path: Path, names: Sequence[str], rows: Iterable[str], separator: str, *, are_ascii: bool
) -> None:
    """Write a header, and what ``delimited_rows`` gave."""
    header = separator.join(map(_delimited_cell, names))
    encoding = "utf-8" if are_ascii and header.isascii() else "utf-8-sig"
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(header + "\n")
        file.writelines(rows)


def _delimited_cell(value: object) -> str:
    text = as_text_cell(printable(value)) if isinstance(value, str) else text_of(value)
    quoted = _SEPARATORS.search(text) or text.startswith((" ", "# "))
    return '"' + text.replace('"', '""') + '"' if quoted else text


def columns_from(cells: Mapping[str, Sequence[Any]], short: Container[str]) -> Columns:
    """Return lists as columns. The floats of those that are ``short`` get seven digits."""

    def array(name: str, values: Sequence[Any]) -> Array:
        if not all(type(value) is float for value in values):
            return np.fromiter(values, object, len(values))
        return np.array(values, np.float32 if name in short else float)

    with np.errstate(over="ignore"):
        return [(name, array(name, values)) for name, values in cells.items()]


def lines_of(
    columns: Columns, separator: str, cell: Callable[[object], str], *, missing: str
) -> Iterator[str]:
    """Yield each row as text; ``cell`` spells whatever is not a float."""
    for part in _in_parts(columns):
        pieces = []
        for dtype, run in groupby(part, key=lambda values: values.dtype):
            if dtype.kind == "f":
                block = np.column_stack(list(run))
                form = separator.join(["%.9g" if dtype == np.float32 else "%r"] * block.shape[1])
                rows = map(tuple, _shortest(block).tolist())
                pieces.append([(form % row).replace("nan", missing) for row in rows])
                continue
            for values in run:
                items = _items(values)
                spelled = {item: missing if item is None else cell(item) for item in set(items)}
                pieces.append([spelled[item] for item in items])
        yield from map(separator.join, zip(*pieces, strict=True))


def write_workbook(path: Path | IO[bytes], sheets: Mapping[str, Columns]) -> None:
    """Write sheets in which no cell is a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    for columns in sheets.values():
        check_fits_excel(columns)
    book = Workbook(write_only=True)

    def cell(page: Any, value: object) -> Any:
        if value is None or isinstance(value, int | float):
            return value if value == value else None
        written = WriteOnlyCell(page, ILLEGAL_CHARACTERS_RE.sub(" ", text_of(value)))
        written.data_type = "s"
        if as_text_cell(written.value) != written.value:
            written.quotePrefix = True  # it stays text when someone edits it, too
        return written

    for title, columns in sheets.items():
        page = book.create_sheet(title)
        page.append([cell(page, name) for name, _ in columns])
        for row in plain_rows(columns):
            page.append([cell(page, value) for value in row])
    book.save(path)


def plain_rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    """Yield each row as plain numbers and text. What is missing is None or NaN."""
    for part in _in_parts(columns):
        items: list[list[Any]] = []
        for dtype, run in groupby(part, key=lambda values: values.dtype):
            own = list(run)
            items += _shortest(np.array(own)).tolist() if dtype.kind == "f" else map(_items, own)
        yield from zip(*items, strict=True)


def text_of(value: object) -> str:
    """Return a value as text; a date has no time of day."""
    text = printable(str(value))
    return text.removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else text


def check_fits_excel(columns: Columns) -> None:
    """Refuse a table that a sheet cannot hold."""
    words = (str(word) for _, values in columns if values.dtype.kind in "OUT" for word in values)
    for what, found, limit in (
        ("rows", len(columns[0][1]) + 1, EXCEL_ROWS),
        ("columns", len(columns), EXCEL_COLUMNS),
        ("characters in a cell", max(map(len, words), default=0), EXCEL_CELL),
    ):
        if found > limit:
            raise FileError(f"The table has {found:,} {what}; xlsx holds {limit:,}. Save as .csv.")


def _in_parts(columns: Columns) -> Iterator[list[Array]]:
    step = max(_CELLS_AT_A_TIME // len(columns), 1)
    for start in range(0, len(columns[0][1]), step):
        yield [values[start : start + step] for _, values in columns]


def _items(values: Array) -> list[Any]:
    """Return plain numbers and text, with None for what is missing."""
    items = pd.Series(values).tolist() if values.dtype.kind in "mM" else values.tolist()
    return [
        None if absent else item if isinstance(item, str | int | float) else _plain(item)
        for item, absent in zip(items, pd.isna(values), strict=True)
    ]


def _plain(item: object) -> object:
    return item.item() if isinstance(item, np.number) else text_of(item)


def _shortest(values: Array) -> Array:
    """Return float64; a float32 keeps only the digits that it needs, so 0.1 is not 0.100000001."""
    exact = np.where(np.isinf(values), np.nan, values).astype(float)
    if values.dtype != np.float32:
        return exact
    result = exact
    with np.errstate(all="ignore"):
        unit = 10.0 ** -np.floor(np.log10(np.abs(exact)))
        for digits in (9, 8, 7, 6):
            factor = unit * 10 ** (digits - 1)
            rounded = np.round(exact * factor) / factor
            result = np.where(rounded.astype(np.float32) == values, rounded, result)
    return result
