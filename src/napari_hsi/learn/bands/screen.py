"""A linear model of any subset of bands, fitted and scored from means and covariances alone.

It is a discriminant for classes and a ridge regression for values. After one pass over the rows,
a subset costs one small solve for each fold, however many rows there are.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, logsumexp

from napari_hsi.algorithms.genetic import Subset
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.learn.splits import Fold
from napari_hsi.predict.target import Target

RIDGES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
"""Ridge penalties for standardised bands. The one that is best with all bands is used."""
MOST_PAIRS = 2000
"""Of many classes, only the closest pairs decide the order of bands."""


@dataclass(frozen=True, eq=False)
class Moments:
    """Statistics of standardised bands. Any leading dimension counts folds."""

    covariance: Floats
    """(band, band): within classes, or for values about the training mean."""
    signal: Floats
    """(band, class) means, or the (band, 1) covariance with the value."""
    counts: Floats
    """The samples of each class."""

    @classmethod
    def of(cls, rows: Floats, targets: Array, n_classes: int) -> "Moments":
        """Take them from centred rows. ``n_classes`` is 0 for centred values."""
        if not n_classes:
            signal = rows.T @ targets[:, None] / len(rows)
            return cls(rows.T @ rows / len(rows), signal, np.array([len(rows)], float))
        members = np.eye(n_classes)[targets]
        counts = members.sum(axis=0)
        means = rows.T @ members / np.maximum(counts, 1)
        within = rows - means.T[targets]
        return cls(within.T @ within / len(rows), means, counts)

    @classmethod
    def stacked(cls, each: list["Moments"]) -> "Moments":
        """Join those of several folds."""
        return cls(*map(np.stack, zip(*(vars(one).values() for one in each), strict=True)))


class Screen:
    """Ranks subsets of the columns of ``rows`` on held-out folds."""

    def __init__(self, rows: Floats, targets: Array, target: Target, folds: tuple[Fold, ...]):
        n_classes = len(target.legend.names)
        rows, self._n_classes = _standardised(rows), n_classes
        targets = targets if n_classes else _standardised(targets)
        self._whole = Moments.of(rows, targets, n_classes)
        trained, tested = [], []
        for fold in folds:
            centred = rows - rows[fold.train].mean(axis=0)
            wanted = targets if n_classes else targets - targets[fold.train].mean()
            trained.append(Moments.of(centred[fold.train], wanted[fold.train], n_classes))
            tested.append(Moments.of(centred[fold.test], wanted[fold.test], n_classes))
        self._train, self._test = Moments.stacked(trained), Moments.stacked(tested)
        known = self._train.counts > 0
        self._rivals = known[:, None, :] & ~np.eye(known.shape[1], dtype=bool)
        scored = self._test.counts * known
        shares = scored / np.maximum(scored.sum(axis=0), 1)
        self._shares = shares / max(shares.sum(), 1)
        everything = tuple(range(rows.shape[1]))
        self._ridge = max(RIDGES, key=lambda ridge: self._fitness(everything, ridge))

    def __call__(self, subset: Subset) -> float:
        """Return minus the expected held-out error, which unlike F1 is smooth and has no ties."""
        return self._fitness(subset, self._ridge)

    def _fitness(self, subset: Subset, ridge: float) -> float:
        bands = np.array(subset, int)
        block = (slice(None), bands[:, None], bands)
        signal, held_out = self._train.signal[:, bands], self._test.signal[:, bands]
        weights = np.linalg.solve(
            self._train.covariance[block] + ridge * np.eye(len(bands)), signal
        )
        spread = weights.mT @ self._test.covariance[block] @ weights
        if not self._n_classes:
            return float(self._shares[:, 0] @ (2 * held_out.mT @ weights - spread)[:, 0, 0])
        # The mean score of each held-out class (rows) for each trained class (columns).
        scores = held_out.mT @ weights - 0.5 * (signal * weights).sum(axis=1)[:, None]
        margins = scores.diagonal(0, 1, 2)[..., None] - scores
        own = spread.diagonal(0, 1, 2)
        deviations = np.sqrt(np.maximum(own[..., None] + own[:, None] - 2 * spread, 1e-12))
        log_recall = (log_ndtr(margins / deviations) * self._rivals).sum(axis=2)
        return float((np.expm1(log_recall) * self._shares).sum())

    def forward_order(self) -> Indices:
        """Order the bands so that each adds the most to those before it.

        Taking a band removes what it explains from all others, by a rank-one update. So its
        neighbours, which say the same, fall behind.
        """
        return self._sweep(self._covariance(), self._gaps(), 0.0, 1)

    def backward_order(self) -> Indices:
        """Order the bands by dropping, again and again, the one that is missed least.

        This keeps bands that help only in combination, such as the two sides of a narrow dip.
        With few samples any band could be replaced by chance, so only the first bands of the
        forward order take part.
        """
        total, most = len(self._whole.covariance), int(self._whole.counts.sum() // 2)
        order = np.arange(total) if total <= most else self.forward_order()
        bands = order[:most]
        precision = np.linalg.inv(self._covariance()[np.ix_(bands, bands)])
        gaps = self._gaps()[bands]
        weights = precision @ gaps
        dropped = self._sweep(precision, weights, (weights * gaps).sum(axis=0), -1)
        return np.concatenate([bands[dropped[::-1]], order[most:]])

    def _sweep(
        self, matrix: Floats, effects: Floats, distances: Floats | float, sign: int
    ) -> Indices:
        """Pivot a Cholesky factorisation on the band that leaves the classes furthest apart.

        On the covariance that adds bands; on its inverse it drops them.
        """
        left, factors = matrix.diagonal().copy(), np.zeros(matrix.shape)
        order = np.zeros(len(matrix), int)
        for step in range(len(matrix)):
            left = np.maximum(left, 1e-12)
            reached = distances + sign * effects**2 / left[:, None]
            # Bhattacharyya's bound on the errors between pairs of classes.
            loss = logsumexp(-reached / 8, axis=1)
            loss[order[:step]] = np.inf
            order[step] = band = loss.argmin()
            distances, root = reached[band], np.sqrt(left[band])
            factors[step] = (matrix[band] - factors[:step, band] @ factors[:step]) / root
            effects = effects - np.outer(factors[step], effects[band] / root)
            left -= factors[step] ** 2
        return order

    def _covariance(self) -> Floats:
        return self._whole.covariance + self._ridge * np.eye(len(self._whole.covariance))

    def _gaps(self) -> Floats:
        """Return the (band, pair) differences between class means."""
        if not self._n_classes:
            return self._whole.signal
        means = self._whole.signal[:, self._whole.counts > 0]
        first, second = np.triu_indices(means.shape[1], 1)
        products = means.T @ means
        squared = products[first, first] + products[second, second] - 2 * products[first, second]
        closest = np.argsort(squared, kind="stable")[:MOST_PAIRS]
        return means[:, first[closest]] - means[:, second[closest]]


def _standardised(values: Array) -> Floats:
    centred = values - values.mean(axis=0, dtype=float)
    deviation = centred.std(axis=0)
    return centred / np.where(deviation > 0, deviation, 1)
