"""Two cubes as one lazy cube on the first one's grid."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import other_coords
from napari_hsi.core.lazy import DIMS, Chunks, default_chunks, lazy_cube, source_of, windows
from napari_hsi.core.source import ArraySource, Source
from napari_hsi.core.typing import Array, Floats
from napari_hsi.core.wording import listed
from napari_hsi.spectra.fusion.alignment import ATTRIBUTE, Alignment
from napari_hsi.spectra.fusion.join import Join
from napari_hsi.spectra.fusion.source import Camera, FusedSource, box_for


def fused_cube(
    first: xr.DataArray,
    second: xr.DataArray,
    join: Join,
    alignment: Alignment,
    level: tuple[float, float],
    attrs: dict[Any, Any],
) -> xr.DataArray:
    """Return the lazy cube, with these attributes and a record of how it was made."""
    axis, matrix, sources = join.axis, alignment.full_matrix, (source_of(first), source_of(second))
    fusing = partial(_fused_source, join, level)
    # A finer second camera has more pixels in each block.
    finer = max(abs(np.linalg.det(matrix)) - 1, 0)
    chunks = default_chunks((len(axis) + round(finer * len(join.kept[1])), *first.shape[1:]))
    record = {"alignment": alignment.to_dict(), "gain": level[0], "offset": level[1]}
    attrs = attrs | {ATTRIBUTE: json.dumps(record)}
    if "file_shape" in attrs:
        attrs["file_shape"] = (len(axis), *attrs["file_shape"][1:])
    coords = axis.coords() | other_coords(first)
    if sources[0] is not None and sources[1] is not None:
        return lazy_cube(fusing(matrix, sources[0], sources[1]), coords, attrs, chunks)
    values = _from_blocks(fusing, matrix, first, second, len(axis), chunks)
    return xr.DataArray(values, coords, DIMS, attrs=attrs)


def _fused_source(
    join: Join, level: tuple[float, float], matrix: Floats, *sources: Source
) -> FusedSource:
    first, second = map(Camera.of, sources, join.axes, join.kept)
    return FusedSource(first, second, join.first_leads, matrix, level)


def _from_blocks(
    fusing: Callable[..., FusedSource],
    matrix: Floats,
    first: xr.DataArray,
    second: xr.DataArray,
    bands: int,
    chunks: Chunks,
) -> da.Array:
    """Where only dask can compute a cube, each block is fused from computed pieces of both."""
    blocks, work = [], dask.delayed(partial(_fuse_pieces, fusing), pure=False)
    for rows, cols in windows(chunks):
        ys, xs = (np.array([span.start, span.stop - 1]) for span in (rows, cols))
        down, across = box_for(matrix, second.shape[1:], ys, xs)
        local, piece = matrix.copy(), first.data[:, rows, cols]
        local[:, 2] = matrix @ [rows.start, cols.start, 1] - [down.start, across.start, 0]
        block = work(local, piece, second.data[:, down, across])
        blocks.append(da.from_delayed(block, (bands, *piece.shape[1:]), np.float32))
    count = len(chunks[1])
    return da.block([blocks[start : start + count] for start in range(0, len(blocks), count)])


def _fuse_pieces(
    fusing: Callable[..., FusedSource], matrix: Floats, ours: Array, theirs: Array
) -> Array:
    fused = fusing(matrix, ArraySource(ours), ArraySource(theirs))
    return fused.read(np.arange(fused.shape[0]), *(slice(0, size) for size in ours.shape[1:]))


def describe_fusion(fused: xr.DataArray) -> list[str]:
    """Return sentences on how a cube was aligned, joined and levelled."""
    alignment, axis = Alignment.of(fused), Axis.of(fused)
    record = json.loads(fused.attrs[ATTRIBUTE])
    joins = listed(f"{axis.positions[own.start]:.0f}" for own in axis.cameras()[1:])
    step = "The step was not levelled."
    if (record["gain"], record["offset"]) != (1, 0):
        offset = f" and shifted by {record['offset']:.3g}" if record["offset"] else ""
        step = f"Its values were multiplied by {record['gain']:.3g}{offset} to level the step."
    return [str(alignment), step, f"The spectra join at {joins} nm."]
