"""From a column to the colours of a plot's points: classes, or a scale of values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_hsi.core.legend import Legend
from napari_hsi.core.table import is_missing
from napari_hsi.core.typing import Array, Floats

MOST_NUMBERED_CLASSES = 8
"""A column of more different whole numbers than this is a measured value."""
MOST_CLASSES = 255
NO_VALUE_COLOR = "#909090"
_DENSITY_CELLS = 128


@dataclass(frozen=True, eq=False)
class Coloring:
    """Each point's class in a ``legend``, or 0; or without one its value, or NaN."""

    title: str
    values: Array
    legend: Legend | None = None

    @classmethod
    def of(cls, title: str, cells: Array, legend: Legend | None = None) -> "Coloring":
        """Tell classes from values. A ``legend`` names and colours the numbers that it lists."""
        if legend is not None and cells.dtype.kind in "iu":
            present = [value for value in legend.values if (cells == value).any()]
            known = np.where(np.isin(cells, present), cells, 0)
            return cls(title, known, Legend.make(present, like=legend))
        codes, distinct = pd.factorize(pd.Series(cells).mask(is_missing(cells)))
        numbers = np.asarray(pd.to_numeric(distinct, errors="coerce"), float)
        are_numbers = len(numbers) > 0 and np.isfinite(numbers).all()
        if are_numbers and (len(numbers) > MOST_NUMBERED_CLASSES or (numbers % 1).any()):
            return cls(title, np.append(numbers, np.nan)[codes])
        names = [f"{number:.15g}" for number in numbers] if are_numbers else map(str, distinct)
        texts = np.array(list(names), object)
        order = np.argsort(numbers if are_numbers else texts, kind="stable")[:MOST_CLASSES]
        ranks = np.zeros(len(distinct) + 1, int)
        ranks[order] = np.arange(1, len(order) + 1)
        named = dict(enumerate(texts[order], start=1))
        return cls(title, ranks[codes], Legend.make(named, named))

    @classmethod
    def by_density(cls, x: Floats, y: Floats) -> "Coloring":
        """Colour each point by how crowded its part of the plot is, on a log scale from 0 to 1."""
        from scipy import ndimage

        known, values = np.isfinite(x) & np.isfinite(y), np.full(len(x), np.nan)
        if known.any():
            columns, rows = _cells(x[known]), _cells(y[known])
            counts = np.bincount(rows * _DENSITY_CELLS + columns, minlength=_DENSITY_CELLS**2)
            smooth = ndimage.gaussian_filter(counts.reshape(_DENSITY_CELLS, -1).astype(float), 1)
            crowding = np.log1p(smooth[rows, columns])
            values[known] = crowding / crowding.max()
        return cls("density of points", values)

    @property
    def limits(self) -> tuple[float, float]:
        """The values that get the first and the last colour."""
        known = self.values[np.isfinite(self.values)]
        if not len(known):
            return 0.0, 1.0
        low, high = np.percentile(known, (0, 100) if len(known) < 1000 else (0.5, 99.5)).tolist()
        return low, high if high > low else low + max(abs(low), 1)

    @property
    def is_blank(self) -> Array:
        """Marks the points that have no class or value."""
        return np.isnan(self.values) if self.legend is None else self.values == 0

    def order(self) -> Array:
        """Return an order to draw in: blank points first, and no class always on top of another."""
        shuffled = np.random.default_rng(0).permutation(len(self.values))
        return shuffled[np.argsort(~self.is_blank[shuffled], kind="stable")]


def _cells(values: Floats) -> Array:
    low, high = np.percentile(values, (0.1, 99.9))
    scaled = (values - low) / (high - low or 1) * 0.8 + 0.1
    return (scaled * _DENSITY_CELLS).clip(0, _DENSITY_CELLS - 1).astype(int)
