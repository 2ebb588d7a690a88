"""The dark frame that a raw HySpex scan keeps in its binary header."""

from pathlib import Path

import numpy as np

from napari_hsi.core.typing import Floats
from napari_hsi.io.envi.reader import header_for
from napari_hsi.io.stored import reading

_FIXED_FIELDS = 2181
"""The bytes before the arrays: wavelengths, quantum efficiency, responsivity and background."""


def read_background(data: Path) -> Floats | None:
    """Return the (band, 1, x) dark level in a data file, or None if it holds none."""
    with reading(data), data.open("rb") as file:
        if file.read(6) != b"HYSPEX":
            return None
        header = header_for(data)
        bands, width = header.integer("bands"), header.integer("samples")
        start, size = _FIXED_FIELDS + 8 * bands * (2 + width), 8 * bands * width
        if header.integer("header offset", 0) < start + size:
            return None
        file.seek(start)
        background = np.frombuffer(file.read(size), "<f8").reshape(bands, 1, width)
    is_counts = ((background >= 0) & (background < 2**16)).all() and background.any()
    return background.astype(np.float32) if is_counts else None
