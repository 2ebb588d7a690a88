"""The recipes that a search has scored so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_hsi.core.errors import HsiError
from napari_hsi.core.progress import Progress
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.learn.crossval import CrossValidation, HeldOut
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.splits import (
    Split,
)
from napari_hsi.recipes.decision import Decision
from napari_hsi.recipes.recipe import Recipe

SMALLEST_GAIN = 0.002
SHARPNESS = np.array([0.5, 1, 2, 3, 5, 8, 13], np.float32)
"""The log odds to try for a typical margin between the two best classes."""


@dataclass(frozen=True, eq=False)
class Entry:
    """A recipe on the leaderboard, with its held-out answers."""

    recipe: Recipe
    answers: HeldOut
    loss: float
    weight: float
    """What to multiply the scores by to make them log probabilities; 1 for a measured value."""
    smallest_gain: float
    """By how much a slower model must lower the loss. Values can be predicted ever more finely."""


class Leaderboard:
    """Recipes that were scored on the same folds. One that fails on any fold is left out."""

    def __init__(self, samples: Dataset, split: Split, progress: Progress) -> None:
        self.loop, self.progress = CrossValidation(samples, split, searching=True), progress
        self.results: dict[Recipe, Entry] = {}

    def run(self, recipes: Sequence[Recipe], leader: Entry | None = None) -> list[Entry]:
        """Score recipes. Given a ``leader``, drop each at the first fold that leaves it behind."""
        new = [recipe for recipe in dict.fromkeys(recipes) if recipe not in self.results]
        plain = [recipe.replace(context=None, decision=Decision()) for recipe in new]
        is_hopeless = None if leader is None else partial(self._is_behind, leader)
        found = self.loop.predict_each(plain, self.progress, is_hopeless=is_hopeless)
        entries = in_parallel(lambda pair: self._entry(*pair), list(zip(new, found, strict=True)))
        self.results |= {entry.recipe: entry for entry in entries if entry is not None}
        return [self.results[recipe] for recipe in recipes if recipe in self.results]

    def _entry(self, recipe: Recipe, answers: HeldOut | HsiError) -> Entry | None:
        if isinstance(answers, HsiError) or not np.isfinite(answers.scores).all():
            return None
        loss = self.loop.loss(answers)
        if not self.loop.samples.legend.names:
            return Entry(recipe, answers, loss, 1.0, 0.0)
        truth, _, weights = self.loop.selected(answers)
        brier, weight = brier_score(answers.scores[self.loop.scored], truth, weights)
        return Entry(recipe, answers, loss + brier, weight, SMALLEST_GAIN)

    def _is_behind(self, leader: Entry, so_far: HeldOut) -> bool:
        seen, truth = len(so_far.predicted), self.loop.truth
        weights = _weights(self.loop.samples.target.class_indices(truth), self.loop.weights)[:seen]
        misses = [answers.predicted[:seen] - truth[:seen] for answers in (so_far, leader.answers)]
        ours, theirs = np.square(np.sign(misses) if truth.dtype.kind == "i" else misses) @ weights
        return bool(ours > theirs)


def brier_score(scores: Floats, truth: Array, weights: Floats | None) -> tuple[float, float]:
    """Return the least Brier score, and the factor on the scores that gives it.

    F1 alone moves in steps and ties often; this also sees by how much a sample was right or wrong.
    """
    scores = scores - scores.max(axis=1, keepdims=True)
    gaps = np.ascontiguousarray(scores.T)
    lead = max(-float(np.median(np.partition(scores, -2, axis=1)[:, -2])), 1e-9)
    odds, own, errors = np.empty_like(gaps), (truth, np.arange(len(truth))), []
    for sharpness in SHARPNESS:
        np.exp(np.multiply(gaps, sharpness / lead, out=odds).clip(-40, 0, out=odds), out=odds)
        totals = odds.sum(axis=0)
        odds[own] -= totals
        errors.append(np.einsum("ij,ij->j", odds, odds) / totals**2)
    briers = np.array(errors) @ _weights(truth, weights)
    return float(briers.min()), float(SHARPNESS[briers.argmin()]) / lead


def _weights(truth: Indices, stands_for: Floats | None) -> Floats:
    """Return weights halfway to balanced ones, under which one rare sample would dominate."""
    weights = np.bincount(truth, stands_for)[truth] ** -0.5
    weights *= 1 if stands_for is None else stands_for
    return weights / weights.sum()
