"""A ReLU network with inverted dropout and a softmax loss, trained by Adam in float32.

A layer is (input + 1, output), with the bias as its last row, and activations are
(unit + 1, sample) with a last row of ones, so that each layer is one matrix product.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from napari_hsi.core.jit import jit
from napari_hsi.core.typing import Flags, Floats, Indices

MASK_OFFSETS = 2**15
"""A dropout mask is a window at a random offset in one long draw, which is this much longer."""

AVERAGED_UPDATES = 100
"""About how many of the latest updates the averaged weights remember."""

TINY = 1e-12
"""Smaller numbers are set to 0 before their products turn into slow subnormal ones."""


class DropoutNetwork:
    """The weights, their running average, and all the memory that an update needs."""

    def __init__(
        self,
        sizes: Sequence[int],
        dropout: Sequence[float],
        *,
        batch_size: int,
        learning_rate: float,
        alpha: float,
        rng: np.random.Generator,
    ) -> None:
        self.learning_rate, self.alpha, self.dropout = learning_rate, alpha, dropout
        self.batch_size, self.updates, self._rng = batch_size, 0, rng
        self.layers = [_initial_layer(*shape, rng) for shape in pairwise(sizes)]
        self.averaged = [layer.copy() for layer in self.layers]
        """The running average of the layers, which is steadier than the last update."""
        self.gradients, self._means, self._squares = (
            [np.zeros_like(layer) for layer in self.layers] for _ in range(3)
        )
        self._units = [np.ones((size + 1, batch_size), np.float32) for size in sizes[:-1]]
        self._errors = [np.empty((size, batch_size), np.float32) for size in sizes[1:]]
        self._masks = [
            rng.random(size * batch_size + MASK_OFFSETS) >= rate
            for size, rate in zip(sizes[1:-1], dropout, strict=True)
        ]

    @property
    def inputs(self) -> Floats:
        """The (feature, sample) array that the caller fills with each batch."""
        return self._units[0][:-1]

    def forward(self) -> Floats:
        """Return the (class, sample) scores of the batch, with units dropped."""
        for depth, mask in enumerate(self._masks):
            units = self._units[depth + 1][:-1]
            np.matmul(self.layers[depth].T, self._units[depth], out=units)
            window = mask[self._rng.integers(MASK_OFFSETS) :]
            _activate(units.ravel(), window, np.float32(1 / (1 - self.dropout[depth])))
        return np.matmul(self.layers[-1].T, self._units[-1], out=self._errors[-1])

    def backward(self, targets: Indices, weights: Floats) -> None:
        """Fill ``gradients`` for the mean weighted cross-entropy of the last ``forward``."""
        errors = self._errors[-1]
        errors[:] = softmax(errors)
        errors[targets, np.arange(self.batch_size)] -= 1
        errors *= weights / self.batch_size
        for depth in reversed(range(len(self.layers))):
            np.matmul(self._units[depth], self._errors[depth].T, out=self.gradients[depth])
            if depth:
                below, gain = self._errors[depth - 1], 1 / (1 - self.dropout[depth - 1])
                np.matmul(self.layers[depth][:-1], self._errors[depth], out=below)
                _pass_back(below.ravel(), self._units[depth].ravel(), np.float32(gain))

    def update(self) -> None:
        """Take one Adam step along ``gradients`` and the L2 penalty, as scikit-learn's MLP does."""
        self.updates += 1
        rate = self.learning_rate * np.sqrt(1 - 0.999**self.updates) / (1 - 0.9**self.updates)
        blend = max(1 / AVERAGED_UPDATES, 10 / (self.updates + 9))
        factors = np.array([rate, self.alpha / self.batch_size, blend], np.float32)
        state = self.gradients, self._means, self._squares, self.averaged
        for layer, *arrays in zip(self.layers, *state, strict=True):
            gradients, means, squares, averaged = (array.ravel() for array in arrays)
            _adam(layer.ravel(), gradients, means, squares, averaged, layer[:-1].size, *factors)


def softmax(scores: Floats) -> Floats:
    """Return the probabilities of (class, sample) scores."""
    powers = np.exp(np.maximum(scores - scores.max(axis=0), -20))
    return powers / powers.sum(axis=0)


def _initial_layer(inputs: int, outputs: int, rng: np.random.Generator) -> Floats:
    bound = np.sqrt(6 / (inputs + outputs))
    return rng.uniform(-bound, bound, (inputs + 1, outputs)).astype(np.float32)


@jit()
def _activate(units: Floats, kept: Flags, gain: np.float32) -> None:
    for index in range(len(units)):
        units[index] = units[index] * gain if kept[index] & (units[index] > 0) else np.float32(0)


@jit()
def _pass_back(errors: Floats, units: Floats, gain: np.float32) -> None:
    for index in range(len(errors)):
        errors[index] = errors[index] * gain if units[index] > 0 else np.float32(0)


@jit(fastmath=True, error_model="numpy")
def _adam(
    weights: Floats,
    gradients: Floats,
    means: Floats,
    squares: Floats,
    averaged: Floats,
    n_penalised: int,
    rate: np.float32,
    decay: np.float32,
    blend: np.float32,
) -> None:
    zero, tiny = np.float32(0), np.float32(TINY)
    for index in range(len(weights)):
        weight = weights[index]
        gradient = gradients[index] + (decay if index < n_penalised else zero) * weight
        gradient = gradient if abs(gradient) > tiny else zero
        mean = means[index] + np.float32(0.1) * (gradient - means[index])
        square = squares[index] + np.float32(0.001) * (gradient * gradient - squares[index])
        means[index] = mean if abs(mean) > tiny else zero
        squares[index] = max(square, tiny * tiny)
        weight -= rate * mean / (np.sqrt(square) + np.float32(1e-8))
        weights[index] = weight
        averaged[index] += blend * (weight - averaged[index])
