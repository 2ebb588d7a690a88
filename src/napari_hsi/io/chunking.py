"""The blocks in which a cube is read."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from napari_hsi.core.errors import DataError
from napari_hsi.core.lazy import DIMS, Chunks, default_chunks, parts
from napari_hsi.core.source import Source, Subset
from napari_hsi.io.tiles import TiledSource

ChunkSizes = int | str | Mapping[str, Any] | Sequence[Any] | None


def choose_chunks(source: Source, wanted: ChunkSizes) -> Chunks:
    """Return the blocks that a user asked for; by default they line up with the file's own."""
    source = source.parent if isinstance(source, Subset) else source  # without its alpha band
    _, height, width = source.shape
    heights, widths = default_chunks(source.shape)
    rows, cols = heights[0], widths[0]
    if isinstance(source, TiledSource):
        rows, cols = source.block_near(rows)
    sizes = _by_name(wanted)
    return _parts(sizes.get("y"), height, rows), _parts(sizes.get("x"), width, cols)


def _by_name(wanted: ChunkSizes) -> Mapping[str, Any]:
    if wanted is None or wanted is True or (isinstance(wanted, str) and wanted == "auto"):
        return {}
    if isinstance(wanted, Integral):
        return {"y": wanted, "x": -1}
    if isinstance(wanted, Mapping) and set(wanted) <= {*DIMS, "band"}:
        return wanted
    if isinstance(wanted, tuple | list) and len(wanted) in (2, 3):
        return {"y": wanted[-2], "x": wanted[-1]}
    raise DataError(
        f"chunks={wanted!r:.60} is not understood. Give rows per block, or {{'y': 64, 'x': 256}}."
    )


def _parts(size: Any, total: int, default: int) -> tuple[int, ...]:
    if isinstance(size, tuple) and all(isinstance(part, int) and part > 0 for part in size):
        if sum(size) == total:
            return size
    elif size is None or size == "auto":
        size = default
    if not isinstance(size, Integral) or (int(size) < 1 and size != -1):
        raise DataError(f"A chunk size is a positive whole number, or -1 for all, not {size!r}.")
    return parts(total, total if size == -1 else int(size))
