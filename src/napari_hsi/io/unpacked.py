"""Files whose pieces are so tall that whole spectra of them do not fit the cache.

A file with one piece for each band would be decoded again for every block of rows. So its bands
are decoded once, when they are first wanted, into a temporary file that goes with the cube.
"""

import math
import shutil
import tempfile
import threading
from itertools import product
from typing import Any

import numpy as np

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import refuse_changed
from napari_hsi.core.source import Source, ViewSource
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.io.stored import reading
from napari_hsi.io.tiles import TiledSource


def decoded_once(source: TiledSource) -> Source:
    """Return the source itself if the cache can serve it."""
    return source if source.fits_the_cache else Unpacked(source)


class Unpacked(ViewSource):
    """A tiled source, seen through its decoded copy."""

    def __init__(self, packed: TiledSource) -> None:
        self.packed, self.shape, self.dtype = packed, packed.shape, packed.dtype
        self._values: Array | None = None
        self._done = np.zeros(self.shape[0], bool)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Unpacked, (self.packed,)

    def view(self) -> Array:
        assert self._values is not None
        return self._values

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        self._unpack(bands)
        return super().read(bands, rows, cols)

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        self._unpack(bands)
        return super().gather(bands, ys, xs)

    def _unpack(self, bands: Indices) -> None:
        refuse_changed(self.packed.path, self.packed.fingerprint)
        with self._lock:
            if self._values is None:
                self._values = self._temporary()
            missing = bands[~self._done[bands]]
            in_parallel(self._unpack_layer, np.unique(missing // self.packed.tile[0]).tolist())

    def _unpack_layer(self, layer: int) -> None:
        packed = self.packed
        down, across = (range(math.ceil(self.shape[n] / packed.tile[n])) for n in (1, 2))
        with reading(packed.path), packed.opened() as decode:
            for box in map(packed.box_at, product([layer], down, across)):
                self.view()[box] = decode(box)
        self._done[box[0]] = True

    def _temporary(self) -> Array:
        folder, size = tempfile.gettempdir(), math.prod(self.shape) * self.dtype.itemsize
        if shutil.disk_usage(folder).free < size:
            raise FileError(
                f"{self.packed.path} is stored band by band, and needs {size:,} free bytes in "
                f"{folder} to be read. Make room there."
            )
        with tempfile.TemporaryFile() as file:
            return np.asarray(np.memmap(file, self.dtype, "w+", shape=self.shape))
