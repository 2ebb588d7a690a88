"""GeoJSON."""

import re
from typing import Any

from rasterio.crs import CRS

from napari_hsi.core.errors import FileError
from napari_hsi.io.outlines.drawing import Drawing, Polygon, ring, understood


def from_geojson(content: Any, name: str) -> Drawing:
    """Read a parsed collection, feature or geometry, or a list of them."""
    with understood(name, "GeoJSON"):
        features = content if isinstance(content, list) else content.get("features", [content])
        shapes = [polygons_of(one.get("geometry", one), name) for one in features]
        properties = [dict(one.get("properties") or {}) for one in features]
        system = content.get("crs") if isinstance(content, dict) else None
        return Drawing(
            name, shapes, properties, system and _crs(system["properties"]["name"], name)
        )


def to_geojson(shapes: list[list[Polygon]], properties: list[dict[str, Any]]) -> dict[str, Any]:
    """Return features as a collection that JSON can hold."""
    features = [
        {"type": "Feature", "properties": own, "geometry": geometry_of(polygons)}
        for polygons, own in zip(shapes, properties, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def geometry_of(polygons: list[Polygon]) -> dict[str, Any]:
    """Return polygons as one geometry that JSON can hold."""
    nested = [[points.tolist() for points in polygon] for polygon in polygons]
    return {"type": "MultiPolygon", "coordinates": nested}


def polygons_of(geometry: dict[str, Any] | None, name: str) -> list[Polygon]:
    """Return the polygons of a geometry."""
    if geometry is None:
        return []
    if (kind := geometry["type"]) == "GeometryCollection":
        return [one for part in geometry["geometries"] for one in polygons_of(part, name)]
    if kind not in ("Polygon", "MultiPolygon"):
        raise FileError(
            f"{name} has a {kind!s:.30}. Only polygons can label pixels: give it a buffer first."
        )
    nested = geometry["coordinates"] if kind == "MultiPolygon" else [geometry["coordinates"]]
    return [[ring(points) for points in rings] for rings in nested if rings]


def _crs(text: str, name: str) -> CRS:
    # GDAL would also take a path or an address for a name.
    if (code := re.fullmatch(r".*?(?:(CRS84)|EPSG\W[\d.:/]*?(\d+))", text[:200], re.I)) is None:
        raise FileError(f"{name} is in {text!r:.60}. Export it with an EPSG code.")
    return CRS.from_epsg(int(code[2] or 4326))
