"""From a source to a dask array, and back.

A source is found again by the name of its dask array. The name changes whenever a user alters
the array, so a stale source is never used.
"""

import math
import uuid
from itertools import product
from typing import Any
from weakref import WeakValueDictionary

import dask.array as da
import numpy as np
import xarray as xr
from dask.system import CPU_COUNT

from napari_hsi.core.source import ArraySource, Source, Subset, to_slice
from napari_hsi.core.threads import one_blas_thread
from napari_hsi.core.typing import Array

CHUNK_BYTES = 64 * 2**20
SMALLEST_CHUNK_BYTES = 2 * 2**20
DIMS = ("wavelength", "y", "x")

Chunks = tuple[tuple[int, ...], tuple[int, ...]]
"""The heights and the widths of the blocks. A block always holds whole spectra."""


class _Indexable:
    """What dask slices."""

    def __init__(self, source: Source, chunks: Chunks, labels: list[Array | None]) -> None:
        self.source, self.chunks, self.labels = source, chunks, labels
        self.shape, self.dtype, self.ndim = source.shape, source.dtype, 3
        self.name = f"cube-{uuid.uuid4().hex}"

    def __getitem__(self, key: tuple[Any, ...]) -> Array:
        key = (*key, slice(None), slice(None))[:3]
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        bands, ys, xs = map(np.atleast_1d, wanted)
        shape = [len(places) for places in wanted if places.ndim]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        rows, cols = _covering(ys), _covering(xs)
        with one_blas_thread():
            window = self.source.read(bands, to_slice(rows), to_slice(cols))
        for axis, (span, places) in enumerate([(rows, ys), (cols, xs)], start=1):
            if not np.array_equal(span, places):
                window = window.take((places - span.start) // span.step, axis=axis)
        return window.reshape(shape)

    def to_dask(self) -> da.Array:
        chunks = ((self.shape[0],), *self.chunks)
        meta = np.empty((0, 0, 0), self.dtype)
        return da.from_array(self, chunks, name=self.name, meta=meta, asarray=False)


_known: WeakValueDictionary[str, _Indexable] = WeakValueDictionary()


def lazy_cube(
    source: Source, coords: dict[Any, Any], attrs: dict[Any, Any], chunks: Chunks | None = None
) -> xr.DataArray:
    """Wrap a source as a dask-backed (wavelength, y, x) DataArray."""
    indexable = _Indexable(source, chunks or default_chunks(source.shape), [])
    _known[indexable.name] = indexable
    cube = xr.DataArray(indexable.to_dask(), coords, DIMS, attrs=attrs)
    cube.name = None
    indexable.labels = _labels(cube)
    return cube


def source_of(cube: xr.DataArray) -> Source | None:
    """Return the source of a (wavelength, y, x) cube, or None if only dask can compute it."""
    if not isinstance(cube.data, da.Array):
        return ArraySource(cube.values)
    indexable = _known.get(cube.data.name)
    return _sliced_source(cube) if indexable is None else indexable.source


def chunks_of(cube: xr.DataArray) -> Chunks:
    """Return the blocks in which to work on a (wavelength, y, x) cube."""
    if isinstance(cube.data, da.Array) and cube.data.numblocks[0] == 1:
        heights, widths = cube.data.chunks[1:]
        chosen = cube.data.name in _known
        if chosen or 4 * len(cube) * max(heights) * max(widths) <= 2 * CHUNK_BYTES:
            return heights, widths
    return default_chunks(cube.shape)


def default_chunks(shape: tuple[int, ...]) -> Chunks:
    """Return full-width strips, sized in bytes and numerous enough to keep every core busy."""
    bands, height, width = shape
    size = 4 * bands * height * width
    count = max(math.ceil(size / CHUNK_BYTES), min(2 * CPU_COUNT, size // SMALLEST_CHUNK_BYTES), 1)
    return _even_parts(height, count), _even_parts(width, math.ceil(count / max(height, 1)))


def _even_parts(total: int, count: int) -> tuple[int, ...]:
    step = max(math.ceil(total / count), 1)
    return tuple(min(step, total - start) for start in range(0, total, step)) or (0,)


def _covering(places: Array) -> range:
    """Return the smallest ascending range that holds all the places."""
    low = int(places.min())
    return range(low, int(places.max()) + 1, int(np.gcd.reduce(places - low)) or 1)


def _labels(cube: xr.DataArray) -> list[Array | None]:
    coords = cube.coords.variables
    return [coords[name].values if name in coords else None for name in ("band", "y", "x")]


def _sliced_source(cube: xr.DataArray) -> Source | None:
    """Recognise a plain slice of a known cube: guess it from the coordinates, prove it by name."""
    graph = cube.data.dask
    parents = [_known.get(name) for name in graph.dependencies.get(cube.data.name, ())]
    if len(parents) != 1 or (parent := parents[0]) is None:
        return None
    spans = []
    for before, after in zip(parent.labels, _labels(cube), strict=True):
        if before is None or after is None or not np.isin(before, after).any():
            return None
        spans.append(_covering(np.flatnonzero(np.isin(before, after))))
    # A strided slice may have been written with its exact end or with an open one.
    spellings = [
        [to_slice(span), slice(span.start, None, span.step)][: span.step] for span in spans
    ]
    whole = parent.to_dask()
    if all(whole[key].name != cube.data.name for key in product(*spellings)):
        return None
    return Subset(parent.source, np.array(spans[0]), spans[1], spans[2])
