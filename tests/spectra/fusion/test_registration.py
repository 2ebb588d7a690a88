"""Real cubes that are split into two cameras and distorted, since we have no real pair."""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage
from support.cameras import KINDS, distorted, real_scene, scene, split
from support.data import cube_of

import napari_hsi as hsi

real = cache(real_scene)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["pines", "salami01", "maize-tall", "plant-young"])
def test_a_split_cube_is_aligned_within_half_a_coarse_pixel(real_data, name, kind):
    pair = distorted(real(real_data, name), kind, seed=0)
    found = hsi.align(pair.first, pair.second)
    assert pair.error(found.matrix) < 0.5
    assert found.error < 0.5
    assert found.method == ("outlines" if "no overlap" in kind else "overlapping bands")


@pytest.mark.parametrize("kind", ["all", "no overlap"])
def test_another_slice_on_the_same_plate_is_refused(real_data, kind):
    pair = distorted(real(real_data, "salami01"), kind, 0, real(real_data, "salami06"))
    with pytest.raises(hsi.HsiError, match="do not match"):
        hsi.fuse(pair.first, pair.second)


def test_another_plant_in_the_same_pot_is_refused(real_data):
    plant = real(real_data, "plant-young")
    other = plant.copy()
    other.values[:, 100:335] = plant.values[:, 80:315, ::-1]
    pair = split(plant, other=other, pixel=(2, 2))
    with pytest.raises(hsi.HsiError, match="patches with detail differ"):
        hsi.fuse(pair.first, pair.second)


@pytest.mark.parametrize("second", ["other", "flat", "noise"])
def test_scenes_that_do_not_match_are_refused(second):
    cube = scene()
    other = {
        "other": scene(1).values,
        "flat": np.full(cube.shape, 0.3),
        "noise": np.random.default_rng(0).random(cube.shape),
    }
    pair = split(cube, other=other[second])
    with pytest.raises(hsi.HsiError, match="do not match"):
        hsi.fuse(pair.first, pair.second)


def test_a_symmetric_scene_is_not_guessed_at():
    half = scene(shape=(80, 50))
    pair = split(cube_of(np.dstack([half, half[..., ::-1]]), half.wavelength.values), noise=0.05)
    with pytest.raises(hsi.HsiError, match="more than one way"):
        hsi.align(pair.first, pair.second)


@pytest.mark.parametrize(
    "pose",
    [
        {"pixel": (1.2, 4.7)},
        {"pixel": (0.4, 0.5)},
        {"field": (0.55, 0.6), "shift": (20, -30)},
        {"field": (1, 1.9), "pixel": (1.5, 1.5)},
        {"turn": 92, "field": (4 / 3, 3 / 4)},
    ],
    ids=["line scanners", "finer", "a part", "wider", "on its side"],
)
def test_other_rigs(pose):
    pair = split(scene(shape=(150, 200)), **pose)
    assert pair.error(hsi.align(pair.first, pair.second).matrix) < 0.25


def test_a_long_scan_that_starts_elsewhere():
    pair = split(scene(shape=(2400, 300), bands=8), pixel=(1.2, 3), field=(0.9, 1), shift=(90, 4))
    assert pair.error(hsi.align(pair.first, pair.second).matrix) < 0.25


def test_outlines_serve_where_dark_and_bright_change_places():
    pair = split(scene(), overlap=-4, pixel=(2, 1.5), mirror=(-1, 1), turn=3)
    assert pair.error(hsi.align(pair.first, (1 - pair.second) ** 2).matrix) < 0.25


def test_dead_columns_glints_and_uneven_light_do_no_harm():
    pair, random = split(scene(), pixel=(1.5, 2), turn=-2), np.random.default_rng(0)
    second = pair.second * np.linspace(0.6, 1.1, pair.second.shape[2])
    second.values[:, :, [11, 40]] = np.nan
    pair.first.values[:, random.integers(90, size=6), random.integers(120, size=6)] = 3
    assert pair.error(hsi.align(pair.first, second).matrix) < 0.25


@pytest.mark.parametrize("wobble", [0.5, 1.2])
def test_the_error_that_is_reported_is_what_is_left(wobble):
    cube = scene(shape=(200, 200))
    ys, xs = np.indices(cube.shape[1:]).astype(float)
    xs += wobble * np.sqrt(2) * np.cos(ys * np.pi / 50)
    bent = [ndimage.map_coordinates(band, [ys, xs], mode="nearest") for band in cube.values]
    pair = split(cube, other=bent)
    assert hsi.align(pair.first, pair.second).error == pytest.approx(wobble, rel=0.2)
