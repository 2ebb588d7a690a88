"""Positioned reads of an uncompressed cube.

The file is seen as planes of lines of columns, whichever of band, y and x each of them is.
"""

from collections.abc import Iterator
from io import FileIO
from typing import Any

import numpy as np

from napari_hsi.core.picking import as_slice, take_bands, take_pixels
from napari_hsi.core.typing import Array, Floats, Indices

GAP_BYTES = 2**14
"""A gap of up to this size is quicker to read through than to skip."""
PIECE_BYTES = 2**21
"""How much is read before the wanted values are picked from it."""


class RawFile:
    """A (band, y, x) array whose dimensions lie in the file in ``order``, the slowest first.

    A file that is too short raises ``EOFError``.
    """

    def __init__(
        self,
        file: FileIO,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        order: tuple[int, ...],
        offset: int,
    ) -> None:
        self.file, self.shape, self.dtype, self.offset = file, shape, dtype, offset
        # A dimension of length 1 can lie anywhere, and as the last it would make every line tiny.
        self.order = sorted(order, key=lambda axis: shape[axis] > 1)
        self.back = [self.order.index(axis) for axis in range(3)]
        self.stored_shape = [shape[axis] for axis in self.order]

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        """Return a new (band, y, x) window."""
        planes, lines, columns = wanted = self._in_file_order(bands, rows, cols)
        values = np.empty(tuple(map(len, wanted)), self.dtype)
        if values.size and all(map(np.array_equal, self._cover(lines, columns), wanted[1:])):
            self._read_into(values, planes, lines, int(columns[0]))
        else:
            self.fill(values.transpose(self.back), bands, rows, cols)
        return values.transpose(self.back)

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        """Write a (band, y, x) window into ``result``."""
        if not result.size:
            return
        planes, lines, columns = self._in_file_order(bands, rows, cols)
        read_lines, read_columns = self._cover(lines, columns)
        picks = [planes, np.searchsorted(read_lines, lines), columns - read_columns[0]]
        keys, band_axis = list(map(_as_key, picks)), self.back[0]
        keys[band_axis] = slice(None)
        for part, piece in self._pieces(planes, read_lines, read_columns):
            piece = piece[:, keys[1]][:, :, keys[2]]
            if band_axis:
                piece = take_bands(piece.transpose(self.back), picks[band_axis])
                piece = piece.transpose(self.order)
            result.transpose(self.order)[part] = piece

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        """Return a new float32 (pixel, band) array."""
        spectra = np.empty((len(ys), len(bands)), np.float32)
        if not spectra.size:
            return spectra
        planes, lines, columns = ((bands, ys, xs)[axis] for axis in self.order)
        if self.back[0] == 2:
            self._gather_lines(
                spectra, planes.astype(np.int64) * self.stored_shape[1] + lines, bands
            )
            return spectra
        read_lines, read_columns = self._cover(lines, columns)
        lines, columns = np.searchsorted(read_lines, lines), columns - read_columns[0]
        if self.back[0] == 0:
            indices = lines * len(read_columns) + columns
            for part, piece in self._pieces(planes, read_lines, read_columns):
                spectra[:, part] = piece.reshape(len(piece), -1).take(indices, axis=1).T
            return spectra
        read_planes = _distinct(planes)
        planes = np.searchsorted(read_planes, planes)
        for part, piece in self._pieces(read_planes, read_lines, read_columns):
            pixels = _within(planes, part)
            own = planes[pixels] - part.start
            spectra[pixels] = take_pixels(piece.transpose(1, 0, 2), lines, own, columns[pixels])
        return spectra

    def _gather_lines(self, spectra: Floats, numbers: Indices, bands: Indices) -> None:
        """Gather pixels that are each a line of the file. Only those near them are read."""
        count, height, width = self.stored_shape
        size = width * self.dtype.itemsize
        read = _bridged(_distinct(numbers), GAP_BYTES // size, count * height)
        numbers, step = np.searchsorted(read, numbers), max(PIECE_BYTES // size, 1)
        for start in range(0, len(read), step):
            lines, pixels = read[start : start + step], _within(numbers, slice(start, start + step))
            piece = np.empty((1, len(lines), width), self.dtype)
            self._read_into(piece, np.zeros(1, np.intp), lines, 0)
            own = numbers[pixels] - start
            spectra[pixels] = take_pixels(piece.transpose(2, 0, 1), bands, np.zeros_like(own), own)

    def _in_file_order(self, bands: Indices, rows: slice, cols: slice) -> list[Indices]:
        ys, xs = np.arange(*rows.indices(self.shape[1])), np.arange(*cols.indices(self.shape[2]))
        return [(bands, ys, xs)[axis] for axis in self.order]

    def _cover(self, lines: Indices, columns: Indices) -> tuple[Indices, Indices]:
        """Return the lines and the run of columns to read of each plane, small gaps included."""
        (_, height, width), gap = self.stored_shape, GAP_BYTES // self.dtype.itemsize
        lines, low, high = _distinct(lines), int(columns.min()), int(columns.max()) + 1
        if width - (high - low) > gap:
            return lines, np.arange(low, high)
        return _bridged(lines, gap // width, height), np.arange(width)

    def _pieces(
        self, planes: Indices, lines: Indices, columns: Indices
    ) -> Iterator[tuple[slice, Array]]:
        """Yield a few planes at a time, with their indices. Each overwrites the one before."""
        step = max(PIECE_BYTES // (len(lines) * len(columns) * self.dtype.itemsize), 1)
        room = np.empty((min(step, len(planes)), len(lines), len(columns)), self.dtype)
        for start in range(0, len(planes), step):
            some = planes[start : start + step]
            self._read_into(room[: len(some)], some, lines, int(columns[0]))
            yield slice(start, start + step), room[: len(some)]

    def _read_into(self, values: Array, planes: Indices, lines: Indices, column: int) -> None:
        """Read each run of adjacent bytes in one call."""
        (_, height, width), size = self.stored_shape, self.dtype.itemsize
        numbers = (planes[:, None].astype(np.int64) * height + lines).ravel()
        starts = numbers * (width * size) + (self.offset + column * size)
        length = values.shape[2] * size
        breaks = (np.flatnonzero(starts[1:] - starts[:-1] != length) + 1).tolist()
        memory, done = values.reshape(-1).view(np.uint8).data, 0
        for start, end in zip(starts[[0, *breaks]].tolist(), [*breaks, len(starts)], strict=True):
            while done < end * length:
                self.file.seek(start)
                if not (count := self.file.readinto(memory[done : end * length])):
                    raise EOFError
                start, done = start + count, done + count


def _within(indices: Indices, part: slice) -> Indices | slice:
    return as_slice(np.flatnonzero((indices >= part.start) & (indices < part.stop)))


def _distinct(indices: Indices) -> Indices:
    """As ``np.unique``, which is several times slower on indices that are already sorted."""
    ordered = np.sort(indices, kind="stable")
    return ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]


def _bridged(indices: Indices, gap: int, size: int) -> Indices:
    """Add the indices in gaps of at most ``gap``, the one from a plane to the next included."""
    low, high = int(indices[0]), int(indices[-1]) + 1
    if size - (high - low) <= gap:
        low, high = 0, size
    wide = np.flatnonzero(indices[1:] - indices[:-1] > gap + 1)
    starts = np.concatenate([[low], indices[wide + 1]])
    lengths = np.concatenate([indices[wide] + 1, [high]]) - starts
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)


def _as_key(indices: Indices) -> Indices | slice:
    """Return a slice for evenly rising indices, because slicing copies nothing."""
    steps = indices[1:] - indices[:-1]
    step = int(steps[0]) if len(steps) else 1
    if step > 0 and (steps == step).all():
        return slice(int(indices[0]), int(indices[-1]) + 1, step)
    return indices
