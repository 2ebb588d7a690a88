"""The predictor of single trees, forests and boosted trees."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.ensemble import Ensemble
from napari_hsi.predict.predictor import Predictor

if TYPE_CHECKING:
    from napari_hsi.predict.tree_plan import Plan

LEAST_PROBABILITY = 1e-6
"""What a class with no votes gets, so that its logarithm is finite."""


class TreePredictor(Predictor):
    """Scores are the margins of boosted trees, or the log of a forest's mean probability."""

    family: ClassVar[str] = "trees"

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble = ensemble

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.ensemble,)  # the plan is larger, and quick to make again

    @property
    def n_features(self) -> int:
        return self.ensemble.n_features

    @property
    def n_outputs(self) -> int:
        return len(self.ensemble.offset)

    def scores(self, rows: Floats) -> Floats:
        return self._scores(rows, until_decided=False)

    def decide(self, rows: Floats) -> Indices:
        return self._scores(rows, until_decided=True).argmax(axis=1)

    def arrays(self) -> dict[str, Array]:
        return self.ensemble.arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(Ensemble.from_arrays(arrays))

    @cached_property
    def _plan(self) -> "Plan":
        from napari_hsi.predict.tree_plan import Plan

        return Plan(self.ensemble)

    def _scores(self, rows: Floats, *, until_decided: bool) -> Floats:
        if rows.ndim != 2 or rows.shape[1] != self.n_features:
            raise ValueError(f"Expected rows of {self.n_features} features, not {rows.shape}.")
        sums = self._plan.sums(rows, until_decided=until_decided)
        if self.ensemble.averaged:
            return np.log(np.maximum(sums / self.ensemble.n_trees, LEAST_PROBABILITY))
        return sums + self.ensemble.offset
