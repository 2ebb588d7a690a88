"""One eigendecomposition of the within-class covariance, for every degree of shrinkage."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import class_priors, mean_row, sample_weights
from napari_hsi.learn.fit.sums import Sums
from napari_hsi.predict.linear import LinearPredictor


@dataclass(frozen=True, eq=False)
class WithinClassScatter:
    """The principal axes of the spread within classes; for a measured value, of all spread."""

    centre: Floats
    axes: Floats
    """(feature, axis). With fewer samples than features, only the axes that the samples span."""
    within: Floats
    """The variance within classes along each axis."""
    effects: Floats
    """(class, axis) class means, or one row of covariances with the measured value."""
    priors: Floats

    @classmethod
    def of(cls, data: TrainingData, weights: Floats | None = None) -> "WithinClassScatter":
        """Decompose the data's spread."""
        count, width = data.rows.shape
        if count < width:
            centre = mean_row(data.features)
            basis, coordinates = _spanned(np.subtract(data.features, centre, dtype=np.float64))
            sums = Sums.of(coordinates, data.targets, data.target.columns, weights=weights)
            shift = sums.means[0]
        else:
            basis, sums = None, data.sums(weights)
            centre = sums.means[0].astype(np.float32)  # as predictors subtract it
            shift = sums.means[0] - centre
        spread, with_targets, _ = sums.covariances()
        effects = with_targets.T
        priors: Floats = np.zeros(1)
        if data.target.legend.names:
            shares, priors = sums.means[1][:, None], class_priors(data)
            spread -= effects.T @ (effects / shares)
            effects = effects / shares + shift
        elif basis is not None:  # with no classes to take out, these are the principal axes
            return cls(centre, basis, spread.diagonal().clip(0), effects, priors)
        within, axes = np.linalg.eigh(spread)
        within, effects = within.clip(0), effects @ axes
        axes = axes if basis is None else basis @ axes
        return cls(centre, axes, within, effects, priors)

    @cached_property
    def total(self) -> Floats:
        """The whole variance along each axis."""
        return self.within + self.priors @ self.effects**2

    def shrunk(self, shrinkage: float) -> Floats:
        """Return the variances within classes, drawn towards their mean over all features."""
        level = max(self.within.sum(), 1e-9 * self.total.sum()) / len(self.centre) or 1.0
        return (1 - shrinkage) * self.within + shrinkage * level

    def discriminant(self, shrinkage: float) -> LinearPredictor:
        """Return the model that ``lda`` fits with this shrinkage."""
        weights = self.effects / self.shrunk(shrinkage)
        bias = np.log(self.priors) - 0.5 * (weights * self.effects).sum(axis=1)
        return LinearPredictor(self.centre, self.axes @ weights.T, bias)


def _spanned(rows: Floats) -> tuple[Floats, Floats]:
    """Return (feature, axis) axes that span a few rows, and the rows' coordinates on them."""
    squares, left = np.linalg.eigh(rows @ rows.T)
    spanned = squares > 1e-13 * squares[-1]
    spanned[-1] = True
    roots, left = np.sqrt(squares[spanned].clip(1e-300)), left[:, spanned]
    return rows.T @ (left / roots), left * roots


def scatter_of(data: TrainingData, *, weighted: bool = False) -> WithinClassScatter:
    """Return the decomposition, which is worked out once for all fits to these data.

    If ``weighted``, each class's spread counts by all that its rows stand for.
    """
    weighted = weighted and data.class_weights is not None
    if (key := ("scatter", weighted)) not in data.shared:
        data.shared[key] = WithinClassScatter.of(data, sample_weights(data) if weighted else None)
    return data.shared[key]
