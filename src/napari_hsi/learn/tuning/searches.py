"""The two ways through a space: every point of a grid, or optuna's TPE."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from napari_hsi.core.errors import DataError, HsiError, require
from napari_hsi.core.progress import Progress, held_at, tracked
from napari_hsi.learn.crossval import CrossValidation, HeldOut
from napari_hsi.learn.failures import noting_failure
from napari_hsi.learn.training import resolver
from napari_hsi.learn.tuning.spaces import Range, Space, grid_points, parameters_of, with_parameters
from napari_hsi.recipes.recipe import Recipe

TUNING = "Tuning"
AT_A_TIME = 64
"""The held-out answers of this many points are in memory together."""
RANDOM_TRIALS = 10
"""TPE starts with random points: this many, or a third of a short search."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A point of a space, and what it scored or why it could not."""

    parameters: dict[str, Any]
    error: HsiError | None
    loss: float = np.inf
    scores: dict[str, float] = field(default_factory=dict)
    """The pooled main score, and its ``mean`` and ``sd`` over the folds."""


def grid_search(
    recipe: Recipe, space: Space, count: int, loop: CrossValidation, progress: Progress
) -> list[Trial]:
    """Try every combination."""
    points = grid_points(space, count)
    trials = []
    for start in range(0, len(points), AT_A_TIME):
        run = points[start : start + AT_A_TIME]

        def report(done: int, total: int, _what: str, start: int = start) -> None:
            progress(
                start + min(AT_A_TIME, len(points) - start) * done // total, len(points), TUNING
            )

        trials += _tried(recipe, run, loop, report)
    return trials


def bayesian_search(
    recipe: Recipe, space: Space, count: int, loop: CrossValidation, progress: Progress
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
                (own,) = _tried(recipe, [{}], loop, inner)
                trials.append(replace(own, parameters=parameters_of(recipe, space)))
                continue
            asked = study.ask()
            point = {name: _suggest(asked, name, values) for name, values in space.items()}
            if repr(point) not in known:
                trials += _tried(recipe, [point], loop, inner)
                known[repr(point)] = trials[-1]
            # A point that fails is told as the worst, so that the search keeps away from it.
            study.tell(asked, known[repr(point)].loss)
    return trials


def best_of(trials: list[Trial]) -> Trial:
    """Return the best trial; of equals, the first."""
    best = min(trials, key=lambda trial: trial.loss)
    if best.error is not None:
        raise best.error
    return best


def trial_table(trials: list[Trial], score_name: str) -> pd.DataFrame:
    """Return a row for each trial: its parameters, its scores and any problem."""
    rows = [
        trial.parameters | trial.scores | {"problem": str(trial.error or "")} for trial in trials
    ]
    columns = [*trials[0].parameters, score_name, "mean", "sd", "problem"]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="trial"), columns)


def _tried(
    recipe: Recipe, points: list[dict[str, Any]], loop: CrossValidation, progress: Progress
) -> list[Trial]:
    recipes, errors = {}, dict[int, HsiError]()
    for index, point in enumerate(points):
        with noting_failure(index, errors):
            recipes[index] = with_parameters(recipe, point)
    answers = loop.predict_each(list(recipes.values()), progress, choose=resolver(loop.samples))
    found = errors | dict(zip(recipes, answers, strict=True))
    return [
        Trial(point, outcome)
        if isinstance(outcome := found[index], HsiError)
        else _scored(point, outcome, loop)
        for index, point in enumerate(points)
    ]


def _scored(point: dict[str, Any], answers: HeldOut, loop: CrossValidation) -> Trial:
    target = loop.samples.target
    if not np.isfinite(loss := loop.loss(answers)):
        return Trial(point, DataError("The fit gave no finite values."))
    pooled, *each = (
        target.scores(*loop.selected(answers, fold))[target.main_score]
        for fold in (None, *np.unique(loop.fold[loop.scored]))
    )
    spread = np.std(each, ddof=1) if len(each) > 1 else np.nan
    return Trial(
        point,
        None,
        loss,
        {target.main_score: pooled, "mean": float(np.mean(each)), "sd": float(spread)},
    )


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
