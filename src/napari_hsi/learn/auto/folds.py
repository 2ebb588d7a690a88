"""The folds of the search, which must exist even where grouped validation is impossible."""

from dataclasses import replace

import numpy as np
import pandas as pd

from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.groups import (
    Groups,
    find_groups,
    lone_classes,
    single_samples,
)
from napari_hsi.learn.splits import (
    FOLDS,
    Split,
    make_folds,
)

VALUE_RUNS = 4 * FOLDS
"""Rows may be sorted by their measured value, so each fold gets runs from all along the table."""
FEWEST_PER_CLASS = 20


def search_sample(samples: Dataset, count: int, seed: int) -> Dataset:
    """Return about ``count`` samples in the classes' proportions, and enough of each rare one."""
    even = min(FEWEST_PER_CLASS * len(samples.legend.names), count // 4)
    return samples.mixed_sample(count, even, seed)


def search_split(samples: Dataset, folds: int, seed: int, *, every_class: bool = True) -> Split:
    """Hold out whole groups. A class that lies in one group is cut into runs of rows instead.

    Neighbouring rows are often repeats of one specimen, so runs leak less than a shuffle does.
    """
    try:
        groups = find_groups(samples)
    except DataError:
        # Rows without a group cannot be validated, but they can be trained on.
        groups = single_samples(samples)
    ungrouped = groups.are_samples or groups.count < 2
    cut = ungrouped | np.isin(samples.class_indices, lone_classes(samples, groups))
    if cut.any():
        codes = np.where(cut, groups.count + _runs(samples), groups.codes)
        what = "runs of rows" if cut.all() else f"{groups.what} or runs of rows"
        groups = Groups(pd.factorize(codes)[0], what, buffer=0 if cut.all() else groups.buffer)
    split, classes = (
        make_folds(samples, folds=folds, groups=groups, seed=seed),
        samples.class_indices,
    )
    trainable = (
        f for f in split if np.ptp(classes[f.train]) or not (every_class and np.ptp(classes))
    )
    return replace(split, folds=tuple(trainable))


def _runs(samples: Dataset) -> Indices:
    if len(samples.legend.names) < 2:
        return np.arange(len(samples)) * VALUE_RUNS // len(samples)
    codes = samples.targets
    rank = pd.Series(codes).groupby(codes).cumcount().to_numpy()
    return codes * FOLDS + rank * FOLDS // np.bincount(codes)[codes]
