"""What an ENVI header says of the values: their scale, and the camera's settings."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.io.envi.header import Header, assignments
from napari_hsi.io.stored import Stored
from napari_hsi.io.units import length_in_nm

SPECIM_SCALE = 10_000
_KIND_AS_ITEM = re.compile(
    r"(?:^|[,\[\]]) ?(radiance|reflectance|absorbance) ?(?=$|[,\[\]])", re.IGNORECASE | re.MULTILINE
)
_KIND_AS_SUFFIX = re.compile(
    r"[_-](?:(?P<radiance>rd|rad|radiance)|(?P<reflectance>rf|refl|reflectance))"
    r"(?:_(?:or|float32|bil|bsq|bip))*$"
)
_SCALE_IN_WORDS = re.compile(
    r"reflectance[ ,(\[]{0,3}(?:x|×|\*|times|(?:scaled|multiplied) by|scale factor(?: of|:| =)?) ?"
    r"(10[, ]?000|1,?000|100)(?![\d,.]?\d)(?! ?(?:x|×|lines|pixels|px|frames))",
    re.IGNORECASE,
)
_CONVERSION = re.compile(
    r"-> (radiance conversion|[a-z ]{0,40}(?:reflectance|correct from))", re.IGNORECASE
)
"""The steps in a Resonon history that change what the values are."""
_EXPOSURES = ("tint", "shutter", "integration time", "exposure (ms)", "exposure time", "exposure")


def read_values(header: Header, data: Path, stored: Stored) -> None:
    """Put the scale of the values, and what the camera noted of them, into ``stored``."""
    stored.attrs |= _camera_attrs(header, data)
    _read_scaling(header, stored)
    measured = stored.source.dtype.kind == "f" or stored.is_scaled
    if (kind := _kind(header, data, measured=measured)) is not None:
        stored.attrs["kind"] = kind
    if not measured and (said := _SCALE_IN_WORDS.search(header.fields.get("description", ""))):
        stored.attrs["kind"], stored.gain = "reflectance", 1 / float(re.sub("[, ]", "", said[1]))
    elif kind is None and (factor := _sensor_range(header, stored)) is not None:
        stored.attrs |= {"kind": "counts", "count_scale": factor}
    if data.name.upper().startswith("REFLECTANCE_") and not measured:
        stored.usual_scale = SPECIM_SCALE if stored.source.dtype.itemsize == 2 else None


def _kind(header: Header, data: Path, *, measured: bool) -> str | None:
    """Return what the header or the file's name says that the values are.

    Free text, such as "leaves for reflectance", proves nothing about whole numbers.
    """
    fields, name = header.fields, data.stem.lower()
    if name.startswith("reflectance_") or fields.get("data reflectance gain values"):
        return "reflectance"
    if items := _KIND_AS_ITEM.findall(fields.get("description", "")):
        return items[-1].lower()
    if conversions := _CONVERSION.findall(fields.get("history", "")):
        return "radiance" if conversions[-1].lower() == "radiance conversion" else "reflectance"
    if not measured and data.suffix.lower() != ".hyspex":
        return None
    if suffix := _KIND_AS_SUFFIX.search(name):
        return suffix.lastgroup
    text = " ".join(fields.get(key, "") for key in ("description", "data units", "z plot titles"))
    words = set(re.findall("radiance|reflectance|absorbance", text.lower()))
    return words.pop() if measured and len(words) == 1 and words != {"reflectance"} else None


def _sensor_range(header: Header, stored: Stored) -> float | None:
    """Return a scale factor that is only the sensor's highest count, as in raw Resonon files."""
    factor = header.number("reflectance scale factor")
    only_factor = factor and np.all(stored.gain == 1 / factor) and not np.any(stored.offset)
    if stored.source.dtype.kind == "f" or not only_factor:
        return None
    # Reflectance is often spread over 8 or 16 bits, but not over 10, 12 or 14.
    is_ceiling = factor in (255, 65535) and factor == stored.attrs.get("saturation")
    return factor if is_ceiling or factor in (1023, 4095, 16383) else None


def _read_scaling(header: Header, stored: Stored) -> None:
    bands = stored.source.shape[0]
    gain, offset = (header.numbers(f"data {name} values", bands) for name in ("gain", "offset"))
    factor = header.number("reflectance scale factor") or 1
    if (own := header.numbers("data reflectance gain values", bands)) is not None:
        # These apply to the stored numbers, in place of the gains that give radiance.
        gain, offset, factor = own, header.numbers("data reflectance offset values", bands), 1
    if not 1e-30 < factor < 1e30:
        raise header.bad("reflectance scale factor", "a positive number")
    with np.errstate(over="ignore"):
        stored.gain = (1 if gain is None else gain) / factor
        stored.offset = (0 if offset is None else offset) / factor


def _camera_attrs(header: Header, data: Path) -> dict[str, Any]:
    notes = assignments(header.fields.get("description", "")) | header.comments | header.fields
    attrs: dict[str, Any] = {}
    if exposure := next(filter(None, (_positive(notes.get(key)) for key in _EXPOSURES)), None):
        attrs["exposure"] = exposure
    depth = _positive(notes.get("bit depth"))
    ceiling = _positive(notes.get("ceiling")) or (depth and 2 ** min(depth, 64) - 1)
    if data.suffix.lower() == ".hyspex":
        ceiling = ceiling or _positive(notes.get("data ignore value"))
    if ceiling:
        attrs["saturation"] = ceiling
    if gain := re.match(r"-?\d+([.,]\d*)?", notes.get("gain", "")[:40]):
        attrs["sensor_gain"] = float(gain[0].replace(",", "."))
    if (start := _positive(header.fields.get("x start")) or 0) > 1:
        attrs["first_column"] = round(start) - 1
    if size := _pixel_size_mm(header):
        attrs["pixel_size_mm"] = size
    return attrs


def _pixel_size_mm(header: Header) -> tuple[float, float] | None:
    items = header.texts("pixel size")
    if len(items) not in (2, 3):
        return None
    width, height = map(_positive, items[:2])
    unit = length_in_nm(items[2].rpartition("=")[2] if items[2:] else "m")
    return (height * unit / 1e6, width * unit / 1e6) if width and height and unit else None


def _positive(text: str | None) -> float | None:
    """Read the number that begins a camera's note; a note without one is of no use."""
    match = re.match(r"\d+([.,]\d*)?(e[-+]?\d+)?", (text or "")[:40].lower())
    number = float(match[0].replace(",", ".")) if match else 0
    return number if 0 < number < math.inf else None
