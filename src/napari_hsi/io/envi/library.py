"""ENVI spectral libraries and Resonon's single spectra, as tables."""

import numpy as np
import xarray as xr

from napari_hsi.core.errors import FileError
from napari_hsi.core.table import make_table
from napari_hsi.core.typing import PathLike
from napari_hsi.io.cubes import describe_values
from napari_hsi.io.envi.reader import header_for, is_library, read_envi
from napari_hsi.io.formats import existing
from napari_hsi.io.stored import reading
from napari_hsi.io.tables.cells import tidy_text
from napari_hsi.io.units import axis_of


def open_library(path: PathLike) -> xr.DataArray:
    """Read a spectral library (.sli) or one spectrum (.spec), by its header or its data file.

    The table has a row for each spectrum, and their names in the column ``name``.
    """
    given = existing(path)
    with reading(given):
        header, stored = header_for(given), read_envi(given)
    bands, count, width = stored.source.shape
    if width > 1 or (count > 1 and not is_library(header)):
        raise FileError(f"{given} is an image, not a list of spectra. Open it as a cube.")
    names = [tidy_text(name) for name in header.texts("spectra names")]
    if not names:
        stem = stored.files[1].stem
        names = [stem] if count == 1 else [f"{stem} {row + 1}" for row in range(count)]
    if len(names) != count:
        raise FileError(f"{header.path} has {len(names)} spectra names for {count} spectra.")
    axis, note = axis_of(stored)
    attrs = describe_values(stored, given) | note
    spectra = stored.values().gather(np.arange(bands), np.arange(count), np.zeros(count, int))
    return make_table(spectra, axis, {"name": names}, attrs)
