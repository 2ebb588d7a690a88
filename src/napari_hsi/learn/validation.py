"""Scoring a recipe on samples that nothing in it has seen."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.blocks import compute
from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress, held_at, silent, tracked
from napari_hsi.core.table import regrouped
from napari_hsi.core.typing import Array, Floats
from napari_hsi.learn.calibration import ABSENT, calibrated, fit_temperature, scores_for_all_classes
from napari_hsi.learn.evaluation import Evaluation
from napari_hsi.learn.naming import cube_names
from napari_hsi.learn.samples import Samples
from napari_hsi.learn.splits import (
    BLOCK_BUFFER,
    FOLDS,
    Groups,
    Split,
    buffer_for,
    cross_validation,
    find_groups,
    held_out,
    lone_classes,
    single_samples,
    surroundings,
)
from napari_hsi.learn.training import recipe_and_samples, search_and_fit
from napari_hsi.predict.fitted import Scorer
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.on_tables import batches_of, on_table
from napari_hsi.predict.rule import NO_CLASS, Rule
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.scaling import Channel

Choose = Callable[[Recipe, Samples, Progress], Recipe]
"""A search, such as tuning or band selection, that is run anew on each fold's training samples."""
Cubes = xr.DataArray | Sequence[xr.DataArray] | Mapping[str, xr.DataArray]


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
    choose: Choose | None = None,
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
    choose
        A search to run inside each fold.
    """
    recipe, samples = recipe_and_samples(recipe, table)
    if group is not None:
        samples = replace(samples, table=regrouped(samples.table, group))
        group = group if isinstance(group, str) else "group"
    buffer = buffer_for(recipe)
    if test is None:
        groups = find_groups(samples, group)
        split = cross_validation(
            samples, folds=folds, groups=groups, buffer=buffer, seed=recipe.seed
        )
    else:
        split = _given_split(samples, np.asarray(test, bool), buffer)
    options: dict[str, Any] = {
        "cubes": cubes,
        "mixed_batch": mixed_batch,
        "choose": choose,
        "progress": progress,
    }
    result = evaluate_split(recipe, samples, split, **options)
    if not leak or split.groups.are_samples:
        return result
    shuffled = cross_validation(
        samples, folds=folds, groups=single_samples(samples), seed=recipe.seed
    )
    return replace(result, shuffled=evaluate_split(recipe, samples, shuffled, **options))


def evaluate_split(
    recipe: Recipe,
    samples: Samples,
    split: Split,
    *,
    cubes: Cubes | None = None,
    mixed_batch: bool = False,
    choose: Choose | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Fit and score a recipe on each fold of a given split."""
    named = named_cubes(cubes, samples) if recipe.context is not None else {}
    unscored, notes = _unvalidated(samples, split)
    outcomes = []
    what = "Validating on shuffled folds" if split.groups.are_samples else "Validating"
    for done, fold in enumerate(tracked(split.folds, progress, what)):
        inner, training = held_at(progress, done, len(split), what), samples[fold.train]
        model = search_and_fit(
            recipe if choose is None else choose(recipe, training, inner), training, inner
        )
        if recipe.decision.has_threshold or recipe.context is not None:
            # Only then can calibration change a class.
            model = calibrated(model, training, inner)
        outcomes.append(_predict(model, samples[fold.test], training, named, mixed_batch))
    places = np.concatenate([fold.test for fold in split])
    fold_of = np.repeat(np.arange(len(split)), [len(fold.test) for fold in split])
    truth = samples.targets[places]
    return Evaluation(
        recipe,
        samples,
        split,
        places,
        fold_of,
        np.concatenate([outcome.predicted for outcome in outcomes]),
        None if samples.is_regression else _probabilities(outcomes, truth, fold_of, recipe),
        ~np.isin(truth, unscored),
        tuple(outcome.recipe for outcome in outcomes),
        sum(outcome.seconds for outcome in outcomes),
        (*samples.notes, *notes, *_method_notes(recipe, samples, split, outcomes, mixed_batch)),
    )


@dataclass(frozen=True)
class _Outcome:
    recipe: Recipe
    predicted: Array
    scores: Floats
    """Calibrated log probabilities where the fold was calibrated; else the predictor's scores."""
    seconds: float


def _predict(
    model: Model, test: Samples, seen: Samples, cubes: dict[str, Any], mixed_batch: bool
) -> _Outcome:
    def run(method: Any) -> Array:
        return on_table(model, method, test.table, rows=test.rows, mixed_batch=mixed_batch)

    # First calls may load compiled code, so they are not the ones that are timed.
    scores = run(Scorer.scores) / model.rule.temperature
    model.predictor.decide(np.zeros((1, model.predictor.n_features), np.float32))
    start = time.perf_counter()
    if model.is_regression:
        values = run(Scorer.values)
        return _Outcome(model.recipe, values, values, time.perf_counter() - start)
    if cubes:
        codes, probabilities = predict_in_context(model, test, cubes, seen)
        scores = np.log(np.maximum(probabilities, 1e-12))
    else:
        codes = run(Scorer.codes)
    seconds = time.perf_counter() - start
    places = np.append(np.searchsorted(test.classes, model.classes), NO_CLASS)
    return _Outcome(
        model.recipe, places[codes], scores_for_all_classes(model, scores, test.classes), seconds
    )


def predict_in_context(
    model: Model, test: Samples, cubes: dict[str, Any], seen: Samples | None = None
) -> tuple[Array, Floats]:
    """Return the classes and probabilities of pixels, smoothed within their whole scenes.

    Among labelled pixels alone, context would know the outlines of the truth. The pixels that were
    ``seen`` in training, and their neighbours, lend none: the model knows their answers.
    """
    names, ys, xs = (test.table[name].values[test.rows] for name in ("cube", "y", "x"))
    probabilities = np.empty((len(test), len(model.classes)), np.float32)
    unfamiliar = np.zeros(len(test), bool)
    for name in np.unique(names):
        at, maps = names == name, CubeMaps(model, cubes[name])
        if seen is not None and (trained := seen[seen.table["cube"].values[seen.rows] == name]):
            keep = ~surroundings(trained, maps.cube.shape[1:], BLOCK_BUFFER)
            keep[ys[at], xs[at]] = True
            maps = CubeMaps(
                model, cubes[name], mask=keep if maps.mask is None else maps.mask.data & keep
            )
        probabilities[at] = compute(maps.probabilities().data.vindex[:, ys[at], xs[at]])
    if model.recipe.decision.leave_unfamiliar:
        unfamiliar = on_table(model, Scorer.unfamiliarity, test.table, rows=test.rows) > 1
    return np.where(unfamiliar, NO_CLASS, model.rule.decide(probabilities)), probabilities


def _probabilities(
    outcomes: list[_Outcome], truth: Array, fold_of: Array, recipe: Recipe
) -> Floats:
    """Each fold's temperature comes from the other folds, which costs no further fit."""
    scores = np.concatenate([outcome.scores for outcome in outcomes])
    usable = scores[np.arange(len(truth)), truth] > ABSENT
    settled = recipe.decision.has_threshold or not recipe.decision.calibrate
    probabilities = []
    for number, outcome in enumerate(outcomes):
        family = [o.recipe.classifier.name == outcome.recipe.classifier.name for o in outcomes]
        others = usable & (fold_of != number) & np.array(family)[fold_of]
        keep = settled or not others.any()
        rule = Rule() if keep else Rule(fit_temperature(scores[others], truth[others]))
        probabilities.append(rule.probabilities(outcome.scores))
    return np.concatenate(probabilities)


def _unvalidated(samples: Samples, split: Split) -> tuple[Array, list[str]]:
    """Return the classes that no fold both trains on and scores, and the note on them."""
    if samples.is_regression:
        return np.array([]), []
    both = [np.intersect1d(samples.targets[f.train], samples.targets[f.test]) for f in split]
    lone = np.setdiff1d(samples.targets, np.concatenate(both))
    if not len(lone):
        return lone, []
    names = ", ".join(samples.legend.names[code] for code in lone)
    single = np.isin(lone, lone_classes(samples, split.groups)).all()
    cause = f"in only one of the {split.groups.what}" if single else "on one side of the split only"
    if len(np.unique(samples.targets)) - len(lone) < 2:
        raise DataError(
            f"These classes lie {cause}, so they cannot be validated and too few are left to "
            f"score: {names}. Label each class in at least two groups."
        )
    return lone, [
        f"These classes lie {cause}, so they cannot be validated and are not scored: {names}."
    ]


def _method_notes(
    recipe: Recipe, samples: Samples, split: Split, outcomes: list[_Outcome], mixed_batch: bool
) -> list[str]:
    notes = []
    if split.groups.are_samples:
        notes.append(
            "The table has no groups. If several rows come from one plant, image or batch, "
            "name that column as the group, or the score is too high."
        )
    scaling = recipe.scaling
    if isinstance(scaling, Channel) and len(batches_of(samples.table, scaling, samples.rows)) > 1:
        which = "its own statistics" if mixed_batch else "the statistics stored from training"
        notes.append(f"Each held-out {scaling.by} was scaled with {which}.")
    if isinstance(recipe.classifier, Auto):
        chosen = dict.fromkeys(outcome.recipe.describe() for outcome in outcomes)
        notes.append(f"The search was repeated inside each fold. It chose: {'; '.join(chosen)}.")
    return notes


def _given_split(samples: Samples, test: Array, buffer: int) -> Split:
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
    return Split((fold,), "a given test set held out", Groups(test.astype(int), "parts"))


def named_cubes(cubes: Cubes | None, samples: Samples) -> dict[str, xr.DataArray]:
    """Return the cubes of a table of pixels, by the names in its ``cube`` column."""
    names = samples.column("cube")
    if cubes is None or names is None or samples.column("y") is None:
        raise DataError(
            "Spatial context is scored on whole scenes. Use a table of pixels from extract, "
            "and give the cubes that it came from (cubes=)."
        )
    if not isinstance(cubes, Mapping):
        listed = [cubes] if isinstance(cubes, xr.DataArray) else list(cubes)
        cubes = dict(zip(cube_names(listed), listed, strict=True))
    if missing := sorted(set(names.tolist()) - set(cubes)):
        raise DataError(
            f"The table has pixels of {missing[0]}, which is not among the cubes given."
        )
    return dict(cubes)
