"""How many components PLS and SIMCA get: chosen on held-out samples, and shown as a curve."""

from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from napari_hsi.core.errors import DataError, HsiError
from napari_hsi.core.progress import Progress, held_at
from napari_hsi.core.typing import Floats
from napari_hsi.core.wording import counted
from napari_hsi.learn.auto.folds import search_split
from napari_hsi.learn.crossval import CrossValidation, HeldOut
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fit.latent import SAMPLE, principal_size
from napari_hsi.learn.fitting import prepare
from napari_hsi.learn.splits import FOLDS
from napari_hsi.recipes.decision import Decision
from napari_hsi.recipes.dense_classifiers import PartialLeastSquares, Simca
from napari_hsi.recipes.recipe import Recipe

MOST_FOR_PLS, MOST_FOR_SIMCA = 30, 15
MOST_SAMPLES = 50_000
WITHOUT_FOLDS = 2


def choose_size(
    recipe: Recipe, samples: Dataset, progress: Progress
) -> tuple[Recipe, pd.DataFrame | None, list[str]]:
    """Return the recipe with its number of components, the held-out score of each, and notes."""
    classifier = recipe.classifier
    assert isinstance(classifier, PartialLeastSquares | Simca)
    is_simca, sample = isinstance(classifier, Simca), samples.subsample(MOST_SAMPLES, recipe.seed)
    try:
        split = search_split(sample, FOLDS, recipe.seed)
        fewest = min(len(fold.train) for fold in split)
    except (DataError, ValueError):
        fewest = 0
    possible = min(fewest - 1, samples.table.shape[1])
    if possible < 1:
        size = 1 if is_simca else WITHOUT_FOLDS
        note = f"Nothing could be held out to choose the number of components, so it is {size}."
        return recipe.replace(classifier=replace(classifier, n_components=size)), None, [note]
    most = min(MOST_FOR_SIMCA if is_simca else MOST_FOR_PLS, possible)
    if len(samples.legend.names) > most and not is_simca:
        most = min(len(samples.legend.names) + MOST_FOR_PLS // 2, possible)
    plain = recipe.replace(context=None, decision=Decision())
    tried = [
        replace(plain, classifier=replace(classifier, n_components=n + 1)) for n in range(most)
    ]
    loop = CrossValidation(sample, split, searching=True)
    found = loop.predict_each(tried, held_at(progress, 0, 1, "Choosing the number of components"))
    if isinstance(found[0], HsiError):
        raise found[0]
    usable = takewhile(lambda one: not isinstance(one, HsiError), found)
    answers = [one for one in usable if isinstance(one, HeldOut)]
    curve = (
        _acceptance(recipe, loop, answers, classifier.alpha)
        if isinstance(classifier, Simca)
        else _errors(loop, answers)
    )
    size = int(curve["chosen"].idxmax())
    rule = (
        "to explain most of the variance while it still accepts held-out samples"
        if is_simca
        else "the fewest within one standard error of the best"
    )
    notes = [f"{classifier.name.upper()} uses {counted(size, 'component')}, {rule}."]
    notes.append(f"The numbers of components were compared in {split.method}.")
    if size == most < possible:
        notes.append(
            "That is the most that were tried. More may do better: set n_components, or tune it."
        )
    return recipe.replace(classifier=replace(classifier, n_components=size)), curve, notes


def _errors(loop: CrossValidation, answers: list[HeldOut]) -> pd.DataFrame:
    target, losses = loop.samples.target, np.array([loop.loss(one) for one in answers])
    best = int(np.nanargmin(losses))
    truth, predicted, _ = loop.selected(answers[best])
    scores = target.score_at(losses, truth)
    misses = predicted != truth if target.legend.names else predicted - truth
    error = np.nanstd(misses) / np.sqrt(len(truth))
    chosen = np.argmax(np.abs(scores - scores[best]) <= error)
    return _curve({target.main_score: scores, "standard_error": error}, chosen)


def _acceptance(
    recipe: Recipe, loop: CrossValidation, answers: list[HeldOut], alpha: float
) -> pd.DataFrame:
    """More components reject more of what is foreign, until they learn their samples by heart."""
    entries = np.flatnonzero(loop.scored)
    own = [one.scores[entries, loop.truth[entries]] for one in answers]
    accepted = np.array([np.mean(scores >= Simca.floor) for scores in own])
    wanted = min(1 - alpha, accepted.max())
    error = np.sqrt(wanted * (1 - wanted) / len(entries))
    enough = max(principal_size(part) for part in _classes(recipe, loop.samples))
    holding = np.flatnonzero(accepted >= wanted - 2 * error)
    chosen = holding[(holding < enough).sum() - 1] if holding[0] < enough else holding[0]
    return _curve({"acceptance": accepted, "standard_error": error}, chosen)


def _classes(recipe: Recipe, samples: Dataset) -> list[Floats]:
    prepared = prepare(recipe, samples.subsample(SAMPLE, recipe.seed))
    codes = prepared.samples.targets
    return [prepared.features[codes == code] for code in np.unique(codes)]


def _curve(columns: dict[str, object], chosen: np.integer) -> pd.DataFrame:
    curve = pd.DataFrame(columns)
    return (
        curve.assign(chosen=curve.index == chosen)
        .set_axis(curve.index + 1)
        .rename_axis("components")
    )
