import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsRegressor

import napari_hsi as hsi
from napari_hsi.learn.crossval import CrossValidation
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fit.blocks import OtherBlocks
from napari_hsi.learn.fit.dense import solve_positive
from napari_hsi.learn.splits import make_folds


def table_of(labels, rows):
    table = hsi.as_table(rows.astype("f4"), wavelengths=np.linspace(500, 900, rows.shape[1]))
    return table.assign_coords(label=("sample", labels), group=("sample", np.arange(len(rows)) % 4))


@pytest.fixture
def values():
    """Far from 0, where plain sums of squares would lose their digits."""
    random = np.random.default_rng(0)
    rows = 5000 + random.normal(size=(400, 12)) @ random.normal(size=(12, 12))
    return table_of(1e4 + rows @ random.normal(size=12) + random.normal(size=400), rows)


def held_out(table, classifiers, **kind):
    samples = Dataset.of(table, **kind)
    loop = CrossValidation(samples, make_folds(samples), searching=True)
    return loop, loop.predict_each([hsi.Recipe(classifier=one) for one in classifiers])


def refitted(loop, make):
    rows, y = loop.samples.table.values.astype(float), loop.samples.targets
    fits = (make(rows[f.train]).fit(rows[f.train], y[f.train]) for f in loop.split)
    return np.concatenate(
        [fit.predict(rows[f.test]) for fit, f in zip(fits, loop.split, strict=True)]
    )


def test_pls_and_ridge_from_sums_equal_refits_and_gather_no_rows(values, monkeypatch):
    monkeypatch.delattr(OtherBlocks, "gathered")
    tried = [{"name": "pls", "n_components": 3}, {"name": "ridge", "penalty": 0.01}]
    loop, (pls, ridge) = held_out(values, tried, regression=True)
    np.testing.assert_allclose(pls.predicted, refitted(loop, lambda _: PLSRegression(3)), atol=0.02)
    expected = refitted(loop, lambda rows: Ridge(0.01 * len(rows) * rows.var(axis=0).sum()))
    np.testing.assert_allclose(ridge.predicted, expected, atol=0.02)


def test_discriminants_from_sums_equal_refits_when_a_fold_lacks_a_class():
    random = np.random.default_rng(1)
    labels = random.integers(2, 5, 400)
    labels[:40:4] = 1
    table = table_of(labels, random.normal(size=(400, 8)) + np.eye(8)[labels])
    tried = [{"name": "lda", "shrinkage": share} for share in (0.1, 0.5)]
    loop, (found, _) = held_out(table, tried)
    expected = refitted(loop, lambda _: LinearDiscriminantAnalysis("lsqr", 0.1))
    np.testing.assert_array_equal(found.predicted, expected)


def test_other_classifiers_get_the_rows_of_the_other_folds(values):
    loop, (found,) = held_out(values, [KNeighborsRegressor(1)], regression=True)
    np.testing.assert_allclose(found.predicted, refitted(loop, lambda _: KNeighborsRegressor(1)))


def test_factoring_in_panels_solves_the_system_and_reports_on_the_way():
    random, reports = np.random.default_rng(2), []
    half, right = random.normal(size=(300, 300)), random.normal(size=(300, 2))
    system = half @ half.T + np.eye(300)
    found = solve_positive(system.copy(), right, lambda *report: reports.append(report))
    np.testing.assert_allclose(found, np.linalg.solve(system, right), atol=1e-10)
    assert len(reports) == 4


@pytest.mark.parametrize("count", [1, 17, 500])
@pytest.mark.parametrize("gamma", [1e-4, 0.1, 3])
def test_panels_solve_a_kernel_of_near_twins_with_the_least_ridge(count, gamma):
    random = np.random.default_rng(3)
    kernel = rbf_kernel(random.normal(size=(count, 1)), gamma=gamma)
    system, right = kernel + 1e-13 * count * np.eye(count), kernel @ random.normal(size=(count, 2))
    found = solve_positive(system.copy(), right, lambda *_: None)
    np.testing.assert_allclose(system @ found, right, rtol=0, atol=1e-9)
