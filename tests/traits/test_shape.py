import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label, regionprops_table

from napari_hsi.core.regions import Regions
from napari_hsi.traits import shape
from napari_hsi.traits.shape import shape_columns


def traits(image, pixel=None):
    return shape_columns(Regions.of(image.astype(int)), pixel)


def drawn(kind, length, width, angle, pixel):
    ys, xs = np.meshgrid(*(np.arange(-60, 60, side) + 0.13 for side in pixel), indexing="ij")
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    along, across = 2 * (xs * cos + ys * sin) / length, 2 * (ys * cos - xs * sin) / width
    if kind == "ellipse":
        return np.hypot(along, across) <= 1
    return np.maximum(np.abs(along), np.abs(across)) <= 1


@pytest.mark.parametrize("smoothing", [0, 1.5, 4])
def test_areas_and_boxes_equal_scikit_images(smoothing, monkeypatch):
    monkeypatch.setattr(shape, "_MOST_RUNS", 100)
    monkeypatch.setattr(shape, "_MOST_PAIRS", 50)
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(70, 90)), smoothing)
    pieces = label(noise > 0.4 * noise.std())
    scattered = np.where(pieces, pieces % 7 + 1, 0)
    for image in (pieces, scattered):
        ours, theirs = (
            traits(image),
            regionprops_table(image, None, ["area_convex", "solidity", "bbox"]),
        )
        np.testing.assert_array_equal(ours["convex_area"], theirs["area_convex"])
        np.testing.assert_allclose(ours["solidity"], theirs["solidity"])
        np.testing.assert_array_equal(ours["height"], theirs["bbox-2"] - theirs["bbox-0"])
        np.testing.assert_array_equal(ours["spread"], theirs["bbox-3"] - theirs["bbox-1"])


@pytest.mark.parametrize("pixel", [(0.5, 0.5), (0.49, 0.16), (0.2, 0.4)])
@pytest.mark.parametrize("angle", [0, 17, 45, 90, 120])
@pytest.mark.parametrize(
    ("kind", "length", "width", "perimeter"),
    [
        ("rectangle", 80, 20, 200),
        ("rectangle", 50, 50, 200),
        ("ellipse", 60, 60, 188.5),
        ("ellipse", 100, 40, 230.1),
    ],
)
def test_shapes_of_known_size_in_mm(kind, length, width, perimeter, angle, pixel):
    found = traits(drawn(kind, length, width, angle, pixel), pixel)
    assert found["length_mm"][0] == pytest.approx(length, abs=1.2 * max(pixel))
    assert found["width_mm"][0] == pytest.approx(width, abs=1.2 * max(pixel))
    assert found["perimeter_mm"][0] == pytest.approx(perimeter, rel=0.035)
    area = length * width * (np.pi / 4 if kind == "ellipse" else 1)
    assert found["convex_area_mm2"][0] == pytest.approx(area, rel=0.03)


def test_a_pixel_a_line_and_an_upright_rectangle_are_exact():
    image = np.zeros((20, 50), int)
    image[0, 0], image[2, 3:10], image[5:15, 5:45] = 1, 2, 3
    found = traits(image)
    assert found["length"].tolist() == [1, 7, 40]
    assert found["width"].tolist() == [1, 1, 10]
    assert found["solidity"].tolist() == [1, 1, 1]
