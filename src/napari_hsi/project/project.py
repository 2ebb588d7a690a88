"""The project as a value. Every edit gives a new one, so a worker never sees it change."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.legend import Legend
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import Array
from napari_hsi.predict.model import Model
from napari_hsi.predict.model_file import checksum
from napari_hsi.project.entries import Entry
from napari_hsi.project.left_out import LeftOut
from napari_hsi.project.paint import Paint
from napari_hsi.project.records import LOADED, Kept, Record, SearchWinner
from napari_hsi.project.tables import TableEntry
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.opening import FILE_SETTINGS, PAIRING


@dataclass(frozen=True, eq=False)
class Project:
    """Cubes, tables, classes, labels, a recipe and a model, as the Workflow dock keeps them."""

    entries: tuple[Entry, ...] = ()
    legend: Legend = field(default_factory=lambda: Legend.make([]))
    paint: Mapping[str, Paint] = field(default_factory=dict)
    """By the id of the entry."""
    recipe: Recipe = field(default_factory=Recipe)
    label_column: str | None = None
    """The column that gives the class or value; None for painted labels."""
    group_column: str | None = None
    """The column whose groups are held out whole; None for each cube on its own."""
    merges: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    model: Model | None = None
    trained_on: str | None = None
    """The ``stamp`` at the time of training; None for a model that came from a file."""
    earlier_recipe: Recipe | None = None
    """The user's own recipe, when that of a loaded model or of a search has taken its place."""
    pick: SearchWinner | None = None
    tables: tuple[TableEntry, ...] = ()
    from_tables: bool = False
    """Whether training takes the tables, and not the cubes."""
    history: tuple[Record, ...] = ()
    score_shown: int | None = None
    """The number of the record whose score the Check page has."""
    returned_at: str | None = None
    """The ``stamp`` just after the user went back to an earlier model."""
    last_run: Kept | None = None
    further_labels: tuple[str, ...] = ()
    """The columns of the values that a regression predicts besides ``label_column``."""
    left_out: tuple[LeftOut, ...] = ()

    @property
    def names(self) -> list[str]:
        """The names of the cubes."""
        return [entry.name for entry in self.entries]

    def cube(self, name: str) -> xr.DataArray:
        """Open a cube by its name, lazily and with the project's settings."""
        if name not in self.names:
            raise DataError(f"The project has no cube {name!r}. {choices(name, self.names)}")
        return self.entries[self.names.index(name)].open()

    def table(self, *, progress: Progress = silent) -> xr.DataArray:
        """Read the labelled pixels, objects or rows into the table that training takes."""
        from napari_hsi.project.training_set import TrainingSet

        return TrainingSet.of(self).table(progress)

    def locked_table(self, *, progress: Progress = silent) -> xr.DataArray:
        """Read the table of the locked cubes, which ``table`` leaves out."""
        from napari_hsi.project.training_set import TrainingSet

        return TrainingSet.of_locked(self).table(progress)

    @cached_property
    def locked_set(self) -> "Project":
        """The locked cubes as a project of their own."""
        entries = tuple(replace(entry, locked=False) for entry in self.entries if entry.locked)
        tables = tuple(replace(table, locked=False) for table in self.tables if table.locked)
        return replace(self, entries=entries, tables=tables)

    def entry(self, entry_id: str | None) -> Entry | None:
        """Return the entry with this id, if it is still there."""
        return next((entry for entry in self.entries if entry.id == entry_id), None)

    def labels(self, entry: Entry) -> Array | None:
        """Read what is painted on a cube."""
        paint = self.paint.get(entry.id)
        return None if paint is None else paint.read()

    def is_painted(self, entry: Entry) -> bool:
        """Say whether any pixel of a cube is painted."""
        return entry.id in self.paint and bool(self.paint[entry.id].counts)

    def batch_of(self, entry: Entry, recipe: Recipe) -> str | None:
        """Return the cube's cell in the column by which the recipe scales, such as its day."""
        return entry.fields.get(recipe.batch_column or "") or None

    @cached_property
    def columns(self) -> list[str]:
        """The columns of the table of cubes."""
        return list(dict.fromkeys(name for entry in self.entries for name in entry.fields))

    @cached_property
    def object_columns(self) -> list[str]:
        """The columns that have a cell for each object."""
        return list(dict.fromkeys(name for entry in self.entries for name in entry.cells_by_object))

    @property
    def cube_columns(self) -> list[str]:
        """The columns of the cubes and of their objects."""
        return [*self.columns, *self.object_columns]

    @property
    def label_columns(self) -> list[str]:
        """The column of classes, or those of all the measured values; none for painted labels."""
        if self.label_column is None:
            return []
        known = self.table_columns if self.from_tables else self.cube_columns
        further = self.further_labels if self.recipe.classifier.is_regression else ()
        return list(dict.fromkeys([self.label_column, *(n for n in further if n in known)]))

    @property
    def value_columns(self) -> list[str]:
        """The columns of the measured values that are learned; none for classes."""
        return self.label_columns if self.recipe.classifier.is_regression else []

    @property
    def learns_from_paint(self) -> bool:
        """Whether the labels are those that are painted on the cubes."""
        return self.label_column is None and not self.recipe.classifier.is_regression

    @cached_property
    def left_out_in_use(self) -> list[LeftOut]:
        """The samples that are left out of the cubes or tables that training learns from."""
        ids = {source.id for source in self.sources} if self.left_out else set()
        return [sample for sample in self.left_out if sample.source in ids]

    @cached_property
    def table_columns(self) -> list[str]:
        """The columns of the tables of spectra."""
        return list(dict.fromkeys(name for table in self.tables for name in table.offered))

    @property
    def grouping_columns(self) -> list[str]:
        """The columns that can part the training samples, as into days or batches."""
        return self.table_columns if self.from_tables else self.columns

    @cached_property
    def painted_pixels(self) -> Counter[int]:
        """The painted pixels of each class value, in all cubes."""
        total = Counter[int]()
        for entry in self.entries:
            total.update(self.paint[entry.id].counts if entry.id in self.paint else {})
        return total

    def labelled(self) -> list[Entry]:
        """Return the cubes that training learns from."""
        free = [entry for entry in self.entries if not (entry.locked or self.from_tables)]
        if self.label_column is None:
            return [e for e in free if e.whole_class or self.is_painted(e)]
        names = {name: name in self.object_columns for name in self.label_columns}
        return [
            entry
            for entry in free
            if any(
                (entry.cells_by_object if own else entry.fields).get(n) for n, own in names.items()
            )
        ]

    def labelled_tables(self) -> list[TableEntry]:
        """Return the tables that training learns from."""
        free = (table for table in self.tables if self.from_tables and not table.locked)
        return [table for table in free if self.label_column in (None, *table.offered)]

    @property
    def sources(self) -> list[Entry | TableEntry]:
        """The cubes or the tables that training learns from."""
        return [*self.labelled(), *self.labelled_tables()]

    @cached_property
    def stamp(self) -> str:
        """Text that changes with anything that training depends on, but not with a move."""
        parts: list[Any] = [self.recipe.to_dict(), self.label_column, self.group_column]
        parts += [dict(self.merges), None if self.label_column else self.legend]
        used = (self.label_column, self.group_column, self.recipe.batch_column)
        for entry in self.labelled():
            paint = None if self.label_column else self.paint.get(entry.id)
            parts += [entry.id, entry.window, entry.whole_class, paint and paint.stamp]
            parts += [
                str(value).replace("\\", "/").rpartition("/")[2] if key in FILE_SETTINGS else value
                for key, value in vars(entry.opening).items()
                if value is not None or key in _ALWAYS_STAMPED
                if entry.opening.fuse_with or key not in PAIRING
            ]
            parts += [entry.fields.get(name or "") for name in used]
            parts.append(cells := entry.cells_by_object.get(self.label_column or ""))
            parts += [entry.anchors[key] for key in cells or () if key in entry.anchors]
            if entry.regions is not None:
                parts += [entry.regions.geojson, entry.regions.margin]
            for name in self.label_columns[1:]:
                parts += [entry.fields.get(name), entry.cells_by_object.get(name)]
        parts += [table.id for table in self.labelled_tables()]
        parts += [*self.label_columns[1:], *self.left_out_in_use]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]

    @property
    def model_is_stale(self) -> bool:
        """Whether labels or settings have changed since the model was trained or loaded."""
        if self.model is None:
            return False
        if self.trained_on is None:
            return self.recipe != self.model.recipe
        return self.trained_on != self.stamp

    @property
    def model_is_loaded(self) -> bool:
        """Whether the model in use was loaded or updated, so that training would not give it."""
        return self.model is not None and self.trained_on is None and not self.model_is_stale

    @property
    def model_stamp(self) -> str | None:
        """The ``stamp`` of the model's records in the history."""
        return None if self.model is None else self.trained_on or LOADED + _checksum(self.model)

    @property
    def pick_in_use(self) -> SearchWinner | None:
        """The pick, while the recipe keeps anything that the search chose."""
        if self.pick is None or self.pick.recipe == self.recipe:
            return self.pick
        chosen, now = vars(self.pick.recipe), vars(self.recipe)
        kept = any(now[slot] == chosen[slot] for slot in now if slot in self.pick.slots)
        return self.pick if kept else None

    @property
    def has_work(self) -> bool:
        """Whether it holds more than a list of files that were looked at."""
        described = any(
            e.fields or e.object_fields or e.regions or e.window or e.locked for e in self.entries
        )
        made = (
            self.legend.values
            or self.model
            or self.history
            or self.tables
            or self.recipe != Recipe()
        )
        return bool(made or described)

    def with_entries(self, changed: Iterable[Entry]) -> "Project":
        """Return the project with these entries in place of those of the same id."""
        by_id = {entry.id: entry for entry in changed}
        return replace(self, entries=tuple(by_id.get(entry.id, entry) for entry in self.entries))

    def with_table(self, changed: TableEntry) -> "Project":
        """Return the project with this table in place of the one of the same id."""
        return replace(
            self, tables=tuple(changed if t.id == changed.id else t for t in self.tables)
        )

    def with_anchors(self, anchored: Iterable[Entry]) -> "Project":
        """Take over the anchors for values from format 1. The model stays up to date."""
        found = {entry.id: entry for entry in anchored}
        loose = (e for e in self.entries if e.id in found and e.numbered_by is not None)
        after = self.with_entries(entry.with_objects_of(found[entry.id]) for entry in loose)
        return replace(after, trained_on=after.stamp) if self.trained_on == self.stamp else after

    def with_paint(self, entry_id: str, values: Array) -> "Project":
        """Return the project with a copy of these labels. A value without a class gets one."""
        paint = Paint.of(np.asarray(values))
        known = self.legend
        names = {value: f"class {value}" for value in paint.counts} | known.name_of
        legend = Legend.make(sorted(names), names, like=known)
        return replace(self, paint={**self.paint, entry_id: paint}, legend=legend)


_checksum = lru_cache(maxsize=2)(checksum)
_ALWAYS_STAMPED = (
    "white",
    "dark",
    "white_region",
    "wavelengths",
    "scale",
    "pixel_size_mm",
    "variable",
)
"""Later settings count only when they are set, so that a released project's model stays current."""
