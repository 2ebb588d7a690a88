"""Which clusters of spectra are plant, and the rule that follows from that."""

from collections.abc import Callable

import numpy as np

from napari_hsi.algorithms.kmeans import closeness, nearest, side
from napari_hsi.core.axis import Axis
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.regions.populations import LeafTest, Rule, are_apart, otsu

DEEP_SHADE = 0.2
"""A cluster with less than this share of the best red edge is background lit by leaves."""


def choose_plant(
    sample: Floats, centres: Floats, axis: Axis, rank: Callable[[Floats], Floats] | None
) -> Flags | None:
    """Mark the centres that are plant, or return None if the sample is one population.

    Plant is what ``rank`` scores high. Without it, plant is what looks like leaf, or else the
    brighter part.
    """
    if len(centres) < 2:
        return None
    if rank is None and (leafy := _leafy(sample, centres, axis)).any():
        if leafy.all():
            return None
        to_plant = np.nan_to_num(angles(centres, plant := centres[leafy].mean(axis=0)))
        leafy |= _shaded(centres, plant, centres[np.where(leafy, -1, to_plant).argmax()])
        return leafy
    labels = nearest(sample, centres)
    scores = np.nan_to_num(centres.mean(axis=1) if rank is None else rank(centres))
    plant = scores > (scores.mean() if len(centres) == 2 else otsu(scores[labels]))
    if plant.all() or not plant.any():
        return None
    if len(centres) > 2:
        plant |= _shaded(centres, centres[scores.argmax()], centres[scores.argmin()])
    sizes = np.bincount(labels, minlength=len(centres)) + 1e-9
    one, other = (np.average(centres[part], 0, sizes[part]) for part in (plant, ~plant))
    if not _stands_out(sample, centres, labels, one - other):
        return None
    return plant if are_apart(side(sample, one, other), plant[labels]) else None


def misses_the_leaves(sample: Floats, kept: Flags, axis: Axis) -> bool:
    """Say whether clusters parted something else, such as a white panel, from a leafy scene."""
    test = LeafTest.fit(axis, sample)
    if test is None or kept.all() or not kept.any():
        return False
    rows = sample[:, test.places]
    leaves, rise = test.surely(rows), test.rise(rows)
    # Measured against all that is kept, so that background lit by the plant does not count.
    leaves &= rise > DEEP_SHADE * np.median(rise[kept])
    if leaves.mean() < 0.02 or leaves[kept].mean() > 0.5:
        return False
    return bool(kept[leaves].mean() < 0.5 or rows[kept].mean() < rows[~kept].mean())


def nearest_rule(bands: Indices, centres: Floats, plant: Flags) -> Rule:
    """Return the rule that keeps the pixels whose nearest centre is plant."""
    ours, others = centres[plant], centres[~plant]

    def keeps(rows: Floats) -> Flags:
        if len(centres) == 2:
            lead = side(rows, ours[0], others[0])
        else:
            scores = closeness(rows, centres)
            lead = scores[plant].max(axis=0) - scores[~plant].max(axis=0)
        return (lead > 0) & (lead < np.inf)

    return Rule(bands, keeps)


def angles(rows: Floats, reference: Floats) -> Floats:
    """Return the angle in radians between each row and the reference; NaN for a row of zeros."""
    unit = (reference / np.linalg.norm(reference)).astype(rows.dtype)
    return np.arccos(np.clip(rows @ unit / np.sqrt(np.einsum("ij,ij->i", rows, rows)), -1, 1))


def _stands_out(sample: Floats, centres: Floats, labels: Indices, gap: Floats) -> bool:
    """Say whether a gap is wider than k-means would find in noise, valley and all."""
    few = slice(None, None, len(sample) // 256 + 1)
    noise = np.mean((sample[few] - centres[labels[few]]) ** 2)
    # The widest direction of pure noise (Marchenko and Pastur), whose halves lie 1.6 SD apart.
    widest = noise * (1 + np.sqrt(sample.shape[1] / len(sample))) ** 2
    return bool(gap @ gap > 2.5**2 * widest)


def _leafy(sample: Floats, centres: Floats, axis: Axis) -> Flags:
    test = LeafTest.fit(axis, sample)
    if test is None or not test.surely(rows := centres[:, test.places]).any():
        return np.zeros(len(centres), bool)
    return test(rows) & (test.rise(rows) > DEEP_SHADE * test.rise(rows).max())


def _shaded(centres: Floats, plant: Floats, background: Floats) -> Flags:
    """Mark the centres that are dimmer copies of the plant's spectrum."""
    to_plant, to_background = angles(centres, plant), angles(centres, background)
    lit = np.linalg.norm(centres, axis=1) > DEEP_SHADE * np.linalg.norm(plant)
    return lit & (to_background > 0.1) & (to_plant < to_background / 3)
