"""Folds: which samples are trained on, and which are scored."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Flags, Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.groups import BLOCK_BUFFER, Groups, find_groups, near, with_copies_together
from napari_hsi.recipes.recipe import Recipe
from napari_hsi_options import ValidationOptions

FOLDS = ValidationOptions.folds


class Splitter(Protocol):
    """One of scikit-learn's splitters, such as ``GroupKFold``."""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Any]:
        """Yield the training and test rows of each fold."""


@dataclass(frozen=True, eq=False)
class Fold:
    """Indices among the samples to train on and to score."""

    name: str
    train: Indices
    test: Indices


@dataclass(frozen=True, eq=False)
class Split:
    """Folds, and in words how they hold samples out."""

    folds: tuple[Fold, ...]
    method: str
    groups: Groups

    def __iter__(self) -> Iterator[Fold]:
        return iter(self.folds)

    def __len__(self) -> int:
        return len(self.folds)

    def is_partition_of(self, count: int) -> bool:
        """Say whether each sample is held out once, and trained on in every other fold."""
        once = np.ones(count, int)
        sides = [[f.test for f in self], *([f.train, f.test] for f in self)]
        return all(np.array_equal(np.bincount(np.concatenate(side)), once) for side in sides)

    def within(self, chosen: Flags) -> "Split":
        """Return the folds with only the chosen samples, less those left with an empty side."""
        cut = (Fold(f.name, f.train[chosen[f.train]], f.test[chosen[f.test]]) for f in self)
        return replace(self, folds=tuple(f for f in cut if len(f.train) and len(f.test)))


def make_folds(
    samples: Dataset,
    *,
    folds: int = FOLDS,
    groups: Groups | None = None,
    buffer: int = 0,
    seed: int = 0,
) -> Split:
    """Assign whole groups to folds, keeping the classes as balanced as they allow.

    Training pixels within ``buffer`` pixels of a held-out one in the same cube are left out.
    """
    groups = groups or find_groups(samples)
    if folds < 2:
        raise DataError(f"Validation needs at least 2 folds, not {folds}.")
    if groups.count < 2:
        raise DataError(
            f"All samples lie in one group, so none can be held out. "
            f"Give at least two {groups.what}."
        )
    merged_groups, remark = with_copies_together(samples, groups)
    count = min(folds, merged_groups.count)
    fold_of = assign_folds(samples, merged_groups, [1 / count] * count, seed)
    buffer = max(buffer, groups.buffer)
    parts = [held_out(samples, fold_of == n, str(n + 1), buffer) for n in range(count)]
    kept = tuple(fold for fold in parts if len(fold.test))
    if groups.are_samples:
        return Split(
            kept, f"{len(kept)} stratified folds of samples that have no groups{remark}", groups
        )
    margin = (
        f" with a buffer of {buffer} pixels"
        if (any(len(fold.train) + len(fold.test) < len(samples) for fold in kept))
        else ""
    )
    return Split(kept, f"{len(kept)} folds, whole {groups.what} held out{margin}{remark}", groups)


def folds_of_splitter(samples: Dataset, splitter: Splitter, groups: Groups) -> Split:
    """Return the folds that a scikit-learn splitter makes of the table's rows."""
    index_of, strata, codes = np.full((3, len(samples.table)), -1)
    index_of[samples.rows], codes[samples.rows] = np.arange(len(samples)), groups.codes
    strata[samples.rows] = samples.target.strata(samples.targets)
    given = None if groups.are_samples else codes.clip(0)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = list(splitter.split(samples.table.values, strata.clip(0), given))
    except ValueError as error:
        raise DataError(f"{splitter!r:.80} cannot split the table: {error}") from error
    sides = ([index_of[rows][index_of[rows] >= 0] for rows in pair] for pair in pairs)
    kept = [(train, test) for train, test in sides if len(train) and len(test)]
    if not kept:
        raise DataError(f"{splitter!r:.80} gives no fold with samples on both sides.")
    folds = tuple(Fold(str(number), *pair) for number, pair in enumerate(kept, start=1))
    method = f"{len(folds)} folds of {type(splitter).__name__}"
    if any(np.isin(groups.codes[f.test], groups.codes[f.train]).any() for f in folds):
        method += (
            f", which trains and tests on the same {groups.what}, so the score may be too high"
        )
    elif not groups.are_samples:
        method += f", whole {groups.what} held out"
    return Split(folds, method, groups)


def buffer_for(recipe: Recipe) -> int:
    """Return the gap between training and held-out pixels of a cube, whatever the groups."""
    return 0 if recipe.context is None else BLOCK_BUFFER


def held_out(samples: Dataset, test: Flags, name: str, buffer: int = 0) -> Fold:
    """Return the fold that scores ``test`` and trains on the rest, less the buffer."""
    train = ~test & ~near(samples, test, buffer)
    if not train.any():
        raise DataError(f"Nothing is left to train on outside the buffer of {buffer} pixels.")
    return Fold(name, np.flatnonzero(train), np.flatnonzero(test))


def assign_folds(samples: Dataset, groups: Groups, shares: Sequence[float], seed: int) -> Indices:
    """Return each sample's part. Groups stay whole, and each class is split by ``shares``."""
    random, strata, wanted = (
        np.random.default_rng(seed),
        samples.target.strata(samples.targets),
        np.array(shares),
    )
    if groups.are_samples:
        # Samples, sorted by class, follow a repeating pattern that holds the shares.
        parts = np.repeat(np.arange(len(shares)), np.maximum(np.round(100 * wanted), 1).astype(int))
        turn = np.arange(len(parts)) - np.searchsorted(parts, parts)
        pattern = parts[np.argsort((turn + 0.5) / wanted[parts], kind="stable")]
        order = np.lexsort((random.random(len(strata)), strata))
        return np.resize(pattern, len(order))[np.argsort(order)]
    width = strata.max() + 1
    counts = np.bincount(groups.codes * width + strata, None, groups.count * width)
    held = counts.reshape(-1, width) / np.maximum(np.bincount(strata), 1)
    order = random.permutation(groups.count)
    order = order[np.argsort(-held[order].max(axis=1), kind="stable")]
    filled, part_of = np.zeros((len(shares), held.shape[1])), np.empty(groups.count, int)
    for left, group in zip(range(len(order), 0, -1), order, strict=True):
        # A group goes where its classes are furthest from their share; no part stays empty.
        cost = ((filled + held[group] / 2) @ held[group] + 1e-6 * filled.sum(axis=1)) / wanted
        empty = ~filled.any(axis=1)
        part_of[group] = np.where(empty | (left > empty.sum()), cost, np.inf).argmin()
        filled[part_of[group]] += held[group]
    return part_of[groups.codes]
