import numpy as np
import pandas as pd
import pytest
from support import scenes
from support.scenes import BROWN, GREEN
from support.small_scans import (
    LAMP,
    LEAF,
    cube,
    envi,
    overlap,
    references,
    table,
    tray_model,
    trays,
)

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("in_tmp_path")
HOLDINGS = {
    "lazy": lambda data: data,
    "computed": lambda data: data.compute(),
    "persisted": lambda data: data.persist(),
    "rechunked": lambda data: data.compute().chunk(y=7),
}
every_holding = pytest.mark.parametrize("held", HOLDINGS.values(), ids=HOLDINGS)


@every_holding
@pytest.mark.parametrize("step", ["savgol", "snv"])
def test_counts_stay_counts_however_they_are_held(held, step):
    recipe = hsi.Recipe(pixel_steps=[step], classifier="lda")
    model = hsi.train(recipe, hsi.extract(trays(), None, recipe))
    raw = hsi.open_cube("scans/tray_01.hdr")
    for counts in (held(getattr(raw.hsi, step)()), getattr(held(raw.astype("f4")).hsi, step)()):
        with pytest.raises(hsi.HsiError, match="holds counts"):
            model.predict(counts)


@every_holding
def test_counts_that_were_calibrated_by_hand_are_accepted(held):
    model, raw = tray_model(), hsi.open_cube(trays() / "tray_01.hdr")
    scan = raw.hsi.calibrate()
    by_hand = held(raw.copy(data=scan.data * 1))
    np.testing.assert_array_equal(model.predict(by_hand), model.predict(scan))


@every_holding
def test_another_scale_is_refused_also_after_steps(held):
    recipe = hsi.Recipe(pixel_steps=[{"name": "savgol", "deriv": 1}], classifier="lda")
    model = hsi.train(recipe, hsi.extract(trays(), None, recipe))
    scaled = hsi.open_scan("scans/tray_01.hdr") * 10000
    with pytest.raises(hsi.HsiError, match="scale"):
        model.predict(held(scaled.hsi.savgol(deriv=1))).compute()


@every_holding
@pytest.mark.parametrize(("band", "value"), [(33, np.nan), (0, np.nan), (30, 0)])
def test_one_empty_band_does_not_empty_the_map(held, band, value):
    model, scan = tray_model(), hsi.open_scan(trays() / "tray_01.hdr").compute()
    other = scan.copy()
    other[band] = value
    path = envi("other.raw", other.values, "f4", nm=scan.wavelength.values)
    assert np.flatnonzero(~hsi.open_cube(path).good_band).tolist() == [band]
    for data in (other, hsi.open_cube(path, scale=1)):
        plant = model.predict(held(data)).values > 0
        assert overlap(plant, model.predict(scan).values > 0) > 0.95


@pytest.fixture(scope="module")
def corn(real_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("corn") / "corn.csv"
    rows = pd.read_csv(real_data / "benchmark/corn_instruments.csv.gz").query("group == 'm5'")
    rows.drop(columns="group").to_csv(path, index=False)
    return path


def as_scene(values, spectra, kind):
    return cube(values.T.reshape(-1, 8, 10), spectra.wavelength.values, kind)


def test_a_model_converts_between_reflectance_and_absorbance(corn):
    spectra = hsi.open_table(corn, kind="absorbance")
    model = hsi.load_model(hsi.train("pls", spectra).save("corn.hsi"))
    scene, expected = as_scene(10**-spectra.values, spectra, "reflectance"), model.predict(spectra)
    for data in (scene, scene.hsi.absorbance()):
        np.testing.assert_allclose(model.predict(data).values.ravel(), expected, atol=0.01)
    reverse = hsi.train("pls", (10**-spectra).assign_attrs(kind="reflectance"))
    expected = reverse.predict((10**-spectra).drop_attrs())
    np.testing.assert_allclose(reverse.predict(spectra), expected, atol=0.01)


@pytest.mark.parametrize("kind", ["reflectance", None])
def test_the_wrong_one_is_refused_where_a_kind_is_not_known(corn, kind):
    spectra = hsi.open_table(corn)
    scene = as_scene(10**-spectra.values, spectra, kind)
    with pytest.raises(hsi.HsiError, match="absorbance"):
        hsi.train("pls", spectra).predict(scene)
    with pytest.raises(hsi.HsiError, match="absorbance"):
        hsi.train("pls", 10**-spectra).predict(spectra)


@pytest.mark.parametrize("kind", ["absorbance", None])
def test_auto_does_not_take_the_absorbance_of_absorbance(corn, kind):
    from napari_hsi.learn.auto.candidates import Candidates
    from napari_hsi.learn.dataset import Dataset

    def tries_it(spectra):
        candidates = Candidates(hsi.Recipe(), Dataset.of(spectra, regression=True))
        return any("absorbance" in one.describe() for one in candidates.preparations())

    spectra = hsi.open_table(corn, kind=kind)
    assert not tries_it(spectra)
    assert tries_it((10**-spectra).drop_attrs())


def test_the_absorbance_step_refuses_absorbance(corn):
    spectra = hsi.open_table(corn, kind="absorbance")
    with pytest.raises(hsi.HsiError, match="absorbance already"):
        spectra.hsi.absorbance()
    with pytest.raises(hsi.HsiError, match="absorbance already"):
        hsi.train(hsi.Recipe(pixel_steps=["absorbance"], classifier="pls"), spectra)


def test_a_named_index_gives_its_true_value_or_none():
    references()
    raw = hsi.open_cube(envi("leaf.raw", LEAF * LAMP * 3000 + 200))
    scan, percent = raw.hsi.calibrate(), table([GREEN * 100])
    wrong = [(raw, "WBI", "Calibrate"), (scan.hsi.snv(), "PRI", "snv"), (percent, "SAVI", "scale")]
    wrong += [(cube(LEAF, kind="absorbance"), "NDVI", "10 "), (scan * 100, "ARI", "scale")]
    for data, name, remedy in wrong:
        with pytest.raises(hsi.HsiError, match=remedy):
            data.hsi.index(name).compute()
        assert np.isfinite(data.hsi.index("R800 - R670")).all()
    assert percent.hsi.index("NDVI") == pytest.approx(scan.hsi.index("NDVI").values[0, 0], abs=0.01)
    assert raw.hsi.mask({"name": "index", "threshold": 0.3}).all()


@every_holding
@pytest.mark.parametrize("raw", [True, False])
def test_pixels_that_are_zero_in_every_band_have_no_data(held, raw):
    values = LEAF * LAMP * 3000 + 200 if raw else LEAF * 10000
    values[:, :, :8], values[:20, 0, 9] = 0, 0
    references()
    path = envi("leaf.raw", values)
    scan = (
        held(hsi.open_cube(path)).hsi.calibrate() if raw else held(hsi.open_cube(path, scale=1e4))
    )
    assert np.isnan(scan.values[:, :, :8]).all() and np.isfinite(scan.values[:, :, 8:]).all()
    means = hsi.object_means(held(hsi.open_cube(path)), np.ones((12, 16), int))
    np.testing.assert_allclose(means[0, 20:], values[20:, 1, 9], atol=1)


@pytest.mark.parametrize("bands_first", [True, False])
@pytest.mark.parametrize("shape", [(120, 150), (20, 30), (120, 30)])
def test_a_range_of_wavelengths_finds_the_bands_at_either_end(bands_first, shape):
    layers = (GREEN, scenes.SEEDS), (BROWN, scenes.SPOTS)
    values = scenes.painted(scenes.grey(0.1), *layers).values[:, -shape[0] :, 22 : 22 + shape[1]]
    np.save("a.npy", values if bands_first else values.transpose(1, 2, 0))
    np.testing.assert_array_equal(hsi.open_cube("a.npy", wavelengths="400-1000"), values)


def test_a_real_array_opens_the_right_way_round(real_data):
    values = hsi.open_cube(real_data / "salami/multispectral_day01.mat").values
    np.save("first.npy", values), np.save("last.npy", values.transpose(1, 2, 0))
    for name in ("first.npy", "last.npy"):
        assert hsi.open_cube(name, wavelengths="410-955").shape == (19, 514, 514)


def test_options_without_effect_are_refused():
    model, scan = tray_model(), hsi.open_scan(trays() / "tray_01.hdr")
    with pytest.raises(hsi.HsiError, match="does not scale by batch"):
        model.predict(scan, batch=4)
