"""Burning the polygons of a GeoJSON file into the grid of a cube."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from affine import Affine
from rasterio.features import rasterize
from rasterio.warp import transform_geom

from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError, FileError, choices
from napari_hsi.core.grid import crs_of, transform_of
from napari_hsi.core.typing import Array
from napari_hsi.io.tables.cells import spelling
from napari_hsi.io.tables.columns import find_column
from napari_hsi.io.text import read_text

MAX_BYTES = 2**28

_CLASS_PROPERTIES = ("label", "class", "classname", "class_name", "classification")

Polygon = list[Array]
"""An outline and then its holes, each as (point, 2)."""


class Polygons:
    """The features of a GeoJSON file."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        text = read_text(path, limit=MAX_BYTES)
        try:
            content = json.loads(text)
            features = content if isinstance(content, list) else content.get("features", [content])
            features = [one for one in features if one.get("geometry", one) is not None]
            self.shapes = [self._polygons(one.get("geometry", one)) for one in features]
            self.properties = [dict(one.get("properties") or {}) for one in features]
            system = content.get("crs") if isinstance(content, dict) else None
            self.crs = str(system["properties"]["name"]) if system else None
        except (
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
            RecursionError,
            OverflowError,
        ) as error:
            raise FileError(f"{self.name} is not valid GeoJSON: {error}.") from error
        if not any(self.shapes):
            raise DataError(f"{self.name} holds no polygons.")

    def classes(self, field: str | None) -> list[str]:
        """Return each feature's class as text, which is empty where it has none."""
        known = list(dict.fromkeys(key for properties in self.properties for key in properties))
        if field is None:
            usual = [key for key in known if spelling(key) in _CLASS_PROPERTIES]
            usual = usual or [key for key in known if len(known) == 1 and spelling(key) != "id"]
            if len(usual) != 1:
                raise DataError(
                    f"Say with field= which property in {self.name} is the class, or give all its "
                    f"polygons one class with label=. {choices('', known)}"
                )
            field = usual[0]
        field = find_column(field, known, self.name)
        return [_class_name(properties.get(field)) for properties in self.properties]

    def burn(self, values: list[int], cube: xr.DataArray) -> Array:
        """Give each pixel the value of the last feature that covers its centre, or else 0."""
        source, target = self._systems(cube)
        shapes = [
            (self._placed(polygon, source, target), value)
            for polygons, value in zip(self.shapes, values, strict=True)
            for polygon in polygons
            if value
        ]
        size = cube.sizes["y"], cube.sizes["x"]
        grid = transform_of(cube) or _pixel_transform(cube)
        image = rasterize(shapes, size, transform=grid, dtype="uint16") if shapes else None
        if image is None or not image.any():
            meant = f"as {source or 'its own coordinates'}" if target else "as columns and rows"
            raise DataError(
                f"No polygon with a class in {self.name} covers a pixel of {name_of(cube)}, read "
                f"{meant}. Check that they belong to this cube, and their coordinate system."
            )
        return image

    def _polygons(self, geometry: dict[str, Any]) -> list[Polygon]:
        kind = geometry["type"]
        if kind == "GeometryCollection":
            return [one for part in geometry["geometries"] for one in self._polygons(part)]
        if kind not in ("Polygon", "MultiPolygon"):
            raise FileError(f"{self.name} has a {kind!s:.30}. Only polygons can label pixels.")
        nested = geometry["coordinates"] if kind == "MultiPolygon" else [geometry["coordinates"]]
        return [[_ring(points) for points in rings] for rings in nested if rings]

    def _systems(self, cube: xr.DataArray) -> tuple[str | None, str | None]:
        """Return the polygons' coordinate system, or None if it is the cube's, and the cube's."""
        target = crs_of(cube)
        if self.crs is not None and target is not None:
            # GDAL would also take a path or an address for a name.
            code = re.fullmatch(r".*?(?:(CRS84)|EPSG\W[\d.:/]*?(\d+))", self.crs[:200], re.I)
            if code is None:
                raise FileError(f"{self.name} is in {self.crs!r:.60}. Export it with an EPSG code.")
            return f"EPSG:{code[2] or 4326}", target
        points = np.concatenate([polygon[0] for polygons in self.shapes for polygon in polygons])
        degrees = target is not None and (np.abs(points) <= (180, 90)).all()
        return "EPSG:4326" if degrees else None, target

    def _placed(self, polygon: Polygon, source: str | None, target: str | None) -> dict[str, Any]:
        geometry = {"type": "Polygon", "coordinates": [ring.tolist() for ring in polygon]}
        try:
            return geometry if source is None else transform_geom(source, target, geometry)
        except Exception as error:  # GDAL's errors have no public base class
            raise DataError(
                f"Cannot take {self.name} from {source} to the cube: {error}"
            ) from error


def _ring(points: Any) -> Array:
    ring = np.array(points, float)[:, [0, 1]]
    if len(ring) < 3 or not np.isfinite(ring).all():
        raise ValueError("an outline needs three or more points, each a pair of numbers")
    return ring if len(ring) > 3 and (ring[0] == ring[-1]).all() else np.vstack([ring, ring[0]])


def _class_name(value: Any) -> str:
    if isinstance(value, dict):  # QuPath stores a class as its name and colour
        value = value.get("name")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)


def _pixel_transform(cube: xr.DataArray) -> Affine:
    """Return where a plain cube, or a cut of one, lies among the columns and rows of its file."""
    terms = []
    for name in "xy":
        indices = cube[name].values
        step = float(indices[1] - indices[0]) if len(indices) > 1 else 1.0
        terms.append((step, indices[0] + 0.5 - step / 2))
    (across, left), (down, top) = terms
    return Affine(across, 0, left, 0, down, top)
