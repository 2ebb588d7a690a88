"""Tabular LIME (Ribeiro, Singh and Guestrin, 2016), on quartiles of each feature."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from napari_hsi.core.progress import Progress, silent, tracked
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Array, Floats, Indices

PERTURBATION_SETS = 4
"""Independent sets of perturbed rows, so that their sampling error averages out."""
KERNEL_WIDTH = 0.75
"""Times the square root of the number of features."""


def lime_weights(
    predict: Callable[[Floats], Floats],
    background: Floats,
    rows: Floats,
    *,
    perturbations: int = 5000,
    seed: int = 0,
    progress: Progress = silent,
) -> Floats:
    """Return (row, feature) weights of a local linear model of each row's largest output.

    A weight is what the output gains from the feature lying in the row's own quartile.
    ``predict`` gives (row, output) values. The perturbed rows draw each feature from ``background``
    whichever row is explained, so they are predicted once and serve many rows.
    """
    random, width = np.random.default_rng(seed), background.shape[1]
    edges = np.percentile(background, [0, 25, 50, 75, 100], axis=0)

    def quartiles(values: Floats) -> Indices:
        return (values > edges[1:-1, None]).sum(axis=0, dtype=np.int8)

    own = list(zip(quartiles(rows), predict(rows), strict=True))
    known, weights = quartiles(background), np.empty(rows.shape)
    normals = _truncated_normals(background, known, edges)
    for first in tracked(range(min(PERTURBATION_SETS, len(rows))), progress, "Explaining"):
        donors = random.integers(len(background), size=(perturbations - 1, width))
        drawn = known[donors, np.arange(width)]
        mean, deviation, low, high = normals[:, drawn, np.arange(width)]
        cloud = mean + deviation * ndtri(low + (high - low) * random.random(drawn.shape))
        explain = partial(_local_weights, drawn, predict(cloud.astype(rows.dtype)))
        weights[first::PERTURBATION_SETS] = in_parallel(explain, own[first::PERTURBATION_SETS])
    return weights


def _truncated_normals(background: Floats, quartiles: Indices, edges: Floats) -> Floats:
    """Return each (quartile, feature)'s mean and deviation, and where its edges cut that normal."""
    normals = np.empty((4, 4, background.shape[1]))
    for quartile in range(4):
        inside = quartiles == quartile
        count = np.maximum(inside.sum(axis=0), 1)
        mean = background.sum(axis=0, where=inside, dtype=float) / count
        deviation = np.sqrt(((background - mean) ** 2).sum(axis=0, where=inside) / count)
        cuts = ndtr((edges[quartile : quartile + 2] - mean) / np.maximum(deviation, 1e-30))
        normals[:, quartile] = mean, deviation, *cuts.clip(1e-12, 1 - 1e-12)
    return normals


def _local_weights(quartiles: Indices, outputs: Floats, own: tuple[Indices, Floats]) -> Array:
    """Fit a ridge regression, weighted by nearness, on which quartiles match the row's."""
    own_quartiles, own_outputs = own
    width, explained = quartiles.shape[1], own_outputs.argmax()
    design = np.ones((len(quartiles) + 1, width), np.float32)
    design[1:] = quartiles == own_quartiles
    target = np.append(own_outputs[explained], outputs[:, explained]).astype(float)
    differing = width - design @ np.ones(width, np.float32)
    nearness = np.exp(-differing / (2 * KERNEL_WIDTH**2 * width))
    design -= nearness @ design / nearness.sum()
    target -= np.average(target, weights=nearness)
    root = np.sqrt(nearness)
    design *= root[:, None]
    return np.linalg.solve(
        design.T @ design + np.eye(width), (root * target).astype(np.float32) @ design
    )
