import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import f1_score, root_mean_squared_error
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from support.data import leaf_scene, leaf_table
from support.progress import cancel_at

import napari_hsi as hsi

OBJECTS = hsi.Recipe(
    mask="k-means", unit="object", pixel_steps=["snv"], scaling="standard", classifier="lda"
)


def folds_of(evaluation):
    return [(fold.train, fold.test) for fold in evaluation.split]


def held_out_groups(evaluation):
    return evaluation.predictions.groupby("fold")["group"].agg(frozenset).to_dict()


def extractor(count=4, calls=None):
    cubes, labels = zip(*(leaf_scene(seed) for seed in range(count)), strict=True)

    def extract(recipe):
        if calls is not None:
            calls.append(recipe)
        groups = list("abcd"[:count]) if count > 1 else None
        return hsi.extract(list(cubes), list(labels), recipe, group=groups)

    return extract


def test_each_candidate_scores_as_it_does_alone():
    table = leaf_table(effect=0.004)
    result = hsi.compare(["lda", {"name": "svm", "C": 100}], table)
    assert list(result.table.index) == ["lda", "svm(C=100)", "(majority class)"]
    for name, evaluation in result.evaluations.items():
        alone = hsi.evaluate(evaluation.recipe, table)
        row, folds = result.table.loc[name], alone.fold_scores["f1_macro"]
        assert np.array_equal(alone.predicted, evaluation.predicted)
        assert [row["f1_macro"], row["mean"], row["sd"]] == [
            alone.scores["f1_macro"],
            folds.mean(),
            folds.std(),
        ]
        assert row["predict_us"] > 0
    assert result.best == result.table["f1_macro"].idxmax()
    assert result.fold_scores("accuracy").shape == (5, 2)


def test_folds_are_identical_whatever_the_seeds():
    recipes = {str(seed): hsi.Recipe(classifier="lda", seed=seed) for seed in (0, 7)}
    one, other = hsi.compare(recipes, leaf_table(groups=20)).evaluations.values()
    assert held_out_groups(one) == held_out_groups(other)


def test_baselines_equal_scikit_learns_dummies():
    table = leaf_table()
    labels = np.minimum(table.label.values, 2)
    result = hsi.compare("lda", table.assign_coords(label=("sample", labels)))
    expected = cross_val_predict(
        DummyClassifier(), table.values, labels, cv=folds_of(result.baseline)
    )
    assert result.table["f1_macro"].iloc[-1] == pytest.approx(
        f1_score(labels, expected, average="macro")
    )
    values = table.values[:, 50].astype(float)
    result = hsi.compare(["svr", "pls"], table.assign_coords(label=("sample", values)))
    expected = cross_val_predict(
        DummyRegressor(), table.values, values, cv=folds_of(result.baseline)
    )
    assert result.table.loc["(mean value)", "rmse"] == pytest.approx(
        root_mean_squared_error(values, expected)
    )
    assert result.best == result.table["rmse"].idxmin()


def test_a_failure_is_named_and_stops_nothing():
    wide = hsi.Recipe(pixel_steps=[{"name": "keep-bands", "wavelengths": [2000]}], classifier="lda")
    recipes = {"wide": wide, "own": KNeighborsClassifier(5000), "lda": "lda"}
    result = hsi.compare(recipes, leaf_table())
    assert list(result.evaluations) == ["lda"]
    assert "n_neighbors" in result.table.loc["own", "problem"]
    assert "Failed: wide, own." in result.summary()
    with pytest.raises(hsi.HsiError):
        hsi.compare([wide], leaf_table())


def test_cancelling_is_no_failure():
    with pytest.raises(hsi.CancelledError):
        hsi.compare(["lda", "pls-da"], leaf_table(), progress=cancel_at(1))


def test_screening_draws_a_new_share_for_each_repeat():
    table = leaf_table(n=900, groups=10)
    result = hsi.compare(["lda", "pls-da"], table, share=0.1, repeats=3)
    lda, pls = result.evaluations.values()
    assert np.array_equal(lda.indices, pls.indices)
    drawn = [set(lda.indices[lda.fold // 5 == repeat]) for repeat in range(3)]
    assert all(90 <= len(indices) <= 93 for indices in drawn)
    assert len(drawn[0] & drawn[1]) < 30
    for number, (train, test) in enumerate(folds_of(lda)):
        assert set(train) <= drawn[number // 5]
        assert not set(table.group.values[train]) & set(table.group.values[test])
    assert "on 10% of the samples, 3 repeats" in result.method


def test_recipes_extract_their_own_tables_and_hold_out_the_same_groups():
    calls = []
    recipes = {"pixels": "lda", "other": "pls-da", "objects": OBJECTS}
    result = hsi.compare(recipes, extractor(calls=calls), folds=2)
    assert len(calls) == 2
    assert list(result.table["samples"][:3]) == [1536, 1536, 24]
    pixels, _, objects = result.evaluations.values()
    assert held_out_groups(pixels) == held_out_groups(objects)
    assert any("different samples" in note for note in result.notes)


def test_other_samples_of_one_cube_cannot_share_folds():
    result = hsi.compare({"pixels": "lda", "objects": OBJECTS}, extractor(count=1), folds=2)
    assert "only named groups" in result.failures["objects"]


def test_the_pixel_stage_is_ablated_on_cubes_and_refused_on_their_means():
    stages, extract = hsi.candidates.ablation(OBJECTS), extractor()
    assert list(stages) == ["no preprocessing", "with pixel snv", "with standard scaling"]
    result = hsi.compare(stages, extract)
    assert [len(e.samples.history.steps) for e in result.evaluations.values()] == [0, 1, 1]
    on_means = hsi.compare(stages, extract(OBJECTS))
    assert list(on_means.failures) == ["no preprocessing"]
    assert "Compare on the cubes" in on_means.failures["no preprocessing"]


def test_the_feature_grid_has_a_cell_for_each_pair():
    candidates = hsi.candidates.feature_grid("stem-rust", classifiers=["svm", "lda"])
    assert candidates["signs / svm"].classifier.kernel == "linear"
    result = hsi.compare(candidates, leaf_table(), folds=2)
    grid = result.grid("accuracy")
    assert list(grid.index) == ["curve", "differences", "signs", "extrema"]
    assert list(grid.columns) == ["svm", "lda"]
    assert grid.loc["extrema", "lda"] == result.evaluations["extrema / lda"].scores["accuracy"]


@pytest.mark.parametrize(
    ("recipes", "options", "message"),
    [
        ([], {}, "Give 1 to"),
        (["lda", "pls"], {}, "some values"),
        (["lda"], {"share": 10}, "at most 1"),
        (["lda"], {"repeats": 0}, "repeats must be"),
        (["lda"], {"group": "tray"}, "no column 'tray'"),
    ],
)
def test_bad_requests_are_refused(recipes, options, message):
    with pytest.raises(hsi.HsiError, match=message):
        hsi.compare(recipes, leaf_table(), **options)


def test_reference_scores_on_myrtle_rust(myrtle_rust):
    scores = hsi.compare(["asparagus"], myrtle_rust).table["f1_macro"]
    assert scores["asparagus"] == pytest.approx(0.853, abs=0.01)
