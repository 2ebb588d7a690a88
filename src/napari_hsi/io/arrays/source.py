"""The pixels of an array in a netCDF, HDF5, Zarr, MATLAB or .npy file."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_hsi.core.files import fingerprint, refuse_changed
from napari_hsi.core.source import MappedSource, Source, ViewSource, as_slice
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

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        # The caller keeps these values, so caching is useless, and each Zarr call is slow.
        run, strided = as_slice(bands), max(rows.step or 1, cols.step or 1) > 1
        if not isinstance(run, slice) or strided or rows.stop - rows.start < self.tile[1]:
            super().fill(result, bands, rows, cols)
            return
        refuse_changed(self.path, self.fingerprint)
        with reading(self.path), self.opened() as decode:
            result[...] = decode((run, rows, cols))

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
