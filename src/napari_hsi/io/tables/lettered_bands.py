"""Bands that are headed by letters or colours, for which the user gives the wavelengths."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from napari_hsi.core.errors import DataError, WavelengthError, some_of
from napari_hsi.io.tables.cells import rough_numbers, spelling
from napari_hsi.io.tables.columns import NAME_COLUMN
from napari_hsi.io.tables.rows import Rows
from napari_hsi.io.wavelength_lists import parse_wavelengths

_LETTERS = re.compile(r"(?:(?:band|channel|ch)[_.-]?)?([a-z]{1,3})")
_COLOUR = re.compile(
    r"(?:uv|violet|coastal|blue|cyan|green|yellow|orange|red|(?:far|deep)[_-]?red|red[_-]?edge"
    r"|re|n?ir|swir|[rgb](?!\d))[_-]?\d?"
)
_SAMPLE = 50


def with_numbered_bands(rows: Rows, wavelengths: Any, roles: Collection[str | None]) -> Rows:
    """Head the bands band_1, band_2 and so on, unless the header has numbered bands already.

    ``roles`` are columns that are no bands. A range such as 450-870 fits any number of columns,
    so it is only applied to a run of letters or to colours.
    """
    families = rows.families
    if families and not (families[0].counts_bands and len(families[0].indices) < 4):
        return rows
    names = _numeric_columns(rows, {"label", "group", *map(spelling, filter(None, roles))})
    colours = [index for index, name in names.items() if _COLOUR.fullmatch(name)]
    if families and not set(families[0].indices) < set(colours):
        return rows
    letters = {p: found[1] for p, name in names.items() if (found := _LETTERS.fullmatch(name))}
    single = [index for index, letter in letters.items() if len(letter) == 1]
    run = _longest_run(letters)
    likely = max(run, colours, key=len)
    is_open = _fits(wavelengths, 2) and _fits(wavelengths, 3)
    if is_open:
        beside = {min(likely, default=0) - 1, max(likely, default=0) + 1}
        choices = [likely] if len(likely) > 1 and beside.isdisjoint(single) else []
    else:
        choices = [likely, single, list(letters), list(names)]
    for indices in choices:
        if indices and _fits(wavelengths, len(indices)):
            header = list(rows.header)
            for number, index in enumerate(indices, 1):
                header[index] = f"band_{number}"
            return replace(rows, header=header)
    raise DataError(
        f"It is not clear which columns of {rows.where} the wavelengths belong to: {len(names)} "
        f"hold numbers ({some_of([rows.header[index] for index in names])}). Give one wavelength "
        "for each of them, or head the bands band_1, band_2 and so on."
    )


def _numeric_columns(rows: Rows, reserved: set[str]) -> dict[int, str]:
    columns = replace(rows, lines=rows.lines[:_SAMPLE]).columns()
    found = {}
    for index, (name, cells) in enumerate(zip(map(spelling, rows.header), columns, strict=True)):
        is_numeric = np.isinf(rough_numbers(cells)).mean() <= 0.5
        if is_numeric and name and name not in reserved and not NAME_COLUMN.fullmatch(name):
            found[index] = name
    return found


def _longest_run(letters: dict[int, str]) -> list[int]:
    """Return the most neighbours that are lettered as a spreadsheet's columns: Y, Z, AA."""

    def offset(index: int) -> int:
        return index - sum(26**n * (ord(x) - 96) for n, x in enumerate(reversed(letters[index])))

    return max((list(run) for _, run in groupby(letters, offset)), key=len, default=[])


def _fits(wavelengths: Any, n_bands: int) -> bool:
    with suppress(WavelengthError):
        parse_wavelengths(wavelengths, n_bands)
        return True
    return False
