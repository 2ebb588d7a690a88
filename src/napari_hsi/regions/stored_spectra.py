"""Spectra that a mask's settings hold, and how they line up with a cube's bands."""

import numpy as np

from napari_hsi.algorithms.kmeans import nearest
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import RecipeError, WavelengthError
from napari_hsi.core.typing import Floats, Indices

Spectra = tuple[tuple[float, ...], ...]


def check_lengths(name: str, spectra: Spectra, wavelengths: tuple[float, ...]) -> None:
    """Refuse spectra and wavelengths of different lengths."""
    lengths = {len(values) for values in (*spectra, *([wavelengths] if wavelengths else []))}
    if len(lengths) > 1:
        raise RecipeError(
            f"{name}: the spectra and wavelengths must be equally long, "
            f"but have {' and '.join(map(str, sorted(lengths)))} values."
        )


def on_axis(
    name: str, spectra: Spectra, wavelengths: tuple[float, ...], axis: Axis
) -> tuple[Indices, Floats]:
    """Return the good bands that stored spectra cover, and the spectra at those bands."""
    values = np.array(spectra)
    if not wavelengths:
        if values.shape[1] != len(axis):
            raise WavelengthError(
                f"The {name} mask holds spectra of {values.shape[1]} bands, but the cube has "
                f"{len(axis)}. Give the mask's wavelengths."
            )
        return axis.good_bands, values[:, axis.good]
    wanted, stored = axis.require_wavelengths(f"The {name} mask"), np.sort(wavelengths)
    # Bands far from every stored one were bad or absent where the spectra came from.
    distance = np.abs(wanted - stored[nearest(wanted[:, None], stored[:, None])])
    usual = np.median(np.diff(stored)) if len(stored) > 1 else 0.0
    bands = np.flatnonzero(axis.good & (distance <= 0.75 * usual))
    if len(bands) < 2:
        raise WavelengthError(
            f"The {name} mask holds spectra of {stored[0]:g}-{stored[-1]:g} nm, but the cube has "
            f"{axis}. Take the mask's spectra from this camera."
        )
    order = np.argsort(wavelengths)
    return bands, np.array([np.interp(wanted[bands], stored, row[order]) for row in values])
