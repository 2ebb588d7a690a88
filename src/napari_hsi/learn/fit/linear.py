"""Fit linear discriminants, PLS and logistic regression."""

import numpy as np

from napari_hsi.core.progress import tracked
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.learn.fit.data import TrainingData, fit_predictor
from napari_hsi.learn.fit.dense import (
    SCORE_PER_ONE_HOT,
    centred_chunks,
    chunks,
    class_priors,
    class_weights,
    covariance,
    deviations,
    mean_row,
    target_columns,
)
from napari_hsi.learn.fit.logistic_solvers import by_lbfgs, by_scikit_learn, class_spread
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.recipes.dense_classifiers import Lda, Logistic, PartialLeastSquares

NEGLIGIBLE_VARIANCE = 1e-11
"""A share of variance that is little more than the rounding of float32 features."""


@fit_predictor.register
def fit_lda(classifier: Lda, data: TrainingData) -> LinearPredictor:
    """Fit the discriminant of scikit-learn's "lsqr" solver from class means and covariances."""
    features = data.features
    priors = class_priors(data)
    means = np.empty((data.n_classes, features.shape[1]))
    within = np.zeros((features.shape[1],) * 2)
    for code in tracked(range(data.n_classes), data.progress, "Fitting"):
        indices = np.flatnonzero(data.targets == code)
        sums = (np.ones(len(chunk)) @ chunk for _, chunk in chunks(features, indices))
        means[code] = sum(sums) / len(indices)
        within += priors[code] * _shrunk(features, means[code], indices, classifier.shrinkage)
    centre = (priors @ means).astype(np.float32)
    means -= centre
    # The tiny ridge leaves a sound covariance as it is, and makes a singular one solvable.
    scale = deviations(within.diagonal() + priors @ means**2)
    system = within / np.outer(scale, scale) + NEGLIGIBLE_VARIANCE * np.eye(len(scale))
    weights = np.linalg.solve(system, (means / scale).T) / scale[:, None]
    bias = np.log(priors) - 0.5 * np.einsum("cf,fc->c", means, weights)
    return LinearPredictor(centre, weights, bias)


def _shrunk(features: Floats, mean: Floats, indices: Indices, shrinkage: float | str) -> Floats:
    """Return one class's covariance, drawn towards a diagonal one."""
    plain = covariance(features, mean, indices)
    if not isinstance(shrinkage, str):
        return (1 - shrinkage) * plain + shrinkage * plain.diagonal().mean() * np.eye(len(mean))
    # Ledoit and Wolf (2004), on standardised features.
    scale = deviations(plain.diagonal())
    gains = scale**-2
    level, squares = (plain.diagonal() * gains).mean(), gains @ plain**2 @ gains
    lengths = (np.square(x, out=x) @ gains for _, x in centred_chunks(features, mean, indices))
    noise = (sum(length @ length for length in lengths) / len(indices) - squares) / len(indices)
    distance = squares - len(mean) * level**2
    share = np.clip(noise / distance, 0, 1) if distance > 0 else 0
    if len(indices) < 3:
        share = 0.5  # two samples show no noise in their covariance, though it is all noise
    plain *= 1 - share
    plain.flat[:: len(plain) + 1] += share * level * scale**2
    return plain


@fit_predictor.register
def fit_pls(classifier: PartialLeastSquares, data: TrainingData) -> LinearPredictor:
    """Fit the model of scikit-learn's ``PLSRegression`` to one-hot classes or to a value."""
    features, targets = data.features, target_columns(data)
    if data.class_weights is None:
        centre, bias = features.mean(axis=0, dtype=np.float64), targets.mean(axis=0)
        xx, shares = covariance(features, centre), np.full((len(features), 1), 1 / len(features))
    else:
        weights = class_weights(data)[data.targets]
        shares, bias = (weights / weights.sum())[:, None], class_priors(data)
        centre = np.sum([shares[run, 0] @ x for run, x in chunks(features)], axis=0)
        members = (np.flatnonzero(data.targets == code) for code in range(data.n_classes))
        xx = np.tensordot(bias, [covariance(features, centre, at) for at in members], 1)
    targets -= bias
    xy = sum(x.T @ (shares[run] * targets[run]) for run, x in centred_chunks(features, centre))
    x_scale = deviations(xx.diagonal()) if classifier.scale else np.ones(len(centre))
    y_scale = deviations(shares[:, 0] @ targets**2) if classifier.scale else np.ones(len(bias))
    weights = _pls_weights(
        xx / np.outer(x_scale, x_scale),
        xy / np.outer(x_scale, y_scale),
        min(classifier.n_components, len(features) - 1, len(centre)),
    )
    gain = SCORE_PER_ONE_HOT if data.n_classes else 1
    return LinearPredictor(centre, gain * weights * y_scale / x_scale[:, None], gain * bias)


def _pls_weights(xx: Floats, xy: Floats, n_components: int) -> Floats:
    """Return PLS coefficients from covariances alone (Dayal and MacGregor, 1997)."""
    weights = np.zeros(xy.shape)
    rotations, loadings = np.zeros((2, n_components, len(xx)))
    exhausted = NEGLIGIBLE_VARIANCE * np.linalg.norm(xy)
    for component in range(n_components):
        directions, strengths, _ = np.linalg.svd(xy, full_matrices=False)
        rotation = directions[:, 0] - (loadings @ directions[:, 0]) @ rotations
        spread = xx @ rotation
        variance = rotation @ spread
        if strengths[0] <= exhausted or variance <= NEGLIGIBLE_VARIANCE * xx.diagonal().mean():
            break
        effect = rotation @ xy / variance
        rotations[component], loadings[component] = rotation, spread / variance
        weights += np.outer(rotation, effect)
        xy = xy - np.outer(spread, effect)
    return weights


@fit_predictor.register
def fit_logistic(classifier: Logistic, data: TrainingData) -> LinearPredictor:
    """Fit logistic regression. Centring leaves the optimum where it is, but brings it nearer."""
    centre = mean_row(data.features)
    solve = by_lbfgs if classifier.solver == "auto" else by_scikit_learn
    weights, bias = solve(classifier, data, centre)
    spread = class_spread(data.n_classes)
    return LinearPredictor(centre, weights @ spread, bias @ spread)
