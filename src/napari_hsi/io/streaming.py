"""Writing a lazy array block by block, on all cores."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from napari_hsi.core.lazy import CHUNK_BYTES, default_chunks, lazy_array, parts
from napari_hsi.core.progress import Progress
from napari_hsi.core.source import ArraySource
from napari_hsi.core.threads import local_scheduler
from napari_hsi.core.typing import Array


def as_layers(data: xr.DataArray, rows: int | None = None) -> da.Array:
    """Return a cube or map as (layer, y, x), in blocks of whole rows with all their layers."""
    values = data.data if data.ndim == 3 else data.data[None]
    if not isinstance(values, da.Array):
        rows = rows or default_chunks(values.shape)[0][0]
        return lazy_array(ArraySource(values), (parts(values.shape[1], rows), values.shape[2:]))
    most = max(2 * CHUNK_BYTES // (4 * len(values) * values.shape[2]), 1)
    if rows is None and max(values.chunks[1]) > most:
        rows = most
    return values.rechunk((-1, rows or values.chunks[1], -1))


def storable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the type in native byte order, widening the two that no format of ours has."""
    return np.dtype({"b1": "u1", "f2": "f4"}.get(dtype.str[1:], dtype.str[1:]))


def stream(values: da.Array, write: Callable[[int, Array], None], progress: Progress) -> None:
    """Call ``write(first_row, block)`` for each block, from several threads."""
    progress(0, values.npartitions, "Saving")
    sink: Any = _Sink(write, values.npartitions, progress)
    try:
        # The file is open in this process, so a cluster that is active must not write it.
        da.store(values, sink, lock=False, scheduler=local_scheduler())
    finally:
        sink.close()


def write_raw(
    values: da.Array, path: Path, dtype: Any, axes: str, progress: Progress, offset: int = 0
) -> None:
    """Write uncompressed values into a file; ``axes`` names its dimensions, slowest first."""
    layers, height, width = values.shape
    row_bytes, lock = width * np.dtype(dtype).itemsize, threading.Lock()

    def write(top: int, block: Array) -> None:
        block = np.ascontiguousarray(block.transpose([*map("byx".index, axes)]), dtype)
        with lock:
            if axes[0] == "y":
                file.seek(offset + top * layers * row_bytes)
                file.write(block.data)
                return
            for layer, plane in enumerate(block):
                file.seek(offset + (layer * height + top) * row_bytes)
                file.write(plane.data)

    path.touch()
    with path.open("rb+") as file:
        stream(values, write, progress)
        file.flush()
        os.fsync(file.fileno())


@dataclass
class _Sink:
    """What dask stores into. After an error, dask leaves threads running: they must not write."""

    write: Callable[[int, Array], None]
    total: int
    progress: Progress
    done: int = 0
    writing: int = 0
    closed: bool = False
    state: threading.Condition = field(default_factory=threading.Condition)

    def __setitem__(self, key: tuple[slice, ...], block: Array) -> None:
        with self.state:
            if self.closed:
                return
            self.writing += 1
        try:
            self.write(key[1].start, block)
        finally:
            with self.state:
                self.writing -= 1
                self.state.notify_all()
        with self.state:
            self.done += 1
            self.progress(self.done, self.total, "Saving")

    def close(self) -> None:
        with self.state:
            self.closed = True
            self.state.wait_for(lambda: not self.writing)
