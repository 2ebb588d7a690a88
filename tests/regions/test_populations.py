import numpy as np
import pytest
from skimage.filters import threshold_otsu

from napari_hsi.regions.populations import otsu


def test_otsu_equals_scikit_image():
    values = np.random.default_rng(0).normal(np.repeat([0, 3], [3000, 1000]))
    assert otsu(values) == pytest.approx(threshold_otsu(values, 4096), abs=0.02)
