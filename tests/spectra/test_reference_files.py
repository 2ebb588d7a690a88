from pathlib import Path

import numpy as np
import pytest
import tifffile
from support.command import run
from support.scenes import BROWN, GREEN, NM
from support.small_scans import (
    LAMP,
    LEAF,
    assert_leaf,
    cube,
    envi,
    references,
    tray_model,
    trays,
)

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("in_tmp_path")
RAW = LEAF * LAMP * 3000 + 200


@pytest.mark.parametrize(
    ("values", "dtype", "extra"),
    [
        (LEAF, "f4", ""),
        (LEAF * 10000, "u2", "reflectance scale factor = 10000"),
        (LEAF * 5000, "u2", f"data reflectance gain values = {{{', '.join(['0.0002'] * 40)}}}"),
    ],
)
def test_reflectance_beside_references_is_not_calibrated_again(values, dtype, extra):
    envi("whiteReference", LAMP * 3000 + 200)
    envi("darkReference", LAMP * 0 + 200)
    scan = hsi.open_scan(envi("calibrated.dat", values, dtype, extra=extra))
    assert_leaf(scan)
    assert scan.attrs["kind"] == "reflectance"


def test_cropped_reflectance_need_not_fit_the_references_beside_it():
    references()
    assert hsi.open_scan(envi("leaf.dat", LEAF[:, :, :5], "f4")).attrs["kind"] == "reflectance"


@pytest.mark.parametrize("dark", [True, False])
def test_percent_beside_references_asks_for_its_scale(dark):
    references()
    if not dark:
        Path("DARKREF_leaf.hdr").unlink(), Path("DARKREF_leaf.raw").unlink()
    with pytest.raises(hsi.HsiError, match="scale"):
        hsi.open_scan(envi("leaf.dat", LEAF * 100, "f4"))
    assert_leaf(hsi.open_scan("leaf.dat", scale=100))


def test_counts_that_were_saved_as_floats_are_calibrated():
    references()
    assert_leaf(hsi.open_scan(envi("leaf.dat", RAW, "f4", description="leaves for reflectance")))


def test_specims_whole_numbers_are_reflectance():
    references("capture")
    assert_leaf(hsi.open_scan(envi("capture/REFLECTANCE_leaf.dat", LEAF * 10000)))


def test_the_users_kind_wins():
    references(white=LAMP * 0.75 + 0.05)
    path = envi("small.dat", LEAF, "f4")
    with pytest.raises(hsi.HsiError, match="counts"):
        tray_model().predict(hsi.open_cube(path, kind="counts").compute())
    references()
    assert "references" not in hsi.open_scan(envi("leaf.raw", RAW), kind="reflectance").attrs
    with pytest.raises(hsi.HsiError, match="Did you mean 'radiance'"):
        hsi.open_cube(path, kind="radience")


def test_the_white_has_a_dark_of_its_own():
    frames = [("", LEAF, 40), ("DARKREF_", 0, 40), ("WHITEREF_", 1, 15), ("WHITEDARKREF_", 0, 15)]
    for name, light, ms in frames:
        envi(
            f"7/capture/{name}7.raw", light * LAMP * 150 * ms + 240 + 15 * ms, extra=f"tint = {ms}"
        )
    assert_leaf(hsi.open_scan("7"))


def hyspex(name, counts, dark):
    bands, _, width = counts.shape
    arrays = [NM, np.ones(bands), np.ones(bands * width), np.full(bands * width, float(dark))]
    start = b"HYSPEX".ljust(2181, b"\0") + np.concatenate(arrays).tobytes()
    extra = f"header offset = {len(start)}\ndata ignore value = 4095"
    header = envi(f"{name}.hyspex", np.minimum(counts + dark, 4095), extra=extra)
    Path(f"{name}.hyspex").write_bytes(start + Path(f"{name}.hyspex").read_bytes())
    return header


def test_hyspex_keeps_its_dark_in_the_binary_header():
    scan = hyspex("leaf", LEAF * LAMP * 3000, 300)
    assert_leaf(hsi.open_scan(scan, white=hyspex("panel", LAMP * 3000, 120)))
    with_panel = np.concatenate([LEAF, LEAF * 0 + 1], axis=1) * LAMP * 3000
    scan = hsi.open_scan(hyspex("both", with_panel, 300), white_region=((12, 24), (0, 16)))
    assert_leaf(scan[:, :12])


def test_saturated_hyspex_pixels_count_as_saturated():
    recipe = hsi.Recipe(classifier="lda")
    indices = np.broadcast_to(np.arange(16) // 8, (12, 16))
    noise = np.random.default_rng(0).normal(0, 0.003, LEAF.shape)
    values = np.array([GREEN, BROWN])[indices].transpose(2, 0, 1) + noise
    model = hsi.train(recipe, hsi.extract(cube(values), indices + 1, recipe))
    values[15:25, :3] = 3
    hyspex("scans/leaf", values * LAMP * 3000, 100), hyspex("scans/white", LAMP * 3000, 100)
    assert (
        "25% of the pixels are saturated" in hsi.classify(model, "scans", "maps").areas.warning[0]
    )


@pytest.mark.parametrize("ceiling", [4095, 4094, 3900])
def test_a_clipped_white_gives_no_wrong_value_when_the_header_has_no_ceiling(ceiling):
    references(white=np.minimum(LAMP * 6000 + 200, ceiling))
    scan = hsi.open_scan(envi("leaf.raw", LEAF * LAMP * 6000 + 200))
    assert np.nanmax(abs(scan.values - LEAF)) < 0.01
    np.testing.assert_array_equal(scan.good_band, LAMP[:, 0, 0] * 6000 + 200 < 0.995 * ceiling)


@pytest.mark.parametrize("above_dark", [2, 25])
def test_a_white_that_is_barely_above_dark_makes_a_bad_band(above_dark):
    white, raw = LAMP * 3000 + 200, RAW.copy()
    white[0], raw[0] = 200 + above_dark, 290
    references(white=white)
    assert hsi.open_scan(envi("leaf.raw", raw)).good_band.values.tolist() == [False] + [True] * 39


@pytest.mark.parametrize("light", [LEAF * LAMP * 0.3 + 0.02, LEAF], ids=["raw", "reflectance"])
def test_a_cubert_tiff_beside_references_is_told_by_its_values(light):
    tag = (
        f'<GDALMetadata><Item name="wavelength">{{{",".join(map(str, NM))}}}</Item></GDALMetadata>'
    )
    frames = {"leaf": light, "white": LEAF * 0 + LAMP * 0.3 + 0.02, "dark": LEAF * 0 + 0.02}
    for name, values in frames.items():
        counts = (values * 10000).round().astype("u2").transpose(1, 2, 0)
        options = {"photometric": "minisblack", "planarconfig": "contig", "metadata": None}
        tifffile.imwrite(f"{name}.tiff", counts, extratags=[(42112, "s", 0, tag, True)], **options)
    assert_leaf(hsi.open_scan("leaf.tiff"))


def test_radiance_is_not_corrected_for_exposure_nor_for_the_dark():
    said = "HEADWALL Hyperspec III,RADIANCE"
    envi("whiteReference", LAMP * 3000 + 200), envi("darkReference", LAMP * 0 + 200)
    scan = envi("leaf_rd", LEAF * LAMP * 5, "f4", description=said, extra=";Exposure (ms) = 14")
    panel = envi("panel_rd", LAMP * 5, "f4", description=said, extra=";Exposure (ms) = 7")
    assert_leaf(hsi.open_scan(scan, white=panel))
    assert hsi.open_scan(scan).attrs["kind"] == "radiance"
    with pytest.raises(hsi.HsiError, match="holds counts, but leaf_rd holds radiance"):
        hsi.open_scan(scan, white="whiteReference")


def test_a_reference_with_another_gain_is_refused():
    references(extra="gain = 0")
    with pytest.raises(hsi.HsiError, match="gain of 0, but leaf with 6"):
        hsi.open_scan(envi("leaf.raw", RAW, extra="gain = 6"))


def test_a_panel_has_a_reflectance_for_each_wavelength():
    panel = 0.5 + NM / 5000
    references(white=panel[:, None, None] * LAMP * 3000 + 200)
    raw = hsi.open_cube(envi("leaf.raw", RAW))
    rows = [(nm, 0.5 + nm / 5000) for nm in range(350, 1101, 50)]
    Path("panel.csv").write_text("nm,R\n" + "".join(f"{nm},{r}\n" for nm, r in rows))
    Path("panel.txt").write_text("".join(f"{nm}\t{100 * r:.2f}\n" for nm, r in rows))
    for given in (panel, "panel.csv", "panel.txt"):
        assert_leaf(raw.hsi.calibrate(white_reflectance=given))
    assert not run("convert", "leaf.hdr", "out.tif", "--white-reflectance", "panel.csv")
    assert_leaf(hsi.open_cube("out.tif"))
    Path("short.csv").write_text("nm,R\n" + "".join(f"{nm},{r}\n" for nm, r in rows[:9]))
    with pytest.raises(hsi.HsiError, match="covers 350-750 nm"):
        raw.hsi.calibrate(white_reflectance="short.csv")


@pytest.mark.parametrize("shape", [lambda w: w.T, lambda w: w, lambda w: w.T[None]])
def test_a_reference_of_one_line_may_have_two_dimensions(shape):
    np.save("leaf.npy", (LEAF * LAMP * 3000).round().astype("u2").transpose(1, 2, 0))
    np.save("white.npy", white := shape((LAMP * 3000).round().astype("u2")[:, 0]))
    assert_leaf(hsi.open_scan("leaf.npy", wavelengths=NM))
    assert_leaf(hsi.open_cube("leaf.npy", wavelengths=NM).hsi.calibrate(white=white))


def test_a_scan_that_envi_cropped_meets_its_own_columns_and_bands():
    lamp = LAMP * np.linspace(0.5, 1, 16)
    references(white=lamp * 3000 + 200)
    raw = (LEAF * lamp * 3000 + 200)[5:30, :, 4:11]
    scan = hsi.open_scan(envi("leaf.raw", raw, nm=NM[5:30], extra="x start = 5"))
    np.testing.assert_allclose(scan, LEAF[5:30, :, 4:11], atol=0.005)
    with pytest.raises(hsi.HsiError, match="width"):
        hsi.open_scan(envi("leaf.raw", raw, nm=NM[5:30]))


def test_a_real_core_that_r_cropped(real_data):
    folder = real_data / "specim-core"
    raw, white, dark = (
        hsi.open_cube(folder / f"{prefix}CORE_XYZ.tif").values.astype(float)
        for prefix in ("", "WHITEREF_", "DARKREF_")
    )
    white, dark = (frames.mean(axis=1, keepdims=True)[..., 88:1287] for frames in (white, dark))
    scan = hsi.open_scan(folder / "CORE_XYZ.tif")
    np.testing.assert_allclose(scan[:5], ((raw - dark) / (white - dark))[:5], atol=1e-5)
    assert not scan.good_band[-1]  # its white is clipped at 4095


@pytest.mark.parametrize("which", ["*REF", "WHITEREF"])
def test_a_scan_with_references_of_another_bit_depth_is_not_trained_on(which):
    for file in trays().glob(f"{which}_tray_04.raw"):
        (np.fromfile(file, "u2") * 16).tofile(file)
    found = hsi.extract("scans", None, "lda")
    assert "tray_04" not in found.cube.values and "tray_04" in found.attrs["failures"]
    assert run("train", "scans", "--recipe", "lda") == 1
    assert run("evaluate", "scans", "--recipe", "lda") == 1
