import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import kernel_ridge
from sklearn.svm import SVC, SVR
from support.dense import fit, indian_pines, simulated_classes

from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.learn.fit import kernel as kernel_fits
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.predict.target import Classes
from napari_hsi.recipes.dense_classifiers import KernelRidge, Svm, Svr

KERNELS = ["linear", "rbf", "poly", "sigmoid"]
TIE = 0.01
"""libsvm stops within 0.001 of its optimum, so two fits can differ by a few times that."""


def assert_same_classes(predictor, peer, rows):
    peer.set_params(decision_function_shape="ovo")
    margins = peer.decision_function(rows).reshape(len(rows), -1)
    differs = predictor.decide(rows) != peer.predict(rows)
    assert (np.abs(margins[differs]).min(axis=1) < TIE).all()
    assert differs.mean() <= 0.01
    np.testing.assert_array_equal(predictor.decide(rows), predictor.scores(rows).argmax(axis=1))


@pytest.mark.parametrize("kernel", KERNELS)
@given(
    n_classes=st.integers(2, 8),
    seed=st.integers(0, 1000),
    options=st.fixed_dictionaries(
        {
            "C": st.sampled_from([0.1, 1, 10]),
            "gamma": st.sampled_from(["scale", "auto", 0.01]),
            "degree": st.integers(1, 4),
            "coef0": st.sampled_from([0, 0.5]),
            "class_weight": st.sampled_from([None, "balanced"]),
        }
    ),
)
def test_svm_gives_scikit_learns_classes(kernel, n_classes, seed, options):
    rows, codes = simulated_classes(500, n_classes, seed=seed)
    peer = SVC(kernel=kernel, **options).fit(rows[:120], codes[:120])
    predictor = fit(Svm(kernel=kernel, **options), rows[:120], codes[:120])
    assert_same_classes(predictor, peer, rows)
    assert isinstance(predictor, LinearPredictor) == (kernel == "linear")


@pytest.mark.parametrize("kernel", KERNELS)
def test_tables_too_large_for_a_kernel_matrix(kernel, monkeypatch):
    monkeypatch.setattr(kernel_fits, "MOST_PRECOMPUTED_SAMPLES", 0)
    rows, codes = simulated_classes(400, 3)
    options = {"kernel": kernel, "degree": 2, "coef0": 0.3}
    assert_same_classes(fit(Svm(**options), rows, codes), SVC(**options).fit(rows, codes), rows)


def test_real_counts_with_many_vectors_stay_in_float32():
    rows, codes, _ = indian_pines()
    predictor = fit(Svm(C=10), rows[::4], codes[::4])
    assert_same_classes(predictor, SVC(C=10).fit(rows[::4], codes[::4]), rows[1::5])
    assert len(predictor.vectors) > 1000
    assert predictor.coefficients.dtype == np.float32


def test_many_classes_with_vectors_in_several_blocks():
    rows, codes = simulated_classes(1300, 9, gap=0.4)
    assert_same_classes(fit(Svm(), rows, codes), SVC().fit(rows, codes), rows)


def test_a_large_offset_does_not_cancel():
    rows, codes = simulated_classes(400, 3)
    rows += 50_000
    assert_same_classes(fit(Svm(), rows, codes), SVC().fit(rows, codes), rows)


def test_a_narrow_kernel_far_from_the_centre_works_in_float64():
    rows, codes = simulated_classes(400, 2)
    rows[::2] += 3000
    predictor = fit(Svm(gamma=0.1), rows, codes)
    assert_same_classes(predictor, SVC(gamma=0.1).fit(rows, codes), rows + np.float32(0.25))
    assert predictor.coefficients.dtype == np.float64


def test_confidence_is_near_the_share_that_is_right():
    rows, codes = simulated_classes(3000, 4)
    predictor = fit(Svm(), rows[:600], codes[:600])
    confidence = softmax(predictor.scores(rows[600:]), axis=1).max(axis=1)
    right = predictor.decide(rows[600:]) == codes[600:]
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.1)
    assert right[confidence > 0.9].mean() > right[confidence < 0.6].mean() + 0.2


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_svr_equals_scikit_learn_in_any_unit(kernel, unit):
    rows, _ = simulated_classes(150, 2)
    values = np.sin(rows[:, 0].astype(float)) + rows[:, 1]
    values = (values - values.mean()) / values.std()
    expected = SVR(kernel=kernel, C=10).fit(rows, values).predict(rows)
    ours = fit(Svr(kernel=kernel), rows, unit * (values + 20)).scores(rows)[:, 0]
    np.testing.assert_allclose(ours / unit - 20, expected, atol=TIE)


def test_svr_of_a_constant():
    rows, _ = simulated_classes(20, 2)
    np.testing.assert_allclose(fit(Svr(), rows, np.full(20, 4.5)).scores(rows), 4.5)


def test_kernel_ridge_equals_scikit_learn():
    rows, codes = simulated_classes(1200, 3)
    peer = kernel_ridge.KernelRidge(alpha=0.1, kernel="rbf", gamma=0.02)
    expected = peer.fit(rows.astype(float), np.eye(3)[codes]).predict(rows.astype(float))
    scores = fit(KernelRidge(alpha=0.1, gamma=0.02), rows, codes).scores(rows)
    np.testing.assert_allclose(scores / Classes.score_gain, expected, atol=1e-3)


def test_kernel_ridge_refuses_what_it_cannot_hold():
    with pytest.raises(DataError, match=r"12,000 .* 12,001"):
        fit(KernelRidge(), *simulated_classes(12_001, 2))


@pytest.mark.filterwarnings("error")
def test_an_overflowing_kernel_is_explained():
    rows, codes = simulated_classes(60, 2)
    with pytest.raises(RecipeError, match="overflows"):
        fit(Svm(kernel="poly", gamma=10, degree=8), 10_000 * rows, codes)


@pytest.mark.filterwarnings("error")
def test_reaching_max_iter_is_silent():
    rows, codes = simulated_classes(200, 2)
    assert len(fit(Svm(max_iter=3), rows, codes).vectors) <= 6
