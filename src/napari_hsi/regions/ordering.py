"""The order in which people read objects: row by row, on a tray that may be ragged or tilted.

The tilt is the angle at which neighbours line up best. Neighbours that are clearly level are
chained, so a row may bend. The chains are then sorted by height, and cut into rows at wide gaps
and wherever one object lies above another. Only pixels count, not their size in mm, so the
numbers do not depend on how a scan was opened.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Flags, Floats, Indices

Order = Literal["rows", "columns", "scan"]

ROW_TILTS, COLUMN_TILTS = np.radians(np.arange(-29, 30)), np.radians(np.arange(-50, 51))
"""The angles that are tried. The two differ where pixels are not square."""
MOST_TILT = np.radians(26)
"""Of the tray itself, whatever the shape of the pixels."""
LEVEL = 0.33
"""Neighbours are level if their heights differ by less than this share of the rows' distance."""
_NEIGHBOURS, _MOST_VOTERS = 12, 200


@dataclass(frozen=True)
class _Ellipses:
    centres: Floats
    """(object, 2): down and across."""
    spreads: Floats
    """(object, 2, 2): the covariance of the pixels."""

    def straightened(self, of_rows: float, of_columns: float) -> "_Ellipses":
        turn = np.array([_row_normals(of_rows), _column_normals(of_columns)])
        return _Ellipses(self.centres @ turn.T, turn @ self.spreads @ turn.T)

    @property
    def radii(self) -> Floats:
        """(object, 2): half the height and half the width."""
        return 2 * np.sqrt(self.spreads[:, [0, 1], [0, 1]])


def reading_order(runs: Runs, order: Order = "rows") -> Indices:
    """Return the values of the runs, which must be 0, 1, 2..., in the order to number them in."""
    count = int(runs.value.max(initial=-1)) + 1
    if order == "scan" or count < 2:
        return np.argsort(np.unique(runs.value, return_index=True)[1])
    objects = _ellipses(runs)
    if order == "columns":
        objects = _Ellipses(objects.centres[:, ::-1], objects.spreads[:, ::-1, ::-1])
    of_rows, of_columns, spacing = _tilts_and_spacing(objects)
    objects = objects.straightened(of_rows, of_columns)
    return np.lexsort((objects.centres[:, 1], _rows(objects, spacing)))


def _ellipses(runs: Runs) -> _Ellipses:
    ys, xs = runs.centres()
    dy, dx = runs.y - ys[runs.value], (runs.start + runs.stop - 1) / 2 - xs[runs.value]
    yy, yx = runs.means(dy * dy + 1 / 12), runs.means(dy * dx)
    xx = runs.means(dx * dx + runs.length**2 / 12)
    return _Ellipses(np.column_stack([ys, xs]), np.transpose([[yy, yx], [yx, xx]]))


def _nearest(points: Floats, count: int, of: slice = slice(None)) -> Indices:
    """Return (point, neighbour) indices, the nearest first; the very first is the point itself."""
    from scipy.spatial import KDTree

    tree = KDTree(points, balanced_tree=False)
    return tree.query(points[of], min(count + 1, len(points)))[1]


def _row_normals(tilts: float | Floats) -> Floats:
    return np.array([np.cos(tilts), -np.sin(tilts)])


def _column_normals(tilts: float | Floats) -> Floats:
    return np.array([np.sin(tilts), np.cos(tilts)])


def _tilts_and_spacing(objects: _Ellipses) -> tuple[float, float, float]:
    """Return the angles with the sharpest profiles of rows and columns, and the usual distance."""
    voters = slice(None, None, len(objects.centres) // _MOST_VOTERS + 1)
    near = _nearest(objects.centres, _NEIGHBOURS, voters)
    offsets = objects.centres[near] - objects.centres[voters, None]
    spacing = max(float(np.median(np.hypot(*offsets[:, 1].T))), 1.0)
    spreads = (objects.spreads[near] + objects.spreads[voters, None]).reshape(-1, 4)
    # Near neighbours count most, and a long object votes for its own direction.
    offsets = offsets.reshape(-1, 2)
    weights = 1 / np.maximum(np.hypot(*offsets.T), spacing)

    def sharpness(normals: Floats) -> Floats:
        variance = spreads @ (normals[:, None] * normals).reshape(4, -1) + (0.25 * spacing) ** 2
        return weights @ (np.exp(-0.5 * (offsets @ normals) ** 2 / variance) / np.sqrt(variance))

    rows, columns = ROW_TILTS[:, None], COLUMN_TILTS
    score = sharpness(_row_normals(ROW_TILTS))[:, None] + 0.7 * sharpness(_column_normals(columns))
    score *= 1 - 0.1 * rows**2 - 0.12 * np.abs(rows - columns)  # in doubt, straight and square
    product = np.tan(rows) * np.tan(columns)
    score[(product < 0) | (product > np.tan(MOST_TILT) ** 2)] = 0
    of_rows, of_columns = np.unravel_index(score.argmax(), score.shape)
    return ROW_TILTS[of_rows], COLUMN_TILTS[of_columns], spacing


def _rows(objects: _Ellipses, spacing: float) -> Indices:
    """Return the row of each object of a tray that lies about straight."""
    down, across = objects.centres.T
    above, below = _stacked(objects)
    room = np.full(len(down), np.inf)
    for each in (above, below):
        np.minimum.at(room, each, down[below] - down[above])
    pitch = float(np.quantile(room[room < np.inf], 0.7)) if len(above) else 1.25 * spacing
    chain = _chains(objects, np.minimum(room, pitch))
    sizes = np.bincount(chain)

    def mean(values: Floats) -> Floats:
        return np.bincount(chain, values) / sizes

    # What is left of the tilt would add up along a row of hundreds.
    along = across - mean(across)[chain]
    slope = (along @ down) / (along @ along + 10 * pitch**2)
    heights, radii = mean(down - slope * across), mean(objects.radii[:, 0])
    order = np.argsort(heights, kind="stable")
    gaps, rank = np.diff(heights[order]), np.argsort(order)[chain]
    cuts = gaps > np.maximum(min(0.45 * pitch, 0.6 * spacing), radii[order][1:] + radii[order][:-1])
    apart = rank[above] < rank[below]
    cuts[_widest_between(gaps, rank[above][apart], rank[below][apart])] = True
    return np.append(0, np.cumsum(cuts))[rank]


def _are_stacked(objects: _Ellipses, one: Indices, other: Indices) -> Flags:
    """Mark the pairs that lie above each other rather than side by side."""
    (down, across), radii = np.abs(objects.centres[one] - objects.centres[other]).T, objects.radii
    (height, width), (other_height, other_width) = radii[one].T, radii[other].T
    further_down = down - height - other_height > across - width - other_width
    is_steep = (down > across) | (across < np.maximum(width, other_width))
    return further_down & is_steep & (down > np.minimum(height, other_height) / 4)


def _stacked(objects: _Ellipses) -> tuple[Indices, Indices]:
    """Return the upper and the lower of the neighbours that cannot share a row."""
    near = _nearest(objects.centres / (3, 1), _NEIGHBOURS // 2)  # reaches further up and down
    one, other = np.arange(len(near)).repeat(near.shape[1]), near.ravel()
    stacked = _are_stacked(objects, one, other)
    one, other = one[stacked], other[stacked]
    upper = objects.centres[one, 0] < objects.centres[other, 0]
    return np.where(upper, one, other), np.where(upper, other, one)


def _chains(objects: _Ellipses, room: Floats) -> Indices:
    """Number the chains of objects that are each other's nearest level neighbours."""
    down, across = objects.centres.T
    near = _nearest(objects.centres / (1, 5), _NEIGHBOURS)  # reaches past missing objects
    own = np.arange(len(near))
    step = np.abs(down[near] - down[:, None]) / np.minimum(room[near], room[:, None])
    level = step < LEVEL
    distance = across[near] - across[:, None]

    def nearest(side: Flags) -> Indices:
        column = np.where(side, np.abs(distance), np.inf).argmin(axis=1)
        return np.where(side.any(axis=1), near[own, column], own)

    left, right = nearest(level & (distance < 0)), nearest(level & (distance > 0))
    first = np.where((right[left] == own) & ~_are_stacked(objects, own, left), left, own)
    while (first != (further := first[first])).any():
        first = further
    return np.unique(first, return_inverse=True)[1]


def _widest_between(gaps: Floats, firsts: Indices, lasts: Indices) -> Indices:
    """Return the index of the widest of ``gaps[first:last]`` for each pair, in n log n."""
    found, widest = firsts.copy(), np.arange(len(gaps))
    span = 1  # widest[i] is the widest of gaps[i : i + span]
    while len(pairs := np.flatnonzero(lasts - firsts >= span)):
        one, other = widest[firsts[pairs]], widest[lasts[pairs] - span]
        found[pairs] = np.where(gaps[one] >= gaps[other], one, other)
        one, other = widest[:-span], widest[span:]
        widest, span = np.where(gaps[one] >= gaps[other], one, other), 2 * span
    return found
