"""One eigendecomposition of the within-class covariance, for every degree of shrinkage."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import centred_chunks, class_priors, mean_row
from napari_hsi.predict.linear import LinearPredictor


@dataclass(frozen=True, eq=False)
class WithinClassScatter:
    """The principal axes of the spread within classes; for a measured value, of all spread."""

    centre: Floats
    axes: Floats
    """(feature, axis). With fewer samples than features, only the axes that the samples span."""
    within: Floats
    """The variance within classes along each axis."""
    total: Floats
    effects: Floats
    """(class, axis) class means, or one row of covariances with the measured value."""
    priors: Floats

    @classmethod
    def of(cls, data: TrainingData) -> "WithinClassScatter":
        """Decompose the data's spread."""
        features, centre, basis = data.features, mean_row(data.features), None
        targets = data.target.columns(data.targets)
        priors: Floats = np.zeros(1)
        if data.target.legend.names:
            priors, targets = class_priors(data), targets / targets.sum(axis=0)
        else:
            targets = (targets - targets.mean()) / len(targets)
        pieces = partial(centred_chunks, features, centre)
        if len(features) < len(centre):
            rows = np.subtract(features, centre, dtype=np.float64)
            squares, basis = np.linalg.eigh(rows @ rows.T)
            spanned = squares > 1e-13 * squares[-1]
            spanned[-1] = True
            roots, left = np.sqrt(squares[spanned].clip(1e-300)), basis[:, spanned]
            basis, pieces = (
                rows.T @ (left / roots),
                partial(centred_chunks, left * roots, np.zeros(1)),
            )
        spread, effects = np.zeros((1, 1)), np.zeros((1, 1))
        for run, x in pieces():
            spread, effects = spread + x.T @ x, effects + targets[run].T @ x
        if data.target.legend.names:
            spread -= effects.T @ (np.bincount(data.targets)[:, None] * effects)
        within, axes = np.linalg.eigh(spread / len(features))
        within, effects = within.clip(0), effects @ axes
        axes = axes if basis is None else basis @ axes
        return cls(centre, axes, within, within + priors @ effects**2, effects, priors)

    def shrunk(self, shrinkage: float) -> Floats:
        """Return the variances within classes, drawn towards their mean over all features."""
        level = max(self.within.sum(), 1e-9 * self.total.sum()) / len(self.centre) or 1.0
        return (1 - shrinkage) * self.within + shrinkage * level

    def discriminant(self, shrinkage: float) -> LinearPredictor:
        """Return the model that ``lda`` fits with this shrinkage."""
        weights = self.effects / self.shrunk(shrinkage)
        bias = np.log(self.priors) - 0.5 * (weights * self.effects).sum(axis=1)
        return LinearPredictor(self.centre, self.axes @ weights.T, bias)


def scatter_of(data: TrainingData) -> WithinClassScatter:
    """Return the decomposition, which is worked out once for all fits to these data."""
    if (scatter := data.shared.get("scatter")) is None:
        scatter = data.shared["scatter"] = WithinClassScatter.of(data)
    return scatter
