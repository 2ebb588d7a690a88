"""Fit linear discriminants, PLS and logistic regression."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from napari_hsi.core.progress import tracked
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import (
    centred_chunks,
    chunks,
    class_priors,
    covariance,
    deviations,
    mean_row,
    sample_weights,
)
from napari_hsi.learn.fit.logistic_solvers import by_lbfgs, by_scikit_learn, class_spread
from napari_hsi.learn.fit.scatter import scatter_of
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.recipes.dense_classifiers import Lda, Logistic, PartialLeastSquares

NEGLIGIBLE_VARIANCE = 1e-11
"""A share of variance that is little more than the rounding of float32 features."""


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
        share = 0.5  # with two samples the estimated shrinkage is 0, wrongly
    plain *= 1 - share
    plain.flat[:: len(plain) + 1] += share * level * scale**2
    return plain


def fit_ldas(classifiers: Sequence[Lda], data: TrainingData) -> Iterator[LinearPredictor]:
    """Fit several. One decomposition serves every shrinkage that is a number."""
    shares = len(classifiers) > 1 and data.class_weights is None
    for one in classifiers:
        if shares and not isinstance(one.shrinkage, str) and one.shrinkage > 0:
            yield scatter_of(data).discriminant(one.shrinkage)
        else:
            yield fit_lda(one, data)


def fit_pls(
    classifiers: Sequence[PartialLeastSquares], data: TrainingData
) -> Iterator[LinearPredictor]:
    """Fit the models of scikit-learn's ``PLSRegression`` to one-hot classes or to a value.

    Each size is a step on the way to the largest, so all of them cost what that one does.
    """
    features, targets = data.features, data.target.columns(data.targets)
    shares = sample_weights(data)
    shares /= shares.sum()
    centre = np.sum([shares[run] @ x for run, x in chunks(features)], axis=0)
    bias, gain = shares @ targets, data.target.score_gain
    targets -= bias
    xx, xy = np.zeros((len(centre),) * 2), np.zeros((len(centre), len(bias)))
    for run, x in centred_chunks(features, centre):
        x *= (roots := np.sqrt(shares[run])[:, None])
        xx += x.T @ x
        xy += x.T @ (roots * targets[run])
    most = min(max(one.n_components for one in classifiers), len(features) - 1, len(centre))
    for scaled, alike in groupby(classifiers, lambda one: one.scale):
        x_scale = deviations(xx.diagonal()) if scaled else np.ones(len(centre))
        y_scale = deviations(shares @ targets**2) if scaled else np.ones(len(bias))
        rotations, effects = _pls_components(
            xx / np.outer(x_scale, x_scale), xy / np.outer(x_scale, y_scale), most
        )
        for one in alike:
            weights = rotations[: one.n_components].T @ effects[: one.n_components]
            yield LinearPredictor(centre, gain * weights * y_scale / x_scale[:, None], gain * bias)


def _pls_components(xx: Floats, xy: Floats, count: int) -> tuple[Floats, Floats]:
    """Return each component's rotation and effect, from covariances (Dayal and MacGregor, 1997)."""
    effects = np.zeros((count, xy.shape[1]))
    rotations, loadings = np.zeros((2, count, len(xx)))
    exhausted = NEGLIGIBLE_VARIANCE * np.linalg.norm(xy)
    for component in range(count):
        directions, strengths, _ = np.linalg.svd(xy, full_matrices=False)
        rotation = directions[:, 0] - (loadings @ directions[:, 0]) @ rotations
        spread = xx @ rotation
        variance = rotation @ spread
        if strengths[0] <= exhausted or variance <= NEGLIGIBLE_VARIANCE * xx.diagonal().mean():
            break
        rotations[component], loadings[component] = rotation, spread / variance
        effects[component] = rotation @ xy / variance
        xy = xy - np.outer(spread, effects[component])
    return rotations, effects


def fit_logistic(classifier: Logistic, data: TrainingData) -> LinearPredictor:
    """Fit logistic regression. Centring leaves the optimum where it is, but brings it nearer."""
    centre = mean_row(data.features)
    solve = by_lbfgs if classifier.solver == "auto" else by_scikit_learn
    weights, bias = solve(classifier, data, centre)
    spread = class_spread(data.n_classes)
    return LinearPredictor(centre, weights @ spread, bias @ spread)
