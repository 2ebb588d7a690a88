"""Headers of more than one row: units, band names or wavenumbers above or below the wavelengths."""

import re
from dataclasses import replace

import numpy as np

from napari_hsi.core.typing import Floats
from napari_hsi.io.tables.band_headers import (
    LONGEST_PLAIN_NM,
    SHORTEST_NM,
    BandColumns,
    band_families,
    with_unit,
)
from napari_hsi.io.tables.cells import counts_up, rough_numbers
from napari_hsi.io.tables.columns import heading_with_unit
from napari_hsi.io.tables.headings import (
    is_dash,
    names_band_numbers,
    names_quantity,
    names_wavelengths,
    names_widths,
    unit_in,
)
from napari_hsi.io.tables.rows import Rows

_MOST_EXTRA_ROWS = 4
_UNITS_ROW = re.compile(r"units?|einheit(en)?|unités?|[(\[].*[)\]]", re.IGNORECASE)


def with_one_header(rows: Rows) -> Rows:
    """Merge the rows that head a table of spectra into one."""
    rows = _with_names_from_above(rows)
    for extra in range(min(_MOST_EXTRA_ROWS, len(rows.lines) - 1)):
        header = _merged(rows, follows_another=extra > 0)
        if header is None:
            break
        rows = replace(rows, header=header, lines=rows.lines[1:], numbers=rows.numbers[1:])
    if unit_in(rows.header[0]) == "cm-1":
        return replace(rows, header=with_unit(rows.header, "cm-1"))
    return rows


def without_units_row(rows: Rows) -> Rows:
    """Move a lab sheet's row of units into the headings, as in "oil (%)"."""
    cells = [cell.strip() for cell in rows.row(0)]
    numbers = rough_numbers(cells)
    is_unnamed = is_dash(cells[0]) or _UNITS_ROW.fullmatch(cells[0])
    if len(rows.lines) < 2 or not is_unnamed or np.isfinite(numbers).any():
        return rows
    below = replace(rows, lines=rows.lines[1:], numbers=rows.numbers[1:])
    worded = below.columns(np.flatnonzero(np.isinf(numbers)).tolist())
    if not worded or any(np.isfinite(rough_numbers(column)).mean() > 0.5 for column in worded):
        return replace(below, header=list(map(heading_with_unit, rows.header, ["", *cells[1:]])))
    return rows


def _with_names_from_above(rows: Rows) -> Rows:
    """Take the columns' names from a row with one merged cell, "Reflectance", over the bands."""
    if len(rows.top) < 2 or rows.header[0] or not (families := rows.families):
        return rows
    first = families[0].indices[0]
    above = [cell.strip() for cell in rows.cells_of([*rows.top.values()][-2])]
    if len(above) <= first or not all(above[:first]) or (first < 2 and not above[first]):
        return rows
    names = [own or name for own, name in zip(rows.header[:first], above, strict=False)]
    return replace(rows, header=names + rows.header[first:])


def _merged(rows: Rows, *, follows_another: bool) -> list[str] | None:
    """Return the header with the first row merged in, or None if that row is a sample."""
    header, row = rows.header, [cell.strip() for cell in rows.row(0)]
    if all(map(is_dash, row)):
        return header
    upper = next(iter(rows.families), None)
    if upper is None or upper.counts_bands:
        lower = next(iter(band_families(row)), None)
        if lower is not None and _holds_the_wavelengths(rows, row, lower):
            return _joined(header, row, lower.indices, row)
    if upper is None:
        return None
    cells = [row[index] for index in upper.indices]
    beside = _beside(row, upper.indices)
    if _is_a_named_sample(cells, beside, upper):
        return None
    if all(map(unit_in, set(cells))):
        pairs = zip(header, row, strict=True)
        return _joined(
            header, row, upper.indices, [with_unit([a], unit_in(b))[0] for a, b in pairs]
        )
    if not any(cells):  # pandas gives the index's names a row of their own
        is_heading = follows_another and not any(_beside(header, upper.indices)[1:])
        return _joined(row, header, upper.indices, header) if is_heading else None
    words = set(cells) - {""}
    if all(map(names_quantity, words)) or any(map(names_widths, beside)):
        return _joined(header, row, upper.indices, header)
    numbers = rough_numbers(cells)
    if np.isinf(numbers).all():
        again = band_families(cells)
        if again and len(again[0].indices) == len(cells):
            numbers = again[0].numbers  # "Band 1", or "10000 cm-1"
        elif not any(beside) and beside:
            return _joined(header, row, upper.indices, header)
    if len(cells) > 1 and not upper.counts_bands and _same_bands(upper.numbers, numbers, beside):
        # Of two rows with the same bands, the one in nm is not rounded by a conversion.
        in_nm = numbers.min() >= SHORTEST_NM and numbers.max() <= LONGEST_PLAIN_NM
        is_better = in_nm and upper.numbers.max() > LONGEST_PLAIN_NM
        return _joined(header, row, upper.indices, row if is_better else header)
    is_unnamed = bool(beside) and all(not cell or names_band_numbers(cell) for cell in beside)
    has_words = np.isinf(rough_numbers(cells[:1])[0])
    if len(cells) > 2 and counts_up(numbers) and (is_unnamed or has_words):
        return _joined(header, row, upper.indices, header)
    return None


def _is_a_named_sample(cells: list[str], beside: list[str], bands: BandColumns) -> bool:
    """Tell the usual case from the row's first band alone, which is quick."""
    first = rough_numbers(cells[:1])
    if (
        not any(beside)
        or not np.isfinite(first[0])
        or _same_bands(bands.numbers[:1], first, beside)
    ):
        return False
    return not any(names_widths(cell) or names_band_numbers(cell) for cell in beside)


def _holds_the_wavelengths(rows: Rows, row: list[str], bands: BandColumns) -> bool:
    """Say whether a row under band names is their wavelengths, and not a rising spectrum."""
    if bands.counts_bands or not bands.could_be_bands or len(bands.indices) < 2:
        return False
    beside = _beside(row, bands.indices)
    if any(bands.units) or bands.prefix:
        return True
    following = rough_numbers(rows.row(1))
    if (np.abs(following[bands.indices] - bands.numbers) < 0.25 * bands.numbers).mean() > 0.8:
        return False
    if any(map(names_wavelengths, beside)):
        return True
    # A sample would have a name, where a header has a gap in one of its rows.
    pairs = zip(_beside(rows.header, bands.indices), beside, strict=True)
    if bands.numbers.min() < SHORTEST_NM or not all(not a or not b or a == b for a, b in pairs):
        return False
    words_over_numbers = np.isinf(rough_numbers(row)) & np.isfinite(following)
    if (beside and not any(beside)) or words_over_numbers.any():
        return True
    steps = np.abs(np.diff(bands.numbers))
    return len(steps) > 1 and bool(np.ptp(steps) < np.median(steps) / 4)


def _same_bands(upper: Floats, lower: Floats, beside: list[str]) -> bool:
    """Say whether two rows give the same bands in different units."""
    with np.errstate(all="ignore"):
        forms = [1e7 / upper, 1e4 / upper]
        # 0.4, 0.5 and 0.6 under 400, 500 and 600 could also be a sample's reflectance.
        if beside and (not any(beside) or any(map(names_wavelengths, beside))):
            forms += [upper * 1000, upper / 1000, upper]
        return any(np.allclose(lower, form, 2e-3, 0) for form in forms)


def _beside(cells: list[str], bands: list[int]) -> list[str]:
    taken = set(bands)
    return [cell for index, cell in enumerate(cells) if index not in taken]


def _joined(upper: list[str], lower: list[str], bands: list[int], chosen: list[str]) -> list[str]:
    """Head the bands as ``chosen`` does, and the other columns by the first name they have."""
    header = [one or other for one, other in zip(upper, lower, strict=True)]
    stated = next(filter(None, map(unit_in, _beside(chosen, bands))), None)
    for index, name in zip(bands, with_unit([chosen[p] for p in bands], stated), strict=True):
        header[index] = name
    return header
