"""The result of validation: held-out predictions and what they add up to."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from napari_hsi.algorithms.scores import (
    LOWER_IS_BETTER,
    class_scores,
    macro_roc_auc,
    per_class_scores,
)
from napari_hsi.core.errors import DataError, some_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.core.table import columns_of
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.core.wording import in_sentence, score_text, title_of
from napari_hsi.learn.crossval import CrossValidation, HeldOut
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.probabilities import ABSENT, fit_temperature
from napari_hsi.learn.splits import Split
from napari_hsi.predict.rule import NO_CLASS, DecisionRule
from napari_hsi.predict.target import Classes, Target, class_index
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
    """Of each class, if there are classes."""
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
    def target(self) -> Target:
        """What was predicted."""
        return self.samples.target

    @property
    def main_score(self) -> str:
        """The name of the headline score: ``f1_macro``, or ``rmse``, where lower is better."""
        return self.target.main_score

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
    def predictions(self) -> pd.DataFrame:
        """The table's columns beside each held-out prediction, indexed by the table's row."""
        rows = self.samples.rows[self.indices]
        columns = {name: values[rows] for name, values in columns_of(self.samples.table).items()}
        columns["fold"] = np.array([fold.name for fold in self.split])[self.fold]
        return pd.DataFrame(columns | self._answer_columns(), pd.Index(rows, name="row"))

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
        scores = per_class_scores(self._counts(self.scored))
        frame = pd.DataFrame(scores, pd.Index(self.legend.names, name="class"))
        frame.loc[frame["samples"] == 0, ["precision", "recall", "f1"]] = np.nan
        return frame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"Each fold": self.fold_scores}

    def mistakes(self) -> pd.DataFrame:
        """Return the predictions that are wrong, the worst first."""
        frame = self.predictions.assign(error=self.predicted - self.truth)
        return frame.sort_values("error", key=np.abs, ascending=False, kind="stable")

    def summary(self) -> str:
        """Return the headline: the score, its spread over the folds, and how it was held out."""
        main, *others = self.target.headline_scores
        text = f"{title_of(main)} {score_text(main, self.scores[main])}"
        if len(folds := self.fold_scores[main]) > 1:
            text += f" ± {folds.std():.2{'g' if main in LOWER_IS_BETTER else 'f'}}"
        text += "".join(f", {self.in_words(name)}" for name in others) + f"; {self.method}."
        if self.shuffled is not None:
            text += f" A shuffled split would have claimed {self.shuffled.in_words(main)}."
        return " ".join([text, *self._caveats()])

    def in_words(self, score: str) -> str:
        """Return a score with its name, for the middle of a sentence."""
        return f"{in_sentence(score)} {score_text(score, self.scores[score])}"

    def _answer_columns(self) -> dict[str, Array]:
        return {"true": self.truth, "predicted": self.predicted}

    def _selected(self, which: Flags) -> tuple[Array, Array, Floats | None]:
        weights = self.samples.weights
        kept = None if weights is None else weights[self.indices[which]]
        return self.truth[which], self.predicted[which], kept

    def _counts(self, which: Flags) -> Array:
        if not isinstance(self.target, Classes):
            raise DataError("A regression has no classes. See its predictions and fold_scores.")
        return self.target.confusion(*self._selected(which))

    def _scores(self, which: Flags) -> dict[str, float]:
        return self.target.scores(*self._selected(which))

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


class ClassEvaluation(Evaluation):
    """Held-out classes, with their probabilities."""

    probabilities: Floats

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"Each class": self.per_class, "True classes down, predicted across": self.confusion}

    def mistakes(self) -> pd.DataFrame:
        wrong = self.predictions[self.scored & (self.predicted != self.truth)]
        return wrong.sort_values("probability", ascending=False, kind="stable")

    def _answer_columns(self) -> dict[str, Array]:
        names = np.array([*self.legend.names, ""])
        chosen = self.probabilities[np.arange(len(self.predicted)), self.predicted]
        return {
            "true": names[self.truth],
            "predicted": names[self.predicted],
            "probability": np.where(self.predicted == NO_CLASS, np.nan, chosen),
        }

    def _scores(self, which: Flags) -> dict[str, float]:
        truth, _, weights = self._selected(which)
        scores = class_scores(counts := self._counts(which))
        scores["roc_auc"] = macro_roc_auc(truth, self.probabilities[which], weights)
        if (positive := class_index(self.legend, self.recipe.decision.positive)) is not None:
            each = per_class_scores(counts)
            scores |= {name: float(each[name][positive]) for name in ("precision", "recall", "f1")}
            others = np.delete(counts, positive, axis=0)
            scores["miss_rate"] = 1 - scores["recall"] if each["samples"][positive] else np.nan
            scores["false_alarm_rate"] = float(others[:, positive].sum() / max(others.sum(), 1))
        return scores


def evaluation_of(
    recipe: Recipe, loop: CrossValidation, held_out: HeldOut, notes: Iterable[str]
) -> Evaluation:
    """Gather held-out answers into a result."""
    samples, probabilities, kind = loop.samples, None, Evaluation
    if not samples.target.is_regression:
        probabilities, kind = _probabilities(loop, held_out), ClassEvaluation
    entries = loop.indices, loop.fold, held_out.predicted, probabilities, loop.scored
    all_notes = tuple(dict.fromkeys([*samples.notes, *notes]))
    return kind(
        recipe, samples, loop.split, *entries, held_out.recipes, held_out.seconds, all_notes
    )


def _probabilities(loop: CrossValidation, held_out: HeldOut) -> Floats:
    """Each fold's temperature comes from the other folds, which costs no further fit."""
    scores, truth, weights = held_out.scores, loop.truth, loop.weights
    usable = scores[np.arange(len(truth)), truth] > ABSENT
    families = np.array([recipe.classifier.name for recipe in held_out.recipes])
    probabilities = []
    for number, recipe in enumerate(held_out.recipes):
        own = loop.fold == number
        others = usable & ~own & (families == families[number])[loop.fold]
        settled = recipe.decision.has_threshold or not recipe.decision.calibrate or not others.any()
        known = scores[others], truth[others], None if weights is None else weights[others]
        rule = DecisionRule() if settled else DecisionRule(fit_temperature(*known))
        probabilities.append(rule.probabilities(scores[own]))
    return np.concatenate(probabilities)


def ranked(frame: pd.DataFrame, score: str) -> pd.DataFrame:
    """Return the rows with the best score first; of equals, in their order."""
    return frame.sort_values(score, ascending=score in LOWER_IS_BETTER, kind="stable")
