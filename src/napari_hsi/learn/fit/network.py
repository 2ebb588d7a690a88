"""Train the dropout network, with early stopping."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.threads import one_blas_thread
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.learn.fit.dense import class_weights, covariance, deviations, mean_row
from napari_hsi.learn.fit.problem import Problem, fit_predictor
from napari_hsi.learn.fit.stopping_split import held_out_for_stopping
from napari_hsi.predict.network import NetworkPredictor
from napari_hsi.recipes.dense_classifiers import NeuralNetwork

FEWEST_UPDATES_PER_EPOCH = 40
MOST_UPDATES_PER_CHECK = 500
MOST_CHECKED_SAMPLES = 10_000
MOST_WHITENING_SAMPLES = 20_000

SMALLEST_GAIN = 1e-3
"""How far the Brier score must fall for a check to count as progress."""

WHITENING_FLOOR = 0.3
"""Directions with less variance than this, in standardised features, are not raised to the rest."""

INPUT_VARIANCE = 1.0


@fit_predictor.register
def fit_network(classifier: NeuralNetwork, problem: Problem) -> NetworkPredictor:
    """Train the network, and keep the weights that did best on the checked samples."""
    rng = np.random.default_rng(problem.seed)
    held = np.zeros(len(problem.targets), bool)
    if classifier.early_stopping:
        fraction = classifier.validation_fraction
        held = held_out_for_stopping(problem.targets, problem.groups, fraction, rng)
    training = np.flatnonzero(~held)
    checked = _at_most(np.flatnonzero(held) if held.any() else training, MOST_CHECKED_SAMPLES, rng)
    # Products this small gain little from threads, and lose much when the cores are busy.
    with one_blas_thread(), np.errstate(all="ignore"):
        return _Training(classifier, problem, training, rng).run(checked)


class _Training:
    """A network that is fed whitened batches straight from the features, which are not copied."""

    def __init__(
        self, settings: NeuralNetwork, problem: Problem, places: Indices, rng: np.random.Generator
    ) -> None:
        from napari_hsi.algorithms.dropout_network import DropoutNetwork

        self.settings, self.problem, self.places, self.rng = settings, problem, places, rng
        sample = problem.features[_at_most(places, MOST_WHITENING_SAMPLES, rng)]
        self.centre = mean_row(sample)
        self.whitening = _whitening(covariance(sample, self.centre)).astype(np.float32)
        self.class_weights = class_weights(problem, settings.class_weight).astype(np.float32)
        self.network = DropoutNetwork(
            (len(self.centre), *settings.hidden_layer_sizes, problem.n_classes),
            settings.dropout_rates,
            batch_size=min(settings.batch_size, len(places)),
            learning_rate=settings.learning_rate_init,
            alpha=settings.alpha,
            rng=rng,
        )

    def run(self, checked: Indices) -> NetworkPredictor:
        """Train until the score of the checked samples levels off."""
        rows, targets = self.problem.features[checked], self.problem.targets[checked]
        epoch = max(math.ceil(len(self.places) / self.network.batch_size), FEWEST_UPDATES_PER_EPOCH)
        total, interval = self.settings.max_iter * epoch, min(epoch, MOST_UPDATES_PER_CHECK)
        batches = islice(self._batches(), total)
        best, lowest, to_beat, waited = self._predictor(), np.inf, np.inf, 0
        while self.network.updates < total and waited < self.settings.n_iter_no_change:
            self.problem.progress(self.network.updates, total, "Training the network")
            for batch in islice(batches, interval):
                self._learn(batch)
            predictor = self._predictor()
            loss = self._brier_score(predictor, rows, targets)
            if loss < lowest:
                best, lowest = predictor, loss
            to_beat, waited = (loss - SMALLEST_GAIN, 0) if loss < to_beat else (to_beat, waited + 1)
        self.problem.progress(total, total, "Training the network")
        return best

    def _batches(self) -> Iterator[Indices]:
        size = self.network.batch_size
        while True:
            order = self.rng.permutation(self.places)
            yield from order[: len(order) // size * size].reshape(-1, size)

    def _learn(self, batch: Indices) -> None:
        rows, targets = self.problem.features[batch], self.problem.targets[batch]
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
        """Unlike the cross-entropy, this is not ruled by a few confident mistakes."""
        from napari_hsi.algorithms.dropout_network import softmax

        errors = softmax(predictor.scores(rows).T)
        errors[targets, np.arange(len(targets))] -= 1
        return float(np.average((errors**2).sum(axis=0), weights=self.class_weights[targets]))


def _whitening(covariances: Floats) -> Floats:
    """Return the matrix that standardises features and evens out their strong correlations.

    Neighbouring bands are so alike that plain gradient steps barely see what tells classes apart.
    """
    scale = deviations(covariances.diagonal())
    variances, directions = np.linalg.eigh(covariances / np.outer(scale, scale))
    variances = variances.clip(0)
    gains = (variances + WHITENING_FLOOR) ** -0.5
    gains /= deviations(np.mean(variances * gains**2) / INPUT_VARIANCE)
    return (directions * gains) @ directions.T / scale[:, None]


def _at_most(places: Indices, count: int, rng: np.random.Generator) -> Indices:
    return places if len(places) <= count else np.sort(rng.choice(places, count, replace=False))
