"""A cube of a project: where its file is, how it is opened and what is known about it."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.grid import cut
from napari_hsi.project.anchors import Anchor
from napari_hsi.project.regions import DrawnRegions
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.opening import Opening

Window = tuple[tuple[int, int], tuple[int, int]]
"""((top, bottom), (left, right)) in pixels."""


def new_id() -> str:
    """Return twelve random hexadecimal digits."""
    return uuid.uuid4().hex[:12]


@dataclass(frozen=True)
class Entry:
    """One cube, or one tray cut from a scan."""

    name: str
    path: Path
    opening: Opening = field(default_factory=Opening)
    window: Window | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """Its cells in the table of cubes, such as a day or a treatment."""
    object_fields: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    """For each column, the cell of each object, by its key in ``anchors``."""
    whole_class: int | None = None
    """The class of every pixel that is not painted."""
    id: str = field(default_factory=new_id)
    locked: bool = False
    """Whether it is of the external set, which nothing is fitted to or chosen on."""
    tile_of: str | None = None
    """The name of the cube that it is a tile of. Its tiles are held out together."""
    anchors: Mapping[int, Anchor] = field(default_factory=dict)
    """Where the objects that have cells lie."""
    numbered_by: tuple[Recipe, Opening] | None = None
    """Until cells from a project of format 1 have anchors: what numbered their objects."""
    regions: DrawnRegions | None = None

    @property
    def cells_by_object(self) -> Mapping[str, Mapping[int, str]]:
        """The columns of the regions, if there are any, or else those of the mask's objects."""
        return self.object_fields if self.regions is None else self.regions.cells

    @property
    def caption(self) -> str:
        """The name, which says so if the cube is locked."""
        return f"{self.name} (locked)" if self.locked else self.name

    @property
    def source(self) -> tuple[Any, ...]:
        """Everything that the cube's values, and the regions on it, depend on."""
        return self.id, self.path, self.opening, self.window, self.regions

    def with_objects_of(self, other: "Entry") -> "Entry":
        """Return the entry with the values that another has for single objects."""
        return replace(
            self,
            object_fields=other.object_fields,
            anchors=other.anchors,
            numbered_by=other.numbered_by,
        )

    def open(self, *, raw: bool = False) -> xr.DataArray:
        """Return the lazy cube; with ``raw``, its own file as it is before calibration."""
        opening = self.opening
        if raw:
            opening = replace(opening.paired_like(Opening()), calibrate=False)
        cube = opening.opener(self.path)
        if self.window is not None:
            (top, _), (left, _) = self.window
            cube = cut(cube, *self.window).assign_attrs(origin=(top, left))
        return cube.assign_attrs(piece=self.name)
