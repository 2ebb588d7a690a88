"""The points of a project's score plot, and what is known about each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import Legend
from napari_hsi.core.progress import Progress, silent, tracked
from napari_hsi.core.regions import Regions
from napari_hsi.core.table import columns_of
from napari_hsi.core.typing import Array, Flags, Indices
from napari_hsi.extraction.exploring import (
    PREPARATIONS,
    Exploration,
    Method,
    Scene,
    pixels_of_each,
)
from napari_hsi.project.entries import Entry
from napari_hsi.project.object_values import NEEDS_MASK, placed
from napari_hsi.project.project import Project
from napari_hsi.project.tables import FILE_COLUMN, TableEntry, joined
from napari_hsi.qa.coloring import Coloring
from napari_hsi.recipes.recipe import Recipe

Unit = Literal["pixel", "object", "row"]
PAINTED = ""
"""Stands for the painted classes among the columns, none of which is without a name."""
_PLACES = ("y", "x", "object", "file")


@dataclass(frozen=True)
class PlotOptions:
    """What is plotted."""

    unit: Literal["pixel", "object"] = "pixel"
    everything: bool = False
    """All cubes, or all tables, that are not locked; else the one in view."""
    method: Method = "pca"
    preparation: str = "none"
    within_mask: bool = True

    def masking(self, recipe: Recipe) -> Recipe:
        """Return the part of a recipe that decides what the points are."""
        if self.unit == "pixel" and not self.within_mask:
            return Recipe(seed=recipe.seed)
        slots = ("mask", "cleanup", "unit", "seed")
        return Recipe(
            pixel_steps=recipe.smoothing, **{slot: getattr(recipe, slot) for slot in slots}
        )

    def scene(self, entry: Entry, recipe: Recipe, progress: Progress = silent) -> Scene:
        """Open a cube and mask it."""
        cube, by_object = entry.open(), self.unit == "object"
        is_drawn = entry.regions is not None and (by_object or self.within_mask)
        if by_object and recipe.mask is None and not is_drawn:
            raise DataError(NEEDS_MASK)
        regions = entry.regions.on(cube) if entry.regions and is_drawn else None
        masking = self.masking(recipe)
        return Scene.of(
            entry.name, cube, masking, by_object=by_object, regions=regions, progress=progress
        )


@dataclass(frozen=True, eq=False)
class Points:
    """Fitted components, and the cube or table that each point is from."""

    fitted: Exploration
    unit: Unit
    rows: Mapping[str, Indices]
    """The points of each cube or table, by its id."""
    objects: Mapping[str, Regions] = field(default_factory=dict)

    @classmethod
    def of_cubes(
        cls, entries: Sequence[Entry], recipe: Recipe, options: PlotOptions, progress: Progress
    ) -> "Points":
        """Read pixels or objects, and fit components to them."""
        objects = {}

        def scenes() -> Iterator[Scene]:
            for entry in tracked(entries, progress, "Reading spectra"):
                scene = options.scene(entry, recipe, progress)
                if scene.objects is not None:
                    objects[entry.id] = scene.objects
                yield scene

        each, steps = pixels_of_each(len(entries)), PREPARATIONS[options.preparation]
        fitted = Exploration.of_scenes(scenes(), each, recipe, options.method, steps)
        names = pd.Series(fitted.table["cube"].values)
        by_name = names.groupby(names, sort=False).indices
        rows = {e.id: np.asarray(by_name[e.name]) for e in entries if e.name in by_name}
        return cls(fitted, options.unit, rows, objects)

    @classmethod
    def of_tables(cls, tables: Sequence[TableEntry], options: PlotOptions) -> "Points":
        """Fit principal components to the rows."""
        table = joined(tables, [one.data for one in tables])
        fitted = Exploration.of_table(table, PREPARATIONS[options.preparation])
        ends = np.cumsum([len(one.data) for one in tables])
        rows = dict(zip((t.id for t in tables), np.split(np.arange(ends[-1]), ends), strict=False))
        return cls(fitted, "row", rows)

    def __len__(self) -> int:
        return len(self.fitted.table)

    @cached_property
    def own_columns(self) -> dict[str, Array]:
        """The columns that came with the spectra."""
        return columns_of(self.fitted.table)

    def scores(self, number: int) -> Array:
        """Return the scores on a component, counted from 1."""
        return self.fitted.scores.values[:, number - 1]

    def spectra(self, chosen: Flags, most: int) -> xr.DataArray:
        """Return an even sample of the chosen points' spectra."""
        indices = np.flatnonzero(chosen)
        even = np.linspace(0, len(indices) - 1, min(len(indices), most), dtype=int)
        return self.fitted.table[indices[even]]

    def columns(self, project: Project) -> list[str]:
        """Return the columns that can colour the points."""
        if self.unit == "row":
            offered = [*project.table_columns, FILE_COLUMN]
            return [name for name in dict.fromkeys(offered) if name in self.own_columns]
        own = [name for name in self.own_columns if name not in _PLACES]
        by_object = project.object_columns if self.unit == "object" else []
        painted = [PAINTED] if project.legend.values else []
        return list(dict.fromkeys([*painted, *own, *project.columns, *by_object]))

    def coloring(self, project: Project, name: str, progress: Progress = silent) -> Coloring:
        """Return each point's class or value in one of ``columns``."""
        entries = [entry for entry in project.entries if entry.id in self.rows]
        if name == PAINTED:
            classes = np.zeros(len(self), int)
            for entry in tracked(entries, progress, "Reading the paint"):
                own = self.rows[entry.id]
                if (labels := project.labels(entry)) is not None:
                    classes[own] = self.values_in(entry.id, labels)
                classes[own[classes[own] == 0]] = entry.whole_class or 0
            return Coloring.of("class", classes, project.legend)
        if self.unit == "object" and name == "area":  # few whole numbers would pass for classes
            return Coloring("area (pixels)", self.own_columns[name].astype(float))
        if self.unit == "row" or name not in (*project.columns, *project.object_columns):
            legend = Legend.of(self.fitted.table) if name == "label" else None
            return Coloring.of(name, self.own_columns[name], legend)
        cells = np.full(len(self), "", object)
        for entry in tracked(entries, progress, "Reading the values"):
            own = self.rows[entry.id]
            if self.unit == "object" and name in entry.cells_by_object:
                found = placed(entry, project.recipe, progress, self.objects[entry.id].image())
                numbers = self.own_columns["object"][own].tolist()
                cells[own] = [found.cells[name].get(number, "") for number in numbers]
            else:
                cells[own] = entry.fields.get(name, "")
        return Coloring.of(name, cells)

    def values_in(self, entry_id: str, image: Array) -> Array:
        """Look up a cube's points in an image. An object gets its commonest value but 0."""
        own = self.rows[entry_id]
        if self.unit == "pixel":
            return image[self.own_columns["y"][own], self.own_columns["x"][own]]
        regions = self.objects[entry_id]
        ys, xs, owners = regions.runs.pixels()
        values = image[ys, xs].astype(int)
        kinds = int(values.max(initial=0)) + 1
        counts = np.bincount(owners * kinds + values, values > 0, len(regions) * kinds)
        commonest = counts.reshape(-1, kinds).argmax(axis=1)
        return commonest[np.searchsorted(regions.numbers, self.own_columns["object"][own])]

    def pixels_of_objects(self, entry_id: str, chosen: Flags) -> Flags:
        """Mark the pixels of a cube's chosen objects."""
        regions, own = self.objects[entry_id], self.rows.get(entry_id, np.zeros(0, int))
        numbers = self.own_columns["object"][own[chosen[own]]]
        return regions.only(np.isin(regions.numbers, numbers)).image() > 0

    def source_of(self, point: int) -> tuple[str, int]:
        """Return the id of a point's cube or table, and its place among the points of that."""
        source = next(key for key, own in self.rows.items() if point in own)
        return source, int(np.searchsorted(self.rows[source], point))

    def caption(self, point: int) -> str:
        """Return what an object or a row is called."""
        columns = self.own_columns
        if self.unit == "row":
            where = f" of {columns[FILE_COLUMN][point]}" if len(self.rows) > 1 else ""
            return f"row {self.source_of(point)[1] + 1}{where}"
        where = f" of {columns['cube'][point]}" if len(self.rows) > 1 else ""
        return f"object {columns['object'][point]}{where}"
