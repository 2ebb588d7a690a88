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
from napari_hsi.predict.dense import tiles
from napari_hsi.predict.target import Target

ROWS_PER_FEATURE = 30
"""The sums of runs this long take little memory beside their rows."""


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
        blocks = list(zip(self.features, self._targets, strict=True))
        with self._lock:
            if not self._sums:
                origins = origins_of(*blocks[0], self._target.columns)
                self._sums = in_parallel(lambda block: self._summed(*block, origins), blocks)
        return self._sums

    def _summed(self, features: Floats, targets: Array, origins: tuple[Floats, Floats]) -> Sums:
        """Sum a long block in runs, so that a core that has no block left can help."""

        def of_run(run: slice) -> Sums:
            return Sums.of(features[run], targets[run], self._target.columns, origins)

        runs = tiles(len(targets), ROWS_PER_FEATURE * max(features.shape[1], 100))
        return Sums.total(in_parallel(of_run, list(runs)))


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
