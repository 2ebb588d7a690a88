"""A linear model of any subset of bands, fitted and scored from means and covariances alone.

It is a discriminant for classes and a ridge regression for values. After one pass over the rows,
a subset costs one small solve for each fold, however many rows there are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from napari_hsi.algorithms.genetic import Subset
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.learn.splits import Fold
from napari_hsi.predict.target import Target

RIDGES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
"""Ridge penalties for standardised bands. The one that is best with all bands is used."""
MOST_PAIRS = 2000
"""Of many classes, only the closest pairs decide the order of bands."""
VALUES_AT_ONCE = 2**16
"""Subsets are scored together while each fold's matrices hold no more than this."""


@dataclass(frozen=True, eq=False)
class Moments:
    """Statistics of standardised bands. Any leading dimension counts folds."""

    spread: Floats
    """The (band, band) covariance within classes, or for values about the training mean.

    With far more bands than samples, it is a (band, sample) root of that, which is smaller.
    """
    signal: Floats
    """(band, class) means, or the (band, value) covariance with each measured value."""
    counts: Floats
    """The samples of each class."""

    @classmethod
    def of(cls, rows: Floats, targets: Array, n_classes: int, room: int) -> "Moments":
        """Take them from up to ``room`` centred rows. ``n_classes`` is 0 for centred values."""
        if n_classes:
            members = np.eye(n_classes)[targets]
            counts = members.sum(axis=0)
            signal = rows.T @ members / np.maximum(counts, 1)
            rows = rows - signal.T[targets]
        else:
            signal, counts = rows.T @ targets / len(rows), np.array([len(rows)], float)
        if rows.shape[1] <= 2 * room:
            return cls(rows.T @ rows / len(rows), signal, counts)
        root = np.pad(rows.T / np.sqrt(len(rows)), [(0, 0), (0, room - len(rows))])
        return cls(np.ascontiguousarray(root), signal, counts)

    @classmethod
    def stacked(cls, each: list["Moments"]) -> "Moments":
        """Join those of several folds."""
        return cls(*map(np.stack, zip(*(vars(one).values() for one in each), strict=True)))

    @property
    def is_root(self) -> bool:
        """Whether ``spread`` is a root of the covariance."""
        return self.spread.shape[-1] < self.spread.shape[-2]

    def covariance(self, bands: Indices) -> Floats:
        """Return that of some bands, or of each row of them."""
        if self.is_root:
            root = self.spread[..., bands, :]
            return root @ root.mT
        *folds, total, _ = self.spread.shape
        cells = total * bands[..., None] + bands[..., None, :]
        return self.spread.reshape(*folds, -1).take(cells, axis=-1)

    def solve(self, bands: Indices, ridge: float, right: Floats) -> Floats:
        """Divide by the covariance plus a ridge; with fewer samples than bands, in their terms."""
        size, samples = bands.shape[-1], self.spread.shape[-1]
        if size <= samples:
            return np.linalg.solve(self.covariance(bands) + ridge * np.eye(size), right)
        root = self.spread[..., bands, :]
        dual = np.linalg.solve(root.mT @ root + ridge * np.eye(samples), root.mT @ right)
        return (right - root @ dual) / ridge

    def covariance_of_scores(self, bands: Indices, weights: Floats) -> Floats:
        """Return that of these weighted sums of the bands."""
        if not self.is_root:
            return weights.mT @ self.covariance(bands) @ weights
        scores = weights.mT @ self.spread[..., bands, :]
        return scores @ scores.mT


class Screen:
    """Ranks subsets of the columns of ``rows`` on held-out folds."""

    def __init__(self, rows: Floats, targets: Array, target: Target, folds: tuple[Fold, ...]):
        n_classes = len(target.legend.names)
        rows, self._n_classes = standardised(rows), n_classes
        targets = targets if n_classes else standardised(target.columns(targets))
        self._targets, self._folds = targets, folds
        self._whole = Moments.of(rows, targets, n_classes, len(rows))
        self._train, self._test = self._by_fold(rows)
        known = self._train.counts > 0
        self._rivals = known[:, None, :] & ~np.eye(known.shape[1], dtype=bool)
        scored = self._test.counts * known
        shares = scored / np.maximum(scored.sum(axis=0), 1)
        self._shares = shares / max(shares.sum(), 1)
        both = self._train, self._test
        if len(rows) < rows.shape[1]:
            # A ridge does the same on any orthogonal axes, and the rows span only a few.
            both = self._by_fold(np.linalg.qr(rows.T).R.T)
        everything = np.arange(min(rows.shape))[None]
        self._ridge = max(RIDGES, key=lambda ridge: self._fitness(everything, ridge, *both)[0])

    def _by_fold(self, rows: Floats) -> tuple[Moments, Moments]:
        """Return the moments of the training parts, and of the held-out parts."""
        trained, tested, n_classes = [], [], self._n_classes
        rooms = np.max([(len(fold.train), len(fold.test)) for fold in self._folds], axis=0)
        for fold in self._folds:
            centred = rows - rows[fold.train].mean(axis=0)
            wanted = self._targets - (0 if n_classes else self._targets[fold.train].mean(axis=0))
            trained.append(Moments.of(centred[fold.train], wanted[fold.train], n_classes, rooms[0]))
            tested.append(Moments.of(centred[fold.test], wanted[fold.test], n_classes, rooms[1]))
        return Moments.stacked(trained), Moments.stacked(tested)

    def __call__(self, subset: Subset) -> float:
        """Return minus the expected held-out error, which unlike F1 is smooth and has no ties."""
        return next(self.of_each([subset]))

    def of_each(self, subsets: Sequence[Subset]) -> Iterator[float]:
        """Score subsets of one size."""
        bands = np.array(subsets, int)
        side = max(bands.shape[1], self._n_classes, 1)
        samples = [part.spread.shape[-1] for part in (self._train, self._test) if part.is_root]
        step = max(VALUES_AT_ONCE // (side * max([side, *samples])), 1)
        for start in range(0, len(bands), step):
            some = bands[start : start + step]
            yield from self._fitness(some, self._ridge, self._train, self._test).tolist()

    def _fitness(self, bands: Indices, ridge: float, train: Moments, test: Moments) -> Floats:
        """Score each row of ``bands``. The arrays lead with (fold, subset)."""
        signal, held_out = train.signal[:, bands], test.signal[:, bands]
        weights = train.solve(bands, ridge, signal)
        spread = test.covariance_of_scores(bands, weights)
        if not self._n_classes:
            explained = (2 * held_out.mT @ weights - spread).diagonal(0, 2, 3)
            return self._shares[:, 0] @ explained.mean(axis=2)
        # The mean score of each held-out class (rows) for each trained class (columns).
        scores = held_out.mT @ weights - 0.5 * (signal * weights).sum(axis=2, keepdims=True)
        margins = scores.diagonal(0, 2, 3)[..., None] - scores
        own = spread.diagonal(0, 2, 3)
        deviations = np.sqrt(np.maximum(own[..., None] + own[..., None, :] - 2 * spread, 1e-12))
        log_recall = (log_ndtr(margins / deviations) * self._rivals[:, None]).sum(axis=3)
        return np.einsum("fsc,fc->s", np.expm1(log_recall), self._shares)

    def forward_order(self) -> Indices:
        """Order the bands so that each adds the most to those before it.

        Taking a band removes what it explains from all others, by a rank-one update. So its
        neighbours, which say the same, fall behind.
        """
        return self._forward

    @cached_property
    def _forward(self) -> Indices:
        everything = np.arange(len(self._whole.spread))
        return self._sweep(self._covariance(everything), self._gaps(), 0.0, 1)

    def backward_order(self) -> Indices:
        """Order the bands by dropping, again and again, the one that is missed least.

        This keeps bands that help only in combination, such as the two sides of a narrow dip.
        With few samples any band could be replaced by chance, so only the first bands of the
        forward order take part.
        """
        total, most = len(self._whole.spread), int(self._whole.counts.sum() // 2)
        order = np.arange(total) if total <= most else self.forward_order()
        bands = order[:most]
        precision = np.linalg.inv(self._covariance(bands))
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
            nearest = reached.min(axis=1, keepdims=True)
            loss = np.log(np.exp((nearest - reached) / 8).sum(axis=1)) - nearest[:, 0] / 8
            loss[order[:step]] = np.inf
            if step == len(self._targets):
                # As many bands as samples say all that there is, so the rest need no pivoting.
                order[step:] = loss.argsort(kind="stable")[: len(matrix) - step]
                break
            order[step] = band = loss.argmin()
            distances, root = reached[band], np.sqrt(left[band])
            factors[step] = (matrix[band] - factors[:step, band] @ factors[:step]) / root
            effects = effects - np.outer(factors[step], effects[band] / root)
            left -= factors[step] ** 2
        return order

    def _covariance(self, bands: Indices) -> Floats:
        return self._whole.covariance(bands) + self._ridge * np.eye(len(bands))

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


def standardised(values: Array) -> Floats:
    """Give each column mean 0 and deviation 1. A gap gets the mean."""
    centred = np.nan_to_num(values - np.nanmean(values, axis=0, dtype=float), copy=False)
    deviation = centred.std(axis=0)
    return centred / np.where(deviation > 0, deviation, 1)
