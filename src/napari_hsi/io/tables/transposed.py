"""Tables with their wavelengths down a column, turned so that each sample is a row."""

import re
from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Array
from napari_hsi.io.tables.band_headers import SHORTEST_NM, BandColumns, band_families, with_unit
from napari_hsi.io.tables.cells import rough_numbers, spelling
from napari_hsi.io.tables.columns import NAME_COLUMN
from napari_hsi.io.tables.headings import (
    is_dash,
    names_absorbance,
    names_band_numbers,
    names_quantity,
    names_signal,
    names_wavelengths,
    names_widths,
    unit_in,
)
from napari_hsi.io.tables.rows import Rows, check_size

MAX_CELLS = 25_000_000
"""Lower than for other tables, because each cell becomes a string of its own."""


def transposed(rows: Rows, column: int, name: str) -> Rows:
    """Return the table with a row for each spectrum. Those without a heading are called ``name``.

    Rows above or below the bands, such as one of labels, become columns.
    """
    lines = [*rows.top.values(), *rows.lines]
    numbers = [*rows.top, *rows.numbers]
    headings, bands = bands_down(rows, lines, column)
    assert bands is not None
    first, last = bands.indices[0], bands.indices[-1]
    for index in sorted(set(range(first, last)) - set(bands.indices)):
        if sum(bool(cell.strip()) for cell in rows.cells_of(lines[index])) > 1:
            raise DataError(
                f"Row {numbers[index]} of {rows.where} has {headings[index]!r:.40} where its "
                "wavelength should be. Correct it or delete the row."
            )
    band_rows = [numbers[index] for index in bands.indices]
    body = _body(rows, [lines[index] for index in bands.indices], band_rows)
    notes = {
        numbers[index]: cells
        for index in (*range(first), *range(last + 1, len(lines)))
        if (cells := _aligned(rows, lines[index], numbers[index], body, column))
    }
    stated = [cells[column] for cells in notes.values()]
    unit = next(filter(None, map(unit_in, stated)), None) or _unit_in_preamble(lines[:first])
    own = [cells for cells in notes.values() if names_wavelengths(cells[column])]
    titles = (own or [[cell.strip() for cell in rows.header] + [""] * body.shape[1]])[0]
    indices = _data_columns(body, column, titles, rows.where)
    band_header = with_unit(body[:, column].tolist(), unit)
    if 2 * len(set(band_header)) <= len(band_header) and own and len(indices) > 1:
        long = replace(rows, header=[titles[p] for p in indices], numbers=band_rows)
        return _widened(long, body[:, indices], band_header)
    fixed = [p for p in indices if _describes_the_file(body[:, p], is_before=p < column)]
    indices = [index for index in indices if index not in fixed]
    if not indices:
        raise DataError(f"{rows.where} has wavelengths down a column, but no spectra beside them.")
    said = {index: [cells[index] for cells in notes.values()] for index in indices}
    absorbance = [index for index in indices if any(map(names_absorbance, said[index]))]
    is_absorbance = all(index in absorbance or names_signal(titles[index]) for index in indices)
    indices = absorbance if is_absorbance and absorbance else indices
    columns = _sample_columns(notes, column, indices, rows.header_number)
    columns += [(0, titles[index], [body[0, index]] * len(indices)) for index in fixed]
    if not any(NAME_COLUMN.fullmatch(spelling(title)) for _, title, _ in columns):
        names = [name] if len(indices) == 1 else [f"{name} {n + 1}" for n in range(len(indices))]
        columns.insert(0, (0, "name", names))
    spectra = [
        rows.line_of([*(cells[row] for _, _, cells in columns), *body[:, index]])
        for row, index in enumerate(indices)
    ]
    return replace(
        rows,
        header=[title for _, title, _ in columns] + band_header,
        lines=spectra,
        numbers=[index + 1 for index in indices],
        file_rows=[number for number, _, _ in columns] + band_rows,
        is_absorbance=indices == absorbance,
    )


def bands_down(rows: Rows, lines: list[str], column: int) -> tuple[list[str], BandColumns | None]:
    """Return a column's cells, and those among them that could be bands."""
    cells, has_begun = [], False
    for line in lines:
        row = line.split(rows.separator, column + 1)
        cell = rows.cells_of(row[column])[0].strip() if len(row) > column else ""
        has_begun = has_begun or (len(row) > 1 and cell[:1].isdigit())
        cells.append(cell if has_begun or len(row) > 1 else "")  # a preamble has lone numbers
    families = [one for one in band_families(cells) if one.is_usual and len(one.indices) > 1]
    return cells, max(families, key=lambda one: len(one.indices), default=None)


def _body(rows: Rows, lines: list[str], numbers: list[int]) -> Array:
    """Return the cells of the bands' rows, which must all be as long."""
    width = Counter(line.count(rows.separator) + 1 for line in lines).most_common(1)[0][0]
    check_size(width * len(lines), MAX_CELLS, "cells under wavelengths in a column", rows.where)
    needed = max(line.rstrip(rows.separator + " ").count(rows.separator) + 1 for line in lines)
    part = replace(rows, header=[""] * width, lines=lines, numbers=numbers)
    return np.array([part.row(row, needed=min(needed, width)) for row in range(len(lines))], object)


def _aligned(rows: Rows, line: str, number: int, body: Array, column: int) -> list[str]:
    """Return a row's cells if there is one for each column; else it is a title or a footnote."""
    cells, width = [cell.strip() for cell in rows.cells_of(line)], body.shape[1]
    if "".join(cells[width:]) or len(cells) <= column:
        return []
    if "".join(body[0, len(cells) :]).strip():
        if len(cells) > 1 and names_wavelengths(cells[column]) and rows.separator != " ":
            raise DataError(
                f"Row {number} of {rows.where} names {len(cells)} columns, but the rows below it "
                f"have {width}. Give each column a name."
            )
        return []
    return (cells + [""] * width)[:width]


def _unit_in_preamble(lines: list[str]) -> str | None:
    """Find wavenumbers that an instrument declares as "XUNITS, 1/CM", or in a loose header."""
    declared = re.compile(r"\W*(x.?units?\W*)?(wave.?number|cm\^?-1|1/cm)", re.IGNORECASE)
    return "cm-1" if any(map(declared.match, lines)) else None


def _data_columns(body: Array, column: int, titles: list[str], where: str) -> list[int]:
    """Leave out the empty columns, and those that describe the bands once more."""
    indices = []
    for index, title in enumerate(titles[: body.shape[1]]):
        cells = body[:, index]
        if index == column or not any(map(str.strip, cells)) or names_widths(title):
            continue
        if _are_wavelengths(title, cells) or (cells == body[:, column]).all():
            same = np.allclose(rough_numbers(cells), rough_numbers(body[:, column]), 0, 0.051)
            if not same and unit_in(title) == unit_in(titles[column]):
                raise DataError(
                    f"Columns {column + 1} and {index + 1} of {where} hold different wavelengths. "
                    "Save each set in a file of its own."
                )
        elif not _numbers_the_bands(title, cells, is_before=index < column):
            indices.append(index)
    return indices


def _are_wavelengths(title: str, cells: Array) -> bool:
    """Say whether a column is what it is called, and not a sample named WL."""
    families = band_families(cells.tolist()) if names_wavelengths(title) else []
    if not families or not families[0].could_be_bands:
        return False
    return families[0].numbers.min() >= SHORTEST_NM or unit_in(title) == "um"


def _numbers_the_bands(title: str, cells: Array, *, is_before: bool) -> bool:
    if names_band_numbers(title):
        return not any(mark in cell for cell in cells for mark in ".,")
    if not is_before and not NAME_COLUMN.fullmatch(spelling(title)):
        return False
    numbers = rough_numbers(cells)
    return bool(np.isfinite(numbers).all() and (np.diff(numbers) == 1).all())


def _describes_the_file(cells: Array, *, is_before: bool) -> bool:
    """Say whether a column repeats one name or note all the way down."""
    return (cells == cells[0]).all() and (is_before or np.isinf(rough_numbers(cells[:1])[0]))


def _sample_columns(
    notes: dict[int, list[str]], column: int, indices: list[int], header_number: int
) -> list[tuple[int, str, list[str]]]:
    """Return the row number, name and cells of each row that tells something of the samples."""
    columns: list[tuple[int, str, list[str]]] = []
    could_name = []
    for number, row in notes.items():
        title, cells = row[column], [row[index] for index in indices]
        # Where each spectrum has its own column of wavelengths, its name may stand over that.
        if not any(cells) and all(pair := [row[index - 1] for index in indices]) and len(pair) > 1:
            title, cells = "", pair
        is_title = number < header_number and title and not all(cells)
        is_unit = not title or names_wavelengths(title) or names_band_numbers(title)
        only_a_unit = is_unit and len(set(cells)) == 1 and names_quantity(cells[0])
        if all(map(is_dash, cells)) or is_title or only_a_unit:
            continue
        values = rough_numbers(cells)
        if is_unit and (title or not (values[np.isfinite(values)] % 1).any()):
            could_name.append(len(columns))
        columns.append((number, "" if is_unit else title, cells))
    if could_name:
        index = max(could_name, key=lambda index: len(set(columns[index][2])))
        columns[index] = (columns[index][0], "name", columns[index][2])
    return columns


def _widened(rows: Rows, body: Array, wavelengths: list[str]) -> Rows:
    """Gather a long table, which has a row for each sample and band."""
    rows_of: dict[str, list[int]] = {}
    for row, wavelength in enumerate(wavelengths):
        rows_of.setdefault(wavelength, []).append(row)
    if len(set(map(len, rows_of.values()))) == 1:
        tidy = np.frompyfunc(lambda cell: " ".join(cell.split()), 1, 1)(body)
        grid = tidy[list(rows_of.values())]  # band, sample, column
        is_fixed = (grid == grid[0]).all(axis=(0, 1))
        if np.count_nonzero(~is_fixed) == 1:
            spectra = np.hstack([grid[0][:, is_fixed], grid[:, :, is_fixed.argmin()].T])
            header = compress(rows.header, is_fixed)
            lines = [rows.line_of(cells) for cells in spectra]
            numbers = [rows.numbers[row] for row in rows_of[wavelengths[0]]]
            said = names_absorbance(rows.header[is_fixed.argmin()])
            return replace(
                rows, header=[*header, *rows_of], lines=lines, numbers=numbers, is_absorbance=said
            )
    raise DataError(
        f"{rows.where} seems to have a row for each sample and wavelength. Then every sample needs "
        "the same wavelengths and one spelling of its name, and only one column may hold values."
    )
