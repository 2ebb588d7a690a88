import numpy as np
import pytest
from scipy.signal import savgol_filter
from support.data import cube_of, write_envi
from support.paths import MAIZE_KERNEL

import napari_hsi as hsi

RANDOM = np.random.default_rng(0)
SCAN = RANDOM.integers(200, 2000, (20, 12, 9)).astype("u2")
WHITE = RANDOM.integers(3000, 3500, (20, 5, 9)).astype("u2")
DARK = RANDOM.integers(80, 120, (20, 4, 9)).astype("u2")
BLACK = DARK.mean(axis=1, keepdims=True)
EXPECTED = (SCAN - BLACK) / (WHITE.mean(axis=1, keepdims=True) - BLACK)


def write_scan(folder, interleave="bil", white=WHITE, scan_fields=(), **white_fields):
    write_envi(folder / "WHITEREF_scan.hdr", white, **white_fields)
    write_envi(folder / "DARKREF_scan.hdr", DARK)
    return write_envi(folder / "scan.hdr", SCAN, interleave=interleave, **dict(scan_fields))


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
def test_references_beside_the_scan(interleave, tmp_path, nothing_computed):
    with nothing_computed():
        cube = hsi.open_cube(write_scan(tmp_path, interleave)).hsi.calibrate()
    assert cube.dtype == np.float32
    np.testing.assert_allclose(cube, EXPECTED, rtol=1e-5)
    np.testing.assert_allclose(hsi.open_scan(tmp_path / "scan.hdr"), EXPECTED, rtol=1e-5)


def test_a_scan_may_be_named_like_an_extension(tmp_path):
    write_envi(tmp_path / "WHITEREF_bil.hdr", WHITE)
    assert "references" in hsi.open_scan(write_envi(tmp_path / "bil.hdr", SCAN)).attrs


def test_any_dataarray_can_be_calibrated():
    cube = cube_of(SCAN).chunk({"x": 4, "wavelength": 3})
    found = cube.hsi.calibrate(white=cube_of(WHITE), dark=cube_of(DARK))
    np.testing.assert_allclose(found, EXPECTED, rtol=1e-5)


def test_a_cut_of_the_scan_uses_its_own_columns_and_bands(tmp_path):
    raw = hsi.open_cube(write_scan(tmp_path))
    for cut in (np.s_[3:9, 2:, 4:8], np.s_[:, :, ::-1]):
        np.testing.assert_allclose(raw[cut].hsi.calibrate(), EXPECTED[cut], rtol=1e-5)


def test_exposure_is_corrected(tmp_path):
    path = write_scan(tmp_path, scan_fields={"tint": 20}, tint=10)
    np.testing.assert_allclose(hsi.open_scan(path), EXPECTED / 2, rtol=1e-5)


def test_a_snapshot_reference_is_applied_per_pixel():
    lens = 1 - ((np.arange(24) - 12) / 20)[:, None] ** 2
    white = cube_of(np.broadcast_to(3000 * lens, (20, 24, 9)))
    np.testing.assert_allclose((0.4 * white).hsi.calibrate(white=white), 0.4, rtol=1e-5)


def test_a_white_region():
    cube, dark = cube_of(SCAN), cube_of(DARK)
    by_column = (SCAN - BLACK) / (SCAN[:, :3].mean(axis=1, keepdims=True) - BLACK)
    np.testing.assert_allclose(
        cube.hsi.calibrate(white_region=((0, 3), (0, 9)), dark=dark), by_column, rtol=1e-5
    )
    mask = np.zeros((12, 9), bool)
    mask[2:5, 3:6] = True
    patch = (SCAN - BLACK) / (SCAN - BLACK)[:, mask].mean(axis=1)[:, None, None]
    np.testing.assert_allclose(cube.hsi.calibrate(white_region=mask, dark=dark), patch, rtol=1e-5)


def test_a_dead_band_becomes_a_bad_band_and_a_dead_element_no_data(tmp_path):
    white = WHITE.copy()
    white[3], white[7, :, 2] = 0, 0
    cube = hsi.open_scan(write_scan(tmp_path, white=white))
    assert np.flatnonzero(~cube.good_band).tolist() == [3]
    assert cube[7].isnull().all("y").values.tolist() == (np.arange(9) == 2).tolist()
    assert cube.hsi.snv()[0].notnull().sum() == 12 * 8


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda c: c.hsi.calibrate(white=c).hsi.calibrate(white=c), "twice"),
        (lambda c: c.hsi.calibrate(white=c).hsi.savgol().compute().hsi.calibrate(white=c), "twice"),
        (lambda c: c.hsi.calibrate(white=c[:, :, :7]), "width of 7.*width of 9"),
        (lambda c: c.hsi.calibrate(white=c[:15]), "15 bands"),
        (
            lambda c: c.hsi.calibrate(white=cube_of(WHITE, np.arange(1000, 1020))),
            "other wavelengths",
        ),
        (lambda c: c.hsi.calibrate(white=cube_of(DARK), dark=cube_of(WHITE)), "swapped"),
        (lambda c: c.hsi.calibrate(), "No white reference"),
        (lambda c: c.hsi.snv().hsi.calibrate(white=c), "Calibrate first"),
    ],
)
def test_bad_input_names_the_cause(call, words):
    with pytest.raises(hsi.HsiError, match=words):
        call(cube_of(SCAN))


def test_the_maize_kernel_equals_numpy_and_scipy(real_data):
    folder = real_data / "corn-kernel"
    scan, white, dark = (
        np.fromfile(folder / f"{name}.raw", "<u2")
        .reshape(31, 580, 43)
        .transpose(1, 0, 2)
        .astype(float)
        for name in (MAIZE_KERNEL.stem, "white_reference_crop", "dark_reference_crop")
    )
    white, dark = white.mean(axis=1, keepdims=True), dark.mean(axis=1, keepdims=True)
    reflectance = (scan - dark) / (white - dark)
    cube = hsi.open_cube(real_data / MAIZE_KERNEL).hsi.calibrate()
    np.testing.assert_allclose(cube, reflectance, rtol=1e-4, atol=1e-5)
    smooth = savgol_filter(reflectance, 13, 3, axis=0)
    np.testing.assert_allclose(cube.hsi.savgol(13, 3), smooth, rtol=1e-4, atol=1e-5)
    band = int(np.abs(cube.wavelength.values - 800).argmin())
    mask = cube.hsi.savgol(13, 3).hsi.mask({"name": "index", "index": "R800", "threshold": 0.3})
    np.testing.assert_array_equal(mask, smooth[band] > 0.3)
    assert 0.1 < mask.mean() < 0.9


def test_naming_the_white_keeps_the_dark_that_lies_beside_the_scan(tmp_path):
    scan = hsi.samples.simulate_tray(tmp_path, height=20, width=20, bands=12)
    raw, white = hsi.open_cube(scan.path), hsi.open_cube(scan.white)
    np.testing.assert_array_equal(raw.hsi.calibrate(white=scan.white), raw.hsi.calibrate())
    expected = raw.values / white.values.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(raw.hsi.calibrate(dark=False), expected, rtol=1e-5)


def test_a_scan_that_alone_lacks_its_dark_is_refused(tmp_path):
    first, second = hsi.samples.simulate_trays(tmp_path, 2, height=20, width=20, bands=12)
    for path in tmp_path.glob("DARKREF_tray_01.*"):
        path.unlink()
    with pytest.raises(hsi.HsiError, match="no dark reference, though other scans"):
        hsi.open_scan(first.path)
    assert "DARKREF_tray_02" in hsi.open_scan(first.path, dark=second.dark).attrs["references"]


def test_a_white_region_beyond_the_scan_is_refused():
    with pytest.raises(hsi.HsiError, match="ends at 500, but the cube has 12 rows"):
        cube_of(SCAN).hsi.calibrate(white_region=((0, 500), (0, 9)))


def test_no_data_in_a_white_region_is_not_part_of_the_panel():
    region = np.full(SCAN.shape[1:], np.nan)
    region[:2] = 1
    counts = np.concatenate([WHITE[:, :2], SCAN[:, 2:]], axis=1)
    found = cube_of(counts).hsi.calibrate(white_region=region, dark=0)
    np.testing.assert_allclose(found, counts / WHITE[:, :2].mean(axis=1, keepdims=True), rtol=1e-5)


def test_the_white_reflectance_may_be_typed_in_percent(tmp_path):
    found = hsi.open_scan(write_scan(tmp_path), white_reflectance="50 %")
    np.testing.assert_allclose(found, EXPECTED / 2, rtol=1e-5)


def test_a_certificate_without_values_is_refused():
    cube = cube_of(SCAN)
    with pytest.raises(hsi.HsiError, match="holds no reflectances"):
        cube.hsi.calibrate(white=cube_of(WHITE), white_reflectance=cube[:, 0, 0] * np.nan)
