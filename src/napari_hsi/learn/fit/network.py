"""Train the dropout network, with early stopping."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.threads import one_blas_thread
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import class_weights, covariance, deviations, mean_row, prior_shift
from napari_hsi.learn.fit.stopping_split import held_out_for_stopping
from napari_hsi.predict.network import NetworkPredictor
from napari_hsi.recipes.dense_classifiers import NeuralNetwork

TRAINING = "Training the network"
UPDATES_PER_REPORT = 20
FEWEST_UPDATES_PER_EPOCH = 40
FIRST_UPDATES_PER_CHECK, MERGED_UPDATES_PER_CHECK = 500, 80
MOST_CHECKED_SAMPLES = 10_000
MOST_WHITENING_SAMPLES = 20_000

MANY_BATCHES, MERGED_BATCHES = 800, 4
"""On a large table several batches make one update, which BLAS works out sooner."""
RATE_GAIN, HIGHEST_RATE = 12, 3e-3
"""The gradient of merged batches is steady enough for a longer step."""
FURTHER_SHARE = 0.25
"""How much longer a large table's network trains once the held-out groups have joined."""

FEWEST_HELD_OUT = 100
"""Fewer samples are too noisy to stop by, and are better spent on training."""

SMALLEST_GAIN = 1e-3
"""How far the Brier score must fall for a check to count as progress."""

WHITENING_FLOOR = 1.0
"""Directions with less variance than this, in standardised features, are not raised to the rest."""


def fit_network(classifier: NeuralNetwork, data: TrainingData) -> NetworkPredictor:
    """Train the network, and keep the weights that did best on the checked samples.

    Where whole groups took over twice the share that was to be held out, the network then learns
    from every sample: afresh, for as many updates, or on a large table from where it stands.
    """
    shift = prior_shift(data, classifier.class_weight)
    data = replace(data, class_weights=None)
    rng, count = np.random.default_rng(data.seed), len(data.targets)
    fraction, held = classifier.validation_fraction, np.zeros(count, bool)
    if classifier.early_stopping and fraction * count >= FEWEST_HELD_OUT:
        held = held_out_for_stopping(data.targets, data.groups, fraction, rng)
    training = np.flatnonzero(~held)
    checked = _at_most(np.flatnonzero(held) if held.any() else training, MOST_CHECKED_SAMPLES, rng)
    # Products this small gain little from threads, and lose much when the cores are busy.
    with one_blas_thread(), np.errstate(all="ignore"):
        run = _Training(classifier, data, training, rng)
        best, updates = run.until_level(checked)
        if held.mean() > 2 * fraction:
            if run.merged > 1:
                best = run.go_on(np.arange(count), round(FURTHER_SHARE * updates), rng)
            else:
                best = _Training(classifier, data, np.arange(count), rng).advance(updates)
    if run.merged > 1:
        data.note_shortcut(
            f"the network learned from batches of {run.network.batch_size}, at a rate of "
            f"{run.network.learning_rate:.2g}"
        )
    data.progress(1, 1, TRAINING)
    best.layers[-1][-1] += shift
    return best


class _Training:
    """A network that is fed whitened batches straight from the features, which are not copied."""

    def __init__(
        self,
        settings: NeuralNetwork,
        data: TrainingData,
        indices: Indices,
        rng: np.random.Generator,
    ) -> None:
        from napari_hsi.algorithms.dropout_network import DropoutNetwork

        self.settings, self.data = settings, data
        is_large = len(indices) >= MANY_BATCHES * settings.batch_size and not data.exact
        self.merged, rate = 1, settings.learning_rate_init
        self.first_interval = MERGED_UPDATES_PER_CHECK if is_large else FIRST_UPDATES_PER_CHECK
        if is_large:
            self.merged, rate = MERGED_BATCHES, max(min(RATE_GAIN * rate, HIGHEST_RATE), rate)
        sample = data.features[_at_most(indices, MOST_WHITENING_SAMPLES, rng)]
        self.centre = mean_row(sample)
        self.whitening = _whitening(covariance(sample, self.centre)).astype(np.float32)
        self.class_weights = class_weights(data, settings.class_weight).astype(np.float32)
        self.network = DropoutNetwork(
            (len(self.centre), *settings.hidden_layer_sizes, data.n_classes),
            settings.dropout_rates,
            batch_size=min(self.merged * settings.batch_size, len(indices)),
            learning_rate=rate,
            alpha=settings.alpha,
            rng=rng,
        )
        self.epoch = max(len(indices) // self.network.batch_size, FEWEST_UPDATES_PER_EPOCH)
        self.most_updates = settings.max_iter * self.epoch
        self.batches = _batches(indices, self.network.batch_size, rng)

    def until_level(self, checked: Indices) -> tuple[NetworkPredictor, int]:
        """Train until the checked samples' score levels off. Return the best, and its updates."""
        rows, targets = self.data.features[checked], self.data.targets[checked]
        best, lowest, to_beat, waited = (self._predictor(), 0), np.inf, np.inf, 0
        while self.network.updates < self.most_updates and waited < self.settings.n_iter_no_change:
            # Gains come ever more slowly, so checks within a long epoch grow further apart.
            interval = max(self.first_interval, self.network.updates // (10 * self.merged))
            predictor = self.advance(min(interval, self.epoch))
            loss = self._brier_score(predictor, rows, targets)
            if loss < lowest:
                best, lowest = (predictor, self.network.updates), loss
            to_beat, waited = (loss - SMALLEST_GAIN, 0) if loss < to_beat else (to_beat, waited + 1)
        return best

    def advance(self, updates: int) -> NetworkPredictor:
        """Make that many more updates, as far as ``max_iter`` allows, and return the result."""
        for batch in islice(self.batches, min(updates, self.most_updates - self.network.updates)):
            if self.network.updates % UPDATES_PER_REPORT == 0:
                self.data.progress(self.network.updates, self.most_updates, TRAINING)
            self._learn(batch)
        return self._predictor()

    def go_on(self, indices: Indices, updates: int, rng: np.random.Generator) -> NetworkPredictor:
        """Make further updates on other samples."""
        self.batches = _batches(indices, self.network.batch_size, rng)
        self.most_updates = self.network.updates + updates
        return self.advance(updates)

    def _learn(self, batch: Indices) -> None:
        rows, targets = self.data.features[batch], self.data.targets[batch]
        rows -= self.centre
        np.matmul(self.whitening.T, rows.T, out=self.network.inputs)
        self.network.forward()
        self.network.backward(targets, self.class_weights[targets])
        self.network.update()

    def _predictor(self) -> NetworkPredictor:
        first, *rest = (layer.copy() for layer in self.network.averaged)
        first[:-1] = self.whitening.astype(np.float64) @ first[:-1]
        if not all(np.isfinite(layer).all() for layer in (first, *rest)):
            raise RecipeError(
                "neural-network: training diverged at learning_rate_init "
                f"{self.settings.learning_rate_init:g}. Lower it, or remove extreme samples."
            )
        return NetworkPredictor(self.centre, [first, *rest])

    def _brier_score(self, predictor: NetworkPredictor, rows: Floats, targets: Indices) -> float:
        """Return the Brier score. A few confident mistakes would dominate the cross-entropy."""
        from napari_hsi.algorithms.dropout_network import softmax

        errors = softmax(predictor.scores(rows).T)
        errors[targets, np.arange(len(targets))] -= 1
        return float(np.average((errors**2).sum(axis=0), weights=self.class_weights[targets]))


def _batches(indices: Indices, size: int, rng: np.random.Generator) -> Iterator[Indices]:
    while True:
        yield from rng.permutation(indices)[: len(indices) // size * size].reshape(-1, size)


def _whitening(covariances: Floats) -> Floats:
    """Return the matrix that standardises features and evens out their strong correlations.

    Neighbouring bands are so alike that plain gradient steps barely see what tells classes apart.
    """
    scale = deviations(covariances.diagonal())
    variances, directions = np.linalg.eigh(covariances / np.outer(scale, scale))
    variances = variances.clip(0)
    gains = (variances + WHITENING_FLOOR) ** -0.5
    gains /= deviations(np.mean(variances * gains**2))
    return (directions * gains) @ directions.T / scale[:, None]


def _at_most(indices: Indices, count: int, rng: np.random.Generator) -> Indices:
    return indices if len(indices) <= count else np.sort(rng.choice(indices, count, replace=False))
