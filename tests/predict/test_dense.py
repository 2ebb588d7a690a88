import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.signal import savgol_filter
from sklearn.neural_network import MLPClassifier
from support.dense import fit, simulated_classes
from support.imports import loaded_by

from napari_hsi.predict.dense import first_largest
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.predict.network import NetworkPredictor
from napari_hsi.recipes.dense_classifiers import KernelRidge, Lda, NeuralNetwork, Pls, Svm, Svr

ROWS, CODES = simulated_classes(2500, 4)
FOLDING = [Lda(), Pls(10), Svm(kernel="linear"), NeuralNetwork((24, 16), max_iter=5)]
KERNELS = [Svm(), Svm(kernel="poly"), Svm(kernel="sigmoid"), Svr(), KernelRidge()]


@pytest.fixture(scope="module", params=FOLDING + KERNELS, ids=lambda one: one.describe())
def predictor(request):
    return fit(request.param, ROWS[:200], CODES[:200])


def test_decisions_are_the_largest_scores_in_any_memory_order(predictor):
    scores = predictor.scores(ROWS)
    assert scores.shape == (len(ROWS), predictor.n_outputs)
    assert predictor.n_features == ROWS.shape[1]
    for rows in (ROWS.copy(), np.asfortranarray(ROWS), np.repeat(ROWS, 2, axis=1)[:, ::2]):
        rows.flags.writeable = False
        np.testing.assert_allclose(predictor.scores(rows), scores, atol=2e-3)
        np.testing.assert_array_equal(predictor.decide(rows), predictor.scores(rows).argmax(axis=1))


@pytest.mark.parametrize("count", [0, 1, 17])
def test_few_rows(predictor, count):
    expected = predictor.scores(ROWS)[:count]
    np.testing.assert_allclose(predictor.scores(ROWS[:count]), expected, atol=2e-3)
    assert predictor.decide(ROWS[:count]).shape == (count,)


def test_extreme_rows_score_finitely_and_leave_others_alone(predictor):
    rows = ROWS[:20].copy()
    rows[0], rows[1] = 3e38, -3e38
    scores = predictor.scores(rows)
    assert np.isfinite(scores).all()
    np.testing.assert_allclose(scores[2:], predictor.scores(ROWS[2:20]), atol=2e-3)
    np.testing.assert_array_equal(predictor.decide(rows), scores.argmax(axis=1))


def test_threads_and_pickles_agree(predictor):
    parts = np.array_split(ROWS, 8)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(pickle.loads(pickle.dumps(predictor)).scores, parts))
    for part, result in zip(parts, results, strict=True):
        np.testing.assert_allclose(result, predictor.scores(part), atol=1e-4)


def test_damaged_arrays_are_refused(predictor):
    arrays, rebuild = predictor.arrays(), type(predictor).from_arrays
    for name, array in arrays.items():
        with pytest.raises(KeyError):
            rebuild({key: value for key, value in arrays.items() if key != name})
        spoilt = np.full(array.shape, -1 if array.dtype.kind == "i" else np.nan)
        longer = np.concatenate([array, array])
        for bad in (array[None], array[:0], longer, array.astype(str), spoilt):
            with pytest.raises((ValueError, KeyError)):
                rebuild(arrays | {name: bad})


@pytest.mark.parametrize("classifier", FOLDING, ids=lambda one: one.name)
def test_folding_keeps_its_digits_under_a_large_offset(classifier):
    counts = np.round(60_000 + 3 * ROWS)
    matrix = savgol_filter(np.eye(12), 5, 2) / counts.std(axis=0)
    offset = -counts.mean(axis=0, dtype=float) @ matrix
    features = (counts @ matrix + offset).astype(np.float32)
    predictor = fit(classifier, features[:300], CODES[:300])
    folded = predictor.folded(matrix, offset)
    np.testing.assert_allclose(folded.scores(counts), predictor.scores(features), atol=1e-3)


def test_folding_a_pick_of_bands():
    matrix, offset = np.eye(12)[:, [7, 2]], np.array([5.0, -3.0])
    features = (ROWS @ matrix + offset).astype(np.float32)
    linear = fit(Lda(), features, CODES)
    folded = linear.folded(matrix, offset)
    np.testing.assert_allclose(folded.scores(ROWS), linear.scores(features), atol=1e-4)
    assert fit(FOLDING[-1], features, CODES).folded(matrix, offset) is None


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_equals_scikit_learns():
    mlp = MLPClassifier((20, 30, 10), max_iter=5, random_state=0).fit(ROWS, CODES)
    layers = [np.vstack(layer) for layer in zip(mlp.coefs_, mlp.intercepts_, strict=True)]
    powers = np.exp(NetworkPredictor(np.zeros(12), layers).scores(ROWS))
    probabilities = powers / powers.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(probabilities, mlp.predict_proba(ROWS), atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 255, 256, 300])
def test_ties_go_to_the_first(count):
    outputs = np.random.default_rng(0).integers(0, 50, (count, 400)).astype(np.float32)
    np.testing.assert_array_equal(first_largest(outputs), outputs.argmax(axis=0))


def test_pairs_must_make_whole_classes():
    arrays = LinearPredictor(np.zeros(3), np.ones((3, 4)), np.zeros(4)).arrays()
    with pytest.raises(ValueError, match="4 pairs"):
        LinearPredictor.from_arrays(arrays | {"pairwise": np.array([True])})


def test_predicting_loads_no_heavy_library():
    loaded = loaded_by(
        "from napari_hsi.predict import kernel, linear, network;"
        "from napari_hsi.recipes import dense_classifiers"
    )
    assert not loaded & {"numba", "sklearn", "scipy.linalg"}
