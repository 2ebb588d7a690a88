"""How sure a score is, and whether two differ. Whole groups are what varies, not their rows."""

import zlib
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from napari_hsi.algorithms.intervals import (
    check_level,
    effective_size,
    jackknife_variance,
    share_interval,
    t_interval,
)
from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.learn.groups import find_groups, single_samples

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation

MOST_GROUPS = 40
"""More are merged at random into this many, which hardly widens an interval."""
_SPREADS = {"rmse": 1, "mae": 1, "sep": 1, "rpd": -1, "r2": 2}
"""The scores that follow a power of the typical error."""
_SIGNED = ("bias", "slope")


def independent_units(evaluation: "Evaluation") -> Indices:
    """Return a number for each entry's group, by which other evaluations know it too."""
    samples, tested = evaluation.samples, evaluation.indices[evaluation.scored]
    groups = evaluation.split.groups
    # One test set, or one cube, can only be judged by the smaller groups within it.
    for dropped in ([], ["group"]):
        if len(pd.unique(groups.codes[tested])) > 1:
            break
        part = replace(samples, table=samples.table.drop_vars(dropped, errors="ignore"))
        try:
            groups = find_groups(part)
        except DataError:
            continue
    if len(pd.unique(groups.codes[tested])) < 2:
        groups = single_samples(samples)
    codes = groups.codes[evaluation.indices]
    if groups.names is None:
        return codes
    return np.array([zlib.crc32(str(name).encode(errors="replace")) for name in groups.names])[
        codes
    ]


def score_interval(
    evaluation: "Evaluation", name: str, which: Flags, level: float
) -> tuple[float, float]:
    """Return the confidence interval of a score of some entries; NaN if they are one group."""
    check_level(level)
    if not which.any():
        return np.nan, np.nan
    value, units = evaluation.score_of(name, which), evaluation.units
    left_out = np.array([*_left_out(evaluation, name, which, np.unique(units[which])).values()])
    left_out, count = left_out[np.isfinite(left_out)], len(left_out)
    if count < 2 or not np.isfinite(value):
        return np.nan, np.nan
    groups = pd.factorize(units[which])[0]
    if name in _SIGNED:
        return t_interval(value, jackknife_variance(left_out), count, level)
    if name in _SPREADS:
        errors = evaluation.predicted[which] - evaluation.truth[which]
        return _spread_interval(name, value, left_out, errors, groups, level)
    lowest = -1 if name == "kappa" and value < 0 else 0
    share, variance = (
        (value - lowest) / (1 - lowest),
        jackknife_variance(left_out) / (1 - lowest) ** 2,
    )
    size = _share_size(evaluation, name, which, groups)
    if variance > 0 and 0 < share < 1:
        size = min(size, share * (1 - share) / variance)
    low, high = share_interval(share, size, count, level)
    return lowest + low * (1 - lowest), lowest + high * (1 - lowest)


def difference_interval(
    one: "Evaluation", other: "Evaluation", name: str, level: float
) -> tuple[float, float]:
    """Return the interval of one score less the other, with the same groups left out of both."""
    check_level(level)
    units = np.union1d(one.units[one.scored], other.units[other.scored])
    ours, theirs = (_left_out(each, name, each.scored, units) for each in (one, other))
    gaps = np.array([ours[block] - theirs[block] for block in ours])
    if len(gaps := gaps[np.isfinite(gaps)]) < 2:
        return np.nan, np.nan
    variance = jackknife_variance(gaps)
    if one.legend.names:
        # A few errors against fewer prove little, so one more disagreement is allowed for.
        variance += len(np.unique(one.indices[one.scored])) ** -2.0
    return t_interval(one.scores[name] - other.scores[name], variance, len(gaps), level)


def _left_out(
    evaluation: "Evaluation", name: str, which: Flags, units: Indices
) -> dict[int, float]:
    """Return the score without each of the sorted ``units``, or each block of them."""
    count = min(len(units), MOST_GROUPS)
    block_of = np.random.default_rng(0).permutation(len(units)) % count
    blocks = block_of[np.searchsorted(units, evaluation.units).clip(max=len(units) - 1)]
    rests = (which & (blocks != block) for block in range(count))
    return {
        block: evaluation.score_of(name, rest) if rest.any() else np.nan
        for block, rest in enumerate(rests)
    }


def _share_size(evaluation: "Evaluation", name: str, which: Flags, groups: Indices) -> float:
    """Return the most independent samples that a share can be worth."""
    truth, probabilities = evaluation.truth[which], evaluation.probabilities
    wrong, count = evaluation.predicted[which] != truth, len(np.unique(evaluation.indices[which]))
    if name not in ("accuracy", "f1_weighted", "kappa"):
        # Classes count alike, so the rare ones set the size.
        sizes = np.unique(truth, return_counts=True)[1]
        count *= min(1.5 * len(sizes) ** 2 / (1 / sizes).sum() / len(truth), 1)
    if probabilities is None or len(np.unique(groups[wrong])) > max(groups.max() / 2, 2):
        return count
    # Errors in few groups cannot show how alike a group's rows are, but their margins can.
    right = np.nan_to_num(probabilities[which][np.arange(len(truth)), truth])
    margins = pd.Series(right).groupby(truth).rank(pct=True).to_numpy()
    by_class = groups * (truth.max() + 1) + truth
    return min(count, effective_size(margins, groups), effective_size(margins, by_class))


def _spread_interval(
    name: str, value: float, left_out: Floats, errors: Floats, groups: Indices, level: float
) -> tuple[float, float]:
    """Work on the logarithm of the typical error, which few groups make skewed."""
    power = _SPREADS[name]
    typical, others = (1 - value, 1 - left_out) if name == "r2" else (value, left_out)
    if typical <= 0 or (others <= 0).any():
        return value, value
    errors = errors.reshape(len(errors), -1)[:, 0]
    known = np.isfinite(errors)
    errors, groups = errors[known].astype(float), groups[known]
    sizes = np.bincount(groups)
    offsets = np.bincount(groups, errors) / np.maximum(sizes, 1)
    # What normal errors with these offsets of whole groups would vary by, at the least.
    between = (sizes * offsets**2).sum() / (errors @ errors)
    least = (between**2 / np.count_nonzero(sizes) + (1 - between**2) / len(errors)) / 2
    variance = max(jackknife_variance(np.log(others)) / power**2, least)
    ends = typical * np.exp(power * np.array(t_interval(0, variance, len(left_out), level)))
    low, high = sorted((1 - ends if name == "r2" else ends).tolist())
    return low, high
