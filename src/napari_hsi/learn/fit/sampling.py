"""Taking some of a problem's samples without losing a rare class."""

import numpy as np

from napari_hsi.core.typing import Indices
from napari_hsi.learn.fit.problem import Problem

FEWEST_KEPT = 30


def spread_sample(problem: Problem, count: int, *, least: int) -> Indices:
    """Return up to ``count`` seeded places: ``least`` even over the classes, the rest at random."""
    order = np.random.default_rng(problem.seed).permutation(len(problem.targets))
    if problem.n_classes and len(order) > count:
        codes, share = problem.targets[order], max(least // problem.n_classes, 1)
        first = np.zeros(len(order), bool)
        for code in range(problem.n_classes):
            first[np.flatnonzero(codes == code)[:share]] = True
        order = np.concatenate([order[first], order[~first]])
    return np.sort(order[:count])


def in_true_shares(problem: Problem, seed: int) -> Indices | slice:
    """Return the places of a sample in which the classes have the shares that weights give them.

    It is for fits that cannot use weights, such as a tree that grows until its leaves are pure.
    """
    if (weights := problem.class_weights) is None:
        return slice(None)
    counts = np.bincount(problem.targets)
    chances = np.maximum(weights / weights.max(), FEWEST_KEPT / counts)
    lots = np.random.default_rng(seed).random(len(problem.targets))
    return np.flatnonzero(lots < chances[problem.targets])
