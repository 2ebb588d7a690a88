"""Turning the text of a table's band columns into numbers."""

import contextlib

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Flags, Floats
from napari_hsi.io.cells import CELL, to_number, with_decimal_points
from napari_hsi.io.rows import Excerpts, Rows

COMPILED_FROM = 2_000_000
"""A table with fewer cells is read in a blink without loading numba."""

_CELLS_AT_A_TIME = 250_000


def read_values(rows: Rows, start: int, stop: int) -> tuple[Floats, list[list[str]], bool]:
    """Read the columns ``start:stop`` as float32 (row, band).

    Also return the cells of the other columns, and whether the file has decimal commas.
    """
    others, given = rows.cut(start, stop)
    texts, separator, commas = _with_points(given, rows)
    values = np.empty((len(rows.lines), stop - start), np.float32)
    with np.errstate(over="ignore"):
        done = (_scan if values.size >= COMPILED_FROM else _load)(texts, separator, values)
        # A row that was read has the right number of cells, so only now is counting needed.
        if not done.all() and (fitted := rows.fitted(stop)) != rows:
            return read_values(fitted, start, stop)
        for row in np.flatnonzero(~done):
            cells = next(texts.part(slice(row, row + 1))).split(separator)
            numbers = [to_number(cell) for cell in cells]
            if None in numbers:
                place = numbers.index(None)
                raise DataError(
                    f"Row {rows.numbers[row]}, column {rows.header[start + place]!r} of "
                    f"{rows.where} holds {cells[place]!r:.40}, which is not a number. "
                    "Correct it or leave it empty."
                )
            values[row] = numbers
    values[np.isinf(values)] = np.nan
    return values, others, commas


def _with_points(given: Excerpts, rows: Rows) -> tuple[Excerpts, str, bool]:
    """Return the texts with decimal points, their separator, and whether commas were decimal."""
    separator, semicolons = rows.separator, rows.separator == ";"
    comma = CELL if separator == "," else ","
    if not semicolons and not any(comma in line for line in given.lines):
        return given, separator, False
    texts = list(given)
    if separator == ",":
        if not any(CELL in text for text in texts):
            return given, separator, False
        swap = str.maketrans("," + CELL, CELL + ",")
        texts, separator = [text.translate(swap) for text in texts], CELL
    pointed = with_decimal_points(texts, commas_expected=semicolons, where=rows.where)
    whole = Excerpts(pointed, [0] * len(pointed), list(map(len, pointed)))
    return whole, separator, semicolons or pointed != texts


def _load(texts: Excerpts, separator: str, values: Floats) -> Flags:
    done = np.zeros(len(values), bool)
    if all(map(str.strip, texts)):  # NumPy would skip an empty row
        with contextlib.suppress(ValueError):
            loaded = np.loadtxt(
                list(texts), np.float32, comments=None, delimiter=separator, ndmin=2
            )
            values[:], done[:] = loaded.reshape(values.shape), True
    return done


def _scan(texts: Excerpts, separator: str, values: Floats) -> Flags:
    from napari_hsi.io.number_scan import scan_rows

    done, step = np.zeros(len(values), bool), max(_CELLS_AT_A_TIME // values.shape[1], 1)

    def scan(start: int) -> None:
        part = slice(start, start + step)
        text = "\0".join([*texts.part(part), ""]).encode()
        scan_rows(np.frombuffer(text, np.uint8), ord(separator), values[part], done[part])

    in_parallel(scan, range(0, len(values), step))
    return done
