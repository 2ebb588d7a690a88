"""Joining tables into one, having checked that they belong together."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import inputs_of, kind_of, name_of, stem_of
from napari_hsi.core.errors import DataError, WavelengthError
from napari_hsi.core.legend import Legend, class_key
from napari_hsi.core.table import as_table, columns_of, make_table
from napari_hsi.core.typing import Array, Indices
from napari_hsi.learn.extraction.naming import with_folders
from napari_hsi.learn.samples import notes_of
from napari_hsi.predict.matching import LEVEL_FACTOR, same_wavelengths
from napari_hsi.spectra.history import History, describe

LARGEST_FRACTION = 2
"""Not even glare is this bright in reflectance from 0 to 1."""


def join_tables(tables: Sequence[xr.DataArray]) -> xr.DataArray:
    """Return the rows of all the tables, as when adding pixels to a training set.

    Classes with names are matched by name. A band that is bad in any table is bad in the result.
    """
    tables = [as_table(table) for table in tables]
    for table in tables[1:]:
        check_alike(tables[0], table)
    return join_alike(tables)


def join_alike(tables: Sequence[xr.DataArray]) -> xr.DataArray:
    """Join tables that have passed ``check_alike``."""
    axis = _common_axis([Axis.of(table) for table in tables])
    histories = [History.of(table) for table in tables]
    history = replace(
        histories[0], original_axis=_common_axis([h.original_axis for h in histories])
    )
    columns = [columns_of(table) for table in tables]
    _tell_cubes_apart(columns)
    if any("group" in own for own in columns):
        # A table of one cube has no groups yet; among others, that cube is its group.
        columns = [{"group": own["cube"]} | own if "cube" in own else own for own in columns]
    attrs = {key: value for table in reversed(tables) for key, value in table.attrs.items()}
    if (legend := _reconcile_labels(tables, columns)) is not None:
        attrs["legend"] = legend.to_json()
    names, sizes = dict.fromkeys(name for own in columns for name in own), list(map(len, tables))
    joined = {name: _join_column([own.get(name) for own in columns], sizes) for name in names}
    attrs.pop("source", None)
    attrs |= history.attrs() | {
        "inputs": json.dumps(list(dict.fromkeys(p for table in tables for p in inputs_of(table)))),
        "notes": json.dumps(list(dict.fromkeys(n for table in tables for n in notes_of(table)))),
    }
    values = tables[0].values if len(tables) == 1 else np.concatenate([t.values for t in tables])
    return make_table(values, axis, joined, attrs)


def check_alike(first: xr.DataArray, other: xr.DataArray) -> None:
    """Refuse a table whose spectra cannot be compared with the first one's."""
    ours, theirs = _name(first), _name(other)
    if not same_wavelengths(Axis.of(first), Axis.of(other)):
        raise WavelengthError(
            f"{theirs} has other wavelengths ({Axis.of(other)}) than {ours} ({Axis.of(first)}). "
            "Resample one to the other."
        )
    if len({kind_of(first), kind_of(other)} - {None}) > 1:
        raise DataError(
            f"{theirs} holds {kind_of(other)} but {ours} holds {kind_of(first)}. "
            "Are references missing?"
        )
    if first.attrs.get("steps") != other.attrs.get("steps"):
        steps = [describe(History.of(table).steps) for table in (other, first)]
        raise DataError(f"{theirs} has been through {steps[0]}, but {ours} through {steps[1]}.")
    if _scales_differ(first, other):
        raise DataError(
            f"{theirs} has values of about {_level(other):.3g} but {ours} of {_level(first):.3g}. "
            "Are they counts, percent or fractions? Open or extract each with its own scale "
            "(scale= or --scale; 100 for percent)."
        )


def _name(table: xr.DataArray) -> str:
    if "cube" in table.coords and len(table):
        return str(table["cube"].values[0])
    return name_of(table, "a table")


def _scales_differ(*tables: xr.DataArray) -> bool:
    """A dark class and a bright one can be as far apart as two scales, so more must tell."""
    low, high = sorted(map(_level, tables))
    if not low or high < max(LEVEL_FACTOR * low, LARGEST_FRACTION):
        return False
    ours, theirs = (set(pd.unique(t["label"].values)) if "label" in t.coords else 0 for t in tables)
    same_classes = bool(ours) and ours == theirs
    return (low < 1 or same_classes) and any(kind_of(table) != "counts" for table in tables)


def _level(table: xr.DataArray) -> float:
    """Return the mean size of a typical spectrum, or 0 if none has values."""
    rows = np.asarray(table.data[:: len(table) // 256 + 1])[:, Axis.of(table).good]
    levels = np.abs(np.nan_to_num(rows, posinf=0, neginf=0)).sum(axis=1) / max(rows.shape[1], 1)
    return float(np.median(levels[levels > 0])) if levels.any() else 0.0


def _tell_cubes_apart(columns: list[dict[str, Any]]) -> None:
    """Rename cubes in place, so that each has one name of its own, whichever table it is in."""
    known = [own for own in columns if len(columns) > 1 and "cube" in own and "file" in own]
    runs = [_runs(own["cube"], own["file"]) for own in known]
    found = dict.fromkeys(pair for pairs, _ in runs for pair in pairs if _is_named_by_file(*pair))
    names = with_folders([name for name, _ in found], [file for _, file in found])
    longer = {pair: name for pair, name in zip(found, names, strict=True) if name != pair[0]}
    for own, (pairs, lengths) in zip(known, runs, strict=True):
        if not longer.keys().isdisjoint(pairs):
            renamed = np.repeat(np.array([longer.get(p, p[0]) for p in pairs], object), lengths)
            if "group" in own and np.array_equal(own["group"], own["cube"]):
                own["group"] = renamed
            own["cube"] = renamed


def _runs(names: Array, files: Array) -> tuple[list[tuple[Any, Any]], Indices]:
    """Return the name and file of each run of rows that share them, and the runs' lengths."""
    starts = np.flatnonzero(np.append(True, (names[1:] != names[:-1]) | (files[1:] != files[:-1])))
    return list(zip(names[starts], files[starts], strict=True)), np.diff(starts, append=len(names))


def _is_named_by_file(name: Any, file: Any) -> bool:
    """A user's own columns of these names are left as they are."""
    texts = isinstance(name, str) and isinstance(file, str) and bool(file)
    return texts and name.rpartition("/")[2].startswith(stem_of(file))


def _common_axis(axes: list[Axis]) -> Axis:
    return replace(axes[0], good=np.all([axis.good for axis in axes], axis=0))


def _join_column(parts: list[Array | None], sizes: list[int]) -> Array:
    known = [part for part in parts if part is not None]
    if all(part.dtype.kind in "biuf" for part in known):
        pairs = zip(parts, sizes, strict=True)
        return np.concatenate([np.full(size, np.nan) if p is None else p for p, size in pairs])
    # Objects, since fixed-width text would cost a pixel table more than its spectra do.
    return np.concatenate([_as_text(part, size) for part, size in zip(parts, sizes, strict=True)])


def _as_text(part: Array | None, size: int) -> Array:
    if part is None:
        return np.full(size, "", object)
    codes, distinct = pd.factorize(part)
    return np.array([*map(str, distinct), ""], object)[codes]


def _reconcile_labels(
    tables: Sequence[xr.DataArray], columns: list[dict[str, Any]]
) -> Legend | None:
    """Renumber labels in place so that one name has one value. Returns the joint legend."""
    if not any(map(Legend.of, tables)):
        return None
    labelled = [
        (own, Legend.of(t)) for own, t in zip(columns, tables, strict=True) if "label" in own
    ]
    numbered = [(own, legend) for own, legend in labelled if own["label"].dtype.kind not in "OUT"]
    texts = [(own, None) for own, _ in labelled if own["label"].dtype.kind in "OUT"]
    classes = _Classes(_values_in([own for own, _ in numbered]))
    # Numbered classes go first, so that they keep their values wherever they can.
    for own, legend in [*numbered, *texts]:
        codes, distinct = pd.factorize(own["label"])
        values = [classes.value_of(label, legend) for label in distinct.tolist()]
        own["label"] = np.array([*values, np.nan] if (codes < 0).any() else values)[codes]
    return Legend.make(
        sorted(_values_in([own for own, _ in labelled])), classes.names, classes.colors
    )


def _values_in(columns: list[dict[str, Any]]) -> set[int]:
    return {int(value) for own in columns for value in pd.unique(own["label"]) if pd.notna(value)}


@dataclass
class _Classes:
    """The named classes that have been met so far."""

    taken: set[int]
    names: dict[int, str] = field(default_factory=dict)
    colors: dict[int, str] = field(default_factory=dict)

    def value_of(self, label: Any, legend: Legend | None) -> float:
        """Return the joint value of a label, which is a name or a value in ``legend``."""
        if isinstance(label, str):
            return self._named(label, None, None) if label else np.nan
        value = int(label)
        if legend is None or legend.name_of.get(value, str(value)) == str(value):
            return value
        return self._named(legend.name_of[value], value, legend.color_of[value])

    def _named(self, name: str, value: int | None, color: str | None) -> int:
        for known, known_name in self.names.items():
            if class_key(known_name) == class_key(name):
                return known
        if value is None or value in self.names:
            value = max([0, *self.taken, *self.names]) + 1
        self.names[value] = name
        if color is not None and color not in self.colors.values():
            self.colors[value] = color
        return value
