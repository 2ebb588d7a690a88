"""Opening cubes of any format."""

import json
import math
import os
import re
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import make_cube
from napari_hsi.core.errors import DataError, HsiError
from napari_hsi.core.typing import Floats, PathLike
from napari_hsi.io.captures import scan_of
from napari_hsi.io.chunking import ChunkSizes, choose_chunks
from napari_hsi.io.formats import existing, read_stored
from napari_hsi.io.stored import Stored
from napari_hsi.io.units import axis_of


def open_cube(
    path: PathLike,
    *,
    wavelengths: Any = None,
    scale: float | None = None,
    variable: str | None = None,
    pixel_size_mm: float | tuple[float, float] | None = None,
    chunks: ChunkSizes = None,
) -> xr.DataArray:
    """Open a cube lazily, as a (wavelength, y, x) DataArray.

    Parameters
    ----------
    path
        An ENVI header or data file; a TIFF, netCDF, HDF5, MATLAB or .npy file; a Zarr store;
        a camera's capture folder; or a folder with one TIFF for each band.
    wavelengths
        In nm and in the file's band order: numbers, a range such as "450-850", or a text file.
        They replace the file's own.
    scale
        The stored number that means 100% reflectance, such as 10000. It replaces the file's own
        scale, gain and offset.
    variable
        Which array to open, in a file that holds several.
    pixel_size_mm
        The side of a pixel, or its (height, width), for areas in mm². A map projection wins.
    chunks
        Rows per block, or sizes such as ``{"y": 64, "x": 256}``. Blocks hold whole spectra.
    """
    stored, axis, attrs = read_cube(path, wavelengths, scale, variable)
    if pixel_size_mm is not None:
        attrs["pixel_size_mm"] = pixel_sides(pixel_size_mm)
    blocks = choose_chunks(stored.source, chunks)
    return make_cube(stored.values(), axis, grid=stored.grid, attrs=attrs, chunks=blocks)


def read_cube(
    path: PathLike, wavelengths: Any = None, scale: float | None = None, variable: str | None = None
) -> tuple[Stored, Axis, dict[str, Any]]:
    """Return the values, the axis and the attributes of a cube's file."""
    given = existing(path)
    stored = read_stored(scan_of(given), variable)
    axis, note = axis_of(stored, None if wavelengths is None else _given(wavelengths, stored))
    return stored, axis, describe_values(stored, given, scale) | note


def pixel_sides(size: Any) -> tuple[float, float]:
    """Return the height and width from one number, two, or text such as 0.5x0.2."""
    with suppress(TypeError, ValueError):
        given = re.split("[x×]", size.lower().replace(",", ".")) if isinstance(size, str) else size
        sides = np.array(given, float, ndmin=1)
        if sides.shape in ((1,), (2,)) and ((sides > 0) & (sides < math.inf)).all():
            return float(sides[0]), float(sides[-1])
    raise DataError(
        f"A pixel size is a side in mm, as 0.2, or height by width, as 0.5x0.2; not {size!r:.80}."
    )


def _given(wavelengths: Any, stored: Stored) -> Floats:
    """Read a user's wavelengths. Their count can tell at which end of an array the bands are."""
    from napari_hsi.io.wavelength_lists import parse_wavelengths

    if isinstance(wavelengths, str | os.PathLike) and os.path.isfile(wavelengths):  # noqa: PTH113
        stored.files.append(existing(wavelengths))
    try:
        return parse_wavelengths(wavelengths, stored.source.shape[0])
    except HsiError:
        if stored.turned is not None:
            with suppress(HsiError):
                stored.source = stored.turned()
                return parse_wavelengths(wavelengths, stored.source.shape[0])
        raise


def describe_values(stored: Stored, path: Path, scale: float | None = None) -> dict[str, Any]:
    """Return the attributes of a file's values, having put a user's scale into ``stored``."""
    attrs = stored.attrs | (stored.record.attrs if stored.record else {})
    scale = stored.usual_scale if scale is None else scale
    if scale is not None:
        if not isinstance(scale, Real) or not 0 < float(scale) < math.inf:
            raise DataError(
                f"scale is the stored number that means 100%, such as 10000: {scale!r}."
            )
        stored.gain, stored.offset, attrs["kind"] = 1 / float(scale), 0.0, "reflectance"
    elif stored.source.dtype.kind in "iu" and not stored.is_scaled:
        attrs.setdefault("kind", "counts")
    if "saturation" in attrs and stored.is_scaled:
        ceiling = np.float32(min(attrs.pop("saturation"), 1e30))
        if np.size(stored.gain) == 1 and not np.any(stored.offset):
            with np.errstate(over="ignore"):
                attrs["saturation"] = (ceiling * np.asarray(stored.gain, np.float32)).item()
    inputs = json.dumps([str(file) for file in stored.files])
    return attrs | {"source": str(path), "inputs": inputs}
