"""Fitting the measure of unfamiliar material."""

from dataclasses import replace

import numpy as np

from napari_hsi.learn.fit.problem import Problem
from napari_hsi.predict.novelty import Novelty

SAMPLE = 5000


def fit_novelty(problem: Problem) -> Novelty:
    """Fit the measure to a seeded sample of the training rows."""
    chosen = np.random.default_rng(problem.seed).permutation(len(problem.features))[:SAMPLE]
    rows = problem.features[chosen].astype(float)
    codes = problem.targets[chosen] if problem.n_classes else np.zeros(len(rows), int)
    present, codes = np.unique(codes, return_inverse=True)
    means = np.array([rows[codes == code].mean(axis=0) for code in range(len(present))])
    spread, axes = np.linalg.eigh(np.atleast_2d(np.cov((rows - means[codes]).T)))
    whitening = axes / np.sqrt(np.maximum(spread, 0) + 1e-2 * spread.mean() + 1e-20)
    centre = rows.mean(axis=0)
    arrays = (centre, whitening, (means - centre) @ whitening, np.array(1.0))
    novelty = Novelty(*(array.astype(np.float32) for array in arrays))
    limit = max(np.quantile(novelty(problem.features[chosen]), 0.99), 1e-6)
    return replace(novelty, limit=np.array(limit, np.float32))
