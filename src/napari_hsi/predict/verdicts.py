"""A row for each object: its class or value, and how sure that is."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.blocks import compute
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.table import columns_of
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.intervals import half_width, widening
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.on_tables import on_table
from napari_hsi.predict.rule import NO_CLASS, NO_CLASS_NAME
from napari_hsi.predict.scorer import Scorer
from napari_hsi.predict.target import Values
from napari_hsi.regions.objects import NO_PIXEL
from napari_hsi.regions.statistics import class_counts, map_statistics

if TYPE_CHECKING:
    from napari_hsi.predict.model import Model

INTERVAL_LEVEL = 0.9


def table_verdicts(model: "Model", table: xr.DataArray, **batch: Any) -> pd.DataFrame:
    """Return the table's columns beside each sample's verdict, probabilities and unfamiliarity."""
    frame = pd.DataFrame(columns_of(table), pd.RangeIndex(len(table)))
    unfamiliarity = on_table(model, Scorer.unfamiliarity, table, **batch)
    answers = on_table(model, Scorer.answers, table, **batch)
    if isinstance(model.target, Values):
        frame = frame.assign(**_value_columns(model, model.target.columns(answers), unfamiliarity))
    else:
        names = model.legend.names
        probabilities = on_table(model, Scorer.probabilities, table, **batch)
        if model.rule.floor is not None:  # they sum to 1 even where no class fits
            probabilities = np.where(answers[:, None] == NO_CLASS, np.nan, probabilities)
        frame = frame.assign(**_class_columns(names, answers, probabilities, "probability", "p"))
    frame["unfamiliarity"] = unfamiliarity
    problem = frame.pop("problem") if "problem" in frame else pd.Series("", frame.index)
    unexplained = np.isnan(unfamiliarity) & (problem.fillna("") == "")
    if (why := _why_rejected(model)) is not None:
        answered = answers != NO_CLASS if model.legend.names else ~(unfamiliarity > 1)
        problem = problem.mask(~answered & (problem.fillna("") == ""), why)
    frame["problem"] = problem.mask(unexplained, "the spectrum is flat or has missing values")
    return frame


def cube_verdicts(
    maps: CubeMaps, prediction: Array | None = None, progress: Progress = silent
) -> pd.DataFrame:
    """Return a row for each object. A pixel model votes by share of pixels, or gives their mean.

    ``prediction`` saves computing a pixel model's map again.
    """
    model = maps.model
    if not model.recipe.per_pixel and (table := maps.spectra(progress)) is not None:
        return table_verdicts(model, table, batch=maps.batch)
    objects = maps.objects(progress)
    if prediction is None:
        prediction = compute(maps.prediction(), progress=progress, what="Classifying")
    nothing = "none of its pixels could be classified"
    nothing += " as anything but background" if model.legend.background else ""
    if isinstance(model.target, Values):
        means = map_statistics(prediction, objects).mean.T
        columns, known = _value_columns(model, means), np.isfinite(means).any(axis=1)
    else:
        counted = model.legend.without_background()
        names, values = [*counted.names], [*counted.values]
        if (why := _why_rejected(model)) is not None:
            # Rejected pixels vote too, or one good pixel would do.
            names, values, nothing = [*names, NO_CLASS_NAME], [*values, 0], why
        votes = class_counts(prediction, values, objects)
        known = votes.any(axis=1) & (votes.argmax(axis=1) < len(counted.names))
        shares = votes / np.where(votes.any(axis=1), votes.sum(axis=1), np.nan)[:, None]
        codes = np.where(known, votes.argmax(axis=1), NO_CLASS)
        columns = _class_columns(names, codes, shares, "share", "share")
    frame = pd.DataFrame(objects.columns(maps.cube) | columns)
    frame["problem"] = np.where(known, "", np.where(objects.areas, nothing, NO_PIXEL))
    return frame


def value_names(target: Values) -> list[tuple[str, str, str]]:
    """Return the columns of each predicted value and of the two ends of its interval."""
    if not target.layers:
        return [("verdict", "low", "high")]
    return [(f"predicted({name})", f"low({name})", f"high({name})") for name in target.names]


def _why_rejected(model: "Model") -> str | None:
    """Return why the model may give a whole spectrum no answer, if it ever does."""
    if model.rule.floor is not None:
        return "no class accepts it"
    return "it is unlike the training material" if model.recipe.decision.leave_unfamiliar else None


def _value_columns(
    model: "Model", values: Floats, unfamiliarity: Floats | None = None
) -> dict[str, Array]:
    """Return (sample, target) values by name. Only that of a spectrum has an interval."""
    target, columns = model.target, {}
    assert isinstance(target, Values)
    for index, (name, low, high) in enumerate(value_names(target)):
        columns[name] = value = values[:, index].astype(np.float32)
        if unfamiliarity is not None and model.errors and len(model.errors[index]):
            reach = half_width(model.errors[index], INTERVAL_LEVEL) * widening(unfamiliarity)
            columns[low], columns[high] = value - reach, value + reach
    return columns | {"implausible": np.asarray(target.is_implausible(values).any(axis=1))}


def _class_columns(
    names: Sequence[str], codes: Indices, weights: Floats, chosen: str, each: str
) -> dict[str, Array]:
    """Return the verdict, its weight as the column ``chosen``, and ``each(class)`` for all."""
    return {
        "verdict": np.array([*names, ""])[codes],
        chosen: np.where(codes == NO_CLASS, np.nan, weights[np.arange(len(codes)), codes]),
        **{f"{each}({name})": weights[:, index] for index, name in enumerate(names)},
    }
