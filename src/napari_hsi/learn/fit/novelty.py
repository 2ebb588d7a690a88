"""Fitting the measure of unfamiliar material, with its limit set on held-out groups."""

import math
from dataclasses import replace

import numpy as np

from napari_hsi.core.threads import one_blas_thread
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import mean_row
from napari_hsi.learn.fit.sampling import spread_sample
from napari_hsi.predict.novelty import Novelty

SAMPLE = 3000
FOLDS = 3
FAMILIAR_SHARE = 0.975
"""The share of held-out samples that the limit lets through."""
AXES, SAMPLES_PER_AXIS = 24, 4
OUTSIDE_AXES = 20
"""What lies outside the axes counts as this many of them at most, or noise would drown the rest."""
PRIOR_SAMPLES = 10
"""A class's own width is trusted once it has well over this many samples."""
LIMIT_WITHOUT_FOLDS = 3.0
ODD, MOST_ODD, FEWEST_TO_TRIM = 2.5, 0.05, 10
"""A row is odd at this many times the distance that all but this share of the rows are within."""


def fit_novelty(data: TrainingData) -> Novelty:
    """Fit the measure to a seeded sample of the training rows."""
    chosen = spread_sample(data, SAMPLE, least=SAMPLE // 2)
    rows, random = data.features[chosen], np.random.default_rng(data.seed)
    # The spread within classes needs some classes with several samples.
    by_class = data.n_classes <= len(rows) - FOLDS
    codes = data.class_indices[chosen] if by_class else np.zeros(len(rows), int)
    fold_of = _folds(codes, None if data.groups is None else data.groups[chosen], random)
    with one_blas_thread():
        held_out = _held_out_distances(rows, codes, fold_of, random)
        if (odd := _odd_ones(held_out)).any():
            rows, codes, fold_of = rows[~odd], codes[~odd], fold_of[~odd]
            held_out = _held_out_distances(rows, codes, fold_of, random)
        novelty = _fit(rows, codes, random)
        own = _quantile(novelty(rows))
    held_out = held_out[np.isfinite(held_out)]
    limit = max(own, _quantile(held_out, odd.sum())) if len(held_out) else LIMIT_WITHOUT_FOLDS * own
    return replace(novelty, limits=novelty.limits * np.float32(max(limit, 1)))


def _held_out_distances(
    rows: Floats, codes: Indices, fold_of: Indices, random: np.random.Generator
) -> Floats:
    """Return each row's distance from the other folds; NaN where those lack its class."""
    distances = np.full(len(rows), np.nan)
    for fold in range(FOLDS):
        train = fold_of != fold
        test = ~train & np.isin(codes, codes[train])
        if test.any() and train.sum() > len(np.unique(codes[train])):
            distances[test] = _fit(rows[train], codes[train], random)(rows[test])
    return distances


def _odd_ones(distances: Floats) -> Flags:
    """Mark the few rows that lie so far out that they alone would set the spread and the limit."""
    known = np.sort(distances[np.isfinite(distances)])
    if len(known) < FEWEST_TO_TRIM:
        return np.zeros(len(distances), bool)
    return distances > ODD * known[-1 - math.ceil(MOST_ODD * len(known))]


def _quantile(distances: Floats, left_out: int = 0) -> float:
    """A new sample exceeds the k-th lowest of n with probability 1 - k / (n + 1)."""
    rank = int(np.ceil(FAMILIAR_SHARE * (len(distances) + left_out + 1)))
    return float(np.sort(distances)[min(rank, len(distances)) - 1])


def _folds(codes: Indices, groups: Indices | None, random: np.random.Generator) -> Indices:
    """Assign whole groups to folds. A class that would lie in one fold is cut into runs of rows."""
    fold_of = np.zeros(len(codes), int)
    if groups is not None:
        found, indices = np.unique(groups, return_inverse=True)
        fold_of = random.permutation(len(found))[indices] % FOLDS
    for code in np.unique(codes):
        at = np.flatnonzero(codes == code)
        if np.ptp(fold_of[at]) == 0:
            fold_of[at] = (np.arange(len(at)) * FOLDS // len(at) + code) % FOLDS
    return fold_of


def _fit(rows: Floats, codes: Indices, random: np.random.Generator) -> Novelty:
    """Return the measure with limits in proportion to one another, but not yet to scale."""
    _, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
    centre, width = mean_row(rows), rows.shape[1]
    spread = np.subtract(rows, centre, dtype=np.float64)
    rounding = (np.finfo(np.float32).eps * np.linalg.norm(centre.astype(np.float64))) ** 2
    floor = max(1e-10 * np.vdot(spread, spread) / len(rows), rounding) or 1.0
    means = np.array([spread[codes == code].mean(axis=0) for code in range(len(counts))])
    spread -= means[codes]
    freedom = max(len(rows) - len(counts), 1)
    count = min(AXES, width, max(freedom // SAMPLES_PER_AXIS, 1))
    main, variances = _main_axes(spread, count, random)
    rest = (np.vdot(spread, spread) - variances.sum()) / freedom
    outside = max(rest / np.clip(width - count, 1, OUTSIDE_AXES), floor)
    axes = np.linalg.qr(np.hstack([main, means.T]))[0]
    deviations = np.full(axes.shape[1] + 1, np.sqrt(outside))
    deviations[:count] = np.sqrt(np.maximum(variances / freedom, outside))
    arrays = centre, axes, deviations, means @ axes / deviations[:-1], np.ones(len(counts))
    novelty = Novelty(*(np.ascontiguousarray(array, np.float32) for array in arrays))
    squares = novelty.distances(rows)[codes, np.arange(len(rows))] ** 2
    usual = max(squares.mean(), 1)
    widths = (np.bincount(codes, squares) + PRIOR_SAMPLES * usual) / (counts + PRIOR_SAMPLES)
    # Halfway to each class's own width: all the way, one broad class would swallow everything.
    return replace(novelty, limits=((widths * usual) ** 0.25).astype(np.float32))


def _main_axes(rows: Floats, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Return the leading principal axes and their sums of squares, by subspace iteration."""
    basis = random.standard_normal((rows.shape[1], min(count + 8, rows.shape[1])))
    for _ in range(2):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    along = rows @ basis
    squares, turn = np.linalg.eigh(along.T @ along)
    return (basis @ turn)[:, ::-1][:, :count], squares[::-1][:count].clip(0)
