import numpy as np
from lime.lime_tabular import LimeTabularExplainer
from scipy.special import softmax

from napari_hsi.algorithms.lime import lime_weights


def predict(rows):
    return softmax(np.stack([2 * rows[:, 1], rows[:, 3] ** 2, -rows[:, 6]], axis=1), axis=1)


def test_the_weights_are_those_of_the_lime_package():
    background = np.random.default_rng(0).normal(size=(1000, 8))
    rows = background[:12]
    lime = LimeTabularExplainer(background, feature_selection="none", random_state=0)
    expected = []
    for row in rows:
        (pairs,) = lime.explain_instance(row, predict, top_labels=1).as_map().values()
        expected.append([weight for _, weight in sorted(pairs)])
    found = lime_weights(predict, background, rows)
    assert np.abs(expected).max() > 0.3
    # Two runs of the package itself differ by this much, as both draw at random.
    np.testing.assert_allclose(found, expected, atol=0.05)
    np.testing.assert_allclose(np.abs(found).mean(0), np.abs(expected).mean(0), atol=0.015)


def test_a_constant_feature_has_no_weight():
    background = np.random.default_rng(0).normal(size=(200, 8))
    background[:, 1] = 3
    assert np.abs(lime_weights(predict, background, background[:3])[:, 1]).max() < 1e-4
