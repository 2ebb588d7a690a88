import numpy as np
import pytest
from support.shapes import scene

from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.legend import Legend
from napari_hsi.regions.clusters import cluster_map, memberships

LEVELS = np.tile(np.arange(60) // 20, (30, 1))


def test_clusters_are_numbered_from_the_darkest_whatever_the_chunks():
    cube, expected = scene(LEVELS / 2), LEVELS + 1
    cube[4, 3, 3], expected[3, 3] = np.nan, 0
    for given in (cube, cube.chunk(y=7, x=25)):
        found = cluster_map(given, 3)
        assert found.chunks and Legend.of(found).names[2] == "cluster 3"
        np.testing.assert_array_equal(found, expected)


def test_only_the_mask_is_clustered():
    np.testing.assert_array_equal(cluster_map(scene(LEVELS / 2), 2, LEVELS > 0), LEVELS)


def test_a_mixed_pixel_is_shared():
    plant, inside = (LEVELS == 2) * 1.0, LEVELS != 1
    plant[0, 0] = 0.5
    shares = memberships(scene(plant), 2, inside).values
    np.testing.assert_allclose(shares[1], np.where(inside, plant, np.nan), atol=0.03)
    np.testing.assert_allclose(shares.sum(axis=0)[inside], 1, atol=1e-6)


def test_bad_requests_are_explained():
    cube = scene(LEVELS / 2)
    with pytest.raises(RecipeError, match="from 2 to 255"):
        cluster_map(cube, 300)
    with pytest.raises(RecipeError, match="above 1"):
        memberships(cube, fuzziness=1)
    with pytest.raises(DataError, match="0 pixels"):
        cluster_map(cube, 2, LEVELS > 5)
