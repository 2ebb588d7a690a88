"""The two ways through a space: every point of a grid, or optuna's TPE."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd

from napari_hsi.core.errors import HsiError, require
from napari_hsi.core.progress import Progress, held_at, tracked
from napari_hsi.learn.failures import noting_failure
from napari_hsi.learn.tuning.judge import TUNING, Judge
from napari_hsi.learn.tuning.spaces import Range, Space, grid_points, parameters_of, with_parameters
from napari_hsi.recipes.classifier import Classifier
from napari_hsi.recipes.recipe import Recipe

RANDOM_TRIALS = 10
"""TPE starts with random points: this many, or a third of a short search."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A point of a space, and what it scored or why it could not."""

    parameters: dict[str, Any]
    classifier: Classifier | None
    outcome: dict[str, Any] | HsiError


def grid_search(
    recipe: Recipe, space: Space, count: int, judge: Judge, progress: Progress
) -> list[Trial]:
    """Try every combination."""
    return _tried(recipe, grid_points(space, count), judge, progress)


def bayesian_search(
    recipe: Recipe, space: Space, count: int, judge: Judge, progress: Progress
) -> list[Trial]:
    """Try the recipe's own parameters, then the points that TPE expects most of."""
    optuna, trials = require("optuna", extra="tuning"), []
    with _quiet(optuna):
        startup = min(RANDOM_TRIALS, max(count // 3, 2))
        sampler = optuna.samplers.TPESampler(seed=recipe.seed, n_startup_trials=startup)
        study = optuna.create_study(sampler=sampler, direction="minimize")
        known: dict[str, Trial] = {}
        for done in tracked(range(count), progress, TUNING):
            inner = held_at(progress, done, count, TUNING)
            if done == 0:
                (outcome,) = judge.scores([recipe.classifier], inner)
                own = parameters_of(recipe.classifier, space)
                trials.append(Trial(own, recipe.classifier, outcome))
                continue
            asked = study.ask()
            point = {name: _suggest(asked, name, values) for name, values in space.items()}
            if repr(point) not in known:
                trials += _tried(recipe, [point], judge, inner)
                known[repr(point)] = trials[-1]
            # A point that fails is told as the worst, so that the search keeps away from it.
            study.tell(asked, loss(known[repr(point)]))
    return trials


def loss(trial: Trial) -> float:
    """Return what the search minimises."""
    if isinstance(trial.outcome, HsiError):
        return float("inf")
    return trial.outcome["rmse"] if "rmse" in trial.outcome else -trial.outcome["f1_macro"]


def best_of(trials: list[Trial]) -> Trial:
    """Return the best trial; of equals, the first."""
    best = min(trials, key=loss)
    if isinstance(best.outcome, HsiError):
        raise best.outcome
    return best


def trial_table(trials: list[Trial], score_name: str) -> pd.DataFrame:
    """Return a row for each trial: its parameters, its scores and any problem."""
    rows = [
        trial.parameters
        | ({} if isinstance(trial.outcome, HsiError) else trial.outcome)
        | {"problem": str(trial.outcome) if isinstance(trial.outcome, HsiError) else ""}
        for trial in trials
    ]
    columns = [*trials[0].parameters, score_name, "mean", "sd", "problem"]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="trial"), columns)


def _tried(
    recipe: Recipe, points: list[dict[str, Any]], judge: Judge, progress: Progress
) -> list[Trial]:
    classifiers, errors = {}, dict[int, HsiError]()
    for index, point in enumerate(points):
        with noting_failure(index, errors):
            classifiers[index] = with_parameters(recipe.classifier, point)
    scores = judge.scores(list(classifiers.values()), progress) if classifiers else []
    outcomes = errors | dict(zip(classifiers, scores, strict=True))
    return [Trial(point, classifiers.get(n), outcomes[n]) for n, point in enumerate(points)]


def _suggest(trial: Any, name: str, values: Range | list[Any]) -> Any:
    if not isinstance(values, Range):
        return values[trial.suggest_categorical(name, range(len(values)))]
    if values.whole:
        return trial.suggest_int(name, values.low, values.high, log=values.log)
    found = trial.suggest_float(name, values.low, values.high, log=values.log)
    return min(max(float(f"{found:.4g}"), values.low), values.high)


@contextmanager
def _quiet(optuna: Any) -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)
