"""Rows of an xlsx sheet as text, so that a growing workbook need not spell its old rows again."""

import io
import math
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from napari_hsi.core.errors import FileError
from napari_hsi.io.tables.cells import as_text_cell
from napari_hsi.io.tables.writers import (
    EXCEL_ROWS,
    Columns,
    check_fits_excel,
    plain_rows,
    text_of,
    write_workbook,
)

_FIRST_SHEET = "xl/worksheets/sheet1.xml"
_ROW, _ROW_END = "<row>", b"</row>"


def sheet_rows(columns: Columns) -> str:
    """Return rows for ``write_sheet_rows``, in which no cell is a formula."""
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    def cell(value: object) -> str:
        if isinstance(value, str) and value:
            text = ILLEGAL_CHARACTERS_RE.sub(" ", text_of(value))
            style = "" if as_text_cell(text) == text else ' s="1"'
            return (
                f'<c t="inlineStr"{style}><is><t xml:space="preserve">{escape(text)}</t></is></c>'
            )
        if isinstance(value, bool):
            return f'<c t="b"><v>{value:d}</v></c>'
        is_number = isinstance(value, int | float) and math.isfinite(value)
        return f"<c><v>{value!r}</v></c>" if is_number else "<c/>"

    check_fits_excel(columns)
    return "".join(f"{_ROW}{''.join(map(cell, row))}</row>" for row in plain_rows(columns))


def write_sheet_rows(
    path: Path, title: str, names: Sequence[str], rows: Iterable[str], others: Mapping[str, Columns]
) -> None:
    """Write a workbook whose first sheet has these columns and rows."""
    # The row below the header gives way to the real ones. It is there for the book to have the
    # style, number 1, that keeps a cell text when someone edits it.
    frame, sample, count = io.BytesIO(), np.array(["=text"], object), 1
    write_workbook(frame, {title: [(name, sample) for name in names], **others})
    with (
        zipfile.ZipFile(frame) as empty,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in empty.namelist():
            if name != _FIRST_SHEET:
                book.writestr(name, empty.read(name))
        start, _, end = empty.read(_FIRST_SHEET).split(_ROW_END)
        with book.open(_FIRST_SHEET, "w") as sheet:
            sheet.write(start + _ROW_END)
            for text in rows:
                sheet.write(text.encode())
                if (count := count + text.count(_ROW)) > EXCEL_ROWS:
                    raise FileError(f"xlsx holds only {EXCEL_ROWS:,} rows. Save as .csv.")
            sheet.write(end)
