"""Merging classes, as when five species become host and parasite, and leaving samples out."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.legend import Legend, class_key
from napari_hsi.core.table import LEFT_OUT, as_table, column, columns_of
from napari_hsi.core.typing import AnyArray, Array, Flags
from napari_hsi.io.tables.columns import name_columns
from napari_hsi.io.tables.name_matching import loosest_keys


@checked
def merge_classes(
    table: xr.DataArray, merges: Mapping[str, Sequence[str | float] | str | int]
) -> xr.DataArray:
    """Merge some classes of a table into one.

    Parameters
    ----------
    table
        A labelled table.
    merges
        For each new class, the names or values of the old ones. Among numbered classes, the new one
        takes the lowest value.

    Returns
    -------
    xarray.DataArray
        The table with the new labels.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> dodders = ["dodder A", "dodder B", "dodder C", "dodder D"]
    >>> merged = hsi.merge_classes(table, {"parasite": dodders})
    >>> sorted(set(merged["label"].values))
    ['host', 'parasite']
    """
    table = as_table(table)
    codes, labels = pd.factorize(column(table, "label"), use_na_sentinel=False)
    numbered = labels.dtype.kind in "iu" and labels.min() > 0
    given = Legend.of(table)
    names = [given.name_of.get(label, str(label)) if given else str(label) for label in labels]
    index_of = {class_key(key): n for keys in (labels, names) for n, key in enumerate(keys)}
    merged = np.array(
        labels
        if numbered
        else ["" if pd.isna(x) else n for x, n in zip(labels, names, strict=True)],
        object,
    )
    name_of = dict(zip(labels, names, strict=True))
    listed = {new: _indices(olds, index_of, names) for new, olds in merges.items()}
    taken = [index for indices in listed.values() for index in indices]
    if twice := [names[index] for index in taken if taken.count(index) > 1]:
        raise DataError(f"The class {twice[0]} is in two merges. Give it to one.")
    for new, indices in listed.items():
        if (own := index_of.get(class_key(new))) is not None and own not in taken:
            indices.append(own)
        merged[indices] = min(labels[indices]) if numbered else new
        name_of[merged[indices[0]]] = new
    if not numbered:
        attrs = {key: value for key, value in table.attrs.items() if key != "legend"}
        return (
            table.assign_coords(label=("sample", merged[codes]))
            .drop_attrs(deep=False)
            .assign_attrs(attrs)
        )
    legend = Legend.make(sorted(set(merged)), name_of, like=given)
    return legend.attach(table.assign_coords(label=("sample", merged.astype(int)[codes])))


def parse_merges(texts: Sequence[str]) -> dict[str, list[str]]:
    """Read merges that are written as ``new=old,old``."""
    merges: dict[str, list[str]] = {}
    for text in texts:
        new, _, olds = text.partition("=")
        if not new.strip() or not olds.strip():
            raise DataError(f"Write a merge as NEW=OLD,OLD, not {text!r}.")
        merges.setdefault(new.strip(), []).extend(olds.split(","))
    return merges


def _indices(olds: Any, index_of: dict[str, int], names: list[str]) -> list[int]:
    olds = list(olds) if isinstance(olds, Iterable) and not isinstance(olds, str) else [olds]
    if not olds:
        raise DataError(f"A merge lists no class. Choose from: {', '.join(names)}.")
    if unknown := [old for old in olds if class_key(old) not in index_of]:
        raise DataError(
            f"There is no class {unknown[0]!r} to merge. {choices(str(unknown[0]), names)}"
        )
    return list(dict.fromkeys(index_of[class_key(old)] for old in olds))


@checked
def leave_out(
    table: xr.DataArray, rows: int | str | Sequence[int | str] | AnyArray, reason: str
) -> xr.DataArray:
    """Mark samples that are not to be trained on or scored, such as outliers.

    They stay in the table. Results list them with the reason, and give the score with them too.

    Parameters
    ----------
    table
        It stays as it is.
    rows
        Their positions, counted from 0, or a true or false for each row. Or their names as results
        give them, such as "K17", "tray_02, object 5" or "rows 4, 7-9", which count from 1.
    reason
        Why. An empty reason puts them back.

    Returns
    -------
    xarray.DataArray
        The table with the reasons in its column ``left_out``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> fewer = hsi.leave_out(kernels, [3], "the cup was wet")
    >>> hsi.train("pls", fewer).notes[0]
    'Left out for “the cup was wet”: row 4.'
    """
    table = as_table(table)
    reasons = columns_of(table).get(LEFT_OUT, np.full(len(table), "")).astype(object)
    names = np.atleast_1d(np.asarray(rows, object))
    if len(names) and all(isinstance(name, str) for name in names):
        rows = np.any([_rows_called(name.strip(), table) for name in names], axis=0)
    try:
        reasons[np.asarray(rows, None if np.size(rows) else int)] = str(reason).strip()
    except IndexError:
        raise DataError(
            f"Give positions from 0 to {len(table) - 1:,}, or names, or a true or false for each "
            f"row; not {rows!r:.60}."
        ) from None
    return table.assign_coords({LEFT_OUT: ("sample", reasons)})


def leave_out_as_typed(table: xr.DataArray, texts: Sequence[str]) -> xr.DataArray:
    """Leave out samples that are written as ``SAMPLE=REASON``."""
    for text in texts:
        sample, _, reason = text.partition("=")
        if not sample.strip() or not reason.strip():
            raise DataError(
                f"Name the sample and say why, as in 'row 4=the cup was wet', not {text!r:.80}."
            )
        table = leave_out(table, sample, reason)
    return table


def _rows_called(text: str, table: xr.DataArray) -> Flags:
    """Find "rows 4, 7-9", "tray_02, object 5", or a name, as results name their samples."""
    columns, numbers = columns_of(table), np.arange(1, len(table) + 1)
    if listed := re.fullmatch(r"rows? ?([\d, -]+)(\(.*\))?", text.replace("–", "-"), re.IGNORECASE):
        return _numbered(listed[1], numbers, "row")
    for cells in name_columns(columns):
        if (found := _is_called(text, cells)).any():
            return found
    cube, comma, rest = text.partition(",")
    if comma and "cube" in columns and (found := _is_called(cube, columns["cube"])).any():
        listed = re.fullmatch(r" *objects? ?([\d, -]+)", rest, re.IGNORECASE)
        if listed and "object" in columns:
            return _numbered(listed[1], np.where(found, columns["object"], np.nan), "object")
        if "name" in columns and (found := found & _is_called(rest, columns["name"])).any():
            return found
    elif comma:
        return _rows_called(cube.strip(), table) | _rows_called(rest.strip(), table)
    raise DataError(
        f"No sample is called {text!r:.60}. Write a sample's or a cube's name, 'rows 4, 7-9' or "
        "'tray_02, object 5'."
    )


def _is_called(name: str, cells: Array) -> Flags:
    if (exact := cells.astype(str) == name.strip()).any():
        return np.asarray(exact)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return np.isin(loosest_keys(distinct), loosest_keys(np.array([name.strip()])))[codes]


def _numbered(text: str, numbers: Array, what: str) -> Flags:
    found = np.zeros(len(numbers), bool)
    for part in text.split(","):
        ends = re.fullmatch(r" *(\d{1,9})(?: *- *(\d{1,9}))? *", part)
        low, high = (int(ends[1]), int(ends[2] or ends[1])) if ends else (1, 0)
        if low > high or not np.isin([low, high], numbers).all():
            raise DataError(
                f"There is no {what} {part.strip()!r:.40}. They run from "
                f"{np.nanmin(numbers):.0f} to {np.nanmax(numbers):.0f}."
            )
        found |= (numbers >= low) & (numbers <= high)
    return found
