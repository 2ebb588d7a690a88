"""Wavelengths that a user gives for a file that has none: numbers, a range or a text file."""

import os
import re
from itertools import compress
from pathlib import Path

import numpy as np

from napari_hsi.core.errors import FileError, WavelengthError
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import Floats, PathLike, Wavelengths
from napari_hsi.io.tables.band_headers import SHORTEST_NM
from napari_hsi.io.tables.cells import counts_up, rough_numbers, to_number, with_decimal_points
from napari_hsi.io.tables.headings import names_wavelengths, unit_in
from napari_hsi.io.tables.rows import WORKBOOKS, read_rows, worksheet_texts
from napari_hsi.io.text import read_text
from napari_hsi.io.units import to_nanometres

MAX_BYTES = 2**21

_NUMBER = r"(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d+)?"
_UNIT = re.compile(r"(?<![a-z])(nm|nanomet[a-z]*|[µμu]m|micro(?:n|met)[a-z]*)(?![a-z])")
_RANGE = re.compile(
    rf"({_NUMBER})\s*(?:-|–|:|to)\s*({_NUMBER})(?:\s*(?::|at|every|step)\s*({_NUMBER}))?"
)
_DECIMAL_COMMAS = re.compile(r",?[;\s]+")
_DECIMAL_POINTS = re.compile(r"[,;\s]+")
_THOUSANDS = re.compile(r"(?<=(?<![\d.,])\d)(?:[ ,](?=\d{3}(?!\d))|\.(?=\d{3},))")
_WRAPPING = str.maketrans(dict.fromkeys("\"'[]{}()", " "))


def parse_wavelengths(given: Wavelengths, n_bands: int) -> Floats:
    """Return the wavelength of each of ``n_bands`` bands, in nm and in the order given.

    ``given`` is a sequence of numbers; a range such as "450-870", "450:870:4" or
    "450-874 at 4 nm"; a typed list; or a text, CSV or xlsx file with one row or one column
    of wavelengths. Micrometres are converted.
    """
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _names_a_file(given)):
        values = _from_file(given, n_bands)
    elif isinstance(given, str):
        values = _from_text(given, n_bands, repr(given[:60]))
    else:
        try:
            values = to_nanometres(np.asarray(given, float).ravel(), None)
        except (TypeError, ValueError) as error:
            raise WavelengthError(f"Wavelengths must be numbers, not {given!r:.60}.") from error
    if len(values) != n_bands:
        raise WavelengthError(
            f"{len(values)} wavelengths were given for {n_bands} bands. Give one for each band."
        )
    if not (usable := np.isfinite(values) & (values > 0)).all():
        raise WavelengthError(f"Wavelengths must be above 0, not {values[~usable][0]:g}.")
    return values


def _names_a_file(text: str) -> bool:
    """Say whether text is a path, even of a missing file, rather than typed wavelengths."""
    looks_like_one = re.search(r"[/\\]|\.[a-zA-Z]{3,4}$", text) is not None
    return looks_like_one or os.path.isfile(text)  # noqa: PTH113 (never raises)


def _from_file(path: PathLike, n_bands: int) -> Floats:
    """Read the column of wavelengths in a table, or else whatever list the file holds."""
    file = expanded(path)
    if file.suffix.lower() in WORKBOOKS:
        worksheet, text = _worksheet_of_numbers(file, n_bands)
    else:
        worksheet, text = None, read_text(file, limit=MAX_BYTES)
    try:
        rows = read_rows(file, worksheet=worksheet)
        columns = rows.columns()
    except FileError:
        return _from_text(text, n_bands, str(path))
    index = _wavelength_column(rows.header, columns, n_bands)
    if index is None:
        return _from_text(text, n_bands, str(path))
    cells = [_UNIT.sub("", cell) for cell in columns[index]]
    cells = with_decimal_points(cells, commas_expected=rows.separator == ";", where=rows.where)
    values = np.array([to_number(cell) for cell in cells], float)
    # A row of units may stand under the header.
    skipped = int(len(values) == n_bands + 1 and np.isnan(values[0]))
    if wrong := np.flatnonzero(np.isnan(values))[skipped:].tolist():
        row = wrong[0]
        raise WavelengthError(
            f"Row {rows.numbers[row]} of {rows.where} is not a wavelength: {cells[row]!r:.60}."
        )
    return to_nanometres(
        values[skipped:], unit_in(rows.header[index]) or unit_in(columns[index][0])
    )


def _worksheet_of_numbers(file: Path, n_bands: int) -> tuple[str, str]:
    """Return the name and text of the one sheet that has enough numbers."""
    sheets = list(worksheet_texts(file).items())
    if len(sheets) > 1:
        cells = (re.split(r"[\t\n]", _UNIT.sub("", text)) for _, text in sheets)
        enough = (np.isfinite(rough_numbers(own)).sum() >= n_bands for own in cells)
        sheets = list(compress(sheets, enough))
    if len(sheets) != 1:
        raise WavelengthError(
            f"{len(sheets)} sheets of {file.name} could hold {n_bands} wavelengths. "
            "Save the list as a file of its own."
        )
    return sheets[0]


def _wavelength_column(header: list[str], columns: list[list[str]], n_bands: int) -> int | None:
    """Find the wavelengths by their heading or, in a table with a row for each band, their size."""
    if any(name[:1].isdigit() or "=" in name for name in header):
        return None
    named = [
        index
        for index, name in enumerate(header)
        if names_wavelengths(name) or re.match(r"(wave ?length|cent|nm)\D*$", name.lower())
    ]
    if len(header) < 2:
        return 0 if unit_in(header[0]) == "cm-1" else None
    if len(named) == 1:
        return named[0]
    if len(columns[0]) - n_bands not in (0, 1):
        return None
    numbers = {index: rough_numbers(columns[index]) for index in named or range(len(columns))}
    numbers = {index: values[np.isfinite(values)] for index, values in numbers.items()}
    return _beside_widths({p: values for p, values in numbers.items() if 2 * len(values) > n_bands})


def _from_text(text: str, n_bands: int, where: str) -> Floats:
    text = text.lower().translate(_WRAPPING)
    units = {"nm" if unit[0] == "n" else "um" for unit in _UNIT.findall(text)}
    text = _UNIT.sub(" ", text).strip()
    if found := _RANGE.fullmatch(text):
        if len(units) > 1:
            raise WavelengthError(f"{where} mixes units. Give the whole range in nm.")
        values = _from_range(found, n_bands, where)
    else:
        values = _from_lines(text.splitlines(), n_bands, where)
        if not units and _counts_bands(values.tolist()):
            raise WavelengthError(f"{where} holds band numbers. Give each band's wavelength in nm.")
    return to_nanometres(values, units.pop() if len(units) == 1 else None)


def _from_range(found: re.Match[str], n_bands: int, where: str) -> Floats:
    first, last = _number(found[1]), _number(found[2])
    if found[3] is None:
        return np.linspace(first, last, n_bands)
    step = _number(found[3])
    count = np.floor(abs(last - first) / step + 1e-6) + 1 if step else 0
    if count != n_bands:
        raise WavelengthError(
            f"{where} gives {count:.0f} wavelengths for {n_bands} bands. "
            "Write first:last:step, or first-last for even steps."
        )
    return first + np.copysign(step, last - first) * np.arange(n_bands)


def _from_lines(lines: list[str], n_bands: int, where: str) -> Floats:
    """Read commas both as decimal marks and as separators; the layout says which is meant."""
    header, body = _split_header(lines, where)
    by_point, by_comma = _rows(body, _DECIMAL_POINTS), _rows(body, _DECIMAL_COMMAS)
    two_headed_columns = len([name for name in header.split(",") if name.strip()]) > 1
    commas_separate = two_headed_columns or _counts_bands([row[0] for row in by_point if row])
    readings = [by_point, by_comma] if commas_separate else [by_comma, by_point]
    readings.append(_rows([_THOUSANDS.sub("", line) for line in body], _DECIMAL_COMMAS))
    lists = [_one_list(rows, n_bands) for rows in readings if rows]
    if not lists:
        raise WavelengthError(
            f"Found no wavelengths in {where}. Give numbers, a range such as 450-870, or a file."
        )
    return min(lists, key=lambda values: abs(len(values) - n_bands))


def _split_header(lines: list[str], where: str) -> tuple[str, list[str]]:
    """Return the last line of words above the numbers, and the lines of numbers."""
    header, body = "", []
    for number, line in enumerate(lines, 1):
        # A row may start with its own title: "wavelength = 450, 460".
        cells = re.sub(r"^\s*(?:wavelengths?|bands?)\s*[=:,;\t]", "", line).strip(" ,;\t")
        if not cells or cells.startswith("#"):
            continue
        if _rows([cells], _DECIMAL_POINTS):
            body.append(cells)
        elif body:
            raise WavelengthError(f"Line {number} of {where} is not a wavelength: {line!r:.60}.")
        else:
            header = line
    return header, body


def _rows(lines: list[str], separator: re.Pattern[str]) -> list[list[float]]:
    rows = [separator.split(line) for line in lines]
    if all(re.fullmatch(_NUMBER, cell) for row in rows for cell in row):
        return [[_number(cell) for cell in row] for row in rows]
    return []


def _one_list(rows: list[list[float]], n_bands: int) -> Floats:
    """Pick the wavelengths from beside band numbers and band widths."""
    flat = np.concatenate(rows)
    if len({len(row) for row in rows}) > 1 or 1 in (len(rows), len(rows[0])):
        return flat
    columns = np.array(rows) if len(rows[0]) == n_bands != len(rows) else np.array(rows).T
    index = _beside_widths(dict(enumerate(columns)))
    return flat if index is None else columns[index]


def _beside_widths(columns: dict[int, Floats]) -> int | None:
    """Return the column beside which the others only count bands or files, or are far smaller."""
    sizes = {
        index: np.median(values)
        for index, values in columns.items()
        if not (len(values) > 1 and values[0] < SHORTEST_NM and np.median(np.diff(values)) == 1)
    }
    large = [index for index, size in sizes.items() if size >= max(sizes.values()) / 4]
    if len(large) != 1 or columns[large[0]].max() > 100 * columns[large[0]].min():
        return None
    return large[0]


def _counts_bands(values: list[float]) -> bool:
    return len(values) > 1 and counts_up(values)


def _number(text: str) -> float:
    return float(text.replace(",", "."))
