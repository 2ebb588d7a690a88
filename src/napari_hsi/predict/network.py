"""Networks of ReLU layers."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np

from napari_hsi.core.typing import Array, Floats
from napari_hsi.predict.dense import DensePredictor, centred, checked, fold, tiles, workspace

TILE_ROWS = 1008


class NetworkPredictor(DensePredictor):
    """Layers applied to ``rows - centre``, with a ReLU after each but the last.

    A layer is (input + 1, output): its last row is the bias, which the product adds for free.
    """

    family: ClassVar[str] = "network"

    def __init__(self, centre: Floats, layers: Sequence[Floats]) -> None:
        self.centre = centre.astype(np.float32)
        self.layers = [np.ascontiguousarray(layer, np.float32) for layer in layers]

    @property
    def n_features(self) -> int:
        return len(self.centre)

    @property
    def width(self) -> int:
        return self.layers[-1].shape[1]

    def outputs(self, rows: Floats) -> Floats:
        result = np.empty((self.width, len(rows)), np.float32)
        for tile in tiles(len(rows), TILE_ROWS):
            values = centred(rows[tile], self.centre, spare=1)
            for depth, layer in enumerate(self.layers[:-1]):
                units = workspace(f"layer{depth % 2}", (layer.shape[1] + 1, values.shape[1]))
                np.matmul(layer.T, values, out=units[:-1])
                units[-1] = 1
                values = units.clip(0, np.inf, out=units)  # four times as fast as np.maximum
            np.matmul(self.layers[-1].T, values, out=result[:, tile])
        return result

    def folded(self, matrix: Floats, offset: Floats) -> "NetworkPredictor | None":
        first, *rest = self.layers
        if len(matrix) * first.shape[1] > matrix.size + first.size:
            return None
        centre, weights, bias = fold(self.centre, first[:-1], first[-1], matrix, offset)
        return NetworkPredictor(centre, [np.vstack([weights, bias]), *rest])

    def arrays(self) -> dict[str, Array]:
        layers = {f"layer{depth}": layer for depth, layer in enumerate(self.layers)}
        sizes = np.array([layer.shape[1] for layer in self.layers])
        return {"centre": self.centre, "sizes": sizes} | layers

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        centre = checked(arrays, "centre", None)
        layers, inputs = [], len(centre)
        for depth, size in enumerate(checked(arrays, "sizes", None, kind="i")):
            if size < 1:
                raise ValueError(f"layer {depth} cannot have {size} units")
            layers.append(checked(arrays, f"layer{depth}", inputs + 1, size))
            inputs = size
        return cls(centre, layers)
