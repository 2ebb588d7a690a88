"""What every family of fitted numbers can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import ClassVar, Self

from napari_hsi.core.typing import Array, Floats, Indices


class Predictor(ABC):
    """Fitted numbers as plain arrays.

    Predictors are thread-safe, picklable and run on the calling thread alone. They take finite
    float32 (sample, feature) rows in any memory order, possibly none, and never write to them.
    """

    family: ClassVar[str]
    """The name under which the arrays are saved."""

    @property
    @abstractmethod
    def n_features(self) -> int:
        """How many values a row holds."""

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """The number of classes, or 1 for a measured value."""

    @abstractmethod
    def scores(self, rows: Floats) -> Floats:
        """Return finite (sample, output) scores.

        For classes, the largest is the class, and their softmax is the uncalibrated probability.
        For regression, the one column is the value.
        """

    def decide(self, rows: Floats) -> Indices:
        """Return the index of each row's largest score. A family may have a quicker way to it."""
        return self.scores(rows).argmax(axis=1)

    def folded(self, matrix: Floats, offset: Floats) -> "Predictor | None":
        """Return the predictor of rows x that equals this one on ``x @ matrix + offset``.

        None means that this family cannot absorb the product, or would not gain by it.
        """
        return None

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """Return the numeric arrays to save."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild from untrusted arrays, raising ``ValueError`` or ``KeyError`` for bad ones."""


def numbered(each: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    """Return the arrays of several things, each in a folder that is named by its number."""
    return {f"{n}/{name}": array for n, own in enumerate(each) for name, array in own.items()}


def in_folder(arrays: Mapping[str, Array], folder: object) -> dict[str, Array]:
    """Return the arrays of one folder, by their names within it."""
    start = f"{folder}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def in_numbered_folders(arrays: Mapping[str, Array]) -> list[dict[str, Array]]:
    """Return what ``numbered`` was given."""
    return list(takewhile(bool, (in_folder(arrays, number) for number in count())))
