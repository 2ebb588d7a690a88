import numpy as np
import pytest
from scipy.special import softmax
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from support.dense import fit, indian_pines, simulated_classes, training_data

from napari_hsi.learn.fit import logistic_solvers
from napari_hsi.learn.fit.families import fit_predictor, fit_together
from napari_hsi.predict.target import Classes
from napari_hsi.recipes.dense_classifiers import Lda, Logistic, Pls, PlsDa

pytestmark = pytest.mark.filterwarnings("error")
CLASSIFIERS = [Lda(), Lda(0), Lda(0.1), PlsDa(1000), Logistic(), Logistic(l1_ratio=0.5, C=10)]


def probabilities(predictor, rows):
    return softmax(predictor.scores(rows), axis=1)


@pytest.mark.parametrize("shrinkage", ["auto", 0, 0.3, 1])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_lda_equals_scikit_learn(shrinkage, n_classes):
    rows, codes = simulated_classes(300, n_classes)
    rows = rows * np.arange(1, 13, dtype=np.float32) + 1000
    peer = LinearDiscriminantAnalysis("lsqr", shrinkage).fit(rows.astype(float), codes)
    ours = probabilities(fit(Lda(shrinkage), rows, codes), rows)
    np.testing.assert_allclose(ours, peer.predict_proba(rows.astype(float)), atol=1e-3)


@pytest.mark.parametrize("step", [2, 50], ids=["tall", "wide"])
def test_lda_equals_scikit_learn_on_real_counts(step):
    rows, codes, _ = indian_pines()
    rows = np.column_stack([rows, np.full(len(rows), 7, np.float32)])
    peer = LinearDiscriminantAnalysis("lsqr", "auto").fit(rows[::step].astype(float), codes[::step])
    ours = probabilities(fit(Lda(), rows[::step], codes[::step]), rows)
    np.testing.assert_allclose(ours, peer.predict_proba(rows.astype(float)), atol=1e-3)


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=lambda one: one.describe())
def test_more_features_than_samples_and_constant_ones(classifier):
    rows, codes = simulated_classes(200, 3, 80, gap=1.5)
    rows[:, :5] = 0.1
    assert (fit(classifier, rows[:24], codes[:24]).decide(rows) == codes).mean() > 0.95


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=lambda one: one.describe())
def test_classes_without_any_spread(classifier):
    rows, codes = np.array([[0.1, 0.7, 0.3], [0.9, 0.2, 0.3]], np.float32), np.arange(2)
    np.testing.assert_array_equal(fit(classifier, rows, codes).decide(rows), codes)
    alike = np.ones((3, 2), np.float32)
    np.testing.assert_array_equal(fit(classifier, alike, np.array([0, 1, 1])).decide(alike), 1)


@pytest.mark.parametrize("scale", [True, False])
def test_pls_equals_scikit_learn(scale):
    rows, codes, _ = indian_pines()
    rows, codes = rows[::20], codes[::20]
    peer = PLSRegression(8, scale=scale, tol=1e-14, max_iter=10_000)
    expected = peer.fit(rows.astype(float), np.eye(5)[codes]).predict(rows.astype(float))
    scores = fit(PlsDa(8, scale), rows, codes).scores(rows)
    np.testing.assert_allclose(scores / Classes.score_gain, expected, atol=1e-3)
    values = 1e-6 * (codes + 3.0)
    expected = peer.fit(rows.astype(float), values).predict(rows.astype(float))
    np.testing.assert_allclose(fit(Pls(8, scale), rows, values).scores(rows)[:, 0], expected, 1e-4)


def test_pls_stops_at_the_rank_of_the_data():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(400, 3))
    rows = (hidden @ rng.normal(size=(3, 30))).astype(np.float32)
    values = hidden[:, 0] + 0.1 * rng.normal(size=400)
    capped, exact = (fit(Pls(count), rows[:60], values[:60]).scores(rows) for count in (25, 3))
    np.testing.assert_allclose(capped, exact, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(
    ("l1_ratio", "solver"), [(0, "auto"), (0.5, "auto"), (1, "auto"), (1, "saga")]
)
def test_logistic_equals_scikit_learn(n_classes, class_weight, l1_ratio, solver):
    rows, codes = simulated_classes(200, n_classes)
    options = {"l1_ratio": l1_ratio, "class_weight": class_weight}
    peer = LogisticRegression(**options, solver="saga", tol=1e-8, max_iter=10**5, random_state=0)
    peer.set_params(**logistic_solvers.penalty(0.1)).fit(rows.astype(float), codes)
    ours = fit(Logistic(C=0.1, **options, solver=solver), rows, codes)
    np.testing.assert_allclose(probabilities(ours, rows), peer.predict_proba(rows), atol=0.01)
    np.testing.assert_array_equal(ours.weights.any(axis=1), peer.coef_.any(axis=0))


def test_logistic_converges_on_real_counts_without_keeping_a_copy(monkeypatch):
    monkeypatch.setattr(logistic_solvers, "MOST_KEPT_VALUES", 0)
    rows, codes, _ = indian_pines()
    rows, codes = rows[::2, ::4], codes[::2]
    centred = rows - rows.mean(axis=0, dtype=float)
    peer = LogisticRegression(**logistic_solvers.penalty(1e-3), solver="newton-cholesky", tol=1e-8)
    peer.fit(centred, codes)
    ours = probabilities(fit(Logistic(C=1e-3), rows, codes), rows)
    assert np.abs(ours - peer.predict_proba(centred)).mean() < 1e-3


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga"])
def test_reaching_max_iter_is_silent(solver):
    rows, codes = simulated_classes(200, 3)
    predictor = fit(Logistic(max_iter=2, solver=solver), rows, codes)
    assert (predictor.decide(rows) == codes).mean() > 0.6


@pytest.mark.parametrize("count", [12, 300])
def test_a_path_of_weighted_discriminants_equals_the_single_fits(count):
    random = np.random.default_rng(0)
    codes = np.arange(count) % 3
    rows = (random.normal(size=(count, 20)) * (1 + codes[:, None]) + codes[:, None]).astype("f4")
    data = training_data(rows, codes, 3, class_weights=np.array([1.0, 4.0, 9.0]))
    tried = [Lda(0.01), Lda(0.3)]
    for one, found in zip(tried, fit_together(tried, data), strict=True):
        # Scores are known up to a constant for each sample.
        ours, single = (np.diff(fit.scores(rows)) for fit in (found, fit_predictor(one, data)))
        np.testing.assert_allclose(ours, single, atol=2e-3)
