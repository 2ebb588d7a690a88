"""Checks that data suit a model: the same wavelengths."""

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import WavelengthError
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.core.wording import listed
from napari_hsi.spectra.transform import Chain, Linear, Pick, Transform

TOLERANCE_NM = 0.5
"""Wavelengths may differ by this much, or by a quarter of the band spacing if that is less."""
LONGEST_BRIDGE = 3
"""This many neighbouring bad bands are interpolated when a model needs them."""


def match_bands(trained: Axis, needed: Indices, given: Axis) -> Transform:
    """Return the transform from spectra on ``given`` to the ``needed`` bands of ``trained``."""
    indices = band_indices(trained, needed, given)
    if given.good[indices].all():
        return Pick(indices)
    matrix, cameras = np.zeros((len(given), len(indices))), given.cameras()
    for output, index in enumerate(indices):
        own = next(bands for bands in cameras if index < bands.stop)
        good = own.start + np.flatnonzero(given.good[own])
        after = np.searchsorted(good, index)
        if given.good[index]:
            matrix[index, output] = 1
        elif 0 < after < len(good) and good[after] - good[after - 1] <= LONGEST_BRIDGE + 1:
            low, high = good[after - 1], good[after]
            matrix[[low, high], output] = np.array([high - index, index - low]) / (high - low)
        elif len(good) and good[0] - own.start <= LONGEST_BRIDGE and not after:
            matrix[good[0], output] = 1
        elif len(good) and after == len(good) and own.stop - 1 - good[-1] <= LONGEST_BRIDGE:
            matrix[good[-1], output] = 1
        else:
            raise WavelengthError(
                f"The model needs the band at {given.positions[index]:g}, which is a bad band in "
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


def _tolerance(axis: Axis) -> Floats:
    return np.minimum(axis.spacing() / 4, TOLERANCE_NM) + 1e-3


def band_indices(trained: Axis, needed: Indices, given: Axis) -> Indices:
    """Return the index on ``given`` of each ``needed`` band of ``trained``, good or bad."""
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
    indices = np.abs(wavelengths - wanted[:, None]).argmin(axis=1)
    far = np.flatnonzero(np.abs(wavelengths[indices] - wanted) > tolerance)
    if len(far):
        _refuse_missing_camera(trained, needed[far], given)
        raise WavelengthError(
            f"The model was trained on other wavelengths ({trained}) than the data have ({given}): "
            f"it needs {wanted[far[0]]:g} nm; the nearest is {wavelengths[indices[far[0]]]:g} nm. "
            "Resample with .hsi.resample(model.wavelengths) or classify --resample, or retrain."
        )
    return indices


def _refuse_missing_camera(trained: Axis, lacking: Indices, given: Axis) -> None:
    """Say what a model of fused data needs, if that is why bands are ``lacking``."""
    if len(cameras := trained.cameras()) < 2:
        return
    spans = [f"{own[0]:g}-{own[-1]:g} nm" for own in (trained.positions[c] for c in cameras)]
    needs = f"The model was trained on {len(cameras)} cameras fused ({listed(spans)})"
    wanted = trained.positions[lacking]
    outside = (wanted < given.positions[0]) | (wanted > given.positions[-1])
    if len(given.cameras()) < len(cameras) and outside.any():
        raise WavelengthError(
            f"{needs}, but these data have {given}. Give it both: hsi.fuse, --fuse-with, or "
            "Second camera on the Data page."
        )
    ends = [axis.positions[axis.cameras()[0].stop - 1] for axis in (trained, given)]
    if len(given.cameras()) > 1 and not outside.any() and abs(ends[0] - ends[1]) > TOLERANCE_NM:
        at = trained.positions[cameras[0].stop - 1 : cameras[1].start + 1].mean()
        raise WavelengthError(
            f"{needs}, but these data change camera after {ends[1]:g} nm. Fuse them with "
            f"join_at={at:g} or --join-at {at:g}; if the cameras are others, resample or retrain."
        )
