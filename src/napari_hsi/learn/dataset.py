"""The rows of a table that can be learned from, with their labels encoded."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.axis import Axis, dead_bands
from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import Legend
from napari_hsi.core.table import (
    LEFT_OUT,
    WEIGHT,
    as_table,
    columns_of,
    is_missing,
    label_columns,
    notes_of,
)
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.core.wording import counted, listed
from napari_hsi.extraction.record import Extraction
from napari_hsi.io.tables.columns import name_columns
from napari_hsi.learn.specimens import with_specimens_as_groups
from napari_hsi.predict.target import Classes, Target, Values
from napari_hsi.spectra.history import History
from napari_hsi.spectra.transform import transform_rows

ONLY_CLASS = "genuine"
MOST_WHOLE_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of a table. Taking a subset copies no spectra."""

    table: xr.DataArray
    rows: Indices
    targets: Array
    """For each row, its class's index or its measured value."""
    target: Target
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, table: xr.DataArray, *, regression: bool = False, one_class: bool = False
    ) -> "Dataset":
        """Return the samples to train on. ``notes`` names the rows that cannot be used."""
        table = as_table(table)
        if one_class and "label" not in table.coords:
            table = table.assign_coords(label=("sample", np.full(len(table), ONLY_CLASS, object)))
        table, rows, notes = usable_rows(table)
        columns = {name: table[name].values[rows] for name in label_columns(table)}
        if regression:
            values, y = Values.encode(columns)
            for part, own, known in values.parts(y):
                if len(distinct := np.unique(own[known])) < 2:
                    every = (
                        f"Every {part.names[0]} is {distinct[0]:g}"
                        if len(distinct)
                        else f"No row has {part.names[0]}"
                    )
                    raise DataError(f"{every}, so there is nothing to predict.")
            return cls(table, rows, y, values, notes)
        if len(columns) > 1:
            raise DataError(
                f"Several labels ({listed(columns)}) must be measured values. Use the recipe "
                "auto, pls or svr, or name one column of classes."
            )
        classes, codes = Classes.encode(table["label"].values[rows], Legend.of(table))
        if classes.n_outputs < 2 and not one_class:
            raise DataError(
                f"There is only one class ({classes.describe()}); training needs at least two "
                "classes. To accept or reject samples of one class, use the recipe simca."
            )
        return cls(table, rows, codes, classes, (*notes, *_numbers_as_classes(table, classes)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Indices | Flags) -> "Dataset":
        """Return some of the samples. The list of classes stays whole."""
        return replace(self, rows=self.rows[which], targets=self.targets[which])

    @property
    def parts(self) -> list["Dataset"]:
        """The samples of each measured value, without its gaps; for classes, these samples."""
        parts = self.target.parts(self.targets)
        return [replace(self, targets=y, target=target)[known] for target, y, known in parts]

    @property
    def legend(self) -> Legend:
        """The classes, if there are any."""
        return self.target.legend

    @property
    def class_indices(self) -> Indices:
        """Each sample's class. Measured values all count as one."""
        return self.target.class_indices(self.targets)

    @property
    def extraction(self) -> Extraction:
        """How the rows were taken from cubes. The record is empty if they were not."""
        return Extraction.of(self.table) or Extraction()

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
        rank = pd.Series(order).groupby(self.class_indices[order]).cumcount().to_numpy()
        order = order[np.argsort(rank, kind="stable")]
        chosen = self[np.sort(order[:count])]
        return replace(chosen, table=chosen.table.drop_vars(WEIGHT, errors="ignore"))

    def subsample(self, count: int, seed: int) -> "Dataset":
        """Return about ``count`` seeded random samples, with the classes in their proportions."""
        if len(self) <= count:
            return self
        chosen = np.random.default_rng(seed).choice(len(self), count, replace=False)
        firsts = np.unique(self.class_indices, return_index=True)[1]
        return self[np.union1d(chosen, firsts)]

    def mixed_sample(self, count: int, even: int, seed: int) -> "Dataset":
        """Return about ``count`` samples: ``even`` over the classes, the rest in proportion."""
        if len(self) <= count:
            return self
        parts = self.balanced_sample(even, seed), self.subsample(count - even, seed + 1)
        return self[np.isin(self.rows, np.union1d(*(part.rows for part in parts)))]

    def capped(self, count: int | None, seed: int) -> "Dataset":
        """Return about ``count`` samples. Rare classes keep more, and weights make up for it."""
        if count is None or len(self) <= count:
            return self
        kept = self.mixed_sample(count, count // 4, seed)
        weights = np.ones(len(self.table))
        totals = np.bincount(self.class_indices, self.weights)
        weights[kept.rows] = (totals / np.bincount(kept.class_indices).clip(1))[kept.class_indices]
        return replace(kept, table=self.table.assign_coords({WEIGHT: ("sample", weights)}))


def holds_measured_values(table: xr.DataArray) -> bool:
    """Say whether the labels are too many different numbers, or too fine, to be classes."""
    if "label" not in table.coords or Legend.of(table) is not None:
        return False
    labels = table["label"].values
    if len(label_columns(table)) > 1:
        return True
    distinct = pd.Series(pd.unique(labels[~is_missing(labels)]))
    numbers = pd.to_numeric(distinct, errors="coerce").dropna()
    if len(numbers) < max(0.8 * len(distinct), 3) or (
        labels.dtype.kind not in "iuf" and len(numbers) <= MOST_WHOLE_CLASSES
    ):
        return False
    if (numbers % 1).any():
        return len(numbers) > 4
    # Numbered classes each have their samples, but rounded values thin out towards their ends.
    counts = pd.Series(labels).value_counts()
    return len(numbers) > MOST_WHOLE_CLASSES and (counts.mean() < 4 or (counts <= 2).mean() > 0.1)


def _numbers_as_classes(table: xr.DataArray, classes: Classes) -> list[str]:
    """Say so, unless the numbers merely count a few classes or have names."""
    numbers, count = classes.classes, classes.n_outputs
    if numbers.dtype.kind not in "iuf" or Legend.of(table) is not None or "region" in table.coords:
        return []
    if count < 3 or (count < 5 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()):
        return []
    return [
        f"The labels are numbers, and were taken for {count} classes. If they are a measured "
        "value, use the recipe auto-regression or pls."
    ]


def usable_rows(table: xr.DataArray) -> tuple[xr.DataArray, Indices, tuple[str, ...]]:
    """Return the table in memory, its rows with a label and a spectrum, and notes on the others."""
    table = as_table(table)
    table = table.compute() if table.chunks else table
    if "label" not in columns_of(table):
        raise DataError(
            "The table has no labels. Name their column (label= or --label); "
            f"its columns are: {', '.join(columns_of(table)) or 'none'}."
        )
    table, problems = _spectrum_problems(with_specimens_as_groups(table))
    unlabelled = np.all([is_missing(table[name].values) for name in label_columns(table)], axis=0)
    problems["no label"] = unlabelled & ~np.any(list(problems.values()), axis=0)
    notes = [*notes_of(table)]
    notes += [_left_out(table, rows, why) for why, rows in problems.items() if rows.any()]
    unusable = np.any(list(problems.values()), axis=0)
    if LEFT_OUT in table.coords:
        reasons = table[LEFT_OUT].values
        for reason in pd.unique(reasons[~is_missing(reasons)]):
            notes.append(_left_out(table, reasons == reason, f"“{reason}”"))
        unusable |= ~is_missing(reasons)
    rows = np.flatnonzero(~unusable)
    if not len(rows):
        raise DataError(f"No row of the table can be used. {' '.join(notes)}")
    return table, rows, tuple(notes)


def sample_name(columns: dict[str, Array], row: int) -> str:
    """Name a row as its user knows it: by cube and object or pixel, or by number and name."""
    known = {key: values[row] for key, values in columns.items() if not is_missing(values[[row]])}
    if "cube" not in known:
        # Replicates may share a name, so the number stays.
        names = name_columns(known)
        return f"row {row + 1} ({names[0]})" if names else f"row {row + 1}"
    if "name" in known or known.get("object"):
        return f"{known['cube']}, " + str(known.get("name", f"object {known.get('object')}"))
    if "object" not in known and {"y", "x"} <= known.keys():
        return f"{known['cube']} at y {known['y']}, x {known['x']}"
    return str(known["cube"])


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
        problem = columns["problem"][row] if "problem" in columns else ""
        return sample_name(columns, row) + (f" ({problem})" if problem else "")

    if {"cube", "y", "x"} <= columns.keys() and not {"object", "name"} & columns.keys():
        # A cube that could not be read has one row, with no place.
        are_pixels = ~is_missing(columns["y"][indices]) & is_missing(
            columns.get("problem", np.full(len(rows), ""))[indices]
        )
        pixels, indices = Counter(columns["cube"][indices[are_pixels]]), indices[~are_pixels]
    else:
        pixels = Counter()
    names = [f"{counted(count, 'pixel')} of {cube}" for cube, count in pixels.items()]
    total, names = len(names) + len(indices), [*names, *map(name, indices[:10])]
    more = f" and {total - 10:,} more" if total > 10 else ""
    return f"Left out for {why}: {'; '.join(names[:10])}{more}."
