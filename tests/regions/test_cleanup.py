import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.morphology import remove_small_objects
from support.shapes import scene

from napari_hsi.regions.cleanup import Cleanup, clean_mask
from napari_hsi.regions.masks import make_mask


@given(
    *(st.integers(0, 50), st.integers(0, 25), st.integers(0, 2)),
    *(st.integers(3, 90), st.integers(10, 70), st.integers(0, 99)),
)
def test_equals_the_whole_image_done_at_once(min_size, holes, erode, height, width, seed):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(90, 70)), 0.9) > 0
    expected = remove_small_objects(mask, max_size=max(min_size - 1, 0), connectivity=2)
    gaps = ndimage.binary_fill_holes(expected) & ~expected
    expected |= gaps & ~remove_small_objects(gaps, max_size=holes)
    for _ in range(erode):
        expected = ndimage.binary_erosion(expected, border_value=1)
    cube = scene(mask, np.array([650.0, 800.0])).chunk(y=height, x=width)
    np.testing.assert_array_equal(clean_mask(mask, Cleanup(min_size, holes, erode), cube), expected)


def test_glare_is_removed_and_no_data_is_not_filled(nothing_computed):
    plant = np.pad(np.ones((10, 10), bool), 3)
    cube = scene(plant)
    cube[:, 6, 6], cube[:, 9, 9] = 1.4, np.nan
    ndvi = {"name": "index", "threshold": 0.6}
    with nothing_computed():
        filled = make_mask(cube.chunk(y=5), ndvi, cleanup={"holes": 4})
        matt = make_mask(cube.chunk(y=5), ndvi, cleanup={"holes": 4, "glare": 0.9})
    assert np.argwhere(filled.values != plant).tolist() == [[9, 9]]
    assert np.argwhere(matt.values != plant).tolist() == [[6, 6], [9, 9]]
