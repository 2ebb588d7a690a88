import numpy as np
import pytest
from PIL import Image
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
