"""Georeferencing in ENVI headers.

GDAL knows the projections, but it drops what follows a long line and prefers a stale
``.aux.xml``. So it is shown a one-pixel file in memory, with only the fields that it needs.
"""

import re
import tempfile
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio.io import MemoryFile

from napari_hsi.core.errors import FileError
from napari_hsi.core.grid import grid_coords
from napari_hsi.io.envi.header import Header, read_header
from napari_hsi.io.stored import reading

_KEYS = ("map info", "projection info", "coordinate system string")
_ONE_PIXEL = "ENVI\nsamples = 1\nlines = 1\nbands = 1\ndata type = 1\ninterleave = bsq\n"


def read_grid(
    header: Header, height: int, width: int, *, crs: str | None = None
) -> dict[str, Any] | None:
    """Return the coordinates that a header's ``map info`` gives. ``crs`` replaces its system."""
    items = header.texts("map info")
    try:
        numbers = np.array(items[1:7], float)
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) < 6 or not (np.abs(numbers) < 1e15).all():
        raise header.bad("map info", "a projection's name and six numbers")
    placeholder = items[0].lower() == "arbitrary" and (numbers[4:] == 1).all()
    if not numbers[4:].all() or (placeholder and (np.abs(numbers[2:4]) <= 1).all()):
        return None
    with reading(header.path):
        # GDAL steps back from the reference pixel as if the grid were not rotated.
        at_corner = _standard([items[0], "1", "1", *items[3:]])
        transform, named = _as_gdal_reads(header.fields | {"map info": at_corner})
        transform = _moved(transform, 1 - numbers[0], 1 - numbers[1])
        if not np.isfinite(transform.to_gdal()).all():
            raise header.bad("map info", "a grid of finite numbers")
        return grid_coords(height, width, transform, crs or named)


def grid_fields(transform: Affine, crs: str | None) -> dict[str, str]:
    """Return the header fields for a grid, without their braces."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "grid.img")
        rasterio.open(path, "w", "ENVI", 1, 1, 1, crs, transform, "uint8").close()
        written = read_header(path.with_suffix(".hdr")).fields
    fields = {key: written[key] for key in _KEYS if key in written}
    kept, _ = _as_gdal_reads(fields)
    slack = 1e-6 * abs(transform.determinant) ** 0.5
    if not np.allclose(kept.to_gdal(), transform.to_gdal(), rtol=1e-12, atol=slack):
        raise FileError("An ENVI header cannot describe this sheared or flipped grid. Use .tif.")
    return fields


def _moved(transform: Affine, cols: float, rows: float) -> Affine:
    a, b, c, d, e, f = transform[:6]
    return Affine(a, b, c + a * cols + b * rows, d, e, f + d * cols + e * rows)


def _standard(items: list[str]) -> str:
    """Rewrite Resonon's ``15, T, WGS-84, units  meters`` as ENVI would."""
    fixed = [re.sub(r"^(units|rotation)[\s=]+", r"\1=", item, flags=re.I) for item in items]
    if items[0].upper() == "UTM" and len(items) > 8 and len(letter := items[8].upper()) == 1:
        # Latitude band S lies in the north; other programs write S for south.
        resonon = any(re.match(r"units\s+\w", item) for item in items)
        fixed[8] = "South" if letter < "N" or (letter == "S" and not resonon) else "North"
    return ", ".join(fixed)


def _as_gdal_reads(fields: dict[str, str]) -> tuple[Affine, Any]:
    rows = [f"{key} = {{{' '.join(fields[key].split())}}}\n" for key in _KEYS if key in fields]
    text, folder = _ONE_PIXEL + "".join(rows), uuid.uuid4().hex
    with (
        MemoryFile(text.encode(), dirname=folder, filename="grid.hdr"),
        MemoryFile(bytes(8), dirname=folder, filename="grid.img") as data,
        data.open(driver="ENVI") as dataset,
    ):
        crs = dataset.crs
        return dataset.transform, crs if crs and (crs.is_projected or crs.is_geographic) else None
