"""Spectral indices of cubes and tables, by name or by formula."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import map_spectra
from napari_hsi.core.cube import as_cube, image_like, is_table, name_of, other_coords
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import DataError, WavelengthError
from napari_hsi.core.kinds import are_fractions, are_whole, kind_of
from napari_hsi.core.lazy import source_of
from napari_hsi.core.sampling import with_check
from napari_hsi.core.table import as_table
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.spectra.formula import Band, Formula, Span, Term, parse_formula
from napari_hsi.spectra.history import History, describe
from napari_hsi.spectra.index_catalogue import BROAD_BAND_INDICES, BROAD_BANDS, INDICES
from napari_hsi.spectra.plausibility import absorption_bands, peaks_where_absorbed

TOLERANCE_NM = 10.0
WIDEST_TOLERANCE_NM = 25.0
LARGEST_PERCENT = 150
MOST_BROAD_BANDS = 12
"""A camera with no more bands than this is multispectral."""
_CALIBRATE = "Calibrate it with a white reference (.hsi.calibrate() or --white)"
_REMEDIES = {
    "counts": f"{_CALIBRATE} or, if it is reflectance, give its scale (scale= or --scale).",
    "radiance": f"{_CALIBRATE} or a panel in the scene.",
    "absorbance": "Convert it first: reflectance is 10 ** -absorbance.",
}


@checked
def index(data: xr.DataArray, name_or_formula: str) -> xr.DataArray:
    """Compute a spectral index, reading only the bands that it needs.

    A named index is defined on reflectance, and is refused for anything known to be otherwise. A
    formula runs on any values.

    Parameters
    ----------
    name_or_formula
        A name from `available_indices`, in any case, or a formula such as ``"(R800 - R670) / (R800
        + R670)"``.

    Returns
    -------
    xarray.DataArray
        A lazy (y, x) image, or a value for each sample; NaN where the formula has no finite value.
        The attribute ``bands_used`` holds the wavelengths that were read.

    Notes
    -----
    An index is refused if two of its wavelengths would fall on one band. A formula is parsed, never
    run as code, and may have 2,000 characters and 50 levels of nesting.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> cube.hsi.index("NDVI").dims
    ('y', 'x')
    >>> table.hsi.index("R800 / R670").dims
    ('sample',)
    """
    data = as_table(data) if is_table(data) else as_cube(data)
    data, bands, function = checked_index(data, name_or_formula)
    name = index_name(name_or_formula)
    if is_table(data):
        values = function(np.asarray(data.data[:, bands], np.float32))
        result = xr.DataArray(values, other_coords(data), ("sample",), name or "index")
    else:
        result = image_like(data, map_spectra(function, data, bands), name or "index")
    return result.assign_attrs(
        formula=INDICES[name].formula if name else name_or_formula.strip(),
        bands_used=Axis.of(data).positions[bands].tolist(),
    )


def checked_index(
    data: xr.DataArray, name_or_formula: str
) -> tuple[xr.DataArray, Indices, Callable[[Floats], Floats]]:
    """As ``index_function``, once the data are seen to suit the index. Read those it returns."""
    bands, function = index_function(Axis.of(data), name_or_formula)
    if not is_table(data) and source_of(data) is not None:
        marked = with_empty_bands_marked(data, bands)
        if marked is not data:
            data, (bands, function) = marked, index_function(Axis.of(marked), name_or_formula)
    if (name := index_name(name_or_formula)) is not None:
        data = _checked_for(name, data, bands, function)
    return data, bands, function


def index_function(axis: Axis, name_or_formula: str) -> tuple[Indices, Callable[[Floats], Floats]]:
    """Return the indices of the bands to read, in order, and the index of (pixel, band) rows."""
    formula = check_formula(name_or_formula)
    purpose = index_name(name_or_formula) or "The formula"
    indices = {term: _indices(term, axis, purpose) for term in formula.terms}
    _refuse_shared_bands(indices, axis, purpose)
    bands = np.unique(np.concatenate(list(indices.values())))
    columns: dict[Term, Indices] = {
        term: np.searchsorted(bands, found) for term, found in indices.items()
    }
    return bands, _IndexOfRows(formula, columns)


def check_formula(text: str) -> Formula:
    """Parse the name of an index or a formula, raising ``RecipeError`` if it is neither."""
    return parse_formula(text, {name: known.formula for name, known in INDICES.items()})


@checked
def available_indices(axis: xr.DataArray | Axis) -> list[str]:
    """List the spectral indices that a cube or a table has the bands for.

    Parameters
    ----------
    axis
        A cube or a table.

    Returns
    -------
    list of str
        The names, for ``cube.hsi.index``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> "NDVI" in hsi.available_indices(cube)
    True
    """
    axis = axis if isinstance(axis, Axis) else Axis.of(axis)
    names = []
    for name in INDICES:
        try:
            index_function(axis, name)
        except WavelengthError:
            continue
        names.append(name)
    return names


def nearest_band(axis: Axis, wavelength: float, purpose: str) -> int:
    """Return the index of the good band that stands for a wavelength.

    It may be 10 nm away or, on a coarse camera, half a band's spacing or width, up to 25 nm.
    """
    distance = np.abs(axis.require_wavelengths(purpose) - wavelength)
    if not axis.good.any():
        raise WavelengthError(f"{purpose} needs good bands, and all {len(axis)} are marked bad.")
    number = np.where(axis.good, distance, np.inf).argmin()
    width = np.fmax(axis.spacing()[number], 0 if axis.fwhm is None else axis.fwhm[number])
    tolerance = float(np.clip(width / 2, TOLERANCE_NM, WIDEST_TOLERANCE_NM))
    return axis.nearest(wavelength, purpose, tolerance=tolerance)


@dataclass(frozen=True, eq=False)
class _IndexOfRows:
    formula: Formula
    columns: dict[Term, Indices]

    def __call__(self, rows: Floats) -> Floats:
        def value_of(term: Term) -> Floats:
            if isinstance(term, Span):
                return getattr(rows[:, self.columns[term]], term.summary)(axis=1)
            return rows[:, self.columns[term][0]]

        return self.formula.evaluate(value_of)


def _checked_for(
    name: str, data: xr.DataArray, bands: Indices, function: Callable[[Floats], Floats]
) -> xr.DataArray:
    """Refuse values on which a published index would not have its published meaning."""
    lead, kind = f"{name} needs reflectance, but {name_of(data, 'the input')}", kind_of(data)
    if changed := tuple(step for step in History.of(data).steps if not step.keeps_kind):
        raise DataError(f"{lead} has been through {describe(changed)}. Take the index before that.")
    if kind is not None and kind != "reflectance":
        raise DataError(
            f"{lead} holds {kind}. {_REMEDIES[kind]} To use the values as they are, give the "
            f"formula: {INDICES[name].formula}."
        )
    if kind is None:
        data = _checked_for_kind(name, lead, data, bands)
    trial = np.random.default_rng(0).uniform(0.2, 0.8, (4, len(bands)))
    if np.allclose(function(trial), function(100 * trial), 1e-3, equal_nan=True):
        return data

    def check_scale(sample: Floats) -> None:
        if np.isfinite(sample).any() and not are_fractions(sample):
            raise DataError(
                f"{lead} has values of up to {np.nanmax(sample):.3g}, not from 0 to 1. Give their "
                "scale on opening (scale= or --scale; 100 for percent)."
            )

    return _with_check(data, bands, check_scale)


def _checked_for_kind(name: str, lead: str, data: xr.DataArray, bands: Indices) -> xr.DataArray:
    """Refuse values of no stated kind that are plainly counts or absorbance."""
    pair = absorption_bands(Axis.of(data))
    read = np.union1d(bands, pair)

    def check(sample: Floats) -> None:
        if len(pair) and peaks_where_absorbed(sample[:, np.searchsorted(read, pair)]):
            kind = "absorbance"
        elif data.dtype.kind == "f" and are_whole(sample) and (sample > LARGEST_PERCENT).any():
            kind = "counts"
        else:
            return
        raise DataError(
            f"{lead} seems to hold {kind}. {_REMEDIES[kind]} To use the values as they are, say "
            f"kind='reflectance' on opening, or give the formula: {INDICES[name].formula}."
        )

    return _with_check(data, read, check)


def _with_check(
    data: xr.DataArray, bands: Indices, check: Callable[[Floats], None]
) -> xr.DataArray:
    if not is_table(data):
        return with_check(data, bands, check)
    check(np.asarray(data.data[:: len(data) // 512 + 1][:, bands], float))
    return data


def index_name(text: str) -> str | None:
    """Return how the catalogue spells an index, or None for a formula."""
    return next((name for name in INDICES if name.lower() == text.strip().lower()), None)


def _indices(term: Term, axis: Axis, purpose: str) -> Indices:
    if isinstance(term, Band):
        return np.array([_index(term, axis, purpose)])
    for end in (term.first, term.last):
        _index(end, axis, purpose)
    positions = axis.band if term.first.is_number else axis.positions
    inside = axis.good & (positions >= term.first.value) & (positions <= term.last.value)
    if not inside.any():
        raise WavelengthError(
            f"{purpose} needs a good band within {term.first}:{term.last}, and the data "
            f"({axis}) have none there. Widen the range."
        )
    return np.flatnonzero(inside)


def _index(band: Band, axis: Axis, purpose: str) -> int:
    if not band.is_number:
        broad = _broad_band(axis, band.value) if purpose in BROAD_BAND_INDICES else None
        return nearest_band(axis, band.value, purpose) if broad is None else broad
    found = np.flatnonzero(axis.band == band.value)
    if not len(found):
        raise WavelengthError(
            f"{purpose} needs band {band.value:g}, which is not among the {len(axis)} bands of "
            f"the data, numbered {axis.band.min()} to {axis.band.max()}."
        )
    if not axis.good[found[0]]:
        raise WavelengthError(f"{purpose} needs band {band.value:g}, which is marked bad.")
    return int(found[0])


def _broad_band(axis: Axis, wavelength: float) -> int | None:
    """Return a multispectral camera's nearest band of the same colour, if it has one."""
    if len(axis) > MOST_BROAD_BANDS or axis.wavelengths is None:
        return None
    low, high = next(ends for ends in BROAD_BANDS.values() if ends[0] <= wavelength <= ends[1])
    inside = np.flatnonzero(axis.good & (axis.wavelengths >= low) & (axis.wavelengths <= high))
    return min(inside.tolist(), key=lambda n: abs(axis.positions[n] - wavelength), default=None)


def _refuse_shared_bands(indices: dict[Term, Indices], axis: Axis, purpose: str) -> None:
    first_user: dict[int, Band] = {}
    for term, (number, *_) in indices.items():
        if isinstance(term, Band) and not term.is_number:
            other = first_user.setdefault(number, term)
            if other != term:
                raise WavelengthError(
                    f"{purpose} needs separate bands at {other.value:g} and {term.value:g} nm, but "
                    f"the nearest to both is at {axis.positions[number]:g} nm. "
                    "Use wavelengths that lie further apart."
                )
