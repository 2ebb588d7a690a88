import numpy as np

from napari_hsi.algorithms.kmeans import kmeans, nearest
from napari_hsi.algorithms.lvq import lvq


def test_lvq_moves_the_boundary_towards_the_rarer_class():
    labels = np.repeat([0, 1], [1200, 300])
    rows = np.random.default_rng(0).normal(2.0 * labels[:, None], 1, (1500, 2))
    prototypes, owners = lvq(rows, labels, 1)
    start = np.vstack([kmeans(rows[labels == label], 1) for label in (0, 1)])
    before, after = ((owners[nearest(rows, p)] == labels).mean() for p in (start, prototypes))
    assert after > before + 0.005
