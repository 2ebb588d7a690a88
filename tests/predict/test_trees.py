import pickle
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from support.imports import loaded_by
from support.trees import noisy_problem, probing_rows

from napari_hsi.learn.fit.tree_export import from_lightgbm, from_scikit_learn, from_xgboost
from napari_hsi.predict.trees import TreePredictor

seeds = st.integers(0, 10_000)
class_counts = st.sampled_from([2, 3, 7])


def assert_like_library(ensemble, library_probabilities, seed=0):
    predictor, rows = TreePredictor(ensemble), probing_rows(ensemble, seed)
    expected, scores = library_probabilities(rows), predictor.scores(rows)
    assert scores.dtype == np.float32
    assert np.isfinite(scores).all()
    np.testing.assert_allclose(softmax(scores, axis=1), expected, atol=2e-5)
    second, best = np.sort(expected, axis=1)[:, -2:].T
    clear = best - second > 1e-5
    decided = predictor.decide(rows)
    np.testing.assert_array_equal(decided[clear], expected.argmax(axis=1)[clear])
    np.testing.assert_array_equal(decided, scores.argmax(axis=1))
    np.testing.assert_array_equal(predictor.scores(np.asfortranarray(rows)), scores)


def fitted_lightgbm(rows, codes, **options):
    return lightgbm.LGBMClassifier(**options, n_jobs=1, verbosity=-1).fit(rows, codes)


@given(
    seeds,
    class_counts,
    st.sampled_from([1, 2, 17, 40]),
    st.sampled_from([1, 3, 5, 6, 7, None]),
    st.sampled_from([1, 1, 8, 1000]),
)
def test_forests_match_scikit_learn(seed, n_classes, n_trees, depth, leaf_size):
    forest = RandomForestClassifier(
        n_trees, max_depth=depth, min_samples_leaf=leaf_size, random_state=seed
    ).fit(*noisy_problem(seed, n_classes))
    assert_like_library(from_scikit_learn(forest.estimators_), forest.predict_proba, seed)


@given(
    seeds,
    class_counts,
    st.sampled_from([2, 7, 8, 31, 200]),
    st.sampled_from([1, 20, 1000]),
    st.sampled_from([0, 0, 3]),
)
def test_boosted_trees_match_lightgbm(seed, n_classes, n_leaves, leaf_size, penalty):
    model = fitted_lightgbm(
        *noisy_problem(seed, n_classes),
        n_estimators=8,
        num_leaves=n_leaves,
        min_child_samples=leaf_size,
        reg_alpha=penalty,
    )
    assert_like_library(from_lightgbm(model.booster_), model.predict_proba, seed)


@given(seeds, class_counts, st.sampled_from([1, 5, 20]), st.sampled_from([0, 0, 2, 1e6]))
def test_boosted_trees_match_xgboost(seed, n_classes, depth, gamma):
    model = xgboost.XGBClassifier(
        n_estimators=8, max_depth=depth, gamma=gamma, min_child_weight=0, n_jobs=1
    ).fit(*noisy_problem(seed, n_classes))
    assert_like_library(from_xgboost(model.get_booster()), model.predict_proba, seed)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosted_trees_too_large_to_sweep_match_lightgbm(n_classes):
    rows, codes = noisy_problem(0, n_classes, n_samples=4000)
    model = fitted_lightgbm(rows, codes, n_estimators=5, num_leaves=400, min_child_samples=2)
    ensemble = from_lightgbm(model.booster_)
    assert len(ensemble.thresholds) > 300 * ensemble.n_trees
    assert_like_library(ensemble, model.predict_proba)


def test_values_that_lightgbm_reads_as_zero_go_its_way():
    signs = np.repeat([0, 1, 2], 30)
    model = fitted_lightgbm(np.float32(signs[:, None] - 1), signs, n_estimators=5)
    ensemble = from_lightgbm(model.booster_)
    assert (np.abs(ensemble.thresholds) < 1e-30).all()
    assert_like_library(ensemble, model.predict_proba)


def test_tied_votes_go_to_the_first_class_as_in_scikit_learn():
    rows, _ = noisy_problem(0, 2)
    codes = np.random.default_rng(0).integers(0, 2, len(rows))
    forest = RandomForestClassifier(34, random_state=0).fit(rows, codes)
    others, _ = noisy_problem(1, 2, n_samples=3000)
    assert (forest.predict_proba(others)[:, 0] == 0.5).sum() > 50
    decided = TreePredictor(from_scikit_learn(forest.estimators_)).decide(others)
    np.testing.assert_array_equal(decided, forest.predict(others))


def test_a_late_majority_overturns_an_early_lead():
    rows, codes = noisy_problem(0, 2)
    early = RandomForestClassifier(41, bootstrap=False, random_state=0).fit(rows, codes)
    late = RandomForestClassifier(42, bootstrap=False, random_state=0).fit(rows, 1 - codes)
    predictor = TreePredictor(from_scikit_learn(early.estimators_ + late.estimators_))
    np.testing.assert_array_equal(predictor.decide(rows), 1 - codes)


def test_many_classes_and_features_match_scikit_learn():
    rows, codes = noisy_problem(0, 140, n_samples=600, n_features=300)
    forest = RandomForestClassifier(3, random_state=0).fit(rows, codes)
    ensemble = from_scikit_learn(forest.estimators_)
    scores = TreePredictor(ensemble).scores(rows)
    np.testing.assert_allclose(np.exp(scores), forest.predict_proba(rows), atol=2e-6)


@pytest.fixture(scope="module", params=["forest", "boosted"])
def predictor(request):
    problem = noisy_problem(0, 3)
    if request.param == "boosted":
        return TreePredictor(from_lightgbm(fitted_lightgbm(*problem, n_estimators=10).booster_))
    forest = RandomForestClassifier(30, random_state=0).fit(*problem)
    return TreePredictor(from_scikit_learn(forest.estimators_))


@pytest.mark.parametrize("count", [0, 1, 63, 65, 511, 512, 513, 1025])
def test_a_row_scores_the_same_in_any_batch(predictor, count):
    rows = probing_rows(predictor.ensemble, 0, 2100)
    rows.flags.writeable = False
    expected = predictor.scores(rows)[::-2][:count]
    np.testing.assert_array_equal(predictor.scores(rows[::-2][:count]), expected)
    np.testing.assert_array_equal(predictor.decide(rows[::-2][:count]), expected.argmax(axis=1))


def test_copies_and_threads_give_the_same_scores(predictor):
    rows = probing_rows(predictor.ensemble, 0, 3000)
    expected = predictor.scores(rows)
    saved = {name: array.copy() for name, array in predictor.arrays().items()}
    for array in saved.values():
        array.flags.writeable = False
    copies = [TreePredictor.from_arrays(saved), pickle.loads(pickle.dumps(predictor))]
    with ThreadPoolExecutor(4) as pool:
        for scores in pool.map(lambda copy: copy.scores(rows), copies * 4):
            np.testing.assert_array_equal(scores, expected)


def test_rows_of_another_width_are_refused(predictor):
    with pytest.raises(ValueError, match="6 features"):
        predictor.scores(np.zeros((4, 5), np.float32))


def test_importing_loads_no_heavy_library():
    loaded = loaded_by("import napari_hsi.predict.trees, napari_hsi.recipes.tree_classifiers")
    assert not loaded & {"numba", "sklearn", "lightgbm", "xgboost"}
