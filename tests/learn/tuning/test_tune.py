import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support.data import leaf_table, table_of

import napari_hsi as hsi
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fit import svm_grid
from napari_hsi.learn.splits import make_folds

SVM = hsi.Recipe(scaling="standard", classifier="svm")
LDA = hsi.Recipe(classifier="lda")


def grid(recipe, table, space=None, **options):
    return hsi.tune(recipe, table, method="grid", space=space, **{"outer": False} | options)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_svm_grid_equals_grid_search_cv(classes):
    table = leaf_table(n=151, classes=classes, effect=0.01)
    space = {"C": [0.1, 1, 10, 1000], "gamma": ["scale", 0.05], "kernel": ["rbf", "poly", "linear"]}
    folds = [(fold.train, fold.test) for fold in make_folds(Dataset.of(table), folds=3)]
    peer = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()),
        {f"svc__{name}": values for name, values in space.items()},
        scoring="f1_macro",
        cv=folds,
    ).fit(table.values, table.label.values)
    found = grid(SVM, table, space, folds=3).trials["mean"]
    np.testing.assert_allclose(found, peer.cv_results_["mean_test_score"], atol=0.008)


def test_shared_kernels_give_what_separate_fits_give(monkeypatch):
    table = leaf_table(n=100, effect=0.01)
    space = {"C": [1, 30, 1e4], "kernel": ["rbf", "sigmoid"], "class_weight": [None, "balanced"]}
    shared = grid(SVM, table, space).trials
    monkeypatch.setattr(svm_grid, "MOST_SAMPLES", 0)
    np.testing.assert_allclose(shared["f1_macro"], grid(SVM, table, space).trials["f1_macro"])


@pytest.mark.parametrize("preset", ["stem-rust", "asparagus"])
def test_the_choosing_score_is_what_evaluate_gives(preset):
    table = leaf_table(effect=0.01)
    table = table.assign_coords(day=("sample", np.arange(120) // 3 % 2))
    result = grid(preset, table, {"C": [0.01, 3]})
    assert result.optimistic_score == result.trials["f1_macro"].max()
    assert result.optimistic_score == pytest.approx(
        hsi.evaluate(result.recipe, table).scores["f1_macro"]
    )
    assert "optimistic" in result.summary()
    assert result.evaluation is None


def test_mixed_batches_are_scaled_in_the_search_as_in_evaluation():
    table, day = leaf_table(effect=0.05), np.arange(120) // 30
    table = (table + 0.3 * np.random.default_rng(0).random((4, table.shape[1]))[day]).assign_coords(
        day=("sample", day), group=("sample", day)
    )
    recipe, scores = hsi.Recipe(scaling="channel", classifier="svm"), []
    for mixed in (False, True):
        result = grid(recipe, table, {"C": [0.1, 3]}, mixed_batch=mixed)
        scores.append(hsi.evaluate(result.recipe, table, mixed_batch=mixed).scores["f1_macro"])
        assert result.optimistic_score == pytest.approx(scores[-1])
    assert scores[1] > scores[0] + 0.1


def test_with_shuffled_labels_the_outer_score_is_at_chance():
    claimed, honest = [], []
    for seed in range(6):
        random = np.random.default_rng(seed)
        labels = random.permutation(60) % 2 + 1
        table = table_of(random.normal(size=(60, 8)), label=labels, group=np.arange(60) // 5)
        result = hsi.tune(SVM, table, method="grid", folds=3)
        claimed.append(result.optimistic_score)
        honest.append(result.evaluation.scores["f1_macro"])
    assert np.mean(honest) == pytest.approx(0.5, abs=0.06)
    assert np.mean(claimed) > np.mean(honest) + 0.03


def test_the_bayesian_search_is_seeded_silent_and_starts_from_the_recipe(capfd):
    recipe, table = hsi.Recipe(classifier={"name": "svm", "C": 0.001}), leaf_table(effect=0.03)
    one, two, other = (
        hsi.tune(recipe.replace(seed=seed), table, trials=10, outer=False) for seed in (0, 0, 1)
    )
    assert one.trials.equals(two.trials)
    assert not one.trials["C"].equals(other.trials["C"])
    assert one.trials["C"].iloc[0] == 0.001
    assert one.optimistic_score > one.trials["f1_macro"].iloc[0] + 0.2
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("method", ["bayesian", "grid"])
def test_cancelling(method):
    calls = []

    def cancel(*report):
        calls.append(report)
        if len(calls) > 4:
            raise hsi.CancelledError

    with pytest.raises(hsi.CancelledError):
        hsi.tune(SVM, leaf_table(), method=method, progress=cancel)


def test_regression_minimises_rmse():
    table = leaf_table()
    table = table.assign_coords(label=("sample", table.values[:, 1] - table.values[:, 4]))
    result = grid(hsi.Recipe(classifier="pls"), table, {"n_components": [1, 6]}, outer=True)
    assert result.parameters == {"n_components": 6}
    expected = hsi.evaluate(result.recipe, table).scores["rmse"]
    assert result.optimistic_score == pytest.approx(expected, rel=1e-4)
    assert result.evaluation.scores["rmse"] == pytest.approx(expected, rel=1e-4)


def test_the_validation_part_chooses_and_the_test_part_scores():
    train, validation, test = hsi.split_table(leaf_table(n=300, groups=10, effect=0.004))
    result = grid(LDA, train, validation=validation, test=test)
    for part, score in [
        (validation, result.optimistic_score),
        (test, result.evaluation.scores["f1_macro"]),
    ]:
        expected = hsi.evaluate_external(result.recipe, train, part).scores["f1_macro"]
        assert score == pytest.approx(expected)
    for parts in [{"validation": train}, {"validation": validation, "test": validation}]:
        with pytest.raises(hsi.HsiError, match="shares groups"):
            grid(LDA, train, **parts)


def test_pairwise_rounds_choose_and_each_set_is_then_held_out():
    table = leaf_table(effect=0.004).assign_coords(set=("sample", np.arange(120) // 40))
    result = grid(LDA, table, trials=3, pairwise="set", outer=True)
    expected = hsi.evaluate_pairwise(result.recipe, table, "set").scores["f1_macro"]
    assert result.optimistic_score == pytest.approx(expected)
    assert result.evaluation.predictions.groupby("fold")["set"].nunique().tolist() == [1, 1, 1]


def test_a_named_column_is_held_out_by_the_search_and_the_outer_loop():
    table = leaf_table(effect=0.004).assign_coords(plant=("sample", np.arange(120) // 3 % 4))
    result = grid(LDA, table, trials=2, group="plant", outer=True)
    expected = hsi.evaluate(result.recipe, table, group="plant").scores["f1_macro"]
    assert result.optimistic_score == pytest.approx(expected)
    assert result.evaluation.predictions.groupby("fold")["plant"].nunique().tolist() == [1] * 4


def test_two_groups_are_enough_for_the_outer_loop(grape_berries):
    result = hsi.tune("asparagus", grape_berries, method="grid")
    assert len(result.trials) == 36
    assert result.evaluation.scores["f1_macro"] == pytest.approx(0.933, abs=0.03)


def test_a_trial_that_fails_is_named():
    space = {"solver": ["lbfgs"], "l1_ratio": [1, 0]}
    result = grid(hsi.Recipe(classifier="logistic"), leaf_table(), space)
    assert "needs l1_ratio 0" in result.trials["problem"].iloc[0]
    assert result.parameters["l1_ratio"] == 0
    assert any("1 of 2 trials failed" in note for note in result.notes)


def test_an_estimator_is_tuned_on_a_sample():
    space = {"n_neighbors": [1, 55]}
    result = grid(KNeighborsClassifier(), leaf_table(n=300, effect=0.2), space, max_samples=80)
    assert result.recipe.classifier.estimator.n_neighbors == 1
    assert any("80 of the 300" in note for note in result.notes)


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("auto", {}, "name a classifier"),
        (LDA, {"method": "bayes"}, "Did you mean 'bayesian'"),
        (LDA, {"trials": 0}, "trials must be"),
        (KNeighborsClassifier(), {}, "no usual space"),
    ],
)
def test_bad_requests_are_refused(recipe, options, message):
    with pytest.raises(hsi.HsiError, match=message):
        hsi.tune(recipe, leaf_table(), **options)
