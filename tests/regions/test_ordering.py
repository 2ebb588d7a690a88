import numpy as np
import pytest
from skimage.draw import ellipse
from support.almonds import discs

from napari_hsi.core.runs import Runs
from napari_hsi.regions.objects import find_objects
from napari_hsi.regions.ordering import reading_order


def grid(rng, shape, pitch, jitter, missing=0.0, stagger=0.0):
    y, x = np.indices(shape).reshape(2, -1)
    centres = np.column_stack([y, x + stagger * (y % 2)]) * pitch
    centres += rng.uniform(-1, 1, centres.shape) * jitter
    return centres[rng.random(len(centres)) >= missing]


def sizes_on_a_shelf(rng):
    centres = grid(rng, (3, 5), (90, 90), 2)
    radii = rng.choice([5, 12, 40], len(centres))
    return centres - radii[:, None] * [1, 0], radii[:, None]


def spears(rng, rows):
    centres = grid(rng, (rows, 7), (230, 20), (6, 1))
    lengths = rng.uniform(35, 100, len(centres))
    return centres - lengths[:, None] * [1, 0], np.column_stack([lengths, 0 * lengths + 6])


def fruit_above_seeds(rng):
    centres = [grid(rng, (2, 3), (100, 100), 5), grid(rng, (2, 12), (22, 22), 2) + np.r_[180, -20]]
    return np.vstack(centres), np.repeat([40, 6], [6, 24])[:, None]


def bowed(rng):
    centres = grid(rng, (5, 16), (36, 30), 3, 0.05)
    return centres + 20 * (centres[:, 1:] / 225 - 1) ** 2 * [1, 0], 9


LAYOUTS = {
    "ragged": lambda rng: (grid(rng, (5, 7), (40, 36), (8, 5)), 9),
    "small and far apart": lambda rng: (grid(rng, (4, 6), (40, 40), 7), 3),
    "a third missing": lambda rng: (grid(rng, (6, 8), (36, 30), (4, 3), 0.33), 9),
    "close rows": lambda rng: (grid(rng, (6, 4), (25, 90), (3, 5), 0.1), 8),
    "far rows": lambda rng: (grid(rng, (3, 9), (90, 22), (6, 1), 0.1), 8),
    "staggered": lambda rng: (grid(rng, (5, 6), (26, 30), 2, 0.1, 0.5), 11),
    "one row": lambda rng: (grid(rng, (1, 8), (36, 30), (6, 3)), 8),
    "one column": lambda rng: (grid(rng, (8, 1), (30, 30), (3, 9)), 8),
    "sizes on a shelf": sizes_on_a_shelf,
    "fruit above seeds": fruit_above_seeds,
    "spears": lambda rng: spears(rng, 1),
    "two rows of spears": lambda rng: spears(rng, 2),
    "lying spears": lambda rng: tuple(part[:, ::-1] for part in spears(rng, 1)),
    "bowed": bowed,
}


def drawn(centres, radii, tilt):
    angle = np.radians(tilt)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    centres, radii = centres @ turn, np.broadcast_to(radii, centres.shape)
    centres += radii.max() + 2 - centres.min(axis=0)
    image = np.zeros((centres.max(axis=0) + radii.max() + 3).astype(int), np.int32)
    for number, (centre, radius) in enumerate(zip(centres, radii, strict=True), 1):
        image[ellipse(*centre, *radius, rotation=angle)] = number
    return image


@pytest.mark.parametrize("tilt", [0, 7, -13, 20])
@pytest.mark.parametrize("name", LAYOUTS)
def test_rows_and_columns_as_people_read_them(name, tilt):
    for seed in range(5):
        wanted = drawn(*LAYOUTS[name](np.random.default_rng(seed)), tilt)
        np.testing.assert_array_equal(find_objects(wanted > 0), wanted)
        np.testing.assert_array_equal(find_objects(wanted.T > 0, {"order": "columns"}), wanted.T)


@pytest.mark.parametrize("squeezed", [np.s_[::3], np.s_[:, ::3]])
def test_pixels_that_are_not_square(squeezed):
    wanted = drawn(grid(np.random.default_rng(0), (5, 6), (72, 60), 6), 18, 8)[squeezed]
    np.testing.assert_array_equal(find_objects(wanted > 0), wanted)


def test_ragged_tops_decide_only_on_request():
    wanted = discs()
    np.testing.assert_array_equal(find_objects(wanted > 0), wanted)
    by_top = find_objects(wanted > 0, {"order": "scan"})
    assert [by_top[wanted == n][0] for n in range(1, 5)] == [4, 3, 1, 2]


@pytest.mark.parametrize(("shape", "tilt"), [((230, 240), 0.3), ((10_000, 6), 0.0)])
def test_fifty_thousand_objects(shape, tilt):
    centres = grid(np.random.default_rng(0), shape, (24, 24), 3, 0.05)
    centres = centres @ [[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]]
    y, x = np.rint(centres - centres.min(axis=0)).astype(int).T
    runs = Runs.joined(Runs(y + down, x, x + 6, np.arange(len(y))) for down in range(6))
    np.testing.assert_array_equal(reading_order(runs), np.arange(len(y)))


def test_objects_with_one_centre_get_two_numbers():
    radius = np.hypot(*(np.indices((41, 41)) - 20))
    assert find_objects((radius < 6) | (np.abs(radius - 15) < 2)).max() == 2
