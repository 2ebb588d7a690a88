"""Where a project's labels come from, and edits of its list of tables."""

from dataclasses import replace

from napari_hsi.core.table import SPECIMEN_COLUMN
from napari_hsi.project.cubes import distinct_names
from napari_hsi.project.project import Project
from napari_hsi.project.tables import TableEntry


def choose_labels(project: Project, column: str | None, *, from_tables: bool = False) -> Project:
    """Return the project labelled by a column of its cubes or tables, or by painting."""
    group = project.group_column if from_tables == project.from_tables else None
    return replace(project, label_column=column, from_tables=from_tables, group_column=group)


def add_table(project: Project, table: TableEntry) -> Project:
    """Return the project with this table, in place of an earlier reading of its file.

    If nothing else is labelled, its likeliest column gives the labels.
    """
    same = (t for t in project.tables if (t.path, t.worksheet) == (table.path, table.worksheet))
    if (earlier := next(same, None)) is not None:
        table = replace(table, name=earlier.name, locked=earlier.locked or table.locked)
        project = replace(
            project, tables=tuple(table if t is earlier else t for t in project.tables)
        )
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
