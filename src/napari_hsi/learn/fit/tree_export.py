"""Read the trees that scikit-learn, LightGBM and XGBoost have fitted into one format."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.ensemble import LEAF, Ensemble

LIGHTGBM_ZERO = np.float32(1e-35)
"""LightGBM reads any value up to this size as zero."""


class _Tree(NamedTuple):
    """Nodes in a library's own order, the root first. A leaf's ``left`` is negative."""

    left: Indices
    right: Indices
    features: Indices
    thresholds: Floats
    """Values up to the threshold go left."""
    leaf_values: Floats
    """A row for each leaf, in the order of the nodes."""


def from_scikit_learn(estimators: Sequence[Any]) -> Ensemble:
    """Return the ensemble that averages these fitted ``DecisionTreeClassifier``s."""
    trees = []
    for estimator in estimators:
        tree = estimator.tree_
        links = tree.children_left, tree.children_right, tree.feature
        shares = tree.value[tree.children_left < 0, 0].astype(np.float32)
        trees.append(_Tree(*links, _rounded_down(tree.threshold), shares))
    offset = np.zeros(estimators[0].n_classes_)
    return _ensemble(trees, estimators[0].n_features_in_, offset, averaged=True)


def from_lightgbm(booster: Any) -> Ensemble:
    """Return the ensemble of a binary or multiclass ``lightgbm.Booster`` on plain numbers."""
    text = booster.model_to_string().partition("end of trees")[0]
    trees = [_lightgbm_tree(block) for block in text.split("\nTree=")[1:]]
    offset = np.zeros(booster.num_model_per_iteration())
    return _ensemble(trees, booster.num_feature(), offset, averaged=False)


def from_xgboost(booster: Any) -> Ensemble:
    """Return the ensemble of a binary or multiclass ``xgboost.Booster`` on plain numbers."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = []
    for tree in model["trees"]:
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        numbers = np.array(tree["split_conditions"], np.float32)
        below = np.nextafter(numbers, np.float32(-np.inf))  # XGBoost sends equal values right
        features = np.array(tree["split_indices"])
        trees.append(_Tree(left, right, features, below, numbers[left < 0, None]))
    return _ensemble(trees, booster.num_features(), _xgboost_offset(booster), averaged=False)


def _xgboost_offset(booster: Any) -> Floats:
    """Measure the intercept, which releases of XGBoost store in different ways."""
    row = np.zeros((1, booster.num_features()), np.float32)
    options = {"iteration_range": (0, 1), "predict_type": "margin"}
    margin = booster.inplace_predict(row, **options)
    without = booster.inplace_predict(row, base_margin=np.zeros_like(margin), **options)
    return (margin - without).ravel()


def _lightgbm_tree(block: str) -> _Tree:
    lines = dict(line.split("=", 1) for line in block.splitlines() if "=" in line)

    def numbers(key: str, dtype: type) -> Array:
        return np.array(lines[key].split(), dtype)

    values, thresholds = numbers("leaf_value", float), _rounded_down(numbers("threshold", float))
    near_zero = np.abs(thresholds) <= LIGHTGBM_ZERO
    below_zero = np.nextafter(-LIGHTGBM_ZERO, np.float32(-1))
    thresholds[near_zero] = np.where(thresholds[near_zero] < 0, below_zero, LIGHTGBM_ZERO)
    # LightGBM numbers its leaves apart, by complements. Here they follow the splits.
    children = np.stack([numbers("left_child", int), numbers("right_child", int)])
    left, right = np.where(children < 0, len(thresholds) + ~children, children)
    of_splits = left, right, numbers("split_feature", int), thresholds
    left, right, features, thresholds = (
        np.append(array, np.full(len(values), LEAF, array.dtype)) for array in of_splits
    )
    return _Tree(left, right, features, thresholds, values[:, None].astype(np.float32))


def _rounded_down(thresholds: Floats) -> Floats:
    """Return the float32 thresholds that split float32 values exactly as these do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _ensemble(trees: list[_Tree], n_features: int, offset: Floats, *, averaged: bool) -> Ensemble:
    left, right, features, thresholds, values = map(np.concatenate, zip(*trees, strict=True))
    sizes = np.array([len(tree.left) for tree in trees])
    roots, is_leaf = np.cumsum(sizes) - sizes, left < 0
    children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
    levels = [roots]
    while len(levels[-1]):
        levels.append(children[levels[-1][~is_leaf[levels[-1]]]].ravel())
    order = np.concatenate(levels)
    leaves = (np.cumsum(is_leaf) - 1)[order[is_leaf[order]]]
    outputs = np.arange(len(trees)) % (1 if averaged else len(offset))
    if averaged:
        values, rows = _shared_rows(values)
        leaves = rows[leaves]
    elif len(offset) == 1:  # two classes: the one margin is the second's, against zero
        outputs, offset = outputs + 1, np.append(0, offset)
    return Ensemble(
        n_features=int(n_features),
        averaged=averaged,
        features=_narrowed(np.where(is_leaf, LEAF, features)[order]),
        thresholds=thresholds[order[~is_leaf[order]]],
        leaves=_narrowed(leaves),
        values=values,
        outputs=_narrowed(outputs),
        offset=offset.astype(np.float32),
    )


def _shared_rows(shares: Floats) -> tuple[Floats, Indices]:
    """Return the distinct rows, starting with one per pure class, and each leaf's index there."""
    n_classes = shares.shape[1]
    rows, mixed = shares.argmax(axis=1), np.count_nonzero(shares, axis=1) > 1
    distinct, inverse = np.unique(shares[mixed], axis=0, return_inverse=True)
    rows[mixed] = n_classes + inverse
    return np.vstack([np.eye(n_classes, dtype=np.float32), distinct]), rows


def _narrowed(indices: Indices) -> Indices:
    return indices.astype(np.min_scalar_type(-max(int(indices.max()), 0) - 1))
