"""Where a project's labels come from, and edits of its list of tables."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.table import SPECIMEN_COLUMN, cell_text
from napari_hsi.core.typing import Flags
from napari_hsi.learn.dataset import holds_measured_values
from napari_hsi.project.cubes import distinct_names
from napari_hsi.project.entries import new_id
from napari_hsi.project.project import Project
from napari_hsi.project.tables import TableEntry
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.decision import Decision
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.units import unit_of

SELECTED = "selected"
"""The column of the classes that were made on a table's score plot."""
_MOST_CELLS = 5000


def choose_labels(project: Project, column: str | None, *, from_tables: bool = False) -> Project:
    """Return the project labelled by a column of its cubes or tables, or by painting."""
    group = project.group_column if from_tables == project.from_tables else None
    project = replace(project, label_column=column, from_tables=from_tables, group_column=group)
    project = replace(project, further_labels=())
    return replace(project, recipe=suited_recipe(project, project.recipe))


def suited_recipe(project: Project, recipe: Recipe) -> Recipe:
    """Return the recipe, changed as far as it could not learn the project's labels."""
    column = project.label_column
    if column in project.object_columns and recipe.per_pixel and not project.from_tables:
        recipe = recipe.replace(unit=unit_of(recipe), context=None)
    cells = pd.to_numeric(pd.Series(_cells(project), dtype=object), errors="coerce").to_numpy(float)
    if not np.isfinite(cells).any():
        return recipe.replace(classifier=Auto()) if recipe.classifier.is_regression else recipe
    labelled = xr.DataArray(cells, {"label": ("sample", cells)}, "sample")
    if not recipe.classifier.is_regression and holds_measured_values(labelled):
        return recipe.replace(classifier=Auto(regression=True), context=None, decision=Decision())
    return recipe


@lru_cache(maxsize=2)
def measured_columns(project: Project) -> list[str]:
    """Return the columns that hold measured values rather than classes."""
    found = []
    for name in project.table_columns if project.from_tables else project.cube_columns:
        own = replace(project, label_column=name, further_labels=(), recipe=Recipe())
        if suited_recipe(own, own.recipe).classifier == Auto(regression=True):
            found.append(name)
    return found


def _cells(project: Project) -> list[object]:
    if (name := project.label_column) is None:
        return []
    columns = (table.columns[name] for table in project.labelled_tables())
    cells: list[object] = [
        c for own in columns for c in own[:: len(own) // _MOST_CELLS + 1].tolist()
    ]
    for entry in project.labelled():
        by_object = entry.cells_by_object.get(name)
        cells += by_object.values() if by_object else [entry.fields.get(name)]
    return cells


def add_table(project: Project, table: TableEntry) -> Project:
    """Return the project with this table, in place of an earlier reading of its file.

    If nothing else is labelled, its likeliest column gives the labels.
    """
    same = (t for t in project.tables if (t.path, t.worksheet) == (table.path, table.worksheet))
    if (earlier := next(same, None)) is not None:
        table = replace(table, name=earlier.name, locked=earlier.locked or table.locked)
        project = _in_place_of(project, earlier, table)
    else:
        taken = [*project.names, *(other.name for other in project.tables)]
        table = replace(table, name=distinct_names([table.name], taken)[0])
        project = replace(project, tables=(*project.tables, table))
    if table.locked or project.labelled() or project.label_column in project.table_columns:
        return project
    return choose_labels(project, _likeliest_label(table), from_tables=True)


def remove_table(project: Project, table: TableEntry) -> Project:
    """Return the project without a table. Its file is not touched."""
    project = replace(project, tables=tuple(t for t in project.tables if t.id != table.id))
    return choose_labels(project, None) if project.from_tables and not project.tables else project


def label_rows(
    project: Project, table: TableEntry, rows: Flags, name: str
) -> tuple[Project, TableEntry]:
    """Return the project, and its copy of a table, with a name in these rows of ``SELECTED``."""
    before = table.columns.get(SELECTED, np.full(len(rows), ""))
    cells = np.where(rows, name, [cell_text(cell) for cell in before.tolist()])
    made = replace(table, data=table.data.assign_coords({SELECTED: ("sample", cells)}), id=new_id())
    return _in_place_of(project, table, made), made


def _in_place_of(project: Project, old: TableEntry, new: TableEntry) -> Project:
    """Rows that were left out stay so, wherever they now are in the table."""
    left_out = []
    for sample in project.left_out:
        if sample.source != old.id:
            left_out.append(sample)
        elif (row := new.row_like(old, was := int(sample.place[0]))) is not None:
            name = f"row {row + 1}" if sample.name == f"row {was + 1}" else sample.name
            left_out.append(replace(sample, source=new.id, place=(float(row),), name=name))
    tables = tuple(new if table is old else table for table in project.tables)
    return replace(project, tables=tables, left_out=tuple(left_out))


def _likeliest_label(table: TableEntry) -> str | None:
    """A column called label, else one of a few repeated words, else one of numbers."""
    ranks = {}
    for name in table.offered:
        cells, count = table.columns[name], len(table.distinct(name))
        if count < 2 or name in ("group", "cube", "file") or SPECIMEN_COLUMN.fullmatch(name):
            continue
        if name == "label":
            return name
        if cells.dtype.kind in "iuf":
            ranks[name] = 1 if cells.dtype.kind == "f" else 2
        elif count <= len(cells) / 2:
            ranks[name] = 0
    return min(ranks, key=ranks.__getitem__, default=None)
