"""Turning the text of a table's band columns into numbers.

A quick reader takes the plain numbers and leaves infinity in every other cell. Those are then
read one by one, forgivingly.
"""

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Flags, Floats
from napari_hsi.io.tables.cells import CELL, is_decimal, to_number, with_decimal_points
from napari_hsi.io.tables.rows import Rows

COMPILED_FROM = 2_000_000
"""A table with fewer cells is read in a blink without loading numba."""

_CELLS_AT_A_TIME = 250_000
_SAMPLE = 5

_Read = tuple[Floats, list[list[str]]]


def read_values(rows: Rows, is_band: Flags) -> tuple[Floats, list[list[str]], bool]:
    """Read the band columns as float32 (row, band).

    Also return the cells of the other columns, and whether the file has decimal commas.
    """
    places, n_rows = np.flatnonzero(is_band).tolist(), len(rows.lines)

    def band_text(row: int) -> str:
        cells = rows.row(row, needed=places[-1] + 1)
        return CELL.join([cells[place] for place in places])

    texts = {row: band_text(row) for row in range(min(n_rows, _SAMPLE))}
    sample, semicolons = CELL.join(texts.values()), rows.separator == ";"
    mark = "," if sample.count(",") > sample.count(".") else "."
    written = CELL if mark == rows.separator else mark
    read = _scan if n_rows * len(places) >= COMPILED_FROM else _load
    values, others = read(rows, is_band, written)

    texts |= {row: band_text(row) for row in np.flatnonzero(np.isinf(values).any(axis=1)).tolist()}
    in_doubt = semicolons or any("," in text for text in texts.values())
    if in_doubt and not is_decimal(mark, sample) and any(written in line for line in rows.lines):
        texts = {row: band_text(row) for row in range(n_rows)}  # any of them may settle it
    given = list(texts.values())
    pointed = with_decimal_points(given, commas_expected=semicolons, where=rows.where)
    for (row, text), plain in zip(texts.items(), pointed, strict=True):
        if plain != text.replace(mark, "."):
            values[row] = np.inf  # the mark may have been one of thousands
        _read_the_rest(values[row], plain.split(CELL), rows, row, places)
    return values, others, semicolons or pointed != given


def _read_the_rest(
    spectrum: Floats, cells: list[str], rows: Rows, row: int, places: list[int]
) -> None:
    bands = np.flatnonzero(np.isinf(spectrum)).tolist()
    numbers = [to_number(cells[band]) for band in bands]
    if None in numbers:
        band = bands[numbers.index(None)]
        raise DataError(
            f"Row {rows.numbers[row]}, column {rows.header[places[band]]!r} of {rows.where} holds "
            f"{cells[band]!r:.40}, which is not a number. Correct it or leave it empty."
        )
    with np.errstate(over="ignore"):
        spectrum[bands] = numbers
    spectrum[np.isinf(spectrum)] = np.nan


def _load(rows: Rows, is_band: Flags, mark: str) -> _Read:
    places = np.flatnonzero(is_band).tolist()
    others = rows.columns(np.flatnonzero(~is_band).tolist(), needed=places[-1] + 1)
    # Beside decimal commas, a point is no decimal mark.
    lines = (
        rows.lines if mark == "." else [x.replace(".", "?").replace(mark, ".") for x in rows.lines]
    )
    try:
        with np.errstate(over="ignore"):
            values = np.loadtxt(lines, np.float32, None, rows.separator, usecols=places, ndmin=2)
    except ValueError:
        values = np.full((len(lines), len(places)), np.inf, np.float32)
    return values, others


def _scan(rows: Rows, is_band: Flags, mark: str) -> _Read:
    from napari_hsi.io.tables.number_scan import scan_rows

    values = np.empty((len(rows.lines), is_band.sum()), np.float32)
    step, n_others = max(_CELLS_AT_A_TIME // len(is_band), 1), len(is_band) - values.shape[1]

    def scan(start: int) -> str:
        part = slice(start, start + step)
        text = np.frombuffer("\0".join([*rows.lines[part], ""]).encode(), np.uint8)
        others = scan_rows(text, ord(rows.separator), ord(mark), is_band, values[part])
        return others.tobytes().decode().replace(CELL, rows.separator)

    cells = "".join(in_parallel(scan, range(0, len(values), step))).split("\0")
    return values, [cells[place:-1:n_others] for place in range(n_others)]
