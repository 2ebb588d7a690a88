"""Linear, kernel and network models against scikit-learn, oneDAL and ONNX Runtime, on every core.

The spectra are those of the tree benchmark: Indian Pines with simulated noise, for timing only.
"""

import warnings
from functools import partial

import numpy as np
import skl2onnx
from harness import QUICK, figure, race, training_data
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearnex.svm import SVC as OneDalSVC
from threadpoolctl import threadpool_info
from trees import N_BANDS, agreement, noisy_pixels, with_onnx

from napari_hsi.core.source import TILE_BYTES
from napari_hsi.core.threads import in_parallel
from napari_hsi.learn.fit.families import fit_predictor
from napari_hsi.learn.fit.kernel import fit_svm
from napari_hsi.learn.fit.linear import fit_lda, fit_logistic
from napari_hsi.predict.network import NetworkPredictor
from napari_hsi.recipes.dense_classifiers import Lda, Logistic, NeuralNetwork, PlsDa, Svm

N_TRAINING, N_SVM_TRAINING, N_TABLE = (1_000, 300, 100) if QUICK else (20_000, 3_000, 900)
N_PIXELS, N_SVM_PIXELS = (6_000, 1_000) if QUICK else (200_000, 34_000)


def tiles_of(rows):
    step = TILE_BYTES // (4 * N_BANDS)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def tile_by_tile(function, rows):
    return np.concatenate(in_parallel(function, tiles_of(rows)))


def as_onnx(model, rows):
    return with_onnx(skl2onnx.to_onnx(model, rows[:1], options={"zipmap": False}))


def race_map(job, predictor, peers, pixels):
    jobs = {name: partial(peer, pixels) for name, peer in peers.items()}
    race(job, partial(tile_by_tile, predictor.decide, pixels), jobs, agree=agreement)


def network_map(spectra, classes, pixels):
    mlp = MLPClassifier(NeuralNetwork.hidden_layer_sizes, max_iter=3, random_state=0)
    mlp.fit(spectra, classes)
    layers = [np.vstack(layer) for layer in zip(mlp.coefs_, mlp.intercepts_, strict=True)]
    predictor = NetworkPredictor(np.zeros(N_BANDS), layers)
    peers = {"scikit-learn": mlp.predict, "ONNX Runtime": as_onnx(mlp, spectra)}
    race_map("Network map, 186-384-256-5", predictor, peers, pixels)

    def products_alone(tile):
        for weights in mlp.coefs_:
            tile = tile @ weights
        return tile

    race(
        "Network map, 186-384-256-5",
        partial(tile_by_tile, predictor.decide, pixels),
        {"its matrix products alone (the limit)": partial(tile_by_tile, products_alone, pixels)},
        agree=lambda *_: "no classes to compare",
    )


def svm_map(spectra, classes, pixels):
    n_classes = int(classes.max()) + 1
    predictor = fit_svm(Svm(C=10), training_data(spectra, classes, n_classes))
    model = SVC(C=10).fit(spectra, classes)
    peers = {
        "scikit-learn": model.predict,
        "oneDAL (its own fit)": OneDalSVC(C=10).fit(spectra, classes).predict,
        "ONNX Runtime": as_onnx(model, spectra),
    }
    job = f"RBF SVM map, {n_classes} classes, {len(model.support_):,} vectors"
    race_map(job, predictor, peers, pixels)


def linear_map(spectra, classes, pixels):
    predictor = fit_lda(Lda(), training_data(spectra, classes, 5))
    model = LinearDiscriminantAnalysis("lsqr", "auto").fit(spectra, classes)
    race_map("Linear map, 5 classes", predictor, {"scikit-learn": model.predict}, pixels)
    race(
        "Linear map, 5 classes",
        partial(tile_by_tile, predictor.decide, pixels),
        {"one pass over the memory (the limit)": partial(in_parallel, np.max, tiles_of(pixels))},
        agree=lambda *_: "no classes to compare",
    )


def fits(spectra, classes, pixels):
    def same_classes(ours, model):
        predicted = model.predict(pixels)
        return agreement(
            ours.decide(pixels), predicted.argmax(1) if predicted.ndim > 1 else predicted
        )

    def race_fit(job, fit, settings, peer, count, targets=classes):
        def ours():  # the data are made anew, since they keep what fits have in common
            return fit(settings, training_data(spectra[:count], classes[:count], 5))

        theirs = {"scikit-learn": partial(peer.fit, spectra[:count], targets[:count])}
        race(f"Fit {job}, {count:,} spectra", ours, theirs, agree=same_classes)

    race_fit("LDA", fit_lda, Lda(), LinearDiscriminantAnalysis("lsqr", "auto"), N_TRAINING)
    race_fit("PLS-DA", fit_predictor, PlsDa(10), PLSRegression(10), N_TRAINING, np.eye(5)[classes])
    plain = LogisticRegression(max_iter=1000)
    race_fit("logistic regression", fit_logistic, Logistic(), plain, N_TRAINING)
    elastic = LogisticRegression(l1_ratio=0.5, solver="saga", max_iter=1000, random_state=0)
    race_fit("elastic net", fit_logistic, Logistic(l1_ratio=0.5), elastic, N_TABLE)
    race_fit("RBF SVM", fit_svm, Svm(C=10), SVC(C=10), N_SVM_TRAINING)


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "Attribute `prob", FutureWarning)  # read by skl2onnx
    kernels = {pool.get("architecture") or "" for pool in threadpool_info()} - {""}
    figure("BLAS kernels", ", ".join(sorted(kernels)))
    (spectra, classes), (pixels, _) = noisy_pixels(N_TRAINING, 0), noisy_pixels(N_PIXELS, 1)
    mean, deviation = spectra.mean(axis=0), spectra.std(axis=0)
    spectra, pixels = (spectra - mean) / deviation, (pixels - mean) / deviation
    network_map(spectra, classes, pixels)
    for codes in (classes, (classes == 3).astype(int)):
        svm_map(spectra[:N_SVM_TRAINING], codes[:N_SVM_TRAINING], pixels[:N_SVM_PIXELS])
    linear_map(spectra, classes, pixels)
    fits(spectra, classes, pixels[:5_000])


if __name__ == "__main__":
    main()
