"""Writing cubes and maps as netCDF and Zarr, laid out as xarray and GDAL expect."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.grid import transform_of
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Array
from napari_hsi.io.record import KEY, Record
from napari_hsi.io.streaming import as_layers, storable, stream, write_raw

_CHUNK_BYTES = 2**21
_CHUNK_BANDS = 16
_BLOCK_BYTES = 2**25


def write_zarr(data: xr.DataArray, path: Path, record: Record, progress: Progress) -> None:
    """Write a Zarr store whose chunks hold a few bands of some rows."""
    import zarr
    from zarr.codecs import BloscCodec

    frame, name, attrs = _frame(data, record)
    frame.to_zarr(path, mode="w-", consolidated=False, zarr_format=3)
    layers, rows = _chunk_shape(data)
    array = zarr.create_array(
        path,
        name=name,
        shape=data.shape,
        dtype=data.dtype.newbyteorder("="),
        chunks=(layers, rows, data.shape[-1])[-data.ndim :],
        compressors=BloscCodec(cname="lz4", shuffle="shuffle"),
        dimension_names=[str(dim) for dim in data.dims],
        attributes=attrs,
    )

    def write(top: int, block: Array) -> None:
        array[..., top : top + block.shape[1], :] = block if data.ndim == 3 else block[0]

    count = max(_BLOCK_BYTES // (rows * data.nbytes // data.shape[-2]), 1)
    stream(as_layers(data, rows * count), write, progress)


def write_netcdf(data: xr.DataArray, path: Path, record: Record, progress: Progress) -> None:
    """Write netCDF-4, uncompressed and in one run, so that it can be mapped when read."""
    import h5netcdf
    import h5py

    frame, name, attrs = _frame(data, record)
    dtype, described = storable(data.dtype), io.BytesIO(frame.to_netcdf(engine="h5netcdf"))
    with h5netcdf.File(described, "r+") as file:
        for dim, size in data.sizes.items():
            if dim not in file.dimensions:
                file.dimensions[dim] = size
        file.create_variable(name, data.dims, dtype).attrs.update(attrs)
    path.write_bytes(described.getbuffer())
    with _LateErrors(path, "r+") as raw, h5py.File(raw, "r+") as hdf5:
        hdf5[name][(0,) * data.ndim] = 0  # which gives the array its place
        offset = hdf5[name].id.get_offset()
    write_raw(as_layers(data), path, dtype, "byx", progress, offset)


class _LateErrors(io.FileIO):
    """A file that keeps a failed write to itself until it is closed. HDF5 would crash on it."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        whole = rest = memoryview(data).cast("B")
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return size or 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.error is not None:
            raise self.error


def _chunk_shape(data: xr.DataArray) -> tuple[int, int]:
    layers = min(math.prod(data.shape[:-2]), _CHUNK_BANDS)
    row_bytes = data.shape[-1] * data.dtype.itemsize
    most = _BLOCK_BYTES // (row_bytes * math.prod(data.shape[:-2]))
    return layers, max(min(_CHUNK_BYTES // (layers * row_bytes), most, data.shape[-2]), 1)


def _frame(data: xr.DataArray, record: Record) -> tuple[xr.Dataset, str, dict[str, Any]]:
    """Return the coordinates as a data set, and the name and attributes of the values."""
    coords: dict[Any, Any] = {}
    if record.content == "cube":
        coords = Axis.of(data).coords()
        del coords["band"]
    for dim, labels in record.layers.items():
        coords[dim] = np.array(labels, object if isinstance(labels[0], str) else None)
    attrs = {KEY: record.to_text()}
    if (transform := transform_of(data)) is not None:
        coords["spatial_ref"], attrs["grid_mapping"] = data["spatial_ref"].variable, "spatial_ref"
        # Other programs would take the pixel numbers of a rotated grid for map coordinates.
        for dim in () if transform.b or transform.d else {"y", "x"} & set(data.coords):
            about = {"axis": dim.upper(), "standard_name": f"projection_{dim}_coordinate"}
            coords[dim] = (dim, data[dim].values, about)
    if extra := [name for name in coords if name not in data.dims]:
        attrs["coordinates"] = " ".join(extra)
    return xr.Dataset(coords), "cube" if record.content == "cube" else "map", attrs
