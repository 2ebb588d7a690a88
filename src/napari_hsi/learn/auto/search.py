"""Choosing a recipe on the training samples: a wide, cheap round first, then ever narrower ones."""

from collections.abc import Callable, Hashable

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress, held_at, silent
from napari_hsi.core.threads import one_blas_thread
from napari_hsi.learn.auto.averaging import averaged, score_widely
from napari_hsi.learn.auto.candidates import Candidates, with_each
from napari_hsi.learn.auto.folds import search_sample, search_split
from napari_hsi.learn.auto.leaderboard import Entry, Leaderboard
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fitting import prepare
from napari_hsi.learn.splits import FOLDS
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.dense_classifiers import Lda, NeuralNetwork, PartialLeastSquares, Ridge
from napari_hsi.recipes.metric_kernel import MetricKernel
from napari_hsi.recipes.recipe import Recipe

SEARCH_SAMPLES = 1200
FINAL_SAMPLES = 7000
"""A table of over twice ``SEARCH_SAMPLES`` gets a last round on this many."""
SHORTLIST = 4
CHALLENGERS_MARGIN = 0.05
"""The further share by which a slower recipe must win, since one of many may win by chance."""
FINALISTS_MARGIN = 1.2
"""A kernel model with more than this many times the best one's loss does not catch up."""
EASY = 0.1
"""Below this loss, a smaller and quicker model is tried; from it on, larger ones are used."""
STAGES = ("candidates", "finalists")


def choose_recipe(
    recipe: Recipe,
    samples: Dataset,
    progress: Progress = silent,
    *,
    committee: bool = False,
    keep_steps: bool = False,
) -> tuple[Recipe, str]:
    """Return the recipe with its classifier and empty preprocessing slots filled, and a sentence.

    Only these samples are seen, and candidates are scored on groups held out from them.
    With ``committee``, many may be averaged. With ``keep_steps``, only the classifier is set.
    """
    candidates = Candidates(recipe, samples, keep_steps=keep_steps)
    averages = keep_steps or (committee and candidates.may_average)
    plain = candidates.preparations()[0]
    stages = [held_at(progress, n, len(STAGES), "Searching") for n in range(len(STAGES))]
    # The products are small, so threads gain little, and lose much when the cores are busy.
    with one_blas_thread():
        board = _leaderboard(plain, samples, SEARCH_SAMPLES * (2 if averages else 1), stages[0])
        if board is not None:
            (score_widely if averages else _score_in_rounds)(board, candidates)
        if board is None or not board.results:
            chosen = (recipe if keep_steps else plain).replace(classifier=candidates.linear()[1])
            return chosen, f"auto could hold nothing out to compare on, and took {_words(chosen)}."
        count = len(board.results)
        if not averages and _has_final(samples):
            board = _final(board, candidates, stages[1])
    progress(len(STAGES), len(STAGES), "Searching")
    chosen = (
        averaged(board, recipe, share_steps=not keep_steps) if averages else _best(board).recipe
    )
    verb = "averaged" if averages else "chose"
    return chosen, (
        f"auto {verb} the best of {count} candidates, scored on "
        f"{len(board.loop.samples):,} samples in {board.loop.split.method}."
    )


def _score_in_rounds(board: Leaderboard, candidates: Candidates) -> None:
    # Before a final round, the first need only find the finalists.
    most = SHORTLIST // 2 if _has_final(candidates.samples) else SHORTLIST
    for preparation in _shortlist(board, candidates, candidates.preparations())[:most]:
        board.run(with_each(preparation, candidates.linear() + candidates.kernels()))
        board.run(candidates.unscaled(preparation))
    if board.results:
        board.run(candidates.neighbours(_best(board).recipe))
        _challenge(board, candidates)


def _leaderboard(
    plain: Recipe, samples: Dataset, count: int, progress: Progress
) -> Leaderboard | None:
    """Return the folds of a sample that the user's own steps leave whole, if there are any."""
    sample = prepare(plain, search_sample(samples, count, plain.seed)).samples
    try:
        split = search_split(sample, FOLDS, plain.seed)
    except DataError:
        return None
    board = Leaderboard(sample, split, progress) if split.folds else None
    return board if board is not None and board.loop.scored.any() else None


def _shortlist(
    board: Leaderboard, candidates: Candidates, preparations: list[Recipe]
) -> list[Recipe]:
    """Rank the preparations by the best few of some quick classifiers."""
    merit = {}
    for preparation in preparations:
        if results := board.run(with_each(preparation, candidates.screening())):
            merit[preparation] = np.mean(sorted(entry.loss for entry in results)[:2])
    return sorted(merit, key=merit.__getitem__)


def _challenge(board: Leaderboard, candidates: Candidates) -> None:
    leader = _best(board)
    if leader.loss <= leader.smallest_gain:
        return
    for recipe in candidates.challengers(leader.recipe):
        if isinstance(recipe.classifier, NeuralNetwork):
            # One fold of it costs as much as the whole search, so kernels try its steps first.
            stand_ins = board.run(with_each(recipe, candidates.kernels()[:4]))
            behind = all(entry.loss > (1 + CHALLENGERS_MARGIN) * leader.loss for entry in stand_ins)
            if behind or _has_final(candidates.samples):
                continue
        board.run([recipe], leader)


def _has_final(samples: Dataset) -> bool:
    return len(samples) > 2 * SEARCH_SAMPLES


def _final(board: Leaderboard, candidates: Candidates, progress: Progress) -> Leaderboard:
    """Compare the best of each kind on more samples, from which flexible models gain most."""
    entries, leader = sorted(board.results.values(), key=_handicapped), _best(board)
    if leader.loss <= leader.smallest_gain:
        return board
    # The order of the preparations changes with the number of samples, so several go on.
    kernels = [entry for entry in entries if isinstance(entry.recipe.classifier, MetricKernel)]
    close = [entry.recipe for entry in kernels if entry.loss <= FINALISTS_MARGIN * kernels[0].loss]
    finalists = _first_of_each(close, lambda recipe: recipe.replace(classifier=Auto()))[:SHORTLIST]
    final = _leaderboard(leader.recipe, candidates.samples, FINAL_SAMPLES, progress)
    # Half the centres rank them as well, in a quarter of the time.
    if not final or not final.run([candidates.resized(one, 0.5) for one in finalists]):
        return board
    final.run(candidates.neighbours(_best(final).recipe))
    kernel = _best(final).recipe
    if _best(final).loss < EASY:
        final.run([candidates.resized(kernel, 0.5)])
    elif larger := final.run([candidates.resized(kernel, 4)]):
        # More centres approximate the exact model better, even where small folds cannot show it.
        final.results = {entry.recipe: entry for entry in larger}
    others = [entry.recipe for entry in entries if entry not in kernels]
    final.run(_first_of_each(others, lambda recipe: recipe.classifier.name))
    if candidates.samples.legend.names and _best(final).loss >= EASY:
        final.run([kernel.replace(classifier=NeuralNetwork())], _best(final))
    return final


def _first_of_each(recipes: list[Recipe], kind: Callable[[Recipe], Hashable]) -> list[Recipe]:
    firsts: dict[Hashable, Recipe] = {}
    for recipe in recipes:
        firsts.setdefault(kind(recipe), recipe)
    return list(firsts.values())


def _best(board: Leaderboard) -> Entry:
    return min(board.results.values(), key=_handicapped)


def _handicapped(entry: Entry) -> float:
    classifier, gain = entry.recipe.classifier, entry.smallest_gain
    if isinstance(classifier, Lda | Ridge):
        return entry.loss
    if isinstance(classifier, MetricKernel):
        return entry.loss + gain * classifier.n_components / MetricKernel.n_components
    slower = not isinstance(classifier, PartialLeastSquares)
    return entry.loss * (1 + CHALLENGERS_MARGIN) + slower * gain


def _words(recipe: Recipe) -> str:
    return recipe.replace(mask=None, cleanup=None, unit=None, context=None).describe()
