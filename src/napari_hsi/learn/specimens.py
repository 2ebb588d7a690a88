"""The plant or fruit that several scans show, which validation must hold out whole."""

import re
from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.legend import class_key
from napari_hsi.core.table import (
    OWN_COLUMNS,
    REPLICATE_COLUMN,
    SPECIMEN_COLUMN,
    columns_of,
    is_missing,
)
from napari_hsi.core.typing import Array

TIME_COLUMN = re.compile(r"(day|date|time|week|hour|dpi|dai|das|dap|hpi)s?([ _.-].*)?")
FEWEST_FOR_VALUES = 5
VISITS = 1.5
"""A specimen that recurs is scanned at least this often on average."""
MOST_FIELDS = 10
_VIEW_COLUMN = re.compile(r"(side|view|angle|position)s?")
_IDLE = re.compile(r"(?<!\d)[\s_-]+(?=\w)(?<!^-)|(?<=\d)[\s_-]+(?!\d)|(?<![\d.,])0+(?=\d)")
"""Separators that do not part two numbers, and leading zeros."""


def with_specimens_as_groups(table: xr.DataArray) -> xr.DataArray:
    """Where no groups were given, make what names each scan's specimen the group.

    That is a column named like one, or else one whose values each keep to one label while every
    class has several. Of several, the one with the fewest values is the safest. Failing that, it
    is what the scans of several days have in common. Spellings of one name are one group.
    """
    columns = columns_of(table)
    if "group" in columns and not np.array_equal(columns["group"], columns.get("cube", ())):
        groups = in_one_spelling(columns["group"])
        return (
            table if groups is columns["group"] else table.assign_coords(group=("sample", groups))
        )
    candidates = {name: values for name, values in columns.items() if name not in OWN_COLUMNS}
    if not candidates or "grouped_by" in table.attrs:
        return table
    scans, labels = columns.get("cube"), columns["label"]
    scan_of = np.arange(len(table)) if scans is None else pd.factorize(scans)[0]
    found = _one_column(candidates, scan_of, labels, named_only=scans is None)
    found = found or _one_column(_folders(scans), scan_of, labels, named_only=False)
    found = found or _common_fields(candidates, scan_of, labels, named_only=scans is None)
    if found is None:
        return table
    name, values = found
    # A scan that the column leaves out is a specimen of its own.
    own = np.char.add("scan ", scan_of.astype(str)) if is_missing(values).any() else ""
    groups = np.where(is_missing(values), own, values.astype(object))
    return table.assign_coords(group=("sample", groups)).assign_attrs(grouped_by=name)


def in_one_spelling(names: Array) -> Array:
    """Give Plant 7, plant7 and plant_07 their first spelling. Names without such twins stay."""
    if names.dtype.kind not in "OUT":
        return names
    codes, distinct = pd.factorize(names, use_na_sentinel=False)
    first: dict[object, object] = {}
    spelled = [first.setdefault(specimen_key(name), name) for name in distinct]
    return names if len(first) == len(distinct) else np.array(spelled, object)[codes]


def specimen_key(name: object) -> object:
    """Return what the spellings of one specimen's name share."""
    return _IDLE.sub("", class_key(name)) if isinstance(name, str) else name


def _one_column(
    columns: dict[str, Array], scan_of: Array, labels: Array, *, named_only: bool
) -> tuple[str, Array] | None:
    found = {}
    for name, values in columns.items():
        named = SPECIMEN_COLUMN.fullmatch(name.strip()) is not None
        if not named and (named_only or TIME_COLUMN.fullmatch(name.casefold())):
            continue
        spelled = in_one_spelling(values)
        codes = _shared_by_scans(spelled, scan_of)
        if codes is not None and _can_be_held_out(codes, spelled, labels, named):
            found[name] = (not named, codes.max()), spelled
    best = min(found, key=lambda name: found[name][0], default=None)
    return None if best is None else (best, found[best][1])


def _common_fields(
    columns: dict[str, Array], scan_of: Array, labels: Array, *, named_only: bool
) -> tuple[str, Array] | None:
    """Find the fields that name each scan along with its day or side, as treatment and rep do."""
    occasions = [
        name
        for name in columns
        if TIME_COLUMN.fullmatch(name.casefold()) or _VIEW_COLUMN.fullmatch(name.casefold())
    ]
    replicates = [name for name in columns if REPLICATE_COLUMN.fullmatch(name.strip())]
    if not occasions or (named_only and not replicates):
        return None
    firsts = np.unique(scan_of, return_index=True)[1]
    of_scans = {name: in_one_spelling(values[firsts]) for name, values in columns.items()}
    codes = {name: pd.factorize(values)[0] + 1 for name, values in of_scans.items()}

    def count(names: Iterable[str]) -> int:
        joint = np.zeros(len(firsts), int)
        for name in names:
            joint = pd.factorize(joint * (len(firsts) + 1) + codes[name])[0]
        return int(joint.max()) + 1

    fields = [
        name
        for name, values in columns.items()
        if name not in occasions
        and 1 < count([name]) <= len(firsts) / VISITS
        and np.array_equal(values[firsts][scan_of], values)
        and codes[name].all()
    ][:MOST_FIELDS]
    fitting = [
        names
        for size in (1, 2, 3)
        for names in combinations(fields, size)
        if (not named_only or set(names) & set(replicates))
        and count([*names, *occasions]) >= max(0.95 * len(firsts), VISITS * count(names))
    ]
    # A score that changes from day to day would part a plant's scans, and so give more groups.
    fitting = fitting or [(name,) for name in replicates if name in fields]
    if (best := min(fitting, key=count, default=None)) is None:
        return None
    parts = zip(*(of_scans[name] for name in best), strict=True)
    names = np.array([" / ".join(map(str, own)) for own in parts], object)[scan_of]
    held = _can_be_held_out(pd.factorize(names)[0], names, labels, named=True)
    return (" and ".join(best), names) if held else None


def _folders(scans: Array | None) -> dict[str, Array]:
    """Scans of one name are told apart by their folders, which may be their plants."""
    if scans is None:
        return {}
    codes, names = pd.factorize(scans, use_na_sentinel=False)
    folders = np.array([str(name).rpartition("/")[0] for name in names], object)
    return {"folder": folders[codes]} if folders.all() else {}


def _shared_by_scans(values: Array, scan_of: Array) -> Array | None:
    """Return a code for each row, if each scan has one value and many scans share theirs."""
    missing = is_missing(values)
    codes = pd.factorize(values)[0]
    codes = np.where(missing, codes.max() + 1 + scan_of, codes)
    of_scan = np.zeros(scan_of.max() + 1, int)
    of_scan[scan_of] = codes
    if not np.array_equal(of_scan[scan_of], codes):
        return None
    sizes = np.bincount(of_scan)
    shared = sizes[sizes > 1].sum() >= len(of_scan) / 4
    return pd.factorize(codes)[0] if shared and np.count_nonzero(sizes) > 1 else None


def _numbers(values: Array) -> Array:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(float)[codes]


def _can_be_held_out(codes: Array, values: Array, labels: Array, named: bool) -> bool:
    known = ~is_missing(labels)
    if not known.any():
        return False
    classes = pd.factorize(labels[known])[0]
    pairs = np.unique(codes[known] * (classes.max() + 1) + classes)
    specimens_of_class = np.bincount(pairs % (classes.max() + 1))
    one_label_each = len(pairs) == len(np.unique(codes[known]))
    if (
        len(specimens_of_class) >= FEWEST_FOR_VALUES
        and not np.isnan(numbers := _numbers(labels[known])).any()
        and np.median(specimens_of_class) < 2
    ):
        # Measured values: each specimen has its own. The column that gave them is no specimen.
        copied = np.array_equal(_numbers(values[known]), numbers)
        return named or (one_label_each and not copied)
    if named:
        return bool(np.count_nonzero(specimens_of_class > 1) > 1)
    return one_label_each and bool((specimens_of_class > 1).all())
