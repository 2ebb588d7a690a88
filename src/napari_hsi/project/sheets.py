"""Filling a project's columns from a lab sheet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress, held_at, silent, tracked
from napari_hsi.core.table import cell_text, make_table
from napari_hsi.core.typing import Array
from napari_hsi.io.tables.lab_sheets import join_sheet, sheet_columns, take_rows
from napari_hsi.io.tables.object_rows import ObjectCountError, ObjectRows, count_error
from napari_hsi.project.anchors import anchors_of
from napari_hsi.project.entries import Entry
from napari_hsi.project.object_values import (
    anchored,
    need_mask,
    numbered_objects,
    placed,
    with_values,
)
from napari_hsi.project.project import Project

_ROW = "place in the sheet"


def fields_from_sheet(
    project: Project, sheet: pd.DataFrame, progress: Progress = silent
) -> tuple[Project, list[str]]:
    """Fill columns from a lab sheet. Also returns the cubes that it lacks.

    A sheet with a column ``object`` has a row for each numbered object. Its cubes are then read.
    """
    if not project.entries:
        raise DataError("Add the cubes before their lab sheet.")
    names = next((np.array(e.regions.names) for e in project.entries if e.regions), None)
    objects = ObjectRows.of(sheet_columns(sheet), project.names, regions=names)
    rows = _rows_by_cube(project, sheet if objects is None else objects.cube_sheet())
    changed = [
        replace(e, fields={**e.fields, **rows[e.id]}) for e in project.entries if e.id in rows
    ]
    if objects is not None:
        changed = _with_object_fields(project, changed, objects, progress)
    return project.with_entries(changed), [e.name for e in project.entries if e.id not in rows]


def with_sheet_changes(project: Project, before: Project, after: Project) -> Project:
    """Carry over what a sheet filled in, to a project that was edited while it was read."""
    old, new = ({entry.id: entry for entry in one.entries} for one in (before, after))
    changed = []
    for entry in project.entries:
        if (filled := new.get(entry.id)) is not None and filled is not old[entry.id]:
            cells = {n: t for n, t in filled.fields.items() if t != old[entry.id].fields.get(n)}
            regions = filled.regions if filled.regions == entry.regions else entry.regions
            fields = {**entry.fields, **cells}
            changed.append(replace(entry.with_objects_of(filled), fields=fields, regions=regions))
    return project.with_entries(changed)


def _rows_by_cube(project: Project, sheet: pd.DataFrame) -> dict[str, dict[str, str]]:
    """Return the sheet's cells for each cube that it names, without the column of names."""
    names = make_table(np.zeros((len(project.entries), 1)), Axis.make(1), {"cube": project.names})
    marked = sheet.assign(**{_ROW: np.arange(len(sheet)) + 0.5})
    indices = join_sheet(names, marked).table[_ROW].values
    rows = {
        entry.id: {str(name): cell_text(cells.iloc[int(index)]) for name, cells in sheet.items()}
        for entry, index in zip(project.entries, indices, strict=True)
        if np.isfinite(index)
    }
    name_of = {entry.id: entry.name for entry in project.entries}
    naming = [c for c in map(str, sheet) if all(r[c] == name_of[key] for key, r in rows.items())]
    return {key: {c: t for c, t in row.items() if c not in naming} for key, row in rows.items()}


def _with_object_fields(
    project: Project, entries: Sequence[Entry], sheet: ObjectRows, progress: Progress
) -> list[Entry]:
    # A column that an earlier sheet gave by object stays so, even if this one's never changes.
    columns = [n for n in sheet.columns if n in sheet.object_columns or n in project.object_columns]
    changed, problems, recipe, what = [], [], project.recipe, "Finding objects"

    def cells(entry: Entry, count: int, names: Array | None = None) -> dict[str, list[str]]:
        rows = sheet.rows(entry.name, np.arange(1, count + 1), names)
        return {n: [*map(cell_text, take_rows(sheet.columns[n], rows).tolist())] for n in columns}

    for done, entry in enumerate(tracked(entries, progress, what)):
        try:
            if (regions := entry.regions) is not None:
                names = np.array(regions.names)
                new = {
                    n: dict(enumerate(own, 1)) for n, own in cells(entry, len(names), names).items()
                }
                changed.append(
                    replace(entry, regions=replace(regions, cells={**regions.cells, **new}))
                )
            elif not sheet.by_name:
                need_mask(recipe)
                inner = held_at(progress, done, len(entries), what)
                numbers = numbered_objects(entry, recipe, inner)
                texts = cells(entry, int(numbers.max()))
                changed.append(
                    with_values(anchored(entry, recipe, inner), anchors_of(numbers), texts)
                )
                placed(changed[-1], recipe, numbers=numbers)  # spares training the second look
        except ObjectCountError as error:
            problems.append(error)
    if problems:
        raise count_error(problems)
    return changed
