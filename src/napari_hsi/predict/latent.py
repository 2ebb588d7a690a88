"""Components of PLS or PCA, and how far a spectrum lies within them and from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from napari_hsi.core.typing import Array, Floats
from napari_hsi.predict.dense import LARGEST_SCORE, checked
from napari_hsi.predict.predictor import Predictor, in_numbered_folders, numbered
from napari_hsi.recipes.dense_classifiers import Simca


@dataclass(frozen=True, eq=False)
class Latent:
    """The components of some feature rows. Limits come from the rows that are no outliers."""

    centre: Floats
    scale: Floats
    rotations: Floats
    """(feature, component): scaled rows times these are the scores."""
    loadings: Floats
    variances: Floats
    """Of the scores of all training rows."""
    score_centre: Floats
    whitening: Floats
    """Turns centred scores into ones whose squares add up to T²."""
    limits: Floats
    """Of T², Q and the size of a residual; and the number of training rows."""
    vip: Floats
    """Of each feature; empty for PCA."""

    def scores(self, rows: Floats) -> Floats:
        """Return (row, component) scores."""
        return (rows - self.centre) / self.scale @ self.rotations

    def distances(self, rows: Floats) -> tuple[Floats, Floats]:
        """Return Hotelling's T², and Q: the sum of the squares that the components leave."""
        rest = (rows - self.centre) / self.scale
        scores = rest @ self.rotations
        rest -= scores @ self.loadings.T
        white = (scores - self.score_centre) @ self.whitening
        return np.einsum("ij,ij->i", white, white), np.einsum("ij,ij->i", rest, rest)

    def leverage(self, rows: Floats) -> Floats:
        """Return how much each row would pull a fit towards itself."""
        count = self.limits[3]
        return 1 / count + self.scores(rows) ** 2 @ (1 / self.variances) / max(count - 1, 1)

    def arrays(self) -> dict[str, Array]:
        """Return the arrays to save."""
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Latent":
        """Rebuild from untrusted arrays, raising ``ValueError`` or ``KeyError`` for bad ones."""
        width, size = checked(arrays, "rotations", None, None).shape
        shapes = {"centre": [width], "scale": [width], "rotations": [width, size]}
        shapes |= {"loadings": [width, size], "variances": [size], "score_centre": [size]}
        shapes |= {
            "whitening": [size, size],
            "limits": [4],
            "vip": [width if len(arrays["vip"]) else 0],
        }
        latent = cls(*(checked(arrays, name, *shape) for name, shape in shapes.items()))
        if min(latent.scale.min(), latent.variances.min(), latent.limits.min()) <= 0:
            raise ValueError("its components have a spread or limit that is not above 0")
        return latent


@dataclass(frozen=True, eq=False)
class SimcaPredictor(Predictor):
    """A class accepts what has T² / its limit + Q / its limit of at most 1."""

    family: ClassVar[str] = "simca"
    classes: tuple[Latent, ...]

    @property
    def n_features(self) -> int:
        return len(self.classes[0].centre)

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    def scores(self, rows: Floats) -> Floats:
        with np.errstate(all="ignore"):
            shares = [(1 / one.limits[:2]) @ one.distances(rows) for one in self.classes]
        return Simca.floor * np.fmin(np.transpose(shares), LARGEST_SCORE).astype(np.float32)

    def arrays(self) -> dict[str, Array]:
        return numbered([one.arrays() for one in self.classes])

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(tuple(map(Latent.from_arrays, in_numbered_folders(arrays))))
