"""Inputs for the tests of linear, kernel and network models."""

from functools import cache

import numpy as np

from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.families import fit_predictor
from napari_hsi.predict.target import Classes, Values


def simulated_classes(count, n_classes, n_features=12, *, seed=0, gap=0.7):
    """Return overlapping classes of unequal size, with correlated features."""
    rng = np.random.default_rng(seed)
    codes = np.arange(count) % (n_classes + 1) % n_classes
    means = gap * rng.normal(size=(n_classes, n_features))
    rows = means[codes] + rng.normal(size=(count, n_features)) + 2 * rng.normal(size=(count, 1))
    return rows.astype(np.float32), codes


def training_data(rows, targets, n_classes, *more, **options):
    """Return what a classifier is fitted to; with no classes, the targets are measured values."""
    target = Classes.encode(np.arange(n_classes))[0] if n_classes else Values()
    return TrainingData(rows, targets, target, *more, **options)


def fit(classifier, rows, targets, **options):
    """Fit to read-only rows, and return the predictor as it comes back from its arrays."""
    rows = np.array(rows, np.float32)
    rows.flags.writeable = False
    n_classes = 0 if classifier.is_regression else int(targets.max()) + 1
    predictor = fit_predictor(classifier, training_data(rows, targets, n_classes, **options))
    return type(predictor).from_arrays(predictor.arrays())


@cache
def indian_pines():
    """Return the counts, codes and 12-pixel block of each pixel of the five commonest classes."""
    from tensorly.datasets import load_indian_pines

    scene = load_indian_pines()
    ys, xs = np.nonzero(np.isin(scene.ticks[0], [2, 3, 10, 11, 14]))
    codes = np.unique(scene.ticks[0][ys, xs], return_inverse=True)[1]
    return np.asarray(scene.tensor)[ys, xs].astype(np.float32), codes, ys // 12 * 13 + xs // 12
