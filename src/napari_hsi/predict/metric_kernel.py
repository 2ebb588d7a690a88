"""A kernel model behind a linear projection."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from napari_hsi.core.typing import Array, Floats
from napari_hsi.predict.dense import DensePredictor, centred, checked, tiles
from napari_hsi.predict.kernel import TILE_ROWS, KernelPredictor


class MetricKernelPredictor(DensePredictor):
    """``inner((rows - centre) @ projection)``."""

    family: ClassVar[str] = "metric_kernel"

    def __init__(self, centre: Floats, projection: Floats, inner: KernelPredictor) -> None:
        self.centre = centre.astype(np.float32)
        self.projection = np.ascontiguousarray(projection, np.float32)
        self.inner, self.pairwise = inner, inner.pairwise

    @property
    def n_features(self) -> int:
        return len(self.centre)

    @property
    def width(self) -> int:
        return self.inner.width

    def outputs(self, rows: Floats) -> Floats:
        result = np.empty((self.width, len(rows)), np.float32)
        for tile in tiles(len(rows), TILE_ROWS):
            points = self.projection.T @ centred(rows[tile], self.centre)
            result[:, tile] = self.inner.outputs(points.T)
        return result

    def arrays(self) -> dict[str, Array]:
        return {"centre": self.centre, "projection": self.projection} | self.inner.arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        centre, inner = checked(arrays, "centre", None), KernelPredictor.from_arrays(arrays)
        return cls(centre, checked(arrays, "projection", len(centre), inner.n_features), inner)
