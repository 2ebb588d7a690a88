import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.neural_network import MLPClassifier

from napari_hsi.algorithms.dropout_network import DropoutNetwork

TARGETS = np.arange(16) % 3


def network_with_a_batch(dropout, sizes=(5, 8, 6, 3)):
    rng = np.random.default_rng(0)
    network = DropoutNetwork(sizes, dropout, batch_size=16, learning_rate=0.01, alpha=0.5, rng=rng)
    network.inputs[:] = rng.normal(size=network.inputs.shape)
    return network, rng


@pytest.mark.parametrize("dropout", [(0, 0), (0.2, 0.5)])
def test_gradients_equal_finite_differences(dropout):
    network, rng = network_with_a_batch(dropout)
    weights = rng.uniform(0.5, 2, 16).astype(np.float32)
    state = rng.bit_generator.state

    def loss():
        rng.bit_generator.state = state  # drops the same units each time
        logs = log_softmax(network.forward().astype(float), axis=0)
        return -np.mean(weights * logs[TARGETS, np.arange(16)])

    loss()
    network.backward(TARGETS, weights)
    for layer, gradient in zip(network.layers, network.gradients, strict=True):
        differences = np.empty(layer.shape)
        for index, weight in np.ndenumerate(layer.copy()):
            layer[index] = weight + 3e-4
            above = loss()
            layer[index] = weight - 3e-4
            differences[index] = (above - loss()) / 6e-4
            layer[index] = weight
        assert np.abs(gradient).max() > 0.05
        np.testing.assert_allclose(gradient, differences, atol=1e-3)


def test_updates_without_dropout_equal_scikit_learns():
    network, _ = network_with_a_batch((0, 0))
    rows = network.inputs.T.copy()
    peer = MLPClassifier((8, 6), alpha=0.5, learning_rate_init=0.01, random_state=0)
    peer.partial_fit(rows, TARGETS, classes=[0, 1, 2])
    del peer._optimizer  # starts Adam afresh from our weights
    peer.coefs_ = [layer[:-1].copy() for layer in network.layers]
    peer.intercepts_ = [layer[-1].copy() for layer in network.layers]
    for _ in range(10):
        peer.partial_fit(rows, TARGETS)
        network.forward()
        network.backward(TARGETS, np.ones(16, np.float32))
        network.update()
    for layer, *expected in zip(network.layers, peer.coefs_, peer.intercepts_, strict=True):
        np.testing.assert_allclose(layer, np.vstack(expected), atol=1e-4)


def test_dropout_varies_the_scores_but_keeps_their_mean():
    (plain, _), (dropping, _) = (network_with_a_batch((rate,), (5, 8, 3)) for rate in (0, 0.4))
    dropping.inputs[:] = plain.inputs
    draws = np.array([dropping.forward().copy() for _ in range(4000)])
    assert draws.std(axis=0).mean() > 0.2
    np.testing.assert_allclose(draws.mean(axis=0), plain.forward(), atol=0.08)
