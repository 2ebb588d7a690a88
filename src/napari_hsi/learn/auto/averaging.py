"""A weighted average of many candidates.

With few groups, the ranking of candidates is mostly luck. So none is chosen: each counts by how
near its held-out loss is to the best.
"""

from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from napari_hsi.learn.auto.candidates import Candidates, with_each
from napari_hsi.learn.auto.leaderboard import Entry, Leaderboard
from napari_hsi.recipes.committee import Committee, Member
from napari_hsi.recipes.metric_kernel import MetricKernel
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.steps import Part

MOST_MEMBERS = 48
MOST_KERNELS = 3
"""Linear members merge into a few, but each kernel model costs its own time in a map."""
KERNEL_PREPARATIONS = 4
LEAST_KERNEL_SHARE = 0.1


class Weighting(NamedTuple):
    """How held-out losses become weights."""

    sharpness: float
    """A candidate's weight falls by this power of its loss."""
    floor: float
    """Added to the loss, so that a sample or two do not decide among nearly perfect classifiers."""
    handicap: float
    """The factor on the loss of kernels and stretches, which are many and can win by luck."""

    def loss(self, entry: Entry) -> float:
        """Return the loss by which a candidate is ranked."""
        recipe = entry.recipe
        parts = recipe.classifier, *recipe.spectrum_steps
        is_plain = not any(isinstance(part, MetricKernel | Part) for part in parts)
        return (entry.loss + self.floor) * (1 if is_plain else self.handicap)


FOR_VALUES, FOR_CLASSES = Weighting(8, 1e-12, 1), Weighting(6, 0.01, 1.25)


def score_widely(board: Leaderboard, candidates: Candidates) -> None:
    """Score linear models on every preparation and stretch, and kernels where those do best."""
    whole, merit = candidates.scaled_and_not(), {}
    for preparation in whole:
        if results := board.run(with_each(preparation, candidates.linear())):
            merit[preparation] = min(entry.loss for entry in results)
        for stretch in candidates.stretches(preparation):
            board.run(with_each(stretch, candidates.linear()))
    for preparation in sorted(merit, key=merit.__getitem__)[:KERNEL_PREPARATIONS]:
        board.run(with_each(preparation, candidates.kernels()))


def averaged(board: Leaderboard, recipe: Recipe, *, share_steps: bool) -> Recipe:
    """Return the recipe whose classifier is the average. It may do the steps that all share."""
    rule = FOR_CLASSES if board.loop.samples.legend.names else FOR_VALUES
    entries = sorted(board.results.values(), key=rule.loss)[:MOST_MEMBERS]
    losses = np.array(list(map(rule.loss, entries)))
    weights = dict(zip(entries, (losses / losses[0]) ** -rule.sharpness, strict=True))
    weights = {
        entry: share * entry.weight
        for entry, share in _with_few_kernels(weights).items()
        if share > 1e-3
    }
    start = len(recipe.spectrum_steps)
    own = [entry.recipe.spectrum_steps[start:] for entry in weights]
    shared = len(
        list(takewhile(lambda steps: share_steps and len(set(steps)) == 1, zip(*own, strict=False)))
    )
    members = tuple(
        Member(
            steps[shared:], entry.recipe.scaling != recipe.scaling, entry.recipe.classifier
        ).describe()
        for entry, steps in zip(weights, own, strict=True)
    )
    rounded = tuple(
        max(float(f"{weight / max(weights.values()):.3g}"), 1e-12) for weight in weights.values()
    )
    steps = (*recipe.spectrum_steps, *own[0][:shared])
    return recipe.replace(spectrum_steps=steps, classifier=Committee(members, rounded))


def _with_few_kernels(weights: dict[Entry, float]) -> dict[Entry, float]:
    """Let the best few kernel models that differ in more than their penalty stand for all."""
    linear, kernels = {}, dict[Recipe, list[Entry]]()
    for entry, weight in weights.items():
        if isinstance(kernel := entry.recipe.classifier, MetricKernel):
            kernels.setdefault(
                entry.recipe.replace(classifier=replace(kernel, alpha=1)), []
            ).append(entry)
        else:
            linear[entry] = weight
    shares = {alike[0]: sum(weights[entry] for entry in alike) for alike in kernels.values()}
    if (total := sum(shares.values())) < LEAST_KERNEL_SHARE * sum(weights.values()):
        return linear
    kept = sorted(shares, key=shares.__getitem__, reverse=True)[:MOST_KERNELS]
    return linear | {
        entry: shares[entry] * total / sum(map(shares.__getitem__, kept)) for entry in kept
    }
