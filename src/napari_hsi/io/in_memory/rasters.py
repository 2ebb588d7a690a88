"""What rioxarray and xarray keep of a file in an array's attributes and encoding."""

import json
from pathlib import Path

import numpy as np
import xarray as xr

from napari_hsi.io.envi.header import Header
from napari_hsi.io.envi.values import read_values
from napari_hsi.io.stored import Stored
from napari_hsi.io.units import wavelengths_in_names

_NO_TRANSFORM = (0, 1, 0, 0, 0, 1)
"""What GDAL reports for an image that has no georeferencing."""


def read_raster_attributes(stored: Stored, array: xr.DataArray) -> None:
    """Add to ``stored`` what the conventions of netCDF do not cover."""
    attrs, encoding = array.attrs, array.encoding
    if isinstance(file := encoding.get("source"), str):
        stored.attrs |= {"source": file, "inputs": json.dumps([file])}
    stored.gain = np.asarray(attrs.get("scales", stored.gain), float)
    stored.offset = np.asarray(attrs.get("offsets", stored.offset), float)
    if "interleave" in attrs and "data_type" in attrs:
        _read_envi_fields(stored, array)
    if stored.wavelengths is None:
        _read_band_names(stored, array)
    stored.unit = stored.unit or str(attrs.get("wavelength_units", ""))
    reference = stored.grid["spatial_ref"].attrs if stored.grid else {}
    transform = tuple(map(float, reference.get("GeoTransform", "").split()))
    if "crs_wkt" not in reference and transform == _NO_TRANSFORM:
        stored.grid = None
    # Whole numbers become floats when their fill value is masked, but they are still counts.
    was_whole = np.dtype(encoding.get("rasterio_dtype", encoding.get("dtype", float))).kind in "iu"
    was_scaled = np.any(encoding.get("scale_factor", 1) != 1) or "scales" in encoding
    if was_whole and not was_scaled and not stored.is_scaled:
        stored.attrs.setdefault("kind", "counts")


def _read_envi_fields(stored: Stored, array: xr.DataArray) -> None:
    """GDAL hands on an ENVI header's fields, but applies only the gains and offsets."""
    fields = {
        str(key).lower().replace("_", " "): _as_field(value)
        for key, value in array.attrs.items()
        if key not in ("data_gain_values", "data_offset_values")
    }
    path, gain, offset = Path(stored.attrs.get("source", "The array")), stored.gain, stored.offset
    header = Header(path, fields, {})
    read_values(header, path, stored)
    if "data reflectance gain values" not in fields:
        stored.gain, stored.offset = gain * stored.gain, offset * stored.gain


def _as_field(value: object) -> str:
    return ", ".join(map(str, np.ravel(np.asarray(value, object)))).strip("{} ")


def _read_band_names(stored: Stored, array: xr.DataArray) -> None:
    """Look for wavelengths in names such as "550 nm"."""
    listed = [coord.values for coord in array.coords.values() if coord.dtype.kind in "OUT"]
    for names in (*listed, array.attrs.get("long_name", ())):
        if np.shape(names) == stored.source.shape[:1]:
            found = wavelengths_in_names([str(name) for name in np.ravel(names)])
            if found is not None:
                stored.wavelengths, stored.unit = found, "nm"
                return
