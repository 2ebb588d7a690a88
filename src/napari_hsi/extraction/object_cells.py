"""The columns that differ between the objects of a cube: a lab sheet's, and those of regions."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import xarray as xr

from napari_hsi.core.errors import DataError, some_of
from napari_hsi.core.table import columns_of, notes_of
from napari_hsi.core.typing import Indices
from napari_hsi.io.tables.cells import spelling
from napari_hsi.io.tables.lab_sheets import take_rows, with_cells
from napari_hsi.io.tables.name_matching import distinct_names
from napari_hsi.io.tables.object_rows import ObjectRows
from napari_hsi.recipes.recipe import Recipe


@dataclass(frozen=True)
class ObjectCells:
    """The sheet of objects, if any, and the columns that give each its label and its group."""

    sheet: ObjectRows | None
    label: str | None
    group: str | None

    @classmethod
    def of(
        cls, sheet: ObjectRows | None, label: Any, group: Any, cube_fields: Iterable[str] | None
    ) -> "ObjectCells":
        """Take over the ``label`` and ``group`` of ``extract``, if they differ within a cube.

        Where there are regions, a name that is none of the ``cube_fields`` is one of their fields.
        """
        known = {spelling(name): name for name in (sheet.object_columns if sheet else ())}
        if cube_fields is not None:
            named = {spelling(given): given for given in (label, group) if isinstance(given, str)}
            known = {k: named[k] for k in named.keys() - map(spelling, cube_fields)} | known
        label, group = (
            known.get(spelling(given or role)) if isinstance(given, str | None) else None
            for role, given in {"label": label, "group": group}.items()
        )
        return cls(sheet, label, group)

    def completed(self, recipe: Recipe, *, is_drawn: bool) -> Recipe:
        """Return the recipe with the unit and the mask that numbered objects need."""
        if recipe.unit is not None and recipe.per_pixel:
            raise DataError(
                "The sheet has a row for each object, but the recipe's unit is pixel. "
                "Set the unit to object."
            )
        mask = recipe.mask or (None if is_drawn else "auto")
        return recipe.replace(unit=recipe.unit or "object", mask=mask)

    def added_to(self, table: xr.DataArray, found: Mapping[str, Indices]) -> xr.DataArray:
        """Give each row its cells. ``found`` has the numbers of all the objects of each cube."""
        columns, cells, notes = columns_of(table), {}, notes_of(table)
        if self.sheet is not None:
            rows = self.sheet.rows_of_table(columns, found)
            cells = {name: take_rows(v, rows) for name, v in self.sheet.object_columns.items()}
            if self.sheet.by_name and (lacking := distinct_names(columns["name"][rows < 0])):
                notes.append(f"Regions that are not in the sheet: {some_of(lacking)}.")
        # A polygon's own property label stands in the table as label_.
        label, group = (
            f"{name}_" if f"{name}_" in columns and name not in cells else name
            for name in (self.label, self.group)
        )
        table = table.assign_attrs(notes=json.dumps(notes))
        return with_cells(table, cells, label=label, group=group)
