"""The result of validation: held-out predictions and what they add up to."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from napari_hsi.algorithms.scores import LOWER_IS_BETTER, per_class_scores
from napari_hsi.core.errors import DataError, choices, some_of
from napari_hsi.core.formatting import percent
from napari_hsi.core.legend import Legend
from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.core.table import cell_text, columns_of, is_missing
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.core.wording import (
    counted,
    in_sentence,
    interval_text,
    listed,
    natural_order,
    score_text,
    title_of,
)
from napari_hsi.io.tables.columns import find_column
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.uncertainty import independent_units, score_interval
from napari_hsi.learn.specimens import TIME_COLUMN
from napari_hsi.learn.splits import Split
from napari_hsi.predict.rule import NO_CLASS_NAME
from napari_hsi.predict.target import Classes, Target
from napari_hsi.recipes.recipe import Recipe

LEAST_LOSS = 0.005
MOST_VALUES = 200
MOST_NAMED_GROUPS = 3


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
    permuted: Floats | None = None
    """The main score with the labels shuffled in many ways, if that was asked for."""
    with_left_out: "Evaluation | None" = None
    """The same with the samples that the user left out, if there are any."""
    by: str | None = None
    """The column for each of whose values reports give a score."""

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
        frame = pd.DataFrame(counts, index, pd.Index([*names, NO_CLASS_NAME], name="predicted"))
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

    @cached_property
    def by_target(self) -> dict[str, "Evaluation"]:
        """The evaluation of each measured value, by its name. For one, or for classes, this one."""
        if self.predicted.ndim == 1:
            return {self.target.describe(): self}
        found = {}
        for (target, y, known), predicted in zip(
            self.target.parts(self.samples.targets), self.predicted.T, strict=True
        ):
            name = target.describe()
            related = {
                key: one.by_target[name]
                for key in ("shuffled", "with_left_out")
                if (one := getattr(self, key))
            }
            found[name] = replace(
                self,
                samples=replace(self.samples, targets=y, target=target),
                predicted=predicted,
                scored=self.scored & known[self.indices],
                permuted=None,
                **related,
            )
        return found

    @cached_property
    def units(self) -> Indices:
        """Each entry's group, as far as groups are independent of each other."""
        return independent_units(self)

    @property
    def p_value(self) -> float | None:
        """The share of shuffled labels that scored as well, if a permutation test was asked for."""
        if self.permuted is None:
            return None
        gaps = self.permuted - self.scores[self.main_score]
        as_good = (-gaps if self.main_score in LOWER_IS_BETTER else gaps) >= -1e-9
        return float((1 + as_good.sum()) / (1 + len(gaps)))

    def interval(self, score: str | None = None, level: float = 0.95) -> tuple[float, float]:
        """Return the confidence interval of a score, which treats whole groups as the samples.

        Parameters
        ----------
        score
            One of ``scores``; by default the main score.
        level
            The chance that such an interval holds the score on all groups like these.

        Returns
        -------
        tuple of float
            The low and the high end.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> result = hsi.evaluate("lda", table)
        >>> low, high = result.interval("accuracy")
        >>> low <= result.scores["accuracy"] <= high
        True
        """
        name = score or self.main_score
        if name not in self.scores:
            raise DataError(f"There is no score {name!r}. {choices(str(name), self.scores)}")
        for target, part in self.by_target.items():
            for own in part.scores if part is not self else ():
                if name == f"{own}({target})":
                    return part.interval(own, level)
        if (name, level) not in self._intervals:
            self._intervals[name, level] = score_interval(self, name, self.scored, level)
        return self._intervals[name, level]

    def scores_by(self, column: str) -> pd.DataFrame:
        """Return the held-out score for each value of a column, such as each day.

        Parameters
        ----------
        column
            A column of the table.

        Returns
        -------
        pandas.DataFrame
            A row for each value, in order: the main score, the ``low`` and ``high`` ends of its
            95% interval, the number of ``samples``, and whether it is clearly ``above_chance``.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> by_group = hsi.evaluate("lda", table).scores_by("group")
        >>> list(by_group)
        ['f1_macro', 'low', 'high', 'samples', 'above_chance']
        """
        columns = columns_of(self.samples.table)
        column = find_column(column, columns, "the table")
        values = columns[column][self.samples.rows[self.indices]]
        distinct = pd.Index(values[self.scored & ~is_missing(values)]).unique().tolist()
        if not 0 < len(distinct) <= MOST_VALUES:
            raise DataError(
                f"The column {column!r} has {len(distinct):,} different values; scores are given "
                f"for 1 to {MOST_VALUES}."
            )
        main, rows = self.main_score, {}
        for value in sorted(distinct, key=natural_order):
            which = self.scored & (pd.Index(values) == value)
            ends = score_interval(self, main, which, 0.95)
            rows[value] = self.score_of(main, which), *ends, which.sum(), self._beats_chance(which)
        names = [main, "low", "high", "samples", "above_chance"]
        return pd.DataFrame.from_dict(rows, "index", columns=names).rename_axis(column)

    def score_of(self, name: str, which: Flags) -> float:
        """Return one score of some of the entries."""
        scores = self.target.scores(*self._selected(which))
        return scores[name] if name in scores else self._scores(which)[name]

    def tables(self) -> dict[str, pd.DataFrame]:
        if len(self.by_target) == 1:
            return {"Each fold": self.with_group_names(self.fold_scores)} | self._table_by()
        each = {name: part.scores for name, part in self.by_target.items()}
        return {
            "Each value": pd.DataFrame.from_dict(each, "index").rename_axis("value")
        } | self._table_by()

    def with_group_names(self, by_fold: pd.DataFrame) -> pd.DataFrame:
        """Return a table of folds in which those that hold out a few named groups say which."""
        groups, names = self.split.groups, {}
        if groups.names is None or groups.column is None:
            return by_fold
        for fold in self.split:
            if len(held := np.unique(groups.codes[fold.test])) <= MOST_NAMED_GROUPS:
                names[fold.name] = f"{fold.name} ({', '.join(map(cell_text, groups.names[held]))})"
        return by_fold.rename(index=names)

    def mistakes(self) -> pd.DataFrame:
        """Return the predictions that are wrong, the worst first."""
        if len(self.by_target) > 1:
            each = [one.mistakes().assign(target=name) for name, one in self.by_target.items()]
            # The values differ in their units, so each error counts as a multiple of the usual one.
            sizes = pd.concat(one["error"].abs() / one["error"].abs().mean() for one in each)
            return pd.concat(each).iloc[np.argsort(-sizes.to_numpy(), kind="stable")]
        frame = self.predictions.assign(error=self.predicted - self.truth)[self.scored]
        return frame.sort_values("error", key=np.abs, ascending=False, kind="stable")

    def summary(self) -> str:
        """Return the headline: the score, its interval, and how it was held out."""
        each = {name: part._headline() for name, part in self.by_target.items()}
        text = "; ".join(f"{name}: {own}" if len(each) > 1 else own for name, own in each.items())
        text, main = f"{text}; {self.method}.", self.main_score
        if self.with_left_out is not None:
            count = len(self.with_left_out.samples) - len(self.samples)
            parts = self.with_left_out.by_target.values()
            score = listed(part.in_words(part.main_score) for part in parts)
            text += f" With the {counted(count, 'sample')} that you left out, it is {score}."
        if self.shuffled is not None:
            text += f" A shuffled split would have claimed {self.shuffled.in_words(main)}."
        if self.permuted is not None:
            text += f" Against {len(self.permuted)} shuffles of the labels, p = {self.p_value:.2g}."
        return " ".join([text, *self.remarks()])

    def remarks(self) -> list[str]:
        """Return whether and from which day on the score beats chance, and what it leaves out."""
        return [*self._earliest(), *self._no_better_than_guessing(), *self._caveats()]

    def in_words(self, score: str) -> str:
        """Return a score with its name, for the middle of a sentence."""
        return f"{in_sentence(score)} {score_text(score, self.scores[score])}"

    def _headline(self) -> str:
        if not self.scored.any():
            return "no held-out sample has it"
        main, *others = self.target.headline_scores
        text = f"{title_of(main)} {score_text(main, self.scores[main])}"
        if np.isfinite(ends := self.interval()).all():
            text += f" (95% interval {interval_text(main, ends)})"
        others += [name for name in ("specificity",) if name in self.scores]
        return ", ".join([text, *map(self.in_words, others)])

    @cached_property
    def _intervals(self) -> dict[tuple[str, float], tuple[float, float]]:
        return {}

    @cached_property
    def _scores_by(self) -> pd.DataFrame | None:
        return None if self.by is None else self.scores_by(self.by)

    def _table_by(self) -> dict[str, pd.DataFrame]:
        return {} if self._scores_by is None else {f"Each {self.by}": self._scores_by}

    def _earliest(self) -> list[str]:
        """Say for which values the score is clearly above chance; of days, from which on."""
        if self._scores_by is None:
            return []
        if self._scores_by["low"].isna().all():
            return [f"Each {self.by} has too few groups for an interval of its own."]
        above = self._scores_by["above_chance"]
        if above.all() or not above.any():
            return [f"It is clearly above chance for {'every' if above.all() else 'no'} {self.by}."]
        is_time = TIME_COLUMN.fullmatch(str(self.by).casefold())
        if not is_time and above.index.dtype.kind not in "iufM":
            unsure = some_of([str(value) for value in above.index[~above]])
            return [f"It is not clearly above chance for {self.by} {unsure}."]
        stays = above[::-1].cummin()[::-1]
        if not stays.any():
            return [f"It is not clearly above chance for the last {self.by}."]
        return [f"It is clearly above chance from {self.by} {stays.idxmax()} on."]

    def _no_better_than_guessing(self) -> list[str]:
        poor = [name for name, part in self.by_target.items() if part.scores["r2"] < 0]
        if not poor:
            return []
        subject = f"For {listed(poor)}, this" if len(self.by_target) > 1 else "This"
        return [f"{subject} is worse than guessing the mean for every sample."]

    def _beats_chance(self, which: Flags) -> bool:
        return score_interval(self, "r2", which, 0.95)[0] > 0

    def _answer_columns(self) -> dict[str, Array]:
        if len(self.by_target) == 1:
            return {"true": self.truth, "predicted": self.predicted}
        return {
            f"{column}({name})": values
            for name, part in self.by_target.items()
            for column, values in part._answer_columns().items()
        }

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
        if self.legend.names and not self.scored.all() and "specificity" not in self.scores:
            names = [self.legend.names[code] for code in np.unique(self.truth[~self.scored])]
            caveats.append(f"Not scored: {some_of(names)}.")
        losses = json.loads(self.samples.table.attrs.get("mask_loss", "{}"))
        shares = {name: lost / labelled for name, (labelled, lost) in losses.items()}
        worst = sorted(
            (n for n in shares if shares[n] >= LEAST_LOSS), key=shares.__getitem__, reverse=True
        )
        if worst:
            lost = some_of([f"{percent(shares[name])} of {name}" for name in worst], 3)
            caveats.append(f"The mask removed labelled pixels, which are not scored: {lost}.")
        return caveats


def ranked(frame: pd.DataFrame, score: str) -> pd.DataFrame:
    """Return the rows with the best score first; of equals, in their order."""
    return frame.sort_values(score, ascending=score in LOWER_IS_BETTER, kind="stable")
