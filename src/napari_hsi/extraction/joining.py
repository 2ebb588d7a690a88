"""Joining tables into one, having checked that they belong together."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import inputs_of, name_of, stem_of
from napari_hsi.core.errors import DataError, WavelengthError
from napari_hsi.core.kinds import (
    LARGEST_FRACTION,
    SAME_LEVELLING,
    are_fractions,
    kind_of,
    levelling_of,
)
from napari_hsi.core.legend import Legend, class_key
from napari_hsi.core.table import WEIGHT, as_table, columns_of, is_missing, make_table, notes_of
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.extraction.naming import with_folders
from napari_hsi.extraction.record import Extraction
from napari_hsi.predict.matching import same_wavelengths
from napari_hsi.spectra.history import History, describe
from napari_hsi.spectra.plausibility import LEVEL_FACTOR, SCALE_REMEDY, Expected, doubt_about
from napari_hsi.spectra.reference_files import NO_DARK

SAME_CLASS_FACTOR = 3.5
"""Shade does not make every class this many times darker; two bits fewer make it 4."""


@checked
def join_tables(tables: Iterable[xr.DataArray]) -> xr.DataArray:
    """Join the rows of several tables, as when adding pixels to a training set.

    Classes with names are matched by name.

    Parameters
    ----------
    tables
        Tables with the same bands, kind of values and steps.

    Returns
    -------
    xarray.DataArray
        One table. A band that is bad in any table is bad in it.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> len(hsi.join_tables([table[:10], table[-5:]]))
    15
    """
    tables = [as_table(table) for table in tables]
    if not tables:
        raise DataError("There are no tables to join. Give at least one.")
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
    if WEIGHT in joined:
        joined[WEIGHT] = np.nan_to_num(joined[WEIGHT], nan=1)
    attrs.pop("source", None)
    if len({table.attrs.get("references") for table in tables}) > 1:
        attrs.pop("references")
    attrs |= _joined_records(tables)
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
    if len({levelling_of(first), levelling_of(other)} - {None}) > 1:
        raise DataError(
            f"The cameras of one table ({theirs}) were {levelling_of(other)}, but those of "
            f"another ({ours}) were {levelling_of(first)}. {SAME_LEVELLING}"
        )
    darks = [_had_dark(first), _had_dark(other)]
    if set(darks) == {True, False}:
        without, with_one = (theirs, ours) if darks[0] else (ours, theirs)
        raise DataError(
            f"{without} has no dark reference but {with_one} has one, so their reflectances "
            "differ. Put it back, or give one for all (dark= or --dark)."
        )
    if first.attrs.get("steps") != other.attrs.get("steps"):
        steps = [describe(History.of(table).steps) for table in (other, first)]
        raise DataError(f"{theirs} has been through {steps[0]}, but {ours} through {steps[1]}.")
    if (doubt := _doubt_between(first, other)) is not None:
        raise DataError(f"The values of {theirs} are unlike those of {ours}: they {doubt}")


def _had_dark(table: xr.DataArray) -> bool | None:
    """Say whether a dark was taken off; None where that is not known, or was the user's choice."""
    references = table.attrs.get("references", "")
    return False if references.endswith(NO_DARK) else ", dark: " in references or None


def _joined_records(tables: Sequence[xr.DataArray]) -> dict[str, str]:
    """Return what extraction recorded of each table, for all together."""
    failures: dict[str, str] = {}
    losses: dict[str, list[float]] = {}
    for table in tables:
        failures |= json.loads(table.attrs.get("failures", "{}"))
        for name, counts in json.loads(table.attrs.get("mask_loss", "{}")).items():
            losses[name] = np.add(losses.get(name, 0), counts).tolist()
    attrs = {key: json.dumps(v) for key, v in [("failures", failures), ("mask_loss", losses)] if v}
    records = [record for record in map(Extraction.of, tables) if record is not None]
    if any(record.fitting_mask is None for record in records):
        attrs |= replace(records[0], fitting_mask=None).attrs()
    return attrs


def _name(table: xr.DataArray) -> str:
    if "cube" in table.coords and len(table):
        return str(table["cube"].values[0])
    return name_of(table, "a table")


def _doubt_between(first: xr.DataArray, other: xr.DataArray) -> str | None:
    """Compare the tables class by class: brightness alone cannot tell a scale from a dark class."""
    bands = np.flatnonzero(Axis.of(first).good & Axis.of(other).good)
    ours, theirs = (_sample_by_class(table, bands) for table in (first, other))
    as_measured = all(step.keeps_kind for step in History.of(first).steps)
    if not ours or not theirs or kind_of(first) == kind_of(other) == "counts":
        return None
    if shared := ours.keys() & theirs.keys() - {""}:
        ratios = [_level(theirs[name]) / _level(ours[name]) for name in shared]
        least = SAME_CLASS_FACTOR if len(shared) > 1 and as_measured else LEVEL_FACTOR
        if min(ratios) > least or max(ratios) < 1 / least:
            return (
                f"are {np.median(ratios):.2g} times as large in the same classes. Check its "
                f"references. {SCALE_REMEDY}"
            )
    ours_all, theirs_all = (np.concatenate([*found.values()]) for found in (ours, theirs))
    expected = Expected.like(ours_all, as_measured=as_measured)
    if expected is None or min(_level(ours_all), _level(theirs_all)) > 1:
        return None
    if as_measured and are_fractions(ours_all):
        expected = replace(expected, level=(expected.level[0], max(expected.level[1], 0.1)))
    elif not as_measured and max(_level(ours_all), _level(theirs_all)) < LARGEST_FRACTION:
        return None
    same_kind = kind_of(first) is not None and kind_of(first) == kind_of(other)
    examples = None if same_kind else expected.examples
    return doubt_about(theirs_all, replace(expected, examples=examples, may_be_dark=True))


def _sample_by_class(table: xr.DataArray, bands: Indices) -> dict[str, Floats]:
    """Return some complete spectra of each class, by its name."""
    rows = slice(None, None, len(table) // 256 + 1)
    spectra, labels = np.asarray(table.data[rows])[:, bands], columns_of(table).get("label")
    usable = np.isfinite(spectra).all(axis=1) & spectra.any(axis=1)
    names = np.full(len(spectra), "") if labels is None else labels[rows]
    known = {} if (legend := Legend.of(table)) is None else legend.name_of
    distinct = pd.unique(names[usable & ~is_missing(names)]).tolist()
    if not distinct or len(distinct) > 64 or names.dtype.kind == "f":
        return {"": spectra[usable]} if usable.any() else {}
    return {class_key(known.get(n, n)): spectra[usable & (names == n)] for n in distinct}


def _level(spectra: Floats) -> float:
    return float(np.median(np.abs(spectra).mean(axis=1)))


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
    camera = next((axis.camera for axis in axes if axis.camera is not None), None)
    return replace(axes[0], good=np.all([axis.good for axis in axes], axis=0), camera=camera)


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
    unnamed = {
        value
        for own, legend in numbered
        for value in _values_in([own])
        if legend is None or legend.name_of.get(value, str(value)) == str(value)
    }
    classes = _Classes(_values_in([own for own, _ in numbered]), unnamed)
    # Numbered classes go first, so that they keep their values wherever they can.
    for own, legend in [*numbered, *texts]:
        codes, distinct = pd.factorize(own["label"])
        values = [classes.value_of(label, legend) for label in distinct.tolist()]
        own["label"] = np.array([*values, np.nan] if (codes < 0).any() else values)[codes]
    used = sorted(_values_in([own for own, _ in labelled]))
    joint = Legend.make(used, classes.names, classes.colors)
    marked = {class_key(one.name_of[v]) for _, one in numbered if one for v in one.background}
    return joint.with_background([v for v in used if class_key(joint.name_of[v]) in marked])


def _values_in(columns: list[dict[str, Any]]) -> set[int]:
    return {int(value) for own in columns for value in pd.unique(own["label"]) if pd.notna(value)}


@dataclass
class _Classes:
    """The named classes that have been met so far."""

    taken: set[int]
    unnamed: set[int]
    """The values that are their own names."""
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
        # Class 0 and long numbers have a value that another table may use for a class of its own.
        if value is None or value in self.names or (name.isdigit() and value in self.unnamed):
            value = max([0, *self.taken, *self.names]) + 1
        self.names[value] = name
        if color is not None and color not in self.colors.values():
            self.colors[value] = color
        return value
