"""A row for each object: its class or value, and how sure that is."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.blocks import compute
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.table import columns_of
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.on_tables import on_table
from napari_hsi.predict.rule import NO_CLASS
from napari_hsi.predict.scorer import Scorer
from napari_hsi.regions.objects import object_columns

if TYPE_CHECKING:
    from napari_hsi.predict.model import Model


def table_verdicts(model: "Model", table: xr.DataArray, **batch: Any) -> pd.DataFrame:
    """Return the table's columns beside each sample's verdict, probabilities and unfamiliarity."""
    frame = pd.DataFrame(columns_of(table), pd.RangeIndex(len(table)))
    unfamiliarity = on_table(model, Scorer.unfamiliarity, table, **batch)
    answers = on_table(model, Scorer.answers, table, **batch)
    if model.is_regression:
        frame["verdict"] = answers
    else:
        probabilities = on_table(model, Scorer.probabilities, table, **batch)
        frame = frame.assign(**_class_columns(model, answers, probabilities, "probability", "p"))
    frame["unfamiliarity"] = unfamiliarity
    problem = frame.pop("problem") if "problem" in frame else pd.Series("", frame.index)
    unexplained = np.isnan(unfamiliarity) & (problem.fillna("") == "")
    frame["problem"] = problem.mask(unexplained, "the spectrum is flat or has missing values")
    return frame


def cube_verdicts(
    maps: CubeMaps, prediction: Array | None = None, progress: Progress = silent
) -> pd.DataFrame:
    """Return a row for each object. A pixel model votes by share of pixels.

    ``prediction`` saves computing a pixel model's map again.
    """
    model = maps.model
    if not model.recipe.per_pixel and (table := maps.spectra(progress)) is not None:
        return table_verdicts(model, table, batch=maps.batch)
    numbers = maps.objects(progress)
    ys, xs = np.nonzero(numbers)
    owner, count = numbers[ys, xs] - 1, int(numbers.max())
    frame = pd.DataFrame(object_columns(maps.cube, np.arange(1, count + 1), owner, ys, xs))
    if prediction is None:
        prediction = compute(maps.prediction(), progress=progress, what="Classifying")
    values = prediction[ys, xs]
    if model.is_regression:
        frame["verdict"] = pd.Series(values).groupby(owner).mean()
        known = frame["verdict"].notna().to_numpy()
    else:
        votes = np.transpose(
            [np.bincount(owner[values == v], None, count) for v in model.legend.values]
        )
        known = votes.any(axis=1)
        shares = votes / np.where(known, votes.sum(axis=1), np.nan)[:, None]
        codes = np.where(known, votes.argmax(axis=1), NO_CLASS)
        frame = frame.assign(**_class_columns(model, codes, shares, "share", "share"))
    frame["problem"] = np.where(known, "", "none of its pixels could be classified")
    return frame


def _class_columns(
    model: "Model", codes: Indices, weights: Floats, chosen: str, each: str
) -> dict[str, Array]:
    """Return the verdict, its weight as the column ``chosen``, and ``each(class)`` for all."""
    names = model.legend.names
    return {
        "verdict": np.array([*names, ""])[codes],
        chosen: np.where(codes == NO_CLASS, np.nan, weights[np.arange(len(codes)), codes]),
        **{f"{each}({name})": weights[:, index] for index, name in enumerate(names)},
    }
