import sys

import numpy as np
import pytest
from tensorly.datasets import load_indian_pines

from napari_hsi.core.errors import MissingDependencyError
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.legend import Legend
from napari_hsi.samples.public import indian_pines


def test_the_scene_is_tensorlys_with_its_bands_in_order():
    cube, labels = indian_pines()
    scene = load_indian_pines()
    assert cube.chunks is not None
    assert kind_of(cube) == "counts"
    assert (np.diff(cube["wavelength"]) >= 0).all()
    in_file = cube["band"].values - 1
    np.testing.assert_array_equal(cube, scene.tensor.transpose(2, 0, 1)[in_file])
    np.testing.assert_array_equal(cube["wavelength"], np.array(scene.ticks[1])[in_file])
    sizes = {name: (labels == value).sum() for value, name in Legend.of(labels).name_of.items()}
    assert (len(sizes), sizes["Oats"], sizes["Soybean-mintill"]) == (16, 20, 2455)


def test_without_tensorly_the_install_line_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorly.datasets", None)
    with pytest.raises(MissingDependencyError, match=r"\[samples\]"):
        indian_pines()
