"""Which points of a plot lie inside outlines that were drawn on it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_hsi.core.typing import Flags, Floats
from napari_hsi.io.outlines.burning import burn
from napari_hsi.io.outlines.drawing import ring

GRID = 1024
"""An outline is filled on a grid of this many cells a side, so that a point costs one look-up."""


class Lasso:
    """Outlines of (x, y) corners. A point inside any of them is inside."""

    def __init__(self, outlines: Sequence[Any]) -> None:
        self._grids = []
        for corners in map(ring, outlines):
            low, span = corners.min(axis=0), np.ptp(corners, axis=0)
            if span.all():
                # An empty rim takes all the points that lie beyond.
                cell = span / (GRID - 2)
                runs = burn([[[(corners - low) / cell + 1]]], (GRID, GRID))
                filled = runs.with_values(runs.value + 1).paint((GRID, GRID), bool)
                self._grids.append(((low - cell).tolist(), cell.tolist(), filled.ravel()))

    def holds(self, x: Floats, y: Floats) -> Flags:
        """Mark the points that are inside. Those with NaN are not."""
        inside = np.zeros(np.shape(x), bool)
        for low, cell, filled in self._grids:
            column, row = map(_cells, (x, y), low, cell)
            inside |= filled[row * GRID + column]
        return inside


def _cells(values: Floats, low: float, cell: float) -> Any:
    with np.errstate(all="ignore"):
        return np.fmin(np.fmax((values - low) / cell, 0), GRID - 1).astype(np.int32)
