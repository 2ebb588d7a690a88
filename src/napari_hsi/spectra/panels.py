"""The reflectance of a white panel: one number, one for each band, or its certificate."""

import os
from pathlib import Path

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, WavelengthError, described
from napari_hsi.core.typing import AnyArray, Floats, PathLike

PanelReflectance = float | AnyArray | PathLike
BRIGHTEST = 1.5
REACH_NM = 25
"""How far beyond its ends a certificate is taken to hold."""


def panel_reflectance(
    given: PanelReflectance, axis: Axis, what: str = "white_reflectance"
) -> tuple[Floats, list[str]]:
    """Return the panel's reflectance in each band, and the file that it came from, if any."""
    files = []
    if isinstance(given, os.PathLike) or (isinstance(given, str) and not _is_number(given)):
        from napari_hsi.io.tables.files import open_table

        files = [str(Path(given).expanduser().absolute())]
        given = open_table(given)[0]  # further columns hold the uncertainty
    is_curve = isinstance(given, xr.DataArray) and given.squeeze().dims == ("wavelength",)
    if isinstance(given, xr.DataArray) and is_curve and "wavelength" in given.coords:
        values = _interpolated(given.squeeze().sortby("wavelength").dropna("wavelength"), axis)
    else:
        try:
            values = np.array(given.replace(",", ".") if isinstance(given, str) else given, float)
        except (TypeError, ValueError) as error:
            raise DataError(
                f"{what} is a number, one for each band, or a certificate's file; "
                f"not {described(given)}."
            ) from error
    if values.size not in (1, len(axis)):
        raise DataError(f"{what} has {values.size} values for {len(axis)} bands.")
    if values.size > 1 and BRIGHTEST < np.median(values) <= 100 * BRIGHTEST:
        values = values / 100  # certificates are often in percent
    if not (possible := (values > 0) & (values <= BRIGHTEST)).all():
        raise DataError(f"{what} is a fraction such as 0.99, not {values[~possible].flat[0]:g}.")
    return np.resize(values, len(axis)).astype(np.float32), files


def _is_number(text: str) -> bool:
    return text.strip().replace(".", "", 1).replace(",", "", 1).isdigit()


def _interpolated(curve: xr.DataArray, axis: Axis) -> Floats:
    wanted, known = axis.require_wavelengths("A panel's curve"), curve["wavelength"].values
    needed = wanted[axis.good]
    if needed.min() < known[0] - REACH_NM or needed.max() > known[-1] + REACH_NM:
        raise WavelengthError(
            f"The panel's reflectance covers {known[0]:g}-{known[-1]:g} nm, but the scan has "
            f"{axis}. Crop the scan to that range first."
        )
    return np.interp(wanted, known, curve.values)
