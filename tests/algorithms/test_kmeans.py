import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from support.blobs import blobs

from napari_hsi.algorithms.kmeans import kmeans, nearest
from napari_hsi.algorithms.xmeans import xmeans


@pytest.mark.parametrize("count", [2, 3, 6])
@pytest.mark.parametrize("offset", [0, 30_000])
def test_kmeans_finds_the_centres_that_scikit_learn_finds(count, offset):
    rows = blobs(count) + offset
    ours, theirs = kmeans(rows, count), KMeans(count, n_init=5, random_state=0).fit(rows)
    assert cdist(ours, theirs.cluster_centers_).min(axis=0).max() < 0.05
    np.testing.assert_array_equal(nearest(rows, ours), cdist(rows, ours).argmin(axis=1))


@pytest.mark.parametrize("distinct", [1, 2])
def test_repeated_rows_give_fewer_centres(distinct):
    rows = np.repeat(np.random.default_rng(0).random((distinct, 9), np.float32), 50, axis=0)
    assert len(kmeans(rows, 4)) == len(xmeans(rows, 4)) == distinct
