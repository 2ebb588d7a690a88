"""Charts of scores: for each day or other value, between recipes, and around an update."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from napari_hsi.core.wording import in_sentence, score_text, title_of
from napari_hsi.predict.target import UNNAMED, Target, Values
from napari_hsi.qa.charts import BLUE, GREY, ORANGE, Chart, Series

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation
    from napari_hsi.learn.updating import Update

MOST_TICKS = 12


def unit_of(target: Target) -> str:
    """Return the unit of a single measured value, if it has one."""
    return target.units[0] if isinstance(target, Values) and target.n_outputs == 1 else ""


def name_of(target: Target) -> str:
    """Return the name of a single measured value, if it has one."""
    is_named = isinstance(target, Values) and target.names != (UNNAMED,)
    return target.describe() if is_named else ""


def score_title(name: str, target: Target) -> str:
    """Return a score's heading, with the value's unit if the score is in it."""
    unit = unit_of(target) if name in ("rmse", "mae", "sep", "bias") else ""
    return f"{title_of(name)} ({unit})" if unit else title_of(name)


def scores_by_chart(evaluation: "Evaluation", frame: pd.DataFrame) -> Chart:
    """Chart what ``Evaluation.scores_by`` gave."""
    main, numbers = evaluation.main_score, pd.to_numeric(frame.index, errors="coerce")
    is_scale = not numbers.hasnans
    x = numbers.to_numpy(float) if is_scale else np.arange(len(frame), dtype=float)
    y, low, high = frame[[main, "low", "high"]].to_numpy(float).T
    above = frame["above_chance"].to_numpy(bool)
    series = [Series(x, y, "line", GREY)] if is_scale else []
    unsure = ~above & np.isfinite(low)
    kinds = [(above, BLUE, "above chance"), (unsure, ORANGE, "not clearly above")]
    for at, color, name in [*kinds, (~above & ~unsure, GREY, "no interval")]:
        if at.any():
            series.append(Series(x[at], y[at], "points", color, name, ends=(low[at], high[at])))
    ticks = list(zip(x, map(str, frame.index), strict=True))[:: -(-len(x) // MOST_TICKS)]
    titles = name_of(evaluation.target), str(frame.index.name), score_title(main, evaluation.target)
    return Chart(*titles, series, ticks=ticks)


def update_scores(update: "Update") -> Iterator[tuple[Target, np.ndarray, pd.DataFrame]]:
    """Yield each target, its true, old and new answers as rows, and its scores before and after."""
    if (samples := update.samples) is None or update.before is None or update.after is None:
        return
    each = (samples.target.parts(y) for y in (samples.targets, update.before, update.after))
    for (part, truth, known), (_, old, _), (_, new, _) in zip(*each, strict=True):
        if known.any():
            scores = [part.scores(truth, found, samples.weights) for found in (old, new)]
            frame = pd.DataFrame(scores, pd.Index(["before", "after"], name="model"))
            yield part, np.array([truth, old, new])[:, known], frame


def update_charts(update: "Update") -> Iterator[Chart]:
    """Chart the references of each measured value as they were predicted before and after."""
    for part, answers, scores in update_scores(update):
        if isinstance(part, Values):
            ends, main = np.array([np.nanmin(answers), np.nanmax(answers)]), part.main_score
            series = [Series(ends, ends, "dashes", GREY)]
            for (when, score), found, color in zip(
                scores[main].items(), answers[1:], (ORANGE, BLUE), strict=True
            ):
                name = f"{when}: {in_sentence(main)} {score_text(main, score)}"
                series.append(Series(answers[0], found, "points", color, name))
            unit = f" ({unit_of(part)})" if unit_of(part) else ""
            yield Chart(name_of(part), f"Measured{unit}", f"Predicted while held out{unit}", series)
