import numpy as np
import pytest
from scipy.signal import savgol_filter
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from support.data import WAVELENGTHS, cube_of, leaf_scene, leaf_table, table_of, write_envi
from support.recording import record_bands_of_files

import napari_hsi as hsi

RECIPE = hsi.Recipe.load("cuscuta").replace(classifier="lda")
CUBE, LABELS = leaf_scene(values=(2, 5, 300))
CLASSIFIERS = [
    "lda",
    "pls-da",
    "logistic",
    "svm",
    "tree",
    "random-forest",
    "lightgbm",
    "xgboost",
    "neural-network",
]


@pytest.fixture(scope="module")
def model():
    return hsi.train(RECIPE, hsi.extract(CUBE, LABELS, RECIPE, names={2: "host"}))


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_map_table_probabilities_and_file_agree(classifier, tmp_path, nothing_computed):
    recipe = RECIPE.replace(classifier=classifier, decision={"calibrate": False})
    model = hsi.train(recipe, hsi.extract(CUBE, LABELS, recipe))
    other = leaf_scene(seed=1)[0]
    with nothing_computed():
        lazy, probabilities = model.predict(other), model.probabilities(other)
    classes, plant = lazy.values, LABELS > 0
    assert (classes == LABELS)[plant].mean() > 0.9
    assert not classes[~plant].any()
    np.testing.assert_array_equal(model.predict(table_of(other.values[:, plant].T)), classes[plant])
    np.testing.assert_array_equal(
        model.classes[probabilities.values[:, plant].argmax(0)], classes[plant]
    )
    np.testing.assert_allclose(
        probabilities.sum("class", skipna=False), np.where(plant, 1, np.nan), atol=1e-5
    )
    reloaded = hsi.load_model(model.save(tmp_path / "model.hsi"))
    np.testing.assert_array_equal(reloaded.predict(other), classes)
    assert reloaded.recipe == model.recipe


def test_the_whole_path_equals_scipy_and_scikit_learn():
    cube, labels = leaf_scene(effect=0.008)
    recipe = RECIPE.replace(classifier={"name": "svm", "kernel": "rbf", "C": 10})
    ours = hsi.train(recipe, hsi.extract(cube, labels, recipe))
    other = leaf_scene(seed=1, effect=0.008)[0]
    rows, new = (savgol_filter(c.values.reshape(61, -1).T, 13, 3) for c in (cube, other))
    keep, new_keep = ((r[:, 43] - r[:, 22]) / (r[:, 43] + r[:, 22]) > 0.75 for r in (rows, new))
    theirs = make_pipeline(MinMaxScaler(), SVC(C=10)).fit(rows[keep], labels.ravel()[keep])
    expected = np.where(new_keep, theirs.predict(new), 0)
    assert (expected != labels.ravel()).any()
    assert (ours.predict(other).values.ravel() == expected).mean() > 0.997


def test_any_layout_or_alteration_gives_the_same_map(model, tmp_path):
    cubes = [
        CUBE.chunk({"wavelength": 9, "y": 7}) * 1,
        CUBE.transpose("y", "x", "wavelength"),
        CUBE[::-1],
    ]
    for interleave in ("bil", "bip", "bsq"):
        path = write_envi(tmp_path / f"{interleave}.hdr", CUBE.values, interleave=interleave)
        cubes.append(hsi.open_cube(path, chunks={"y": 7, "x": 20}))
    for cube in cubes:
        np.testing.assert_array_equal(model.predict(cube), LABELS)
    np.testing.assert_array_equal(model.predict(cubes[-1][:, 3::2, 5:]), LABELS[3::2, 5:])
    assert hsi.Legend.of(model.predict(CUBE)).name_of == {2: "host", 5: "5", 300: "300"}


def test_steps_are_neither_repeated_nor_skipped(model):
    smooth = CUBE.hsi.savgol(13, 3)
    for data in (smooth, smooth.compute()):
        np.testing.assert_allclose(model.probabilities(data), model.probabilities(CUBE), atol=1e-3)
    with pytest.raises(hsi.HsiError, match="been through snv"):
        model.predict(CUBE.hsi.snv())
    table = leaf_table()
    from_processed = hsi.train(RECIPE, table.hsi.crop(420, 950).hsi.savgol(13, 3).hsi.snv()[:, 2:])
    assert [step.name for step in from_processed.recipe.steps] == ["savgol", "snv", "keep-bands"]
    assert (from_processed.predict(table) == table.label).all()
    with pytest.raises(hsi.HsiError, match="already been through"):
        hsi.train(RECIPE, table.hsi.savgol(5, 2))


def test_no_data_is_class_0_and_spoils_no_neighbour(model):
    values, expected = CUBE.values.copy(), LABELS.copy()
    values[:, 4, 4], values[5, 6, 6], values[50, 7, 7] = np.nan, np.nan, np.inf
    expected[[4, 6, 7], [4, 6, 7]] = 0
    np.testing.assert_array_equal(model.predict(cube_of(values)), expected)


def test_dead_bands_are_neither_needed_nor_used(model):
    dead = CUBE.where(CUBE.wavelength != 900)
    trained = hsi.train(RECIPE, hsi.extract(dead, LABELS, RECIPE))
    assert 900 not in trained.needed_wavelengths
    np.testing.assert_array_equal(trained.predict(dead), LABELS)
    np.testing.assert_array_equal(
        model.predict(dead.assign_coords(good_band=dead.wavelength != 900)), LABELS
    )
    with pytest.raises(hsi.HsiError, match="bad band"):
        model.predict(CUBE.assign_coords(good_band=CUBE.wavelength < 900))


def test_other_wavelengths_or_values_are_refused(model):
    shifted = CUBE.assign_coords(wavelength=WAVELENGTHS + 3)
    with pytest.raises(hsi.HsiError, match=r"other wavelengths.*resample"):
        model.predict(shifted)
    assert (model.predict(shifted.hsi.resample(model.wavelengths)) == LABELS).mean() > 0.95
    with pytest.raises(hsi.HsiError, match=r"reflectance.*counts.*Calibrate"):
        model.predict((CUBE * 4000).astype("u2").assign_attrs(kind="counts"))
    with pytest.raises(hsi.HsiError, match="counts, percent or reflectance"):
        model.predict((CUBE * 100).drop_attrs()).compute()


def test_a_model_of_selected_bands_reads_only_those(tmp_path, monkeypatch):
    recipe = hsi.Recipe(bands={"wavelengths": [460, 500, 540]}, classifier="lda")
    model = hsi.train(recipe, hsi.extract(CUBE, LABELS, recipe))
    scan = hsi.open_cube(write_envi(tmp_path / "scan.hdr", CUBE.values))
    read = record_bands_of_files(monkeypatch)
    found = model.predict(scan).values
    assert read == {6, 10, 14}
    np.testing.assert_array_equal(model.predict(CUBE.sel(wavelength=[460, 500, 540])), found)


@pytest.mark.parametrize(
    "classes", [["rust", "=ok", "ünk"], [0, 1, 2], [-1, 0, 70000], [0.5, 1.5, 2.5]]
)
def test_labels_come_back_as_given(classes, tmp_path):
    table = leaf_table()
    table = table.assign_coords(label=("sample", np.array(classes)[table.label.values - 1]))
    model = hsi.load_model(hsi.train(RECIPE, table).save(tmp_path / "m.hsi"))
    assert model.predict(table).values.tolist() == table.label.values.tolist()
    assert model.legend.values == (1, 2, 3)


def test_verdicts_by_share_of_pixels_and_by_object(model):
    verdicts = model.verdicts(CUBE)
    assert verdicts["verdict"].tolist() == ["host", "5", "300"] * 2
    assert verdicts["area"].tolist() == [64] * 6
    assert verdicts["share(host)"].tolist() == [1, 0, 0] * 2
    assert "probability" not in verdicts
    recipe = RECIPE.replace(unit="object", spectrum_steps=["snv"])
    scenes = [leaf_scene(seed, (2, 5, 300)) for seed in range(1, 4)]
    by_object = hsi.train(recipe, hsi.extract(*map(list, zip(*scenes, strict=True)), recipe))
    np.testing.assert_array_equal(by_object.predict(CUBE), LABELS)
    verdicts = by_object.verdicts(CUBE)
    assert verdicts["verdict"].tolist() == ["2", "5", "300"] * 2
    np.testing.assert_allclose(verdicts[["p(2)", "p(5)", "p(300)"]].sum(axis=1), 1, atol=1e-5)
    for either in (model, by_object):
        assert either.verdicts(CUBE[:, :2]).empty
        assert not either.predict(CUBE[:, :2]).any()


def test_regression_gives_values_and_maps(tmp_path):
    table = leaf_table()
    table = table.assign_coords(label=100 * table.sel(wavelength=900, drop=True))
    model = hsi.load_model(
        hsi.train(RECIPE.replace(classifier="pls"), table).save(tmp_path / "m.hsi")
    )
    expected = np.where(LABELS > 0, 100 * CUBE.sel(wavelength=900), np.nan)
    np.testing.assert_allclose(model.predict(CUBE), expected, atol=2.5)
    assert hsi.evaluate(model.recipe, table).scores["r2"] > 0.95


def test_any_scikit_learn_estimator_or_transformer(tmp_path):
    table, estimator = leaf_table(), make_pipeline(PCA(4), KNeighborsClassifier(3))
    model = hsi.train(estimator, table)
    rows = CUBE.values.reshape(61, -1).T
    expected = estimator.fit(table.values, table.label).predict(rows)
    np.testing.assert_array_equal(model.predict(CUBE).values.ravel(), expected)
    np.testing.assert_allclose(
        CUBE.hsi.transform(estimator[0]).values.reshape(4, -1).T,
        estimator[0].transform(rows),
        atol=1e-5,
    )
    model.save(tmp_path / "m.hsi")
    with pytest.raises(hsi.HsiError, match="trusted=") as refusal:
        hsi.load_model(tmp_path / "m.hsi")
    types = str(refusal.value).split("trusted=")[1].split("'")[1::2]
    np.testing.assert_array_equal(
        hsi.load_model(tmp_path / "m.hsi", trusted=types).predict(CUBE).values.ravel(), expected
    )


def test_counts_that_do_not_say_so_cannot_hide_behind_an_empty_mask(model):
    with pytest.raises(hsi.HsiError, match="counts, percent or reflectance"):
        model.predict((CUBE * 2000 + 500).drop_attrs()).compute()


def test_without_wavelengths_bands_are_matched_by_number():
    table = leaf_table().drop_vars("wavelength").assign_coords(band=("wavelength", range(1, 62)))
    model = hsi.train(hsi.Recipe(classifier="lda"), table[:, :30])
    assert (model.predict(table[:, 29::-1]) == table.label).all()
    with pytest.raises(hsi.HsiError, match="from number 31"):
        model.predict(table[:, 30:60])


def test_a_comparison_of_a_map_has_no_class_names(model):
    assert hsi.Legend.of(model.predict(CUBE) == 5) is None
