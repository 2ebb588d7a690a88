import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_dilation
from support import scenes
from support.paths import SALAMI_DAYS, SALAMI_NM
from support.small_scans import (
    overlap,
)

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("in_tmp_path")
CONDITIONS = {
    "clean": ({}, 0.99),
    "noisy": ({"noise": 0.02, "blur": 0.7}, 0.85),
    "vignetted and blurred": ({"blur": 1, "slope": 0.5}, 0.8),
}


@pytest.mark.parametrize("mask", ["auto", "k-means"])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_samples_are_found_on_any_background(mask, condition):
    options, least = CONDITIONS[condition]
    found = {
        name: overlap(scenes.painted(ground, *layers, **options).hsi.mask(mask), truth)
        for name, ground, layers, truth in list(scenes.scenes())[:: 1 if mask == "auto" else 5]
    }
    assert {name: value for name, value in found.items() if value < least} == {}


def test_raw_counts_serve_too():
    for name, ground, layers, truth in list(scenes.scenes())[::3]:
        if truth.any() and "rice" not in name:
            scan = scenes.painted(ground, *layers, counts=True, blur=0.7, slope=0.3)
            assert overlap(scan.hsi.mask("auto"), truth) > 0.85, name


@pytest.mark.parametrize("mask", ["k-means", "x-means", "lvq", "auto"])
@pytest.mark.parametrize("day", SALAMI_DAYS)
def test_salami_on_a_blue_plate(real_data, mask, day):
    scan = hsi.open_cube(real_data / f"salami/multispectral_day{day}.mat", wavelengths=SALAMI_NM)
    picture = Image.open(real_data / f"salami/annotation_day{day}.png").convert("RGB")
    assert overlap(scan.hsi.mask(mask), np.array(picture).any(axis=2)) > 0.9


@pytest.mark.parametrize("name", ["maize-tall", "plant-young"])
def test_a_potted_plant_before_a_bright_wall(real_data, name):
    folder = real_data / "potted-plants"
    scan = hsi.open_cube(folder / name, wavelengths=folder / "wavelength_foldid.txt").compute()
    truth = np.array(Image.open(folder / f"{name}_plant.png")) > 0
    assert overlap(scan.hsi.mask("auto"), truth) > 0.8
    assert overlap(scan.hsi.mask("k-means"), truth) > 0.7


def salami(real_data, day, nm=SALAMI_NM):
    scan = hsi.open_cube(real_data / f"salami/multispectral_day{day}.mat", wavelengths=nm)
    picture = Image.open(real_data / f"salami/annotation_day{day}.png").convert("RGB")
    return scan.compute(), np.array(picture).any(axis=2)


@pytest.mark.parametrize("day", SALAMI_DAYS)
def test_salami_without_wavelengths_cut_out_or_filling_the_frame(real_data, day):
    scan, truth = salami(real_data, day, None)
    assert overlap(scan.hsi.mask("auto"), truth) > 0.9
    scan, _ = salami(real_data, day)
    for cut_out in (scan * truth, scan.where(truth)):
        assert overlap(cut_out.hsi.mask("auto"), truth) == 1
    y, x = np.argwhere(truth).mean(axis=0).astype(int)
    assert scan[:, y - 80 : y + 80, x - 80 : x + 80].hsi.mask("auto").all()


@pytest.mark.parametrize("day", SALAMI_DAYS)
def test_an_emptied_plate_has_no_sample(real_data, day):
    scan, truth = salami(real_data, day)
    examples = {"name": "auto", "examples": [scan.values[:, truth].mean(axis=1).tolist()]}
    gone, (y, x) = binary_dilation(truth, iterations=12), np.argwhere(truth).mean(axis=0)
    noise = np.random.default_rng(0).normal(0, 1, (len(scan), gone.sum()))
    scan.values[:, gone] = (scan.values[:, int(y) - 175, int(x), None] + noise).clip(1)
    for mask in ("auto", examples):
        assert scan.hsi.mask(mask).mean() < 0.002


def test_a_dark_stand_is_no_leaf(real_data):
    folder = real_data / "potted-plants"
    scan = hsi.open_cube(folder / "plant-young", wavelengths=folder / "wavelength_foldid.txt")
    truth = np.array(Image.open(folder / "plant-young_plant.png")) > 0
    half = len(truth) // 2
    assert overlap(scan[::4, half:].compute().hsi.mask("auto"), truth[half:]) > 0.7


GREEN_BELT = scenes.curve(400, 0.06, 520, 0.3, 600, 0.06, 730, 0.08, 830, 0.5, 1000, 0.5)
RED_BELT = scenes.curve(400, 0.06, 580, 0.06, 620, 0.75, 1000, 0.75)
CHEESE, BLOCK = scenes.curve(400, 0.45, 550, 0.78, 1000, 0.75), scenes.box(30, 90, 30, 120)
DARK, SEEDS = scenes.grey(0.03), scenes.SEEDS
BEANS = (scenes.BROWN, SEEDS)


@pytest.mark.parametrize(
    ("ground", "layers"),
    [
        (GREEN_BELT, [BEANS]),
        (GREEN_BELT, [(scenes.GREEN, SEEDS)]),
        (RED_BELT, [(scenes.FAT, SEEDS)]),
        (DARK, [(scenes.grey(0.98), scenes.discs([(13, 15)], 11)), BEANS]),
        (DARK, [(scenes.grey(0.5), scenes.PANEL), BEANS]),
        (DARK, [(scenes.grey(0.5), scenes.box(4, 20, 50, 90)), (DARK + 0.95, scenes.PANEL), BEANS]),
        (DARK, [(CHEESE, BLOCK)]),
    ],
    ids=["green belt", "leaves on it", "red belt", "puck", "grey panel", "two panels", "cheese"],
)
def test_belts_and_references_of_other_kinds(ground, layers):
    assert overlap(scenes.painted(ground, *layers).hsi.mask("auto"), layers[-1][1]) > 0.99


def test_things_that_were_cut_out_are_all_sample_but_a_dish_is_not():
    scan = scenes.painted(DARK, BEANS, (scenes.RICE, SEEDS & (scenes.X > 75)))
    assert overlap(scan.where(SEEDS).hsi.mask("auto"), SEEDS) == 1
    for ground, sample in [(DARK, scenes.MEAT), (scenes.BROWN, scenes.GREEN)]:
        dish = scenes.painted(ground, (sample, scenes.SLICE)).where(scenes.PLATE)
        assert overlap(dish.hsi.mask("auto"), scenes.SLICE) > 0.99


def test_labels_tell_a_white_cheese_from_a_panel():
    scan = scenes.painted(DARK, (scenes.grey(0.8), BLOCK), (scenes.BROWN, scenes.SPOTS))
    for layers in (scan, scenes.painted(DARK, (scenes.grey(0.8), BLOCK))):
        labels = BLOCK.astype(int) + scenes.SPOTS
        model = hsi.train("auto", hsi.extract(layers, labels, "auto"))
        assert overlap(model.predict(layers) > 0, BLOCK) > 0.99


def test_shadows_between_thin_leaves_are_ground():
    paths = hsi.samples.simulate_seedlings("rust", sets=1, days=[8], count=5)
    for cube in map(hsi.open_scan, paths):
        assert overlap(cube.hsi.mask("auto"), cube.hsi.index("NDVI").values > 0.5) > 0.85
