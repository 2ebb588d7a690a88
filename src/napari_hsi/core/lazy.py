"""From a source to a dask array, and back.

A source is found again by the name of its dask array. The name changes whenever a user alters
the array, so a stale source is never used.
"""

import math
import uuid
import weakref
from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise, product
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.system import CPU_COUNT

from napari_hsi.core.source import TILE_BYTES, ArraySource, Source, Subset, to_slice
from napari_hsi.core.threads import in_parallel, one_blas_thread
from napari_hsi.core.typing import Array

CHUNK_BYTES = 64 * 2**20
SMALLEST_CHUNK_BYTES = 2 * 2**20
DIMS = ("wavelength", "y", "x")

Chunks = tuple[tuple[int, ...], tuple[int, ...]]
"""The heights and the widths of the blocks. A block always holds whole spectra."""


class _Indexable:
    """What dask slices: a source as (band, y, x) or, if it is ``flat``, its one band as (y, x)."""

    def __init__(self, source: Source, chunks: Chunks, flat: bool) -> None:
        self.source, self.chunks, self.flat = source, chunks, flat
        self.shape, self.dtype, self.ndim = source.shape[flat:], source.dtype, 3 - flat
        self.name = f"source-{uuid.uuid4().hex}"
        self.labels: list[Array | None] = [None] * 3

    def __getitem__(self, key: tuple[Any, ...]) -> Array:
        key = (*[0] * self.flat, *key, slice(None), slice(None))[:3]
        wanted = [np.arange(size)[part] for size, part in zip(self.source.shape, key, strict=True)]
        bands, ys, xs = map(np.atleast_1d, wanted)
        shape = [len(indices) for indices in wanted if indices.ndim]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        rows, cols = _covering(ys), _covering(xs)
        with one_blas_thread():
            window = self.source.read(bands, to_slice(rows), to_slice(cols))
        for axis, (span, indices) in enumerate([(rows, ys), (cols, xs)], start=1):
            if not isinstance(key[axis], slice) or (key[axis].step or 1) < 0:
                window = window.take((indices - span.start) // span.step, axis=axis)
        return window.reshape(shape)

    def to_dask(self) -> da.Array:
        chunks = ((self.source.shape[0],), *self.chunks)[self.flat :]
        meta = np.empty((0,) * self.ndim, self.dtype)
        return da.from_array(self, chunks, name=self.name, meta=meta, asarray=False)


_known = weakref.WeakValueDictionary[str, _Indexable]()


def lazy_array(source: Source, chunks: Chunks, *, flat: bool = False) -> da.Array:
    """Wrap a source as a (band, y, x) dask array, or its one band as a ``flat`` (y, x) one."""
    keep_freed_memory()
    indexable = _Indexable(source, chunks, flat)
    _known[indexable.name] = indexable
    return indexable.to_dask()


def lazy_cube(
    source: Source, coords: dict[Any, Any], attrs: dict[Any, Any], chunks: Chunks | None = None
) -> xr.DataArray:
    """Wrap a source as a dask-backed (wavelength, y, x) DataArray."""
    array = lazy_array(source, chunks or default_chunks(source.shape))
    cube = xr.DataArray(array, coords, DIMS, attrs=attrs)
    cube.name = None
    _known[array.name].labels = _labels(cube)
    return cube


def source_of(data: Any) -> Source | None:
    """Return the source of a cube or (as one band) an image; None if only dask can compute it."""
    values = data.data if isinstance(data, xr.DataArray) else data
    if not isinstance(values, da.Array):
        values = np.asarray(values)
        return ArraySource(values[None] if values.ndim == 2 else values)
    if (indexable := _indexable_in(values, values.name)) is not None:
        return indexable.source
    return _sliced_source(data) if getattr(data, "dims", None) == DIMS else None


def compute_source(
    source: Source,
    chunks: Chunks,
    tick: Callable[[], None] = lambda: None,
    into: Array | None = None,
) -> Array:
    """Compute each block of a source straight into one array, and ``tick`` as each is done."""
    result = source.empty(source.shape) if into is None else into.reshape(source.shape)
    bands = np.arange(source.shape[0])

    def fill(window: tuple[slice, slice]) -> None:
        with one_blas_thread():
            if len(chunks[1]) == 1:
                source.fill(result[:, window[0]], bands, *window)
            else:
                result[:, *window] = source.read(bands, *window)
        tick()

    in_parallel(fill, windows(chunks))
    return result


def windows(chunks: Chunks) -> list[tuple[slice, slice]]:
    """Return the rows and columns of each block."""
    rows, cols = ([slice(*ends) for ends in pairwise([0, *accumulate(sizes)])] for sizes in chunks)
    return list(product(rows, cols))


def chunks_of(cube: xr.DataArray) -> Chunks:
    """Return the blocks in which to work on a (wavelength, y, x) cube."""
    if isinstance(cube.data, da.Array) and cube.data.numblocks[0] == 1:
        heights, widths = spatial_chunks(cube.data)
        chosen = cube.data.name in _known
        if chosen or 4 * len(cube) * max(heights) * max(widths) <= 2 * CHUNK_BYTES:
            return heights, widths
    return default_chunks(cube.shape)


def spatial_chunks(array: da.Array) -> Chunks:
    """Return an array's blocks in y and x, without the empty ones that a stride can leave."""
    heights, widths = (tuple(filter(None, sizes)) or (0,) for sizes in array.chunks[-2:])
    return heights, widths


def default_chunks(shape: tuple[int, ...]) -> Chunks:
    """Return full-width strips, sized in bytes and numerous enough to keep every core busy."""
    bands, height, width = shape
    size = 4 * bands * height * width
    count = max(math.ceil(size / CHUNK_BYTES), min(2 * CPU_COUNT, size // SMALLEST_CHUNK_BYTES), 1)
    return _even_parts(height, count), _even_parts(width, math.ceil(count / max(height, 1)))


def parts(total: int, step: int) -> tuple[int, ...]:
    """Return the sizes of the blocks along one dimension."""
    return tuple(min(step, total - start) for start in range(0, total, step)) or (0,)


def _indexable_in(array: da.Array, name: str) -> _Indexable | None:
    """Return what a layer of a graph reads. A persisted one keeps its name, but reads nothing."""
    graph: Any = array.dask
    return _known.get(name) if graph.dependencies.get(name) else None


@cache
def keep_freed_memory() -> None:
    """Make glibc reuse freed tiles, which it does only once it has freed a larger array.

    Getting their memory from the system each time takes a quarter of a new process's time.
    """
    np.empty(15 * TILE_BYTES, np.uint8)


def _even_parts(total: int, count: int) -> tuple[int, ...]:
    return parts(total, max(math.ceil(total / count), 1))


def _covering(indices: Array) -> range:
    """Return the smallest ascending range that holds all the indices."""
    low = int(indices.min())
    return range(low, int(indices.max()) + 1, int(np.gcd.reduce(indices - low)) or 1)


def _labels(cube: xr.DataArray) -> list[Array | None]:
    coords = cube.coords.variables
    return [coords[name].values if name in coords else None for name in ("band", "y", "x")]


def _sliced_source(cube: xr.DataArray) -> Source | None:
    """Recognise a plain slice of a known cube: guess it from the coordinates, prove it by name."""
    array = cube.data
    parents = [_indexable_in(array, name) for name in array.dask.dependencies.get(array.name, ())]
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
    if all(whole[key].name != array.name for key in product(*spellings)):
        return None
    return Subset(parent.source, np.array(spans[0]), spans[1], spans[2])
