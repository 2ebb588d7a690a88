"""The features of each fold's held-out samples, as the training rows of all the other folds.

Where no step learns from the samples, each block is prepared and summed once, and a fold's sums
are those of the other blocks (Engstrøm and Jensen, 2025).
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.learn.fit.sums import Sums, origins_of
from napari_hsi.predict.target import Target


class Blocks:
    """``indices`` gives each block's places among the ``targets``, and covers them all once."""

    def __init__(
        self, features: Sequence[Floats], indices: Sequence[Indices], targets: Array, target: Target
    ) -> None:
        self.features, self.indices, self._target = features, indices, target
        self._targets = [targets[own] for own in indices]
        self._sums: list[Sums] = []
        self._lock = threading.Lock()

    def sums(self) -> list[Sums]:
        """Return each block's sums, which the first caller works out for all."""
        columns, blocks = self._target.columns, list(zip(self.features, self._targets, strict=True))
        with self._lock:
            if not self._sums:
                origins = origins_of(*blocks[0], columns)
                self._sums = in_parallel(lambda block: Sums.of(*block, columns, origins), blocks)
        return self._sums


@dataclass(frozen=True, eq=False)
class OtherBlocks:
    """The training rows of one fold."""

    blocks: Blocks
    held_out: int
    indices: Indices
    """Their places among all samples, in the order in which they are trained on."""
    outputs: Indices
    """The target columns that are fitted."""

    @property
    def shape(self) -> tuple[int, int]:
        """That of the features."""
        return len(self.indices), self.blocks.features[0].shape[1]

    def gathered(self) -> Floats:
        """Return the features as one array."""
        features = np.empty(self.shape, np.float32)
        place = np.empty(sum(map(len, self.blocks.indices)), np.intp)
        place[self.indices] = np.arange(len(self.indices))
        for number, block in enumerate(self.blocks.features):
            if number != self.held_out:
                features[place[self.blocks.indices[number]]] = block
        return features

    def sums(self) -> Sums:
        """Return the sums of these rows, without a pass over them."""
        others = (own for number, own in enumerate(self.blocks.sums()) if number != self.held_out)
        return Sums.total(others).of_outputs(self.outputs)
