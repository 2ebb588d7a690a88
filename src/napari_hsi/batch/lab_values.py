"""The cells of a lab sheet beside the verdicts on its objects."""

from collections import ChainMap
from dataclasses import replace
from typing import Any, cast

import numpy as np

from napari_hsi.batch.results import CubeResult
from napari_hsi.io.tables.object_rows import ObjectCountError, ObjectRows

Cells = dict[str, list[Any]]
"""One cube's part of a sheet, by column, as JSON holds it."""

_NAMES = ""
"""The key of the regions' names, which no column of a sheet has."""


def cells_of(sheet: ObjectRows | None, cube: str) -> Cells | None:
    """Return what a sheet says about the objects of a cube."""
    if sheet is None or (rows := sheet.of_cube.get(cube)) is None:
        return None
    columns = sheet.object_columns | {_NAMES if sheet.by_name else "object": sheet.keys}
    return {name: values[rows].tolist() for name, values in columns.items()}


def with_lab_values(cube: CubeResult, cells: Cells | None) -> CubeResult:
    """Return the result with the cells among its objects' columns, if they are of its objects."""
    if cells is None or cube.error is not None:
        return cube
    if cube.shape is None:
        raise ObjectCountError(f"{cube.name} was numbered by an earlier version, and is archived.")
    key = _NAMES if _NAMES in cells else "object"
    keys, numbers = np.array(cells[key]), np.array(cube.objects.get("object", []), int)
    sheet = ObjectRows(keys, key == _NAMES, {}, {cube.name: np.arange(len(keys))})
    rows = sheet.rows(cube.name, numbers, np.array(cube.objects.get("name", numbers))).tolist()
    taken = {*cube.objects, "cube", "file", "warning", "problem"}
    added = {
        f"{name}_" if name in taken else name: [values[row] if row >= 0 else None for row in rows]
        for name, values in cells.items()
        if name != key
    }
    return replace(
        cube, objects=ChainMap(added, cast("Any", cube.objects)), lab_columns=tuple(added)
    )
