"""The pixels of an array in a netCDF, HDF5, Zarr, MATLAB or .npy file."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_hsi.core.files import fingerprint, refuse_changed
from napari_hsi.core.source import TILE_BYTES, MappedSource, Source, ViewSource, as_slice, to_range
from napari_hsi.core.typing import Array, Indices
from napari_hsi.io.arrays.containers import Variable, variables_in
from napari_hsi.io.stored import check_layout, reading
from napari_hsi.io.tiles import Box, Decoder, TiledSource, cache, check_decoded_size
from napari_hsi.io.unpacked import decoded_once

_SPARE = slice(0, 1)


def source_of_variable(path: Path, name: str, variable: Variable, axes: str) -> Source:
    """Return a source for an array. ``axes`` names its dimensions: b, y, x, or - for a spare."""
    sizes = dict(zip(axes, variable.shape, strict=True))
    shape = (sizes.get("b", 1), sizes["y"], sizes["x"])
    check_layout(path, shape, variable.dtype)
    if variable.offset is not None:
        order = axes.replace("-", "") if "b" in axes else "b" + axes.replace("-", "")
        return MappedSource(path, shape, variable.dtype, order, variable.offset)
    if variable.in_one_piece:
        return WholeSource(path, name, variable, axes, shape)
    return decoded_once(ChunkedSource(path, name, variable, axes, shape))


class ChunkedSource(TiledSource):
    """An array whose library can read any box of it."""

    def __init__(
        self, path: Path, name: str, variable: Variable, axes: str, shape: tuple[int, int, int]
    ) -> None:
        self.name, self.axes = name, axes
        rows = tuple(
            1 if axis == "y" else size for axis, size in zip(axes, variable.shape, strict=True)
        )
        unit = dict(zip(axes, variable.unit or rows, strict=True))
        piece = tuple(unit.get(axis, 1) for axis in "byx")
        super().__init__(path, shape, variable.dtype, piece)
        self.pixel_major = axes.strip("-").endswith("b")

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        # What is read again is a few bands, or a strip that fits the processor's cache.
        size = len(bands) * len(to_range(rows)) * len(to_range(cols)) * self.dtype.itemsize
        is_block = len(bands) == self.shape[0] and size > 2 * TILE_BYTES
        values = self._in_one_call(bands, rows, cols) if is_block else None
        return super().read(bands, rows, cols) if values is None else values

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        values = self._in_one_call(bands, rows, cols)
        result[...] = super().read(bands, rows, cols) if values is None else values

    def _in_one_call(self, bands: Indices, rows: slice, cols: slice) -> Array | None:
        """Decode a box that is read once, without the cache: each call of Zarr is slow."""
        run, strided = as_slice(bands), max(rows.step or 1, cols.step or 1) > 1
        if not isinstance(run, slice) or strided or rows.stop - rows.start < self.tile[1]:
            return None
        refuse_changed(self.path, self.fingerprint)
        with reading(self.path), self.opened() as decode:
            return decode((run, rows, cols)).astype(self.dtype, copy=False)

    @contextmanager
    def opened(self) -> Iterator[Decoder]:
        with variables_in(self.path, self.name) as variables:

            def decode(box: Box) -> Array:
                key = tuple(dict(zip("byx", box, strict=True)).get(a, _SPARE) for a in self.axes)
                return band_first(variables[self.name].read(key), self.axes)

            yield decode


class WholeSource(ViewSource):
    """An array that can only be decoded in one go, which happens when it is first read."""

    def __init__(
        self, path: Path, name: str, variable: Variable, axes: str, shape: tuple[int, int, int]
    ) -> None:
        check_decoded_size(path, math.prod(shape) * variable.dtype.itemsize)
        self.path, self.name, self.axes, self.fingerprint = path, name, axes, fingerprint(path)
        self.shape, self.dtype = shape, variable.dtype

    def view(self) -> Array:
        refuse_changed(self.path, self.fingerprint)
        return band_first(
            cache.get((self.path, self.fingerprint, self.name), self._load), self.axes
        )

    def _load(self) -> Array:
        with reading(self.path), variables_in(self.path, self.name) as variables:
            return variables[self.name].read(...)


def band_first(values: Array, axes: str) -> Array:
    """Return a (band, y, x) view of values whose dimensions ``axes`` names."""
    values = values.squeeze(tuple(index for index, axis in enumerate(axes) if axis == "-"))
    axes = axes.replace("-", "")
    if "b" not in axes:
        values, axes = values[None], "b" + axes
    return values.transpose([axes.index(axis) for axis in "byx"])
