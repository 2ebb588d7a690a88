"""Scaling of each band, with statistics that are taken from the training samples."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.source import TILE_BYTES
from napari_hsi.core.typing import Floats
from napari_hsi.spectra.steps.step import PerCamera


@dataclass(frozen=True)
class Scaling(Settings):
    """Each band becomes (value - centre) / spread."""

    def statistics(self, rows: Floats, bands: Axis | None = None) -> Floats:
        """Return the centres and the spreads as two rows. A constant band gets a spread of 1."""
        parts = self.parts(bands) if isinstance(self, PerCamera) and bands else [slice(None)]
        centre, spread = np.hstack([self._statistics(rows[:, part]) for part in parts])
        constant = spread <= 4 * np.finfo(np.float32).eps * np.abs(centre)
        return np.array([centre, np.where(constant, 1, spread)], float)

    @abstractmethod
    def _statistics(self, rows: Floats) -> tuple[Floats, Floats]: ...


@dataclass(frozen=True)
class MinMax(Scaling):
    """The training samples span 0 to 1 in each band."""

    name: ClassVar[str] = "min-max"

    def _statistics(self, rows: Floats) -> tuple[Floats, Floats]:
        low = rows.min(axis=0)
        return low, rows.max(axis=0) - low


@dataclass(frozen=True)
class Standard(Scaling):
    """The training samples have mean 0 and deviation 1 in each band."""

    name: ClassVar[str] = "standard"

    def _statistics(self, rows: Floats) -> tuple[Floats, Floats]:
        return _mean_and_deviation(rows)


@dataclass(frozen=True)
class Channel(PerCamera, Scaling):
    """Within each batch, bands lose their mean and are divided by the largest deviation."""

    name: ClassVar[str] = "channel"
    by: str = option("day", "The column that names the batch. Empty: there is one batch")

    def _statistics(self, rows: Floats) -> tuple[Floats, Floats]:
        mean, deviation = _mean_and_deviation(rows)
        return mean, np.full_like(mean, deviation.max())


def _mean_and_deviation(rows: Floats) -> tuple[Floats, Floats]:
    mean, step = rows.mean(axis=0, dtype=float), max(TILE_BYTES // (8 * rows.shape[1]), 1)
    tiles = (rows[start : start + step] - mean for start in range(0, len(rows), step))
    squares = sum(np.einsum("ij,ij->j", tile, tile) for tile in tiles)
    return mean, np.sqrt(squares / len(rows))
