"""Wavelengths as files write them: in any unit, in none, or inside the names of bands."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import WavelengthError
from napari_hsi.core.typing import Floats
from napari_hsi.io.stored import Stored

LARGEST_MICROMETRES = 30.0
"""No camera records below 30 nm, and none that we read goes beyond 30 micrometres."""

LARGEST_METRES = 1e-4

_NANOMETRES_IN = {
    r"nm|nanomet(er|re)s?": 1.0,
    r"[uµμ]m|microns?|micromet(er|re)s?": 1e3,
    r"mm|millimet(er|re)s?": 1e6,
    r"cm|centimet(er|re)s?": 1e7,
    r"m|met(er|re)s?": 1e9,
    r"angstroms?": 0.1,
}
_WAVENUMBERS = r"wavenumbers?|cm\^?-1|1/cm"
_IN_NAME = re.compile(
    r"(?<![\d.])(\d{1,6}(?:[.,]\d{1,20})?) ?(nm|nanomet\w+|[uµμ]m|micromet\w+)(?![a-z])", re.I
)
_OPTICAL_NM = (100, 100_000)
CAMERA_NM = (300, 2600)
"""Without a unit, only numbers in this range are taken for wavelengths."""
YEARS = (1950, 2050)
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def length_in_nm(unit: str) -> float | None:
    """Return the size of a named unit of length."""
    unit = unit.strip().lower()
    return next((nm for names, nm in _NANOMETRES_IN.items() if re.fullmatch(names, unit)), None)


def to_nanometres(values: ArrayLike, unit: str | None) -> Floats:
    """Convert from a unit of length or from wavenumbers. Without a unit, the range decides."""
    numbers = np.asarray(values, float)
    with np.errstate(all="ignore"):
        if is_wavenumber(unit or ""):
            return 1e7 / numbers
        inferred = 1000 if numbers.max(initial=0) <= LARGEST_MICROMETRES else 1
        inferred = 10**9 if 0 < numbers.max(initial=0) < LARGEST_METRES else inferred
        factor = length_in_nm(unit or "") or inferred
        # Rounding takes away what binary fractions add, so that 0.55 gives exactly 550.
        return numbers if factor == 1 else np.round(numbers * factor, 8)


def is_wavenumber(unit: str) -> bool:
    """Say whether a unit is that of wavenumbers."""
    return bool(re.fullmatch(_WAVENUMBERS, unit.strip().lower()))


def numbers_in(name: str) -> list[float]:
    """Return the numbers in a name."""
    return [float(number) for number in NUMBER.findall(name)]


def wavelengths_in_names(names: Sequence[str], *, of_files: bool = False) -> Floats | None:
    """Return the nanometres in the names of bands: with a unit, or plainly not a count."""
    if (with_units := wavelengths_with_units(names)) is not None:
        return with_units
    bare = not of_files and all(re.fullmatch(r"\d+([.,]\d+)?", name.strip()) for name in names)
    rows = [numbers_in(name.replace(",", ".") if bare else name) for name in names]
    if len(rows) < 2 or len(set(map(len, rows))) > 1:
        return None
    for column in np.array(rows).T:
        whole = not (column % 1).any()
        if bare and not whole and column.max() < LARGEST_MICROMETRES:
            column = to_nanometres(column, "um")
        # ENVI keeps the names "Band 301", "Band 305"... in a subset.
        numbered = not of_files and f"Band {column[0]:g}" in names[0]
        counted = numbered or np.abs(np.diff(column)).min() <= 1
        if (
            _within(column, CAMERA_NM)
            and len(set(column)) > 0.9 * len(column)
            and not (whole and (_within(column, YEARS) or (counted and not bare)))
        ):
            return column
    return None


def _within(values: Floats, limits: tuple[int, int]) -> bool:
    return bool(limits[0] <= values.min() and values.max() <= limits[1])


def wavelengths_with_units(names: Sequence[str]) -> Floats | None:
    """Return the nanometres in names such as ``band 1 (418.24 Nanometers)``, if all have them."""
    found = [match for name in names if (match := _IN_NAME.search(name))]
    if not found or len(found) < len(names):
        return None
    return np.array([to_nanometres(float(m[1].replace(",", ".")), m[2]) for m in found])


def axis_of(stored: Stored, given: Floats | None = None) -> tuple[Axis, dict[str, str]]:
    """Return a file's axis in nm, and an attribute that names the unit if it was inferred."""
    size, band = stored.source.shape[0], stored.record.band if stored.record else None
    wavelengths, fwhm, note = _in_nanometres(stored)
    if given is not None:
        wavelengths, note = given, {}
    if fwhm is not None and (wavelengths is None or len(fwhm) != size):
        fwhm = None
    # A list that marks no band as bad says the same at any length.
    good = None if stored.good is None or stored.good.all() else stored.good
    camera = stored.record.camera if stored.record else stored.camera
    try:
        return Axis.make(size, wavelengths, band=band, good=good, fwhm=fwhm, camera=camera), note
    except WavelengthError as error:
        raise WavelengthError(f"{stored.files[0]}: {error} Correct the file's list.") from error


def _in_nanometres(stored: Stored) -> tuple[Floats | None, Floats | None, dict[str, str]]:
    values, fwhm, unit = stored.wavelengths, stored.fwhm, stored.unit.strip().lower()
    if values is None or unit == "index" or not values.any():
        return None, None, {}
    if stored.record is not None and unit in ("nm", "nanometers"):
        return values, fwhm, {}
    if values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values))):
        return None, None, {}
    with np.errstate(all="ignore"):
        if is_wavenumber(unit):
            matched = fwhm is not None and len(fwhm) == len(values)
            return 1e7 / values, 1e7 * np.asarray(fwhm) / values**2 if matched else None, {}
        if unit in ("ghz", "mhz"):
            return 299_792_458 * (1 if unit == "ghz" else 1e3) / values, None, {}
        factor, note = length_in_nm(unit), {}
        if factor is None or not _OPTICAL_NM[0] <= factor * values.max() <= _OPTICAL_NM[1]:
            name = "nanometres" if values.max() >= _OPTICAL_NM[0] else "micrometres"
            name = "metres" if values.max() < LARGEST_METRES else name
            factor, note = length_in_nm(name) or 1.0, {"inferred_unit": name}
        if factor == 1:
            return values, fwhm, note
        return (factor * values).round(8), None if fwhm is None else factor * fwhm, note
