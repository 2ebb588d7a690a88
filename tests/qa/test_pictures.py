import io

import numpy as np
import pytest
from PIL import Image
from support.data import cube_of, leaf_scene
from support.paths import MAIZE_KERNEL

import napari_hsi as hsi
from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import make_cube
from napari_hsi.core.legend import PALETTE
from napari_hsi.core.source import Source
from napari_hsi.qa.pictures import VALUE_COLORS, false_colour, map_picture, thumbnails


def rgb(color):
    return list(bytes.fromhex(color[1:]))


def pixels(picture):
    picture = Image.open(io.BytesIO(picture)) if isinstance(picture, bytes) else picture
    return np.asarray(picture.convert("RGB"))


def test_a_small_map_is_drawn_exactly_and_the_cube_as_its_composite():
    cube, labels = leaf_scene()
    colour, drawn = thumbnails(cube, labels)
    assert (pixels(drawn) == np.array([[0, 0, 0], *map(rgb, PALETTE)])[labels]).all()
    assert pixels(colour).shape == (24, 36, 3)
    for same in (cube, cube.chunk(y=5) * 1):
        ours = pixels(false_colour(same.assign_attrs(cube.attrs), size=100)) / 255
        assert np.abs(ours - cube.hsi.composite().values).mean() < 0.05


@pytest.mark.parametrize("column", [100, 107, 1499])
def test_a_stem_one_pixel_wide_survives_on_background_and_on_a_leaf(column):
    values = np.zeros((1500, 1500), np.uint8)
    values[750:] = 1
    values[:, column] = 2
    values[1001, 701] = 3
    drawn = pixels(map_picture(values, size=100))
    assert (drawn == rgb(PALETTE[1])).all(axis=2).any(axis=1).all()
    assert not (drawn == rgb(PALETTE[2])).all(axis=2).any(), "one stray pixel is no patch"


@pytest.mark.parametrize("shape", [(30, 90), (600, 1800), (3000, 900)])
def test_pixels_that_are_not_square_get_the_true_proportions(shape):
    cube = cube_of(np.zeros((3, *shape), "f4"), pixel_size_mm=(0.48, 0.16))
    colour, drawn = map(pixels, thumbnails(cube, np.ones(shape, "u1")))
    assert colour.shape == drawn.shape
    assert drawn.shape[0] / drawn.shape[1] == pytest.approx(3 * shape[0] / shape[1], rel=0.03)


def test_little_of_a_huge_scan_is_read():
    class Counting(Source):
        shape, dtype, values = (186, 6000, 1800), np.dtype("u2"), 0

        def read(self, bands, rows, cols):
            window = np.zeros((len(bands), len(range(6000)[rows]), len(range(1800)[cols])), "u2")
            self.values += window.size
            return window

    source = Counting()
    picture = false_colour(make_cube(source, Axis.make(186, np.linspace(400, 1000, 186))), size=208)
    assert 0 < source.values < 0.001 * np.prod(source.shape)
    assert picture.height <= 3 * 208


def test_values_run_through_the_colours_and_no_data_is_black():
    values = np.tile(np.linspace(2, 9, 50, dtype="f4"), (10, 1))
    values[0] = np.nan
    drawn = pixels(map_picture(values, size=100))
    assert not drawn[0].any()
    assert drawn[5, [0, -1]].tolist() == [rgb(VALUE_COLORS[0]), rgb(VALUE_COLORS[-1])]


def test_odd_inputs():
    empty = cube_of(np.full((1, 1, 700), np.nan, "f4"), kind="reflectance")
    assert not any(pixels(one).any() for one in thumbnails(empty, np.full((1, 700), np.nan)))
    assert pixels(map_picture(np.array([[0, 300]]), size=9))[0].any(axis=1).tolist() == [0, 1]
    with pytest.raises(hsi.HsiError, match="shape of the map"):
        thumbnails(empty, np.zeros((2, 2), int))


def test_a_real_maize_kernel_looks_as_its_composite_does(real_data):
    cube = hsi.open_scan(real_data / MAIZE_KERNEL)
    colour, _ = thumbnails(cube, np.zeros(cube.shape[1:], "u1"))
    assert np.abs(pixels(colour) / 255 - cube.hsi.composite().values).mean() < 0.05
