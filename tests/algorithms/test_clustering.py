import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from napari_hsi.algorithms.fuzzy import fuzzy_centres, fuzzy_shares
from napari_hsi.algorithms.kmeans import kmeans, nearest
from napari_hsi.algorithms.lvq import lvq
from napari_hsi.algorithms.xmeans import xmeans


def blobs(count):
    return make_blobs(900, 12, centers=count, random_state=count)[0].astype(np.float32)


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


@pytest.mark.parametrize("count", [1, 2, 5])
def test_xmeans_finds_the_number_of_clusters(count):
    assert len(xmeans(blobs(count), 10)) == count


def test_xmeans_keeps_to_its_limit():
    assert len(xmeans(blobs(6), 3)) == 3


def test_lvq_moves_the_boundary_towards_the_rarer_class():
    labels = np.repeat([0, 1], [1200, 300])
    rows = np.random.default_rng(0).normal(2.0 * labels[:, None], 1, (1500, 2))
    prototypes, owners = lvq(rows, labels, 1)
    start = np.vstack([kmeans(rows[labels == label], 1) for label in (0, 1)])
    before, after = ((owners[nearest(rows, p)] == labels).mean() for p in (start, prototypes))
    assert after > before + 0.005


@pytest.mark.parametrize("fuzziness", [1.5, 2, 3])
def test_fuzzy_c_means_satisfies_bezdeks_equations(fuzziness):
    rows = blobs(3).astype(float)
    centres = fuzzy_centres(rows, 3, fuzziness)
    distances = cdist(rows, centres)
    shares = 1 / ((distances[:, :, None] / distances[:, None]) ** (2 / (fuzziness - 1))).sum(axis=2)
    np.testing.assert_allclose(fuzzy_shares(rows, centres, fuzziness), shares, atol=1e-9)
    means = [np.average(rows, axis=0, weights=share**fuzziness) for share in shares.T]
    np.testing.assert_allclose(centres, means, atol=2e-3)
    np.testing.assert_allclose(fuzzy_shares(centres, centres, fuzziness), np.eye(3), atol=1e-6)
