import re
from pathlib import Path

import numpy as np
import pytest
from support.command import run
from support.scenes import BROWN, GREEN, NM
from support.small_scans import LAMP, LEAF, assert_leaf, envi, references, table, trays

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("in_tmp_path")
RAW = LEAF * LAMP * 3000 + 200


def remove(pattern):
    for path in Path().glob(pattern):
        path.unlink()


@pytest.fixture
def tray():
    """The counts, white, dark and reflectance of a simulated tray, and its wavelengths."""
    scan = hsi.samples.simulate_tray("made", height=48, width=64, bands=93)
    cubes = [*map(hsi.open_cube, (scan.path, scan.white, scan.dark)), hsi.open_scan(scan.path)]
    return *(cube.values for cube in cubes), cubes[0].wavelength.values


@pytest.mark.parametrize("name", ["leaf", "leaf_reflectance"])
@pytest.mark.parametrize("bits", [1, 16])
def test_reflectance_from_a_real_camera_is_not_calibrated_again(real_data, name, bits):
    folder = real_data / "specim-lines-with-refs"
    truth = hsi.open_scan(folder / "capture.nc")
    nm, values = truth.wavelength.values, np.nan_to_num(truth.values).clip(0) * 0.4
    for role, file in [("white", "white"), ("dark", "black")]:
        envi(f"{role}.raw", hsi.open_cube(folder / f"{file}.nc").values * bits, nm=nm)
    with pytest.raises(hsi.HsiError, match=r"calibrated already.*scale"):
        hsi.open_scan(envi(f"{name}.raw", values * 10000, nm=nm))
    np.testing.assert_allclose(hsi.open_scan(f"{name}.raw", scale=10000), values, atol=1e-4)
    counts = hsi.open_cube(folder / "capture.nc").values * bits
    np.testing.assert_allclose(hsi.open_scan(envi(f"{name}.raw", counts, nm=nm)), truth, atol=1e-4)


def test_whole_numbers_without_the_lamps_shape_are_counts_only_on_the_users_word(tray):
    _, white, dark, truth, nm = tray
    envi("white.raw", white, nm=nm), envi("dark.raw", dark, nm=nm)
    with pytest.raises(hsi.HsiError, match="calibrated already"):
        hsi.open_scan(envi("scan.raw", truth.clip(0) * 10000, nm=nm))
    assert "references" in hsi.open_scan("scan.raw", kind="counts").attrs


def test_references_scaled_to_one_calibrate_counts_but_not_reflectance(tray):
    raw, white, dark, truth, nm = tray
    envi("white.raw", white / 4095, "f4", nm=nm), envi("dark.raw", dark / 4095, "f4", nm=nm)
    for values in (raw / 4095, truth):
        scan = hsi.open_scan(envi("scan.raw", values, "f4", nm=nm))
        np.testing.assert_allclose(scan, truth, atol=1e-4)
        assert scan.attrs["kind"] == "reflectance"


@pytest.mark.parametrize(
    "words", ["Reflectance x 10000", "reflectance (scaled by 10,000)", "Leaf, REFLECTANCE*10000."]
)
def test_a_description_may_give_the_scale(words):
    references()
    assert_leaf(hsi.open_scan(envi("leaf.raw", LEAF * 10000, description=words)))


@pytest.mark.parametrize(
    "sample",
    [GREEN, BROWN, NM * 0 + 0.02, NM * 0 + 0.95, 0.05 + 0.5 * (NM < 500) + 0.6 * (NM > 760)],
    ids=["leaf", "brown", "black", "white", "blue"],
)
@pytest.mark.parametrize("drift", [-30, 0, 40])
def test_counts_are_calibrated_whatever_they_show_and_are_called(sample, drift):
    references(name="for_reflectance")
    counts = sample[:, None, None] * LAMP * 3000 + 200 + drift + np.zeros_like(LEAF)
    counts += np.random.default_rng(0).normal(0, 4, counts.shape)
    assert "references" in hsi.open_scan(envi("for_reflectance.raw", counts)).attrs


@pytest.mark.parametrize("belt", [np.s_[:4], np.s_[9:], np.r_[:3, 8:12]])
def test_lines_of_belt_are_left_out_of_the_white(belt):
    white = LAMP * np.ones((12, 1))
    white[:, belt] *= 0.04
    references(white=white * 3000 + 200)
    assert_leaf(hsi.open_scan(envi("leaf.raw", RAW)))


def test_a_flickering_white_is_averaged_and_an_open_shutter_left_out_of_the_dark():
    references(white=LAMP * 3000 * (1 + 0.2 * (-1) ** np.arange(20))[:, None] + 200)
    envi("DARKREF_leaf.raw", LAMP * 3000 * (np.arange(20) < 3)[:, None] + 200)
    assert_leaf(hsi.open_scan(envi("leaf.raw", RAW)))


@pytest.mark.parametrize("blur", [0.01, 1])
def test_columns_beside_a_narrow_white_tile_give_no_wrong_value(blur):
    x, lamp = np.arange(100), LAMP[:, :, :1] * 3000
    tile = np.clip(np.minimum(x - 19.5, 84.5 - x) / (4 * blur) + 0.5, 0.04, 1)
    envi("white.raw", lamp * tile + 200), envi("dark.raw", 0 * lamp * tile + 200)
    scene = np.where((x > 30) & (x < 70), LEAF[:, :, :1], 0.04)
    scan = hsi.open_scan(envi("leaf.raw", scene * lamp + 200))
    assert scan.good_band.all()
    assert np.nanmax(abs(scan.values - scene)) < 0.01
    assert scan[:, :, 23:82].notnull().all()
    with pytest.raises(hsi.HsiError, match=r"covers only columns 2\d to 8\d"):
        hsi.open_scan(envi("leaf.raw", LEAF[:, :, :1] * lamp + 200 + 0 * x))


def test_a_lamp_that_fades_towards_the_sides_is_no_narrow_tile():
    lamp = LAMP[:, :, :1] * 3000 * (0.1 + 0.9 * np.exp(-(np.linspace(-2, 2, 100) ** 2)))
    envi("white.raw", lamp + 200), envi("dark.raw", 0 * lamp + 200)
    scan = hsi.open_scan(envi("leaf.raw", LEAF[:, :, :1] * lamp + 200))
    assert abs(scan.values - LEAF[:, :, :1]).max() < 0.02


def test_counts_with_a_plain_dark_level_need_their_dark(tray):
    raw, white, dark, truth, nm = tray
    envi("white.raw", white, nm=nm)
    with pytest.raises(hsi.HsiError, match="dark level of about") as refusal:
        hsi.open_scan(envi("scan.raw", raw, nm=nm))
    assert float(re.search(r"about (\d+)", str(refusal.value))[1]) == pytest.approx(
        dark.mean(), 0.05
    )
    assert np.median(abs(hsi.open_scan("scan.raw", dark=dark.mean()) - truth)) < 0.003
    run("convert", "scan.hdr", "plain.nc", "--dark", "0")
    plain = raw / white.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(hsi.open_cube("plain.nc"), plain, rtol=1e-5)


def test_counts_whose_dark_the_camera_took_off_need_none(tray):
    raw, white, dark, truth, nm = tray
    dark = dark.mean(axis=1, keepdims=True)
    envi("white.raw", white - dark, nm=nm)
    scan = hsi.open_scan(envi("scan.raw", (raw - dark).clip(0), nm=nm))
    assert np.median(abs(scan - truth)) < 0.001


def test_scans_with_and_without_a_dark_are_not_joined():
    tables = []
    for day in ("one", "two"):
        references(day)
        remove("two/DARK*")
        scan = hsi.open_scan(envi(f"{day}/leaf.raw", RAW))
        tables.append(hsi.extract(scan, np.ones((12, 16), int), "lda"))
    with pytest.raises(hsi.HsiError, match="no dark reference"):
        hsi.join_tables(tables)


def test_a_folder_without_darks_is_not_trained_on():
    trays("days/1", 2), trays("days/2", 2, seed=1)
    remove("days/2/DARK*")
    assert hsi.extract("days", None, "lda").cube.str.startswith("1/").all()


def test_resonon_counts_stay_counts_under_their_scale_factor():
    factor = "reflectance scale factor = 4095"
    raw = hsi.open_scan(envi("leaf.raw", RAW, extra=factor))
    for cube in (raw, raw.compute(), hsi.open_cube(hsi.save_cube(raw, "out/copy.nc"))):
        with pytest.raises(hsi.HsiError, match="holds counts"):
            cube.hsi.index("NDVI").compute()
    by_hand = raw.copy(data=LEAF.astype("f4"))
    assert by_hand.hsi.index("NDVI").min() > 0.7
    references(extra=factor)
    assert_leaf(hsi.open_scan("leaf.raw"))


@pytest.mark.parametrize(
    ("values", "kind"), [(RAW.round(), "counts"), (-np.log10(LEAF), "absorbance")]
)
def test_a_named_index_refuses_floats_that_are_plainly_no_reflectance(values, kind):
    for data in (hsi.open_scan(envi("leaf.raw", values, "f4")), table(values[:, 0].T)):
        with pytest.raises(hsi.HsiError, match=f"seems to hold {kind}"):
            data.hsi.index("NDVI")
    assert table([(GREEN * 100).round()]).hsi.index("NDVI") > 0.7


def test_absorbance_beside_references_is_absorbance():
    references()
    scan = hsi.open_scan(envi("leaf.raw", -np.log10(LEAF), "f4"))
    assert scan.attrs["kind"] == "absorbance"
    np.testing.assert_allclose(10**-scan, LEAF, rtol=1e-5)
