import numpy as np
import pytest
from scipy import ndimage
from support.shapes import SIZE, at, ellipse, spear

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
