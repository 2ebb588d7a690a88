"""Linear models: discriminants, PLS, logistic regression and linear SVMs."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from napari_hsi.core.typing import Array, Floats
from napari_hsi.predict import votes
from napari_hsi.predict.dense import DensePredictor, centred, checked, fold, tiles

TILE_ROWS = 240
"""Few enough for OpenBLAS to multiply them where they lie, without packing a copy."""

FEW_ROWS = 64
"""So few cost nothing in float64, where no digit of a sample's answer depends on the other rows."""

HARMLESS_ROUNDING = 1e-3
"""The worst case, in class scores, up to which rows are not centred first."""


class LinearPredictor(DensePredictor):
    """``(rows - centre) @ weights + bias``, with weights as (feature, output)."""

    family: ClassVar[str] = "linear"

    def __init__(
        self, centre: Floats, weights: Floats, bias: Floats, *, pairwise: bool = False
    ) -> None:
        self.centre = centre.astype(np.float32)
        self.weights = np.asfortranarray(weights, np.float32)
        self.bias = (bias + (self.centre - centre) @ weights).astype(np.float32)
        self.pairwise = pairwise

    @cached_property
    def _centres(self) -> bool:
        rounding = np.finfo(np.float32).eps * np.abs(self.centre) @ np.abs(self.weights)
        is_value = self.n_outputs == 1  # in a unit of its own, so no error is known to be small
        return is_value or bool(rounding.max() > HARMLESS_ROUNDING)

    @cached_property
    def _added(self) -> Floats:
        shift = 0 if self._centres else self.centre.astype(np.float64) @ self.weights
        return (self.bias - shift).astype(np.float32)[:, None]

    @property
    def n_features(self) -> int:
        return len(self.centre)

    @property
    def width(self) -> int:
        return len(self.bias)

    def outputs(self, rows: Floats) -> Floats:
        if len(rows) <= FEW_ROWS:
            exact = np.subtract(rows, self.centre, dtype=np.float64) @ self.weights + self.bias
            return np.ascontiguousarray(exact.T, np.float32)
        result = np.empty((self.width, len(rows)), np.float32)
        for tile in tiles(len(rows), TILE_ROWS):
            values = centred(rows[tile], self.centre) if self._centres else rows[tile].T
            np.matmul(self.weights.T, values, out=result[:, tile])
        result += self._added
        return result

    def folded(self, matrix: Floats, offset: Floats) -> "LinearPredictor":
        layer = fold(self.centre, self.weights, self.bias, matrix, offset)
        return LinearPredictor(*layer, pairwise=self.pairwise)

    def arrays(self) -> dict[str, Array]:
        layer = {"centre": self.centre, "weights": self.weights, "bias": self.bias}
        return layer | {"pairwise": np.array([self.pairwise])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        centre, bias = checked(arrays, "centre", None), checked(arrays, "bias", None)
        weights = checked(arrays, "weights", len(centre), len(bias))
        pairwise = bool(checked(arrays, "pairwise", 1, kind="b")[0])
        if pairwise:
            votes.count_classes(len(bias))
        return cls(centre, weights, bias, pairwise=pairwise)
