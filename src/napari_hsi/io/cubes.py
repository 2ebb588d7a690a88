"""Opening cubes of any format, and finding them in folders."""

import glob
import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import make_cube
from napari_hsi.core.errors import DataError, FileError, HsiError
from napari_hsi.core.typing import Floats, PathLike
from napari_hsi.io.captures import cubes_among, is_one_cube, main_file, scan_of, scans_in
from napari_hsi.io.chunking import ChunkSizes, choose_chunks
from napari_hsi.io.folders import list_folder
from napari_hsi.io.formats import existing, expanded, format_of, holds_cube, read_stored
from napari_hsi.io.references import is_reference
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


def is_cube_file(path: PathLike) -> bool:
    """Say whether a file or folder is one cube, and not a picture, a map or a table.

    A damaged cube counts, so that opening it can say what is wrong.
    """
    try:
        given = existing(path)
        if given.is_dir() and not format_of(given):
            return not is_reference(scan_of(given))
        return holds_cube(given)
    except HsiError:
        return False


def find_cubes(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return one path for each cube in these files, folders and patterns such as ``day*/*.hdr``.

    Folders are searched to any depth. References, maps and hidden files are left out; damaged
    cubes are not. An ENVI cube is listed by its header.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    found: dict[Path, Path] = {}
    seen: set[Path] = set()
    for path in map(expanded, given):
        if len(given) == 1 and os.path.isfile(path):  # noqa: PTH113
            return [main_file(path)]
        for match in _matches(path):
            for cube in _cubes_at(match, seen):
                found.setdefault(cube.parent.resolve() / cube.name, cube)
    return list(found.values())


def _matches(path: Path) -> list[Path]:
    if os.path.lexists(path):
        return [path]
    # Folders that are there are meant literally, whatever brackets their names have.
    root = next((parent for parent in path.parents if os.path.isdir(parent)), Path())  # noqa: PTH112
    names = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    if not names:
        raise FileError(f"There is no file or folder {path}. Check its name.")
    return [root / name for name in sorted(names)]


def _cubes_at(path: Path, seen: set[Path]) -> Iterator[Path]:
    if not path.is_dir():
        if not is_reference(path):
            yield from cubes_among(path.parent, [path.name])
        return
    # Links can lead in a circle.
    if (real := path.resolve()) in seen:
        return
    seen.add(real)
    if is_one_cube(path):
        if not is_reference(path):
            yield real if path.name in ("", "..") else path
    elif not format_of(path):
        yield from scans_in(path)
        for child in (path / name for name in list_folder(path).names):
            if child.is_dir() and os.access(child, os.R_OK) and not format_of(child):
                yield from _cubes_at(child, seen)
