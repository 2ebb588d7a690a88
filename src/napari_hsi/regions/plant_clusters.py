"""Which clusters of spectra are plant, and the rule that follows from that."""

from collections.abc import Callable

import numpy as np

from napari_hsi.algorithms.kmeans import closeness, nearest, side
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.regions.populations import MaskRule, are_apart, otsu

DEEP_SHADE = 0.2
"""A cluster with less than this share of the plant's brightness is background lit by it."""


def choose_plant(sample: Floats, centres: Floats, rank: Callable[[Floats], Floats]) -> Flags | None:
    """Mark the centres that ``rank`` scores high; None if the sample is one population."""
    if len(centres) < 2:
        return None
    labels = nearest(sample, centres)
    scores = np.nan_to_num(rank(centres))
    plant = scores > (scores.mean() if len(centres) == 2 else otsu(scores[labels]))
    if plant.all() or not plant.any():
        return None
    if len(centres) > 2:
        plant |= shaded(centres, centres[scores.argmax()], centres[scores.argmin()])
    sizes = np.bincount(labels, minlength=len(centres)) + 1e-9
    one, other = (np.average(centres[part], 0, sizes[part]) for part in (plant, ~plant))
    if not _stands_out(sample, centres, labels, one - other):
        return None
    return plant if are_apart(side(sample, one, other), plant[labels]) else None


def nearest_rule(bands: Indices, centres: Floats, plant: Flags) -> MaskRule:
    """Return the rule that keeps the pixels whose nearest centre is plant."""
    ours, others = centres[plant], centres[~plant]

    def keeps(rows: Floats) -> Flags:
        if len(centres) == 2:
            lead = side(rows, ours[0], others[0])
        else:
            scores = closeness(rows, centres)
            lead = scores[plant].max(axis=0) - scores[~plant].max(axis=0)
        return (lead > 0) & (lead < np.inf)

    return MaskRule(bands, keeps)


def angles(rows: Floats, reference: Floats) -> Floats:
    """Return the angle in radians between each row and the reference; NaN for a row of zeros."""
    unit = (reference / np.linalg.norm(reference)).astype(rows.dtype)
    return np.arccos(np.clip(rows @ unit / np.sqrt(np.einsum("ij,ij->i", rows, rows)), -1, 1))


def _stands_out(sample: Floats, centres: Floats, labels: Indices, gap: Floats) -> bool:
    """Say whether two clusters lie further apart than k-means would find in pure noise."""
    few = slice(None, None, len(sample) // 256 + 1)
    noise = np.mean((sample[few] - centres[labels[few]]) ** 2)
    # The widest direction of pure noise (Marchenko and Pastur), whose halves lie 1.6 SD apart.
    widest = noise * (1 + np.sqrt(sample.shape[1] / len(sample))) ** 2
    return bool(gap @ gap > 2.5**2 * widest)


def shaded(centres: Floats, plant: Floats, background: Floats) -> Flags:
    """Mark the centres that are dimmer copies of the plant's spectrum."""
    to_plant, to_background = angles(centres, plant), angles(centres, background)
    lit = np.linalg.norm(centres, axis=1) > DEEP_SHADE * np.linalg.norm(plant)
    return lit & (to_background > 0.1) & (to_plant < to_background / 3)
