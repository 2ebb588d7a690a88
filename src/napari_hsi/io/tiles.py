"""Compressed and chunked files, decoded tile by tile through one small cache.

Callers read a window several times (the bands of a mask, then the plant's pixels, strip by
strip), and each tile should be decoded once.
"""

import math
import threading
import uuid
from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from dask.system import CPU_COUNT

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import fingerprint, refuse_changed
from napari_hsi.core.source import Source, as_slice
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.io.stored import check_layout, reading

CACHE_BYTES = 200 * 2**20
BLOCK_BYTES = max(CACHE_BYTES // (CPU_COUNT + 1), 8 * 2**20)
"""The cache has room for the tiles of one block on each core."""
SMALLEST_TILE_BYTES = 2**18
MAX_DECODED_BYTES = 2 * 2**30

Box = tuple[slice, slice, slice]
Decoder = Callable[[Box], Array]


class _Cache:
    """The arrays used most recently. The newest is kept even if it alone is past the limit."""

    def __init__(self, limit: int) -> None:
        self.limit, self.size = limit, 0
        self._arrays: OrderedDict[Hashable, Array] = OrderedDict()
        self._lock = threading.Lock()
        self._making = [threading.Lock() for _ in range(251)]

    def get(self, key: Hashable, make: Callable[[], Array]) -> Array:
        """Return the array of a key. Threads that want the same one wait for the first."""
        with self._making[hash(key) % len(self._making)]:
            with self._lock:
                if key in self._arrays:
                    self._arrays.move_to_end(key)
                    return self._arrays[key]
            array = make()
            array.flags.writeable = False
            with self._lock:
                self._arrays[key] = array
                self.size += array.nbytes
                while self.size > self.limit and len(self._arrays) > 1:
                    self.size -= self._arrays.popitem(last=False)[1].nbytes
            return array


cache = _Cache(CACHE_BYTES)


def check_decoded_size(path: Path, size: int) -> None:
    """Refuse a file whose smallest readable piece is too large."""
    if size > MAX_DECODED_BYTES:
        raise FileError(
            f"{path} has to be decoded {size:,} bytes at a time; the limit is "
            f"{MAX_DECODED_BYTES:,}. Save it in smaller chunks, or as ENVI."
        )


class TiledSource(Source):
    """A file that is decoded in pieces of shape ``unit``, given as (band, y, x)."""

    def __init__(
        self, path: Path, shape: tuple[int, ...], dtype: Any, unit: tuple[int, ...]
    ) -> None:
        self.path, self.fingerprint = path.absolute(), fingerprint(path)
        self.shape, self.dtype = (shape[0], shape[1], shape[2]), np.dtype(dtype).newbyteorder("=")
        check_layout(path, shape, self.dtype)
        check_decoded_size(path, math.prod(unit) * self.dtype.itemsize)
        # Not the fingerprint: a Zarr store can change without its folder showing it.
        self.key = uuid.uuid4().hex
        self.tile = self._tile_for(*map(min, unit, shape))

    @abstractmethod
    def opened(self) -> AbstractContextManager[Decoder]:
        """Open the file, and yield a function that returns a (band, y, x) box of it."""

    @property
    def fits_the_cache(self) -> bool:
        """Whether a core's share of the cache holds whole spectra of one tile's pixels."""
        _, down, across = self.tile
        return down == 1 or self.shape[0] * down * across * self.dtype.itemsize <= BLOCK_BYTES

    def box_at(self, index: tuple[int, ...]) -> Box:
        """Return the bands, rows and columns of a tile."""
        spans = zip(index, self.tile, self.shape, strict=True)
        b, y, x = (slice(at * size, min((at + 1) * size, end)) for at, size, end in spans)
        return b, y, x

    def block_near(self, rows: int) -> tuple[int, int]:
        """Return a block of whole tiles that fits the cache and has about this many rows."""
        (bands, _, width), (_, down, across) = self.shape, self.tile
        room = max(BLOCK_BYTES // (bands * down * across * self.dtype.itemsize), 1)
        columns = min(math.ceil(width / across), room)
        return down * max(min(rows // down, room // columns), 1), across * columns

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        indices = [bands, *(np.arange(s.start, s.stop, s.step) for s in (rows, cols))]
        groups = [list(_groups(*pair)) for pair in zip(indices, self.tile, strict=True)]
        shape, window = tuple(map(len, indices)), None
        with self._tiles() as tile_at:
            for (b, into, which), (y, top, ys), (x, left, xs) in product(*groups):
                piece = tile_at(b, y, x)[:, ys][:, :, xs][which]
                if piece.shape == shape:
                    return piece
                if window is None:
                    window = self.empty(shape)
                window[into, top, left] = piece
        return self.empty(shape) if window is None else window

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        depth, down, across = self.tile
        spectra = np.empty((len(ys), len(bands)), np.float32)
        groups, columns = list(_groups(bands, depth)), math.ceil(self.shape[2] / across)
        numbers = ys // down * columns + xs // across
        with self._tiles() as tile_at:
            for number in np.unique(numbers).tolist():
                pixels = np.flatnonzero(numbers == number)
                rows, cols = ys[pixels] % down, xs[pixels] % across
                part = np.empty((len(pixels), len(bands)), np.float32)
                for b, into, which in groups:
                    tile = tile_at(b, *divmod(number, columns))
                    part[:, into] = tile.transpose(1, 2, 0)[rows, cols][:, which]
                spectra[pixels] = part
        return spectra

    def _tile_for(self, depth: int, down: int, across: int) -> tuple[int, int, int]:
        (bands, height, width), itemsize = self.shape, self.dtype.itemsize
        # Small pieces are joined, because each tile costs some Python.
        across = min(
            across * max(SMALLEST_TILE_BYTES // (depth * down * across * itemsize), 1), width
        )
        joined = max(SMALLEST_TILE_BYTES // (depth * down * across * itemsize), 1)
        most = BLOCK_BYTES // (bands * across * itemsize)
        return depth, min(down * min(joined, max(most // down // 4, 1)), height), across

    @contextmanager
    def _tiles(self) -> Iterator[Callable[[int, int, int], Array]]:
        """Yield a function from a tile's index to its values; the file opens only if needed."""
        refuse_changed(self.path, self.fingerprint)
        decoders: list[Decoder] = []

        def decode(index: tuple[int, ...]) -> Array:
            if not decoders:
                decoders.append(stack.enter_context(self.opened()))
            return decoders[0](self.box_at(index)).astype(self.dtype, copy=False)

        with reading(self.path), ExitStack() as stack:
            yield lambda *index: cache.get((self.key, index), lambda: decode(index))


def _groups(indices: Indices, size: int) -> Iterator[tuple[int, Any, Any]]:
    """Yield each tile's number, the positions of its indices, and their offsets in it."""
    if size == 1:
        for position, index in enumerate(indices.tolist()):
            yield index, slice(position, position + 1), slice(None)
        return
    numbers = indices // size
    for number in np.unique(numbers).tolist():
        positions = np.flatnonzero(numbers == number)
        yield number, as_slice(positions), as_slice(indices[positions] - number * size)
