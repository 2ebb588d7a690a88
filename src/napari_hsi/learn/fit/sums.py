"""Sums of products, from which means and covariances follow. Those of separate samples add up."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from napari_hsi.core.typing import Array, Floats, Indices

CHUNK_VALUES = 2**17


class Sums(NamedTuple):
    """Float64 sums of features x and target columns y, each taken from an origin near its mean."""

    x_origin: Floats
    y_origin: Floats
    weight: float
    x: Floats
    y: Floats
    xx: Floats
    xy: Floats
    yy: Floats
    """Only each column's own squares."""

    @classmethod
    def of(
        cls,
        features: Floats,
        targets: Array,
        columns: Callable[[Array], Floats],
        origins: tuple[Floats, Floats] | None = None,
        weights: Floats | None = None,
    ) -> "Sums":
        """Sum over the rows, a chunk at a time. ``columns`` turns targets into numbers."""
        x_origin, y_origin = origins = origins or origins_of(features, targets, columns)

        def of_chunk(run: slice) -> Sums:
            x, y = features[run].astype(np.float64), columns(targets[run]) - y_origin
            x -= x_origin
            roots = np.ones(len(x)) if weights is None else np.sqrt(weights[run])
            if weights is not None:
                x *= roots[:, None]
                y *= roots[:, None]
            products = x.T @ x, (y.T @ x).T, np.einsum("ij,ij->j", y, y)
            return cls(*origins, float(roots @ roots), roots @ x, roots @ y, *products)

        return cls.total(map(of_chunk, row_chunks(len(features), features.shape[1])))

    @classmethod
    def total(cls, parts: Iterable["Sums"]) -> "Sums":
        """Add sums that have the same origins."""
        parts = iter(parts)
        first = next(parts)
        totals = [np.array(term) for term in first[2:]]
        for part in parts:
            for total, term in zip(totals, part[2:], strict=True):
                total += term
        return cls(first.x_origin, first.y_origin, float(totals[0]), *totals[1:])

    def of_outputs(self, outputs: Indices) -> "Sums":
        """Return the sums of only these target columns."""
        own = {name: getattr(self, name)[..., outputs] for name in ("y_origin", "y", "xy", "yy")}
        return self._replace(**own)

    @property
    def means(self) -> tuple[Floats, Floats]:
        """Those of the features and of the target columns."""
        return self.x_origin + self.x / self.weight, self.y_origin + self.y / self.weight

    def covariances(self) -> tuple[Floats, Floats, Floats]:
        """Return those among the features, those of features with targets, and the targets' own."""
        x, y = self.x / self.weight, self.y / self.weight
        return (
            self.xx / self.weight - np.outer(x, x),
            self.xy / self.weight - np.outer(x, y),
            self.yy / self.weight - y * y,
        )


def origins_of(
    features: Floats, targets: Array, columns: Callable[[Array], Floats]
) -> tuple[Floats, Floats]:
    """Return typical values, which keep the sums small. What is constant then sums to exactly 0."""
    some = slice(None, None, len(features) // 16 + 1)
    x, y = features[some].astype(np.float64), np.nan_to_num(columns(targets[some]))
    return np.sort(x, axis=0)[len(x) // 2], np.sort(y, axis=0)[len(y) // 2]


def row_chunks(count: int, width: int) -> list[slice]:
    """Cut rows into pieces whose float64 copies stay in the processor's cache."""
    step = max(CHUNK_VALUES // width, 512)
    return [slice(start, start + step) for start in range(0, count, step)]
