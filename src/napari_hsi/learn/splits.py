"""Which samples are held out together.

Groups are the user's, else the cube, else the labelled region, else blocks of the image.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.table import columns_of, is_missing
from napari_hsi.core.typing import Array, Flags, Indices
from napari_hsi.learn.copies import FEWEST_COMPARED, copied_groups, spectrum_codes
from napari_hsi.learn.dataset import Dataset
from napari_hsi.recipes.recipe import Recipe

FOLDS = 5
BLOCKS_ACROSS = 8
BLOCK_BUFFER = 2
"""Pixels this near to a held-out block are not trained on."""


@dataclass(frozen=True, eq=False)
class Groups:
    """A group code for each sample, and what a group is, in the plural."""

    codes: Indices
    what: str
    names: Array | None = None
    buffer: int = 0

    @property
    def count(self) -> int:
        """How many groups there are."""
        return int(self.codes.max()) + 1

    @property
    def are_samples(self) -> bool:
        """Whether there are no real groups, so that each sample stands alone."""
        return self.what == "samples"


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


def find_groups(samples: Dataset, column: str | None = None) -> Groups:
    """Return the groups of a named column, or the largest natural ones."""
    if column is not None:
        if (values := samples.column(column)) is None:
            raise DataError(
                f"The table has no column {column!r}. {choices(column, columns_of(samples.table))}"
            )
        return _named_groups(values, "groups" if column == "group" else f"groups by {column}")
    by = samples.table.attrs.get("grouped_by", "group")
    for name, what in [
        ("group", "groups" if by == "group" else f"groups by {by}"),
        ("cube", "cubes"),
    ]:
        if (values := samples.column(name)) is not None:
            groups = _named_groups(values, what)
            if groups.count > 1 or (name == "group" and samples.column("y") is None):
                return groups
            if name == "group" and _are_tiles(samples):
                return _blocks(samples)
    if (regions := samples.column("region")) is None or samples.column("y") is None:
        return single_samples(samples)
    groups = _named_groups(regions, "labelled regions")
    enough = (
        groups.count >= FOLDS if samples.is_regression else not len(lone_classes(samples, groups))
    )
    return groups if enough else _blocks(samples)


def single_samples(samples: Dataset) -> Groups:
    """Return no grouping at all, as a shuffled split has it."""
    return Groups(np.arange(len(samples)), "samples")


def lone_classes(samples: Dataset, groups: Groups) -> Indices:
    """Return the classes that lie in one group only, and so cannot be validated."""
    if samples.is_regression:
        return np.array([], int)
    spread = pd.Series(groups.codes).groupby(samples.targets).nunique()
    return spread.index[spread == 1].to_numpy()


def groups_or_samples(samples: Dataset, groups: Groups) -> Groups:
    """Return the groups of a fold's training samples, or none if too few are left to split.

    Only the search inside the fold is the worse for it; the fold is still scored on whole groups.
    """
    validated = len(np.unique(samples.targets)) - len(lone_classes(samples, groups))
    return groups if groups.count > 1 and validated > 1 else single_samples(samples)


def cross_validation(
    samples: Dataset,
    *,
    folds: int = FOLDS,
    groups: Groups | None = None,
    buffer: int = 0,
    seed: int = 0,
) -> Split:
    """Deal whole groups into folds, keeping the classes as balanced as they allow.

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


def buffer_for(recipe: Recipe) -> int:
    """Return the gap between training and held-out pixels of a cube, whatever the groups."""
    return 0 if recipe.context is None else BLOCK_BUFFER


def held_out(samples: Dataset, test: Flags, name: str, buffer: int = 0) -> Fold:
    """Return the fold that scores ``test`` and trains on the rest, less the buffer."""
    train = ~test & ~_near(samples, test, buffer)
    if not train.any():
        raise DataError(f"Nothing is left to train on outside the buffer of {buffer} pixels.")
    return Fold(name, np.flatnonzero(train), np.flatnonzero(test))


def assign_folds(samples: Dataset, groups: Groups, shares: Sequence[float], seed: int) -> Indices:
    """Return each sample's part. Groups stay whole, and each class is split by ``shares``."""
    random, strata, wanted = np.random.default_rng(seed), _strata(samples), np.array(shares)
    if groups.are_samples:
        # Samples, sorted by class, are dealt in a repeating pattern that holds the shares.
        parts = np.repeat(np.arange(len(shares)), np.maximum(np.round(100 * wanted), 1).astype(int))
        turn = np.arange(len(parts)) - np.searchsorted(parts, parts)
        pattern = parts[np.argsort((turn + 0.5) / wanted[parts], kind="stable")]
        order = np.lexsort((random.random(len(strata)), strata))
        return np.resize(pattern, len(order))[np.argsort(order)]
    held = np.zeros((groups.count, strata.max() + 1))
    np.add.at(held, (groups.codes, strata), 1)
    held /= np.maximum(held.sum(axis=0), 1)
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


def with_copies_together(samples: Dataset, groups: Groups) -> tuple[Groups, str]:
    """Merge groups that share identical spectra, as a scan and its converted copy do."""
    bands = Axis.of(samples.table).good_bands
    if len(bands) < FEWEST_COMPARED:
        return groups, ""
    values = samples.table.values
    pairs = copied_groups(spectrum_codes(values, bands, samples.rows), groups.codes)
    if not pairs.size:
        return groups, ""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (groups.count,) * 2)
    count, merged = connected_components(links, directed=False)
    if count == groups.count:
        return groups, ""
    if count == 1:
        return groups, ", but all are copies of each other, so the score is too high"
    return Groups(merged[groups.codes], "copies"), ", and copies of the same spectra kept together"


def _strata(samples: Dataset) -> Indices:
    if not samples.is_regression:
        return samples.targets
    return np.searchsorted(np.quantile(samples.targets, [0.25, 0.5, 0.75]), samples.targets)


def _named_groups(values: Array, what: str) -> Groups:
    if (missing := is_missing(values)).any():
        raise DataError(
            f"{missing.sum():,} samples have no group, so it is unknown what to hold out with "
            "them. Fill in the group column."
        )
    codes, names = pd.factorize(values, sort=values.dtype.kind != "O")
    return Groups(codes, what, np.asarray(names))


def _are_tiles(samples: Dataset) -> bool:
    """Say whether the samples are from several tiles, whose places in their scans are known."""
    indices, cubes = samples.column("scan_y"), samples.column("cube")
    if indices is None or cubes is None or samples.column("group") is None:
        return False
    return not is_missing(indices).any() and bool((cubes != cubes[0]).any())


def _positions(samples: Dataset, *, in_scan: bool) -> tuple[Indices, Indices]:
    names = ("scan_y", "scan_x") if in_scan else ("y", "x")
    ys, xs = (samples.table[name].values[samples.rows].astype(int) for name in names)
    return ys, xs


def _blocks(samples: Dataset) -> Groups:
    ys, xs = _positions(samples, in_scan=_are_tiles(samples))
    side = max(np.sqrt((np.ptp(ys) + 1) * (np.ptp(xs) + 1)) // BLOCKS_ACROSS, 4 * BLOCK_BUFFER)
    codes = pd.factorize(ys // side * (xs.max() + 1) + xs // side, sort=True)[0]
    return Groups(codes, f"{side:.0f}-pixel blocks", buffer=BLOCK_BUFFER)


def surroundings(samples: Dataset, shape: tuple[int, ...], reach: int) -> Flags:
    """Mark, in an image, the pixels within ``reach`` of these samples of one cube."""
    return _around(*_positions(samples, in_scan=False), shape, reach)


def _around(ys: Indices, xs: Indices, shape: tuple[int, ...], reach: int) -> Flags:
    from scipy.ndimage import maximum_filter

    image = np.zeros(shape, bool)
    image[ys, xs] = True
    return maximum_filter(image, 2 * reach + 1)


def _near(samples: Dataset, test: Flags, buffer: int) -> Flags:
    near = np.zeros(len(samples), bool)
    if not buffer or samples.column("y") is None or samples.column("x") is None:
        return near
    tiles = _are_tiles(samples) and len(pd.unique(samples.column("group"))) == 1
    ys, xs = _positions(samples, in_scan=tiles)
    cubes = None if tiles else samples.column("cube")
    cube_of = np.zeros(len(samples), int) if cubes is None else pd.factorize(cubes)[0]
    for cube in np.intersect1d(cube_of[test], cube_of[~test]):
        here = cube_of == cube
        shape = ys[here].max() + 1, xs[here].max() + 1
        near[here] = _around(ys[here & test], xs[here & test], shape, buffer)[ys[here], xs[here]]
    return near
