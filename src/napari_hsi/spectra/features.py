"""Feature spaces: what the classifier sees of a scaled spectrum."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.typing import Flags, Floats
from napari_hsi.spectra.transform import Chain, Elementwise, Linear, Transform, Whole


@dataclass(frozen=True)
class Features(Settings):
    """A feature space."""

    standardize: bool = option(False, "Give each feature mean 0 and deviation 1 in training")

    @abstractmethod
    def bind(self, positions: Floats, joined: Flags) -> tuple[Transform, int]:
        """Return the transform and its width. ``joined`` says which bands adjoin the next one."""


@dataclass(frozen=True)
class Curve(Features):
    """The spectrum itself."""

    name: ClassVar[str] = "curve"

    def bind(self, positions: Floats, joined: Flags) -> tuple[Transform, int]:
        return Chain(()), len(positions)


@dataclass(frozen=True)
class Differences(Features):
    """The change from each band to the next."""

    name: ClassVar[str] = "differences"

    def bind(self, positions: Floats, joined: Flags) -> tuple[Transform, int]:
        if not joined.any():
            raise RecipeError(f"{self.name} need at least two neighbouring bands.")
        return Linear(np.diff(np.eye(len(positions)), axis=1)[:, joined]), int(joined.sum())


@dataclass(frozen=True)
class Signs(Differences):
    """Whether the spectrum rises (1), falls (-1) or stays (0) from each band to the next."""

    name: ClassVar[str] = "signs"
    decimals: int = option(3, "A change that rounds to 0 at this precision is 0", min=0, max=9)

    def bind(self, positions: Floats, joined: Flags) -> tuple[Transform, int]:
        differences, width = super().bind(positions, joined)
        return Chain((differences, Elementwise(partial(_signs, self.decimals)))), width


@dataclass(frozen=True)
class Extrema(Features):
    """Wavelengths of the first minima and maxima (0 for none), their counts and mean spacing."""

    name: ClassVar[str] = "extrema"
    standardize: bool = option(True, "Give each feature mean 0 and deviation 1 in training")
    count: int = option(5, "How many minima, and how many maxima, are listed", min=1, max=100)

    def bind(self, positions: Floats, joined: Flags) -> tuple[Transform, int]:
        if len(positions) < 3:
            raise RecipeError("extrema need at least three bands.")
        function = partial(_extrema, positions[1:-1], joined, self.count)
        return Whole(function, np.arange(len(positions))), 2 * self.count + 3


def turning_points(rows: Floats, joined: Flags) -> tuple[Flags, Flags]:
    """Mark the strict minima and maxima among the inner bands of each row."""
    change = np.diff(rows, axis=1) * joined
    before, after = change[:, :-1], change[:, 1:]
    return (before < 0) & (after > 0), (before > 0) & (after < 0)


def _signs(decimals: int, rows: Floats) -> Floats:
    return np.sign(np.round(rows, decimals))


def _extrema(positions: Floats, joined: Flags, count: int, rows: Floats) -> Floats:
    result = np.zeros((len(rows), 2 * count + 3), rows.dtype)
    minima, maxima = turning_points(rows, joined)
    for side, found in enumerate([minima, maxima]):
        rank = found.cumsum(axis=1) - 1
        row, band = np.nonzero(found & (rank < count))
        result[row, side * count + rank[row, band]] = positions[band]
        result[:, 2 * count + side] = found.sum(axis=1)
    either = minima | maxima
    span = positions[::-1][either[:, ::-1].argmax(axis=1)] - positions[either.argmax(axis=1)]
    intervals = either.sum(axis=1) - 1
    result[:, -1] = np.where(intervals > 0, span / np.maximum(intervals, 1), 0)
    result[~np.isfinite(rows).all(axis=1)] = np.nan
    return result
