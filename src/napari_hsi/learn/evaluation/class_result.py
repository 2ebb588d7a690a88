"""The result of validating a model of classes."""

import numpy as np
import pandas as pd

from napari_hsi.algorithms.scores import class_scores, macro_roc_auc, per_class_scores
from napari_hsi.core.typing import Array, Flags, Floats
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.learn.evaluation.uncertainty import score_interval
from napari_hsi.predict.rule import NO_CLASS
from napari_hsi.predict.target import class_index


class ClassEvaluation(Evaluation):
    """Held-out classes, with their probabilities."""

    probabilities: Floats

    def tables(self) -> dict[str, pd.DataFrame]:
        if "specificity" in self.scores:  # foreign samples have no row in a confusion matrix
            rows = self.predictions
            answers = pd.crosstab(rows["true"], rows["predicted"].replace("", "rejected"))
            return {"True classes down, answers across": answers} | self._table_by()
        tables = {
            "Each class": self.per_class,
            "True classes down, predicted across": self.confusion,
        }
        return tables | self._table_by()

    def _no_better_than_guessing(self) -> list[str]:
        counts = self._counts(self.scored)
        sizes = counts.sum(axis=1)
        # A model that finds a rare class may be less accurate than that guess, and still of use.
        if (
            np.count_nonzero(sizes) < 2
            or counts.trace() > sizes.max()
            or self._beats_chance(self.scored)
        ):
            return []
        name = self.legend.names[sizes.argmax()]
        return [f"It is right no more often than always guessing the most common class, {name}."]

    def _beats_chance(self, which: Flags) -> bool:
        count = len(np.unique(self.truth[which]))
        return score_interval(self, "balanced_accuracy", which, 0.95)[0] > 1 / count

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
        if self.recipe.classifier.floor is not None and not self.scored.all():
            scores["specificity"] = float(np.mean(self.predicted[~self.scored] == NO_CLASS))
        if (positive := class_index(self.legend, self.recipe.decision.positive)) is not None:
            each = per_class_scores(counts)
            scores |= {name: float(each[name][positive]) for name in ("precision", "recall", "f1")}
            others = np.delete(counts, positive, axis=0)
            scores["miss_rate"] = 1 - scores["recall"] if each["samples"][positive] else np.nan
            scores["false_alarm_rate"] = float(others[:, positive].sum() / max(others.sum(), 1))
        return scores
