import numpy as np
import pytest
from scipy import ndimage
from support.shapes import SIZE, at, ellipse, spear

from napari_hsi.regions.bodies import depth_of
from napari_hsi.regions.objects import (
    Objects,
    find_objects,
)

SPLIT = Objects(split_touching=True)


SCENES = {
    "bent spear": lambda a: [spear(SIZE, at(-55, 0, a), a, bend=14)],
    "thin stem": lambda a: [spear(SIZE, at(-55, 0, a), a, radii=(2.5, 1), bend=8)],
    "long kernel": lambda a: [ellipse(SIZE, (85, 85), (22, 8), a)],
    "spears side by side": lambda a: [
        spear(SIZE, at(-55 + 2 * k, 11.5 * k, a), a, radii=(6, 6)) for k in (-1, 0, 1)
    ],
    "spears joined at the base": lambda a: [spear(SIZE, at(-55, 12 * k, a), a) for k in (-1, 0, 1)],
    "two kernels": lambda a: [ellipse(SIZE, at(0, 17 * k, a), (13, 10), a) for k in (0, 1)],
    "heap": lambda a: [
        ellipse(SIZE, at(16.5 * i - 30, 19 * j + i % 2 * 9.5 - 30, a), (10, 10))
        for i in range(4)
        for j in range(4)
    ],
}


@pytest.mark.parametrize("angle", [0, 0.5, 1.9])
@pytest.mark.parametrize("name", SCENES)
def test_splitting_recovers_each_body(name, angle):
    bodies = SCENES[name](angle)
    mask = np.any(bodies, axis=0)
    objects = find_objects(mask, SPLIT)
    assert objects.max() == len(bodies)
    np.testing.assert_array_equal(objects > 0, mask)
    for body in bodies:
        found = objects == np.bincount(objects[body]).argmax()
        assert (found & body).sum() / (found | body).sum() > 0.7


@pytest.mark.parametrize("name", ["bent spear", "long kernel"])
@pytest.mark.parametrize("seed", range(6))
def test_a_ragged_body_with_glints_stays_whole(name, seed):
    rng, (body,) = np.random.default_rng(seed), SCENES[name](seed / 2)
    mask = ndimage.gaussian_filter(body * 1.0, 0.7) + rng.normal(0, 0.15, SIZE) > 0.5
    assert find_objects(mask & (rng.random(SIZE) > 0.02), SPLIT).max() == 1


def test_splitting_uses_the_pixel_size():
    mask = np.any([ellipse((150, 70), (45 + 51 * k, 30), (30, 10)) for k in (0, 1)], axis=0)
    assert find_objects(mask, SPLIT, pixel_size=(0.16, 0.48)).max() == 2


@pytest.mark.parametrize("spacing", [(1.0, 1.0), (0.5, 2.0)])
def test_depth_is_scipys_distance_transform(spacing):
    shape = np.pad(
        ndimage.gaussian_filter(np.random.default_rng(0).normal(size=SIZE), 4) > -0.05, 1
    )
    expected = ndimage.distance_transform_edt(shape, spacing)
    np.testing.assert_allclose(depth_of(shape, *spacing), expected, rtol=1e-6)


def test_seeds_inside_the_rim_of_a_dish_are_split_too():
    rim = ellipse(SIZE, (85, 85), (70, 70)) & ~ellipse(SIZE, (85, 85), (66, 66))
    seeds = np.any(SCENES["two kernels"](0), axis=0)
    objects = find_objects(rim | seeds, SPLIT)
    assert len(set(objects[seeds])) == 2
    assert set(objects[seeds]).isdisjoint(objects[rim])


def test_ten_thousand_kernels_in_one_heap():
    mask = np.tile(ellipse((15, 15), (7, 7), (7.7, 7.7)), (100, 100))
    assert ndimage.label(mask)[1] == 1
    objects = find_objects(mask, SPLIT)
    np.testing.assert_array_equal(objects[7::15, 7::15].ravel(), np.arange(1, 10_001))
    assert objects.max() == 10_000
