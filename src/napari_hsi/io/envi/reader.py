"""Reading ENVI files: a header of our own parsing and a memory map."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.core.errors import FileError
from napari_hsi.core.legend import Legend
from napari_hsi.core.source import MappedSource
from napari_hsi.io.envi.files import data_file_of, header_of, is_header_name
from napari_hsi.io.envi.header import Header, read_header
from napari_hsi.io.envi.values import read_values
from napari_hsi.io.record import KEY, Record
from napari_hsi.io.stored import Stored, check_layout
from napari_hsi.io.units import wavelengths_in_names

DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
INTERLEAVES = {"bil": "ybx", "bip": "yxb", "bsq": "byx"}


def header_for(path: Path) -> Header:
    """Read the header, given it or its data file."""
    found = path if is_header_name(path) else header_of(path)
    if found is None:
        raise FileError(f"{path} has no ENVI header. Put {path.stem}.hdr beside it.")
    return read_header(found)


def is_library(header: Header) -> bool:
    """Say whether each line of the file is one spectrum."""
    return "spectral library" in header.fields.get("file type", "").lower()


def read_envi(path: Path) -> Stored:
    """Read what an ENVI header says, and map its data file."""
    header = header_for(path)
    source, data = _mapped(header, None if is_header_name(path) else path)
    bands = source.shape[0]
    stored = Stored(
        source,
        [header.path, data],
        wavelengths=header.numbers("wavelength", bands),
        fwhm=header.numbers("fwhm", bands),
        unit=header.fields.get("wavelength units", ""),
        good=header.numbers("bbl", bands),
        nodata=header.number("data ignore value"),
        record=Record.from_text(header.fields.get(KEY)),
    )
    if stored.wavelengths is None:
        stored.wavelengths, stored.unit = wavelengths_in_names(header.texts("band names")), "nm"
    read_values(header, data, stored)
    if header.fields.get("map info"):
        from napari_hsi.io.envi.grid import read_grid

        stored.grid = read_grid(header, *source.shape[1:])
    if stored.record is None and (legend := _legend(header)):
        stored.attrs["legend"] = legend.to_json()
    return stored


def _mapped(header: Header, data: Path | None) -> tuple[MappedSource, Path]:
    bands, lines, samples = map(header.integer, ("bands", "lines", "samples"))
    dtype, offset = _dtype(header), header.integer("header offset", 0)
    interleave = header.fields.get("interleave", "").lower() or ("bsq" if bands == 1 else "")
    if not interleave:
        raise FileError(f"{header.path} has no 'interleave'. Add it, as bil, bip or bsq.")
    if interleave not in INTERLEAVES:
        raise header.bad("interleave", "bil, bip or bsq")
    if header.integer("file compression", 0):
        raise FileError(f"The data of {header.path} are compressed. Save them uncompressed.")
    for key in ("major frame offsets", "minor frame offsets"):
        if (padding := header.numbers(key, 2)) is not None and padding.any():
            raise FileError(f"The data of {header.path} have '{key}'. Save them without any.")
    shape = (bands, lines, samples)
    if is_library(header) and bands == 1:
        shape, interleave = (samples, lines, 1), "bip"
    size = math.prod(shape) * dtype.itemsize
    data = data or data_file_of(header.path, offset + size)
    found = data.stat().st_size
    # Padding is harmless, but room for one more band, line or sample means a wrong header.
    if size and not 0 <= found - offset - size < size // max(shape):
        cause = "cut short, so copy it again" if found < offset + size else "of another data type"
        raise FileError(
            f"{data} has {found:,} bytes, but its header calls for {offset + size:,} "
            f"({lines} lines, {samples} samples, {bands} bands of {dtype.name}). "
            f"The header's sizes are wrong, or the file is {cause}."
        )
    check_layout(header.path, shape, dtype)
    return MappedSource(data, shape, dtype, INTERLEAVES[interleave], offset), data


def _dtype(header: Header) -> np.dtype[Any]:
    code, order = header.integer("data type"), header.integer("byte order", 0)
    if code not in DATA_TYPES:
        raise header.bad("data type", f"a type of real numbers: {', '.join(map(str, DATA_TYPES))}")
    if order > 1:
        raise header.bad("byte order", "0 or 1")
    return np.dtype("<>"[order] + DATA_TYPES[code])


def _legend(header: Header) -> Legend | None:
    names = dict(enumerate(header.texts("class names")))
    if len(names) < 2:
        return None
    lookup = header.numbers("class lookup", 3 * len(names))
    colors = {}
    if lookup is not None and len(lookup) == 3 * len(names):
        rows = np.nan_to_num(lookup).clip(0, 255).astype(np.uint8).reshape(-1, 3)
        colors = {value: f"#{row.tobytes().hex()}" for value, row in enumerate(rows)}
    return Legend.make(range(1, len(names)), names, colors)
