"""What a lab sheet with a row for each object adds to an extraction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.table import columns_of
from napari_hsi.core.typing import Indices
from napari_hsi.io.tables.cells import spelling
from napari_hsi.io.tables.lab_sheets import take_rows, with_cells
from napari_hsi.io.tables.object_rows import ObjectRows
from napari_hsi.recipes.recipe import Recipe


@dataclass(frozen=True)
class ObjectCells:
    """The sheet, and those of its columns that give each object its label and its group."""

    sheet: ObjectRows
    label: str | None
    group: str | None

    @classmethod
    def of(cls, sheet: ObjectRows, label: Any, group: Any) -> "ObjectCells":
        """Take over the ``label`` and ``group`` of ``extract``, if they differ within a cube."""
        known = {spelling(name): name for name in sheet.object_columns}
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
        rows = self.sheet.rows_of_table(columns_of(table), found)
        cells = {name: take_rows(v, rows) for name, v in self.sheet.object_columns.items()}
        return with_cells(table, cells, label=self.label, group=self.group)
