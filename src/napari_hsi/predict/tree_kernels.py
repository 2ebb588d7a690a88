"""The compiled loops of the tree predictor. They check no bounds: ``Ensemble`` has done so.

Both work on a tile, which holds one feature per line and one row of the input per column.

A *sweep* applies every split of a tree's crown to every row, many rows per instruction. A row
carries the label of the leftmost end that it can still reach, and a split that sends it right
swaps that label for the next. Small boosted trees are all crown, and their labels are the bits
of the leaves' values, so nothing is left to look up.

Below the crown, rows *walk*: each takes one step per pass, so that no row waits for another's
memory and no branch has to be guessed.
"""

from typing import NamedTuple

import numpy as np

from napari_hsi.core.jit import jit
from napari_hsi.core.typing import Array, Floats, Indices

TILE = 512
STRIDE = TILE + 16
"""The length of a line. At a power of two, the lines would compete for the same cache sets."""
GROUP = 2
"""Splits applied in one pass over a tile. Each waits for the last, so more would be slower."""
CHECK_EVERY = 8
"""Trees between looks at whether a vote is decided."""

SPLIT = np.dtype([("line", "u4"), ("threshold", "f4"), ("left", "i4"), ("right", "i4")])


class Crowns(NamedTuple):
    """The swept part of each tree."""

    tests: Array
    """Records of SPLIT, parents first, in whole groups."""
    bounds: Indices
    """Where each tree's tests start, and where the last one's end."""
    first_labels: Indices


class Branches(NamedTuple):
    """The walked part. A code is a split's number, or the complement of a row of ``values``."""

    codes: Indices
    """The code of each label."""
    splits: Indices
    """Rows of: left code, right code, where the line starts, the threshold's bits."""
    values: Floats
    n_pure: int
    """Each of the first so many rows of ``values`` is one whole vote for that class."""


@jit()
def _sweep(tile: Floats, count: int, crowns: Crowns, tree: int, labels: Indices) -> None:
    tests = crowns.tests
    count = (count + 63) // 64 * 64
    first = crowns.first_labels[tree]
    for row in range(count):
        labels[row] = first
    for at in range(crowns.bounds[tree], crowns.bounds[tree + 1], GROUP):
        group = _read(tests[at]), _read(tests[at + 1])
        for row in range(count):
            label = labels[row]
            for line, threshold, left, right in group:
                label = right if (tile[line, row] > threshold) & (label == left) else label
            labels[row] = label


@jit()
def _read(test: Array) -> tuple[Array, Array, Array, Array]:
    return test["line"], test["threshold"], test["left"], test["right"]


@jit()
def add_swept(
    tile: Floats, count: int, crowns: Crowns, outputs: Indices, labels: Indices, totals: Floats
) -> None:
    """Add the leaves of trees that are all crown to the (output, row) totals."""
    values = labels.view(np.float32)
    for tree in range(len(outputs)):
        _sweep(tile, count, crowns, tree, labels)
        output = outputs[tree]
        for row in range(count):
            totals[output, row] += values[row]


@jit()
def add_walked(
    tile: Floats,
    count: int,
    crowns: Crowns,
    branches: Branches,
    outputs: Indices,
    stop_early: bool,
    labels: Indices,
    totals: Floats,
) -> None:
    """Add the leaves of trees of any size to the (output, row) totals."""
    codes, splits, values, n_pure = branches
    cells, thresholds = tile.reshape(-1), splits.view(np.float32)
    open_rows, walking = np.empty(count, np.uint32), np.empty(count, np.uint32)
    for index in range(count):
        open_rows[index] = index
    n_open, n_trees = count, len(outputs)
    for tree in range(n_trees):
        _sweep(tile, count, crowns, tree, labels)
        n_walking = 0
        for index in range(n_open):
            row = open_rows[index]
            code = codes[np.uint32(labels[row])]
            labels[row] = code
            walking[np.uint64(n_walking)] = row
            n_walking += code >= 0
        while n_walking:
            n_before, n_walking = n_walking, 0
            for index in range(n_before):
                row = walking[index]
                split = np.uint32(labels[row])
                right = cells[np.uint32(splits[split, 2]) + row] > thresholds[split, 3]
                code = splits[split, np.uint8(right)]
                labels[row] = code
                walking[np.uint64(n_walking)] = row
                n_walking += code >= 0
        output = np.uint32(outputs[tree])
        for index in range(n_open):
            row = open_rows[index]
            leaf = np.uint32(~labels[row])
            if leaf < n_pure:
                totals[output + leaf, row] += 1
            else:
                for column in range(values.shape[1]):
                    totals[output + column, row] += values[leaf, column]
        to_come = n_trees - tree - 1
        if stop_early and to_come <= tree and tree % CHECK_EVERY == 0:
            n_open = _keep_undecided(totals, open_rows, n_open, to_come)
            if not n_open:
                return


@jit()
def _keep_undecided(totals: Floats, rows: Indices, count: int, to_come: int) -> int:
    """Move to the front the rows whose leader could still be caught, and count them."""
    kept = 0
    for index in range(count):
        row = rows[index]
        best = second = np.float32(0)
        for output in range(len(totals)):
            second = max(second, min(best, totals[output, row]))
            best = max(best, totals[output, row])
        rows[kept] = row
        kept += int(best - second <= 1.01 * to_come + 0.01)  # the slack covers rounding
    return kept
