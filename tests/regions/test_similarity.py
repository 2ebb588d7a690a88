import numpy as np
import pytest
import spectral
from scipy.spatial.distance import cdist
from skimage.segmentation import flood
from support.shapes import ellipse, scene

import napari_hsi as hsi

LEFT, RIGHT = ellipse((40, 60), (20, 14), (9, 8), 0), ellipse((40, 60), (20, 45), (9, 8), 0)
CUBE = scene(LEFT | RIGHT, light=np.linspace(0.4, 1.2, 60))


def test_the_angle_equals_spectral_python_and_the_distance_scipy():
    values = CUBE.transpose("y", "x", "wavelength").values.astype(float)
    angles = spectral.spectral_angles(values, values[20, 14][None])[..., 0]
    ours = CUBE.hsi.distance((20, 14))
    assert ours.chunks and ours.name == "spectral angle (rad)"
    np.testing.assert_allclose(ours, angles, atol=1e-3)
    gaps = cdist(values.reshape(-1, len(CUBE)), values[20, 14][None]).reshape(40, 60)
    ours = CUBE.hsi.distance((20, 14), measure="euclidean")
    np.testing.assert_allclose(ours, gaps / np.linalg.norm(values[20, 14]), atol=1e-5)


def test_the_angle_ignores_shade_and_touching_keeps_one_patch():
    found = CUBE.hsi.similar((20, 14))
    np.testing.assert_array_equal(found, LEFT | RIGHT)
    np.testing.assert_array_equal(CUBE.hsi.similar((20, 14), found.attrs["limit"]), found)
    patch = CUBE.hsi.similar((20, 14), touching=True)
    np.testing.assert_array_equal(patch, flood(found.values, (20, 14)))
    assert not (CUBE.hsi.similar((20, 14), 0.3, measure="euclidean") & RIGHT).any()
    np.testing.assert_array_equal(CUBE.hsi.similar((20, 14), mask=~LEFT), RIGHT)
    assert not CUBE.hsi.similar((20, 14), mask=~LEFT, touching=True).any()


def test_bad_bands_and_pixels_without_data_do_not_count():
    cube = CUBE.copy().assign_coords(good_band=("wavelength", np.arange(len(CUBE)) != 3))
    cube[3], cube[8], cube[:, 20, 45], cube[:, 21, 45] = 1e6 * RIGHT, np.nan, np.nan, 0
    expected = LEFT | RIGHT
    expected[20:22, 45] = False
    np.testing.assert_array_equal(cube.chunk(y=7).hsi.similar((20, 14)), expected)
    for pixel, words in {(21, 45): "no data", (40, 0): "outside", (-1, 0): "outside"}.items():
        with pytest.raises(hsi.DataError, match=words):
            cube.hsi.similar(pixel)
    with pytest.raises(hsi.HsiError, match="angle"):
        cube.hsi.distance((1, 1), measure="cosine")
    with pytest.raises(hsi.HsiError, match="0 or more"):
        cube.hsi.similar((1, 1), np.nan)
