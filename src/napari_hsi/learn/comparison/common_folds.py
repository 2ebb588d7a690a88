"""Folds that several candidates share, even when each has a table of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.typing import Flags
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.splits import Fold, Groups, Split, cross_validation, find_groups, held_out

MAX_REPEATS = 100


@dataclass(frozen=True, eq=False)
class CommonFolds:
    """Folds that are dealt once for each repeat on ``reference``, and carried over by group."""

    reference: Dataset
    folds: int
    group: str | None
    buffer: int
    share: float
    repeats: int
    seed: int

    def __post_init__(self) -> None:
        if not 0 < self.share <= 1:
            raise RecipeError(f"share must be above 0 and at most 1 (all), not {self.share:g}.")
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise RecipeError(f"repeats must be 1 to {MAX_REPEATS}, not {self.repeats}.")

    def split(self, samples: Dataset) -> Split:
        """Return the folds of every repeat as one split of ``samples``."""
        rounds = self._rounds
        if not _same_rows(samples, self.reference):
            rounds = [self._carried_over(split, samples) for split in rounds]
        folds = []
        for repeat, split in enumerate(rounds):
            prefix = f"{repeat + 1}." if self.repeats > 1 else ""
            count = round(self.share * len(samples))
            chosen = np.isin(samples.rows, samples.subsample(count, self.seed + repeat).rows)
            folds += [replace(fold, name=prefix + fold.name) for fold in within(split, chosen)]
        if not folds:
            raise DataError(f"A share of {self.share:g} leaves too few samples. Raise it.")
        method = rounds[0].method + (
            f", on {100 * self.share:g}% of the samples" if self.share < 1 else ""
        )
        if self.repeats > 1:
            method += f", {self.repeats} repeats"
        return Split(tuple(folds), method, rounds[0].groups)

    @cached_property
    def _rounds(self) -> list[Split]:
        groups = find_groups(self.reference, self.group)
        return [
            cross_validation(
                self.reference, folds=self.folds, groups=groups, buffer=self.buffer, seed=seed
            )
            for seed in range(self.seed, self.seed + self.repeats)
        ]

    def _carried_over(self, split: Split, samples: Dataset) -> Split:
        ours, theirs = find_groups(samples, self.group), split.groups
        if ours.names is None or theirs.names is None or not _are_named_alike(ours, theirs):
            raise DataError(
                "Its mask or unit gives other samples than the other candidates have, and only "
                "named groups can keep the folds identical. Use several cubes, or name a group."
            )
        folds = []
        for number, fold in enumerate(split):
            held = np.isin(ours.names, theirs.names[np.unique(theirs.codes[fold.test])])
            if number == 0:
                held |= ~np.isin(ours.names, theirs.names)
            if held.any():
                folds.append(held_out(samples, held[ours.codes], fold.name, self.buffer))
        return Split(tuple(folds), split.method, ours)


def within(folds: Split | Sequence[Fold], chosen: Flags) -> list[Fold]:
    """Return the folds with only the chosen samples, less those left with an empty side."""
    cut = (Fold(f.name, f.train[chosen[f.train]], f.test[chosen[f.test]]) for f in folds)
    return [fold for fold in cut if len(fold.train) and len(fold.test)]


def _are_named_alike(ours: Groups, theirs: Groups) -> bool:
    """Groups and cubes keep their names under another mask; regions are numbered anew."""
    pair = {ours.what, theirs.what}
    return pair <= {"groups", "cubes"} or (len(pair) == 1 and ours.what.startswith("groups by"))


def _same_rows(one: Dataset, other: Dataset) -> bool:
    return one is other or (
        np.array_equal(one.targets, other.targets)
        and all(
            np.array_equal(one.column(name), other.column(name))  # type: ignore[arg-type]
            for name in ("cube", "object", "y", "x")
        )
    )
