import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression

from napari_hsi.learn.bands.screen import Moments, Screen
from napari_hsi.learn.splits import Fold
from napari_hsi.predict.target import Classes, Values

N = 8000
FOLD = Fold("1", np.arange(N // 2), np.arange(N // 2, N))
NOISE = np.random.default_rng(0).normal(size=(N, 6))


@pytest.mark.parametrize("subset", [(0,), (1, 4), (0, 2, 3, 5)])
def test_it_gives_the_held_out_error_of_a_retrained_discriminant(subset):
    labels = np.arange(N) % 2
    rows = NOISE.cumsum(axis=1) + np.outer(labels, [1, 0, 2, 0, 3, 1])
    picked = rows[:, list(subset)]
    model = LinearDiscriminantAnalysis().fit(picked[FOLD.train], labels[FOLD.train])
    error = 1 - model.score(picked[FOLD.test], labels[FOLD.test])
    assert -Screen(rows, labels, Classes.encode(labels)[0], (FOLD,))(subset) == pytest.approx(
        error, abs=0.015
    )


def test_it_gives_the_held_out_r2_of_a_retrained_regression():
    values, picked = NOISE @ [3, 0, 2, 0, 1, 1], NOISE[:, [0, 4]]
    model = LinearRegression().fit(picked[FOLD.train], values[FOLD.train])
    r2 = model.score(picked[FOLD.test], values[FOLD.test])
    assert Screen(NOISE, values, Values(), (FOLD,))((0, 4)) == pytest.approx(r2, abs=0.02)


@pytest.mark.parametrize("order", [Screen.forward_order, Screen.backward_order])
def test_a_copy_of_a_band_falls_behind_weaker_bands(order):
    rows = np.column_stack([NOISE, NOISE[:, 0]])
    found = order(Screen(rows, NOISE @ [5, 0, 2, 0, 1, 0], Values(), (FOLD,)))
    assert found[0] in (0, 6)
    assert found[1:3].tolist() == [2, 4]
    assert sorted(found) == list(range(7))


@pytest.mark.parametrize("size", [3, 30, 100])
def test_few_samples_of_many_bands_score_as_their_covariance_does(size):
    random, labels = np.random.default_rng(0), np.arange(40) % 3
    rows = random.normal(size=(40, 120)) + 0.5 * random.normal(size=(3, 120))[labels]
    bands = np.array([random.permutation(120)[:size] for _ in range(4)])
    root, whole = (Moments.of(rows, labels, 3, room) for room in (40, 60))
    assert root.is_root and not whole.is_root
    weights = whole.solve(bands, 1e-4, whole.signal[bands])
    np.testing.assert_allclose(root.solve(bands, 1e-4, root.signal[bands]), weights, atol=1e-5)
    np.testing.assert_allclose(
        root.covariance_of_scores(bands, weights),
        whole.covariance_of_scores(bands, weights),
        atol=1e-4,
    )


@pytest.mark.parametrize("values", [False, True])
def test_subsets_score_together_as_they_do_alone(values):
    y = NOISE @ [3, 0, 2, 0, 1, 1] if values else NOISE[:, :3].argmax(axis=1)
    folds = FOLD, Fold("2", FOLD.test, FOLD.train)
    screen = Screen(NOISE, y, Values() if values else Classes.encode(y)[0], folds)
    subsets = [(0, 1), (2, 5), (3, 4)]
    assert list(screen.of_each(subsets)) == pytest.approx(list(map(screen, subsets)))
