"""The plant or fruit that several scans show, which validation must hold out whole."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.table import OWN_COLUMNS, columns_of, is_missing
from napari_hsi.core.typing import Array

_SPECIMEN = re.compile(
    r"(plant|fruit|leaf|tree|vine|pot|plot|spear|seed|kernel|berry|tuber|slice|sample|specimen"
    r"|subject|individual|animal)[ _.-]?(id|no|nr|number|name|code)?|id"
)
TIME_COLUMN = re.compile(r"(day|date|time|week|hour|dpi|dai|das|dap|hpi)s?([ _.-].*)?")
FEWEST_FOR_VALUES = 5


def with_specimens_as_groups(table: xr.DataArray) -> xr.DataArray:
    """Where no groups were given, make a column that names each scan's specimen the group.

    That is a column named like one, or else one whose values each keep to one label while every
    class has several. Of several, the one with the fewest values is the safest.
    """
    columns = columns_of(table)
    candidates = [name for name in columns if name not in OWN_COLUMNS]
    if not candidates or "grouped_by" in table.attrs:
        return table
    scans = columns.get("group", columns.get("cube"))
    if "group" in columns and not np.array_equal(columns["group"], columns.get("cube", ())):
        return table
    scan_of = np.arange(len(table)) if scans is None else pd.factorize(scans)[0]
    found = {}
    for name in candidates:
        named = _SPECIMEN.fullmatch(name.strip().casefold()) is not None
        if not named and (scans is None or TIME_COLUMN.fullmatch(name.casefold())):
            continue
        codes = _shared_by_scans(columns[name], scan_of)
        if codes is not None and _can_be_held_out(codes, columns[name], columns["label"], named):
            found[name] = (not named, codes.max())
    if not found:
        return table
    best = min(found, key=found.__getitem__)
    # A scan that the column leaves out is a specimen of its own.
    own = np.char.add("scan ", scan_of.astype(str)) if is_missing(columns[best]).any() else ""
    groups = np.where(is_missing(columns[best]), own, columns[best].astype(object))
    return table.assign_coords(group=("sample", groups)).assign_attrs(grouped_by=best)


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
