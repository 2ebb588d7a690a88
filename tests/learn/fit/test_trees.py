import sys

import lightgbm
import numpy as np
import pytest
import xgboost
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight
from support.data import leaf_table
from support.dense import training_data
from support.trees import noisy_problem

import napari_hsi as hsi
from napari_hsi.core.errors import CancelledError, MissingDependencyError, RecipeError
from napari_hsi.learn.fit import trees
from napari_hsi.learn.fit.families import fit_predictor
from napari_hsi.recipes.classifier import Classifier
from napari_hsi.recipes.tree_classifiers import DecisionTree, LightGbm, RandomForest, XgBoost

pytestmark = pytest.mark.filterwarnings("error")

QUICK = [
    DecisionTree(),
    RandomForest(n_estimators=9),
    LightGbm(n_estimators=9, subsample=0.8),
    XgBoost(n_estimators=9),
]
each_kind = pytest.mark.parametrize("classifier", QUICK, ids=lambda classifier: classifier.name)


@pytest.fixture(autouse=True)
def one_thread_and_small_batches(monkeypatch):
    monkeypatch.setattr(trees, "CPU_COUNT", 1)
    monkeypatch.setattr(trees, "SAMPLES_PER_REPORT", 1)


def the_library_itself(classifier, rows, codes, seed):
    options = classifier.to_dict() | {"random_state": seed}
    name = options.pop("name")
    if name == "xgboost":
        weights = compute_sample_weight(options.pop("class_weight", None), codes)
        return xgboost.XGBClassifier(**options, n_jobs=1).fit(rows, codes, sample_weight=weights)
    if name == "lightgbm":
        options |= {"subsample_freq": 1, "verbosity": -1, "n_jobs": 1, "force_col_wise": True}
        return lightgbm.LGBMClassifier(**options).fit(rows, codes)
    kind = DecisionTreeClassifier if name == "tree" else RandomForestClassifier
    return kind(**options).fit(rows, codes)


BOOSTING = {"n_estimators": 9, "learning_rate": 0.3, "reg_alpha": 0.2, "reg_lambda": 3}
SAMPLING = {"subsample": 0.7, "colsample_bytree": 0.6, "max_bin": 20, "class_weight": "balanced"}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "classifier",
    [
        *QUICK,
        DecisionTree(max_depth=4, min_samples_leaf=3, ccp_alpha=0.01, class_weight="balanced"),
        RandomForest(n_estimators=5, max_features=0.5, max_depth=4, class_weight="balanced"),
        RandomForest(n_estimators=5, max_features=1, bootstrap=True, max_samples=0.5),
        LightGbm(**BOOSTING, **SAMPLING, max_depth=3, min_child_samples=5, min_split_gain=0.5),
        XgBoost(**BOOSTING, **SAMPLING, max_depth=3, min_child_weight=2, gamma=0.5),
    ],
    ids=lambda classifier: classifier.name,
)
def test_settings_mean_what_they_do_in_the_library(classifier, n_classes, capfd):
    rows, codes = noisy_problem(0, n_classes)
    rows.flags.writeable = False
    predictor = fit_predictor(classifier, training_data(rows, codes, n_classes, seed=3))
    assert capfd.readouterr() == ("", "")
    assert (predictor.n_features, predictor.n_outputs) == (6, n_classes)
    others, _ = noisy_problem(1, n_classes)
    expected = the_library_itself(classifier, rows, codes, 3).predict_proba(others)
    np.testing.assert_allclose(softmax(predictor.scores(others), axis=1), expected, atol=2e-5)
    assert Classifier.from_dict(classifier.to_dict()) == classifier


@each_kind
def test_the_number_of_cores_does_not_change_the_model(classifier, monkeypatch):
    rows, codes = noisy_problem(0, 2)
    alone = fit_predictor(classifier, training_data(rows, codes, 2))
    monkeypatch.setattr(trees, "CPU_COUNT", 2)
    together = fit_predictor(classifier, training_data(rows, codes, 2))
    np.testing.assert_allclose(together.scores(rows), alone.scores(rows), atol=1e-5)


@each_kind
def test_progress_runs_to_the_end_and_can_cancel(classifier):
    rows, codes = noisy_problem(0, 3)
    reports = []
    fit_predictor(
        classifier, training_data(rows, codes, 3, progress=lambda *at: reports.append(at))
    )
    counts = [done for done, _, _ in reports]
    assert counts == sorted(set(counts))
    assert (counts[0], counts[-1]) == (0, reports[0][1])

    def cancel(done, _total, _what):
        if done:
            assert done == counts[1] <= 2
            raise CancelledError

    with pytest.raises(CancelledError):
        fit_predictor(classifier, training_data(rows, codes, 3, progress=cancel))


@each_kind
@pytest.mark.parametrize("n_classes", [2, 3])
def test_features_that_say_nothing_give_the_commonest_class(classifier, n_classes):
    codes = np.append(np.arange(n_classes), [1] * 5)
    rows = np.ones((len(codes), 1), np.float32)
    assert (
        fit_predictor(classifier, training_data(rows, codes, n_classes)).decide(rows) == 1
    ).all()


def test_a_count_of_features_above_those_there_are_means_all():
    rows, codes = noisy_problem(0, 2)
    many, every = (
        fit_predictor(
            RandomForest(n_estimators=2, max_features=count), training_data(rows, codes, 2)
        )
        for count in (50, 1.0)
    )
    np.testing.assert_array_equal(many.ensemble.thresholds, every.ensemble.thresholds)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "random-forest", "max_features": 1.5}, "a share is at most"),
        ({"name": "random-forest", "max_features": 0}, "at least"),
        ({"name": "random-forest", "max_samples": 0.5}, "bootstrap"),
        ({"name": "lightgbm", "num_leaves": 1}, "at least 2"),
        ({"name": "lightgbm", "subsample": 0.01}, "leaves none"),
        ({"name": "xgboost", "learning_rate": 0}, "at least"),
        ({"name": "tree", "class_weight": "even"}, "balanced"),
    ],
)
def test_impossible_settings_are_recipe_errors(settings, message):
    with pytest.raises(RecipeError, match=message):
        fit_predictor(
            Classifier.from_dict(settings), training_data(*noisy_problem(0, 2, n_samples=40), 2)
        )


def test_without_xgboost_the_install_line_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(MissingDependencyError, match=r"\[xgboost\]"):
        fit_predictor(XgBoost(), training_data(*noisy_problem(0, 2), 2))


def test_a_forest_takes_under_ten_bytes_a_split():
    problem = training_data(*noisy_problem(0, 5, n_features=186), 5)
    arrays = fit_predictor(RandomForest(n_estimators=9), problem).arrays()
    assert sum(array.nbytes for array in arrays.values()) < 10 * len(arrays["thresholds"])


def test_a_failure_inside_lightgbm_names_the_settings(monkeypatch):
    def fail(*_args, **_options):
        raise lightgbm.basic.LightGBMError("Check failed")

    monkeypatch.setattr(lightgbm, "train", fail)
    with pytest.raises(RecipeError, match=r"lightgbm\(min_child_weight=0"):
        fit_predictor(LightGbm(min_child_weight=0), training_data(*noisy_problem(0, 2), 2))


def test_lightgbm_learns_from_a_small_table():
    table = leaf_table(24, classes=2)
    assert (hsi.train(hsi.Recipe(classifier="lightgbm"), table).predict(table) == table.label).all()


@pytest.mark.parametrize(
    ("library", "error"),
    [("lightgbm", OSError), ("xgboost", type("XGBoostError", (ValueError,), {}))],
)
def test_a_missing_openmp_gives_the_install_line(monkeypatch, library, error):
    class NoOpenMp:
        def find_spec(self, name, *_):
            if name == library:
                raise error("Library not loaded: @rpath/libomp.dylib")

    monkeypatch.delitem(sys.modules, library, raising=False)
    monkeypatch.setattr(sys, "meta_path", [NoOpenMp(), *sys.meta_path])
    with pytest.raises(hsi.HsiError, match="brew install libomp"):
        hsi.train(hsi.Recipe().replace(classifier=library), leaf_table())
