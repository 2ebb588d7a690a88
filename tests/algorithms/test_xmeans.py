import pytest
from support.blobs import blobs

from napari_hsi.algorithms.xmeans import xmeans


@pytest.mark.parametrize("count", [1, 2, 5])
def test_xmeans_finds_the_number_of_clusters(count):
    assert len(xmeans(blobs(count), 10)) == count


def test_xmeans_keeps_to_its_limit():
    assert len(xmeans(blobs(6), 3)) == 3
