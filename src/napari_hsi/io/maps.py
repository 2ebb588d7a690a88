"""Opening class maps, masks and index images."""

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import FileError
from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import Array, PathLike
from napari_hsi.io.cubes import describe_values
from napari_hsi.io.formats import existing, read_stored
from napari_hsi.io.nodata import FIRST
from napari_hsi.io.record import Record
from napari_hsi.io.tiles import check_decoded_size


@checked
def open_map(path: PathLike, *, variable: str | None = None) -> xr.DataArray:
    """Read a class map, mask or index image into memory.

    Parameters
    ----------
    path
        A TIFF, PNG, BMP, ENVI, netCDF, Zarr or .npy file.
    variable
        Which array to open, in a file that holds several.

    Returns
    -------
    xarray.DataArray
        A (y, x) image with its legend, if any. No data is 0 in a map of whole numbers and NaN in
        any other. A layered image that `save_cube` wrote has its leading dimension again.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> classes = hsi.open_map("sample_data/tray_01_labels.tif")
    >>> hsi.Legend.of(classes).names[0]
    'host'
    """
    given = existing(path)
    if given.suffix.lower() in (".png", ".bmp"):
        from napari_hsi.io.png import read_png

        stored = read_png(given)
    else:
        stored = read_stored(given, variable, as_map=True)
    record = stored.record or Record("map")
    count, height, width = stored.source.shape
    layers = {dim: labels for dim, labels in record.layers.items() if len(labels) == count}
    if count > 1 and len(layers) != 1:
        raise FileError(f"{given} has {count} bands or colours, but a map has one.")
    check_decoded_size(given, count * height * width * stored.source.dtype.itemsize)
    whole = stored.source.dtype.kind in "biu" and not stored.is_scaled
    source = stored.source if whole else stored.values()
    bands, window = np.arange(count), (slice(0, height), slice(0, width))
    values = np.array(source.read(bands, *window))
    if whole:
        nodata, blank = stored.all_nodata(), values.dtype.type(0)
        nodata.erase_values(values, values, bands, blank)
        nodata.erase_masked(values, lambda mask: mask.read(FIRST, *window), bands, blank)
    attrs = describe_values(stored, given)
    attrs = {
        key: attrs[key] for key in ("source", "inputs", "pixel_size_mm", "legend") if key in attrs
    }
    attrs["file_shape"] = stored.source.shape
    grid = stored.grid or {"y": np.arange(height), "x": np.arange(width)}
    values = values.astype(bool) if record.content == "mask" else values
    image = xr.DataArray(
        values if layers else values[0], grid | layers, (*layers, "y", "x"), record.name, attrs
    )
    legend = Legend.of(image) or _legend_of(values, stored.palette)
    return image if legend is None else legend.attach(image)


def _legend_of(values: Array, palette: Array | None) -> Legend | None:
    if palette is None:
        return None
    present = np.unique(values[(values > 0) & (values < len(palette))]).tolist()
    return Legend.make(present, colors={v: f"#{palette[v].tobytes().hex()}" for v in present})
