import numpy as np
import pytest
import spectral
import tifffile
from scipy import ndimage
from scipy.signal import savgol_filter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import f1_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from support.progress import cancel_at

from napari_hsi.core.errors import CancelledError, DataError
from napari_hsi.core.legend import Legend
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.maps import open_map
from napari_hsi.samples import camera, tray_scene
from napari_hsi.samples.simulate import (
    simulate_seedlings,
    simulate_spears,
    simulate_tray,
    simulate_trays,
)

SMALL = {"height": 40, "width": 50, "bands": 20}


def counts(path):
    return np.array(spectral.open_image(str(path)).open_memmap(), float)


def read(scan):
    """Return (y, x, band) reflectance and the truth, using none of our own readers."""
    white, dark = counts(scan.white).mean(axis=0), counts(scan.dark).mean(axis=0)
    return (counts(scan.path) - dark) / (white - dark), tifffile.imread(scan.truth_path)


def contrast(scan, values, *wavelengths):
    centres = np.array(spectral.open_image(str(scan.path)).bands.centers)
    a, b = (values[..., np.abs(centres - wanted).argmin()] for wanted in wavelengths)
    return (a - b) / (a + b)


def held_out_f1(spectra, labels, groups):
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1e-4)
    found = cross_val_predict(model, spectra, labels, groups=groups, cv=LeaveOneGroupOut())
    return f1_score(labels, found, average="macro")


def test_trays_pass_the_ndvi_mask_and_their_classes_overlap(tmp_path):
    spectra, labels, trays = [], [], []
    for number, scan in enumerate(simulate_trays(tmp_path, 4, height=64, width=80)):
        values, truth = read(scan)
        values = savgol_filter(values, 13, 3)
        kept, plant = contrast(scan, values, 827.09, 620.29) > 0.75, truth > 0
        assert kept[plant].mean() > 0.98
        assert kept[~plant].mean() < 0.003
        assert set(np.unique(truth)) == {0, 1, 2, 3, 4, 5}
        spectra.append(values[plant])
        labels += truth[plant].tolist()
        trays += [number] * plant.sum()
    assert 0.85 < held_out_f1(np.vstack(spectra), labels, trays) < 0.97


def test_swir_shows_the_same_tray_and_ndwi_finds_it(tmp_path):
    scan = simulate_tray(tmp_path, camera="swir", height=40, width=50, blemishes=False)
    values, truth = read(scan)
    assert values.shape == (40, 50, 288)
    assert ((contrast(scan, values, 1098.07, 1655.2) > 0.1) == (truth > 0)).mean() > 0.995
    np.testing.assert_array_equal(truth, read(simulate_tray(tmp_path, "vnir", **SMALL))[1])


def test_files_are_marked_and_open(tmp_path):
    scan = simulate_tray(tmp_path, classes=["host", 3], **SMALL)
    for header in (scan.path, scan.white, scan.dark):
        assert "Simulated" in header.read_text()
    assert open_cube(scan.path)["wavelength"].values[[0, -1]].tolist() == [407, 995]
    truth = open_map(scan.truth_path)
    assert Legend.of(truth) == scan.legend
    assert scan.legend.name_of == {1: "host", 3: "dodder B"}
    assert set(np.unique(truth)) == {0, 1, 3}


def test_the_seed_decides_the_values_and_the_interleave_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "_STRIP_VALUES", 7_000)
    monkeypatch.setattr(tray_scene, "_SECTION_PIXELS", 900)
    bil, bip, bsq = (
        counts(simulate_tray(tmp_path, way, interleave=way, **SMALL).path)
        for way in ("bil", "bip", "bsq")
    )
    np.testing.assert_array_equal(bil, bip)
    np.testing.assert_array_equal(bil, bsq)
    assert (bil != counts(simulate_tray(tmp_path, seed=1, **SMALL).path)).mean() > 0.8


@pytest.mark.parametrize("share", [0.05, 0.1, 0.4])
def test_plants_cover_their_share(tmp_path, share):
    scan = simulate_tray(tmp_path, height=150, width=400, bands=2, plant_share=share)
    assert share <= (tifffile.imread(scan.truth_path) > 0).mean() < 1.4 * share


@pytest.mark.parametrize(("height", "width"), [(8, 8), (8, 300), (300, 8)])
def test_extreme_shapes(tmp_path, height, width):
    scan = simulate_tray(tmp_path, height=height, width=width, bands=3, foreign_object=True)
    assert read(scan)[0].shape == (height, width, 3)


def test_panel_and_foreign_object_are_background(tmp_path):
    values, truth = read(simulate_tray(tmp_path, panel=True, foreign_object=True, **SMALL))
    assert values[:3].mean() == pytest.approx(1, abs=0.06)
    blue = values[..., 1] > 3 * values[..., 7]
    assert blue.sum() > 10
    assert not truth[:3].any()
    assert not truth[blue].any()


def test_cancelling_leaves_nothing(tmp_path):
    with pytest.raises(CancelledError):
        simulate_tray(tmp_path, progress=cancel_at(0), **SMALL)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("simulate", "options", "message"),
    [
        (simulate_tray, {"camera": "uv"}, "vnir, swir"),
        (simulate_tray, {"interleave": "x"}, "bil, bip, bsq"),
        (simulate_tray, {"height": 0}, "height .* 8 to 200,000, not 0"),
        (simulate_tray, {"seed": -1}, "seed"),
        (simulate_tray, {"plant_share": 10}, "up to 0.8, not 10"),
        (simulate_tray, {"classes": [9]}, "no class '9'"),
        (simulate_tray, {"classes": []}, "host, dodder A"),
        (simulate_seedlings, {"crops": ["rye"]}, "wheat, barley"),
        (simulate_spears, {"spears": 50}, "1 to 12, not 50"),
    ],
)
def test_mistakes_are_named(tmp_path, simulate, options, message):
    with pytest.raises(DataError, match=message):
        simulate(tmp_path, **options)


def test_seedlings_open_as_reflectance(tmp_path):
    path = simulate_seedlings(tmp_path, sets=1, days=[3], count=1)[1]
    cube = open_cube(path)
    assert path.name == "wheat_1_3_inoculated_1.tif"
    np.testing.assert_array_equal(cube["wavelength"], np.arange(450, 871, 4))
    assert cube.attrs["kind"] == "reflectance"
    np.testing.assert_allclose(cube, tifffile.imread(path).transpose(2, 0, 1) / 1e4, rtol=1e-6)


def test_the_rust_shows_once_each_day_is_centred(tmp_path):
    paths = simulate_seedlings(tmp_path, count=4, height=24, width=24)
    images = map(tifffile.imread, paths)
    means = np.array([image[image[..., -1] > 2000].mean(axis=0) for image in images])
    days = (means / means.mean(axis=1, keepdims=True)).reshape(9, 8, -1)
    centred = (days - days.mean(axis=1, keepdims=True)).reshape(72, -1)[:, ::8]
    _, sets, _, treatments, _ = zip(*(path.stem.split("_") for path in paths), strict=True)
    assert held_out_f1(centred, treatments, sets) > 0.8


@pytest.mark.parametrize(("touching", "objects"), [(False, 6), (True, 5)])
def test_spears_touch_on_request(tmp_path, touching, objects):
    for scan in simulate_spears(tmp_path, batches=2, count=2, touching=touching):
        assert ndimage.label(tifffile.imread(scan.truth_path))[1] == objects


def test_infestation_shows_most_at_the_thick_end(tmp_path):
    bases, tips, infested = [], [], []
    for scan in simulate_spears(tmp_path):
        values, truth = read(scan)
        wetness = contrast(scan, values, 880, 972)
        for box in ndimage.find_objects(ndimage.label(truth)[0]):
            ends = [np.s_[:, :20], np.s_[:, -20:]]
            tip, base = sorted((wetness[box][end][truth[box][end] > 0] for end in ends), key=len)
            bases.append(base.mean())
            tips.append(tip.mean())
            infested.append(truth[box].max() == 2)
    assert values.shape[2] == 300
    at_base, at_tip = (np.corrcoef(ends, infested)[0, 1] for ends in (bases, tips))
    assert at_base < -0.4
    assert abs(at_tip) < 0.3
