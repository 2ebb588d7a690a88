"""The rows of a table that can be learned from, with their labels as class codes."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.axis import Axis, dead_bands
from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import MAX_CLASS_VALUE, Legend
from napari_hsi.core.table import WEIGHT, as_table, columns_of, is_missing, notes_of
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.learn.specimens import with_specimens_as_groups
from napari_hsi.spectra.history import History
from napari_hsi.spectra.transform import transform_rows

MAX_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of a table. Taking a subset copies no spectra."""

    table: xr.DataArray
    rows: Indices
    targets: Array
    """For each row, its index in ``classes``, or its measured value."""
    classes: Array
    legend: Legend
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: xr.DataArray, *, regression: bool = False) -> "Dataset":
        """Keep the rows that have a label and a usable spectrum; ``notes`` names the others."""
        table = as_table(table)
        table = table.compute() if table.chunks else table
        if "label" not in columns_of(table):
            raise DataError(
                "The table has no labels. Name their column (label= or --label); "
                f"its columns are: {', '.join(columns_of(table)) or 'none'}."
            )
        table = with_specimens_as_groups(table)
        labels = table["label"].values
        table, problems = _spectrum_problems(table)
        problems["no label"] = is_missing(labels) & ~np.any(list(problems.values()), axis=0)
        notes = [*notes_of(table)]
        notes += [_left_out(table, rows, why) for why, rows in problems.items() if rows.any()]
        rows = np.flatnonzero(~np.any(list(problems.values()), axis=0))
        if not len(rows):
            raise DataError(f"No row of the table can be used. {' '.join(notes)}")
        if regression:
            return cls(
                table, rows, _values(labels[rows]), np.array([]), Legend.make([]), tuple(notes)
            )
        classes, codes = _classes(labels[rows])
        return cls(table, rows, codes, classes, _legend(classes, Legend.of(table)), tuple(notes))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Indices | Flags) -> "Dataset":
        """Return some of the samples. The list of classes stays whole."""
        return replace(self, rows=self.rows[which], targets=self.targets[which])

    @property
    def is_regression(self) -> bool:
        """Whether the targets are measured values."""
        return not len(self.classes)

    @cached_property
    def history(self) -> History:
        """The steps that the spectra have been through."""
        return History.of(self.table)

    @property
    def weights(self) -> Floats | None:
        """How many labelled pixels each sample stands for, if they are a sample of those."""
        if (column := self.column(WEIGHT)) is None:
            return None
        weights = pd.to_numeric(pd.Series(column), errors="coerce").fillna(1).to_numpy(float)
        if not ((weights > 0) & (weights < np.inf)).all():
            raise DataError(f"The column {WEIGHT} must hold numbers above 0.")
        return weights

    def column(self, name: str) -> Array | None:
        """Return these rows of a column, or None if the table lacks it."""
        values = columns_of(self.table).get(name)
        return None if values is None else values[self.rows]

    def to_table(self) -> xr.DataArray:
        """Return a copy of these rows as a table."""
        return self.table.isel(sample=self.rows)

    def balanced_sample(self, count: int, seed: int) -> "Dataset":
        """Return about ``count`` seeded random samples, spread evenly over the classes.

        The classes then count alike, so the samples have no weights.
        """
        if len(self) <= count:
            return self
        order = np.random.default_rng(seed).permutation(len(self))
        if not self.is_regression:
            rank = pd.Series(order).groupby(self.targets[order]).cumcount().to_numpy()
            order = order[np.argsort(rank, kind="stable")]
        chosen = self[np.sort(order[:count])]
        return replace(chosen, table=chosen.table.drop_vars(WEIGHT, errors="ignore"))

    def subsample(self, count: int, seed: int) -> "Dataset":
        """Return about ``count`` seeded random samples, with the classes in their proportions."""
        if len(self) <= count:
            return self
        chosen = np.random.default_rng(seed).choice(len(self), count, replace=False)
        firsts: Any = [] if self.is_regression else np.unique(self.targets, return_index=True)[1]
        return self[np.union1d(chosen, firsts).astype(int)]


def _spectrum_problems(table: xr.DataArray) -> tuple[xr.DataArray, dict[str, Flags]]:
    """Return the table with its mostly empty bands marked bad, and the rows that are unusable."""
    axis, values = Axis.of(table), table.values
    if not axis.good.any():
        raise DataError("Every band of the table is marked as bad.")
    spans = transform_rows(_span, values, axis.good_bands)
    if np.isnan(spans).any() and not History.of(table).steps:
        sample = values[:: max(len(values) // 20_000, 1)][:, axis.good_bands]
        dead = axis.good_bands[dead_bands(~np.isfinite(sample))]
        if 0 < len(dead) < axis.good.sum():
            good = axis.good & ~np.isin(np.arange(len(axis)), dead)
            note = f"{len(dead)} bands with many missing values are not used."
            table = table.assign_coords(good_band=("wavelength", good))
            table = table.assign_attrs(notes=json.dumps([*notes_of(table), note]))
            spans = transform_rows(_span, values, np.flatnonzero(good))
    flat = (spans == 0) & (axis.good.sum() > 3)
    return table, {"missing values": np.isnan(spans), "a flat spectrum": flat}


def _span(rows: Floats) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):
        change = rows - rows[:, :1]
        total = np.einsum("ij,ij->i", change, change)
    return np.where(np.isfinite(total), total, np.nan)


def _left_out(table: xr.DataArray, rows: Flags, why: str) -> str:
    indices, columns = np.flatnonzero(rows), columns_of(table)

    def name(row: int) -> str:
        known = [str(columns[key][row]) for key in ("cube", "problem") if key in columns]
        return f"row {row + 1}" + (f" ({': '.join(filter(None, known))})" if any(known) else "")

    more = f" and {len(indices) - 10:,} more" if len(indices) > 10 else ""
    return f"Left out for {why}: {', '.join(map(name, indices[:10]))}{more}."


def _values(labels: Array) -> Floats:
    values = pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(float)
    if not np.isfinite(values).all():
        wrong = labels[~np.isfinite(values)][0]
        raise DataError(f"Regression needs numbers as labels, but one is {str(wrong)!r}.")
    if values.min() == values.max():
        raise DataError(f"Every label is {values[0]:g}, so there is nothing to predict.")
    return values


def _classes(labels: Array) -> tuple[Array, Indices]:
    if labels.dtype.kind in "OT":
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and (labels == labels.round()).all():
        labels = labels.astype(int)
    codes, classes = pd.factorize(labels, sort=True)
    classes = np.array(classes.tolist())
    if len(classes) > MAX_CLASSES or (labels.dtype.kind == "f" and len(classes) > 20):
        raise DataError(
            f"The labels have {len(classes):,} different values. For a measured value, "
            "use the preset auto-regression, or the pls or svr classifier."
        )
    if len(classes) < 2:
        raise DataError(
            f"There is only one class ({classes[0]}); training needs at least two classes."
        )
    return classes, codes


def _legend(classes: Array, given: Legend | None) -> Legend:
    """Positive integer labels keep their values in a map; any others are numbered from 1."""
    if classes.dtype.kind == "i" and classes.min() > 0 and classes.max() <= MAX_CLASS_VALUE:
        return Legend.make(classes, like=given)
    return Legend.make(range(1, len(classes) + 1), dict(enumerate(map(str, classes), start=1)))
