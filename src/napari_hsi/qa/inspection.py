"""A model beside a table: what it uses, and which samples do not fit it. Nothing here draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.table import LEFT_OUT, as_table, columns_of, is_left_out
from napari_hsi.core.typing import Indices
from napari_hsi.core.wording import counted
from napari_hsi.learn.dataset import sample_name
from napari_hsi.predict.model import Model
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.dense_classifiers import PartialLeastSquares, Simca
from napari_hsi.recipes.recipe import Recipe

MOST_SAMPLES = 5000
_HEADINGS = {"t2": "T² / limit", "q": "Q / limit", "residual": "residual / limit"}


def has_insight(recipe: Recipe) -> bool:
    """Say whether a recipe's model has components to show, and is quick to train."""
    method = recipe.classifier
    has_components = isinstance(method, PartialLeastSquares | Simca) or method.is_regression
    return has_components and not isinstance(method, Auto)


def left_out_samples(table: xr.DataArray) -> pd.DataFrame:
    """Return the name of each sample that the user left out, and why, by its row."""
    columns, rows = columns_of(table), np.flatnonzero(is_left_out(table))[:MOST_SAMPLES]
    named = [(sample_name(columns, row), columns[LEFT_OUT][row]) for row in rows]
    return pd.DataFrame(named, rows, ["sample", "reason"])


@dataclass(frozen=True, eq=False)
class Inspection:
    """A model and, to find outliers, its training table or any other."""

    model: Model
    table: xr.DataArray | None = None

    @property
    def has_samples(self) -> bool:
        """Whether there are samples to place among the model's components."""
        return self.table is not None and bool(self.model.latents)

    @property
    def is_one_class(self) -> bool:
        """Whether each class accepts or rejects a sample, as in SIMCA."""
        return self.model.rule.floor is not None

    @cached_property
    def rows(self) -> Indices:
        """The rows that are looked at: all, or an even spread of a large table."""
        count = len(as_table(self.table))
        return np.unique(np.linspace(0, count - 1, min(count, MOST_SAMPLES)).astype(int))

    @cached_property
    def samples(self) -> xr.DataArray:
        """Those rows."""
        return as_table(self.table).isel(sample=self.rows)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Those of the model, by the table's row, with each one's ``name`` and ``left_out``."""
        frame = self.model.diagnostics(self.samples)
        frame = frame.set_axis(self.rows[frame.index])
        frame[LEFT_OUT] = is_left_out(as_table(self.table))[frame.index]
        return frame[np.isfinite(frame["t2"])]

    @cached_property
    def outliers(self) -> pd.DataFrame:
        """The samples in use that lie beyond a limit, the furthest first, as multiples of it."""
        frame = self.diagnostics
        frame = frame[~frame[LEFT_OUT]]
        ratios = pd.DataFrame(
            {title: frame[n] / frame[f"{n}_limit"] for n, title in _HEADINGS.items() if n in frame}
        )
        beyond = frame["outlier"].to_numpy()
        if self.is_one_class:  # no class accepts it
            beyond = frame["outlier"].groupby(level=0).transform("all").to_numpy()
        frame, ratios = frame[beyond], ratios[beyond]
        columns = columns_of(as_table(self.table))
        found = {"sample": [sample_name(columns, row) for row in frame.index]}
        if len(self.model.latents) > 1:
            found["class" if self.is_one_class else "value"] = frame["target"].tolist()
        named = pd.DataFrame(found, frame.index).assign(
            **{name: cells.to_numpy() for name, cells in ratios.items()}
        )
        return named.iloc[np.argsort(-ratios.abs().max(axis=1).to_numpy(), kind="stable")]

    def outlier_sentence(self) -> str:
        """Say how many samples do not fit the model."""
        used = self.diagnostics.index[~self.diagnostics[LEFT_OUT]].nunique()
        count, among = self.outliers.index.nunique(), counted(used, "sample")
        if len(self.rows) < len(as_table(self.table)):
            among = f"a spread of {among}"
        if self.is_one_class:
            return f"The model rejects {count:,} of {among}."
        if not count:
            return f"No outlier among {among}."
        return f"{counted(count, 'outlier')} among {among}. Leave one out only for a known cause."

    def by_band(self, what: str) -> pd.DataFrame:
        """Return the "coefficients" or the "vip": a row for each band, a column for each target."""
        values = self.model.vip() if what == "vip" else self.model.coefficients()
        if values.ndim == 1:
            return values.to_pandas().to_frame(what)
        return pd.DataFrame(values.T.to_pandas()).rename_axis(columns=None)


def inspection_of(
    result: object, model: Model | None, table: xr.DataArray | None
) -> Inspection | None:
    """Return what a report of a result shows of a model, if it is of one or was given one."""
    if (model := result if isinstance(result, Model) else model) is None:
        return None
    samples = getattr(result, "samples", None)
    return Inspection(model, samples.table if table is None and samples is not None else table)
