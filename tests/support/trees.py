"""Small simulated problems for the tree tests, and rows that probe a model's thresholds."""

import numpy as np

from napari_hsi.predict.ensemble import LEAF


def noisy_problem(seed, n_classes, *, n_samples=300, n_features=6):
    """Return float32 rows, some features coarse or often zero, and noisy codes of every class."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(n_samples, n_features)).astype(np.float32)
    rows[:, 0] = np.round(rows[:, 0])
    rows[rng.random(n_samples) < 0.4, -1] = 0
    margins = rows @ rng.normal(size=(n_features, n_classes))
    codes = (margins + rng.normal(size=margins.shape)).argmax(axis=1)
    codes[:n_classes] = np.arange(n_classes)
    return rows, codes


def probing_rows(ensemble, seed, count=700):
    """Return rows in which most values are on a threshold, one float from it, or about zero."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(count, ensemble.n_features)).astype(np.float32)
    tested = ensemble.features[ensemble.features != LEAF]
    for feature in range(ensemble.n_features):
        edges = np.append(ensemble.thresholds[tested == feature], np.float32([0, 1e-35, -1e-35]))
        near = [np.nextafter(edges, np.float32(end)) for end in (-np.inf, np.inf)]
        chosen = rng.random(count) < 0.7
        rows[chosen, feature] = rng.choice(np.concatenate([edges, *near]), chosen.sum())
    return rows
