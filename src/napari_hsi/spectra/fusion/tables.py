"""Two instruments' tables as one, sample by sample."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.cube import FILE_EXTENSIONS, name_of
from napari_hsi.core.errors import DataError, some_of
from napari_hsi.core.legend import Legend, class_key
from napari_hsi.core.table import cell_text, columns_of, is_missing, make_table, notes_of
from napari_hsi.core.typing import Array, Indices
from napari_hsi.io.tables.cells import spelling
from napari_hsi.io.tables.columns import NAME_COLUMN, find_column, free_name
from napari_hsi.io.tables.name_matching import match_names
from napari_hsi.spectra.fusion.join import Join
from napari_hsi.spectra.fusion.levelling import row_levels
from napari_hsi.spectra.fusion.names import without_camera


def fused_table(
    first: xr.DataArray,
    second: xr.DataArray,
    join: Join,
    on: str | Sequence[str] | None,
    level: bool,
    attrs: dict[Any, Any],
) -> xr.DataArray:
    """Return the samples that both have, in the first's order. The notes name the others."""
    titles = name_of(first, "the first table"), name_of(second, "the second table")
    keys, (names, other_names) = _names((first, second), titles, on)
    partners = _partners(names, other_names, titles)
    rows = np.flatnonzero(partners >= 0)
    ours, theirs = first.isel(sample=rows), second.isel(sample=partners[rows])
    values = [
        np.asarray(table, np.result_type(table.dtype, np.float32)) for table in (ours, theirs)
    ]
    if level and (overlap := join.overlap()) is not None:
        means = [own[:, w > 0] @ w[w > 0] for own, w in zip(values, overlap, strict=True)]
        gains, offsets = row_levels(means[0], means[1], attrs.get("kind"))
        values[1] = (values[1] * gains[:, None] + offsets[:, None]).astype(values[1].dtype)
    parts = [own[:, kept] for own, kept in zip(values, join.kept, strict=True)]
    spectra = np.hstack(parts if join.first_leads else parts[::-1])
    spectra[np.isnan(parts[0]).all(axis=1) | np.isnan(parts[1]).all(axis=1)] = np.nan
    notes = [*notes_of(first), *notes_of(second)]
    lone = names[partners < 0], np.delete(other_names, partners[rows])
    for title, own in zip(titles, lone, strict=True):
        if len(own):
            notes.append(f"Left out, since only {title} has them: {some_of(own.tolist())}.")
    attrs = attrs | {"notes": json.dumps(notes)}
    _refuse_other_labels(ours, theirs, names[rows], titles)
    columns = columns_of(ours)
    if "label" not in columns and "legend" in second.attrs:
        attrs["legend"] = second.attrs["legend"]
    for name, cells in columns_of(theirs).items():
        if name in columns and (name in keys or name == "label" or _same(cells, columns[name])):
            continue
        columns[free_name(name, columns)] = cells
    return make_table(spectra, join.axis, columns, attrs)


def _names(
    tables: Sequence[xr.DataArray], titles: Sequence[str], on: str | Sequence[str] | None
) -> tuple[list[str], list[Array]]:
    """Return the second table's columns that name a sample, and each table's names."""
    names, keys = [], []
    for table, title in zip(tables, titles, strict=True):
        columns = columns_of(table)
        if on is None:
            keys = [name for name in columns if NAME_COLUMN.fullmatch(spelling(name))]
            keys = ["cube"] if "cube" in keys else keys
            if len(keys) != 1:
                raise DataError(
                    f"Say which column of {title} names the samples (on= or --on). It has: "
                    f"{some_of(list(columns), 12) or 'no column but the bands'}."
                )
        else:
            given = [on] if isinstance(on, str) else list(on)
            keys = [find_column(str(name), columns, title) for name in given]
        words = [
            [
                without_camera(FILE_EXTENSIONS.sub("", cell_text(cell)))
                for cell in columns[key].tolist()
            ]
            for key in keys
        ]
        joined = [" / ".join(row) if all(row) else "" for row in zip(*words, strict=True)]
        names.append(np.array(joined, object))
    return keys, names


def _partners(names: Array, others: Array, titles: Sequence[str]) -> Indices:
    """Return the second table's row for each of the first's, or -1."""
    partners, repeated = match_names(names, others)
    found = pd.Series(partners[partners >= 0])
    twice = names[partners >= 0][found.duplicated().to_numpy()], others[repeated]
    for title, own in zip(titles, twice, strict=True):
        if len(own):
            raise DataError(
                f"There is more than one row for {some_of(list(dict.fromkeys(own)))} in {title}. "
                "Average them, or name the columns that tell them apart (on= or --on)."
            )
    if not len(found):
        raise DataError(
            f"No sample of {titles[0]} ({some_of(names.tolist(), 3)}) is in {titles[1]} "
            f"({some_of(others.tolist(), 3)}). Name the right column (on= or --on)."
        )
    return partners


def _refuse_other_labels(
    ours: xr.DataArray, theirs: xr.DataArray, names: Array, titles: Sequence[str]
) -> None:
    """A sample with two classes shows that the names do not mean the same in both."""
    if "label" not in ours.coords or "label" not in theirs.coords:
        return
    for name, one, other in zip(names, _labels(ours), _labels(theirs), strict=True):
        if one and other and class_key(one) != class_key(other):
            raise DataError(
                f"The label of {name} is {one} in {titles[0]}, but {other} in {titles[1]}. "
                "Mend one, or check that the names mean the same samples in both."
            )


def _labels(table: xr.DataArray) -> list[str]:
    known = {} if (legend := Legend.of(table)) is None else legend.name_of
    return [cell_text(known.get(label, label)) for label in table["label"].values.tolist()]


def _same(one: Array, other: Array) -> bool:
    return bool(((one.astype(object) == other) | (is_missing(one) & is_missing(other))).all())
