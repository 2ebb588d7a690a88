import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_hsi.predict.ensemble import Ensemble
from napari_hsi.predict.trees import TreePredictor


def two_trees():
    """``x0 <= 1 ? 10 : (x1 <= 2 ? 20 : 30)`` for the second output, and 5 for the first."""
    return {
        "n_features": np.array(2),
        "averaged": np.array(False),
        "features": np.int8([0, -1, -1, 1, -1, -1]),
        "thresholds": np.float32([1, 2]),
        "leaves": np.int8([0, 1, 2, 3]),
        "values": np.float32([[5], [10], [20], [30]]),
        "outputs": np.int8([1, 0]),
        "offset": np.float32([0.5, 0]),
    }


def test_the_format_means_what_it_says():
    scores = TreePredictor.from_arrays(two_trees()).scores(np.float32([[1, 9], [2, 2], [2, 3]]))
    np.testing.assert_array_equal(scores, [[5.5, 10], [5.5, 20], [5.5, 30]])


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("n_features", np.array(1), "features out of range"),
        ("n_features", np.array(2**40), "number of features"),
        ("n_features", np.array(2.0), "number of features"),
        ("averaged", np.array("yes"), "no rule"),
        ("averaged", np.array(True), "wrong width"),
        ("features", np.int8([0, -2, -1, 1, -1, -1]), "features out of range"),
        ("features", np.float32([0, -1, -1, 1, -1, -1]), "wrong type"),
        ("features", np.int8([-1, -1, 0, 1, -1, -1]), "no root leads to"),
        ("features", np.int8([0, -1, -1, -1, 1, -1]), "no root leads to"),
        ("thresholds", np.float32([1]), "one threshold"),
        ("thresholds", np.float32([1, np.nan]), "not finite"),
        ("thresholds", np.float64([1, 2]), "wrong type"),
        ("leaves", np.int8([0, 1, 2, 4]), "leaves out of range"),
        ("leaves", np.int8([0, 1, 2, -1]), "leaves out of range"),
        ("leaves", np.int8([0, 1, 2]), "one value"),
        ("values", np.float32([5, 10, 20, 30]), "shape"),
        ("values", np.float32([[5], [10], [20], [3e38]]), "too large"),
        ("outputs", np.int8([2, 0]), "outputs out of range"),
        ("outputs", np.int8([0]), "two children"),
        ("outputs", np.int8([]), "shape"),
        ("offset", np.float32([]), "number of outputs"),
    ],
)
def test_damaged_arrays_are_refused(name, array, message):
    with pytest.raises(ValueError, match=message):
        Ensemble.from_arrays(two_trees() | {name: array})


def test_a_forest_must_hold_probabilities():
    forest = {"averaged": np.array(True), "outputs": np.int8([0, 0]), "offset": np.float32([0])}
    with pytest.raises(ValueError, match="probabilities"):
        Ensemble.from_arrays(two_trees() | forest)


@pytest.mark.parametrize("name", two_trees())
def test_a_missing_array_is_refused(name):
    arrays = two_trees()
    del arrays[name]
    with pytest.raises(KeyError, match=name):
        Ensemble.from_arrays(arrays)


@settings(max_examples=100)
@given(st.permutations([0, 1, -1, -1, -1, -1]))
def test_any_order_of_nodes_is_refused_or_reaches_a_leaf_of_each_tree(features):
    try:
        predictor = TreePredictor.from_arrays(two_trees() | {"features": np.int8(features)})
    except ValueError:
        return
    scores = predictor.scores(np.float32([[0, 0], [0, 9], [9, 0], [9, 9]]))
    assert np.isin(scores - [0.5, 0], [5, 10, 20, 30]).all()
