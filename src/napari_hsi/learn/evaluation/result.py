"""The result of validation: held-out predictions and what they add up to."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from napari_hsi.core.errors import some_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.core.table import columns_of
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.scores import (
    class_scores,
    confusion_counts,
    macro_roc_auc,
    per_class_scores,
    value_scores,
)
from napari_hsi.learn.fitting import class_index
from napari_hsi.learn.splits import Split
from napari_hsi.predict.rule import NO_CLASS
from napari_hsi.recipes.recipe import Recipe

UNCLASSIFIED = "(no class)"
LEAST_LOSS = 0.005


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(ShownInNotebooks):
    """Held-out predictions. The arrays have an entry for each time that a sample was held out."""

    recipe: Recipe
    samples: Dataset
    split: Split
    indices: Indices
    """Each entry's index among ``samples``."""
    fold: Indices
    predicted: Array
    """Indices in the legend (-1 for no class), or values."""
    probabilities: Floats | None
    scored: Flags
    """False for the classes that cannot be validated."""
    fold_recipes: tuple[Recipe, ...]
    """What each fold fitted, after any search."""
    predict_seconds: float
    notes: tuple[str, ...]
    shuffled: "Evaluation | None" = None
    """The same on a split that ignores groups, if that was asked for."""

    @property
    def legend(self) -> Legend:
        """The classes."""
        return self.samples.legend

    @property
    def truth(self) -> Array:
        """The true class index, or value, of each entry."""
        return self.samples.targets[self.indices]

    @property
    def method(self) -> str:
        """In words, how samples were held out."""
        return self.split.method

    @property
    def main_score(self) -> str:
        """The name of the headline score; higher is better."""
        return "r2" if self.samples.is_regression else "f1_macro"

    @cached_property
    def scores(self) -> dict[str, float]:
        """The scores of all held-out predictions together."""
        return self._scores(self.scored)

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """The scores of each fold that has something to score."""
        parts = {f.name: self.scored & (self.fold == n) for n, f in enumerate(self.split)}
        rows = {name: self._scores(part) for name, part in parts.items() if part.any()}
        return pd.DataFrame.from_dict(rows, "index").rename_axis("fold")

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Counts by true class (rows) and predicted class (columns)."""
        counts, names = self._counts(self.scored), list(self.legend.names)
        index = pd.Index(names, name="true")
        frame = pd.DataFrame(counts, index, pd.Index([*names, UNCLASSIFIED], name="predicted"))
        return frame if counts[:, -1].any() else frame.iloc[:, :-1]

    @property
    def confusion_shares(self) -> pd.DataFrame:
        """The confusion matrix with each row as shares of its class."""
        return self.confusion.div(self.confusion.sum(axis=1), axis=0)

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Precision, recall and F1 of each class; NaN where it cannot be validated."""
        index = pd.Index(self.legend.names, name="class")
        frame = pd.DataFrame(per_class_scores(self._counts(self.scored)), index)
        frame.loc[frame["samples"] == 0, ["precision", "recall", "f1"]] = np.nan
        return frame

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The table's columns beside each held-out prediction, indexed by the table's row."""
        rows = self.samples.rows[self.indices]
        columns = {name: values[rows] for name, values in columns_of(self.samples.table).items()}
        frame = pd.DataFrame(columns, pd.Index(rows, name="row"))
        frame["fold"] = np.array([fold.name for fold in self.split])[self.fold]
        if self.probabilities is None:
            return frame.assign(true=self.truth, predicted=self.predicted)
        names = np.array([*self.legend.names, ""])
        chosen = self.probabilities[np.arange(len(rows)), self.predicted]
        return frame.assign(
            true=names[self.truth],
            predicted=names[self.predicted],
            probability=np.where(self.predicted == NO_CLASS, np.nan, chosen),
        )

    def summary(self) -> str:
        """Return the headline: the score, its spread over the folds, and how it was held out."""
        scores, main = self.scores, self.main_score
        folds = self.fold_scores["rmse" if self.samples.is_regression else main]
        spread = f" ± {folds.std():.2g}" if len(folds) > 1 else ""
        if self.samples.is_regression:
            text = (
                f"RMSE {scores['rmse']:.3g}{spread}, R² {scores['r2']:.2f}, RPD {scores['rpd']:.1f}"
            )
        else:
            spread = f" ± {folds.std():.2f}" if len(folds) > 1 else ""
            text = f"Macro F1 {scores[main]:.2f}{spread}, accuracy {scores['accuracy']:.2f}"
        text += f"; {self.method}."
        if self.shuffled is not None:
            title = "R²" if self.samples.is_regression else "macro F1"
            text += (
                f" A shuffled split would have claimed {title} {self.shuffled.scores[main]:.2f}."
            )
        return " ".join([text, *self._caveats()])

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *self.notes])

    def _counts(self, which: Flags) -> Array:
        classes = self.truth[which], self.predicted[which], len(self.legend.names)
        return confusion_counts(*classes, self._weights(which)).round().astype(int)

    def _weights(self, which: Flags) -> Floats | None:
        weights = self.samples.weights
        return None if weights is None else weights[self.indices[which]]

    def _caveats(self) -> list[str]:
        """What the score leaves out."""
        caveats = []
        if not self.scored.all():
            names = [self.legend.names[code] for code in np.unique(self.truth[~self.scored])]
            caveats.append(f"Not scored: {some_of(names)}.")
        losses = json.loads(self.samples.table.attrs.get("mask_loss", "{}"))
        shares = {name: lost / labelled for name, (labelled, lost) in losses.items()}
        worst = sorted(
            (n for n in shares if shares[n] >= LEAST_LOSS), key=shares.__getitem__, reverse=True
        )
        if worst:
            lost = some_of([f"{shares[name]:.0%} of {name}" for name in worst], 3)
            caveats.append(f"The mask removed labelled pixels, which are not scored: {lost}.")
        return caveats

    def _scores(self, which: Flags) -> dict[str, float]:
        if self.probabilities is None:
            return value_scores(self.truth[which], self.predicted[which])
        counts = self._counts(which)
        scores = class_scores(counts)
        scores["roc_auc"] = macro_roc_auc(
            self.truth[which], self.probabilities[which], self._weights(which)
        )
        if (positive := class_index(self.legend, self.recipe.decision.positive)) is not None:
            each = per_class_scores(counts)
            scores |= {name: float(each[name][positive]) for name in ("precision", "recall", "f1")}
            others = np.delete(counts, positive, axis=0)
            scores["miss_rate"] = 1 - scores["recall"] if each["samples"][positive] else np.nan
            scores["false_alarm_rate"] = float(others[:, positive].sum() / max(others.sum(), 1))
        return scores
