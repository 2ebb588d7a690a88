"""Which reader a file needs, and whether it holds a cube."""

import os
from contextlib import suppress
from pathlib import Path

from napari_hsi.core.drafts import remove_drafts
from napari_hsi.core.errors import FileError, HsiError
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import PathLike
from napari_hsi.io.band_files import read_band_files
from napari_hsi.io.envi.files import DATA_SUFFIXES, header_of, is_header_name
from napari_hsi.io.envi.header import is_header
from napari_hsi.io.envi.reader import header_for, is_library, read_envi
from napari_hsi.io.folders import is_folder
from napari_hsi.io.record import KEY, Record
from napari_hsi.io.stored import ARRAY_SUFFIXES, TIFF_SUFFIXES, Stored, reading


def existing(path: PathLike) -> Path:
    """Return the path of a file or folder that is there."""
    given = expanded(path)
    with reading(given):
        if not given.exists():
            remove_drafts([given.parent])  # a killed run may have left it half swapped
        if not given.exists():
            raise FileError(f"There is no file or folder {given}. Check its name.")
        return given.resolve() if given.name in ("", "..") else given.absolute()


def is_zarr_store(folder: Path) -> bool:
    """Say whether a folder has one of the files that describe a Zarr store."""
    marks = ("zarr.json", ".zgroup", ".zarray")
    return any(os.path.exists(folder / mark) for mark in marks)  # noqa: PTH110 (never raises)


def format_of(path: Path) -> str | None:
    """Return "envi", "tiff" or "arrays", going by names. A TIFF with an ENVI header is "envi"."""
    suffix = path.suffix.lower()
    if is_folder(path):
        return "arrays" if suffix == ".zarr" or is_zarr_store(path) else None
    if suffix in TIFF_SUFFIXES:
        with suppress(FileError):  # a file can be readable in a folder that is not
            return "envi" if header_of(path) else "tiff"
        return "tiff"
    if suffix in ARRAY_SUFFIXES:
        return "arrays"
    return "envi" if is_header_name(path) or header_of(path) else None


def read_stored(path: Path, variable: str | None = None, *, as_map: bool = False) -> Stored:
    """Read the description of a cube or map in any format."""
    with reading(path):
        found = format_of(path)
        if found == "arrays":
            from napari_hsi.io.arrays.reader import read_arrays

            return read_arrays(path, variable, as_map=as_map)
        if found == "tiff":
            from napari_hsi.io.tiff.reader import read_tiff

            return read_tiff([path])
        if path.is_dir():
            return read_band_files(path)
        if found == "envi" or path.suffix.lower() in DATA_SUFFIXES:
            return read_envi(path)
    from napari_hsi.io.spectrometers import refuse_spectrometer_file

    refuse_spectrometer_file(path)
    raise FileError(
        f"{path} is of no known format and has no ENVI header beside it. "
        "ENVI, TIFF, netCDF, HDF5, Zarr, MATLAB and .npy files can be opened."
    )


def holds_cube(path: Path) -> bool:
    """Say whether a file is a cube. A damaged one is, so that opening it can say what is wrong."""
    try:
        with reading(path):
            found = format_of(path)
            if found == "arrays":
                from napari_hsi.io.arrays.reader import has_cube

                return has_cube(path)
            if found == "tiff":
                from napari_hsi.io.tiff.reader import is_cube_tiff

                return is_cube_tiff(path)
            return found == "envi" and _is_envi_cube(path)
    except HsiError:
        return True


def _is_envi_cube(path: Path) -> bool:
    name = path if is_header_name(path) else header_of(path)
    if name and not is_header(name):
        # Other programs use .hdr too; beside ENVI data, it is a damaged header.
        return any(name.with_suffix(suffix).exists() for suffix in (".raw", ".bil", ".hyspex"))
    header = header_for(path)
    if record := Record.from_text(header.fields.get(KEY)):
        return record.content == "cube"
    one_spectrum = header.integer("lines") == header.integer("samples") == 1
    return header.integer("bands") > 1 and not one_spectrum and not is_library(header)
