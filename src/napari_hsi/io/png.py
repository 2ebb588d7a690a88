"""Maps as PNG: classes with a palette, and an index as 16-bit grey with its scale noted."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from affine import Affine
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from napari_hsi.core.blocks import compute
from napari_hsi.core.errors import FileError
from napari_hsi.core.grid import crs_of, grid_coords, transform_of
from napari_hsi.core.progress import Progress
from napari_hsi.core.source import ArraySource
from napari_hsi.core.typing import Array
from napari_hsi.io.classes import color_table, is_class_map, stored_classes
from napari_hsi.io.record import KEY, Record
from napari_hsi.io.sidecars import read_sidecars
from napari_hsi.io.stored import Stored, reading

_SCALE, _GRID = f"{KEY}_scale", f"{KEY}_grid"
_TOP = 65_535


def write_png(data: xr.DataArray, path: Path, record: Record, progress: Progress) -> None:
    """Write a (y, x) image, or three layers as red, green and blue."""
    notes = {KEY: record.to_text()}
    if is_class_map(data):
        image = _classes(data, progress)
    elif data.ndim == 2:
        values, scale = _as_grey(compute(data, progress=progress, what="Saving"))
        image, notes[_SCALE] = Image.fromarray(values), json.dumps(scale)
    elif record.content != "cube" and len(data) == 3 and data.dtype == np.uint8:
        image = Image.fromarray(np.dstack(list(compute(data, progress=progress, what="Saving"))))
    else:
        raise FileError(
            f"A PNG holds one layer of y and x, and this has the dimensions {dict(data.sizes)}. "
            "Pick one layer, or use .tif."
        )
    if (transform := transform_of(data)) is not None:
        notes[_GRID] = json.dumps([transform.to_gdal(), crs_of(data)])
    info = PngInfo()
    for key, text in notes.items():
        info.add_text(key, text)
    image.save(path, "PNG", pnginfo=info)


def read_png(path: Path) -> Stored:
    """Read the stored numbers of a PNG or BMP, and what we noted in it."""
    with reading(path), Image.open(path, formats=["PNG", "BMP"]) as image:
        values = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
        notes: dict[Any, Any] = image.info
        stored = Stored(ArraySource(values), [path], record=Record.from_text(notes.get(KEY)))
        if _SCALE in notes:
            stored.gain, stored.offset = map(float, json.loads(notes[_SCALE]))
            stored.nodata = 0
        if _GRID in notes:
            numbers, crs = json.loads(notes[_GRID])
            stored.grid = grid_coords(image.height, image.width, Affine.from_gdal(*numbers), crs)
        if image.mode == "P" and stored.record is None:
            stored.palette = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
        stored.missing.values += [(value, None) for value in _transparent_values(image)]
        read_sidecars(stored, [path])
        stored.mask_by([1] if image.mode == "LA" else [])
        return stored


def _transparent_values(image: Image.Image) -> list[int]:
    """Return the grey value or the entries of the palette that cannot be seen."""
    clear = image.info.get("transparency")
    if isinstance(clear, bytes):
        return [value for value, opacity in enumerate(clear) if not opacity]
    return [clear] if isinstance(clear, int) else []


def _classes(data: xr.DataArray, progress: Progress) -> Image.Image:
    values, legend = stored_classes(data, progress)
    if values.dtype not in (np.uint8, np.uint16):
        raise FileError(
            f"A PNG holds whole numbers from 0 to {_TOP:,}, and this map has "
            f"{values.min()} to {values.max()}. Use .tif."
        )
    image = Image.fromarray(values)
    if legend is not None and values.dtype == np.uint8:
        image.putpalette(color_table(legend, 256).tobytes())
    return image


def _as_grey(values: Array) -> tuple[Array, tuple[float, float]]:
    """Stretch values over 1 to 65535, leaving 0 for no data; return the gain and offset too."""
    valid = np.isfinite(values)
    known = values[valid].astype(float)
    low, high = (known.min(), known.max()) if known.size else (0.0, 0.0)
    gain = (high - low) / (_TOP - 1) or 2.0**-16
    grey = np.zeros(values.shape, np.uint16)
    grey[valid] = np.rint((known - low) / gain) + 1
    return grey, (gain, low - gain)
