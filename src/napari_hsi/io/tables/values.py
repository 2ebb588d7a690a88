"""Turning the text of a table's band columns into numbers.

pandas reads the rows a block at a time. A block that holds anything but plain numbers is filled
with infinity, and its cells are then read one by one, forgivingly.
"""

import csv
import io
from itertools import chain, compress

import numpy as np
import pandas as pd

from napari_hsi.core.errors import DataError
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Flags, Floats
from napari_hsi.io.tables.cells import (
    CELL,
    MISSING_NUMBERS,
    MISSING_WORDS,
    is_decimal,
    to_number,
    with_decimal_points,
)
from napari_hsi.io.tables.rows import Rows

_CELLS_AT_A_TIME = 250_000
_SAMPLE = 5
_MISSING = {word for word in MISSING_WORDS | MISSING_NUMBERS if "inf" not in word}
"""With one that is a number, pandas would look up every value. Infinity is read again anyway."""


def are_percent(rows: Rows, indices: list[int]) -> bool:
    """Say whether the bands' cells have per cent signs, as Excel saves cells of that format."""
    if "%" not in rows.lines[0]:
        return False
    row = rows.row(0)
    cells = [row[index].strip() for index in indices]
    signed = [cell.endswith("%") for cell in cells if cell.lower() not in MISSING_NUMBERS]
    return bool(signed) and all(signed)


def read_values(rows: Rows, is_band: Flags) -> tuple[Floats, list[list[str]], bool]:
    """Read the band columns as float32 (row, band). 10% is 0.1.

    Also return the cells of the other columns, and whether the file has decimal commas.
    """
    indices, n_rows = np.flatnonzero(is_band).tolist(), len(rows.lines)

    percent = are_percent(rows, indices)

    def band_text(row: int) -> str:
        cells = rows.row(row, needed=indices[-1] + 1)
        text = CELL.join([cells[index] for index in indices])
        return text.replace("%", "") if percent else text

    texts = {row: band_text(row) for row in range(min(n_rows, _SAMPLE))}
    sample, semicolons = CELL.join(texts.values()), rows.separator == ";"
    mark = "," if sample.count(",") > sample.count(".") else "."
    written = CELL if mark == rows.separator else mark
    values, others = _read_plain(rows, is_band, written)

    texts |= {row: band_text(row) for row in np.flatnonzero(np.isinf(values).any(axis=1)).tolist()}
    in_doubt = semicolons or any("," in text for text in texts.values())
    if in_doubt and not is_decimal(mark, sample) and any(written in line for line in rows.lines):
        texts = {row: band_text(row) for row in range(n_rows)}  # any of them may settle it
    given = list(texts.values())
    pointed = with_decimal_points(given, commas_expected=semicolons, where=rows.where)
    for (row, text), plain in zip(texts.items(), pointed, strict=True):
        if plain != text.replace(mark, "."):
            values[row] = np.inf  # the mark may have been one of thousands
        _read_the_rest(values[row], plain.split(CELL), rows, row, indices)
    return values / np.float32(100) if percent else values, others, semicolons or pointed != given


def _read_the_rest(
    spectrum: Floats, cells: list[str], rows: Rows, row: int, indices: list[int]
) -> None:
    bands = np.flatnonzero(np.isinf(spectrum)).tolist()
    numbers = [to_number(cells[band]) for band in bands]
    if None in numbers:
        band = bands[numbers.index(None)]
        raise DataError(
            f"{rows.cell_name(row, indices[band])} of {rows.where} holds {cells[band]!r:.40}, "
            "which is not a number. Correct it or leave it empty."
        )
    with np.errstate(over="ignore"):
        spectrum[bands] = numbers
    spectrum[np.isinf(spectrum)] = np.nan


def _read_plain(rows: Rows, is_band: Flags, mark: str) -> tuple[Floats, list[list[str]]]:
    values = np.empty((len(rows.lines), is_band.sum()), np.float32)
    step, n_others = max(_CELLS_AT_A_TIME // len(is_band), 1), len(is_band) - values.shape[1]

    def read(start: int) -> list[str]:
        part = range(start, min(start + step, len(values)))
        texts, others = _split(rows, is_band, part)
        block = values[start : part.stop].reshape(-1)
        try:
            with np.errstate(over="ignore"):
                block[:] = _parse(texts, rows.separator, mark).reshape(block.shape)
        except ValueError:
            block[:] = np.inf
        return others

    cells = list(chain.from_iterable(in_parallel(read, range(0, len(values), step))))
    return values, [cells[index::n_others] for index in range(n_others)]


def _split(rows: Rows, is_band: Flags, part: range) -> tuple[list[str], list[str]]:
    """Return the band cells of each row as one text, and all the other cells in one list."""
    indices, separator = np.flatnonzero(is_band).tolist(), rows.separator
    before, after = indices[0], len(is_band) - 1 - indices[-1]
    together = before + len(indices) + after == len(is_band)
    bands, not_bands = is_band.tolist(), (~is_band).tolist()
    texts, others = [], []
    for row in part:
        line = rows.lines[row]
        if together and rows.is_plain(line):
            *first, rest = line.split(separator, before)
            text, *last = rest.rsplit(separator, after)
            others += first + last
        else:
            cells = rows.row(row, needed=indices[-1] + 1)
            text = rows.line_of(compress(cells, bands))
            others += compress(cells, not_bands)
        texts.append(text)
    return texts, others


def _parse(texts: list[str], separator: str, mark: str) -> Floats:
    # pandas has a cost for each column, so it is given all the cells as one long column.
    frame = pd.read_csv(
        io.BytesIO(separator.join([*texts, ""]).encode()),
        sep="\x1e",  # any mark that is not in the text
        lineterminator=separator,
        decimal=mark,
        header=None,
        names=["value"],
        index_col=False,
        dtype=float,
        na_values=_MISSING,
        keep_default_na=False,
        quoting=csv.QUOTE_NONE,
        skip_blank_lines=False,
        low_memory=False,
    )
    return frame.to_numpy()
