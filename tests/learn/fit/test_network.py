import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.neural_network import MLPClassifier
from support.dense import fit, indian_pines, simulated_classes, training_data
from support.progress import cancel_at

from napari_hsi.core.errors import CancelledError
from napari_hsi.learn.fit.families import fit_predictor
from napari_hsi.recipes.dense_classifiers import NeuralNetwork

SMALL = NeuralNetwork((32, 16), learning_rate_init=2e-3)


def test_held_out_blocks_of_indian_pines_score_as_well_as_with_an_mlp():
    counts, codes, blocks = indian_pines()
    scaled, held = (counts - counts.min(axis=0)) / np.ptp(counts, axis=0), blocks % 3 == 0
    peer = MLPClassifier((96, 64), early_stopping=True, random_state=0)
    to_beat = f1_score(
        codes[held], peer.fit(scaled[~held], codes[~held]).predict(scaled[held]), average="macro"
    )
    for rows in (scaled, counts):
        predictor = fit(NeuralNetwork((96, 64)), rows[~held], codes[~held], groups=blocks[~held])
        assert f1_score(codes[held], predictor.decide(rows[held]), average="macro") >= to_beat


def test_the_defaults_learn_from_sixty_rows():
    rows, codes = simulated_classes(600, 3, 40)
    rows[:, 0] = 5
    assert (fit(NeuralNetwork(), rows[:60], codes[:60]).decide(rows) == codes).mean() > 0.95


def test_a_curved_boundary():
    rows = np.random.default_rng(0).uniform(-1, 1, (3000, 2)).astype(np.float32)
    codes = (rows.prod(axis=1) > 0).astype(int)
    assert (fit(SMALL, rows[:1500], codes[:1500]).decide(rows) == codes).mean() > 0.95


def test_groups_held_out_for_stopping_are_learnt_in_the_end():
    rng, groups = np.random.default_rng(0), np.arange(2000) % 4
    corners = np.array([[3, 3], [3, -3], [-3, -3], [-3, 3]])
    rows = (corners[groups] + rng.normal(size=(2000, 2))).astype(np.float32)
    predictor = fit(SMALL, rows, groups % 2, groups=groups)
    assert (predictor.decide(rows) == groups % 2).mean() > 0.9


def test_early_stopping_does_not_learn_noise():
    rows, codes = simulated_classes(1200, 2, 60, gap=0)
    stopped, run_on = (
        fit(NeuralNetwork((64,), 0, 3e-3, early_stopping=early, max_iter=30), rows, codes)
        for early in (True, False)
    )
    assert (stopped.decide(rows) == codes).mean() < 0.8
    assert (run_on.decide(rows) == codes).mean() > 0.95


def test_balancing_finds_more_of_a_rare_class():
    rng, codes = np.random.default_rng(0), (np.arange(3000) % 20 == 0).astype(int)
    rows = (rng.normal(size=(3000, 2)) + codes[:, None]).astype(np.float32)
    plain, balanced = (
        fit(NeuralNetwork((16,), 0, 3e-3, class_weight=weight), rows, codes)
        .decide(rows[::20])
        .mean()
        for weight in (None, "balanced")
    )
    assert plain < 0.3 < 0.6 < balanced


def test_the_seed_fixes_the_result():
    rows, codes = simulated_classes(100, 2)
    first, again, other = (fit(SMALL, rows, codes, seed=seed).scores(rows) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_progress_ends_complete_and_can_cancel():
    rows, codes = simulated_classes(100, 2)
    shares = []
    fit(SMALL, rows, codes, progress=lambda done, total, _: shares.append(done / total))
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)

    with pytest.raises(CancelledError):
        fit(SMALL, rows, codes, progress=cancel_at(1))


def test_the_features_are_not_copied():
    rows, codes = simulated_classes(1000, 2, 100)
    settings = NeuralNetwork((8,), max_iter=1, batch_size=512)
    fit(settings, rows, codes)  # compiles
    problem = training_data(np.tile(rows, (200, 1)), np.tile(codes, 200), 2)
    tracemalloc.start()
    fit_predictor(settings, problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < problem.features.nbytes / 4
