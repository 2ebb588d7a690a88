"""Folds that several candidates share, even when each has a table of its own."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.groups import Groups, find_groups
from napari_hsi.learn.splits import Split, held_out
from napari_hsi.learn.validation import Validation

MAX_REPEATS = 100


@dataclass(frozen=True, eq=False)
class CommonFolds:
    """Folds that are made once for each repeat on ``reference``, and carried over by group."""

    reference: Dataset
    validation: Validation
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
            folds += [replace(fold, name=prefix + fold.name) for fold in split.within(chosen)]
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
        seeds = range(self.seed, self.seed + self.repeats)
        return [self.validation.split(self.reference, seed, buffer=self.buffer) for seed in seeds]

    def _carried_over(self, split: Split, samples: Dataset) -> Split:
        ours, theirs = find_groups(samples, self.validation.group), split.groups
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


def _are_named_alike(ours: Groups, theirs: Groups) -> bool:
    """Groups and cubes keep their names under another mask; regions are numbered anew."""
    return None not in (ours.column, theirs.column)


def _same_rows(one: Dataset, other: Dataset) -> bool:
    return one is other or (
        np.array_equal(one.targets, other.targets)
        and all(
            np.array_equal(one.column(name), other.column(name))  # type: ignore[arg-type]
            for name in ("cube", "object", "y", "x")
        )
    )
