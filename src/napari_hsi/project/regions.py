"""Regions that were drawn for a cube of a project. They take the place of the mask's objects."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.regions import Regions
from napari_hsi.io.outlines.drawing import Drawing
from napari_hsi.io.outlines.geojson import to_geojson
from napari_hsi.io.outlines.on_cubes import drawn_runs, outlines_of
from napari_hsi.io.outlines.placing import in_own_coordinates, place
from napari_hsi.io.regions import as_drawing, open_regions


@dataclass(frozen=True)
class DrawnRegions:
    """Named polygons on the cube's map, or in its file's pixels, so that cuts can share them."""

    geojson: str
    margin: str = "0"
    cells: Mapping[str, Mapping[int, str]] = field(default_factory=dict, compare=False)
    """For each column, the cell of each region by its number: properties and lab values."""

    @classmethod
    def of(cls, drawing: Drawing, cube: xr.DataArray) -> "DrawnRegions":
        """Keep a drawing of this cube."""
        drawn_runs(drawing, cube, 0)  # refuses one that misses the cube
        shapes = in_own_coordinates(place(drawing, cube).shapes, cube)
        names = drawing.names(None).tolist()
        texts = {key: drawing.texts(key) for key in drawing.known}
        cells = {key: dict(enumerate(own, 1)) for key, own in texts.items() if key != "name"}
        return cls(json.dumps(to_geojson(shapes, [{"name": own} for own in names])), cells=cells)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "DrawnRegions":
        """Rebuild what ``vars`` gave, once it has been through JSON."""
        cells = {
            name: {int(number): str(text) for number, text in own.items()}
            for name, own in stored["cells"].items()
        }
        return cls(str(stored["geojson"]), str(stored["margin"]), cells)

    @property
    def names(self) -> list[str]:
        """The name of each region."""
        return [one["properties"]["name"] for one in json.loads(self.geojson)["features"]]

    def on(self, cube: xr.DataArray) -> Regions:
        """Return their pixels. In a cut of the cube, only the regions that reach it count."""
        regions = open_regions(json.loads(self.geojson), cube, margin=self.margin)
        return regions.only(regions.areas > 0) if "origin" in cube.attrs else regions


def read_regions(path: Path, cube: xr.DataArray, layer: str | None = None) -> DrawnRegions:
    """Read a file of polygons, or trace an image of numbers."""
    if (drawing := as_drawing(path, name_of(cube, ""), layer)) is None:
        found = open_regions(path, cube)
        if not len(found.runs):
            raise DataError(f"{path.name} marks no pixel.")
        indices, shapes = outlines_of(found.runs)
        names = found.numbers if found.names is None else found.names
        properties = [{"name": name} for name in names[indices].tolist()]
        drawing = Drawing(path.name, shapes, properties, in_pixels=True, size=found.shape)
    return DrawnRegions.of(drawing, cube)
