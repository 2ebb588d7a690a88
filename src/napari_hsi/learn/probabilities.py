"""Calibrating probabilities, and setting thresholds, on groups that the fit has not seen."""

from dataclasses import replace

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.predict.rule import DecisionRule
from napari_hsi.recipes.decision import Decision

SMALLEST_SAMPLE, LARGEST_SAMPLE = 1500, 20_000
ABSENT = np.float32(-1e30)
"""The score of a class that a fold did not train on."""


def calibration_sample(samples: Dataset, decision: Decision, seed: int) -> tuple[Dataset, int]:
    """Return the samples to calibrate on, and the number of folds.

    A tenth of a large table is enough for a temperature, but a threshold depends on the few
    hardest positives, so it gets every sample.
    """
    if decision.miss_rate is None:
        size = int(np.clip(len(samples) // 10, SMALLEST_SAMPLE, LARGEST_SAMPLE))
        samples = samples.subsample(size, seed)
    # With few groups, a refit on two thirds of them is much worse than the model it stands for.
    return samples, 5 if len(samples) < SMALLEST_SAMPLE else 3


def fit_rule(
    rule: DecisionRule,
    decision: Decision,
    scores: Floats,
    trained: Indices,
    truth: Indices,
    weights: Floats | None,
) -> tuple[DecisionRule, list[str]]:
    """Fit the rule of a model of the ``trained`` classes to held-out scores of all classes."""
    usable = scores[np.arange(len(truth)), truth] > ABSENT
    if not usable.any():
        raise DataError("No class occurs in more than one group.")
    scores, truth = scores[usable][:, trained], np.searchsorted(trained, truth[usable])
    weights = np.ones(len(truth)) if weights is None else weights[usable]
    if decision.calibrate:
        rule = replace(rule, temperature=fit_temperature(scores, truth, weights))
    if decision.miss_rate is None or rule.positive is None:
        return rule, []
    evidence, positive = rule.probabilities(scores)[:, rule.positive], truth == rule.positive
    if not positive.any():
        raise DataError(f"{decision.positive} lies in one group only.")
    threshold = _threshold(evidence[positive], decision.miss_rate)
    alarms = weights @ (~positive & (evidence >= threshold)) / (weights @ ~positive or np.nan)
    note = (
        f"Threshold {threshold:.3g} for {decision.positive}, set on {positive.sum():,} held-out "
        f"positives; it raised false alarms on {alarms:.1%} of the other held-out samples."
    )
    if (least := 1 / (positive.sum() + 1)) > decision.miss_rate:
        note += f" So few positives can promise a miss rate of {least:.1%} at best."
    return replace(rule, threshold=threshold), [note]


def fit_temperature(scores: Floats, truth: Indices, weights: Floats | None = None) -> float:
    """Return the temperature at which the mean confidence equals the accuracy.

    Maximum likelihood would let a few wild errors make every other answer too timid.
    """
    step = max(len(truth) // LARGEST_SAMPLE, 1)
    scores, truth = scores[::step], truth[::step]
    weights = np.ones(len(truth)) if weights is None else weights[::step] / weights[::step].mean()
    # Laplace smoothing keeps the accuracy below 1, which a few samples cannot justify.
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


def _threshold(positives: Floats, miss_rate: float) -> float:
    """A new positive falls below the k-th lowest of n with probability k / (n + 1)."""
    allowed = int(miss_rate * (len(positives) + 1))
    return float(np.sort(positives)[min(max(allowed - 1, 0), len(positives) - 1)])
