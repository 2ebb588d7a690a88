"""One decomposition of the within-class covariance, for every penalty or degree of shrinkage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import class_priors, sample_weights
from napari_hsi.learn.fit.lanczos import solution_space
from napari_hsi.learn.fit.moments import moments_of
from napari_hsi.predict.linear import LinearPredictor

NEGLIGIBLE_SHARE = 1e-13
"""An axis with less than this share of the largest variance is only rounding."""
FEWEST_FOR_LANCZOS, PER_CLASS = 300, 40
"""With fewer axes than the first, plus the second for each class, all are found as quickly."""


@dataclass(frozen=True, eq=False)
class WithinClassScatter:
    """The principal axes of the spread within classes; for a measured value, of all spread."""

    centre: Floats
    axes: Floats
    """(feature, axis). They need not span all features, but always span the ``effects``."""
    within: Floats
    """The variance within classes along each axis."""
    effects: Floats
    """(class, axis) class means, or one row of covariances with the measured value."""
    priors: Floats
    spread: float
    """The variance within classes, summed over all features."""

    @classmethod
    def of(cls, data: TrainingData, weights: Floats | None = None) -> "WithinClassScatter":
        """Find every axis that the samples span."""
        if data.rows.shape[0] < data.rows.shape[1]:
            centre = data.features.mean(axis=0, dtype=np.float64)
            axes, within, effects = _from_few_rows(data, centre, weights)
        else:
            sums = data.sums(weights)
            (centre, shares), (covariance, with_targets, _) = sums.means, sums.covariances()
            effects, between = _by_class(data, shares, with_targets)
            within, axes = np.linalg.eigh(covariance - between.T @ between)
        within = within.clip(0)
        return cls(centre, axes, within, effects @ axes, _priors(data), float(within.sum()))

    @classmethod
    def for_ridge(cls, data: TrainingData, penalty: float) -> "WithinClassScatter | None":
        """Find only the axes that fits need which add ``penalty`` times the spread, or more.

        Return None where finding all of them is as quick.
        """
        if (rank := min(data.rows.shape)) < FEWEST_FOR_LANCZOS + PER_CLASS * data.n_classes:
            return None
        moments = moments_of(data)
        effects, between = _by_class(data, moments.target_centre, moments.xy)
        spread = float(moments.variances.sum() - (between**2).sum())

        def times(vector: Floats) -> Floats:
            product = moments.times(vector)
            return product - between.dot(vector).dot(between) if len(between) else product

        if (found := solution_space(times, effects, penalty * spread, rank // 3)) is None:
            return None
        within, turns = np.linalg.eigh(found[1], "U")
        axes = found[0].T @ turns
        return cls(moments.centre, axes, within.clip(0), effects @ axes, _priors(data), spread)

    @cached_property
    def total(self) -> Floats:
        """The whole variance along each axis."""
        return self.within + self.priors @ self.effects**2

    @cached_property
    def _level(self) -> float:
        between = (self.priors @ self.effects**2).sum()
        return max(self.spread, 1e-9 * (self.spread + between)) / len(self.centre) or 1.0

    def shrunk(self, shrinkage: float | Floats) -> Floats:
        """Return the variances within classes, drawn towards their mean over all features."""
        return (1 - shrinkage) * self.within + shrinkage * self._level

    def discriminants(self, shrinkages: Sequence[float]) -> Iterator[LinearPredictor]:
        """Yield the model that ``lda`` fits with each shrinkage."""
        weights = self.effects / self.shrunk(np.reshape(shrinkages, (-1, 1, 1)))
        biases = np.log(self.priors) - 0.5 * (weights * self.effects).sum(axis=2)
        for own, bias in zip(self.on_features(weights), biases, strict=True):
            yield LinearPredictor(self.centre, own.T, bias)

    def on_features(self, weights: Floats) -> Floats:
        """Turn (..., axis) weights into (..., feature) ones, in one product."""
        return np.tensordot(weights, self.axes, (-1, 1))


def _priors(data: TrainingData) -> Floats:
    return class_priors(data) if data.target.legend.names else np.zeros(1)


def _by_class(data: TrainingData, shares: Floats, with_targets: Floats) -> tuple[Floats, Floats]:
    """Return the effects, and rows whose products are the covariance between classes."""
    if not data.target.legend.names:
        return with_targets.T, with_targets.T[:0]
    return (with_targets / shares).T, (with_targets / np.sqrt(shares)).T


def _from_few_rows(
    data: TrainingData, centre: Floats, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Return the axes, their variances and the effects, from the products of the samples."""
    rows, classes = np.subtract(data.features, centre, dtype=np.float64), data.class_indices
    shares = np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()
    means = np.eye(data.n_classes)[:, classes] * shares @ rows
    means /= np.bincount(classes, shares)[:, None]
    rows -= means[classes]
    effects = means if data.target.legend.names else ((shares * data.targets) @ rows)[None]
    rows *= np.sqrt(shares)[:, None]
    within, left = np.linalg.eigh(rows @ rows.T)
    least = NEGLIGIBLE_SHARE * max(within[-1], (means**2).sum(axis=1).max())
    within, left = within[within > least], left[:, within > least]
    axes = rows.T @ (left / np.sqrt(within))
    if data.target.legend.names:
        # Classes also differ in directions in which none of them varies.
        rest = means - means @ axes @ axes.T
        _, lengths, others = np.linalg.svd(rest - rest @ axes @ axes.T, full_matrices=False)
        axes = np.hstack([others[lengths**2 > least].T, axes])
        within = np.append(np.zeros(axes.shape[1] - len(within)), within)
    if not len(within):  # all rows are equal
        return np.eye(len(centre), 1), np.zeros(1), effects
    return axes, within, effects


def scatter_of(data: TrainingData, *, weighted: bool = False) -> WithinClassScatter:
    """Return the decomposition, which is worked out once for all fits to these data.

    If ``weighted``, each class's spread counts by all that its rows stand for.
    """
    weighted = weighted and data.class_weights is not None
    if (key := ("scatter", weighted)) not in data.shared:
        data.shared[key] = WithinClassScatter.of(data, sample_weights(data) if weighted else None)
    return data.shared[key]
