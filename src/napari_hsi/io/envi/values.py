"""What an ENVI header says of the values: their scale, and the camera's settings."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.io.envi.header import Header, assignments
from napari_hsi.io.stored import Stored
from napari_hsi.io.units import length_in_nm

_EXPOSURES = ("tint", "shutter", "integration time", "exposure (ms)", "exposure time", "exposure")


def read_values(header: Header, data: Path, stored: Stored) -> None:
    """Put the scale of the values, and what the camera noted of them, into ``stored``."""
    stored.attrs |= _camera_attrs(header, data, stored.source.dtype)
    _read_scaling(header, stored)


def _read_scaling(header: Header, stored: Stored) -> None:
    bands = stored.source.shape[0]
    gain, offset = (header.numbers(f"data {name} values", bands) for name in ("gain", "offset"))
    factor = header.number("reflectance scale factor") or 1
    if not 1e-30 < factor < 1e30:
        raise header.bad("reflectance scale factor", "a positive number")
    with np.errstate(over="ignore"):
        stored.gain = (1 if gain is None else gain) / factor
        stored.offset = (0 if offset is None else offset) / factor


def _camera_attrs(header: Header, data: Path, dtype: np.dtype[Any]) -> dict[str, Any]:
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
    if data.name.upper().startswith("REFLECTANCE_") and dtype.kind == "f":
        attrs["kind"] = "reflectance"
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
