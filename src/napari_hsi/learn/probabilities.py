"""Calibrating probabilities, and setting thresholds, on groups that the fit has not seen."""

from dataclasses import replace

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress, held_at, tracked
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fitting import fit_model
from napari_hsi.learn.splits import cross_validation
from napari_hsi.predict.fitted import Scorer
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_tables import on_table
from napari_hsi.predict.rule import DecisionRule

SMALLEST_SAMPLE, LARGEST_SAMPLE = 1500, 20_000
ABSENT = -1e30
"""The score of a class that a fold did not train on."""


def calibrated(model: Model, samples: Dataset, progress: Progress) -> Model:
    """Return the model with a temperature, and a threshold if it is to hold a miss rate.

    Both come from refits that hold out whole groups. A tenth of a large table is enough for a
    temperature, but a threshold depends on the few hardest positives, so it gets every sample.
    """
    recipe, decision = model.recipe, model.recipe.decision
    if model.is_regression or not (decision.calibrate or decision.miss_rate is not None):
        return model
    if decision.miss_rate is None:
        size = int(np.clip(len(samples) // 10, SMALLEST_SAMPLE, LARGEST_SAMPLE))
        samples = samples.subsample(size, recipe.seed)
    try:
        scores, truth, weights = _held_out_scores(model, samples, progress)
    except DataError as error:
        if decision.miss_rate is not None:
            raise DataError(f"The threshold for the miss rate cannot be set. {error}") from error
        return replace(model, notes=(*model.notes, f"Probabilities are not calibrated. {error}"))
    rule = replace(
        model.rule,
        temperature=fit_temperature(scores, truth, weights) if decision.calibrate else 1.0,
    )
    if decision.miss_rate is None or rule.positive is None:
        return replace(model, rule=rule)
    evidence, positive = rule.probabilities(scores)[:, rule.positive], truth == rule.positive
    if not positive.any():
        raise DataError(f"The miss rate cannot be set: {decision.positive} lies in one group only.")
    threshold = _threshold(evidence[positive], decision.miss_rate)
    alarms = (
        np.average(evidence[~positive] >= threshold, weights=weights[~positive])
        if (~positive).any()
        else np.nan
    )
    note = (
        f"Threshold {threshold:.3g} for {decision.positive}, set on {positive.sum():,} held-out "
        f"positives; it raised false alarms on {alarms:.1%} of the other held-out samples."
    )
    if (least := 1 / (positive.sum() + 1)) > decision.miss_rate:
        note += f" So few positives can promise a miss rate of {least:.1%} at best."
    return replace(model, rule=replace(rule, threshold=threshold), notes=(*model.notes, note))


def fit_temperature(scores: Floats, truth: Indices, weights: Floats | None = None) -> float:
    """Return the temperature at which the mean confidence equals the accuracy.

    Maximum likelihood would let a few wild errors make every other answer too timid.
    """
    step = max(len(truth) // LARGEST_SAMPLE, 1)
    scores, truth = scores[::step], truth[::step]
    weights = np.ones(len(truth)) if weights is None else weights[::step] / weights[::step].mean()
    # Laplace's rule stops short of certainty, which a few samples cannot justify.
    accuracy = (weights @ (scores.argmax(axis=1) == truth) + 1) / (len(truth) + 2)
    low, high = np.log(1e-3), np.log(1e5)
    for _ in range(20):
        middle = (low + high) / 2
        confidence = (
            DecisionRule(float(np.exp(middle))).probabilities(scores).max(axis=1)
            @ weights
            / len(truth)
        )
        low, high = (middle, high) if confidence > accuracy else (low, middle)
    return float(np.exp(middle))


def scores_for_all_classes(model: Model, scores: Floats, classes: np.ndarray) -> Floats:
    """Widen a fold's scores to ``classes``, some of which it may not have seen."""
    wide = np.full((len(scores), len(classes)), ABSENT, np.float32)
    wide[:, np.searchsorted(classes, model.classes)] = scores
    wide[np.isnan(scores[:, 0])] = np.nan
    return wide


def _held_out_scores(
    model: Model, samples: Dataset, progress: Progress
) -> tuple[Floats, Indices, Floats]:
    # With few groups, a refit on two thirds of them is much worse than the model it stands for.
    split = cross_validation(
        samples, folds=5 if len(samples) < SMALLEST_SAMPLE else 3, seed=model.recipe.seed
    )
    scores = np.full((len(samples), len(samples.classes)), np.nan, np.float32)
    for done, fold in enumerate(tracked(split.folds, progress, "Calibrating")):
        inner = held_at(progress, done, len(split), "Calibrating")
        refit = fit_model(model.recipe, samples[fold.train], inner, only_scored=True)
        found = on_table(refit, Scorer.scores, samples.table, rows=samples.rows[fold.test])
        scores[fold.test] = scores_for_all_classes(refit, found, samples.classes)
    usable = scores[np.arange(len(samples)), samples.targets] > ABSENT
    usable &= np.isin(samples.classes[samples.targets], model.classes)
    if not usable.any():
        raise DataError("No class occurs in more than one group.")
    indices = np.searchsorted(samples.classes, model.classes)
    weights = np.ones(len(samples)) if samples.weights is None else samples.weights
    truth = np.searchsorted(indices, samples.targets[usable])
    return scores[usable][:, indices], truth, weights[usable]


def _threshold(positives: Floats, miss_rate: float) -> float:
    """A new positive falls below the k-th lowest of n with probability k / (n + 1)."""
    allowed = int(miss_rate * (len(positives) + 1))
    return float(np.sort(positives)[min(max(allowed - 1, 0), len(positives) - 1)])
