"""Reading ENVI files: a header of our own parsing and a memory map."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.core.errors import FileError
from napari_hsi.core.legend import Legend
from napari_hsi.core.source import MappedSource
from napari_hsi.core.typing import Floats
from napari_hsi.io.envi.files import (
    data_file_of,
    header_of,
    is_header_name,
    is_tiff_name,
    says_tiff,
)
from napari_hsi.io.envi.header import Header, read_header
from napari_hsi.io.envi.values import read_values
from napari_hsi.io.record import KEY, Record
from napari_hsi.io.sidecars import read_sidecars
from napari_hsi.io.stored import Stored, check_layout
from napari_hsi.io.units import is_wavenumber, wavelengths_in_names

DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
INTERLEAVES = {"bil": "ybx", "bip": "yxb", "bsq": "byx"}
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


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
    """Read what an ENVI header says, and map its data file or open its TIFF."""
    header = header_for(path)
    data = data_file_of(header.path, _file_size(header)) if is_header_name(path) else path
    stored = _from_tiff(header, data) if _is_tiff(header, data) else _from_raw(header, data)
    if header.fields.get("map info") and stored.grid is None:
        from napari_hsi.io.envi.grid import read_grid

        stored.grid = read_grid(header, *stored.source.shape[1:])
    if stored.record is None and (legend := _legend(header)):
        stored.attrs["legend"] = legend.to_json()
    return stored


def _from_raw(header: Header, data: Path) -> Stored:
    record = Record.from_text(header.fields.get(KEY))
    stored = Stored(_mapped(header, data), [header.path, data], record=record)
    _read_no_data(header, stored)
    alphas, count = read_sidecars(stored, [data]), stored.source.shape[0]
    _read_bands(header, stored, header.texts("band names"))
    measured = stored.wavelengths is not None and len(stored.wavelengths) == count
    if len(alphas) != 1 or count == 1 or measured:
        alphas = []
    elif stored.wavelengths is None:
        names = [name for band, name in enumerate(header.texts("band names")) if band != alphas[0]]
        stored.wavelengths, stored.unit = wavelengths_in_names(names), "nm"
    read_values(header, data, stored)
    stored.mask_by(alphas)
    return stored


def _from_tiff(header: Header, data: Path) -> Stored:
    """Take the layout from the TIFF, and wavelengths, scale and kind from the ENVI header."""
    from napari_hsi.io.tiff.reader import read_tiff

    shape = bands, *size = tuple(map(header.integer, ("bands", "lines", "samples")))
    listed = header.numbers("wavelength", bands)
    stored = read_tiff([data], wavelength_count=0 if listed is None else len(listed))
    if stored.turned and stored.source.shape != shape and stored.turned().shape == shape:
        stored.source = stored.turned()
    count, *found = stored.source.shape
    with_alpha = count + bool(stored.missing.masks)
    if found != size or bands not in (count, with_alpha):
        raise FileError(
            f"{data} has (bands, lines, samples) {stored.source.shape}, but {header.path.name} "
            f"says {shape}. Correct the header, or delete it if it is of another file."
        )
    stored.files.insert(0, header.path)
    stored.turned = None
    stored.attrs.pop("snapshot", None)
    if stored.nodata is not None:
        stored.missing.values.append((stored.nodata, None))
    _read_no_data(header, stored)
    _read_bands(header, stored, header.texts("band names")[:count])
    own = stored.gain, stored.offset
    stored.gain, stored.offset = 1.0, 0.0
    read_values(header, data, stored)
    if stored.is_scaled:
        stored.usual_scale = None
    else:
        stored.gain, stored.offset = own
    return stored


def _is_tiff(header: Header, data: Path) -> bool:
    if is_tiff_name(data) or not says_tiff(header):
        return is_tiff_name(data)
    with data.open("rb") as file:
        return file.read(4) in _TIFF_STARTS


def _read_no_data(header: Header, stored: Stored) -> None:
    key, count = "data ignore value", stored.source.shape[0]
    try:
        stored.nodata = header.number(key)
    except FileError:
        if (listed := header.numbers(key, count)) is None or len(listed) != count:
            raise header.bad(key, "a number, or one for each band") from None
        stored.missing.add_values(dict(enumerate(listed.tolist())), count)


def _read_bands(header: Header, stored: Stored, names: list[str]) -> None:
    count, unit = stored.source.shape[0], header.fields.get("wavelength units", "")
    wavelengths = header.numbers("wavelength", count)
    if wavelengths is None and len(names) == count:
        wavelengths, unit = wavelengths_in_names(names), unit if is_wavenumber(unit) else "nm"
    if wavelengths is not None:
        stored.wavelengths, stored.unit = wavelengths, unit
        stored.fwhm = header.numbers("fwhm", count)
    if (good := _good_bands(header, count)) is not None:
        stored.good = good


def _good_bands(header: Header, count: int) -> Floats | None:
    good = header.numbers("bbl", count)
    # Cubert leaves the last band's place empty.
    if good is not None and len(good) == count - 1 and header.fields["bbl"].endswith(","):
        return np.append(good, 1)
    return good


def _file_size(header: Header) -> int:
    """Return the size of a raw data file. A TIFF's header need not give its type."""
    if says_tiff(header):
        return 0
    count = math.prod(map(header.integer, ("bands", "lines", "samples")))
    return header.integer("header offset", 0) + count * _dtype(header).itemsize


def _mapped(header: Header, data: Path) -> MappedSource:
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
    found = data.stat().st_size
    # Padding is harmless, but room for one more band, line or sample means a wrong header.
    if size and not 0 <= found - offset - size < size // max(shape):
        cause = (
            "not all there yet, or was cut short in copying"
            if found < offset + size
            else "of another data type"
        )
        raise FileError(
            f"{data} has {found:,} bytes, but its header calls for {offset + size:,} "
            f"({lines} lines, {samples} samples, {bands} bands of {dtype.name}). "
            f"The header's sizes are wrong, or the file is {cause}."
        )
    check_layout(header.path, shape, dtype)
    return MappedSource(data, shape, dtype, INTERLEAVES[interleave], offset)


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
