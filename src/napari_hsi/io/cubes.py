"""Opening cubes of any format."""

import json
import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blank_pixels import without_blanks
from napari_hsi.core.cube import make_cube
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import DataError, HsiError
from napari_hsi.core.kinds import Kind, stated_kind, with_kind
from napari_hsi.core.source import ArraySource, MappedSource, Source
from napari_hsi.core.typing import Floats, PathLike, Wavelengths
from napari_hsi.io.captures import scan_of
from napari_hsi.io.chunking import ChunkSizes, choose_chunks
from napari_hsi.io.formats import existing, read_stored
from napari_hsi.io.orientation import bands_are_at_the_other_end, with_common_shape
from napari_hsi.io.references import has_white
from napari_hsi.io.stored import Stored
from napari_hsi.io.units import axis_of

SMALL_CUBE = 2**22


@checked
def open_cube(
    path: PathLike,
    *,
    wavelengths: Wavelengths | None = None,
    kind: Kind | None = None,
    scale: float | None = None,
    variable: str | None = None,
    pixel_size_mm: float | Sequence[float] | str | None = None,
    chunks: ChunkSizes = None,
) -> xr.DataArray:
    """Open a cube's file, without reading its pixels yet.

    Parameters
    ----------
    path
        An ENVI header or data file; a TIFF, netCDF, HDF5, MATLAB or .npy file; a Zarr store;
        a camera's capture folder; or a folder with one TIFF or PNG for each band.
    wavelengths
        In nm and in the file's band order: numbers, a range such as "450-850", or a text file.
        They replace the file's own.
    kind
        What the values are: "counts", "radiance", "reflectance" or "absorbance". By default the
        header says, or else whole numbers are counts.
    scale
        The stored number that means 100% reflectance, such as 10000. It replaces the file's own
        scale, gain and offset.
    variable
        Which array to open, in a file that holds several.
    pixel_size_mm
        The side of a pixel, or its (height, width), for areas in mm². A map projection wins.
    chunks
        Rows per block, or sizes such as ``{"y": 64, "x": 256}``. Blocks hold whole spectra.

    Returns
    -------
    xarray.DataArray
        A lazy (wavelength, y, x) cube with ascending wavelengths in nm, and NaN for no data.

    Notes
    -----
    Stored numbers keep their type, unless the file has a gain, offset, scale or no-data mark; then
    they become float32.

    - **Kind.** It is read from Headwall's, Specim's and Resonon's headers, ENVI's reflectance
      gains, a description such as "Reflectance x 10000", or a name that ends in ``_rd``, ``_rad``
      or ``_rf``. A scale factor that is the sensor's range, such as 4095, means counts.
    - **Wavelengths** come from the header, a TIFF's tags, or the names of bands or band files.
      Without a unit, they are metres below 0.0001, micrometres below 100, and otherwise nm. Bare
      numbers in names count if all lie from 300 to 2600 and are not years or a numbering.
    - **The band dimension** is the one named so, or the one as long as the list of wavelengths.
      Otherwise it is the last, or a TIFF's pages, unless the values plainly show another.
    - **ENVI.** The header is ``name.ext.hdr`` or else ``name.hdr``. A missing byte order means
      little-endian. A missing interleave, a data file of the wrong size and a bad-band list of the
      wrong length (other than Cubert's) are errors.
    - **A folder** is one cube if five or more grey images differ only in a number. If it is not
      recognised, put the word "bands" in its name.
    - **No data** is whatever the file marks: ENVI's ignore value, a TIFF's no-data tag, a mask or
      alpha band, a ``.msk`` or ``.aux.xml`` file, or the fill values and valid range of netCDF,
      HDF5 and Zarr. So is a pixel that is zero in every band. If the mark is 0 and spectra run down
      to zero, only such pixels count. A band that is empty throughout is a bad band.
    - **Limits** are 20,000 bands, 10 million lines or samples, 10¹² values, 8 MiB for an ENVI
      header, 64 MiB for ``.aux.xml``, and 2 GiB for one decoded strip, chunk or MATLAB 5 array. A
      large file that compresses each band whole is first unpacked to a temporary file.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> raw = hsi.open_cube("sample_data/tray_01.hdr")
    >>> dict(raw.sizes), raw.attrs["kind"]
    ({'wavelength': 93, 'y': 48, 'x': 64}, 'counts')
    """
    stored, axis, attrs = read_cube(path, wavelengths, kind, scale, variable)
    return lazy_cube_of(stored, axis, attrs, pixel_size_mm, chunks)


def lazy_cube_of(
    stored: Stored,
    axis: Axis,
    attrs: dict[str, Any],
    pixel_size_mm: float | Sequence[float] | str | None = None,
    chunks: ChunkSizes = None,
) -> xr.DataArray:
    """Build the cube of stored values, with NaN for no data and its empty bands marked."""
    if pixel_size_mm is not None:
        attrs["pixel_size_mm"] = pixel_sides(pixel_size_mm)
    blocks = choose_chunks(stored.source, chunks)
    values = stored.values()
    if values.dtype.kind == "f":
        values = without_blanks(values)
    cube = make_cube(values, axis, grid=stored.grid, attrs=attrs, chunks=blocks)
    # A large compressed file is looked at only when it is used, since that means decoding it.
    if isinstance(stored.source, MappedSource | ArraySource) or math.prod(cube.shape) <= SMALL_CUBE:
        return with_empty_bands_marked(cube)
    return cube


def read_cube(
    path: PathLike,
    wavelengths: Any = None,
    kind: Kind | None = None,
    scale: float | None = None,
    variable: str | None = None,
) -> tuple[Stored, Axis, dict[str, Any]]:
    """Return the values, the axis and the attributes of a cube's file."""
    given = existing(path)
    stored = read_stored(scan_of(given), variable)
    if wavelengths is None and _may_be_turned(stored):
        stored.source = with_common_shape(stored.source, _other_ways(stored))
    axis, note = axis_of(stored, None if wavelengths is None else _given(wavelengths, stored))
    return stored, axis, describe_values(stored, given, kind, scale) | note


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


def _may_be_turned(stored: Stored) -> bool:
    """Say whether it is worth a look at the values: usually the bands are the fewest."""
    bands, height, width = stored.source.shape
    if stored.turned is None or stored.wavelengths is not None or stored.grid or stored.record:
        return False
    cheap = isinstance(stored.source, MappedSource) or bands * height * width <= SMALL_CUBE
    return bands >= min(height, width) if cheap else bands > 1.5 * min(height, width)


def _other_ways(stored: Stored) -> list[Source]:
    return [way() for way in (stored.turned, stored.by_lines) if stored.turned and way]


def _given(wavelengths: Any, stored: Stored) -> Floats:
    """Read a user's wavelengths. Their count can tell which dimension holds the bands."""
    from napari_hsi.io.wavelength_lists import parse_wavelengths

    if isinstance(wavelengths, str | os.PathLike) and os.path.isfile(wavelengths):  # noqa: PTH113
        stored.files.append(existing(wavelengths))
    fitting, errors = [], []
    ways = [stored.source, *_other_ways(stored)]
    for source in ways:
        try:
            fitting.append((source, parse_wavelengths(wavelengths, source.shape[0])))
        except HsiError as error:
            errors.append(error)
    if not fitting:
        raise errors[0]
    if len(fitting) > 1 and len(ways) == 3 and fitting[-1][0] is ways[2]:
        first, *others = (source for source, _ in fitting)
        fitting = fitting[-1:] if with_common_shape(first, others) is ways[2] else fitting[:-1]
    turned = len(fitting) == 2 and bands_are_at_the_other_end(fitting[0][0], fitting[1][0])
    stored.source, values = fitting[turned]
    return values


def describe_values(
    stored: Stored, path: Path, kind: Kind | None = None, scale: float | None = None
) -> dict[str, Any]:
    """Return the attributes of a file's values, having put their scale into ``stored``."""
    attrs = stored.attrs | (stored.record.attrs if stored.record else {})
    if (stated := stated_kind(kind, scale)) is not None:
        attrs = with_kind(attrs, stated)
    if scale is None and stored.usual_scale is not None:
        if "kind" not in attrs:
            # The maker saves counts and reflectance alike, but only counts come with a white.
            attrs["usual_scale"] = stored.usual_scale
            attrs["kind"] = "counts" if has_white(path) else "reflectance"
        scale = stored.usual_scale if attrs["kind"] == "reflectance" else None
    if scale is not None:
        stored.gain, stored.offset = 1 / float(scale), 0.0
    whole = stored.source.dtype.kind in "iu" and not stored.is_scaled
    if whole:
        attrs.setdefault("kind", "counts")
    if stated == "counts":
        attrs |= {"kind_stated": 1, "count_scale": 1} if whole else {"kind_stated": 1}
    if "saturation" in attrs and stored.is_scaled:
        ceiling = np.float32(min(attrs.pop("saturation"), 1e30))
        if np.size(stored.gain) == 1 and not np.any(stored.offset):
            with np.errstate(over="ignore"):
                attrs["saturation"] = (ceiling * np.asarray(stored.gain, np.float32)).item()
    inputs = json.dumps([str(file) for file in stored.files])
    return attrs | {"source": str(path), "inputs": inputs}
