"""The XML in which ENVI 5 saves regions of interest."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from rasterio.crs import CRS

from napari_hsi.core.errors import FileError
from napari_hsi.io.outlines.drawing import MAX_BYTES, Drawing, Polygon, ring, understood
from napari_hsi.io.text import read_text


def read_envi_regions(path: Path) -> Drawing:
    """Read each region's polygons, name and colour."""
    with understood(path.name, "XML of ENVI's regions"):
        root = ElementTree.fromstring(read_text(path, limit=MAX_BYTES).strip())
        if root.tag != "RegionsOfInterest":
            raise ValueError(f"it holds {root.tag}, not RegionsOfInterest")
        regions = root.findall("Region")
        systems = {(one.text or "").strip() or "none" for one in root.iter("CoordSysStr")}
        if len(systems) > 1:
            raise FileError(f"The regions in {path.name} are in several coordinate systems.")
        crs = next((CRS.from_wkt(text) for text in systems if text.lower() != "none"), None)
        names = [region.get("name", "").strip() for region in regions]
        colors = {
            n: r.attrib["color"] for n, r in zip(names, regions, strict=True) if r.get("color")
        }
        return Drawing(
            path.name,
            [_polygons(region, path.name) for region in regions],
            [{"name": name} for name in names],
            crs,
            in_pixels=crs is None,
            class_field="name",
            colors={
                n: f"#{bytes(map(int, rgb.split(',')[:3])).hex()}" for n, rgb in colors.items()
            },
        )


def _polygons(region: ElementTree.Element, name: str) -> list[Polygon]:
    parts = [*region, *region.iterfind("GeometryDef/*")]
    if others := {part.tag for part in parts} - {"GeometryDef", "CoordSysStr", "Polygon"}:
        raise FileError(
            f"The region {region.get('name')!r} in {name} has a {min(others)}, and only polygons "
            "are read. In ENVI, make a classification image from the regions, and give that."
        )
    return [
        [
            ring(np.array((points.text or "").split(), float).reshape(-1, 2))
            for points in polygon.iter("Coordinates")
        ]
        for polygon in region.iter("Polygon")
    ]
