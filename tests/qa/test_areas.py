import numpy as np
import pytest
import xarray as xr

import napari_hsi as hsi


def class_map(values, **attrs):
    rows, cols = np.shape(values)
    coords = {"y": np.arange(rows), "x": np.arange(cols)}
    return xr.DataArray(values, coords, ("y", "x"), attrs=attrs)


@pytest.mark.parametrize(("top", "dtype"), [(4, "u1"), (200, "u1"), (300, "i8")])
def test_counts_equal_numpys(top, dtype):
    values = np.random.default_rng(0).integers(0, top, (40, 50)).astype(dtype)
    found, counts = np.unique(values[values > 0], return_counts=True)
    areas = hsi.class_areas(class_map(values).chunk(y=7))
    assert areas["value"].tolist() == found.tolist()
    assert areas["pixels"].tolist() == counts.tolist()
    np.testing.assert_allclose(areas["share"], counts / counts.sum())
    assert "area_mm2" not in areas


def test_absent_classes_unlisted_values_and_square_millimetres():
    legend = hsi.Legend.make([1, 9], {1: "host", 9: "dodder"})
    image = legend.attach(class_map(np.array([[1, 1, 0, 3]] * 2), pixel_size_mm=(0.5, 0.2)))
    areas = hsi.class_areas(image)
    assert areas["class"].tolist() == ["host", "dodder", "3"]
    np.testing.assert_allclose(areas["area_mm2"], [0.4, 0, 0.2])
    assert hsi.class_areas(image * 0 + 0)["share"].sum() == 0


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.ones((2, 2)), "whole numbers"), (-np.ones((2, 2), int), "from 0"), ([1, 2], "rows")],
)
def test_what_is_no_class_map_is_refused(values, cause):
    with pytest.raises(hsi.HsiError, match=cause):
        hsi.class_areas(values)


def test_a_background_class_is_out_of_shares_and_stays_so_in_a_file(tmp_path):
    legend = hsi.Legend.make([1, 2, 3], {1: "leaf", 2: "Pot", 3: "rust"}).with_background("pot")
    image = legend.attach(class_map(np.array([[1, 1, 1, 2, 2, 2, 2, 3]], "u1")))
    areas = hsi.class_areas(hsi.open_map(hsi.save_cube(image, tmp_path / "map.tif")))
    assert dict(zip(areas["class"], areas["share"], strict=True)) == {"leaf": 0.75, "rust": 0.25}
    with pytest.raises(hsi.HsiError, match=r"no class 'soil'.*leaf"):
        legend.with_background(["soil"])
