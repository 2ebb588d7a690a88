"""Fit support vector machines, support vector regression and kernel ridge."""

from functools import partial
from typing import Any

import numpy as np

from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.progress import Progress
from napari_hsi.core.threads import cancellable, in_parallel
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.learn.fit import large_svm
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import (
    deviations,
    mean_row,
    sample_weights,
    solve_positive,
    stopping_quietly,
    weight_by_class,
)
from napari_hsi.predict import votes
from napari_hsi.predict.dense import tiles
from napari_hsi.predict.kernel import Kernel, KernelPredictor
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.predict.predictor import Predictor
from napari_hsi.recipes.dense_classifiers import KernelRidge, SupportVectors, Svm, Svr

MOST_RIDGE_SAMPLES = 12_000
"""Their kernel matrix takes 1.2 GB."""

MOST_PRECOMPUTED_SAMPLES = 4_000
"""Up to here, the whole kernel matrix from BLAS is quicker than the part that libsvm works out."""

STRIP_ROWS = 128

FLOAT32_TOLERANCE = 2e-3
"""The error, in margins or in deviations of the target, past which a model works in float64."""


def fit_svm(classifier: Svm, data: TrainingData) -> Predictor:
    """Fit scikit-learn's ``SVC``, or its like on a large table. A linear one is kept as weights."""
    if large_svm.is_large(classifier, data) and (found := _fit_large_svm(classifier, data)):
        data.note_shortcut("the SVM was solved approximately")
        return found
    from sklearn.svm import SVC

    model = SVC(class_weight=weight_by_class(data, classifier.class_weight))
    kernel = _solve(model, classifier, data, data.targets)
    # For two classes scikit-learn turns libsvm's signs round.
    sign = -1 if data.n_classes == 2 else 1
    fitted = model.support_, sign * model.dual_coef_, sign * model.intercept_, model.n_support_
    if classifier.kernel == "linear":
        return _as_weights(data.features, *fitted)
    return _in_least_precision(kernel, data.features, *fitted)


def _fit_large_svm(classifier: Svm, data: TrainingData) -> Predictor | None:
    if classifier.kernel == "linear":
        return LinearPredictor(*large_svm.linear_weights(classifier, data), pairwise=True)
    kernel = Kernel("rbf", gamma_of(classifier.gamma, data.features))
    if (found := large_svm.kernel_weights(classifier, kernel, data)) is None:
        return None
    counts = np.array([len(found[0])])
    return _in_least_precision(kernel, data.features, *found, counts, pairwise=True)


def fit_svr(classifier: Svr, data: TrainingData) -> Predictor:
    """Fit scikit-learn's ``SVR`` to the standardised values."""
    from sklearn.svm import SVR

    values = data.target.columns(data.targets)
    mean, unit = values.mean(axis=0), float(deviations(values.var(axis=0))[0])
    model = SVR(epsilon=classifier.epsilon)
    kernel = _solve(model, classifier, data, (values - mean)[:, 0] / unit)
    counts = np.array([len(model.support_)])
    fitted = model.support_, unit * model.dual_coef_, unit * model.intercept_ + mean, counts
    if classifier.kernel == "linear" or not len(model.support_):
        return _as_weights(data.features, *fitted)
    return _in_least_precision(kernel, data.features, *fitted, unit=unit)


def fit_kernel_ridge(classifier: KernelRidge, data: TrainingData) -> Predictor:
    """Fit the model of scikit-learn's ``KernelRidge`` to one-hot classes."""
    features, count = data.features, len(data.features)
    if count > MOST_RIDGE_SAMPLES:
        raise DataError(
            f"kernel-ridge holds at most {MOST_RIDGE_SAMPLES:,} training samples, not {count:,}. "
            "Use fewer samples, or svm or neural-network."
        )
    kernel = Kernel("rbf", gamma_of(classifier.gamma, features))
    system = kernel_matrix(kernel, features, data.progress)
    system.flat[:: count + 1] += classifier.alpha / sample_weights(data)
    try:
        coefficients = solve_positive(system, data.target.columns(data.targets), data.progress).T
    except np.linalg.LinAlgError as error:
        raise RecipeError(
            f"kernel-ridge: alpha {classifier.alpha:g} is too small for samples so alike. Raise it."
        ) from error
    bias, counts = np.zeros(data.n_classes), np.array([count])
    return _in_least_precision(
        kernel, features, np.arange(count), data.target.score_gain * coefficients, bias, counts
    )


def gamma_of(gamma: float | str, features: Floats) -> float:
    """Return the number that "scale" or "auto" stands for, as in scikit-learn."""
    if not isinstance(gamma, str):
        return gamma
    variance = float(features.var(dtype=np.float64)) if gamma == "scale" else 1.0
    return 1 / (features.shape[1] * variance) if variance else 1.0


def kernel_matrix(
    kernel: Kernel, rows: Floats, progress: Progress, origin: Floats | float = 0.0
) -> Floats:
    """Return the float64 kernel values of each row with each other."""
    features = np.subtract(rows, origin, dtype=np.float64)
    centre, count = features.mean(axis=0), len(features)
    left, matrix = kernel.left(features, centre), np.empty((count, count))

    def fill(tile: slice) -> None:
        # The matrix is symmetric, so each strip is worked out from the diagonal on and mirrored.
        progress(0, 1, "Fitting")
        below = slice(tile.start, count)
        strip = np.empty((count - tile.start, len(features[tile])))
        kernel.values(left[below], kernel.right(features[tile], centre), strip)
        matrix[below, tile], matrix[tile, below] = strip, strip.T

    in_parallel(fill, list(tiles(count, STRIP_ROWS)))
    return matrix


def _solve(model: Any, settings: SupportVectors, data: TrainingData, targets: Array) -> Kernel:
    """Fit a libsvm model in place. A linear one is fitted about the mean, to keep its digits."""
    from sklearn import config_context

    features, origin = data.features, np.zeros(1, np.float32)
    gamma = gamma_of(settings.gamma, features)
    kernel = Kernel(settings.kernel, gamma, settings.degree, settings.coef0)
    if settings.kernel == "linear":
        kernel, origin = Kernel("poly", 1.0, degree=1), mean_row(features)
    model.set_params(C=settings.C, max_iter=settings.max_iter)
    if len(features) <= MOST_PRECOMPUTED_SAMPLES:
        model.set_params(kernel="precomputed")
        inputs = kernel_matrix(kernel, features, data.progress, origin)
    else:
        shape = {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
        model.set_params(kernel=kernel.name, **shape)
        inputs = np.subtract(features, origin, dtype=np.float64)

    def fit() -> None:
        with stopping_quietly(), config_context(assume_finite=kernel.name != "poly"):
            model.fit(inputs, targets)

    data.progress(0, 1, "Fitting")
    try:
        cancellable(fit, partial(data.progress, 0, 1, "Fitting"))
    except ValueError as error:
        raise overflow(settings) from error
    return kernel


def overflow(settings: SupportVectors) -> RecipeError:
    """Return the error for a kernel whose values are too large for libsvm."""
    return RecipeError(
        f"{settings.name}: the {settings.kernel} kernel overflows on these values. "
        "Scale the features, or lower gamma or degree."
    )


def _as_weights(
    features: Floats, support: Indices, coefficients: Floats, bias: Floats, counts: Indices
) -> LinearPredictor:
    centre, edges = mean_row(features), counts.cumsum()[:-1]
    vectors = np.split(np.subtract(features[support], centre, dtype=np.float64), edges)
    parts = zip(np.split(coefficients, edges, axis=1), vectors, strict=True)
    sums = np.stack([own @ block for own, block in parts])
    pairwise = len(counts) > 1
    weights = votes.by_pair(sums) if pairwise else sums[0]
    return LinearPredictor(centre, weights.T, bias, pairwise=pairwise)


def _in_least_precision(
    kernel: Kernel,
    features: Floats,
    support: Indices,
    coefficients: Floats,
    bias: Floats,
    counts: Indices,
    *,
    unit: float = 1.0,
    pairwise: bool = False,
) -> KernelPredictor:
    """Return the model in float32, unless large coefficients or a narrow kernel need float64."""
    vectors = features[support]
    probes = vectors[:: len(vectors) // 128 + 1]
    model = partial(KernelPredictor, kernel, vectors, bias=bias, counts=counts, pairwise=pairwise)
    exact = model(coefficients)
    with np.errstate(all="ignore"):
        quick = model(coefficients.astype(np.float32))
        error = np.abs(quick.outputs(probes) - exact.outputs(probes)).max()
    return quick if error <= FLOAT32_TOLERANCE * unit else exact
