"""Choosing a recipe on the training samples: a wide, cheap round first, then ever narrower ones."""

from collections.abc import Callable, Hashable

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress, held_at, silent
from napari_hsi.core.threads import one_blas_thread
from napari_hsi.learn.auto.candidates import Candidates, with_each
from napari_hsi.learn.auto.folds import search_sample, search_split
from napari_hsi.learn.auto.trials import Trial, Trials
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fitting import prepare
from napari_hsi.learn.splits import FOLDS
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.dense_classifiers import Lda, NeuralNetwork, PartialLeastSquares, Pls
from napari_hsi.recipes.metric_kernel import MetricKernel
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.scaling import Standard

SEARCH_SAMPLES = 1200
FINAL_SAMPLES = 7000
"""A table of over twice ``SEARCH_SAMPLES`` gets a last round on this many."""
SHORTLIST = 4
MEMBERS, MEMBERS_MARGIN = 4, 0.25
"""A committee has the best few candidates, of those whose loss is within this share of the best."""
SMALLEST_GAIN = 0.002
"""What a model that is slower than a linear one must take off the loss, for 1200 centres."""
CHALLENGERS_MARGIN = 0.05
"""The further share that a challenger must take off, since one of many may just be lucky."""
EASY = 0.1
"""Below this loss, a smaller and quicker model is tried; from it on, larger ones are used."""
STAGES = ("steps", "classifiers", "challengers", "finalists")


def choose_recipe(
    recipe: Recipe, samples: Dataset, progress: Progress = silent, *, committee: bool = False
) -> tuple[Recipe, str]:
    """Return the recipe with its classifier and empty preprocessing slots filled, and a sentence.

    Only these samples are seen, and candidates are scored on groups held out from them.
    With ``committee``, the best few may vote together, each with steps of its own.
    """
    candidates = Candidates(recipe, samples)
    preparations = candidates.preparations()
    stages = [held_at(progress, n, len(STAGES), "Searching") for n in range(len(STAGES))]
    # The products are small, so threads gain little, and lose much when the cores are busy.
    with one_blas_thread():
        trials = _trials(preparations[0], samples, SEARCH_SAMPLES, stages[0])
        shortlist = _shortlist(trials, candidates, preparations) if trials else []
        if not trials or not shortlist:
            classifier = Pls(2, scale=False) if samples.is_regression else Lda(0.5)
            chosen = preparations[0].replace(classifier=classifier)
            return chosen, f"auto could hold nothing out to compare on, and took {_words(chosen)}."
        trials.progress = stages[1]
        for preparation in shortlist:
            trials.run(with_each(preparation, candidates.linear() + candidates.kernels()))
            trials.run(candidates.unscaled(preparation))
        trials.run(candidates.neighbours(_best(trials).recipe))
        trials.progress = stages[2]
        _challenge(trials, candidates)
        count = len(trials.results)
        if len(samples) > 2 * SEARCH_SAMPLES:
            trials = _final(trials, candidates, stages[3])
    progress(len(STAGES), len(STAGES), "Searching")
    chosen, small = _best(trials).recipe, len(samples) <= 2 * SEARCH_SAMPLES
    if committee and small and candidates.may_vote and len(members := _members(trials)) > 1:
        chosen = candidates.committee([m.recipe for m in members], [m.weight for m in members])
    return chosen, (
        f"auto chose {_words(chosen)} from {count} candidates, scored on "
        f"{len(trials.samples):,} samples in {trials.split.method}."
    )


def _trials(plain: Recipe, samples: Dataset, count: int, progress: Progress) -> Trials | None:
    """Return the folds of a sample that the user's own steps leave whole, if there are any."""
    sample = prepare(plain, search_sample(samples, count, plain.seed)).samples
    try:
        trials = Trials(sample, search_split(sample, FOLDS, plain.seed), progress)
    except DataError:
        return None
    return trials if trials.folds else None


def _shortlist(trials: Trials, candidates: Candidates, preparations: list[Recipe]) -> list[Recipe]:
    """Return the preparations under which the best few of some quick classifiers do best."""
    merit = {}
    for preparation in preparations:
        if results := trials.run(with_each(preparation, candidates.screening())):
            merit[preparation] = np.mean(sorted(trial.loss for trial in results)[:2])
    return sorted(merit, key=merit.__getitem__)[:SHORTLIST]


def _challenge(trials: Trials, candidates: Candidates) -> None:
    leader = _best(trials)
    if leader.loss <= _smallest_gain(leader):
        return
    for recipe in candidates.challengers(leader.recipe):
        if isinstance(recipe.classifier, NeuralNetwork):
            # One fold of it costs as much as the whole search, so kernels try its steps first.
            aside = Trials(trials.samples, trials.split, trials.progress)
            stand_ins = aside.run(with_each(recipe, candidates.kernels()[:4]))
            if all(trial.loss > (1 + CHALLENGERS_MARGIN) * leader.loss for trial in stand_ins):
                continue
        trials.race(recipe, leader)


def _final(trials: Trials, candidates: Candidates, progress: Progress) -> Trials:
    """Compare the best of each kind on more samples, from which flexible models gain most."""
    ranked = [trial.recipe for trial in sorted(trials.results.values(), key=_handicapped)]
    leader, samples = _best(trials), candidates.samples
    if leader.loss <= _smallest_gain(leader):
        return trials
    # The order of the preparations changes with the number of samples, so several go on.
    kernels = [recipe for recipe in ranked if isinstance(recipe.classifier, MetricKernel)]
    kernels = _first_of_each(kernels, lambda recipe: recipe.replace(classifier=Auto()))[:SHORTLIST]
    final = _trials(leader.recipe, samples, FINAL_SAMPLES, progress)
    if not final or not final.run(kernels):
        return trials
    final.run(candidates.neighbours(_best(final).recipe))
    kernel = _best(final).recipe
    if _best(final).loss < EASY:
        final.run([candidates.resized(kernel, 0.25)])
    elif larger := final.run([candidates.resized(kernel, 2)]):
        # More centres only come nearer to the exact model, by more than smaller folds can show.
        final.results = {trial.recipe: trial for trial in larger}
    others = [recipe for recipe in ranked if not isinstance(recipe.classifier, MetricKernel)]
    final.run(_first_of_each(others, lambda recipe: recipe.classifier.name))
    if not samples.is_regression and _best(final).loss >= EASY:
        final.race(kernel.replace(classifier=NeuralNetwork()), _best(final))
    return final


def _first_of_each(recipes: list[Recipe], kind: Callable[[Recipe], Hashable]) -> list[Recipe]:
    firsts: dict[Hashable, Recipe] = {}
    for recipe in recipes:
        firsts.setdefault(kind(recipe), recipe)
    return list(firsts.values())


def _members(trials: Trials) -> list[Trial]:
    """Return the candidates that the folds cannot tell from the best; their mean is steadier."""
    ranked = sorted(trials.results.values(), key=_handicapped)
    able = [
        trial
        for trial in ranked
        if isinstance(trial.recipe.classifier, Lda | Pls | MetricKernel)
        and trial.recipe.scaling in (None, Standard())
    ]
    if able[0] is not ranked[0] or able[0].loss <= _smallest_gain(able[0]):
        return []
    limit = (1 + MEMBERS_MARGIN) * able[0].loss + 5 * _smallest_gain(able[0])
    return [trial for trial in able[:MEMBERS] if trial.loss <= limit]


def _smallest_gain(trial: Trial) -> float:
    # A measured value can be predicted far more finely than a class, so only shares count there.
    return 0 if trial.recipe.classifier.is_regression else SMALLEST_GAIN


def _best(trials: Trials) -> Trial:
    return min(trials.results.values(), key=_handicapped)


def _handicapped(trial: Trial) -> float:
    classifier, gain = trial.recipe.classifier, _smallest_gain(trial)
    if isinstance(classifier, Lda | Pls):
        return trial.loss
    if isinstance(classifier, MetricKernel):
        return trial.loss + gain * classifier.n_components / MetricKernel.n_components
    slower = not isinstance(classifier, PartialLeastSquares)
    return trial.loss * (1 + CHALLENGERS_MARGIN) + slower * gain


def _words(recipe: Recipe) -> str:
    return recipe.replace(mask=None, cleanup=None, unit=None, context=None).describe()
