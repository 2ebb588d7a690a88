"""The one decision rule of maps, tables and scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_hsi.core.typing import Floats, Indices
from napari_hsi.predict.dense import first_largest

NO_CLASS = -1
NO_CLASS_NAME = "(no class)"


@dataclass(frozen=True)
class DecisionRule:
    """A temperature calibrates probabilities without changing which class is likeliest."""

    temperature: float = 1.0
    positive: int | None = None
    threshold: float | None = None
    floor: float | None = None
    """A sample whose best score is below this is of none of the classes."""
    slopes: Sequence[float] = ()
    offsets: Sequence[float] = ()
    """For each measured value, the correction that carries a model to a new batch."""

    @property
    def takes_largest_score(self) -> bool:
        """Whether nothing else decides the class."""
        return self.threshold is None and self.floor is None

    def corrected(self, values: Floats) -> Floats:
        """Return (sample, value) predictions with any correction."""
        if not self.slopes:
            return values
        return values * np.array(self.slopes, values.dtype) + np.array(self.offsets, values.dtype)

    def decide_on_scores(self, scores: Floats) -> Indices:
        """Return the index of each row's class, or NO_CLASS."""
        codes = self.decide(scores if self.threshold is None else self.probabilities(scores))
        if self.floor is not None:
            codes[scores.max(axis=1) < self.floor] = NO_CLASS
        return codes

    def for_calibrated_scores(self, columns: Indices | None = None) -> "DecisionRule":
        """Return the rule for scores divided by the temperature, and moved to any ``columns``."""
        floor = None if self.floor is None else self.floor / self.temperature
        positive = self.positive
        if positive is not None and columns is not None:
            positive = int(columns[positive])
        return DecisionRule(1.0, positive, self.threshold, floor, self.slopes, self.offsets)

    def probabilities(self, scores: Floats) -> Floats:
        """Turn (sample, class) scores into probabilities."""
        # NumPy reduces a few long rows much faster than many short ones.
        weights = np.array(scores.T, np.float32, order="C")
        weights -= weights.max(axis=0)
        weights /= self.temperature
        np.exp(weights, out=weights)
        weights /= weights.sum(axis=0)
        return weights.T

    def decide(self, probabilities: Floats) -> Indices:
        """Return the index of each row's class, or NO_CLASS where the row is NaN."""
        if self.threshold is None or self.positive is None:
            codes = first_largest(probabilities.T)  # scores will do as well
        else:
            others = np.where(np.arange(probabilities.shape[1]) == self.positive, -1, probabilities)
            alarm = probabilities[:, self.positive] >= self.threshold
            codes = np.where(alarm, self.positive, others.argmax(axis=1))
        return np.where(np.isnan(probabilities[:, 0]), NO_CLASS, codes)
