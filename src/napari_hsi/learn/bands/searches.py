"""The searches: genetic, elbow, and leave-one-block-out with recursive elimination."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from napari_hsi.algorithms.genetic import Subset, as_subset, evolve
from napari_hsi.core.threads import one_blas_thread
from napari_hsi.learn.bands.importance import importance_on, per_band
from napari_hsi.learn.bands.trials import WHAT, Trials
from napari_hsi.learn.fit.dense import stopping_quietly
from napari_hsi.learn.fitting import fit_model

PATIENCE = 10
"""Generations without a fitter subset after which one size is settled."""
PRECISION = 0.125
"""The smallest count is found to within this share of itself."""
# The asparagus paper's proportions: ten blocks of 30 bands, of which six stay, and then 60 bands.
BLOCKS, BLOCKS_KEPT, BANDS_KEPT = 10, 0.6, 0.2
ELIMINATION_ROWS = 2000
ELIMINATION_STEP = 0.1


@dataclass(frozen=True, eq=False)
class Found:
    """The chosen subset, those on the way to it, and the importances that ordered them."""

    subset: Subset
    tried: list[Subset]
    importances: pd.Series | None = None


def run_search(trials: Trials) -> Found:
    """Run the search that the settings name."""
    searches = {"genetic": _genetic, "elbow": _elbow, "lobo-rfe": _lobo_rfe}
    return searches[trials.search.method](trials)


def contributions(trials: Trials, subset: Subset) -> pd.Series:
    """Return what the screen loses without each band of the subset; 0 for all other bands."""
    values, whole = np.zeros(len(trials.axis)), trials.screen(subset)
    with one_blas_thread():
        for place, band in enumerate(subset):
            values[band] = max(whole - trials.screen(subset[:place] + subset[place + 1 :]), 0)
    return per_band(values, trials.axis, "contribution")


def _smallest(trials: Trials, best_of: Callable[[int], Subset]) -> Found:
    """Double the count until it holds the all-band score, and then bisect."""
    if trials.search.count is not None:
        return Found(subset := best_of(trials.search.count), [subset])
    tried = {len(trials.everything): trials.everything}

    def holds(count: int) -> bool:
        tried[count] = best_of(count)
        return trials.holds(tried[count])

    too_few, enough, count = trials.fewest - 1, len(trials.everything), max(trials.fewest, 2)
    while count < enough and not holds(count):
        too_few, count = count, 2 * count
    enough = min(count, enough)
    while enough - too_few > max(1, PRECISION * enough):
        count = (too_few + enough) // 2
        too_few, enough = (too_few, count) if holds(count) else (count, enough)
    return Found(tried[enough], list(tried.values()))


def _genetic(trials: Trials) -> Found:
    search, total = trials.search, len(trials.axis)
    fitness = trials.screen if search.screen else trials.score

    def generations(size: int, starts: list[Subset]) -> Iterator[Subset]:
        bred = evolve(
            fitness,
            total,
            size,
            population=search.population,
            starts=starts,
            seed=trials.plain.seed,
        )
        for best in islice(bred, search.generations):
            trials.progress(0, 1, WHAT)
            yield best

    if search.stop == "first":
        for best in generations(search.count or max(total // 2, trials.fewest), []):
            if trials.holds(best):
                break
        return Found(best, [best])

    order = trials.screen.forward_order()

    def fittest(size: int) -> Subset:
        history: list[Subset] = []
        with one_blas_thread():
            for best in generations(size, [as_subset(order[:size])]):
                history.append(best)
                if history.count(best) > PATIENCE:
                    break
        return history[-1]

    return _smallest(trials, fittest)


def _elbow(trials: Trials) -> Found:
    importances = None
    if trials.search.order == "forward":
        order = trials.screen.forward_order()
    else:
        fold, samples = trials.split.folds[0], trials.samples
        model = fit_model(trials.plain, samples[fold.train], trials.progress)
        held_out = samples[fold.test]
        if not samples.is_regression:
            held_out = held_out[np.isin(held_out.targets, samples.targets[fold.train])]
        importances = importance_on(
            model, held_out, trials.search.order, trials.plain.seed, trials.progress
        )
        order = np.argsort(-importances.to_numpy(), kind="stable")
    found = _smallest(trials, lambda count: as_subset(order[:count]))
    return Found(found.subset, found.tried, importances)


def _lobo_rfe(trials: Trials) -> Found:
    total = len(trials.axis)
    count = trials.search.count or max(round(BANDS_KEPT * total), trials.fewest)
    size = trials.search.block_size or math.ceil(total / BLOCKS)
    blocks = [trials.everything[start : start + size] for start in range(0, total, size)]

    def score_without(block: Subset) -> tuple[float, float]:
        rest = as_subset(np.setdiff1d(trials.everything, block))
        # Scores often tie, and then the screen decides.
        return (
            (trials.score(rest), trials.screen(rest))
            if len(rest) >= trials.fewest
            else (-np.inf, 0)
        )

    kept: Subset = ()
    for number, block in enumerate(sorted(blocks, key=score_without)):
        if number < BLOCKS_KEPT * len(blocks) or len(kept) < count:
            kept = as_subset(kept + block)
    chosen = _eliminate(trials, kept, count)
    return Found(chosen, [kept, chosen])


def _eliminate(trials: Trials, subset: Subset, count: int) -> Subset:
    """Refit a linear model again and again, each time dropping the bands of least weight."""
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    samples = trials.samples.capped(ELIMINATION_ROWS, trials.plain.seed)
    rows = trials.rows[np.isin(trials.samples.rows, samples.rows)].astype(float)
    rows, bands = StandardScaler().fit_transform(rows), np.array(subset)
    estimator = Ridge() if samples.is_regression else LinearSVC(dual=False, tol=1e-3)
    while len(bands) > count:
        trials.progress(0, 1, WHAT)
        with stopping_quietly():
            weights = np.atleast_2d(estimator.fit(rows[:, bands], samples.targets).coef_)
        dropped = min(math.ceil(ELIMINATION_STEP * len(bands)), len(bands) - count)
        bands = bands[np.argsort((weights**2).sum(axis=0), kind="stable")[dropped:]]
    return as_subset(bands)
