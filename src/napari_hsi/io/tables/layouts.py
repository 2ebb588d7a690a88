"""Bringing any layout of spectra into one: a single header row, and then a row for each sample."""

from collections import Counter

import numpy as np

from napari_hsi.core.errors import DataError, HsiError
from napari_hsi.core.typing import Floats
from napari_hsi.io.tables.band_headers import SHORTEST_NM, BandColumns, band_families
from napari_hsi.io.tables.cells import rough_numbers, spelling
from napari_hsi.io.tables.columns import NAME_COLUMN
from napari_hsi.io.tables.header_rows import with_one_header
from napari_hsi.io.tables.headings import names_band_numbers, names_wavelengths
from napari_hsi.io.tables.rows import Rows
from napari_hsi.io.tables.transposed import bands_down, transposed

_PROBE_ROWS, _PROBE_COLUMNS = 300, 50
_SMOOTH = 0.15


def one_sample_a_row(rows: Rows, name: str, *, may_be_lettered: bool = False) -> Rows:
    """Return the table in the usual layout. A column of values without a heading gets ``name``."""
    column = _wavelength_column(rows, may_be_lettered)
    return with_one_header(rows) if column is None else transposed(rows, column, name)


def holds_spectra(rows: Rows) -> bool:
    """Say whether a workbook's sheet has bands in either direction."""
    try:
        return bool(rows.families or one_sample_a_row(rows, "").families)
    except HsiError:
        return False


def _wavelength_column(rows: Rows, may_be_lettered: bool) -> int | None:
    """Return the column that the wavelengths run down, if they do."""
    across = next(iter(rows.families), None)
    is_a_setting = "unit" in rows.header[0].lower()  # as in a preamble's "XUNITS, nm"
    reach = 1 if _are_wavelengths(across) or is_a_setting else _PROBE_COLUMNS
    named = [index for index, name in enumerate(rows.header[:reach]) if names_wavelengths(name)]
    column = named[0] if named else 0
    heading = rows.header[column]
    is_other_word = bool(heading) and column not in named and not band_families([heading])
    if is_other_word and _are_wavelengths(across):
        return None
    lines = [*rows.top.values(), *rows.lines[:_PROBE_ROWS]]
    cells, down = bands_down(rows, lines, column)
    if down is None or 2 * len(down.indices) < len(cells) - down.indices[0]:
        return None
    above = cells[len(rows.top) - 1 : down.indices[0]]
    if down.counts_bands:
        is_numbered = names_band_numbers(heading) or column in named
        return (
            column if is_numbered and down.in_order and not (across and across.is_usual) else None
        )
    is_named = all(down.units) or any(map(names_wavelengths, above))
    if is_named and down.in_range and not _are_wavelengths(across):
        return column
    if not down.could_be_bands or (may_be_lettered and is_other_word and across is None):
        return None
    if not is_named and _can_only_be_wavelengths(down, across, above):
        return column
    if across and across.prefix and across.is_usual:
        return None
    beside = slice(column + 1, column + _PROBE_COLUMNS)
    downward, sideways = _roughness([rows.cells_of(lines[p])[beside] for p in down.indices])
    if downward < min(_SMOOTH, sideways / 3):
        return column
    if is_named and not sideways < min(_SMOOTH, downward / 3):
        raise DataError(
            f"Both the first row and the first column of {rows.where} could be wavelengths. If "
            "each row is a sample, head the first column 'sample'. If each column is one, give "
            "the samples names that are not numbers."
        )
    return None


def _are_wavelengths(bands: BandColumns | None) -> bool:
    if bands is None or len(bands.indices) < 2:
        return False
    return bands.is_usual and bands.could_be_bands and not bands.counts_bands


def _can_only_be_wavelengths(
    down: BandColumns, across: BandColumns | None, above: list[str]
) -> bool:
    """Judge a column that is not called wavelengths. ``above`` are its cells over the numbers."""
    steps = np.abs(np.diff(down.numbers))
    is_even = len(steps) > 1 and np.ptp(steps) < np.median(steps)
    in_nm = down.numbers.min() >= SHORTEST_NM
    no_bands_across = across is None or not across.could_be_bands
    if not above:  # there is no header, unless the first row is one
        no_bands_across |= across is not None and across.counts_bands and in_nm
        return no_bands_across or bool(is_even and len(steps) > 2)
    # Plots and years rise evenly too, but by one.
    could_be_names = NAME_COLUMN.fullmatch(spelling(above[0])) or np.median(steps) == 1
    has_labels = len(above) > 1 or not above[0]
    return bool(no_bands_across and in_nm and (has_labels or (is_even and not could_be_names)))


def _roughness(sample: list[list[str]]) -> tuple[float, float]:
    """Compare neighbours down and across with the spread: near 0 is smooth, and 1 is unrelated."""
    width = Counter(map(len, sample)).most_common(1)[0][0]
    values = np.array([rough_numbers(cells) for cells in sample if len(cells) == width])
    values[np.isinf(values)] = np.nan
    values = values[~np.isnan(values).all(axis=1)][:, ~np.isnan(values).all(axis=0)]

    def down(numbers: Floats) -> float:
        if len(numbers) < 3:
            return 1.0
        steps, spread = np.nansum(np.diff(numbers, axis=0) ** 2), np.nanvar(numbers, axis=0).sum()
        return float(steps / (2 * len(numbers) * spread)) if spread else 1.0

    with np.errstate(all="ignore"):
        return down(values), down(values.T)
