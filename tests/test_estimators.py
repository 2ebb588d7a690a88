import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from chemotools.scatter import MultiplicativeScatterCorrection
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.paths import SAMPLE_DATA

import napari_hsi as hsi
from napari_hsi.estimators import RecipeClassifier, RecipeRegressor, StepTransformer


@pytest.fixture(scope="module")
def trays():
    return hsi.open_table(SAMPLE_DATA / "spectra.csv", group="tray")


def rounding(estimator):
    if getattr(estimator, "recipe", None) != "svr":
        return {}
    why = "kernels run in float32, where the last digit depends on a row's position in the batch"
    return {f"check_methods_{what}_invariance": why for what in ("sample_order", "subset")}


# The checks use two or three bands, which is too few for a filter's window.
@parametrize_with_checks(
    [
        RecipeClassifier("lda"),
        RecipeClassifier(hsi.Recipe(scaling="standard", classifier="svm")),
        RecipeRegressor("pls"),
        RecipeRegressor("svr"),
        StepTransformer("msc"),
        StepTransformer(["snv"]),
        StepTransformer([hsi.steps.Detrend(order=0)]),
    ],
    expected_failed_checks=rounding,
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check is skipped
    check(estimator)


def test_cross_val_predict_gives_what_evaluate_gives(myrtle_rust):
    recipe = hsi.Recipe(pixel_steps=[{"name": "savgol", "deriv": 1}, "msc"], classifier="lda")
    table = myrtle_rust[:, ::10]
    classifier = RecipeClassifier(recipe, wavelengths=table["wavelength"].values)
    X, y, groups = table.values, table["label"].values, table["group"].values
    ours = hsi.evaluate(recipe, table, folds=GroupKFold(3)).predictions.sort_index()
    theirs = cross_val_predict(classifier, X, y, groups=groups, cv=GroupKFold(3))
    np.testing.assert_array_equal(theirs, ours["predicted"])


def test_a_search_inside_the_recipe_equals_one_of_scikit_learns_pls(trays):
    X, y, sizes = trays.values.astype(float), trays.hsi.index("NDVI").values, [2, 5, 9]
    ours = GridSearchCV(RecipeRegressor("pls"), {"recipe__classifier__n_components": sizes}, cv=3)
    theirs = GridSearchCV(PLSRegression(), {"n_components": sizes}, cv=3)
    scores = [search.fit(X, y).cv_results_["mean_test_score"] for search in (ours, theirs)]
    np.testing.assert_allclose(*scores, atol=1e-3)


def test_steps_learn_from_the_training_rows_alone(grape_berries):
    X = grape_berries.values.astype(float)
    ours = StepTransformer(["savgol", "msc"]).fit(X[:100]).transform(X[100:])
    smooth = savgol_filter(X, 13, 3)
    theirs = MultiplicativeScatterCorrection().fit(smooth[:100]).transform(smooth[100:])
    np.testing.assert_allclose(ours, theirs, atol=1e-5 * theirs.max())


def test_wavelengths_pass_down_a_pipeline_in_headers(trays):
    frame = pd.DataFrame(trays.values, columns=[f"{nm} nm" for nm in trays["wavelength"].values])
    steps = StepTransformer(hsi.steps.Crop(500, 900)).set_output(transform="pandas")
    pipeline = make_pipeline(steps, RecipeClassifier("lda")).fit(
        frame.iloc[:, ::-1], trays["label"]
    )
    np.testing.assert_array_equal(
        pipeline[-1].model_.wavelengths, trays.hsi.crop(500, 900).wavelength
    )
    cube = hsi.open_scan(SAMPLE_DATA / "tray_01.hdr")
    assert hsi.Legend.of(pipeline[-1].model_.predict(cube)).names == tuple(pipeline.classes_)


@pytest.mark.parametrize("way", ["params", "routing", "table"])
def test_groups_reach_the_recipes_own_search(way, trays, monkeypatch):
    from napari_hsi.learn.auto import search

    seen = []

    def choose(recipe, samples, *args, **kwargs):
        seen.append(sorted(set(samples.column("group"))))
        return recipe.replace(classifier="lda"), ""

    monkeypatch.setattr(search, "choose_recipe", choose)
    groups, X = trays["group"].values, trays if way == "table" else trays.values
    given = {"params": {"groups": groups}} if way != "table" else {}
    given |= {"groups": groups} if way != "routing" else {}
    with sklearn.config_context(enable_metadata_routing=way == "routing"):
        cross_val_predict(RecipeClassifier(), X, trays["label"].values, cv=GroupKFold(4), **given)
    assert sorted(seen) == sorted(sorted(set(groups) - {one}) for one in set(groups))


def test_the_positive_class_is_named_by_its_label(trays):
    y = (trays["label"] == "dodder C").values.astype(int)
    recipe = hsi.Recipe(classifier="lda", decision={"positive": "1", "threshold": 0.001})
    classifier = RecipeClassifier(recipe).fit(trays, y)
    np.testing.assert_array_equal(
        classifier.predict(trays), classifier.predict_proba(trays)[:, 1] >= 0.001
    )


def test_a_row_without_values_gets_no_made_up_class(trays):
    classifier, X = RecipeClassifier("lda").fit(trays, trays["label"]), trays.copy()
    X[4] = np.nan
    with pytest.raises(hsi.DataError, match="row 5"):
        classifier.predict(X)
    assert np.isnan(classifier.predict_proba(X)[4]).all()


def test_importing_the_package_leaves_scikit_learn_alone():
    code = "import sys, napari_hsi; napari_hsi.load_model; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
