"""The searches: genetic, elbow, and leave-one-block-out with recursive elimination."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from napari_hsi.algorithms.genetic import Subset, as_subset, evolve
from napari_hsi.core.threads import in_parallel, one_blas_thread
from napari_hsi.learn.bands.importance import band_importance, per_band
from napari_hsi.learn.bands.screen import standardised
from napari_hsi.learn.bands.subsets import SubsetScores
from napari_hsi.learn.fit.dense import stopping_quietly
from napari_hsi.learn.fitting import fit_model

PATIENCE = 10
"""The search at one size stops after this many generations without improvement."""
FULL_SEARCH_SIZE = 20
"""Larger subsets cost more and gain less from the genetic search, so they get fewer generations."""
PRECISION = 0.125
"""The smallest count is found to within this share of itself."""
# The asparagus paper's proportions: ten blocks of 30 bands, of which six stay, and then 60 bands.
BLOCKS, BLOCKS_KEPT, BANDS_KEPT = 10, 0.6, 0.2
ELIMINATION_ROWS = 2000
ELIMINATION_STEP = 0.1

Picker = Callable[[int], Subset]
"""Gives the best subset of a size."""


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The chosen subset, and the score of each count that was tried."""

    subset: Subset
    scores: dict[int, float]
    importances: pd.Series | None = None


def run_search(trials: SubsetScores, *, scored: bool = True) -> SearchResult:
    """Run the search that the settings name. Unless ``scored``, train only what decides it."""
    if trials.search.method == "lobo-rfe":
        tried = _lobo_rfe(trials)
    elif trials.search.stop == "first":
        tried = [_first_that_holds(trials)]
    else:
        count, scores = trials.search.count, dict[int, float]()
        if scored or count is None:
            count, scores = _smallest_count(trials, [_picker(part)[0] for part in trials.parts])
        pick, importances = _picker(trials)
        return SearchResult(pick(count), scores, importances)
    shown = [trials.everything, *tried] if scored else []
    return SearchResult(tried[-1], {len(subset): trials.score(subset) for subset in shown})


def contributions(trials: SubsetScores, subset: Subset) -> pd.Series:
    """Return what the screen loses without each band of the subset; 0 for all other bands."""
    values, whole = np.zeros(len(trials.axis)), trials.screen(subset)
    with one_blas_thread():
        for index, band in enumerate(subset):
            values[band] = max(whole - trials.screen(subset[:index] + subset[index + 1 :]), 0)
    return per_band(values, trials.axis, "contribution")


def _smallest_count(trials: SubsetScores, pickers: list[Picker]) -> tuple[int, dict[int, float]]:
    """Double the count until it holds the all-band score, and then bisect.

    Each fold is scored on bands that were picked without it. Bands picked on all samples would
    score too well on them, and far too few would seem enough.
    """
    total, bar = len(trials.everything), trials.target - trials.search.tolerance
    scores = {total: trials.target}
    each: Any = in_parallel if trials.search.screen else map  # retraining shares out its own folds

    def score(count: int) -> float:
        if (count := min(count, total)) not in scores:
            scores[count] = trials.score_by_fold(list(each(lambda pick: pick(count), pickers)))
        return scores[count]

    if trials.search.count is not None:
        score(trials.search.count)
        return trials.search.count, scores
    too_few, enough = trials.fewest - 1, max(trials.fewest, 2)
    # One count can reach the score by chance, so twice as many are checked too.
    while min(score(enough), score(2 * enough)) < bar:
        too_few, enough = enough, 2 * enough
    enough = min(enough, total)
    while enough - too_few > max(1, PRECISION * enough):
        count = (too_few + enough) // 2
        too_few, enough = (too_few, count) if score(count) >= bar else (count, enough)
    return enough, scores


def _generations(trials: SubsetScores, size: int, starts: list[Subset]) -> Iterator[Subset]:
    search, total, seed = trials.search, len(trials.axis), trials.plain.seed
    fitness = trials.screen.of_each if search.screen else partial(map, trials.score)
    bred = evolve(fitness, total, size, population=search.population, starts=starts, seed=seed)
    for best in islice(bred, search.generations):
        trials.progress()
        yield best


def _first_that_holds(trials: SubsetScores) -> Subset:
    size = trials.search.count or max(len(trials.axis) // 2, trials.fewest)
    for best in _generations(trials, size, []):
        if trials.score(best) >= trials.target - trials.search.tolerance:
            break
    return best


def _fittest(trials: SubsetScores) -> Picker:
    orders = trials.screen.forward_order(), trials.screen.backward_order()

    def pick(size: int) -> Subset:
        history: list[Subset] = []
        most = trials.search.generations * (FULL_SEARCH_SIZE / size) ** 2
        with one_blas_thread():
            for best in _generations(trials, size, [as_subset(order[:size]) for order in orders]):
                history.append(best)
                if history.count(best) > PATIENCE or len(history) >= most:
                    break
        return history[-1]

    return pick


def _picker(trials: SubsetScores) -> tuple[Picker, pd.Series | None]:
    """Return the picker of the best bands, and a model's importances if they decide."""
    if trials.search.method == "genetic":
        return _fittest(trials), None
    importances = None
    if trials.search.order == "backward":
        order = trials.screen.backward_order()
    elif trials.search.order == "forward":
        order = trials.screen.forward_order()
    else:
        importances = _importances(trials)
        order = np.argsort(-importances.to_numpy(), kind="stable")
    return lambda count: as_subset(order[:count]), importances


def _importances(trials: SubsetScores) -> pd.Series:
    method, training, shown = trials.search.order, trials.samples, trials.samples
    if method == "permutation":
        fold = trials.split.folds[0]
        training, shown = training[fold.train], shown[fold.test]
        shown = shown[np.isin(shown.class_indices, training.class_indices)]
    model = fit_model(trials.plain, training, trials.progress)
    seed, table = trials.plain.seed, shown.to_table()
    return band_importance(model, table, method=method, seed=seed, progress=trials.progress)


def _lobo_rfe(trials: SubsetScores) -> list[Subset]:
    """Return the bands of the blocks that are missed most, and those left after elimination."""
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
    return [kept, _eliminate(trials, kept, count)]


def _eliminate(trials: SubsetScores, subset: Subset, count: int) -> Subset:
    """Refit a linear model again and again, each time dropping the bands of least weight."""
    from sklearn.linear_model import Ridge
    from sklearn.svm import LinearSVC

    samples = trials.samples.balanced_sample(ELIMINATION_ROWS, trials.plain.seed)
    rows = standardised(trials.rows[np.isin(trials.samples.rows, samples.rows)])
    estimator = LinearSVC(dual=False, tol=1e-3) if samples.legend.names else Ridge()
    bands, parts = np.array(subset), []
    for _, y, known in samples.target.parts(samples.targets):
        parts.append((known, y[known] if samples.legend.names else standardised(y[known])))
    while len(bands) > count:
        trials.progress()
        with stopping_quietly():
            weights = np.vstack([estimator.fit(rows[at][:, bands], y).coef_ for at, y in parts])
        dropped = min(math.ceil(ELIMINATION_STEP * len(bands)), len(bands) - count)
        bands = bands[np.argsort((weights**2).sum(axis=0), kind="stable")[dropped:]]
    return as_subset(bands)
