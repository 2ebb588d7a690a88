"""An ensemble rearranged for the compiled loops. Import this module late: it loads numba."""

import numpy as np

from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict import tree_kernels as kernels
from napari_hsi.predict.ensemble import LEAF, Ensemble

MOST_SWEPT_SPLITS = 100
"""Boosted trees with up to this many splits on average are swept whole."""
CROWN_LEVELS = 5
"""How many levels of a larger tree are swept before its rows walk on one by one."""


class Plan:
    """Adds up the leaves that rows reach."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self._outputs = ensemble.outputs.astype(np.int32)
        is_split = ensemble.features != LEAF
        lines = ensemble.features[is_split].astype(np.int32)
        tested = np.flatnonzero(np.bincount(lines))
        self._copied: Indices | slice = slice(None)
        self._n_lines = ensemble.n_features
        if 0 < 2 * len(tested) < ensemble.n_features:  # picking features costs a second copy
            self._copied, self._n_lines = tested, len(tested)
            lines = np.searchsorted(tested, lines)
        few_splits = len(lines) <= MOST_SWEPT_SPLITS * ensemble.n_trees
        self._swept_whole = few_splits and not ensemble.averaged
        levels = ensemble.levels()[: None if self._swept_whole else CROWN_LEVELS + 1]
        trees = _tree_of_each_node(ensemble, levels)
        if self._swept_whole:
            labels = np.zeros(len(trees), np.int32)
            labels[~is_split] = _distinct_bits(
                ensemble.values[ensemble.leaves, 0], trees[~is_split]
            )
        else:
            labels = np.arange(len(trees), dtype=np.int32)
            self._branches = _branches(ensemble, lines)
        self._crowns = _crowns(ensemble, lines, levels, trees, labels)

    def sums(self, rows: Floats, *, until_decided: bool) -> Floats:
        """Return the (row, output) sums over the trees.

        With ``until_decided``, a row's sums may stop once their largest cannot be overtaken.
        """
        ensemble = self._ensemble
        sums = np.empty((len(rows), len(ensemble.offset)), np.float32)
        tile = _aligned_zeros(self._n_lines + 1, kernels.STRIDE)
        tile, labels = tile[:-1], tile[-1].view(np.int32)
        totals = _aligned_zeros(len(ensemble.offset), kernels.STRIDE)
        for start in range(0, len(rows), kernels.TILE):
            part = rows[start : start + kernels.TILE]
            count = len(part)
            tile[:, :count] = part.T[self._copied]
            totals[:] = 0
            if self._swept_whole:
                kernels.add_swept(tile, count, self._crowns, self._outputs, labels, totals)
            else:
                stop_early = until_decided and ensemble.averaged
                kernels.add_walked(
                    tile,
                    count,
                    self._crowns,
                    self._branches,
                    self._outputs,
                    stop_early,
                    labels,
                    totals,
                )
            sums[start : start + count] = totals[:, :count].T
        return sums


def _aligned_zeros(height: int, width: int) -> Floats:
    """Vectors that straddle two cache lines take twice as long to load."""
    spare = np.zeros(height * width + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + height * width].reshape(height, width)


def _tree_of_each_node(ensemble: Ensemble, levels: list[slice]) -> Indices:
    trees = [np.arange(ensemble.n_trees)]
    for level in levels[:-1]:
        trees.append(np.repeat(trees[-1][ensemble.features[level] != LEAF], 2))
    return np.concatenate(trees)


def _distinct_bits(values: Floats, trees: Indices) -> Indices:
    """Return the values' bits, moving those that repeat within a tree to the next free float."""
    keys = trees.astype(np.int64) << 32 | values.view(np.uint32)
    order, steps = np.argsort(keys), np.arange(len(keys))
    keys[order] = np.maximum.accumulate(keys[order] - steps) + steps
    return keys.astype(np.int32)


def _crowns(
    ensemble: Ensemble, lines: Indices, levels: list[slice], trees: Indices, labels: Array
) -> kernels.Crowns:
    """List the splits above the last of the levels, labelling each as its leftmost descendant."""
    for level, below in zip(levels[-2::-1], levels[:0:-1], strict=True):
        labels[level][ensemble.features[level] != LEAF] = labels[below][::2]
    nodes = np.flatnonzero(ensemble.features[: levels[-1].start] != LEAF)
    order = np.argsort(trees[nodes], kind="stable")
    counts = np.bincount(trees[nodes], minlength=ensemble.n_trees)
    padding = -counts % kernels.GROUP
    indices = np.arange(len(nodes)) + np.repeat(np.cumsum(padding) - padding, counts)
    bounds = np.append(0, np.cumsum(counts + padding))
    tests = np.zeros(bounds[-1], kernels.SPLIT)  # a test left at zero changes no label
    tests["line"][indices] = lines[order]
    tests["threshold"][indices] = ensemble.thresholds[order]
    tests["left"][indices] = labels[ensemble.n_trees + 2 * order]
    tests["right"][indices] = labels[ensemble.n_trees + 2 * order + 1]
    return kernels.Crowns(tests, bounds, labels[: ensemble.n_trees].copy())


def _branches(ensemble: Ensemble, lines: Indices) -> kernels.Branches:
    is_split = ensemble.features != LEAF
    codes = np.cumsum(is_split, dtype=np.int32) - 1
    codes[~is_split] = ~ensemble.leaves
    splits = np.empty((len(lines), 4), np.int32)
    splits[:, :2] = codes[ensemble.n_trees :].reshape(-1, 2)
    splits[:, 2] = lines * kernels.STRIDE
    splits[:, 3] = ensemble.thresholds.view(np.int32)
    values = np.require(ensemble.values, requirements=["C", "W"])
    width = values.shape[1]
    pure = len(values) >= width and np.array_equal(values[:width], np.eye(width))
    in_crowns = ensemble.levels()[: CROWN_LEVELS + 1][-1].stop
    return kernels.Branches(codes[:in_crowns].copy(), splits, values, width if pure else 0)
