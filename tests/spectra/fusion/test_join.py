"""Nothing smooths or differentiates across the join, wherever the data have been since."""

import numpy as np
import pytest
from scipy.signal import savgol_filter
from support.data import cube_of, leaf_table

import napari_hsi as hsi
from napari_hsi.core.axis import Axis
from napari_hsi.spectra.steps import Step

CAMERA = np.repeat([1, 2], [31, 30])
LOW, HIGH = slice(0, 31), slice(31, 61)
TABLE = leaf_table().assign_coords(band_camera=("wavelength", CAMERA))
STEPPED = TABLE.copy(data=TABLE.values * np.where(CAMERA == 2, 1.5, 1).astype("f4"))
STEPS = [
    *({"name": "savgol", "deriv": deriv} for deriv in (0, 1, 2)),
    {"name": "difference"},
    {"name": "bin", "size": 4},
    {"name": "resample", "wavelengths": [690, 704, 706, 720]},
    {"name": "resample", "wavelengths": [690, 704, 706, 720], "fwhm": 40},
    *(
        {"name": name, "per_camera": True}
        for name in ("snv", "msc", "emsc", "detrend", "continuum-removal")
    ),
]


@pytest.mark.parametrize("given", STEPS, ids=str)
def test_a_step_gives_what_each_camera_gives_alone(given):
    step = Step.from_dict(given)
    result = STEPPED.hsi.apply([step]).hsi.drop_bad_bands()
    for number, bands in enumerate([LOW, HIGH], start=1):
        own = result[:, result.band_camera == number]
        if "wavelengths" in given:
            step = Step.from_dict(given | {"wavelengths": own.wavelength.values})
        alone = STEPPED[:, bands].drop_vars("band_camera").hsi.apply([step])
        np.testing.assert_allclose(own, alone, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", ["snv", "msc", "detrend"])
def test_a_camera_that_is_left_with_one_band_keeps_it_as_it_is(name):
    result = TABLE[:, :32].hsi.apply([Step.from_dict({"name": name, "per_camera": True})])
    np.testing.assert_allclose(result[:, 31], TABLE[:, 31])
    assert not np.allclose(result[:, 30], TABLE[:, 30])


def test_snv_takes_the_whole_spectrum_unless_told_otherwise():
    plain = STEPPED.drop_vars("band_camera").hsi.snv()
    np.testing.assert_array_equal(STEPPED.hsi.snv(), plain)
    assert plain.attrs["steps"] == '[{"name": "snv"}]'


@pytest.mark.parametrize("bands", [None, {"wavelengths": [500, 700, 710, 900]}])
def test_no_feature_is_a_difference_across_the_join(bands):
    model = hsi.train(hsi.Recipe(bands=bands, features="differences", classifier="lda"), TABLE)
    assert model.predictor.n_features == (59 if bands is None else 2)
    shifted = TABLE.copy(data=TABLE.values + np.float32(0.1) * (CAMERA == 2))
    np.testing.assert_allclose(model.probabilities(shifted), model.probabilities(TABLE), atol=1e-3)


def test_the_members_of_a_committee_keep_to_the_join(tmp_path):
    committee = {"name": "committee", "members": ["savgol(deriv=1) > lda", "difference > lda"]}
    model = hsi.load_model(hsi.train(committee, TABLE).save(tmp_path / "m.hsi"))
    shifted = TABLE.copy(data=TABLE.values + np.float32(0.1) * (CAMERA == 2))
    np.testing.assert_allclose(model.probabilities(shifted), model.probabilities(TABLE), atol=1e-3)


def test_channel_scaling_can_give_each_camera_its_own_spread():
    scaling = {"name": "channel", "by": "", "per_camera": True}
    model = hsi.train(hsi.Recipe(scaling=scaling, classifier="lda"), STEPPED)
    spreads = [STEPPED.values[:, bands].std(axis=0).max() for bands in (LOW, HIGH)]
    np.testing.assert_allclose(model.preparation.scale[1], np.repeat(spreads, [31, 30]), 1e-4)


@pytest.mark.parametrize("name", ["a.hdr", "a.tif", "a.nc", "a.zarr", "by xarray.nc"])
def test_the_join_survives_slicing_and_saving_a_cube(tmp_path, name):
    cube = cube_of(STEPPED.values.T.reshape(61, 10, 12), inputs="[]")
    cube = cube.assign_coords(band_camera=("wavelength", CAMERA))[5:, 2:]
    if "xarray" in name:
        cube.to_netcdf(tmp_path / name, engine="h5netcdf")
    else:
        hsi.save_cube(cube, tmp_path / name)
    parts = [savgol_filter(part, 13, 3, axis=0) for part in np.split(cube.values, [26])]
    smoothed = hsi.as_cube(hsi.open_cube(tmp_path / name)).hsi.savgol()
    np.testing.assert_allclose(smoothed, np.concatenate(parts), atol=1e-5)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_the_join_survives_saving_a_table(tmp_path, name):
    table = TABLE.assign_coords(camera=("sample", ["FX10"] * 120)).hsi.bin(2)
    opened = hsi.open_table(hsi.save_table(table, tmp_path / name))
    assert Axis.of(opened).segments() == [slice(0, 16), slice(16, 31)]
    assert opened["camera"].values[0] == "FX10"


def test_a_saved_model_says_what_it_needs(tmp_path):
    model = hsi.load_model(hsi.train("lda", TABLE).save(tmp_path / "m.hsi"))
    with pytest.raises(hsi.HsiError, match=r"2 cameras fused \(400-700 nm and 710-1000 nm\).*fuse"):
        model.predict(leaf_table()[:, :35])
    moved = TABLE.assign_coords(wavelength=TABLE.wavelength - 3 * (np.arange(61) == 30))
    moved = moved.assign_coords(band_camera=("wavelength", np.repeat([1, 2], [30, 31])))
    with pytest.raises(hsi.HsiError, match="join_at=705"):
        model.predict(moved)


def test_a_bad_band_at_the_join_is_filled_in_from_its_own_camera():
    model = hsi.train("lda", STEPPED)
    bad = STEPPED.assign_coords(good_band=("wavelength", np.arange(61) != 30))
    filled = STEPPED.copy()
    filled.values[:, 30] = filled.values[:, 29]
    np.testing.assert_allclose(model.probabilities(bad), model.probabilities(filled), atol=1e-4)


def test_cameras_are_compared_on_the_same_folds():
    # The classes differ below 560 nm only.
    recipe = hsi.Recipe(pixel_steps=["savgol", "snv"], classifier="lda")
    result = hsi.compare(hsi.candidates.cameras(recipe), TABLE.hsi.savgol())
    scores = result.table["f1_macro"]
    assert min(scores["VNIR"], scores["both"]) > 0.95 > 0.6 > scores["SWIR"]
    for name, bands in [("VNIR", LOW), ("SWIR", HIGH)]:
        alone = hsi.evaluate(recipe, leaf_table()[:, bands])
        np.testing.assert_array_equal(result.evaluations[name].predicted, alone.predicted)
    unfused = hsi.compare(hsi.candidates.cameras("lda"), leaf_table())
    assert "no camera 2" in unfused.failures["SWIR"]
