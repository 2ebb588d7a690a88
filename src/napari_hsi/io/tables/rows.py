"""The rows of a CSV, TSV or xlsx file, from its header down, as text."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from napari_hsi.core.errors import FileError, choices
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import PathLike
from napari_hsi.io.spectrometers import refuse_spectrometer_file
from napari_hsi.io.tables.band_headers import BandColumns, band_families
from napari_hsi.io.tables.cells import CELL, as_text_cell, spelling
from napari_hsi.io.text import open_text

MAX_BYTES = 2**30
"""The limit for a text file, and for a workbook once it is unpacked."""
MAX_ROWS = 5_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 25_000
WORKBOOKS = (".xlsx", ".xlsm")

_SEPARATORS = "\t;| ,"
_SAMPLE = 60
_TOP = 1000
_SPACES = " \t\xa0"
_NUMBER = re.compile(r" *[-+]?\d+([.,]\d+)?([eE][-+]?\d+)? *")


@dataclass(frozen=True)
class Rows:
    """A header and the rows below it. A row is one string, which is far quicker than a list."""

    where: str
    header: list[str]
    lines: list[str]
    """Each row's cells, joined by the separator. One that was inside quotes is now ``CELL``."""
    numbers: list[int]
    """Each row's number, as a spreadsheet shows it."""
    separator: str
    """``CELL`` for a workbook."""
    top: dict[int, str] = field(default_factory=dict)
    """The title rows and, last, the header's own, by their numbers."""
    file_rows: list[int] | None = None
    """For a table that was transposed, the row of the file that each column was."""
    is_absorbance: bool = False
    """Whether the headings of the spectra say so."""

    @cached_property
    def families(self) -> list[BandColumns]:
        """The sets of columns that could be the bands, the likeliest first."""
        return band_families(self.header)

    @property
    def header_number(self) -> int:
        """The number of the header's row."""
        return max(self.top)

    def cell_name(self, row: int, column: int) -> str:
        """Say where a cell is in the file."""
        if self.file_rows is not None:
            return f"Row {self.file_rows[column]}, column {self.numbers[row]}"
        return f"Row {self.numbers[row]}, column {self.header[column]!r}"

    def cells_of(self, line: str) -> list[str]:
        """Return the cells of a row, however many it has."""
        cells = line.split(self.separator)
        if self._hides_separators(line):
            return [cell.replace(CELL, self.separator) for cell in cells]
        return cells

    def line_of(self, cells: Iterable[str]) -> str:
        """Undo ``cells_of``."""
        return self.separator.join([cell.replace(self.separator, CELL) for cell in cells])

    def is_plain(self, line: str) -> bool:
        """Say whether splitting a row at its separators gives just a cell for each header."""
        fits = line.count(self.separator) == len(self.header) - 1
        return fits and not self._hides_separators(line)

    def row(self, index: int, *, needed: int = 0) -> list[str]:
        """Return a cell for each header; only those after the first ``needed`` may be absent."""
        cells, width = self.cells_of(self.lines[index]), len(self.header)
        if "".join(cells[width:]).strip() or len(cells) < needed:
            raise FileError(
                f"Row {self.numbers[index]} of {self.where} has {len(cells)} cells, but its header "
                f"has {width}. Give each column a name and each row its cells, or delete it."
            )
        return cells[:width] + [""] * (width - len(cells))

    def columns(self, indices: Sequence[int] | None = None, *, needed: int = 0) -> list[list[str]]:
        """Return the cells of some columns, by default all."""
        indices = range(len(self.header)) if indices is None else indices
        reach, cells = max(indices, default=0) + 1, []
        for number, line in enumerate(self.lines):
            plain = self.is_plain(line)
            row = line.split(self.separator, reach) if plain else self.row(number, needed=needed)
            cells += [row[index] for index in indices]
        return [cells[first :: len(indices)] for first in range(len(indices))]

    def _hides_separators(self, line: str) -> bool:
        return self.separator != CELL and CELL in line


def read_rows(
    path: PathLike,
    *,
    worksheet: str | None = None,
    wanted: Callable[[Rows], bool] = lambda rows: True,
    remedy: str = "Name one (worksheet= or --worksheet).",
) -> Rows:
    """Read a file, leaving out title rows, empty rows and repeats of the header.

    Without ``worksheet``, a workbook must have just one sheet for which ``wanted`` is true.
    """
    file = expanded(path)
    refuse_spectrometer_file(file)
    if file.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise FileError(f"Cannot read {file.suffix} files. Save {file.name} as .xlsx or .csv.")
    if file.suffix.lower() in WORKBOOKS:
        found = [
            rows
            for name, lines in _read_workbook(file, worksheet).items()
            for rows in _below_header(lines, f"{file.name} (sheet {name!r})", CELL)
        ]
    elif worksheet is not None:
        raise FileError(f"{file.name} is not a workbook, so it has no sheet {worksheet!r}.")
    else:
        found = _read_delimited(file)
    if not found:
        raise FileError(f"{file.name} has no rows below a header.")
    fitting = [rows for rows in found if wanted(rows)] if len(found) > 1 else found
    if len(fitting) > 1:
        listed = ", ".join(rows.where for rows in fitting)
        raise FileError(f"There is more than one table: {listed}. {remedy}")
    return (fitting or found)[0]


def _read_delimited(file: Path) -> list[Rows]:
    with open_text(file, limit=MAX_BYTES) as stream:
        lines = _lines(stream, file.name)
        top = list(islice(lines, _TOP)) or [""]
        if declared := re.fullmatch(r'"?sep=([,;|:\t])"?\W*', top[0]):
            separator, top[0] = declared[1], ""
        else:
            separator = _separator(list(filter(str.strip, top)))
        lines = chain(top, lines)
        if separator == " ":
            lines = (" ".join(line.removeprefix("#").split()) for line in lines)
        try:
            records = _records(lines, separator, file.name)
            return _below_header(records, file.name, separator)
        except csv.Error as error:
            raise FileError(f"Cannot read {file.name}: {error}. Is a quote left open?") from error


def _lines(stream: Iterable[str], where: str) -> Iterator[str]:
    for line in islice(stream, MAX_ROWS):
        if "\0" in line or CELL in line:
            raise FileError(f"{where} is not a text table. Save it as .csv or .xlsx.")
        yield line.rstrip("\n")
    check_size(MAX_ROWS + any(stream), MAX_ROWS, "rows", where)


def _separator(lines: list[str]) -> str:
    """Return the mark that splits the most lines alike, and into numbers."""
    # An instrument's preamble can be long, so most of the sample is from further down.
    sample = lines[:10] + lines[10:][-_SAMPLE:]
    sample = [re.sub(r'"[^"]*"', "x", line) if '"' in line else line for line in sample]

    def votes(mark: str) -> int:
        marked = [line for line in sample if mark in line]
        numeric = sum(_splits_into_numbers(line, mark) for line in marked)
        if mark == " ":  # words have spaces too
            return numeric
        return numeric + max(Counter(line.count(mark) for line in marked).values(), default=0)

    return max(_SEPARATORS, key=votes)


def _splits_into_numbers(line: str, mark: str) -> bool:
    """Say whether a line ends in three numbers, or is just two."""
    cells = line[-200:].rsplit(None if mark == " " else mark, 3)
    if mark == " " and re.search(r"[\t;|]|,(?!\d)|(?<!\d),", line):
        return False
    return len(cells) > 1 and all(map(_NUMBER.fullmatch, cells[-3:]))


def _records(lines: Iterator[str], separator: str, where: str) -> Iterator[str]:
    """Yield each row. Only the quoted part of a row goes through the slower ``csv`` module."""

    def continued(number: int) -> Iterator[str]:
        yield from (line + "\n" for line in lines)
        raise FileError(f"Row {number} of {where} opens a quote that is never closed.")

    for number, line in enumerate(lines, 1):
        if '"' not in line:
            yield line
            continue
        start = line.rfind(separator, 0, line.find('"')) + 1
        end = -1 if line.count('"') % 2 else line.find(separator, line.rfind('"'))
        end = len(line) if end < 0 else end
        source = chain([line[start:end] + "\n"], continued(number))
        cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True))
        unquoted = separator.join([cell.replace(separator, CELL) for cell in cells])
        yield line[:start] + unquoted + line[end:]


def worksheet_names(file: Path) -> list[str]:
    """Return the sheets of a workbook; none if there is no such file, or it is no workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(OSError, CalamineError), CalamineWorkbook.from_path(file) as book:
        return book.sheet_names
    return []


def worksheet_texts(file: Path) -> dict[str, str]:
    """Return each visible sheet as if it had been saved with tabs."""
    pages = _read_workbook(file, None).items()
    return {name: "\n".join(lines).replace(CELL, "\t") for name, lines in pages}


def _read_workbook(file: Path, worksheet: str | None) -> dict[str, list[str]]:
    """Return the rows of each sheet, by its name."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size(unpacked, MAX_BYTES, "bytes once unpacked", file.name)
        with CalamineWorkbook.from_path(file) as book:
            names = _chosen(book.sheets_metadata, worksheet, file)
            pages = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            return {page.name: _read_page(page) for page in pages}
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror or error}.") from error
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise FileError(
            f"{file.name} is damaged, locked, too large or not a workbook ({error}). "
            "Copy the table into a new .xlsx."
        ) from error


def _chosen(pages: list[Any], worksheet: str | None, file: Path) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    pages = [page for page in pages if page.typ == SheetTypeEnum.WorkSheet]
    if worksheet is None:
        return [page.name for page in pages if page.visible == SheetVisibleEnum.Visible]
    if named := [page.name for page in pages if spelling(page.name) == spelling(worksheet)]:
        return named
    known = choices(str(worksheet), (page.name for page in pages))
    raise FileError(f"{file.name} has no sheet {worksheet!r}. {known}")


def _read_page(page: Any) -> list[str]:
    return [CELL.join(map(_cell_text, row)) for row in page.iter_rows(preserve_errors=True)]


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, str):
        return as_text_cell(value.replace(CELL, " ").replace("\0", " "), keep_numbers=True)
    return str(getattr(value, "value", value))  # an error such as #REF! has its text as its value


def _below_header(records: Iterable[str], where: str, separator: str) -> list[Rows]:
    """Return the table in these rows, if there is one."""
    blank = separator + _SPACES
    kept = {
        number: line
        for number, line in enumerate(records, 1)
        if line.strip(blank) and (separator in line or not line.startswith("# "))
    }
    if len(kept) < 2:
        return []
    sample = list(islice(kept.values(), _SAMPLE))
    top = _header_index(sample, separator)
    heading = sample[top]
    numbers = [number for number in islice(kept, top, None) if kept[number] != heading]
    lines = [kept[number] for number in numbers]
    check_size(heading.count(separator), MAX_COLUMNS, "columns", where)
    header = [cell.replace(CELL, separator).strip() for cell in heading.split(separator)]
    if not header[-1]:
        width = max(line.rstrip(blank).count(separator) + 1 for line in [heading, *lines])
        header = header[:width]
    check_size(len(header) * len(lines), MAX_CELLS, "cells", where)
    found = Rows(where, header, lines, numbers, separator, dict(islice(kept.items(), top + 1)))
    return [found] if lines else []


def _header_index(lines: list[str], separator: str) -> int:
    """Find the first row that is about as full as those at the bottom; above it are titles."""
    # The first cell always counts, because an index column has no name.
    rows = (line.split(separator, MAX_COLUMNS) for line in lines)
    filled = [len(cells) - cells[1:].count("") for cells in rows]
    bottom = sorted(filled[len(filled) // 2 :])
    usual = bottom[len(bottom) * 3 // 4]
    return next(index for index, count in enumerate(filled) if count >= 0.75 * usual)


def check_size(found: int, limit: int, what: str, where: str) -> None:
    """Refuse a file that has more than ``limit`` of something."""
    if found > limit:
        raise FileError(f"{where} has over {limit:,} {what}, which is the limit. Split the file.")
