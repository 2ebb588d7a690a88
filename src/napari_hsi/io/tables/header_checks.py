"""Mistakes in a header that show only beside the values below it."""

import re

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Floats
from napari_hsi.io.tables.band_headers import BandColumns
from napari_hsi.io.tables.cells import MISSING_NUMBERS, counts_up, rough_numbers
from napari_hsi.io.tables.rows import Rows


def check_header(rows: Rows, bands: BandColumns, values: Floats) -> None:
    """Refuse a header that is a spectrum, or that leaves a band out."""
    if len(bands.indices) >= 4:
        _check_first_row_is_a_header(bands, values, rows.where)
        _check_no_band_lost_its_header(rows, bands, values)


def _check_first_row_is_a_header(bands: BandColumns, values: Floats, where: str) -> None:
    """Catch a file without a header, whose first spectrum could pass for wavelengths."""
    is_plain = bands.in_order and len(set(bands.numbers)) == len(bands.numbers)
    if bands.prefix or any(bands.units) or is_plain:
        return
    if (np.abs(values[0] - bands.numbers) < 0.25 * bands.numbers).mean() > 0.5:
        raise DataError(f"{where} starts with a spectrum. Add a header row that names each band.")


def _check_no_band_lost_its_header(rows: Rows, bands: BandColumns, values: Floats) -> None:
    """Catch a column that continues the spectra under a blank or mistyped wavelength."""
    reach, taken = 2.5 * np.median(np.abs(np.diff(bands.numbers))), set(bands.indices)
    for band, index in enumerate(bands.indices):
        for other in {index - 1, index + 1} - taken - {-1, len(rows.header)}:
            heading = rows.header[other]
            typed = re.search(r"\d{3,}", heading.replace("O", "0"))
            is_near = typed is not None and abs(float(typed[0]) - bands.numbers[band]) <= reach
            if not is_near and heading.lower() not in MISSING_NUMBERS:
                continue
            own = rough_numbers(rows.row(row)[other] for row in range(min(len(values), 20)))
            if np.allclose(own, values[: len(own), band], 0.25, 0) and not counts_up(own):
                raise DataError(
                    f"Beside {rows.header[index]}, {rows.where} seems to have a band that is "
                    f"headed {heading!r:.40}. Give it its wavelength, or a name if it is no band."
                )
