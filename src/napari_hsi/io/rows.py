"""The rows of a CSV, TSV or xlsx file, from its header down, as text."""

import csv
import datetime
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from operator import getitem
from pathlib import Path
from typing import Any

from napari_hsi.core.errors import FileError, HsiError, choices
from napari_hsi.core.typing import PathLike
from napari_hsi.io.cells import CELL, as_text_cell, spelling
from napari_hsi.io.text import read_text

MAX_BYTES = 2**30
"""The limit for a text file, and for a workbook once it is unpacked."""
MAX_ROWS = 5_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 25_000
WORKBOOKS = (".xlsx", ".xlsm")

_SEPARATORS = "\t;|,"
_SAMPLE = 60
_SPACES = " \t\xa0"


@dataclass(frozen=True)
class Excerpts:
    """A part of each line, cut out only when it is used, so that the file is not held twice."""

    lines: list[str]
    begins: list[int]
    ends: list[int]

    def __iter__(self) -> Iterator[str]:
        return self.part(slice(None))

    def part(self, rows: slice) -> Iterator[str]:
        """Yield the text of some rows."""
        return map(getitem, self.lines[rows], map(slice, self.begins[rows], self.ends[rows]))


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

    def fitted(self, needed: int = 0) -> "Rows":
        """Give each row one cell for each header; only those after ``needed`` may be absent."""
        lines, width = list(self.lines), len(self.header)
        for place, line in enumerate(lines):
            if (count := line.count(self.separator) + 1) == width:
                continue
            cells = line.split(self.separator)
            if "".join(cells[width:]).strip() or (count < needed and self.separator != CELL):
                raise FileError(
                    f"Row {self.numbers[place]} of {self.where} has {count} cells, but its header "
                    f"has {width}. Give each column a name and each row its cells, or delete it."
                )
            lines[place] = self.separator.join(cells[:width] + [""] * (width - count))
        return replace(self, lines=lines)

    def cells(self) -> list[list[str]]:
        """Return the cells of each column."""
        cells = self.separator.join(self.fitted().lines).split(self.separator)
        return self._as_columns(cells, len(self.header))

    def cut(self, start: int, stop: int) -> tuple[list[list[str]], Excerpts]:
        """Return the columns outside ``start:stop``, and each row's uncut text within it.

        Cells are not counted, so this is right only if each text has ``stop - start`` of them.
        """
        separator, n_after = self.separator, len(self.header) - stop
        # Flat lists: a list or tuple kept for each row would keep the garbage collector busy.
        outside, begins, ends = [], [], []
        for line in self.lines:
            cells = line.split(separator, start)
            rest = cells.pop()
            after = rest.rsplit(separator, n_after)
            begins.append(len(line) - len(rest))
            ends.append(begins[-1] + len(after.pop(0)))
            cells += after
            if len(cells) != start + n_after:
                return self.fitted(stop).cut(start, stop)
            outside += cells
        return self._as_columns(outside, start + n_after), Excerpts(self.lines, begins, ends)

    def _as_columns(self, cells: list[str], width: int) -> list[list[str]]:
        cells = [cell.replace(CELL, self.separator) for cell in cells]
        return [cells[place::width] for place in range(width)]


def read_rows(
    path: PathLike, *, sheet: str | None = None, wanted: Callable[[Rows], bool] = lambda rows: True
) -> Rows:
    """Read a file, leaving out title rows, empty rows and repeats of the header.

    Without ``sheet``, a workbook must have just one sheet for which ``wanted`` is true.
    """
    file = Path(path).expanduser()
    if file.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise FileError(f"Cannot read {file.suffix} files. Save {file.name} as .xlsx or .csv.")
    if file.suffix.lower() in WORKBOOKS:
        found = _read_workbook(file, sheet)
    elif sheet is not None:
        raise FileError(f"{file.name} is not a workbook, so it has no sheet {sheet!r}.")
    else:
        found = _read_delimited(file)
    if not found:
        raise FileError(f"{file.name} has no rows below a header.")
    fitting = [rows for rows in found if wanted(rows)] if len(found) > 1 else found
    if len(fitting) > 1:
        listed = ", ".join(rows.where for rows in fitting)
        raise FileError(f"There is more than one table: {listed}. Name one with sheet=.")
    return (fitting or found)[0]


def _read_delimited(file: Path) -> list[Rows]:
    text = read_text(file, limit=MAX_BYTES)
    if "\0" in text or CELL in text:
        raise FileError(f"{file.name} is not a text table. Save it as .csv or .xlsx.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n", MAX_ROWS)
    del text
    _check_size(len(lines), MAX_ROWS, "rows", file.name)
    try:
        if declared := re.fullmatch(r'"?sep=([,;|:\t])"?\W*', lines[0]):
            separator, lines[0] = declared[1], ""
        else:
            sample = list(islice(filter(str.strip, lines), _SAMPLE))
            separator = max(_SEPARATORS, key=lambda mark: _agreeing_lines(sample, mark))
        return _below_header(_records(lines, separator, file.name), file.name, separator)
    except csv.Error as error:
        raise FileError(f"Cannot read {file.name}: {error}. Is a quote left open?") from error


def _agreeing_lines(sample: list[str], separator: str) -> int:
    unquoted = (re.sub(r'"[^"]*"', "", line) if '"' in line else line for line in sample)
    counts = Counter(line.count(separator) for line in unquoted if separator in line)
    return max(counts.values(), default=0)


def _records(lines: list[str], separator: str, where: str) -> Iterator[str]:
    """Yield each row. Only the quoted part of a row goes through the slower ``csv`` module."""
    remaining = iter(lines)

    def continued(number: int) -> Iterator[str]:
        yield from (line + "\n" for line in remaining)
        raise FileError(f"Row {number} of {where} opens a quote that is never closed.")

    for number, line in enumerate(remaining, 1):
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


def _read_workbook(file: Path, sheet: str | None) -> list[Rows]:
    import openpyxl

    try:
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        _check_size(unpacked, MAX_BYTES, "bytes once unpacked", file.name)
        with file.open("rb") as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
            pages = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
            return [rows for page in _chosen(pages, sheet, file) for rows in _read_page(page, file)]
    except HsiError:
        raise
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror or error}.") from error
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise FileError(
            f"{file.name} is damaged, locked or not a workbook ({error}). Save it again as .xlsx."
        ) from error


def _chosen(pages: list[Any], sheet: str | None, file: Path) -> list[Any]:
    if sheet is None:
        return [page for page in pages if page.sheet_state == "visible"]
    if named := [page for page in pages if spelling(page.title) == spelling(sheet)]:
        return named
    known = choices(str(sheet), (page.title for page in pages))
    raise FileError(f"{file.name} has no sheet {sheet!r}. {known}")


def _read_page(page: Any, file: Path) -> list[Rows]:
    page.reset_dimensions()  # some programs store a wrong size
    where, lines, cells = f"{file.name} (sheet {page.title!r})", [], 0
    for row in page.iter_rows(values_only=True):
        lines.append(CELL.join(map(_cell_text, row)))
        cells += len(row)
        _check_size(cells, MAX_CELLS, "cells", where)
        _check_size(len(lines), MAX_ROWS, "rows", where)
    return _below_header(lines, where, CELL)


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return as_text_cell(value, keep_numbers=True)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)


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
    top = _header_place(sample, separator)
    heading = sample[top]
    numbers = [number for number in islice(kept, top, None) if kept[number] != heading]
    lines = [kept[number] for number in numbers]
    _check_size(heading.count(separator), MAX_COLUMNS, "columns", where)
    header = [cell.replace(CELL, separator).strip() for cell in heading.split(separator)]
    if separator == CELL or not header[-1]:
        width = max(line.rstrip(blank).count(separator) + 1 for line in [heading, *lines])
        header = header[:width] + [""] * (width - len(header) if separator == CELL else 0)
    _check_size(len(header) * len(lines), MAX_CELLS, "cells", where)
    return [Rows(where, header, lines, numbers, separator)] if lines else []


def _header_place(lines: list[str], separator: str) -> int:
    """Find the first row that is about as full as those at the bottom; above it are titles."""
    # The first cell always counts, because an index column has no name.
    rows = (line.split(separator, MAX_COLUMNS) for line in lines)
    filled = [len(cells) - cells[1:].count("") for cells in rows]
    bottom = sorted(filled[len(filled) // 2 :])
    usual = bottom[len(bottom) * 3 // 4]
    return next(place for place, count in enumerate(filled) if count >= 0.75 * usual)


def _check_size(found: int, limit: int, what: str, where: str) -> None:
    if found > limit:
        raise FileError(f"{where} has over {limit:,} {what}, which is the limit. Split the file.")
