import numpy as np
import pytest
import xarray as xr
from scipy import ndimage
from support.progress import cancel_at
from support.shapes import SIZE, VNIR, at, ellipse, scene, spear

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import make_cube
from napari_hsi.core.errors import CancelledError, DataError
from napari_hsi.core.source import ArraySource
from napari_hsi.regions.objects import (
    Objects,
    Pixels,
    WholeImage,
    find_objects,
    object_means,
    object_parts,
)


def test_objects_are_numbered_in_reading_order_and_small_ones_left_out():
    mask = np.zeros((12, 12), bool)
    mask[0, 0] = mask[1:4, 8:11] = mask[2:9, 1:4] = mask[9, 4] = True
    objects = find_objects(mask, Objects(min_area=2))
    assert objects.dtype == np.int32
    assert objects[[0, 1, 2, 9], [0, 8, 1, 4]].tolist() == [0, 2, 1, 1]
    assert find_objects(mask, Pixels()).max() == 3
    np.testing.assert_array_equal(find_objects(mask, WholeImage()), mask)
    assert not find_objects(mask & False, Objects(split_touching=True)).any()


@pytest.mark.parametrize("angle", [0, 1, np.pi / 2, 3, 4.5])
def test_parts_run_from_the_thicker_end(angle):
    objects = 7 * spear(SIZE, at(-55, 0, angle), angle)
    parts = [object_parts(objects, Objects(part=part)) for part in ("base", "middle", "tip")]
    np.testing.assert_array_equal(np.max(parts, axis=0), objects)
    for part, index in zip(parts, (-40, 0, 38), strict=True):
        np.testing.assert_allclose(ndimage.center_of_mass(part), at(index, 0, angle), atol=3)


@pytest.mark.parametrize(
    ("side", "angle", "centre"),
    [("top", 0, (45, 85)), ("bottom", 0, (123, 85)), ("right", np.pi / 2, (85, 123))],
)
def test_the_base_can_be_a_stated_side(side, angle, centre):
    base = object_parts(spear(SIZE, at(-55, 0, angle), angle), Objects(part="base", base=side))
    np.testing.assert_allclose(ndimage.center_of_mass(base), centre, atol=3)


@pytest.mark.parametrize("part", ["base", "middle", "tip"])
def test_no_object_is_lost_to_its_part(part):
    assert set(object_parts(np.array([[1, 0, 2, 2]]), Objects(part=part)).flat) == {0, 1, 2}


@pytest.mark.parametrize("chunks", [None, {"y": 7, "x": 16}])
def test_means_equal_numpy_for_any_numbers_and_skip_no_data(chunks):
    rng = np.random.default_rng(0)
    objects = rng.choice([0, -4, 3, 2_000_000_000], (30, 40))
    objects[0, 0] = 9
    cube = scene(rng.random((30, 40))).assign_coords(good_band=("wavelength", VNIR != 450))
    cube[5, :2], cube[0, objects[:, 0] == 3, 0] = np.nan, np.nan
    cube.attrs["pixel_size_mm"] = (0.5, 0.2)
    table = object_means(cube.chunk(chunks) if chunks else cube, objects)
    assert table.dtype == np.float32
    assert table["object"].values.tolist() == [-4, 3, 9, 2_000_000_000]
    assert (table["problem"] != "").values.tolist() == [False, False, True, False]
    assert table[2].isnull().all()
    for row in table[[0, 1, 3]]:
        inside = objects == row["object"].item()
        expected = cube.values[:, 2:][:, inside[2:]].mean(axis=1, dtype=float)
        np.testing.assert_allclose(row, expected, rtol=1e-6)
        assert row["area"] == inside.sum()
        assert row["area_mm2"].item() == pytest.approx(inside.sum() / 10)
        np.testing.assert_allclose([row["y"], row["x"]], ndimage.center_of_mass(inside))


def test_numbered_regions_that_touch_stay_apart():
    image = np.zeros((12, 20), np.uint8)
    image[2:8, 2:8], image[2:8, 8:14] = 9, 4
    np.testing.assert_array_equal(find_objects(image), (image == 9) + 2 * (image == 4))
    assert find_objects(image > 0).max() == 1


def test_a_mask_brings_its_pixel_size_to_splitting():
    mask = np.any([ellipse((150, 70), (45 + 51 * k, 30), (30, 10)) for k in (0, 1)], axis=0)
    placed = xr.DataArray(mask, dims=("y", "x"), attrs={"pixel_size_mm": (0.16, 0.48)})
    split = {"split_touching": True}
    expected = find_objects(mask, split, pixel_size=(0.16, 0.48))
    np.testing.assert_array_equal(find_objects(placed, split), expected)


def test_a_hundred_thousand_objects():
    cube = scene(np.random.default_rng(0).random((400, 500)), VNIR[::20])
    table = object_means(cube, np.arange(200_000).reshape(400, 500) // 2 + 1)
    np.testing.assert_allclose(table, cube.values.reshape(4, -1, 2).mean(axis=2).T, atol=1e-7)


def test_only_object_pixels_are_read():
    read = []

    class Watched(ArraySource):
        def gather(self, bands, ys, xs):
            read.extend(zip(ys.tolist(), xs.tolist(), strict=True))
            return super().gather(bands, ys, xs)

        def read(self, bands, rows, cols):
            pytest.fail("a whole window was read")

    cube = make_cube(Watched(np.ones((3, 20, 9))), Axis.make(3), chunks=((5,) * 4, (9,)))
    objects = np.zeros((20, 9), int)
    objects[12, 3:5] = 1
    object_means(cube, objects)
    assert read[8:] == [(12, 3), (12, 4)]  # after a look at eight pixels for empty bands


def test_no_objects_bad_objects_and_cancelling():
    cube = scene(np.ones((5, 6)))
    assert object_means(cube, np.zeros((5, 6), int)).shape == (0, 61)
    with pytest.raises(DataError, match="5 rows and 6 columns"):
        object_means(cube, np.ones((6, 5), int))
    with pytest.raises(DataError, match="whole numbers"):
        object_means(cube, np.full((5, 6), 0.5))
    with pytest.raises(CancelledError):
        object_means(cube, np.ones((5, 6), int), progress=cancel_at(0))
