"""The shape of all regions at once, from their runs of pixels.

Area, convex area and solidity are those of scikit-image's ``regionprops``, which takes a
millisecond for each object and has no perimeter for pixels that are not square.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from napari_hsi.core.regions import Regions
from napari_hsi.core.runs import Runs, ranges
from napari_hsi.core.typing import Array, Floats, Indices

Pixel = tuple[float, float]
LENGTHS = ("length", "width", "height", "spread", "perimeter")

_MOST_PAIRS = 2**16
_MOST_RUNS = 2**18


def shape_columns(regions: Regions, pixel_mm: Pixel | None) -> dict[str, Floats]:
    """Return the traits in pixels and, with a pixel's height and width, in mm. NaN if empty."""
    names = [*LENGTHS, "convex_area", "solidity"]
    names += [] if pixel_mm is None else [*(f"{name}_mm" for name in LENGTHS), "convex_area_mm2"]
    columns = {name: np.full(len(regions), np.nan) for name in names}
    runs = regions.runs[np.argsort(regions.runs.value, kind="stable")]
    # Some regions at a time, so that memory does not grow with a mosaic.
    cuts = np.unique(np.searchsorted(runs.value, runs.value[::_MOST_RUNS]))
    for first, last in pairwise([*cuts, len(runs)]):
        outlines = _Outlines.of(runs[first:last])
        found = outlines.lengths((1.0, 1.0))
        found["convex_area"] = convex = outlines.convex_areas()
        found["solidity"] = outlines.areas / convex
        if pixel_mm is not None:
            height, width = pixel_mm
            if np.isclose(height, width):
                in_mm = {name: found[name] * height for name in LENGTHS}
            else:
                in_mm = outlines.lengths(pixel_mm)
            found |= {f"{name}_mm": values for name, values in in_mm.items()}
            found["convex_area_mm2"] = convex * height * width
        for name, values in found.items():
            columns[name][outlines.present] = values
    return columns


@dataclass(frozen=True)
class _Side:
    """The corners of one side of each convex hull, from the top down. ``x`` grows inwards."""

    owner: Indices
    y: Indices
    x: Indices

    @classmethod
    def around(cls, owner: Indices, y: Indices, x: Indices) -> "_Side":
        """Drop the points that do not stick out between their neighbours, until all do."""
        while True:
            down, inwards = np.diff(y), np.diff(x)
            kept = np.ones(len(y), bool)
            kept[1:-1] = inwards[:-1] * down[1:] < inwards[1:] * down[:-1]
            kept[1:-1] |= owner[:-2] != owner[2:]
            if kept.all():
                return cls(owner, y, x)
            owner, y, x = owner[kept], y[kept], x[kept]

    def widened(self) -> "_Side":
        """Return the side around the midpoints of the pixels' edges, counted in half pixels."""
        owner, y, x = self.owner, 2 * self.y, 2 * self.x
        is_first, is_last = np.diff(owner, prepend=-1) > 0, np.diff(owner, append=-1) != 0
        # A corner's top counts where the side still runs outwards by over a pixel a row.
        slope = np.append(np.diff(x) / np.where(is_last[:-1], 1, np.diff(y)), 0)
        above, below = np.where(is_first, -np.inf, np.roll(slope, 1)), slope
        below[is_last] = np.inf
        kept = np.column_stack([above < -1, (above < 1) & (below > -1), below > 1])
        points = (at[:, None] + step for at, step in ((owner, 0), (y, (-1, 0, 1)), (x, (0, -1, 0))))
        return _Side(*(np.broadcast_to(at, kept.shape)[kept] for at in points))

    def first_columns(self) -> Array:
        """Of a widened side: each hull's sum, over its rows, of the first column inside it."""
        edges = np.flatnonzero(self.owner[:-1] == self.owner[1:])
        top, bottom = self.y[edges], self.y[edges + 1]
        first, count = -(-top // 2), -(-bottom // 2) + (-top // 2)
        edge, rows = edges.repeat(count), 2 * ranges(first, count)
        down, inwards = self.y[edge + 1] - self.y[edge], self.x[edge + 1] - self.x[edge]
        columns = -(-(self.x[edge] * down + inwards * (rows - self.y[edge])) // (2 * down))
        return np.bincount(self.owner[edge], columns)


@dataclass(frozen=True)
class _Outlines:
    """What the shapes of some regions follow from, at any pixel size."""

    present: Indices
    areas: Floats
    rows: Indices
    left: _Side
    right: _Side
    runs: Runs
    """Their values count the regions from 0."""

    @classmethod
    def of(cls, runs: Runs) -> "_Outlines":
        """The runs are sorted by value, then by row and start."""
        is_new = np.diff(runs.value, prepend=-1) > 0
        owner, firsts = np.cumsum(is_new) - 1, np.flatnonzero(is_new)
        lines = np.flatnonzero(is_new | (np.diff(runs.y, prepend=-1) != 0))
        ends = runs.start[lines], 1 - np.maximum.reduceat(runs.stop, lines)
        left, right = (_Side.around(owner[lines], runs.y[lines], x) for x in ends)
        rows = np.maximum.reduceat(runs.y, firsts) - runs.y[firsts] + 1
        areas = np.add.reduceat(runs.length, firsts).astype(float)
        return cls(runs.value[firsts], areas, rows, left, right, runs.with_values(owner))

    def convex_areas(self) -> Array:
        """Count the pixels whose centres lie in each hull."""
        return self.rows - sum(side.widened().first_columns() for side in (self.left, self.right))

    def lengths(self, pixel: Pixel) -> dict[str, Floats]:
        """Return the ``LENGTHS`` for pixels of this height and width."""
        owner = np.concatenate([self.left.owner, self.right.owner[::-1]])
        order = np.argsort(owner, kind="stable")  # down the left, and up the right
        ys = np.concatenate([self.left.y, self.right.y[::-1]])[order] * pixel[0]
        xs = np.concatenate([self.left.x, -self.right.x[::-1]])[order] * pixel[1]
        counts = np.bincount(owner)
        firsts = np.cumsum(counts) - counts
        length, width = _calipers(ys, xs, firsts, counts, pixel)
        return {
            "length": length,
            "width": width,
            "height": self.rows * pixel[0],
            "spread": _extents(xs, firsts) + pixel[1],
            "perimeter": _perimeters(self.runs, self.areas, pixel),
        }


def _perimeters(runs: Runs, areas: Floats, pixel: Pixel) -> Floats:
    """Crofton's formula: sum, over eight directions, the lines that leave each region."""
    slopes = pixel[0] / pixel[1] / np.tan(np.radians([22.5, 45, 67.5]))
    slanted = [(1, round(slope)) if slope >= 1 else (round(1 / slope), 1) for slope in slopes]
    steps = np.array([(0, 1), *slanted, (1, 0), *((y, -x) for y, x in reversed(slanted))])
    down, across = (steps * pixel).T
    gaps = np.diff(np.arctan2(down, across), append=np.pi)
    weights = (gaps + np.roll(gaps, 1)) / 2 * pixel[0] * pixel[1] / np.hypot(down, across)

    # With all rows end to end, the pixels before any place are a piecewise linear function.
    height, width = np.array([runs.y.max(), runs.stop.max()]) + 2 * steps.max(axis=0) + 1
    starts = (runs.value * height + runs.y) * width + runs.start
    ends = np.column_stack([starts, starts + runs.length]).ravel().astype(float)
    total = np.cumsum(runs.length)
    before = np.column_stack([total - runs.length, total]).ravel().astype(float)
    perimeters = weights.sum() * areas
    for step, weight in zip(steps @ [width, 1], weights, strict=True):
        passed = np.interp(ends + step, ends, before)
        perimeters -= weight * np.bincount(runs.value, passed[1::2] - passed[::2])
    return perimeters


def _calipers(
    ys: Floats, xs: Floats, firsts: Indices, counts: Indices, pixel: Pixel
) -> tuple[Floats, Floats]:
    """Return each hull's extent along and across the edge at which it is narrowest."""
    following = np.arange(1, len(ys) + 1)
    following[firsts + counts - 1] = firsts
    down, across = ys[following] - ys, xs[following] - xs
    across[(down == 0) & (across == 0)] = 1  # a corner that both sides have
    down, across = np.array([down, across]) / np.hypot(down, across)
    size, first = counts.repeat(counts), firsts.repeat(counts)
    widths = np.empty(len(ys))
    cuts = np.flatnonzero(np.diff(np.cumsum(size) // _MOST_PAIRS)) + 1
    for edges in map(slice, [0, *cuts], [*cuts, len(ys)]):
        each = size[edges]
        corners = ranges(first[edges], each)
        depths = ys[corners] * across[edges].repeat(each) - xs[corners] * down[edges].repeat(each)
        widths[edges] = _extents(depths, np.cumsum(each) - each)
    is_least = widths == np.minimum.reduceat(widths, firsts).repeat(counts)
    best = np.minimum.reduceat(np.where(is_least, np.arange(len(ys)), len(ys)), firsts)
    down, across = down[best], across[best]
    lengths = _extents(ys * down.repeat(counts) + xs * across.repeat(counts), firsts)
    # The corners are the centres of pixels, which reach half a pixel further at both ends.
    lengths += np.maximum(np.abs(down) * pixel[0], np.abs(across) * pixel[1])
    widths = widths[best] + np.maximum(np.abs(across) * pixel[0], np.abs(down) * pixel[1])
    return np.maximum(lengths, widths), np.minimum(lengths, widths)


def _extents(values: Floats, firsts: Indices) -> Array:
    return np.maximum.reduceat(values, firsts) - np.minimum.reduceat(values, firsts)
