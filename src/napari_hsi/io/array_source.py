"""The pixels of an array in a netCDF, HDF5, Zarr, MATLAB or .npy file."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import fingerprint
from napari_hsi.core.source import MappedSource, Source, ViewSource
from napari_hsi.core.typing import Array
from napari_hsi.io.containers import Variable, variables_in
from napari_hsi.io.stored import check_layout, reading
from napari_hsi.io.tiles import Box, Decoder, TiledSource, cache, check_decoded_size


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
    return ChunkedSource(path, name, variable, axes, shape)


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

    @contextmanager
    def opened(self) -> Iterator[Decoder]:
        with variables_in(self.path, self.name) as variables:

            def decode(box: Box) -> Array:
                key = tuple(0 if axis == "-" else box["byx".index(axis)] for axis in self.axes)
                return _band_first(variables[self.name].read(key), self.axes)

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
        if fingerprint(self.path) != self.fingerprint:
            raise FileError(f"{self.path} has changed since it was opened. Open it again.")
        return _band_first(
            cache.get((self.path, self.fingerprint, self.name), self._load), self.axes
        )

    def _load(self) -> Array:
        with reading(self.path), variables_in(self.path, self.name) as variables:
            key = tuple(0 if axis == "-" else slice(None) for axis in self.axes)
            return variables[self.name].read(key)


def _band_first(values: Array, axes: str) -> Array:
    axes = axes.replace("-", "")
    if "b" not in axes:
        values, axes = values[None], "b" + axes
    return values.transpose([axes.index(axis) for axis in "byx"])
