"""Training the network against scikit-learn's MLP with the same layers, in float32.

The spectra are the labelled pixels of Indian Pines (Baumgardner, Biehl and Landgrebe 2015,
CC BY 3.0), min-max scaled, with a third of the scene's 12-pixel blocks held out. The large table
repeats them with simulated noise, and is for time and memory only.
"""

import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
from harness import QUICK, figure, race, training_data
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score
from sklearn.neural_network import MLPClassifier
from tensorly.datasets import load_indian_pines

from napari_hsi.learn.fit.network import fit_network
from napari_hsi.recipes.dense_classifiers import NeuralNetwork

N_BANDS = 186
LAYERS = (32, 16) if QUICK else NeuralNetwork.hidden_layer_sizes
MOST_EPOCHS = 3 if QUICK else NeuralNetwork.max_iter
N_LARGE = 20_000 if QUICK else 2_200_000


def split_scene():
    """Return the training problem, and the held-out spectra and classes."""
    scene = load_indian_pines()
    ys, xs = np.nonzero(scene.ticks[0])
    spectra = np.asarray(scene.tensor)[ys, xs, :N_BANDS].astype(np.float32)
    labels, blocks = scene.ticks[0][ys, xs], ys // 12 * 13 + xs // 12
    held = blocks % 3 == 0
    spectra = (spectra - spectra[~held].min(axis=0)) / np.ptp(spectra[~held], axis=0)
    both = np.intersect1d(labels[held], labels[~held])
    training, testing = (np.isin(labels, both) & part for part in (~held, held))
    codes = np.searchsorted(both, labels)
    problem = training_data(spectra[training], codes[training], len(both), blocks[training])
    return problem, spectra[testing], codes[testing]


def ours(problem, epochs):
    return fit_network(NeuralNetwork(LAYERS, max_iter=epochs), problem)


def theirs(problem, epochs):
    mlp = MLPClassifier(LAYERS, max_iter=epochs, early_stopping=True, random_state=0)
    return mlp.fit(problem.features, problem.targets)


def scene_races(problem, spectra, classes):
    f1 = partial(f1_score, classes, average="macro")
    fitted = []

    def scores(network, mlp):
        fitted.append(mlp)
        return f"held-out F1 {f1(network.decide(spectra)):.3f} and {f1(mlp.predict(spectra)):.3f}"

    def race_for(job, our_epochs, their_epochs):
        peers = {"MLPClassifier": partial(theirs, problem, their_epochs)}
        job = f"Train on {len(problem.targets):,} pixels, {job}"
        race(job, partial(ours, problem, our_epochs), peers, agree=scores, repeats=1)

    race_for("until each stops by itself", MOST_EPOCHS, MOST_EPOCHS)
    # Neither side pays for the epochs that it spends in finding that it has levelled off.
    target, epochs = f1(fitted[0].predict(spectra)), 1
    while epochs < MOST_EPOCHS and f1(ours(problem, epochs).decide(spectra)) < target:
        epochs += 1 + epochs // 2
    race_for("to the MLP's F1", epochs, int(np.argmax(fitted[0].validation_scores_)) + 1)


def large_table(problem):
    rng = np.random.default_rng(0)
    indices = rng.integers(len(problem.targets), size=N_LARGE)
    features = problem.features[indices]
    for part in np.array_split(features, 200):
        part += 0.05 * rng.standard_normal(part.shape, np.float32)
    large = training_data(
        features, problem.targets[indices], problem.n_classes, problem.groups[indices]
    )
    start = time.perf_counter()
    ours(large, MOST_EPOCHS)
    figure(f"Train on {N_LARGE:,} x {N_BANDS}", f"{time.perf_counter() - start:.3g} s")
    # Tracing slows the updates, so the memory is taken from a run with few, large ones.
    tracemalloc.start()
    fit_network(NeuralNetwork(LAYERS, max_iter=1, batch_size=1024, n_iter_no_change=1), large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    figure("Its memory", f"{peak / 1e6:.0f} MB above the table's {features.nbytes / 1e6:.0f} MB")


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    problem, spectra, classes = split_scene()
    ours(problem, 1)  # compiles
    scene_races(problem, spectra, classes)
    large_table(problem)


if __name__ == "__main__":
    main()
