from functools import partial

import numpy as np
import pytest
from support.cameras import two_folders
from support.data import write_envi

import napari_hsi as hsi
from napari_hsi.predict.fused import scored_by_camera
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.spectra.fusion.names import partner_of

RECIPE = hsi.Recipe.load("cuscuta").replace(classifier="lda")


def files(root, *names):
    return [write_envi(root / f"{name}.hdr", np.ones((6, 2, 2), "u2")) for name in names]


@pytest.mark.parametrize(
    ("first", "second", "other"),
    [
        ("a/tray1", "b/Tray1", "b/tray11"),
        ("a/tray_VNIR_1", "b/tray-swir-1", "b/tray-swir-2"),
        ("a/FX10_nirvana", "b/FX17e_nirvana", "b/FX17e_vana"),
        ("b/t1_vnir", "b/t1_swir", "b/t2_swir"),
        ("a/day1/tray", "b/day1/tray", "b/day2/tray"),
        ("a/plot1_VNIR_1", "b/plot1_SWIR_1", "b/plot11_SWIR"),
        (
            "a/t1_VNIR_1800_SN00841_4800us_2023-05-02T101500_raw",
            "b/t1_SWIR_384_SN3126_5900us_2023-05-02T101502_raw",
            "b/t2_SWIR_384_SN3126_5900us_2023-05-02T101500_raw",
        ),
    ],
)
def test_scans_pair_by_name(tmp_path, first, second, other):
    own, partner, _ = files(tmp_path, first, second, other)
    assert partner_of(own, tmp_path / "b") == partner


def test_a_missing_or_doubtful_partner_is_named_and_a_new_one_found(tmp_path):
    own, _ = files(tmp_path, "a/t1", "b/t2")
    with pytest.raises(hsi.HsiError, match=r"no scan of the second camera for t1.*t2"):
        partner_of(own, tmp_path / "b")
    assert files(tmp_path, "b/x/t1") == [partner_of(own, tmp_path / "b")]
    files(tmp_path, "c/x/t1", "c/y/t1")
    with pytest.raises(hsi.HsiError, match="Several scans"):
        partner_of(own, tmp_path / "c")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return two_folders(tmp_path_factory.mktemp("rig"))


@pytest.fixture(scope="module")
def table(folders):
    return hsi.extract(
        folders[0], None, RECIPE, opener=partial(hsi.open_pair, fuse_with=folders[1])
    )


def test_folders_are_extracted_and_classified_in_pairs(folders, table, tmp_path):
    vnir, swir = folders
    assert set(table["band_camera"].values) == {1, 2}
    model, opener = hsi.train(RECIPE, table), partial(hsi.open_pair, fuse_with=swir)
    result = hsi.classify(model, vnir, tmp_path, opener=opener)
    assert not result.failures
    assert result.cubes[0].check.saturated is not None
    found, truth = (
        hsi.open_map(tmp_path / "tray1_VNIR.tif"),
        hsi.open_map(vnir / "tray1_VNIR_labels.tif"),
    )
    assert (found.values == truth.values).mean() > 0.95
    assert all(cube.resumed for cube in hsi.classify(model, vnir, tmp_path, opener=opener).cubes)
    alone = hsi.classify(model, vnir, tmp_path / "alone")
    assert "2 cameras fused" in alone.failures["tray1_VNIR"]


@pytest.mark.parametrize(
    "slots",
    [
        {},
        {"mask": None, "cleanup": None},
        {"classifier": {"name": "svm", "kernel": "linear"}},
        {"pixel_steps": ["savgol", "snv"]},
        {"pixel_steps": ["savgol", {"name": "snv", "per_camera": True}], "mask": None},
        {"pixel_steps": ["snv"], "mask": None, "cleanup": None},
    ],
    ids=str,
)
def test_scoring_each_camera_on_its_own_grid_changes_nothing(folders, table, slots):
    model = hsi.train(RECIPE.replace(**slots), table[::4].drop_attrs(deep=False))
    first, second = (hsi.open_scan(next(folder.glob("tray2*R.hdr"))).load() for folder in folders)
    second = (1.2 * second + 0.03)[:, 3:].assign_attrs(kind="reflectance")
    second[:, 10, 5:9] = second[30, 40:44, 20:30] = first[:, 50, 50] = np.nan
    first[:, 20:26, 20:26] = 0.5 + 0.01 * first[:, 20:26, 20:26]  # nearly flat, as a panel is
    fused = hsi.fuse(first, second)
    assert scored_by_camera(fused, CubeMaps(model, fused).scorer)[0] is not fused
    for cube in (fused, fused[:, 10:70, 5:]):
        lazy, loaded = model.probabilities(cube), model.probabilities(cube.compute())
        np.testing.assert_allclose(lazy, loaded, atol=2e-3)


def test_a_scan_of_the_second_camera_is_not_taken_for_the_first(folders):
    with pytest.raises(hsi.HsiError, match="itself a scan of the second camera"):
        hsi.open_pair(folders[1] / "tray1_SWIR.hdr", folders[0].parent)
