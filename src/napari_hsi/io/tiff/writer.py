"""Writing cubes and maps as GeoTIFF. Only a georeferenced file needs GDAL."""

import io
import warnings
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.grid import crs_of, transform_of
from napari_hsi.core.progress import Progress
from napari_hsi.io.classes import color_table, is_class_map, stored_classes
from napari_hsi.io.record import KEY, Record
from napari_hsi.io.sidecars import attribute_table
from napari_hsi.io.streaming import as_layers, storable, write_raw
from napari_hsi.io.tiff.source import GDAL_METADATA, GDAL_NODATA

_GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
_STRIP_BYTES = 2**18
_CLASSIC_TIFF_BYTES = 2**32 - 2**26


def write_tiff(data: xr.DataArray, path: Path, record: Record, progress: Progress) -> None:
    """Write a class map compressed and with its colours, and anything else band by band."""
    items = [_item(KEY, record.to_text()), *_band_items(data, record)]
    if is_class_map(data):
        values, legend = stored_classes(data, progress)
        options: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}}
        if legend is not None:
            items += [_item(f"CLASS_{value}", name, 0) for value, name in legend.name_of.items()]
            if "legend" in record.attrs:  # GDAL reads this from version 3.12
                table = 'name="DEFAULT_RASTER_ATTRIBUTE_TABLE" sample="0" role="rat"'
                items.append(f"<Item {table}>{attribute_table(legend)}</Item>")
            colors = color_table(legend, 256**values.itemsize).T.astype(np.uint16) * 257
            options |= {"photometric": "palette", "colormap": colors}
        tags = _tags(items, "0" if "legend" in record.attrs else None) + _grid_tags(data)
        tifffile.imwrite(path, values, metadata=None, extratags=tags, maxworkers=1, **options)
    else:
        _write_planes(data, path, items, progress)


def _grid_tags(data: xr.DataArray) -> list[Any]:
    """Have GDAL spell the grid, in memory: on a full disk it would spoil a file and not say so."""
    if (transform := transform_of(data)) is None:
        return []
    import rasterio

    size = {"width": 1, "height": 1, "count": 1, "dtype": "uint8"}
    with warnings.catch_warnings(), rasterio.MemoryFile() as memory:
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        memory.open(driver="GTiff", transform=transform, crs=crs_of(data) or None, **size).close()
        with tifffile.TiffFile(io.BytesIO(memory.read())) as file:
            return [tag.astuple() for tag in file.pages.first.tags if tag.code in _GEOTIFF_TAGS]


def _write_planes(data: xr.DataArray, path: Path, items: list[str], progress: Progress) -> None:
    values = as_layers(data)
    dtype = storable(values.dtype)
    placed = tifffile.imwrite(
        path,
        shape=values.shape[len(values) == 1 :],
        dtype=dtype,
        bigtiff=values.size * dtype.itemsize > _CLASSIC_TIFF_BYTES,
        photometric="minisblack",
        planarconfig="separate" if len(values) > 1 else None,
        rowsperstrip=max(_STRIP_BYTES // (values.shape[2] * dtype.itemsize), 1),
        metadata=None,
        extratags=_tags(items, "nan" if dtype.kind == "f" else None) + _grid_tags(data),
        returnoffset=True,
    )
    assert placed is not None
    write_raw(values, path, dtype, "byx", progress, placed[0])


def _band_items(data: xr.DataArray, record: Record) -> list[str]:
    if record.content != "cube":
        names = next(iter(record.layers.values()), [record.name] if record.name else [])
        return [_item("DESCRIPTION", name, band, "description") for band, name in enumerate(names)]
    axis, items = Axis.of(data), []
    for band in range(len(axis)):
        if axis.wavelengths is not None:
            items += [
                _item("wavelength", axis.wavelengths[band], band),
                _item("wavelength_units", "Nanometers", band),
                _item("DESCRIPTION", f"{axis.wavelengths[band]:g} nm", band, "description"),
            ]
        if axis.fwhm is not None:
            items.append(_item("fwhm", axis.fwhm[band], band))
        if not axis.good.all():
            items.append(_item("bbl", int(axis.good[band]), band))
    return items


def _item(name: str, value: object, band: int | None = None, role: str | None = None) -> str:
    where = ("" if band is None else f' sample="{band}"') + (f' role="{role}"' if role else "")
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    # GDAL escapes twice.
    return f'<Item name="{name}"{where}>{escape(escape(text, False), False)}</Item>'


def _tags(items: list[str], nodata: str | None) -> list[Any]:
    xml = "\n".join(["<GDALMetadata>", *items, "</GDALMetadata>"]).encode()
    texts = {GDAL_METADATA: xml, GDAL_NODATA: nodata}
    return [(code, "s", 0, text, True) for code, text in texts.items() if text]
