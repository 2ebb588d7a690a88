import tomllib

import numpy as np
import pytest
import tomli_w
from sklearn.cluster import KMeans
from support.imports import loaded_by
from support.paths import MAIZE_KERNEL
from support.recording import recording_cube
from support.shapes import SWIR, VNIR, ellipse, leaf, scene

from napari_hsi.core.errors import DataError, RecipeError, WavelengthError
from napari_hsi.io.cubes import open_cube
from napari_hsi.regions.masks import (
    BrightnessMask,
    IndexMask,
    KMeansMask,
    Mask,
    SpectralAngleMask,
    make_mask,
    mask_from_examples,
)
from napari_hsi.regions.objects import find_objects
from napari_hsi.spectra.calibration import calibrate

PLANT = ellipse((80, 70), (35, 30), (25, 12), 0.4)
SLOPE = np.linspace(0.6, 1.2, 70)
DRAWN = {"lasso", "similar"}  # these need a selection, and have tests of their own
every_mask = pytest.mark.parametrize("name", sorted(Mask.kinds().keys() - DRAWN))


@every_mask
def test_finds_the_plant_lazily_whatever_the_chunks(name):
    cube = scene(PLANT, light=SLOPE)
    for given in (cube, cube.chunk(y=17, x=40), cube.transpose("y", "x", "wavelength")):
        mask = make_mask(given, name)
        assert mask.chunks and mask.dtype == bool and "note" not in mask.attrs
        np.testing.assert_array_equal(mask, PLANT)


@every_mask
def test_no_data_is_background_and_bad_bands_are_unused(name):
    cube = scene(PLANT).assign_coords(good_band=("wavelength", np.arange(61) % 20 != 3))
    cube[3], cube[23] = np.nan, 1e6 * ~PLANT
    cube[:, 35, 30], cube[:, 2, 2] = np.nan, np.inf
    expected = PLANT.copy()
    expected[35, 30] = False
    np.testing.assert_array_equal(make_mask(cube, name), expected)


@every_mask
@pytest.mark.parametrize("light", [1.0, SLOPE, 0.0], ids=["even", "uneven", "dark"])
def test_an_empty_scene_gives_an_empty_mask_and_says_why(name, light):
    mask = make_mask(scene(np.zeros(PLANT.shape), light=light), name)
    assert not mask.any()
    assert "no split" in mask.attrs["note"]


@every_mask
def test_a_scene_of_only_plant_is_all_kept(name):
    assert make_mask(scene(np.ones(PLANT.shape), light=SLOPE), name).all()


@every_mask
@pytest.mark.parametrize("value", [0, 0.3, np.nan])
def test_a_blank_cube_gives_an_empty_mask(name, value):
    assert not make_mask(scene(PLANT) * 0 + value, name).any()


@every_mask
def test_a_seedling_too_small_for_the_sample_is_found(name):
    plant = np.zeros((200, 200), bool)
    plant[50:53, 60:64] = True
    np.testing.assert_array_equal(make_mask(scene(plant), name), plant)


def test_without_wavelengths_one_population_is_empty():
    assert not make_mask(scene(np.ones((40, 40))).drop_vars("wavelength"), "k-means").any()
    np.testing.assert_array_equal(make_mask(scene(PLANT).drop_vars("wavelength"), "lvq"), PLANT)


def test_two_means_equals_scikit_learn_on_mixed_pixels():
    cube = scene(np.clip(np.random.default_rng(0).normal(PLANT[:60, :60], 0.2), 0, 1))
    fit = KMeans(2, tol=0, random_state=0).fit(cube.values.reshape(61, -1).T)
    theirs = fit.labels_ == fit.cluster_centers_.mean(axis=1).argmax()
    assert (make_mask(cube, KMeansMask(plant="brighter")).values.ravel() != theirs).sum() <= 3


@pytest.mark.parametrize("plant", ["auto", "darker", "more-variable", "index"])
def test_a_plant_on_white_paper(plant):
    cube = scene(PLANT, background=lambda nm: 0.9 + 0 * nm)
    np.testing.assert_array_equal(make_mask(cube, KMeansMask(plant=plant)), PLANT)
    np.testing.assert_array_equal(make_mask(cube, KMeansMask(plant="brighter")), ~PLANT)
    np.testing.assert_array_equal(make_mask(cube, BrightnessMask(keep="below")), PLANT)


@pytest.mark.parametrize("clusters", [3, 4])
@pytest.mark.parametrize("plant", ["auto", "brighter", "index"])
def test_shaded_leaves_are_plant_too(clusters, plant):
    cube = scene(PLANT, light=np.where(PLANT & (np.arange(70) < 28), 0.45, 1))
    np.testing.assert_array_equal(make_mask(cube, KMeansMask(plant, clusters=clusters)), PLANT)


def test_a_fixed_index_reads_only_its_bands_and_only_when_asked():
    values = scene(PLANT, noise=0.02).values
    formula = "(R825 - R622.5) / (R825 + R622.5)"
    cube, source = recording_cube(values, VNIR)
    mask = make_mask(cube, IndexMask(formula, 0.75))
    assert not source.bands_read
    np.testing.assert_array_equal(
        mask, (values[50] - values[23]) / (values[50] + values[23]) > 0.75
    )
    assert source.bands_read == {23, 50}


def test_the_wetter_cluster_is_plant_in_swir():
    mask = make_mask(scene(PLANT, SWIR, noise=0.001), IndexMask("NDWI", "k-means"))
    np.testing.assert_array_equal(mask, PLANT)


def test_spectral_angle_equals_the_spectral_package():
    import spectral

    cube = scene(np.random.default_rng(0).random((30, 30)))
    angles = spectral.spectral_angles(cube.values.transpose(1, 2, 0), leaf(VNIR)[None])[..., 0]
    mask = make_mask(cube, SpectralAngleMask(leaf(VNIR), threshold=0.2))
    np.testing.assert_array_equal(mask, angles < 0.2)


def test_a_reference_from_another_instrument_is_interpolated():
    fine = np.linspace(500, 1000, 400)
    mask = SpectralAngleMask(leaf(fine), fine, 0.1)
    np.testing.assert_array_equal(make_mask(scene(PLANT), mask), PLANT)
    with pytest.raises(WavelengthError, match="500-1000 nm"):
        make_mask(scene(PLANT, SWIR), mask)


@pytest.mark.parametrize("drop", [[], ["wavelength"]])
def test_painted_examples_survive_toml_and_mask_another_cube(drop):
    cube, strokes = scene(PLANT).drop_vars(drop), np.indices(PLANT.shape)[0] == 35
    learned = mask_from_examples(cube, ~PLANT & strokes, PLANT & strokes)
    loaded = Mask.from_dict(tomllib.loads(tomli_w.dumps(learned.to_dict())))
    assert loaded == learned
    np.testing.assert_array_equal(make_mask(scene(PLANT.T, seed=1), loaded), ~PLANT.T)
    with pytest.raises(DataError, match="No background pixel"):
        mask_from_examples(cube, PLANT, PLANT & False)


def test_prototypes_of_reflectance_refuse_counts():
    cube = scene(PLANT).assign_attrs(kind="reflectance")
    counts = (cube * 4000).astype(np.int16).assign_attrs(kind="counts")
    with pytest.raises(DataError, match="made on reflectance"):
        make_mask(counts, mask_from_examples(cube, PLANT, ~PLANT))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("kmeans", "Did you mean 'k-means'"),
        ({"name": "index", "threshold": "high"}, "a number or"),
        ({"name": "k-means", "clusters": 1}, "at least 2"),
        ({"name": "lvq", "plant_spectra": [[1, 2]]}, "both"),
        ({"name": "spectral-angle", "reference": [1, 2], "wavelengths": [500]}, "equally long"),
    ],
)
def test_bad_settings_are_explained(given, message):
    with pytest.raises(RecipeError, match=message):
        make_mask(scene(PLANT), given)


def test_settings_import_no_heavy_library():
    loaded = loaded_by("from napari_hsi.regions import masks, objects, context, cleanup")
    assert not loaded & {"sklearn", "numba", "skimage", "scipy.ndimage"}


@pytest.mark.parametrize("name", ["brightness", "k-means", "x-means", "lvq"])
def test_a_real_maize_kernel_is_one_object(real_data, name):
    folder = real_data / "corn-kernel"
    cube = calibrate(
        open_cube(real_data / MAIZE_KERNEL),
        white=folder / "white_reference_crop.hdr",
        dark=folder / "dark_reference_crop.hdr",
    )
    mask = make_mask(cube, name).values
    assert 0.4 < mask.mean() < 0.65
    assert mask[15, 21] and not mask[0, 0] and find_objects(mask).max() == 1
