import numpy as np
import pytest
from sklearn import linear_model
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from support.dense import training_data

from napari_hsi.learn.fit.linear import fit_ldas, fit_ridges
from napari_hsi.learn.fit.scatter import WithinClassScatter
from napari_hsi.recipes.dense_classifiers import Lda, Ridge

SHAPES = [(450, 700), (900, 450)]


def spectra(count, width, noise=1e-3):
    """Return rows to train on, their contents, and new rows."""
    random = np.random.default_rng(0)
    contents = random.normal(size=(count + 40, 20)) / np.arange(1, 21)
    rows = contents @ random.normal(size=(20, width)) + random.normal(5, noise, (count + 40, width))
    rows = rows.astype("f4")
    return rows[40:], contents[40:], rows[:40]


def assert_ridges_agree(rows, values, new, penalties):
    fits = fit_ridges(list(map(Ridge, penalties)), training_data(rows, values, 0))
    for penalty, ours in zip(penalties, fits, strict=True):
        alpha = penalty * len(rows) * rows.var(axis=0, dtype=float).sum()
        theirs = linear_model.Ridge(alpha, solver="svd").fit(rows.astype(float), values)
        np.testing.assert_allclose(ours.scores(new)[:, 0], theirs.predict(new), atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_few_axes_give_scikit_learns_ridges(shape):
    rows, contents, new = spectra(*shape)
    values = contents.sum(axis=1) + np.random.default_rng(1).normal(0, 0.1, len(rows))
    assert WithinClassScatter.for_ridge(training_data(rows, values, 0), 1e-9).axes.shape[1] < 80
    assert_ridges_agree(rows, values, new, [1, 1e-4, 1e-9])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_few_axes_give_scikit_learns_discriminants(shape, classes):
    rows, contents, new = spectra(*shape)
    codes, shrinkages = contents[:, :classes].argmax(axis=1), [1, 0.1, 1e-5]
    data = training_data(rows, codes, classes)
    assert WithinClassScatter.for_ridge(data, 1e-5 / shape[1]).axes.shape[1] < 100
    for shrinkage, fit in zip(shrinkages, fit_ldas(list(map(Lda, shrinkages)), data), strict=True):
        theirs = LinearDiscriminantAnalysis("lsqr", shrinkage).fit(rows.astype(float), codes)
        scores = theirs.decision_function(new)
        expected = np.diff(scores) if classes > 2 else scores[:, None]
        np.testing.assert_allclose(np.diff(fit.scores(new)), expected, atol=1e-4 * np.ptp(expected))


def test_noise_that_needs_every_axis_gets_them():
    rows, contents, new = spectra(400, 400, noise=1)
    assert WithinClassScatter.for_ridge(training_data(rows, contents[:, 0], 0), 1e-9) is None
    assert_ridges_agree(rows, contents[:, 0], new, [1e-9])


def test_rows_of_low_rank_end_the_search():
    rows, contents, new = spectra(400, 400, noise=0)
    assert_ridges_agree(rows[:, [0, 1, 2] * 150], contents[:, 0], new[:, [0, 1, 2] * 150], [1e-12])


@pytest.mark.parametrize("shape", [(400, 400), (10, 40)])
def test_equal_rows_give_the_mean(shape):
    rows, values = np.full(shape, 0.3, "f4"), np.linspace(0, 1, shape[0])
    (ours,) = fit_ridges([Ridge()], training_data(rows, values, 0))
    np.testing.assert_allclose(ours.scores(rows[:3] + 0.1), 0.5, atol=1e-6)


def test_one_sample_of_each_class_gives_the_nearest():
    rows = spectra(5, 30)[0]
    for fit in fit_ldas([Lda(0.5), Lda(1e-6)], training_data(rows, np.arange(5), 5)):
        assert fit.decide(rows + 0.01).tolist() == [0, 1, 2, 3, 4]
