"""What a project trains on. The table and the copied script are both made from this."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress, held_at, silent, tracked
from napari_hsi.core.table import OWN_COLUMNS, notes_of, with_label_columns
from napari_hsi.project.entries import Entry
from napari_hsi.project.left_out import Places
from napari_hsi.project.object_values import placed
from napari_hsi.project.project import Project
from napari_hsi.project.tables import joined


@dataclass(frozen=True)
class TrainingSet:
    """The labelled cubes, and the columns that go with them."""

    project: Project
    entries: list[Entry]
    cube_labels: list[Any] | None
    """A class or value for each cube, where a column gives them."""
    by_object: bool
    """Whether a column gives a class or value for each object."""
    groups: list[str] | None
    columns: dict[str, dict[str, str]]
    """For each column of the project, such as the day or the plant, each cube's cell."""
    merges: dict[str, list[str]]

    @classmethod
    def of(cls, project: Project) -> "TrainingSet":
        """Gather what training needs, or raise the error that says what is missing."""
        if (missing := what_training_needs(project)) is not None:
            raise DataError(missing)
        return cls._gather(project)

    @classmethod
    def of_locked(cls, project: Project) -> "TrainingSet":
        """Gather the same of the locked cubes, which may hold a single class."""
        if (missing := what_the_locked_set_needs(project)) is not None:
            raise DataError(missing)
        return cls._gather(project.locked_set)

    @classmethod
    def _gather(cls, project: Project) -> "TrainingSet":
        entries, name = project.labelled(), project.label_column
        typed = _number if project.recipe.classifier.is_regression else str
        cube_labels = groups = None
        if name is not None and name not in project.object_columns:
            cube_labels = [typed(entry.fields.get(name) or "nan") for entry in entries]
        if project.group_column is not None or any(entry.tile_of for entry in entries):
            column = project.group_column or ""
            groups = [e.fields.get(column) or e.tile_of or e.name for e in entries]
        columns = {
            column: {entry.name: entry.fields.get(column, "") for entry in entries}
            for column in project.columns
            if column not in OWN_COLUMNS
        }
        present = [] if project.recipe.classifier.is_regression else classes_in_use(project)
        merges = {new: [n for n in olds if n in present] for new, olds in project.merges.items()}
        merges = {new: olds for new, olds in merges.items() if olds}
        by_object = name in project.object_columns
        return cls(project, entries, cube_labels, by_object, groups, columns, merges)

    def object_labels(
        self, progress: Progress = silent, column: str | None = None
    ) -> tuple[dict[tuple[str, int], Any], list[str]]:
        """Return the class or value of each (cube, object), and notes on those that were lost."""
        typed = str if self.no_label == "" else _number
        name, what = str(column or self.project.label_column), "Finding objects"
        labels: dict[tuple[str, int], Any] = {}
        notes: list[str] = []
        for done, entry in enumerate(tracked(self.entries, progress, what)):
            inner = held_at(progress, done, len(self.entries), what)
            found = placed(entry, self.project.recipe, inner)
            labels |= {(entry.name, n): typed(t) for n, t in found.cells.get(name, {}).items()}
            notes += filter(None, [found.note])
        return labels, notes

    def table(self, progress: Progress = silent, **options: Any) -> xr.DataArray:
        """Read the training table, with further ``options`` for ``extract``."""
        from napari_hsi.extraction.relabelling import merge_classes

        table = self._of_tables() if self.project.from_tables else self._of_cubes(progress, options)
        if names := self.value_columns:
            table = with_label_columns(table, names)
        if samples := self.project.left_out_in_use:
            table = self.places(table).marked(table, samples)
        return merge_classes(table, self.merges) if self.merges else table

    @property
    def value_columns(self) -> list[str]:
        """The table's columns of measured values, which give them their names and units."""
        project = self.project
        names = project.value_columns
        return [f"{n}_" if n in OWN_COLUMNS and not project.from_tables else n for n in names]

    def places(self, table: xr.DataArray) -> Places:
        """Return where each row of the training table came from."""
        if self.project.from_tables:
            return Places.in_tables({t.id: len(t.data) for t in self.project.labelled_tables()})
        return Places.in_cubes(table, {entry.name: entry.id for entry in self.entries})

    def _of_tables(self) -> xr.DataArray:
        project, tables = self.project, self.project.labelled_tables()
        roles = project.label_column, project.group_column
        table = joined(tables, [table.with_roles(*roles) for table in tables])
        groups = {cell for one in tables for cell in one.distinct("group")}
        if project.group_column is None and len(groups) == 1:  # as in one instrument's rows
            table = table.drop_vars("group")
        return table if project.label_column else table.drop_vars("label", errors="ignore")

    def _of_cubes(self, progress: Progress, options: dict[str, Any]) -> xr.DataArray:
        from napari_hsi.extraction.extract import extract

        project, painted = self.project, self.project.label_column is None
        cubes = [entry.open() for entry in tracked(self.entries, progress, "Opening cubes")]
        labels = [self._labels(entry) for entry in self.entries] if painted else None
        options = options | {"label": self.cube_labels, "group": self.groups}
        options["names"] = project.legend.name_of if painted else None
        if self.has_regions:
            pairs = zip(self.entries, cubes, strict=True)
            options["regions"] = [e.regions and e.regions.on(cube) for e, cube in pairs]
        table = extract(cubes, labels, project.recipe, progress=progress, **options)
        if project.group_column is not None:
            table.attrs["grouped_by"] = project.group_column
        names = pd.Series(table["cube"].values)
        if painted:
            table = project.legend.attach(table)
        if self.by_object:
            known, notes = self.object_labels(progress)
            rows = zip(names, table["object"].values.tolist(), strict=True)
            found = [known.get(row, self.no_label) for row in rows]
            table = table.assign_coords(label=("sample", found))
            table.attrs["notes"] = json.dumps(notes_of(table) + notes)
        for column, cells in self.columns.items():
            table = table.assign_coords({column: ("sample", names.map(cells).to_numpy(object))})
        for name, column in zip(project.label_columns, self.value_columns, strict=False):
            table = table.assign_coords({column: ("sample", self._values(name, table, progress))})
        return table

    def _values(self, name: str, table: xr.DataArray, progress: Progress) -> list[float]:
        cubes = table["cube"].values
        if name not in self.project.object_columns:
            cells = {entry.name: _number(entry.fields.get(name) or "nan") for entry in self.entries}
            return pd.Series(cubes).map(cells).tolist()
        if "object" not in table.coords:
            raise DataError(_by_object(name))
        known, _ = self.object_labels(progress, name)
        return [known.get(row, np.nan) for row in zip(cubes, table["object"].values, strict=True)]

    @property
    def has_regions(self) -> bool:
        """Whether drawn regions take the place of the objects of any cube."""
        return not self.project.recipe.per_pixel and any(entry.regions for entry in self.entries)

    @property
    def no_label(self) -> Any:
        """What an object gets that the column leaves out."""
        return np.nan if self.project.recipe.classifier.is_regression else ""

    def _labels(self, entry: Entry) -> Any:
        if not self.project.is_painted(entry):
            return entry.whole_class
        labels = self.project.paint[entry.id].read()
        return np.where(labels, labels, entry.whole_class) if entry.whole_class else labels


def classes_in_use(project: Project) -> list[str]:
    """Return the names of the classes that training has a label of."""
    entries = project.labelled()
    if project.from_tables:
        tables = project.labelled_tables()
        return sorted({cell for one in tables for cell in one.distinct(project.label_column or "")})
    if (name := project.label_column) is None:
        used = {entry.whole_class for entry in entries}
        used.update(*(project.paint[e.id].counts for e in entries if e.id in project.paint))
        return [text for value, text in project.legend.name_of.items() if value in used]
    cells = {entry.fields.get(name, "") for entry in entries}
    cells.update(text for e in entries for text in e.cells_by_object.get(name, {}).values())
    return sorted(cells - {""})


def what_training_needs(project: Project) -> str | None:
    """Return the sentence that says what to do before training, or None when all is ready."""
    name, recipe = project.label_column, project.recipe
    pool = project.tables if project.from_tables else project.entries
    if not pool:
        return "Add scans or a table of spectra on the Data page first."
    if all(one.locked for one in pool):
        kind = "table" if project.from_tables else "cube"
        return f"Every {kind} is locked. Add others to train on, on the Data page."
    is_one_class = recipe.classifier.floor is not None
    if project.from_tables and name is None and is_one_class:
        return None
    if project.from_tables and name is None:
        return "Choose the column that holds the classes or the measured values, on Train."
    if recipe.classifier.is_regression and name is None:
        return "A measured value comes from a column. Load a lab sheet on the Data page."
    if name in project.object_columns and recipe.per_pixel and not project.from_tables:
        return _by_object(str(name))
    if len(classes_in_use(project)) >= (1 if is_one_class else 2):
        return None
    if is_one_class:
        return "Label the good samples: add a class, then paint a few strokes of it."
    if len(classes_in_use(project.locked_set)) > len(classes_in_use(project)):
        return "Nothing is trained on locked cubes. Label at least two classes on the others."
    if name is not None:
        return f"The column {name!r} needs at least two different values."
    return "Label at least two classes: add them, then paint a few strokes of each."


def what_the_locked_set_needs(project: Project) -> str | None:
    """Return the sentence that says what to do before the locked set can be scored, or None."""
    locked = project.locked_set
    if not (locked.tables if project.from_tables else locked.entries):
        return "Nothing is locked. Press Add a locked set, on the Data page."
    if not locked.sources and project.from_tables:
        return f"The locked table has no column {project.label_column!r}."
    if not locked.sources:
        return "The locked cubes have no labels. Label them as you did the others."
    return None


def _by_object(name: str) -> str:
    return f"{name!r} has a value for each object, so set the recipe's unit to object."


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise DataError(f"A measured value is a number such as 12.5, not {text!r}.") from None
