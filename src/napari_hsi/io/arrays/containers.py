"""The named arrays in netCDF, HDF5, Zarr, MATLAB and .npy files, seen in one way."""

import base64
import math
import re
import struct
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.core.errors import FileError
from napari_hsi.core.typing import Array
from napari_hsi.io.tiles import check_decoded_size

_NETCDF_FLOAT_FILL = 9.969209968386869e36
_MATLAB_TYPES = {"double": "f8", "single": "f4", "logical": "?"} | {
    name: name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")
}


@dataclass
class Variable:
    """An array in an open file."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Any], Array]
    dims: tuple[str, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    unit: tuple[int, ...] | None = None
    """The shape of the pieces in which it is stored, if it is."""
    offset: int | None = None
    """Where its values begin, if they lie in one uncompressed run."""
    reversed: bool = False
    """Whether its dimensions are stored in the reverse of their order, as MATLAB does."""
    in_one_piece: bool = False
    fill: Any = None
    """What the format gives where nothing was written, if that means no data."""


@contextmanager
def variables_in(path: Path, only: str | None = None) -> Iterator[dict[str, Variable]]:
    """Open a file and yield its arrays by name, or ``only`` the one whose boxes are to be read."""
    if path.is_dir():
        yield _zarr(path, only)
        return
    with path.open("rb") as file:
        start = file.read(128)
    if start.startswith(b"\x93NUMPY"):
        yield _npy(path)
    elif start.startswith(b"CDF"):
        with _netcdf3(path) as variables:
            yield variables
    elif path.suffix.lower() == ".mat" and not start.startswith((b"MATLAB 7.3", b"\x89HDF")):
        yield _matlab5(path)
    else:
        with _open_hdf5(path) as file:
            yield _hdf5(file, only)


def _open_hdf5(path: Path) -> Any:
    """Take no lock, unless this process has the file open: HDF5 then wants the same setting."""
    import h5py

    for locking in (False, "best-effort"):
        try:
            return h5py.File(path, "r", locking=locking, rdcc_nbytes=0)
        except OSError as error:
            if "locking" not in str(error):
                raise
    return h5py.File(path, "r", locking=True, rdcc_nbytes=0)


def _npy(path: Path) -> dict[str, Variable]:
    mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    turned = not mapped.flags.c_contiguous
    values = mapped.T if turned else mapped
    found = Variable(values.shape, values.dtype, values.__getitem__, offset=mapped.offset)
    found.reversed = turned
    return {"array": found}


@contextmanager
def _netcdf3(path: Path) -> Iterator[dict[str, Variable]]:
    from scipy.io import netcdf_file

    def describe(name: str) -> Variable:
        stored = file.variables[name]
        attrs = dict(stored._attributes)

        def read(key: Any) -> Array:
            return np.array(file.variables[name].data[key])

        found = Variable(stored.data.shape, stored.data.dtype, read, stored.dimensions, attrs)
        if stored.data.ndim > 1 and stored.data.flags.c_contiguous:
            # When it is read by its offset, a scan that is overwritten gives an error.
            found.offset = stored.data.ctypes.data - file._mm_buf.ctypes.data
        if found.dtype.kind == "f" and "_FillValue" not in attrs:
            found.fill = _NETCDF_FLOAT_FILL
        return found

    with path.open("rb") as handle:
        file = netcdf_file(handle, mmap=True)
        try:
            yield {name: describe(name) for name in file.variables}
        finally:
            with warnings.catch_warnings():
                # A traceback may still hold a view of the mapped file.
                warnings.simplefilter("ignore", RuntimeWarning)
                file.close()


def _hdf5(file: Any, only: str | None) -> dict[str, Variable]:
    import h5py

    from napari_hsi.io.arrays.hdf5_chunks import box_reader

    names = [only] if only else []
    if not only:
        file.visit(names.append)
    variables = {}
    for name in names:
        item = file[name]
        if not isinstance(item, h5py.Dataset) or item.shape is None or name.startswith("#"):
            continue
        if item.external or item.is_virtual:
            raise FileError(f"{name} in {file.filename} lies in other files. Save it in one.")
        found = variables[name] = Variable(item.shape, item.dtype, item.__getitem__)
        if only:
            found.read = box_reader(item)
            continue
        found.attrs = {k: item.attrs[k] for k in item.attrs if not k.endswith("_LIST")}
        # netCDF keeps a placeholder for each dimension that has no values.
        if b"not a netCDF variable" in np.asarray(found.attrs.get("NAME", "")).tobytes():
            del variables[name]
            continue
        found.dims = tuple(
            dim.label or (dim[0].name.rpartition("/")[2] if len(dim) else "") for dim in item.dims
        )
        found.unit, found.reversed = item.chunks, "MATLAB_class" in found.attrs
        # netCDF's default for whole numbers is a count that a saturated sensor gives.
        if item.dtype.kind == "f" or (item.dtype.kind in "iu" and not any(found.dims)):
            found.fill = item.fillvalue or None
        if item.chunks is None and item.id.get_storage_size() == item.nbytes:
            found.offset = item.id.get_offset()
    return variables


def _zarr(path: Path, only: str | None) -> dict[str, Variable]:
    import zarr
    from zarr.storage import LocalStore

    store = LocalStore(path, read_only=True)
    root: Any = zarr.open(store, mode="r", path=None if only == "/" else only)
    members = [(only or "/", root)] if isinstance(root, zarr.Array) else root.members(max_depth=8)
    variables = {}
    for name, item in members:
        if isinstance(item, zarr.Array):
            attrs: dict[str, Any] = dict(item.attrs)
            dims = attrs.get("_ARRAY_DIMENSIONS") or getattr(item.metadata, "dimension_names", ())
            fill = _zarr_fill(item, attrs)
            names = tuple(dim or "" for dim in dims or ())
            read: Any = item.__getitem__
            variables[name] = Variable(item.shape, item.dtype, read, names, attrs, item.chunks)
            variables[name].fill = fill
    return variables


def _zarr_fill(item: Any, attrs: dict[str, Any]) -> Any:
    """Return the array's own fill value, and decode the one that xarray keeps as text."""
    if item.dtype.kind not in "iuf":
        return None
    if isinstance(text := attrs.get("_FillValue"), str) and re.fullmatch(r"[\w+/]{11}=", text):
        attrs["_FillValue"] = np.frombuffer(base64.b64decode(text), "<f8")[0]
    # Zarr's default is 0, which only xarray and GDAL choose on purpose, and only in version 2.
    chosen = item.metadata.zarr_format == 2 and "_ARRAY_DIMENSIONS" in attrs
    return item.metadata.fill_value if chosen else item.metadata.fill_value or None


def _refuse_cut_matlab(path: Path) -> None:
    """Each array begins with its length, so a cut shows without decoding any."""
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(128)[126:])
        size, end = path.stat().st_size, 128
        while order and end < size:
            file.seek(end)
            end += 8 + struct.unpack(f"{order}II", file.read(8).ljust(8, b"\0"))[1]
    if order and end > size:
        raise FileError(f"{path} is cut short: it has {size:,} of {end:,} bytes. Copy it again.")


def _matlab5(path: Path) -> dict[str, Variable]:
    from scipy.io import loadmat, whosmat

    _refuse_cut_matlab(path)

    def describe(name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Variable:
        def read(key: Any) -> Array:
            check_decoded_size(path, math.prod(shape) * dtype.itemsize)
            values = loadmat(path, variable_names=[name])[name]
            if values.dtype.kind == "c":
                raise FileError(f"{name} in {path} is complex; only real numbers can be read.")
            return values.astype(dtype, copy=False)[key]

        return Variable(shape, dtype, read, in_one_piece=True)

    return {
        name: describe(name, shape, np.dtype(_MATLAB_TYPES[kind]))
        for name, shape, kind in whosmat(path)
        if kind in _MATLAB_TYPES
    }
