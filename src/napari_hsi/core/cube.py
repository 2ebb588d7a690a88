"""The cube convention, and the attributes that cubes, tables and maps carry.

A cube is a DataArray (wavelength, y, x) with ascending wavelengths in nm and NaN for no data.

==================  ==========================================================================
Attribute           Meaning
==================  ==========================================================================
``source``          the path that was opened
``inputs``          JSON list of every file the values come from; outputs never replace these
``kind``            counts, radiance, reflectance or absorbance, before any steps; see ``kinds``
``kind_stated``     1 where values are counts on the user's word, whatever they look like
``count_scale``     what the file's counts were divided by, which tells them from reflectance
``usual_scale``     what the maker stores for 100%, in a file that may as well hold counts
``weak_bands``      JSON list of the numbers of bad bands that hold values, but only faint ones
``file_shape``      (bands, height, width) of the file, which lines a cut up with its references
``first_column``    of the camera's columns, the one at which a cropped file starts
``exposure``        exposure time, in the camera's own unit
``sensor_gain``     the camera's gain setting, in its own unit
``saturation``      the count at which the sensor saturates
``inferred_unit``   the unit assumed for wavelengths where the file gave none
``snapshot``        1 for a camera that records whole frames
``pixel_size_mm``   (height, width) of one pixel of the file
``references``      in words, what a cube was calibrated with
``fusion``          JSON of how a second camera's cube was aligned, and the step levelled
``steps``           JSON list of the steps applied so far
``original_axis``   JSON of the spectral axis before those steps
``extraction``      JSON of the mask and unit that made a table
``classes``         of a part of a table, JSON of the whole one's classes; none for a value
``notes``           JSON list of what extraction left out
``legend``          JSON of the class values, names and colours of a map or table
==================  ==========================================================================
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, described
from napari_hsi.core.lazy import DIMS, Chunks, lazy_cube
from napari_hsi.core.source import Source, Subset
from napari_hsi.core.typing import PathLike

FILE_EXTENSIONS = re.compile(
    r"(?:\.(?:hdr|raw|dat|img|bi[lpn]|bsq|hyspex|tiff?|btf|nc4?|cdf|he?5|hdf5?|zarr|mat|npy"
    r"|spec|sli|png|jpe?g|xlsx|tsv|csv|txt|asd)){1,2}$",
    re.IGNORECASE,
)
"""Only these are taken off a name, because the dot in plot_1.5 starts no extension."""

_IMAGE_ATTRIBUTES = ("source", "inputs", "pixel_size_mm", "file_shape")


class Described(Protocol):
    """Anything that carries the attributes above."""

    @property
    def attrs(self) -> Mapping[Any, Any]:
        """The attributes by name."""


def make_cube(
    source: Source,
    axis: Axis,
    *,
    grid: dict[str, Any] | None = None,
    attrs: dict[str, Any] | None = None,
    chunks: Chunks | None = None,
) -> xr.DataArray:
    """Build a lazy cube from a source and its axis, both in the file's band order.

    ``grid`` holds the spatial coordinates; without it, pixels are numbered from 0.
    """
    _, height, width = source.shape
    source, axis = in_band_order(source, axis)
    grid = grid or {"y": np.arange(height), "x": np.arange(width)}
    attrs = {"file_shape": source.shape} | (attrs or {})
    return lazy_cube(source, axis.coords() | grid, attrs, chunks)


def in_band_order(source: Source, axis: Axis) -> tuple[Source, Axis]:
    """Sort a file's bands by wavelength, if they are not."""
    order = np.argsort(axis.positions, kind="stable")
    if (np.diff(order) == 1).all():
        return source, axis
    return Subset.of_bands(source, order), axis[order]


def as_cube(data: Any) -> xr.DataArray:
    """Check that ``data`` is a cube, and put its dimensions and wavelengths in order."""
    return conforming(data, "cube", DIMS)


def conforming(data: Any, what: str, dims: tuple[str, ...]) -> xr.DataArray:
    """Check the dimensions of a cube or table, and put them and the wavelengths in order."""
    if not isinstance(data, xr.DataArray) or set(data.dims) != set(dims):
        is_cube = isinstance(data, xr.DataArray) and set(data.dims) == set(DIMS)
        remedy = "Take its spectra with hsi.extract, or get" if is_cube else "Get"
        raise DataError(
            f"A {what} is a DataArray with dimensions {dims}, but this is {described(data)}. "
            f"{remedy} one from hsi.open_{what} or hsi.as_{what}."
        )
    if 0 in data.shape:
        raise DataError(f"The {what} is empty: its sizes are {dict(data.sizes)}.")
    return in_ascending_order(data if data.dims == dims else data.transpose(*dims))


def in_ascending_order(data: xr.DataArray) -> xr.DataArray:
    """Sort the bands by wavelength, if they are not."""
    wavelengths = data.coords.variables.get("wavelength")
    if wavelengths is not None and (np.diff(wavelengths.values) < 0).any():
        return data.sortby("wavelength")
    return data


def is_table(data: Any) -> bool:
    """Say whether ``data`` is meant as a table rather than as a cube."""
    return isinstance(data, xr.DataArray) and not {"y", "x"} & set(data.dims) and data.ndim < 3


def name_of(data: Described, default: str = "the cube") -> str:
    """Return the file's name without its extensions, for messages and tables."""
    return stem_of(data.attrs["source"]) if "source" in data.attrs else default


def stem_of(path: PathLike) -> str:
    """Return a file's name without the extensions of its format; other dots are part of it."""
    return FILE_EXTENSIONS.sub("", Path(path).name) or Path(path).name


def inputs_of(data: Described) -> list[str]:
    """Return the files that the values come from."""
    return json.loads(data.attrs.get("inputs", "[]"))


def other_coords(data: xr.DataArray) -> dict[Any, Any]:
    """Return the coordinates that do not run along the spectral axis."""
    return {name: c for name, c in data.coords.variables.items() if "wavelength" not in c.dims}


def image_like(cube: xr.DataArray, values: Any, name: str, **layers: Any) -> xr.DataArray:
    """Put (y, x) values on the grid of a cube or image. A keyword names a leading dimension."""
    attrs = {key: cube.attrs[key] for key in _IMAGE_ATTRIBUTES if key in cube.attrs}
    grid = {key: c for key, c in other_coords(cube).items() if set(c.dims) <= {"y", "x"}}
    return xr.DataArray(values, grid | layers, (*layers, "y", "x"), name, attrs)


def as_image(image: Any, cube: xr.DataArray, what: str) -> Any:
    """Return the (y, x) values of labels or a mask, having checked them against the cube."""
    if isinstance(image, xr.DataArray):
        image = (_lined_up(image, cube, what) if set(image.dims) == {"y", "x"} else image).data
    if not hasattr(image, "shape"):
        image = np.asarray(image)
    size = (cube.sizes["y"], cube.sizes["x"])
    if tuple(image.shape) != size:
        raise DataError(
            f"The shape of the {what} is {tuple(image.shape)}, but {name_of(cube)} "
            f"has {size[0]} rows and {size[1]} columns."
        )
    return image


def _lined_up(image: xr.DataArray, cube: xr.DataArray, what: str) -> xr.DataArray:
    """Put an image's pixels in the cube's order, or refuse one that lies elsewhere."""
    for name in ("y", "x"):
        if (
            name not in image.coords
            or name not in cube.coords
            or image.sizes[name] != cube.sizes[name]
        ):
            continue
        theirs, ours = image[name].values, cube[name].values
        if np.array_equal(theirs, ours) or {theirs.dtype.kind, ours.dtype.kind} - set("iuf"):
            continue
        half_a_pixel = np.ptp(ours) / max(2 * len(ours) - 2, 1)
        if (np.abs(np.sort(theirs) - np.sort(ours)) <= 1.001 * half_a_pixel).all():
            image = image.isel({name: np.argsort(theirs)[np.argsort(np.argsort(ours))]})
        elif not (
            _only_counts_pixels(theirs) or (_only_counts_pixels(ours) and theirs.dtype.kind == "f")
        ):
            raise DataError(
                f"The {what} and {name_of(cube)} lie in different places: {name} starts at "
                f"{theirs[0]:.10g} and at {ours[0]:.10g}. To match them by position, pass .values."
            )
    return image.transpose("y", "x")


def _only_counts_pixels(indices: np.ndarray) -> bool:
    return np.array_equal(np.floor(indices), np.arange(len(indices)))
