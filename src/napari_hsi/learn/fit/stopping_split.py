"""The validation samples for early stopping."""

import numpy as np

from napari_hsi.core.typing import Flags, Indices


def held_out_for_stopping(
    targets: Indices, groups: Indices | None, fraction: float, rng: np.random.Generator
) -> Flags:
    """Mark about ``fraction`` of the samples.

    They are whole groups if that leaves every class in both parts, else a share of each class.
    A class of one sample stays in training.
    """
    held = None if groups is None else _whole_groups(targets, groups, fraction, rng)
    if held is not None:
        return held
    held = np.zeros(len(targets), bool)
    for code in range(targets.max() + 1):
        indices = np.flatnonzero(targets == code)
        count = min(max(round(fraction * len(indices)), 1), len(indices) // 2)
        held[rng.choice(indices, count, replace=False)] = True
    return held


def _whole_groups(
    targets: Indices, groups: Indices, fraction: float, rng: np.random.Generator
) -> Flags | None:
    codes = np.unique(groups, return_inverse=True)[1]
    n_groups, n_classes = int(codes.max()) + 1, int(targets.max()) + 1
    counts = np.bincount(codes * n_classes + targets, minlength=n_groups * n_classes)
    counts = counts.reshape(n_groups, n_classes)
    totals, taken, chosen = counts.sum(axis=0), np.zeros(n_classes, int), np.zeros(n_groups, bool)
    # Rare classes choose first, while the few groups that hold them are still free to go.
    for code in np.argsort(totals):
        for group in rng.permutation(np.flatnonzero(counts[:, code])):
            if taken[code] >= fraction * totals[code]:
                break
            if not chosen[group] and (taken + counts[group] <= 0.6 * totals).all():
                chosen[group] = True
                taken += counts[group]
    return chosen[codes] if taken.all() else None
