"""Checks that data suit a model: the same wavelengths, and the same kind and size of values."""

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, WavelengthError
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.spectra.transform import Chain, Linear, Pick, Transform

TOLERANCE_NM = 0.5
"""Wavelengths may differ by this much, or by a quarter of the band spacing if that is less."""
LONGEST_BRIDGE = 3
"""This many neighbouring bad bands are interpolated when a model needs them."""
LEVEL_FACTOR = 20


def match_bands(trained: Axis, needed: Indices, given: Axis) -> Transform:
    """Return the transform from spectra on ``given`` to the ``needed`` bands of ``trained``."""
    places = _places(trained, needed, given)
    if given.good[places].all():
        return Pick(places)
    good, matrix = given.good_bands, np.zeros((len(given), len(places)))
    for output, place in enumerate(places):
        after = np.searchsorted(good, place)
        if given.good[place]:
            matrix[place, output] = 1
        elif 0 < after < len(good) and good[after] - good[after - 1] <= LONGEST_BRIDGE + 1:
            low, high = good[after - 1], good[after]
            matrix[[low, high], output] = np.array([high - place, place - low]) / (high - low)
        else:
            raise WavelengthError(
                f"The model needs the band at {given.positions[place]:g}, which is a bad band in "
                "these data. Train with a crop or drop-bad-bands step that leaves it out."
            )
    return Chain((Linear(matrix),))


def same_wavelengths(one: Axis, other: Axis) -> bool:
    """Say whether two axes have the same bands, within the tolerance."""
    if one.wavelengths is None or other.wavelengths is None or len(one) != len(other):
        return one.wavelengths is other.wavelengths and np.array_equal(one.band, other.band)
    if np.array_equal(one.wavelengths, other.wavelengths):
        return True
    return bool((np.abs(one.wavelengths - other.wavelengths) <= _tolerance(one)).all())


def check_kind(trained: str | None, given: str | None, name: str) -> None:
    """Refuse counts for a model of reflectance, and the reverse."""
    if trained and given and trained != given:
        remedy = (
            "Calibrate it first (.hsi.calibrate() or --white), or give the scale of its values."
            if trained == "reflectance"
            else "Give it the raw counts, or train on calibrated data."
        )
        raise DataError(f"The model was trained on {trained}, but {name} holds {given}. {remedy}")


def level_range(rows: Floats) -> tuple[float, float]:
    """Return the mean size of the darkest and of the brightest spectrum."""
    levels = np.abs(rows).mean(axis=1)
    return float(levels.min()), float(levels.max())


def check_level(trained: tuple[float, float], rows: Floats, *, also_low: bool) -> None:
    """Refuse values on another scale than in training: files often do not say what they hold."""
    levels = np.abs(rows[:: max(len(rows) // 16, 1)]).mean(axis=1)
    levels = levels[levels > 0]
    if not len(levels):
        return
    too_low = also_low and levels.max() * LEVEL_FACTOR < trained[0]
    if too_low or levels.min() > LEVEL_FACTOR * trained[1]:
        raise DataError(
            f"The values are about {np.median(levels):.3g}, but the model was trained on values of "
            f"{trained[0]:.3g} to {trained[1]:.3g}. Are they counts, percent or reflectance? "
            "Calibrate them, or give their scale (scale= or --scale)."
        )


def _tolerance(axis: Axis) -> Floats:
    return np.minimum(axis.spacing() / 4, TOLERANCE_NM) + 1e-3


def _places(trained: Axis, needed: Indices, given: Axis) -> Indices:
    if trained.wavelengths is None:
        cut_from_a_file = trained.band.max() > len(trained)
        if np.isin(trained.band[needed], given.band).all() and (
            cut_from_a_file or len(given) == len(trained)
        ):
            return np.abs(given.band - trained.band[needed, None]).argmin(axis=1)
        raise WavelengthError(f"The model was trained on {trained}, but the data have {given}.")
    wavelengths = given.require_wavelengths(f"A model of {trained}")
    wanted = trained.wavelengths[needed]
    tolerance = _tolerance(trained)[needed]
    if same_wavelengths(trained, given):
        return needed
    places = np.abs(wavelengths - wanted[:, None]).argmin(axis=1)
    far = np.flatnonzero(np.abs(wavelengths[places] - wanted) > tolerance)
    if len(far):
        raise WavelengthError(
            f"The model was trained on other wavelengths ({trained}) than the data have ({given}): "
            f"it needs {wanted[far[0]]:g} nm; the nearest is {wavelengths[places[far[0]]]:g} nm. "
            "Resample with .hsi.resample(model.wavelengths) or classify --resample, or retrain."
        )
    return places
