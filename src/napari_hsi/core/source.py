"""Sources: objects that answer "these bands of these pixels" without reading anything else.

dask pushes a plain slice into a read, but not through arithmetic or a list of bands. So
scaling, calibration and steps each wrap a source, and ask it only for what they need.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import FileIO
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.core.errors import FileError
from napari_hsi.core.fingerprints import changed_error, fingerprint, fingerprint_of
from napari_hsi.core.mappings import guarded_mapping
from napari_hsi.core.picking import as_slice as as_slice
from napari_hsi.core.picking import is_pixel_major, take_bands, take_pixels
from napari_hsi.core.raw_file import RawFile
from napari_hsi.core.typing import Array, Flags, Floats, Indices

TILE_BYTES = 2**21
"""How much is worked on at a time, so that it stays in the processor's cache."""


class Source(ABC):
    """Values of shape (band, y, x). Sources are thread-safe and pickle without their data."""

    shape: tuple[int, int, int]
    dtype: np.dtype[Any]
    pixel_major: bool = False
    """Whether windows are quickest to make with the bands of each pixel side by side."""

    @abstractmethod
    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        """Return a (band, y, x) window, in any memory order. The caller must not write to it.

        The slices have explicit, non-negative bounds and may have a positive step.
        """

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        """Write that window into ``result``, which is whole rows of an array from ``empty``."""
        result[...] = self.read(bands, rows, cols)

    def empty(self, shape: tuple[int, ...]) -> Array:
        """Return a new (band, y, x) array for ``fill``."""
        return empty_window(shape, self.dtype, pixel_major=self.pixel_major)

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        """Return a new float32 (pixel, band) array of one or more nearby pixels."""
        top, left = int(ys.min()), int(xs.min())
        window = self.read(bands, slice(top, int(ys.max()) + 1), slice(left, int(xs.max()) + 1))
        return take_pixels(window, np.arange(len(bands)), ys - top, xs - left)

    def prefetched(self, bands: Indices, rows: slice, cols: slice, keep: Flags | None) -> "Source":
        """Return a source that is asked, tile by tile, only for the pixels to keep of this window.

        It may read now what those tiles would each read again.
        """
        return self


class ComputedSource(Source):
    """A source that makes its values, and so can make them where they are wanted."""

    @abstractmethod
    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        """Compute a window in place."""

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        result = self.empty((len(bands), len(to_range(rows)), len(to_range(cols))))
        self.fill(result, bands, rows, cols)
        return result


class ViewSource(Source):
    """A source whose values can be seen as one NumPy array at no cost."""

    @abstractmethod
    def view(self) -> Array:
        """Return the whole (band, y, x) array."""

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        return take_bands(self.view()[:, rows, cols], bands).astype(self.dtype, copy=False)

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        return take_pixels(self.view(), bands, ys, xs)


class ArraySource(ViewSource):
    """An array in memory."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.shape = (values.shape[0], values.shape[1], values.shape[2])
        self.dtype, self.pixel_major = values.dtype.newbyteorder("="), is_pixel_major(values)

    def view(self) -> Array:
        return self.values


class MappedSource(Source):
    """Uncompressed values in a file. ``axes`` has the slowest dimension first: "ybx" is BIL.

    They are copied from a memory map where that is safe, and else by positioned reads.
    """

    def __init__(
        self, path: Path, shape: tuple[int, int, int], dtype: Any, axes: str, offset: int = 0
    ) -> None:
        self.path, self.shape, self.axes, self.offset = path.absolute(), shape, axes, offset
        self.stored_dtype = np.dtype(dtype)
        self.dtype = self.stored_dtype.newbyteorder("=")
        self.fingerprint, self.pixel_major = fingerprint(path), axes.endswith("b")

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        with self._opened() as stored:
            if isinstance(stored, RawFile):
                return stored.read(bands, rows, cols).astype(self.dtype, copy=False)
            window = take_bands(stored[:, rows, cols], bands)
            return window.astype(self.dtype, copy=not window.flags.writeable)

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        with self._opened() as stored:
            if isinstance(stored, RawFile):
                stored.fill(result, bands, rows, cols)
            else:
                result[...] = take_bands(stored[:, rows, cols], bands)

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        with self._opened() as stored:
            if isinstance(stored, RawFile):
                return stored.gather(bands, ys, xs)
            return take_pixels(stored, bands, ys, xs)

    @contextmanager
    def _opened(self) -> Iterator[Array | RawFile]:
        """Yield the file, or a read-only (band, y, x) map of it of which no view may be kept."""
        order = tuple(map("byx".index, self.axes))
        try:
            with FileIO(self.path) as file:
                if (mapped := guarded_mapping(self, file)) is None:
                    yield RawFile(file, self.shape, self.stored_dtype, order, self.offset)
                    # Afterwards, so that a change during the read is seen too.
                    self._refuse_changed(file)
                else:
                    self._refuse_changed(file)
                    shape = [self.shape[axis] for axis in order]
                    stored: Array = np.ndarray(shape, self.stored_dtype, mapped, self.offset)
                    yield stored.transpose([order.index(axis) for axis in range(3)])
        except EOFError:
            raise changed_error(self.path) from None
        except OSError as error:
            raise FileError(f"Cannot read {self.path}: {error.strerror}.") from error

    def _refuse_changed(self, file: FileIO) -> None:
        if fingerprint_of(os.fstat(file.fileno())) != self.fingerprint:
            raise changed_error(self.path)


@dataclass(eq=False)
class Subset(Source):
    """Some bands, rows and columns of another source."""

    parent: Source
    bands: Indices
    rows: range
    cols: range

    @classmethod
    def of_bands(cls, parent: Source, bands: Indices) -> "Subset":
        """Return every pixel of some bands."""
        return cls(parent, bands, range(parent.shape[1]), range(parent.shape[2]))

    def __post_init__(self) -> None:
        self.shape = (len(self.bands), len(self.rows), len(self.cols))
        self.dtype, self.pixel_major = self.parent.dtype, self.parent.pixel_major

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        return self.parent.read(*self._in_parent(bands, rows, cols))

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        self.parent.fill(result, *self._in_parent(bands, rows, cols))

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        ys, xs = self.rows.start + ys * self.rows.step, self.cols.start + xs * self.cols.step
        return self.parent.gather(self.bands[bands], ys, xs)

    def prefetched(self, bands: Indices, rows: slice, cols: slice, keep: Flags | None) -> Source:
        parent = self.parent.prefetched(*self._in_parent(bands, rows, cols), keep)
        return self if parent is self.parent else replace(self, parent=parent)

    def _in_parent(self, bands: Indices, rows: slice, cols: slice) -> tuple[Indices, slice, slice]:
        return self.bands[bands], to_slice(self.rows[rows]), to_slice(self.cols[cols])


def to_slice(indices: range) -> slice:
    """Return the slice that picks an ascending range, ending just after its last index."""
    return slice(indices.start, indices[-1] + 1 if indices else indices.start, indices.step)


def to_range(span: slice) -> range:
    """Return the indices that a slice with explicit bounds picks."""
    return range(span.start, span.stop, span.step or 1)


def strips(rows: slice, values_per_row: int) -> Iterator[tuple[slice, slice]]:
    """Cut a window into runs that fit the cache. Yield each one's slice of it, and its rows."""
    ys, step = to_range(rows), max(TILE_BYTES // (4 * values_per_row), 1)
    for top in range(0, len(ys), step):
        yield slice(top, min(top + step, len(ys))), to_slice(ys[top : top + step])


def empty_window(shape: tuple[int, ...], dtype: Any, *, pixel_major: bool) -> Array:
    """Return a (band, y, x) array whose pixels flatten freely."""
    if pixel_major:
        return np.empty((*shape[1:], shape[0]), dtype).transpose(2, 0, 1)
    return np.empty(shape, dtype)


def as_spectra(window: Array) -> Floats:
    """Return a (band, y, x) window as float32 (pixel, band) rows, copying only if it must."""
    if window.dtype != np.float32:
        converted = empty_window(window.shape, np.float32, pixel_major=is_pixel_major(window))
        converted[...] = window
        window = converted
    return window.reshape(len(window), -1).T
