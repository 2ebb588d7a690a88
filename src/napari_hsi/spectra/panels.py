"""A reference panel in the scene or before it: its reflectance, and the pixels that show it."""

import os
import re
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import as_image, name_of
from napari_hsi.core.errors import DataError, WavelengthError, described
from napari_hsi.core.grid import window_of
from napari_hsi.core.paths import expanded
from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import AnyArray, Floats, PathLike

PanelReflectance = float | AnyArray | PathLike
BRIGHTEST = 1.5
REACH_NM = 25
"""How far beyond its ends a certificate is taken to hold."""


def panel_pixels(region: Any, cube: xr.DataArray, what: str) -> Runs:
    """Return the pixels of a (y, x) mask, or of ``((top, bottom), (left, right))``."""
    if not (isinstance(region, tuple | list) and len(region) == 2):
        return Runs.of(as_image(region, cube, what) > 0)
    rows, cols = window_of(cube, *region).values()
    for side, size, name in zip(region, cube.shape[1:], ("rows", "columns"), strict=True):
        if isinstance(side, tuple | list) and (side[-1] or 0) > size:
            raise DataError(
                f"The {what} reaches beyond the image: it ends at {side[-1]}, but "
                f"{name_of(cube)} has {size} {name}."
            )
    shape = rows.stop - rows.start, cols.stop - cols.start
    return Runs.filling(shape).moved(rows.start, cols.start)


def panel_reflectance(
    given: PanelReflectance, axis: Axis, what: str = "white_reflectance"
) -> tuple[Floats, list[str]]:
    """Return the panel's reflectance in each band, and the file that it came from, if any."""
    files = []
    if isinstance(given, str) and (percent := re.fullmatch(r"(\d+(?:[.,]\d+)?)\s*%", given)):
        given = float(percent[1].replace(",", ".")) / 100
    if isinstance(given, os.PathLike) or (isinstance(given, str) and not _is_number(given)):
        from napari_hsi.io.tables.files import open_table

        files = [str(expanded(given).absolute())]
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
    if not len(known):
        raise DataError("The panel's curve holds no reflectances. Check its certificate.")
    needed = wanted[axis.good]
    if needed.min() < known[0] - REACH_NM or needed.max() > known[-1] + REACH_NM:
        raise WavelengthError(
            f"The panel's reflectance covers {known[0]:g}-{known[-1]:g} nm, but the scan has "
            f"{axis}. Crop the scan to that range first."
        )
    return np.interp(wanted, known, curve.values)
