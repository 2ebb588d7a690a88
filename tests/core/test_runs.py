import dask.array as da
import numpy as np
import pytest
from skimage.measure import label

from napari_hsi.core import runs as module
from napari_hsi.core.runs import Runs


@pytest.fixture(params=range(4))
def images(request, monkeypatch):
    monkeypatch.setattr(module, "STRIP_PIXELS", 100)
    rng = np.random.default_rng(request.param)
    return [rng.integers(0, 3, (23, 16)).repeat(1 + request.param % 2, 1) for _ in range(2)]


def test_an_image_comes_back_whole_or_in_a_window(images):
    image = images[0]
    for given in (image, image.astype(float), da.from_array(image, (5, 7))):
        np.testing.assert_array_equal(Runs.of(given).paint(image.shape, int), image)
    runs, window = Runs.of(image), (slice(3, 11), slice(5, 9))
    np.testing.assert_array_equal(runs.window(*window).paint((8, 4), int), image[window])
    np.testing.assert_array_equal(runs.at(*np.indices(image.shape)), image)
    np.testing.assert_array_equal(runs.areas()[1:], np.bincount(image.ravel())[1:])
    np.testing.assert_array_equal(runs.pixels_at(np.arange(9))[:2], np.argwhere(image)[:9].T)


def test_pieces_are_those_of_scikit_image_also_when_read_in_two_halves(images):
    image = images[0]
    halves = Runs.joined([Runs.of(image[:, :7]), Runs.of(image[:, 7:], (0, 7))])
    pieces = halves.connected().paint(image.shape, int)
    np.testing.assert_array_equal(pieces, label(image, connectivity=2))


def test_parts_of_runs(images):
    image, other = images
    runs, expected = Runs.of(image), image * (other > 0)
    parts, values = runs.overlap(Runs.of(other))
    np.testing.assert_array_equal(parts.paint(image.shape, int), expected)
    np.testing.assert_array_equal(values, other[parts.y, parts.start])
    np.testing.assert_array_equal(
        runs.where(other[image > 0] > 0).paint(image.shape, int), expected
    )


def test_overlapping_runs_keep_their_pixels_and_the_highest_shows(images):
    one, other = images[0] > 0, images[1] > 0
    both = Runs.joined([Runs.of(2 * other), Runs.of(one)])
    assert both.overlaps
    assert both.areas().tolist() == [0, one.sum(), other.sum()]
    np.testing.assert_array_equal(both.paint(one.shape, int), np.where(other, 2, one))
