import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from support.dense import training_data

from napari_hsi.learn.fit.families import fit_predictor
from napari_hsi.learn.fit.scatter import WithinClassScatter
from napari_hsi.predict.metric_kernel import MetricKernelPredictor
from napari_hsi.predict.target import Classes
from napari_hsi.recipes.metric_kernel import MetricKernel


def blobs(n, width=6, seed=0):
    random, codes = np.random.default_rng(seed), np.minimum(np.arange(n) % 5, 2)
    rows = random.normal(size=(n, width)) + 2 * np.eye(3, width)[codes]
    return (rows @ (np.eye(width) + 0.3) + 5).astype("f4"), codes


@pytest.mark.parametrize("width", [6, 90])
@pytest.mark.parametrize("shrinkage", [0.5, 1e-3])
def test_one_decomposition_gives_scikit_learns_discriminants(width, shrinkage):
    (rows, codes), (new, _) = blobs(50, width), blobs(20, width, seed=1)
    (fit,) = WithinClassScatter.of(training_data(rows, codes, 3)).discriminants([shrinkage])
    ours = fit.scores(new)
    theirs = LinearDiscriminantAnalysis("lsqr", shrinkage).fit(rows.astype(float), codes)
    expected = theirs.decision_function(new)
    np.testing.assert_allclose(np.diff(ours), np.diff(expected), atol=1e-3 * np.ptp(ours))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_it_is_kernel_ridge_on_whitened_features(class_weight):
    (rows, codes), (new, _) = blobs(100), blobs(30, seed=1)
    within = LinearDiscriminantAnalysis("lsqr", 0.2).fit(rows.astype(float), codes).covariance_
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    whitening /= np.sqrt((rows @ whitening).var(axis=0).sum())
    targets, counts = np.eye(3)[codes], np.bincount(codes)
    weights = (counts.mean() / counts)[codes] if class_weight else None
    theirs = KernelRidge(0.1, kernel="rbf", gamma=0.7)
    theirs.fit(rows @ whitening, targets - targets.mean(axis=0), weights)
    settings = MetricKernel(0.2, gamma=0.7, alpha=0.1, class_weight=class_weight)
    ours = fit_predictor(settings, training_data(rows, codes, 3)).scores(new) / Classes.score_gain
    np.testing.assert_allclose(ours, theirs.predict(new @ whitening) + counts / 100, atol=1e-3)


def test_full_focus_is_kernel_ridge_on_the_discriminants():
    (rows, codes), (new, _) = blobs(100), blobs(30, seed=1)
    lda = LinearDiscriminantAnalysis(solver="eigen").fit(rows.astype(float), codes)
    gamma, targets = 0.5 / lda.transform(rows).var(axis=0).sum(), np.eye(3)[codes]
    theirs = KernelRidge(0.1, kernel="rbf", gamma=gamma)
    theirs.fit(lda.transform(rows), targets - targets.mean(axis=0))
    settings = MetricKernel(focus=1, focus_shrinkage=1e-9, alpha=0.1)
    ours = fit_predictor(settings, training_data(rows, codes, 3)).scores(new) / Classes.score_gain
    expected = theirs.predict(lda.transform(new)) + targets.mean(axis=0)
    np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_centres_come_close_to_the_exact_model_of_a_value():
    rows, new = blobs(900, 3)[0], blobs(100, 3, seed=1)[0]
    problem = training_data(rows, 1000 + np.sin(rows[:, 0]) * 50, 0)
    exact = fit_predictor(MetricKernel(regression=True), problem).scores(new)
    small = fit_predictor(MetricKernel(n_components=200, regression=True), problem)
    assert len(small.inner.vectors) == 200
    assert np.abs(small.scores(new) - exact).mean() < 1
    assert np.abs(exact[:, 0] - 1000 - np.sin(new[:, 0]) * 50).mean() < 5


def test_rows_that_are_all_alike_give_the_commonest_class():
    problem = training_data(np.ones((10, 4), "f4"), blobs(10)[1], 3)
    assert (fit_predictor(MetricKernel(focus=0.5), problem).decide(problem.features) == 2).all()


def test_saved_arrays_are_checked():
    rows, codes = blobs(40)
    predictor = fit_predictor(MetricKernel(focus=0.5), training_data(rows, codes, 3))
    arrays = predictor.arrays()
    loaded = MetricKernelPredictor.from_arrays(arrays)
    np.testing.assert_allclose(
        loaded.scores(np.asfortranarray(rows)), predictor.scores(rows), atol=1e-3
    )
    assert loaded.scores(rows[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="projection"):
        MetricKernelPredictor.from_arrays(arrays | {"projection": arrays["projection"][:, 1:]})
