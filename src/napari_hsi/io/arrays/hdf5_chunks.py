"""Deflated HDF5 arrays, inflated on all cores. h5py holds one lock while it does so itself."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from h5py import h5z
from imagecodecs import deflate_decode

from napari_hsi.core.typing import Array


def box_reader(dataset: Any) -> Callable[[tuple[slice, ...]], Array]:
    """Return a function from one explicit slice for each dimension to those values."""
    creation = dataset.id.get_create_plist()
    filters = [creation.get_filter(index)[0] for index in range(creation.get_nfilters())]
    if filters in ([h5z.FILTER_DEFLATE], [h5z.FILTER_SHUFFLE, h5z.FILTER_DEFLATE]):
        return partial(_read, dataset, len(filters) == 2)
    return dataset.__getitem__


def _read(dataset: Any, shuffled: bool, box: tuple[slice, ...]) -> Array:
    result = np.empty([side.stop - side.start for side in box], dataset.dtype)
    for part in dataset.iter_chunks(box):
        sides = zip(part, dataset.chunks, strict=True)
        origin = tuple(side.start - side.start % size for side, size in sides)
        chunk = _inflated(dataset, origin, shuffled)
        values = dataset[part] if chunk is None else chunk[_from(origin, part)]
        result[_from(tuple(side.start for side in box), part)] = values
    return result


def _inflated(dataset: Any, origin: tuple[int, ...], shuffled: bool) -> Array | None:
    """Return a chunk, or None for one that was never written or that skipped a filter."""
    stored = dataset.id.get_chunk_info_by_coord(origin)
    if stored.byte_offset is None or stored.filter_mask:
        return None
    size, width = math.prod(dataset.chunks), dataset.dtype.itemsize
    packed = dataset.id.read_direct_chunk(origin)[1]
    data = np.frombuffer(deflate_decode(packed, out=size * width), np.uint8)
    if shuffled:
        data = np.stack(list(data.reshape(width, size)), axis=1)
    return data.view(dataset.dtype).reshape(dataset.chunks)


def _from(origin: tuple[int, ...], part: tuple[slice, ...]) -> tuple[slice, ...]:
    return tuple(slice(s.start - at, s.stop - at) for s, at in zip(part, origin, strict=True))
