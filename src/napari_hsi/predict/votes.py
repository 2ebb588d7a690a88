"""One-against-one voting, as in libsvm.

Margins are (pair, sample), pairs in the order (0, 1), (0, 2), ... (1, 2), ...; a positive margin
is a vote for the pair's first class.
"""

import math
from collections.abc import Iterator

import numpy as np

from napari_hsi.core.typing import Array, Floats

SCORE_PER_MARGIN = 1.5
"""Makes a sample that lies on the margin between two classes 95% sure."""


def count_classes(n_pairs: int) -> int:
    """Return how many classes make this many pairs."""
    count = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    if count * (count - 1) != 2 * n_pairs:
        raise ValueError(f"no number of classes makes {n_pairs} pairs")
    return count


def _pairs_by_first(n_classes: int) -> Iterator[tuple[int, slice]]:
    """Yield each class but the last, with the run of pairs that set it against later classes."""
    start = 0
    for first in range(n_classes - 1):
        stop = start + n_classes - 1 - first
        yield first, slice(start, stop)
        start = stop


def by_pair(sums: Floats) -> Floats:
    """Add libsvm's (class, other class, ...) sums over support vectors into (pair, ...) sums."""
    firsts = range(len(sums) - 1)
    return np.concatenate([sums[first, first:] + sums[first + 1 :, first] for first in firsts])


def tally(margins: Floats) -> Array:
    """Return the (class, sample) votes."""
    n_classes = count_classes(len(margins))
    wins = (margins > 0).view(np.uint8)
    counts = np.empty((n_classes, margins.shape[1]), np.min_scalar_type(n_classes))
    counts[:] = np.arange(n_classes)[:, None]
    for first, pairs in _pairs_by_first(n_classes):
        counts[first] += wins[pairs].sum(axis=0, dtype=counts.dtype)
        counts[first + 1 :] -= wins[pairs]
    return counts


def scores(margins: Floats) -> Floats:
    """Return (class, sample) scores: each class's margin over its strongest rival.

    Only a class that wins all its pairs scores above 0. Where none does, the class with most
    votes is lifted just above the rest, so that scores and votes always agree.
    """
    n_classes = count_classes(len(margins))
    worst = np.full((n_classes, margins.shape[1]), np.inf, np.float32)
    for first, pairs in _pairs_by_first(n_classes):
        np.minimum(worst[first], margins[pairs].min(axis=0), out=worst[first])
        np.minimum(worst[first + 1 :], -margins[pairs], out=worst[first + 1 :])
    worst *= SCORE_PER_MARGIN
    best = worst.max(axis=0)
    open_votes = np.flatnonzero(best <= 0)
    winners = tally(margins[:, open_votes]).argmax(axis=0)
    worst[winners, open_votes] = 0.999 * best[open_votes] + 1e-4
    return worst
