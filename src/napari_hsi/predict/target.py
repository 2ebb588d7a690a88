"""What a model predicts: classes or measured values. Each kind knows its encoding and scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from napari_hsi.algorithms.scores import class_scores, confusion_counts, value_scores
from napari_hsi.core.errors import DataError, RecipeError, choices
from napari_hsi.core.legend import MAX_CLASS_VALUE, Legend, class_key
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.rule import NO_CLASS, DecisionRule

MAX_CLASSES = 1000


class Target(ABC):
    """The kind of answer. ``y`` holds one for each sample: a class's index, or the values."""

    is_regression: ClassVar[bool]
    missing: ClassVar[float]
    """The answer for a sample that gets none."""
    baseline_name: ClassVar[str]
    score_gain: ClassVar[float]
    """Turns a regression of ``columns`` into a predictor's scores."""
    legend: Legend
    """The value, name and colour of each class in a map. Measured values have none."""

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """How many scores a predictor gives each sample."""

    @property
    @abstractmethod
    def headline_scores(self) -> tuple[str, ...]:
        """The scores that a headline gives. The first is the main score."""

    @property
    def main_score(self) -> str:
        """The score that every search ranks by, and every result leads with."""
        return self.headline_scores[0]

    @abstractmethod
    def describe(self) -> str:
        """Say what is predicted, as in "leaf, soil" or "a measured value"."""

    @abstractmethod
    def columns(self, y: Array) -> Floats:
        """Return float64 (sample, output) columns to regress on."""

    @abstractmethod
    def class_indices(self, y: Array) -> Indices:
        """Return each sample's class. Measured values all count as one."""

    def strata(self, y: Array) -> Indices:
        """Return the codes that folds should hold in equal shares."""
        return self.class_indices(y)

    def present_in(self, y: Array) -> tuple[Self, Array, Indices]:
        """Return the target of a model trained on ``y``, ``y`` in its terms, and its outputs."""
        return self, y, np.arange(self.n_outputs)

    @abstractmethod
    def decide(self, scores: Floats, rule: DecisionRule) -> Array:
        """Turn (sample, output) scores into answers. A row of NaN gets none."""

    @abstractmethod
    def labels(self, y: Array) -> Array:
        """Return answers as the training table spelled them."""

    @abstractmethod
    def baseline(self, y: Array) -> Array:
        """Return the best answer that ignores the spectrum."""

    @abstractmethod
    def scores(self, truth: Array, predicted: Array, weights: Floats | None) -> dict[str, float]:
        """Return every score of these answers."""

    @abstractmethod
    def loss(self, truth: Array, predicted: Array, weights: Floats | None) -> float:
        """Return the main score as an error without a unit: 1 - macro F1, or 1 - R²."""

    def score_at(self, loss: float, truth: Array) -> float:
        """Return the main score that a loss stands for."""
        return 1 - loss


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """One of several classes."""

    is_regression: ClassVar[bool] = False
    missing: ClassVar[float] = NO_CLASS
    baseline_name: ClassVar[str] = "majority class"
    score_gain: ClassVar[float] = 5.0  # 0.8 against 0.2 is then 95% sure

    classes: Array
    """The labels as they were given."""
    legend: Legend

    @classmethod
    def encode(cls, labels: Array, named: Legend | None = None) -> tuple[Self, Indices]:
        """Return the classes among these labels, and each label's index."""
        if labels.dtype.kind in "OT":
            labels = np.array(labels.tolist())
        if labels.dtype.kind == "f" and (labels == labels.round()).all():
            labels = labels.astype(int)
        y, found = pd.factorize(labels, sort=True)
        classes = np.array(found.tolist())
        if len(classes) > MAX_CLASSES or (labels.dtype.kind == "f" and len(classes) > 20):
            raise DataError(
                f"The labels have {len(classes):,} different values. For a measured value, "
                "use the preset auto-regression, or the pls or svr classifier."
            )
        # Positive whole numbers keep their values in a map; any others are numbered from 1.
        if classes.dtype.kind == "i" and classes.min() > 0 and classes.max() <= MAX_CLASS_VALUE:
            return cls(classes, Legend.make(classes, like=named)), y
        names = dict(enumerate(map(str, classes), start=1))
        return cls(classes, Legend.make(names, names)), y

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    @property
    def headline_scores(self) -> tuple[str, ...]:
        return "f1_macro", "accuracy"

    def describe(self) -> str:
        return ", ".join(self.legend.names)

    def columns(self, y: Array) -> Floats:
        return np.eye(self.n_outputs)[y]

    def class_indices(self, y: Array) -> Indices:
        return y

    def present_in(self, y: Array) -> tuple[Self, Array, Indices]:
        present = np.flatnonzero(np.bincount(y))
        legend = Legend.make([self.legend.values[n] for n in present], like=self.legend)
        return type(self)(self.classes[present], legend), np.searchsorted(present, y), present

    def decide(self, scores: Floats, rule: DecisionRule) -> Array:
        return rule.decide(scores if rule.threshold is None else rule.probabilities(scores))

    def labels(self, y: Array) -> Array:
        labels, kind = self.classes[y], self.classes.dtype.kind
        if not (none := y == NO_CLASS).any():
            return labels
        blank = "" if kind in "OU" else 0 if kind == "i" and 0 not in self.classes else np.nan
        return np.where(none, blank, labels)

    def baseline(self, y: Array) -> Array:
        return np.asarray(np.bincount(y).argmax())

    def scores(self, truth: Array, predicted: Array, weights: Floats | None) -> dict[str, float]:
        return class_scores(self.confusion(truth, predicted, weights))

    def loss(self, truth: Array, predicted: Array, weights: Floats | None) -> float:
        return 1 - self.scores(truth, predicted, weights)["f1_macro"]

    def confusion(self, truth: Array, predicted: Array, weights: Floats | None) -> Array:
        """Return whole counts by true class (rows) and predicted class, then "no class"."""
        return confusion_counts(truth, predicted, self.n_outputs, weights).round().astype(int)


@dataclass(frozen=True, eq=False)
class Values(Target):
    """A measured value."""

    is_regression: ClassVar[bool] = True
    missing: ClassVar[float] = np.nan
    baseline_name: ClassVar[str] = "mean value"
    score_gain: ClassVar[float] = 1.0
    legend = Legend((), (), ())

    @classmethod
    def encode(cls, labels: Array) -> tuple[Self, Floats]:
        """Return the labels as numbers."""
        y = pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(float)
        if not np.isfinite(y).all():
            wrong = labels[~np.isfinite(y)][0]
            raise DataError(f"Regression needs numbers as labels, but one is {str(wrong)!r}.")
        return cls(), y

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def headline_scores(self) -> tuple[str, ...]:
        return "rmse", "r2", "rpd"

    def describe(self) -> str:
        return "a measured value"

    def columns(self, y: Array) -> Floats:
        return y.astype(np.float64).reshape(len(y), self.n_outputs)

    def class_indices(self, y: Array) -> Indices:
        return np.zeros(len(y), np.intp)

    def strata(self, y: Array) -> Indices:
        return np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y)

    def decide(self, scores: Floats, rule: DecisionRule) -> Array:
        return scores[:, 0]

    def labels(self, y: Array) -> Array:
        return y

    def baseline(self, y: Array) -> Array:
        return np.asarray(y.mean())

    def scores(self, truth: Array, predicted: Array, weights: Floats | None) -> dict[str, float]:
        return value_scores(truth, predicted)

    def loss(self, truth: Array, predicted: Array, weights: Floats | None) -> float:
        return self.scores(truth, predicted, weights)["rmse"] ** 2 / (truth.var() or 1)

    def score_at(self, loss: float, truth: Array) -> float:
        return float(np.sqrt(loss * truth.var()))


def class_index(legend: Legend, name: str | None) -> int | None:
    """Return the index of a class that a user named, by its name or its value."""
    if name is None:
        return None
    if not legend.names:
        raise RecipeError(
            f"{name!r} is named as the positive class, but this recipe predicts a measured value."
        )
    spellings: Sequence[str]
    for spellings in (legend.names, [str(value) for value in legend.values]):
        known = [class_key(spelling) for spelling in spellings]
        if class_key(name) in known:
            return known.index(class_key(name))
    raise RecipeError(f"There is no class {name!r}. {choices(name, legend.names)}")
