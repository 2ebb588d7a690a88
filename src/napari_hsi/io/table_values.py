"""Turning the text of a table's band columns into numbers."""

import contextlib

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Flags, Floats
from napari_hsi.io.cells import CELL, to_number
from napari_hsi.io.rows import Rows

COMPILED_FROM = 1_000_000
"""With fewer cells than this, loading numba takes longer than it saves."""

_CELLS_AT_A_TIME = 250_000


def read_values(texts: list[str], names: list[str], rows: Rows) -> Floats:
    """Return float32 (row, band) values from each row's cells, which have decimal points."""
    values = np.empty((len(texts), len(names)), np.float32)
    with np.errstate(over="ignore"):
        done = (_scan if values.size >= COMPILED_FROM else _load)(texts, values)
        for row in np.flatnonzero(~done):
            cells = texts[row].split(CELL)
            numbers = [to_number(cell) for cell in cells]
            if None in numbers:
                place = numbers.index(None)
                raise DataError(
                    f"Row {rows.numbers[row]}, column {names[place]!r} of {rows.where} holds "
                    f"{cells[place]!r:.40}, which is not a number. Correct it or leave it empty."
                )
            values[row] = numbers
    values[np.isinf(values)] = np.nan
    return values


def _load(texts: list[str], values: Floats) -> Flags:
    done = np.zeros(len(texts), bool)
    if all(map(str.strip, texts)):  # NumPy would skip an empty row
        with contextlib.suppress(ValueError):
            values[:] = np.loadtxt(texts, np.float32, comments=None, delimiter=CELL, ndmin=2)
            done[:] = True
    return done


def _scan(texts: list[str], values: Floats) -> Flags:
    from napari_hsi.io.number_scan import scan_rows

    done, step = np.zeros(len(texts), bool), max(_CELLS_AT_A_TIME // values.shape[1], 1)

    def scan(start: int) -> None:
        part = slice(start, start + step)
        text = "\0".join([*texts[part], ""]).encode()
        scan_rows(np.frombuffer(text, np.uint8), values[part], done[part])

    in_parallel(scan, range(0, len(texts), step))
    return done
