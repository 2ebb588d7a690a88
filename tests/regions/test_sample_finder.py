import numpy as np
import pytest
import xarray as xr
from PIL import Image
from scipy.ndimage import binary_dilation, gaussian_filter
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


def potted(real_data, name):
    folder = real_data / "potted-plants"
    scan = hsi.open_scan(folder / name, wavelengths="546-1700", scale=255)[::6].compute()
    return scan, np.array(Image.open(folder / f"{name}_plant.png")) > 0


def test_a_crop_or_a_border_without_data_leaves_wall_and_posts_out(real_data):
    scan, truth = potted(real_data, "maize-tall")
    for left in (10, 20):
        mask = scan[:, :, left:].hsi.mask("auto")
        assert overlap(mask, truth[:, left:]) > 0.75
        assert "warning" not in mask.attrs
    inner = np.pad(np.ones(np.subtract(truth.shape, 14), bool), 7)
    assert overlap(scan.where(inner).hsi.mask("auto"), truth & inner) > 0.75


def test_a_pot_that_cannot_be_told_from_its_plant_is_warned_of(real_data):
    scan, truth = potted(real_data, "plant-young")
    assert hsi.measure(scan, unit="image")["warning"].tolist() == [""]
    bare = hsi.open_scan(real_data / "potted-plants" / "plant-young")[::8].compute()
    assert "give the wavelengths" in hsi.measure(bare, unit="image")["warning"].item()
    assert overlap(bare[:, :330].hsi.mask("auto"), truth[:330]) > 0.9


def test_a_black_stand_beside_a_plant_is_left_out_but_dark_beans_are_not():
    other = scenes.discs([(100, 20)], 12)
    for spectrum, truth in [(scenes.grey(0.02), False), (scenes.BROWN / 2, True)]:
        scan = scenes.painted(scenes.grey(0.7), (spectrum, other), (scenes.GREEN, scenes.SLICE))
        assert overlap(scan.hsi.mask("auto"), scenes.SLICE | (other & truth)) > 0.99


def test_a_wall_between_posts_is_background_though_the_plant_cuts_it_up():
    posts = ~scenes.box(0, 120, 12, 138)
    plant = scenes.box(0, 120, 72, 78) | ((scenes.Y % 20 < 4) & ~posts)
    scan = scenes.painted(scenes.grey(0.7), (scenes.grey(0.05), posts), (scenes.GREEN, plant))
    assert overlap(scan.hsi.mask("auto"), plant) > 0.99


def test_the_frame_is_where_the_data_end():
    tilted = np.abs(scenes.X - 75 + (scenes.Y - 60) / 20) < 68
    inner = tilted & scenes.box(5, 115, 0, 150)
    stand = scenes.box(100, 120, 20, 40)
    scan = scenes.painted(scenes.grey(0.7), (scenes.WOOD, stand), (scenes.GREEN, scenes.SLICE))
    assert overlap(scan.where(inner).hsi.mask("auto"), scenes.SLICE) > 0.99


def test_only_ambiguous_scenes_are_warned_of():
    for name, ground, layers, _ in list(scenes.scenes())[::15]:
        assert "warning" not in scenes.painted(ground, *layers).hsi.mask("auto").attrs, name
    corner = scenes.painted(
        scenes.BROWN, (scenes.BLUE, scenes.box(0, 3, 0, 4) | scenes.box(50, 60, 0, 9))
    )
    for mask in ("auto", "k-means"):
        assert "background instead of the sample" in corner.hsi.mask(mask).attrs["note"]
    speck = (scenes.MEAT, scenes.discs([(60, 110)], 45)), (scenes.GREEN, scenes.box(9, 14, 9, 14))
    assert "specks" in scenes.painted(scenes.grey(0.03), *speck).hsi.mask("auto").attrs["warning"]


def test_a_batch_repeats_the_warning_of_its_models_mask():
    layers = (scenes.BLUE, scenes.PLATE), (scenes.BROWN, scenes.SLICE)
    scan = scenes.painted(scenes.grey(0.03), *layers).drop_vars("wavelength")
    recipe = hsi.Recipe(mask="auto", classifier="lda")
    labels = scenes.SLICE * (1 + (scenes.X > 80))
    hsi.save_cube(scan, "plate.hdr")
    model = hsi.train(recipe, hsi.extract(scan, labels, recipe))
    (result,) = hsi.classify(model, "plate.hdr", "maps").cubes
    assert "may have kept a plate" in result.warning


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


@pytest.mark.parametrize("blur", [1, 1.5, 2])
def test_the_fringe_that_a_softer_second_camera_leaves_is_no_sample(blur):
    nm = np.array([450, 500, 570, 625, 650, 680, 835, 860, 880, 910, 930, 950])
    plate = np.array([10, 12, 2, 2, 2, 2, 12, 13, 13, 12, 12, 14]) / 100
    meat = np.array([5, 6, 7, 15, 19, 22, 25, 25, 24, 22, 22, 19]) / 100
    radius = np.hypot(*np.mgrid[-80:80, -80:80])
    values = np.where(radius < 45, meat[:, None, None], plate[:, None, None] * (radius < 88))
    values[6:] = gaussian_filter(values[6:], (0, blur, blur))
    values += np.random.default_rng(0).normal(0, 0.001, values.shape)
    cube = hsi.as_cube(xr.DataArray(values, {"wavelength": ("band", nm)}, ("band", "y", "x")))
    rig = hsi.Alignment()
    kept = hsi.fuse(cube[:6], cube[6:], alignment=rig).hsi.mask("auto").values
    assert kept[radius < 43].all()
    assert not kept[radius > 50].any()
