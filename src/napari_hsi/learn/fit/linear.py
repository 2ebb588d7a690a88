"""Fit linear discriminants, PLS and logistic regression."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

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
)
from napari_hsi.learn.fit.logistic_solvers import by_lbfgs, by_scikit_learn, class_spread
from napari_hsi.learn.fit.moments import moments_of
from napari_hsi.learn.fit.scatter import WithinClassScatter, scatter_of
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.recipes.dense_classifiers import Lda, Logistic, PartialLeastSquares, Ridge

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
    shrinkages = [0.0 if isinstance(one.shrinkage, str) else one.shrinkage for one in classifiers]
    if len(classifiers) == 1 or not (numbers := list(filter(None, shrinkages))):
        return (fit_lda(one, data) for one in classifiers)
    shared = _scatter_for(data, min(numbers) / data.rows.shape[1]).discriminants(numbers)
    pairs = zip(classifiers, shrinkages, strict=True)
    return (next(shared) if shrinkage else fit_lda(one, data) for one, shrinkage in pairs)


def fit_ridges(classifiers: Sequence[Ridge], data: TrainingData) -> Iterator[LinearPredictor]:
    """Fit several, from one decomposition."""
    penalties = np.array([[one.penalty] for one in classifiers])
    scatter, mean = _scatter_for(data, penalties.min()), data.targets.mean(keepdims=True)
    gains = scatter.effects / (scatter.within + penalties * (scatter.spread or 1))
    for weights in scatter.on_features(gains):
        yield LinearPredictor(scatter.centre, weights[:, None], mean)


def _scatter_for(data: TrainingData, penalty: float) -> WithinClassScatter:
    return WithinClassScatter.for_ridge(data, penalty) or scatter_of(data, weighted=True)


class Components(NamedTuple):
    """A PLS model. Rows of the matrices are components; those past the last real one are 0."""

    centre: Floats
    scale: Floats
    weights: Floats
    rotations: Floats
    loadings: Floats
    variances: Floats
    effects: Floats
    """On the scaled targets."""
    target_centre: Floats
    target_scale: Floats


def fit_pls(
    classifiers: Sequence[PartialLeastSquares], data: TrainingData
) -> Iterator[LinearPredictor]:
    """Fit the models of scikit-learn's ``PLSRegression`` to one-hot classes or to a value.

    Each size is a step on the way to the largest, so all of them cost what that one does.
    """
    sizes, gain = [int(one.n_components) for one in classifiers], data.target.score_gain
    for one, size in zip(classifiers, sizes, strict=True):
        found = pls_components(data, one.scale, max(sizes))
        weights = found.rotations[:size].T @ found.effects[:size]
        weights *= gain * found.target_scale / found.scale[:, None]
        yield LinearPredictor(found.centre, weights, gain * found.target_centre)


def pls_components(data: TrainingData, scaled: bool, count: int) -> Components:
    """Return at least this many components, from covariances (Dayal and MacGregor, 1997)."""
    count = min(count, len(data.targets) - 1, data.rows.shape[1])
    if (known := data.shared.get(("pls", scaled))) is not None and len(known.variances) >= count:
        return known
    moments = moments_of(data)
    scale = deviations(moments.variances) if scaled else np.ones(len(moments.centre))
    y_scale = (
        deviations(moments.target_variances) if scaled else np.ones(len(moments.target_centre))
    )
    xy = moments.xy / np.outer(scale, y_scale)
    weights, rotations, loadings = np.zeros((3, count, len(scale)))
    variances, effects = np.zeros(count), np.zeros((count, len(y_scale)))
    exhausted = NEGLIGIBLE_VARIANCE * np.linalg.norm(xy)
    faintest = NEGLIGIBLE_VARIANCE * (moments.variances / scale**2).mean()
    for component in range(count):
        weight = xy[:, 0] if len(y_scale) == 1 else xy @ np.linalg.eigh(xy.T @ xy)[1][:, -1]
        if (strength := math.sqrt(weight @ weight)) <= exhausted:
            break
        # As in scikit-learn, a component's largest weight is positive.
        weight = weight / math.copysign(strength, weight[np.abs(weight).argmax()])
        rotation = weight - (loadings @ weight) @ rotations
        spread = moments.times(rotation / scale) / scale
        if (variance := rotation @ spread) <= faintest:
            break
        weights[component], rotations[component], loadings[component] = (
            weight,
            rotation,
            spread / variance,
        )
        variances[component], effects[component] = variance, rotation @ xy / variance
        xy -= spread[:, None] * effects[component]
    matrices = weights, rotations, loadings, variances, effects
    found = Components(moments.centre, scale, *matrices, moments.target_centre, y_scale)
    data.shared["pls", scaled] = found
    return found


def fit_logistic(classifier: Logistic, data: TrainingData) -> LinearPredictor:
    """Fit logistic regression. Centring leaves the optimum where it is, but brings it nearer."""
    centre = mean_row(data.features)
    solve = by_lbfgs if classifier.solver == "auto" else by_scikit_learn
    weights, bias = solve(classifier, data, centre)
    spread = class_spread(data.n_classes)
    return LinearPredictor(centre, weights @ spread, bias @ spread)
