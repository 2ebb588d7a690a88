"""A cube from an array, by the rules for an array in a file."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blank_pixels import without_blanks
from napari_hsi.core.cube import in_ascending_order, other_coords
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import DataError, FileError, WavelengthError, described
from napari_hsi.core.kinds import Kind
from napari_hsi.core.lazy import DIMS, source_of
from napari_hsi.core.source import ArraySource, Source
from napari_hsi.core.typing import AnyArray, Array, Floats, Wavelengths
from napari_hsi.io.arrays.containers import Variable
from napari_hsi.io.arrays.reader import describe_array
from napari_hsi.io.arrays.source import band_first
from napari_hsi.io.cubes import SMALL_CUBE, describe_values, lazy_cube_of, pixel_sides
from napari_hsi.io.in_memory.rasters import read_raster_attributes
from napari_hsi.io.stored import Stored, check_layout
from napari_hsi.io.units import axis_of
from napari_hsi.io.wavelength_lists import parse_wavelengths

_THE_ARRAY = Path("The array")
"""Stands where messages name a file."""


@checked
def as_cube(
    data: AnyArray,
    *,
    wavelengths: Wavelengths | None = None,
    kind: Kind | None = None,
    scale: float | None = None,
    nodata: float | None = None,
    pixel_size_mm: float | Sequence[float] | str | None = None,
    bands_first: bool | None = None,
) -> xr.DataArray:
    """Turn an array into the cube that `open_cube` would give for the same data in a file.

    Parameters
    ----------
    data
        A NumPy, dask, Zarr or HDF5 array of shape (y, x, band), or any DataArray, such as
        rioxarray's (band, y, x). A DataArray's wavelengths, their unit, its fill value, scale and
        georeferencing are taken from its coordinates and attributes.
    wavelengths
        In the array's band order: numbers in nm or micrometres, a range such as "450-850", or a
        text file. They replace the array's own.
    kind
        What the values are: "counts", "radiance", "reflectance" or "absorbance". By default, whole
        numbers are counts.
    scale
        The stored number that means 100% reflectance, such as 10000.
    nodata
        The stored number that marks a missing value, such as -9999.
    pixel_size_mm
        The side of a pixel, or its (height, width), for areas in mm².
    bands_first
        Whether the shape is (band, y, x), where no name or coordinate tells. By default the bands
        are last, unless only the first dimension has the length of ``wavelengths``.

    Returns
    -------
    xarray.DataArray
        A lazy (wavelength, y, x) cube with NaN for no data. The values are not copied.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_hsi as hsi
    >>> array = np.full((40, 60, 5), 2500)
    >>> cube = hsi.as_cube(array, wavelengths=[450, 550, 650, 750, 850], scale=10000)
    >>> dict(cube.sizes)
    {'wavelength': 5, 'y': 40, 'x': 60}
    >>> float(cube.max())
    0.25
    """
    array = _data_array(data)
    is_ours = set(array.dims) == set(DIMS) and "good_band" in array.coords
    try:
        stored = _own_cube(array) if is_ours else _foreign_array(array, scale)
        if bands_first is not None and stored.turned is not None:
            stored.source, stored.turned = stored.turned() if bands_first else stored.source, None
        if nodata is not None:
            stored.missing.values.append((_number(nodata), None))
        axis, note = axis_of(stored, None if wavelengths is None else _given(wavelengths, stored))
        attrs = describe_values(stored, _THE_ARRAY, kind, scale) | note
        stored.values()
    except FileError as error:
        raise DataError(str(error)) from error
    for key in ("source", "inputs"):
        attrs.pop(key)
        if key in stored.attrs:
            attrs[key] = stored.attrs[key]
    if is_ours:
        axis = replace(axis, band=Axis.of(array).band)
    if not isinstance(stored.source, _DaskValues):
        return lazy_cube_of(stored, axis, attrs, pixel_size_mm)
    if pixel_size_mm is not None:
        attrs["pixel_size_mm"] = pixel_sides(pixel_size_mm)
    return _dask_cube(stored, stored.source.values, axis, attrs)


class _DaskValues(Source):
    """Carries a dask array through code that needs only its shape and type."""

    def __init__(self, values: da.Array) -> None:
        self.values, self.shape, self.dtype = values, values.shape, values.dtype

    def read(self, bands: Array, rows: slice, cols: slice) -> Array:
        return np.asarray(self.values[:, rows, cols][bands])


def _data_array(data: Any) -> xr.DataArray:
    """Wrap the values without reading any that are still in a file."""
    if isinstance(data, xr.Dataset):
        names = ", ".join(map(str, data.data_vars))
        raise DataError(f"Give one array of the Dataset, as dataset[name]. It holds: {names}.")
    values = data
    if isinstance(data, np.ma.MaskedArray) and data.dtype.kind in "biuf":
        whole = data.dtype.kind != "f"
        filled = np.ma.filled(data.astype(np.float32 if whole else data.dtype), np.nan)
        values = xr.DataArray(filled)
        values.encoding["dtype"] = data.dtype
    elif not isinstance(data, xr.DataArray | np.ndarray | da.Array):
        with suppress(TypeError, ValueError):
            is_on_disk = hasattr(data, "chunks") and hasattr(data, "dtype")
            values = da.from_array(data, name=False) if is_on_disk else np.asarray(data)
    sides = [side for side in getattr(values, "shape", ()) if side != 1]
    if getattr(values, "ndim", 0) < 3 or len(sides) > 3:
        raise DataError(
            f"A cube is made of an array with 3 dimensions, not {described(data)}. "
            "Open a file with hsi.open_cube; for rows of spectra, use hsi.as_table."
        )
    array = values if isinstance(values, xr.DataArray) else xr.DataArray(values)
    return array if array.chunks or array.variable._in_memory else array.chunk("auto")


def _own_cube(array: xr.DataArray) -> Stored:
    cube = array.transpose(*DIMS) if array.dims != DIMS else array
    axis = Axis.of(cube)
    return Stored(
        source_of(cube) or _DaskValues(cube.data),
        [_THE_ARRAY],
        axis.wavelengths,
        axis.fwhm,
        unit="nm",
        good=axis.good,
        camera=axis.camera,
        grid=other_coords(cube),
        attrs=dict(cube.attrs),
    )


def _foreign_array(array: xr.DataArray, scale: float | None) -> Stored:
    def source(variable: Variable, axes: str) -> Source:
        values: Any = band_first(array.data, axes)
        check_layout(_THE_ARRAY, values.shape, values.dtype)
        if values.dtype != variable.dtype:
            values = values.view(variable.dtype)
        return _DaskValues(values) if isinstance(values, da.Array) else ArraySource(values)

    variables = {str(name): _variable(coord) for name, coord in array.coords.items()}
    variables["."] = _variable(array)
    stored = describe_array(_THE_ARRAY, variables, ".", source)
    read_raster_attributes(stored, array)
    # xarray keeps attributes through arithmetic, but not the encoding.
    if stored.is_scaled and scale is None and array.dtype.kind == "f" and not array.encoding:
        raise DataError(
            "The array's attributes give a scale, but its values may have been scaled already. "
            "Give scale=1 if they have, or else the number that means 100%, as scale=10000."
        )
    return stored


def _variable(array: xr.DataArray) -> Variable:
    attrs = {str(key): value for key, value in array.attrs.items()}
    if "grid_mapping" in array.encoding:
        attrs["grid_mapping"] = array.encoding["grid_mapping"]
    dims = tuple(map(str, array.dims))
    return Variable(array.shape, array.dtype, lambda key: array.values[key], dims, attrs)


def _number(nodata: Any) -> float:
    if not isinstance(nodata, int | float | np.integer | np.floating):
        raise DataError(f"nodata is a number, such as -9999, not {described(nodata)}.")
    return nodata.item() if isinstance(nodata, np.generic) else nodata


def _given(wavelengths: Wavelengths, stored: Stored) -> Floats:
    """Read the wavelengths. If they fit only the first dimension, the bands are there."""
    try:
        return parse_wavelengths(wavelengths, stored.source.shape[0])
    except WavelengthError:
        if stored.turned is not None:
            with suppress(WavelengthError):
                values = parse_wavelengths(wavelengths, (turned := stored.turned()).shape[0])
                stored.source = turned
                return values
        raise


def _dask_cube(stored: Stored, values: da.Array, axis: Axis, attrs: dict[str, Any]) -> xr.DataArray:
    """Decode block by block inside the user's graph, which may lie on a cluster."""
    dtype, (_, height, width) = stored.values().dtype, values.shape
    if dtype.kind == "f":
        values = values.rechunk((-1, "auto", "auto") if values.numblocks[0] > 1 else values.chunks)
        no_values = replace(
            stored, source=ArraySource(np.empty((0, 0, 0))), turned=None, by_lines=None
        )
        values = values.map_blocks(partial(_decoded, no_values), meta=np.empty((0, 0, 0), dtype))
    grid = stored.grid or {"y": np.arange(height), "x": np.arange(width)}
    attrs = {"file_shape": values.shape} | attrs
    cube = in_ascending_order(xr.DataArray(values, axis.coords() | grid, DIMS, attrs=attrs))
    cube.name = None
    return with_empty_bands_marked(cube) if math.prod(cube.shape) <= SMALL_CUBE else cube


def _decoded(stored: Stored, block: Array) -> Array:
    bands, height, width = block.shape
    values = without_blanks(replace(stored, source=ArraySource(block)).values())
    return values.read(np.arange(bands), slice(0, height), slice(0, width))
