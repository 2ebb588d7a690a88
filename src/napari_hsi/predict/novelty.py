"""How unlike the training material a spectrum is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from napari_hsi.core.typing import Array, Floats


@dataclass(frozen=True, eq=False)
class Novelty:
    """The distance to the nearest class mean, in units of the spread within classes."""

    centre: Floats
    whitening: Floats
    prototypes: Floats
    limit: Floats

    @property
    def n_features(self) -> int:
        """How many values a row holds."""
        return len(self.centre)

    def __call__(self, rows: Floats) -> Floats:
        """Return the unfamiliarity of finite (sample, feature) rows; above 1 is unfamiliar."""
        points = (rows - self.centre) @ self.whitening
        nearest = ((self.prototypes**2).sum(axis=1) - 2 * points @ self.prototypes.T).min(axis=1)
        return np.sqrt(np.maximum(nearest + (points**2).sum(axis=1), 0)) / self.limit

    def arrays(self) -> dict[str, Array]:
        """Return the arrays to save."""
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Novelty":
        """Rebuild from untrusted arrays, raising ``ValueError`` or ``KeyError`` for bad ones."""
        return cls(*(arrays[name] for name in ("centre", "whitening", "prototypes", "limit")))
