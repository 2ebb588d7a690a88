"""Colour pictures of a cube, from three of its bands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import Block, map_blocks
from napari_hsi.core.cube import as_cube, image_like
from napari_hsi.core.errors import DataError, WavelengthError, choices
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.lazy import source_of
from napari_hsi.core.sampling import sample_spectra
from napari_hsi.core.source import strips, to_slice
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.spectra.indices import nearest_band

COMPOSITES = {
    "natural": (640.0, 550.0, 460.0),
    "infrared": (800.0, 650.0, 550.0),
    "swir": (1650.0, 1100.0, 2200.0),
}
SAMPLE_SIZE = 20_000
PERCENTILES = (0.5, 99.5)
GAMMA = 0.6
"""Lifts the dark tones, where a plant on black cloth has most of its detail."""

_FURTHEST_NM = 60.0
_PANEL_REFLECTANCE = 0.8
_DIMMEST_WHITE = 0.15
"""Keeps a seedling that is too small to move the percentiles from burning out."""

Which = str | Sequence[float]


@checked
def composite(
    cube: xr.DataArray, wavelengths: Which = "natural", *, step: int = 1, stretch: bool = True
) -> xr.DataArray:
    """Make a colour picture of three bands. Only those are read.

    Parameters
    ----------
    wavelengths
        "natural", "infrared", "swir", or the red, green and blue wavelengths in nm (band numbers
        for a cube without wavelengths).
    step
        Use every ``step``-th row and column. Every step gets the same stretch.
    stretch
        Scale to 0..1 for display, with no data black. This reads a sample of pixels now.
        Without it the values are the cube's own.

    Returns
    -------
    xarray.DataArray
        A lazy float32 (y, x, rgb) picture.

    Notes
    -----
    The named composites are 640, 550 and 460 nm ("natural"); 800, 650 and 550 nm ("infrared"); and
    1650, 1100 and 2200 nm ("swir"). A cube that lacks them gets three bands of its own, which
    ``bands_used`` lists. The stretch runs from the 0.5th to the 99.5th percentile with a gamma of
    0.6. Named composites of reflectance use one scale for all three, so colours stay true.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> cube.hsi.composite("infrared").shape
    (48, 64, 3)
    """
    cube = as_cube(cube)
    if not isinstance(step, int | np.integer) or step < 1:
        raise DataError(f"step is a whole number of pixels, 1 or more, not {step!r}.")
    axis = Axis.of(cube)
    bands = composite_bands(axis, wavelengths)
    limits = None
    if stretch:
        in_colour = isinstance(wavelengths, str) or is_true_to("natural", axis.positions[bands])
        one_scale = in_colour and kind_of(cube) == "reflectance"
        limits = _common_limits(cube, bands) if one_scale else contrast_limits(cube, bands)
    if step > 1:
        cube = cube[:, *(to_slice(range(0, size, step)) for size in cube.shape[1:])]
    cube, indices = _narrowed(cube, bands)
    layers = map_blocks(_Painter(indices, limits), cube, dtype=np.float32, layers=3)
    picture = image_like(cube, layers, "composite", rgb=["red", "green", "blue"])
    return picture.transpose("y", "x", "rgb").assign_attrs(
        bands_used=axis.positions[bands].tolist()
    )


def composite_bands(axis: Axis, which: Which = "natural") -> Indices:
    """Return the indices of the red, green and blue bands.

    A named composite always succeeds: data that lack its wavelengths get the SWIR composite, or
    else three bands spread over the good ones. Wavelengths that are given must be there.
    """
    if not isinstance(which, str):
        return _given_bands(axis, which)
    if which.lower() not in COMPOSITES:
        raise DataError(f"There is no composite {which!r}. {choices(which, COMPOSITES)}")
    usable = axis.good_bands if axis.good.any() else np.arange(len(axis))
    if axis.wavelengths is not None:
        for name in (which.lower(), "swir"):
            distance = np.abs(axis.wavelengths[usable, None] - COMPOSITES[name])
            if distance.min(axis=0).max() <= _FURTHEST_NM:
                return usable[distance.argmin(axis=0)]
    return usable[np.round(np.array([0.8, 0.5, 0.2]) * (len(usable) - 1)).astype(int)]


def contrast_limits(cube: xr.DataArray, bands: Indices | Sequence[int]) -> Floats:
    """Return a (low, high) row for each of the bands, from a seeded sample that is read now.

    High is always above low, even for a flat or empty band.
    """
    return _limits(_sample(as_cube(cube), np.asarray(bands)))


def _narrowed(cube: xr.DataArray, bands: Indices) -> tuple[xr.DataArray, Indices]:
    """Where only dask can compute the cube, let it skip the chunks that hold none of the bands."""
    if source_of(cube) is not None:
        return cube, bands
    distinct, indices = np.unique(bands, return_inverse=True)
    return cube[distinct], indices


def _sample(cube: xr.DataArray, bands: Indices) -> Floats:
    cube, indices = _narrowed(cube, bands)
    distinct, order = np.unique(indices, return_inverse=True)
    return sample_spectra(cube, SAMPLE_SIZE, distinct)[:, order].astype(float)


def _limits(sample: Floats) -> Floats:
    if not len(sample):
        return np.tile([0.0, 1.0], (sample.shape[1], 1))
    low, high = np.percentile(sample, PERCENTILES, axis=0)
    high = np.where(high > low, high, sample.max(axis=0))
    high = np.where(high > low, high, low + np.maximum(np.abs(low), 1))
    return np.column_stack([low, high])


def _common_limits(cube: xr.DataArray, bands: Indices) -> Floats:
    """Return one scale for all three bands of reflectance, so that grey cloth stays grey."""
    sample = _sample(cube, bands)
    # A white panel would leave the plants in the dark, unless white is the background.
    panel = (sample > _PANEL_REFLECTANCE).all(axis=1)
    limits = _limits(sample[~panel] if 2 * panel.sum() < len(sample) else sample)
    dimmest = -np.inf if "steps" in cube.attrs else _DIMMEST_WHITE
    return np.tile([limits.min(), max(limits.max(), dimmest)], (3, 1))


@dataclass(frozen=True, eq=False)
class _Painter:
    bands: Indices
    limits: Floats | None

    def __call__(self, block: Block) -> Array:
        distinct, order = np.unique(self.bands, return_inverse=True)
        picture = np.empty((3, *block.shape), np.float32)
        for part, rows in strips(block.rows, 3 * block.shape[1]):
            window = block.source.read(distinct, rows, block.cols)
            for channel, index in enumerate(order):
                values = picture[channel, part]
                values[...] = window[index]
                if self.limits is not None:
                    _stretch(values, *self.limits[channel].tolist())
        return picture


def _stretch(values: Floats, low: float, high: float) -> None:
    values -= low
    values /= high - low
    apply_gamma(values)


def apply_gamma(values: Floats) -> Floats:
    """Clip stretched values to 0..1 and brighten them for display, in place. NaN becomes black."""
    # fmax drops NaN. The floor is above zero because powers of zero take NumPy's slow path.
    np.minimum(np.fmax(values, 1e-12, out=values), 1, out=values)
    return np.power(values, GAMMA, out=values)


def is_true_to(name: str, positions: Floats) -> bool:
    """Say whether a red, a green and a blue band lie near enough to those of a named composite."""
    return bool((np.abs(positions - COMPOSITES[name]) <= _FURTHEST_NM).all())


def _given_bands(axis: Axis, given: Sequence[float]) -> Indices:
    try:
        wanted = np.asarray(given, float)
    except (TypeError, ValueError):
        wanted = np.empty(0)
    if wanted.shape != (3,) or not np.isfinite(wanted).all():
        raise DataError(f"A composite takes three wavelengths, as (640, 550, 460), not {given!r}.")
    if axis.wavelengths is not None:
        return np.array([nearest_band(axis, wavelength, "The composite") for wavelength in wanted])
    matches = wanted[:, None] == axis.band
    if not matches.any(axis=1).all():
        raise WavelengthError(
            f"These data have no wavelengths, so a composite takes band numbers from "
            f"{axis.band.min()} to {axis.band.max()}, not {given!r}."
        )
    return matches.argmax(axis=1)
