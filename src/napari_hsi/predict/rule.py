"""The one decision rule of maps, tables and scores."""

from dataclasses import dataclass

import numpy as np

from napari_hsi.core.typing import Floats, Indices

NO_CLASS = -1


@dataclass(frozen=True)
class DecisionRule:
    """A temperature calibrates probabilities without changing which class is likeliest."""

    temperature: float = 1.0
    positive: int | None = None
    threshold: float | None = None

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
            codes = probabilities.argmax(axis=1)  # scores will do as well
        else:
            others = np.where(np.arange(probabilities.shape[1]) == self.positive, -1, probabilities)
            alarm = probabilities[:, self.positive] >= self.threshold
            codes = np.where(alarm, self.positive, others.argmax(axis=1))
        return np.where(np.isnan(probabilities[:, 0]), NO_CLASS, codes)
