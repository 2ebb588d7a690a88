"""The one gateway to dask: run a function on each block of a cube, whatever is behind the cube."""

import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.system import CPU_COUNT

from napari_hsi.core.blank_pixels import without_blanks
from napari_hsi.core.cube import as_image
from napari_hsi.core.lazy import (
    Chunks,
    chunks_of,
    compute_source,
    lazy_array,
    source_of,
    spatial_chunks,
    windows,
)
from napari_hsi.core.progress import Progress, silent, tracked
from napari_hsi.core.source import (
    TILE_BYTES,
    ArraySource,
    Source,
    as_slice,
    as_spectra,
    strips,
    to_slice,
)
from napari_hsi.core.threads import in_parallel, local_scheduler, one_blas_thread
from napari_hsi.core.typing import Array, Flags, Floats, Indices

T = TypeVar("T")


@dataclass(frozen=True)
class Block:
    """A window of a cube. Nothing is read until bands are asked for."""

    source: Source
    rows: slice
    cols: slice
    origin: tuple[int, int]
    """The cube's row and column at which the block starts."""

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width."""
        return self.rows.stop - self.rows.start, self.cols.stop - self.cols.start

    @property
    def window(self) -> tuple[slice, slice]:
        """The block's rows and columns in the cube."""
        (top, left), (height, width) = self.origin, self.shape
        return slice(top, top + height), slice(left, left + width)

    def read(self, bands: Indices) -> Array:
        """Return a read-only (band, y, x) array."""
        return self.source.read(bands, self.rows, self.cols)

    def spectra(
        self, bands: Indices, keep: Flags | None = None
    ) -> Iterator[tuple[slice | Indices, Floats]]:
        """Yield read-only float32 (pixel, band) tiles, each with its indices in the flat block.

        Only the pixels that ``keep`` marks are read. Those that are zero in every band are NaN.
        """
        width = self.shape[1]
        source = without_blanks(self.source.prefetched(bands, self.rows, self.cols, keep))
        if keep is None or keep.all():
            for part, rows in strips(self.rows, len(bands) * width):
                window = source.read(bands, rows, self.cols)
                yield slice(part.start * width, part.stop * width), as_spectra(window)
            return
        kept, step = np.flatnonzero(keep), max(TILE_BYTES // (4 * len(bands)), 1)
        for start in range(0, len(kept), step):
            indices = kept[start : start + step]
            ys, xs = np.divmod(indices, width)
            yield indices, source.gather(bands, ys + self.rows.start, xs + self.cols.start)


def map_blocks(
    function: Callable[..., Array],
    cube: xr.DataArray,
    *images: Any,
    dtype: Any,
    layers: int | None = None,
) -> da.Array:
    """Lazily call ``function(block, *pieces)`` on each block of a (wavelength, y, x) cube.

    ``images`` are (y, x) arrays, lazy or not; the function gets the block's piece of each.
    It returns (y, x), or (layers, y, x) if ``layers`` is given.
    """
    chunks, source = chunks_of(cube), source_of(cube)
    arrays = [_snapshot(image) for image in images]
    of_images = [found for array in arrays if (found := source_of(array)) is not None]
    if source is not None and len(of_images) == len(images):
        result = _Result(_BlockTask(function, source), of_images, layers or 1, dtype)
        return lazy_array(result, chunks, flat=layers is None)
    arguments: list[Any] = []
    if source is None:
        arguments += [cube.data.rechunk((-1, *chunks)), "byx"]
    for array in arrays:
        arguments += [_chunked(array, chunks), "yx"]
    return da.blockwise(
        _BlockTask(function, source),
        "yx" if layers is None else "lyx",
        *(_indices(chunks[0]), "y", _indices(chunks[1]), "x"),
        *arguments,
        new_axes={} if layers is None else {"l": layers},
        name=f"blocks-{uuid.uuid4().hex}",
        concatenate=True,
        align_arrays=False,
        meta=np.empty((0, 0) if layers is None else (0, 0, 0), dtype),
    )


def map_spectra(
    function: Callable[[Floats], Array],
    cube: xr.DataArray,
    bands: Indices,
    *,
    mask: Any = None,
    dtype: Any = np.float32,
    layers: int | None = None,
    fill: float = np.nan,
) -> da.Array:
    """Lazily turn (pixel, band) rows into one value each, or ``layers`` values each.

    Only ``bands`` are read, and only where the (y, x) ``mask`` is true; other pixels get ``fill``.
    """

    def on_block(block: Block, keep: Flags | None = None) -> Array:
        lead = () if layers is None else (layers,)
        result = np.full((*lead, block.shape[0] * block.shape[1]), fill, dtype)
        for indices, spectra in block.spectra(bands, keep):
            result[..., indices] = function(spectra).T
        return result.reshape(*lead, *block.shape)

    return map_blocks(on_block, cube, *([] if mask is None else [mask]), dtype=dtype, layers=layers)


def collect_blocks(
    function: Callable[..., T],
    cube: xr.DataArray,
    *images: Any,
    wanted: Callable[[slice, slice], bool] = lambda rows, cols: True,
    progress: Progress = silent,
    what: str = "Reading",
) -> Iterator[T]:
    """Compute ``function(block, *pieces)`` now, on all cores, and yield the results in order.

    Blocks for whose rows and columns ``wanted`` is false are never read.
    """
    source, step = source_of(cube), 4 * CPU_COUNT
    chosen = [window for window in windows(chunks_of(cube)) if wanted(*window)]
    arrays = [image.data if isinstance(image, xr.DataArray) else image for image in images]
    if source is None:
        arrays.insert(0, cube.data)
        step = CPU_COUNT  # these blocks are held in memory
    task = _BlockTask(function, source)
    for start in tracked(range(0, len(chosen), step), progress, what):
        calls: Any = [
            (
                range(rows.start, rows.stop),
                range(cols.start, cols.stop),
                *(a[..., rows, cols] for a in arrays),
            )
            for rows, cols in chosen[start : start + step]
        ]
        if any(isinstance(array, da.Array) for array in arrays):
            calls = dask.compute(*calls, scheduler=local_scheduler())
        yield from in_parallel(lambda call: task(*call), calls)


def compute(
    array: Any, *, progress: Progress = silent, what: str = "Computing", into: Array | None = None
) -> Array:
    """Compute a lazy array or DataArray, ``into`` any given array, and report each block."""
    data = array.data if isinstance(array, xr.DataArray) else array
    if not isinstance(data, da.Array):
        return np.asarray(data)
    done, lock = count(1), threading.Lock()

    def tick(total: int) -> None:
        with lock:
            progress(next(done), total, what)

    if (source := source_of(array)) is not None:
        chunks = spatial_chunks(data)
        values = compute_source(source, chunks, partial(tick, len(windows(chunks))), into)
        return values.reshape(data.shape)
    into = np.empty(data.shape, data.dtype) if into is None else into
    target: Any = _Target(into, partial(tick, data.npartitions))
    # The result lives in this process, so a cluster that happens to be active must not fill it.
    da.store(data, target, lock=False, scheduler=local_scheduler())
    return target.values


def computed(array: xr.DataArray, *, progress: Progress, what: str) -> xr.DataArray:
    """Return the same DataArray with its values in memory."""
    return array.copy(data=compute(array, progress=progress, what=what))


def computed_mask(mask: Any, cube: xr.DataArray) -> Flags | None:
    """Return a (y, x) mask of the cube as NumPy flags."""
    return None if mask is None else compute(as_image(mask, cube, "mask")) > 0


@dataclass(eq=False)
class _Target:
    """An array that reports each block written to it."""

    values: Array
    tick: Callable[[], None]

    def __dask_tokenize__(self) -> str:
        # Otherwise dask would hash the array and pickle the callback to name its tasks.
        return uuid.uuid4().hex

    def __setitem__(self, key: Any, block: Array) -> None:
        self.values[key] = block
        self.tick()


@dataclass(frozen=True)
class _BlockTask:
    function: Callable[..., Any]
    source: Source | None

    def __call__(self, ys: Indices | range, xs: Indices | range, *pieces: Array) -> Any:
        top, left = int(ys[0]), int(xs[0])
        if self.source is None:
            whole = slice(0, len(ys)), slice(0, len(xs))
            block, pieces = Block(ArraySource(pieces[0]), *whole, (top, left)), pieces[1:]
        else:
            window = slice(top, top + len(ys)), slice(left, left + len(xs))
            block = Block(self.source, *window, (top, left))
        with one_blas_thread():
            return self.function(block, *pieces)


class _Result(Source):
    """A block function's result as a source, so that a slice of a map computes only that slice."""

    def __init__(self, task: _BlockTask, images: list[Source], layers: int, dtype: Any) -> None:
        assert task.source is not None
        self.task, self.images = task, images
        self.shape, self.dtype = (layers, *task.source.shape[1:]), np.dtype(dtype)

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        ys, xs = range(rows.start, rows.stop), range(cols.start, cols.stop)
        window = np.array([0]), to_slice(ys), to_slice(xs)
        values = self.task(ys, xs, *(image.read(*window)[0] for image in self.images))
        return values.reshape(-1, len(ys), len(xs))[as_slice(bands), :: rows.step, :: cols.step]


def _indices(sizes: tuple[int, ...]) -> da.Array:
    return da.arange(sum(sizes), chunks=(sizes,))


def _snapshot(image: Any) -> Any:
    """Return a copy of an image's values, since the caller may change them before they are used."""
    data = image.data if isinstance(image, xr.DataArray) else image
    return data if isinstance(data, da.Array) else np.array(data)


def _chunked(data: Any, chunks: Chunks) -> da.Array:
    if isinstance(data, da.Array):
        return data.rechunk(chunks)
    return da.from_array(data, chunks, name=False)
