"""A predictor for each of several measured values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from napari_hsi.core.typing import Array, Floats
from napari_hsi.predict.predictor import Predictor, numbered


@dataclass(frozen=True, eq=False)
class StackedPredictor(Predictor):
    """The scores of its parts, side by side. The model file holds each part on its own."""

    family: ClassVar[str] = "stacked"
    parts: Sequence[Predictor]

    @property
    def n_features(self) -> int:
        return self.parts[0].n_features

    @property
    def n_outputs(self) -> int:
        return sum(part.n_outputs for part in self.parts)

    def scores(self, rows: Floats) -> Floats:
        return np.hstack([part.scores(rows) for part in self.parts])

    def folded(self, matrix: Floats, offset: Floats) -> "StackedPredictor | None":
        parts = [found for part in self.parts if (found := part.folded(matrix, offset)) is not None]
        return StackedPredictor(parts) if len(parts) == len(self.parts) else None

    def arrays(self) -> dict[str, Array]:
        return numbered([part.arrays() for part in self.parts])

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        raise ValueError("a stack cannot be part of another")


def stacked(parts: Sequence[Predictor]) -> Predictor:
    """Return one predictor of all the parts' values."""
    return parts[0] if len(parts) == 1 else StackedPredictor(parts)


def parts_of(predictor: Predictor) -> Sequence[Predictor]:
    """Return what ``stacked`` was given."""
    return predictor.parts if isinstance(predictor, StackedPredictor) else [predictor]
