"""Subsampling the training samples without losing a rare class."""

import numpy as np

from napari_hsi.core.typing import Indices
from napari_hsi.learn.fit.data import TrainingData

FEWEST_KEPT = 30


def spread_sample(data: TrainingData, count: int, *, least: int) -> Indices:
    """Return up to ``count`` indices: ``least`` even over the classes, the rest at random."""
    order = np.random.default_rng(data.seed).permutation(len(data.targets))
    if len(order) > count:
        codes, share = data.class_indices[order], max(least // data.n_classes, 1)
        first = np.zeros(len(order), bool)
        for code in range(data.n_classes):
            first[np.flatnonzero(codes == code)[:share]] = True
        order = np.concatenate([order[first], order[~first]])
    return np.sort(order[:count])


def in_true_shares(data: TrainingData, seed: int) -> Indices | slice:
    """Return the indices of a sample in which the classes have the shares that weights give them.

    It is for fits that cannot use weights, such as a tree that grows until its leaves are pure.
    """
    if (weights := data.class_weights) is None:
        return slice(None)
    counts = np.bincount(data.targets)
    chances = np.maximum(weights / weights.max(), FEWEST_KEPT / counts)
    draws = np.random.default_rng(seed).random(len(data.targets))
    return np.flatnonzero(draws < chances[data.targets])
