"""What a model predicts: classes or measured values. Each kind knows its encoding and scores."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from napari_hsi.algorithms.scores import (
    class_scores,
    confusion_counts,
    unexplained_share,
    value_scores,
)
from napari_hsi.core.errors import DataError, RecipeError, choices
from napari_hsi.core.legend import MAX_CLASS_VALUE, Legend, class_key
from napari_hsi.core.table import is_missing
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.core.wording import listed
from napari_hsi.io.tables.cells import to_number
from napari_hsi.predict.rule import NO_CLASS, DecisionRule

MAX_CLASSES = 1000
UNNAMED = "value"
FAR_OUTSIDE = 0.5
"""How far past the training values a prediction is implausible, as a share of their range."""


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

    @property
    def layers(self) -> dict[str, list[str]]:
        """The further dimension of a prediction with its labels, if it has one."""
        return {}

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

    def parts(self, y: Array) -> list[tuple[Self, Array, Flags]]:
        """Return each thing that is fitted on its own, with its ``y`` and the rows that have it."""
        return [(self, y, np.ones(len(y), bool))]

    @abstractmethod
    def present_in(self, y: Array) -> tuple[Self, Array, Indices]:
        """Return the target of a model trained on ``y``, ``y`` in its terms, and its outputs."""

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

    def score_at(self, loss: Any, truth: Array) -> Any:
        """Return the main score that a loss stands for, or that of each in an array."""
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
                "use the recipe auto, pls or svr."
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
        return ("f1_macro", "accuracy") if self.n_outputs > 1 else ("accuracy",)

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
        return rule.decide_on_scores(scores)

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
    """Measured values. ``y`` has a column for each, or is flat for one; NaN is a gap."""

    is_regression: ClassVar[bool] = True
    missing: ClassVar[float] = np.nan
    baseline_name: ClassVar[str] = "mean value"
    score_gain: ClassVar[float] = 1.0
    legend = Legend((), (), ())

    names: tuple[str, ...] = (UNNAMED,)
    """As their columns are headed, with any unit in brackets."""
    ranges: tuple[tuple[float, float], ...] = ()
    """The lowest and highest of each in training, where known."""

    @classmethod
    def encode(cls, columns: Mapping[str, Array]) -> tuple[Self, Floats]:
        """Return the values of these columns as numbers."""
        found = []
        for name, cells in columns.items():
            found.append(
                numbers := pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(float)
            )
            if (wrong := ~np.isfinite(numbers) & ~is_missing(cells)).any():
                # One such cell keeps the whole column as text, with its "n.d." and its "3,5".
                texts = [str(cell) for cell in cells[wrong]]
                odd = next((t for t in texts if to_number(t.replace(",", ".")) is None), texts[0])
                raise DataError(
                    f"Regression needs numbers as labels, but {name} holds "
                    f"{odd!r}. Write a number there, or leave the cell empty."
                )
        target = cls(
            tuple(UNNAMED if name == "label" and len(columns) == 1 else name for name in columns)
        )
        return target, target.shaped(np.column_stack(found))

    @property
    def n_outputs(self) -> int:
        return len(self.names)

    @property
    def units(self) -> tuple[str, ...]:
        """The unit of each, as in "moisture (%)"; empty where there is none."""
        found = (re.search(r"[(\[]([^()\[\]]*)[)\]]\s*$|(%)\s*$", name) for name in self.names)
        return tuple((match[1] or match[2] or "").strip() if match else "" for match in found)

    @property
    def headline_scores(self) -> tuple[str, ...]:
        # Errors in different units have no mean.
        return ("rmse", "r2", "rpd") if self.n_outputs == 1 else ("r2",)

    def describe(self) -> str:
        return "a measured value" if self.names == (UNNAMED,) else listed(self.names)

    def shaped(self, columns: Array) -> Array:
        """Return (sample, value) columns in the shape of ``y``."""
        return columns[:, 0] if self.n_outputs == 1 else columns

    def columns(self, y: Array) -> Floats:
        return y.astype(np.float64).reshape(len(y), self.n_outputs)

    def parts(self, y: Array) -> list[tuple[Self, Floats, Flags]]:
        return [
            (replace(self, names=(name,), ranges=self.ranges[n : n + 1]), column, ~np.isnan(column))
            for n, (name, column) in enumerate(zip(self.names, self.columns(y).T, strict=True))
        ]

    def class_indices(self, y: Array) -> Indices:
        return np.zeros(len(y), np.intp)

    def strata(self, y: Array) -> Indices:
        first = self.columns(y)[:, np.isnan(self.columns(y)).all(axis=0).argmin()]
        return np.searchsorted(np.nanquantile(first, [0.25, 0.5, 0.75]), first)

    def present_in(self, y: Array) -> tuple[Self, Array, Indices]:
        known = [column[rows] for _, column, rows in self.parts(y)]
        for name, values in zip(self.names, known, strict=True):
            if len(values) < 2:
                raise DataError(
                    f"Training needs at least 2 samples with {name}, not {len(values)}."
                )
        ranges = tuple((float(values.min()), float(values.max())) for values in known)
        return replace(self, ranges=ranges), y, np.arange(self.n_outputs)

    def decide(self, scores: Floats, rule: DecisionRule) -> Array:
        return self.shaped(rule.corrected(scores))

    @property
    def layers(self) -> dict[str, list[str]]:
        return {"target": list(self.names)} if self.n_outputs > 1 else {}

    @property
    def plausible_ranges(self) -> Floats:
        """(value, end): well past those of training, but hardly below 0 if none of those was."""
        if not self.ranges:
            return np.tile([-np.inf, np.inf], (self.n_outputs, 1))
        low, high = np.transpose(self.ranges)
        margin = FAR_OUTSIDE * (high - low)
        floor = np.where(low >= 0, np.maximum(low - margin, -margin / 5), low - margin)
        return np.column_stack([floor, high + margin])

    def is_implausible(self, values: Floats) -> Flags:
        """Mark the (..., value) predictions that lie outside ``plausible_ranges``."""
        lowest, highest = self.plausible_ranges.T
        return (values < lowest) | (values > highest)

    def labels(self, y: Array) -> Array:
        return y

    def baseline(self, y: Array) -> Array:
        return np.nanmean(y, axis=0)

    def scores(self, truth: Array, predicted: Array, weights: Floats | None) -> dict[str, float]:
        each = list(map(value_scores, self.columns(truth).T, self.columns(predicted).T))
        if len(each) == 1:
            return each[0]
        named = {
            f"{score}({name})": value
            for name, own in zip(self.names, each, strict=True)
            for score, value in own.items()
        }
        return {"r2": float(pd.Series([own["r2"] for own in each]).mean())} | named

    def loss(self, truth: Array, predicted: Array, weights: Floats | None) -> float:
        pairs = zip(np.atleast_2d(truth.T), np.atleast_2d(predicted.T), strict=True)
        losses = [unexplained_share(*pair) for pair in pairs if not np.isnan(pair[0]).all()]
        return sum(losses) / len(losses) if losses else np.nan

    def score_at(self, loss: Any, truth: Array) -> Any:
        return (loss * float(np.nanvar(truth))) ** 0.5 if self.n_outputs == 1 else 1 - loss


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
