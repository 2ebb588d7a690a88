"""The arrays that hold any ensemble of decision trees, and the checks that make them safe."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from napari_hsi.core.typing import Array, Floats, Indices

LEAF = -1
MAX_FEATURES = 2**20
MAX_OUTPUTS = 2**16
MAX_NODES = 2**31 - 1
MAX_DEPTH = 100_000
MAX_SCORE = 1e37


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees stored level by level, so that no links between nodes need storing.

    The roots come first. The children of the k-th split are the nodes ``n_trees + 2k``, for
    values up to its threshold, and ``n_trees + 2k + 1``. Making one checks it fully.
    """

    n_features: int
    averaged: bool
    """Whether leaves hold probabilities, to be averaged, rather than margins, to be added."""
    features: Indices
    """For each node, the feature that it tests, or LEAF."""
    thresholds: Floats
    """For each split, in the order of the nodes."""
    leaves: Indices
    """For each leaf, in the order of the nodes, its row of ``values``."""
    values: Floats
    """Rows of a probability per class, or of one margin. Leaves may share a row."""
    outputs: Indices
    """For each tree, the first output that its values are added to."""
    offset: Floats
    """For each output, what the sum starts from."""

    def __post_init__(self) -> None:
        _need(1 <= self.n_features <= MAX_FEATURES, "an impossible number of features")
        _check_floats(self.thresholds, "thresholds", 1)
        _check_floats(self.values, "values", 2)
        _check_floats(self.offset, "offset", 1)
        n_outputs, width = len(self.offset), self.values.shape[1]
        _need(1 <= n_outputs <= MAX_OUTPUTS, "an impossible number of outputs")
        _need(width == (n_outputs if self.averaged else 1), "values of the wrong width")
        _check_indices(self.features, "features", LEAF, self.n_features)
        _check_indices(self.leaves, "leaves", 0, len(self.values))
        _check_indices(self.outputs, "outputs", 0, n_outputs - width + 1)
        n_splits = np.count_nonzero(self.features != LEAF)
        _need(len(self.thresholds) == n_splits, "not one threshold for each split")
        _need(len(self.leaves) == len(self.features) - n_splits, "not one value for each leaf")
        _need(len(self.features) == self.n_trees + 2 * n_splits, "not two children for each split")
        _need(self.levels()[-1].stop == len(self.features), "nodes that no root leads to")
        largest = float(np.abs(self.values).max()) * self.n_trees + float(np.abs(self.offset).max())
        _need(largest < MAX_SCORE, "values too large to add up")
        if self.averaged:
            in_range = self.values.min() >= 0 and self.values.max() <= 1
            _need(in_range and not self.offset.any(), "probabilities outside 0 to 1")

    @property
    def n_trees(self) -> int:
        """The number of trees."""
        return len(self.outputs)

    def levels(self) -> list[slice]:
        """Return the nodes of each level, starting with the roots."""
        levels = [slice(0, self.n_trees)]
        while n_splits := int(np.count_nonzero(self.features[levels[-1]] != LEAF)):
            _need(len(levels) <= MAX_DEPTH, f"more than {MAX_DEPTH} levels")
            levels.append(slice(levels[-1].stop, levels[-1].stop + 2 * n_splits))
        return levels

    def arrays(self) -> dict[str, Array]:
        """Return every field as an array."""
        return {spec.name: np.asarray(getattr(self, spec.name)) for spec in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild from untrusted arrays, raising ``ValueError`` or ``KeyError`` for bad ones."""
        given = {spec.name: arrays[spec.name] for spec in fields(cls)}
        n_features, averaged = given.pop("n_features"), given.pop("averaged")
        _need(n_features.size == 1 and n_features.dtype.kind in "iu", "no number of features")
        _need(averaged.size == 1 and averaged.dtype == bool, "no rule for combining them")
        return cls(n_features.item(), averaged.item(), **given)


def _need(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(f"the trees have {otherwise}")


def _check_floats(array: Array, name: str, ndim: int) -> None:
    _need(array.dtype == np.float32 and array.ndim == ndim, f"{name} of the wrong type or shape")
    _need(np.isfinite(array).all(), f"{name} that are not finite")


def _check_indices(array: Array, name: str, start: int, stop: int) -> None:
    fits = array.dtype.kind == "i" and array.ndim == 1 and 0 < array.size <= MAX_NODES
    _need(fits, f"{name} of the wrong type or shape")
    _need(start <= int(array.min()) and int(array.max()) < stop, f"{name} out of range")
