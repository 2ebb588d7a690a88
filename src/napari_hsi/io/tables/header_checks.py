"""Mistakes in a header that show only beside the values below it."""

import re

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Floats
from napari_hsi.io.tables.band_headers import BandColumns
from napari_hsi.io.tables.cells import MISSING_NUMBERS, counts_up, rough_numbers
from napari_hsi.io.tables.rows import Rows


def check_header(rows: Rows, bands: BandColumns, values: Floats) -> list[str]:
    """Refuse a header that is a spectrum, or that leaves a band out. Return notes if it may."""
    if len(bands.indices) >= 4:
        _check_first_row_is_a_header(bands, values, rows.where)
    _check_no_band_lost_its_header(rows, bands, values)
    return _notes_on_blank_headings(rows, bands, values)


def _check_first_row_is_a_header(bands: BandColumns, values: Floats, where: str) -> None:
    """Catch a file without a header, whose first spectrum could pass for wavelengths."""
    is_plain = bands.in_order and len(set(bands.numbers)) == len(bands.numbers)
    if bands.prefix or any(bands.units) or is_plain:
        return
    if (np.abs(values[0] - bands.numbers) < 0.25 * bands.numbers).mean() > 0.5:
        raise DataError(f"{where} starts with a spectrum. Add a header row that names each band.")


def _check_no_band_lost_its_header(rows: Rows, bands: BandColumns, values: Floats) -> None:
    """Catch a column that continues the spectra under a blank or mistyped wavelength."""
    steps, taken = np.abs(np.diff(bands.numbers)), set(bands.indices)
    reach = 2.5 * np.median(steps) if len(steps) else 0
    for band, index in enumerate(bands.indices):
        for other in {index - 1, index + 1} - taken - {-1, len(rows.header)}:
            heading = rows.header[other]
            typed = re.search(r"\d{3,}", heading.replace("O", "0"))
            is_near = typed is not None and abs(float(typed[0]) - bands.numbers[band]) <= reach
            if not is_near and not _is_blank(heading):
                continue
            own = _first_numbers(rows, other, len(values))
            # Among a few bands, neighbours may differ by any amount.
            is_among = _is_blank(heading) and min(taken) < other < max(taken) and _are_numbers(own)
            if is_among or (
                np.allclose(own, values[: len(own), band], 0.25, 0) and not counts_up(own)
            ):
                raise DataError(
                    f"Beside {rows.header[index]}, {rows.where} seems to have a band that is "
                    f"headed {heading!r:.40}. Give it its wavelength, or a name if it is no band."
                )


def _notes_on_blank_headings(rows: Rows, bands: BandColumns, values: Floats) -> list[str]:
    """Name a column of numbers at either end of the bands, which may be one of them or not."""
    notes = []
    for index, other in (
        (bands.indices[0], bands.indices[0] - 1),
        (bands.indices[-1], bands.indices[-1] + 1),
    ):
        if not 0 <= other < len(rows.header) or not _is_blank(rows.header[other]):
            continue
        own = _first_numbers(rows, other, len(values))
        if not _are_numbers(own) or counts_up(own):
            continue
        # Whole numbers beside fractions number the rows.
        if np.nansum(own % 1) or not np.nansum(values[: len(own)] % 1):
            notes.append(
                f"Beside {rows.header[index]}, {rows.where} has numbers with no heading, which "
                "are not used as a band. If they are one, give it its wavelength."
            )
    return notes


def _is_blank(heading: str) -> bool:
    return heading.strip().lower() in MISSING_NUMBERS or bool(
        re.fullmatch(r"Unnamed: \d+", heading)
    )


def _first_numbers(rows: Rows, column: int, count: int) -> Floats:
    return rough_numbers(rows.row(row)[column] for row in range(min(count, 20)))


def _are_numbers(cells: Floats) -> bool:
    return bool(np.isfinite(cells).any() and not np.isinf(cells).any())
