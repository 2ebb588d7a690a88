"""Scoring a recipe on samples that nothing in it has seen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress, held_at, silent, tracked
from napari_hsi.core.typing import Array, Floats
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.answers import Cubes, answers_of, context_cubes, scaling_notes
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.learn.probabilities import (
    ABSENT,
    calibrated,
    fit_temperature,
    scores_for_all_classes,
)
from napari_hsi.learn.splits import (
    FOLDS,
    Groups,
    Split,
    buffer_for,
    cross_validation,
    find_groups,
    held_out,
    lone_classes,
    single_samples,
)
from napari_hsi.learn.training import recipe_and_samples, search_and_fit
from napari_hsi.predict.rule import NO_CLASS, DecisionRule
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.recipe import Recipe

Choose = Callable[[Recipe, Dataset, Progress], Recipe]
"""A search, such as tuning or band selection, that is run anew on each fold's training samples."""


def evaluate(
    recipe: Any = None,
    table: Any = None,
    *,
    folds: int = FOLDS,
    group: Any = None,
    test: Any = None,
    cubes: Cubes | None = None,
    leak: bool = False,
    mixed_batch: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Score a recipe with whole groups held out. Nothing that is fitted sees what scores it.

    Parameters
    ----------
    folds
        How many folds; with fewer groups than this, each is held out in turn.
    group
        The column, or its values, to hold out by. By default ``group``, else the cube, else the
        labelled region, else blocks of the image. A table with none gets stratified folds.
    test
        A true or false for each row: score these rows once, instead of using folds.
    cubes
        The cubes that the table came from. Only a recipe with spatial context needs them.
    leak
        Also score a shuffled split, to show what it would have claimed.
    mixed_batch
        With channel scaling, scale held-out days by their own statistics.
    """
    recipe, samples = recipe_and_samples(recipe, table, group)
    if group is not None:
        group = group if isinstance(group, str) else "group"
    buffer = buffer_for(recipe)
    if test is None:
        groups = find_groups(samples, group)
        split = cross_validation(
            samples, folds=folds, groups=groups, buffer=buffer, seed=recipe.seed
        )
    else:
        split = _given_split(samples, np.asarray(test, bool), buffer)
    score = partial(
        evaluate_split, recipe, samples, cubes=cubes, mixed_batch=mixed_batch, progress=progress
    )
    result = score(split)
    if not leak or split.groups.are_samples:
        return result
    shuffled = cross_validation(
        samples, folds=folds, groups=single_samples(samples), seed=recipe.seed
    )
    return replace(result, shuffled=score(shuffled))


def evaluate_split(
    recipe: Recipe,
    samples: Dataset,
    split: Split,
    *,
    cubes: Cubes | None = None,
    mixed_batch: bool = False,
    choose: Choose | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Fit and score a recipe on each fold of a given split."""
    named = context_cubes(recipe, samples, cubes)
    unscored, notes = _unvalidated(samples, split)
    recipes, predicted, scores, seconds = [], [], [], 0.0
    what = "Validating on shuffled folds" if split.groups.are_samples else "Validating"
    for done, fold in enumerate(tracked(split.folds, progress, what)):
        inner, training = held_at(progress, done, len(split), what), samples[fold.train]
        chosen = recipe if choose is None else choose(recipe, training, inner)
        model = search_and_fit(chosen, training, inner, only_scored=True)
        if recipe.decision.has_threshold or recipe.context is not None:
            # Only then can calibration change a class.
            model = calibrated(model, training, inner)
        answers = answers_of(
            model, samples[fold.test], cubes=named, mixed_batch=mixed_batch, seen=training
        )
        recipes.append(model.recipe)
        seconds += answers.seconds
        if samples.is_regression:
            predicted.append(answers.predicted)
        else:
            codes = np.append(np.searchsorted(samples.classes, model.classes), NO_CLASS)
            predicted.append(codes[answers.predicted])
            scores.append(scores_for_all_classes(model, answers.scores, samples.classes))
    indices = np.concatenate([fold.test for fold in split])
    fold_of = np.repeat(np.arange(len(split)), [len(fold.test) for fold in split])
    truth = samples.targets[indices]
    notes += _method_notes(recipe, split, recipes) + scaling_notes(recipe, samples, mixed_batch)
    return Evaluation(
        recipe,
        samples,
        split,
        indices,
        fold_of,
        np.concatenate(predicted),
        _probabilities(np.concatenate(scores), samples[indices], fold_of, recipes)
        if scores
        else None,
        ~np.isin(truth, unscored),
        tuple(recipes),
        seconds,
        (*samples.notes, *notes),
    )


def _probabilities(
    scores: Floats, samples: Dataset, fold_of: Array, recipes: list[Recipe]
) -> Floats:
    """Each fold's temperature comes from the other folds, which costs no further fit."""
    truth, weights = samples.targets, samples.weights
    usable = scores[np.arange(len(truth)), truth] > ABSENT
    families = np.array([recipe.classifier.name for recipe in recipes])
    probabilities = []
    for number, recipe in enumerate(recipes):
        own = fold_of == number
        others = usable & ~own & (families == families[number])[fold_of]
        settled = recipe.decision.has_threshold or not recipe.decision.calibrate or not others.any()
        known = scores[others], truth[others], None if weights is None else weights[others]
        rule = DecisionRule() if settled else DecisionRule(fit_temperature(*known))
        probabilities.append(rule.probabilities(scores[own]))
    return np.concatenate(probabilities)


def _unvalidated(samples: Dataset, split: Split) -> tuple[Array, list[str]]:
    """Return the classes that no fold both trains on and scores, and the note on them."""
    if samples.is_regression:
        return np.array([]), []
    classes = np.arange(len(samples.classes))
    found = [[np.isin(classes, samples.targets[at]) for at in (f.train, f.test)] for f in split]
    present = np.isin(classes, samples.targets)
    lone = np.flatnonzero(present & ~np.all(found, axis=1).any(axis=0))
    if not len(lone):
        return lone, []
    names = ", ".join(samples.legend.names[code] for code in lone)
    single = np.isin(lone, lone_classes(samples, split.groups)).all()
    cause = f"in only one of the {split.groups.what}" if single else "on one side of the split only"
    if present.sum() - len(lone) < 2:
        raise DataError(
            f"These classes lie {cause}, so they cannot be validated and too few are left to "
            f"score: {names}. Label each class in at least two groups."
        )
    return lone, [
        f"These classes lie {cause}, so they cannot be validated and are not scored: {names}."
    ]


def _method_notes(recipe: Recipe, split: Split, fitted: list[Recipe]) -> list[str]:
    notes = []
    if split.groups.are_samples:
        notes.append(
            "The table has no groups. If several rows come from one plant, image or batch, "
            "name that column as the group, or the score is too high."
        )
    if isinstance(recipe.classifier, Auto):
        chosen = dict.fromkeys(one.describe() for one in fitted)
        notes.append(f"The search was repeated inside each fold. It chose: {'; '.join(chosen)}.")
    return notes


def _given_split(samples: Dataset, test: Array, buffer: int) -> Split:
    if (
        test.shape != (len(samples.table),)
        or test[samples.rows].all()
        or not test[samples.rows].any()
    ):
        raise DataError(
            f"test needs a true or false for each of the {len(samples.table):,} rows, "
            "and some of both."
        )
    test = test[samples.rows]
    fold = held_out(samples, test, "test", buffer)
    method = "a given test set held out"
    if (groups := samples.column("group")) is not None:
        shared = set(pd.unique(groups[fold.train])) & set(pd.unique(groups[fold.test]))
        if shared:
            method += f", which shares {len(shared)} of the groups with training"
    return Split((fold,), method, Groups(test.astype(int), "parts"))
