"""Shapefiles and GeoPackages, through pyogrio."""

import io
import json
import struct
import warnings
from pathlib import Path
from typing import Any

from rasterio.crs import CRS

from napari_hsi.core.errors import ChoiceError, FileError, require
from napari_hsi.io.folders import list_folder
from napari_hsi.io.outlines.drawing import Drawing, understood
from napari_hsi.io.outlines.geojson import polygons_of

SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")

_KINDS = {
    ".shp": ("a shapefile", b"\x00\x00\x27\x0a"),
    ".gpkg": ("a GeoPackage", b"SQLite format 3"),
    ".zip": ("a zipped shapefile", b"PK"),
}


def read_gis(path: Path, layer: str | None) -> Drawing:
    """Read the polygons of a file, or of one of its layers."""
    pyogrio, (what, start) = require("pyogrio", extra="gis"), _KINDS[path.suffix.lower()]
    inputs = _shapefile_parts(path) if path.suffix.lower() == ".shp" else [path]
    with understood(path.name, f"as {what}"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of heights, of the direction of rings, of no system
        with path.open("rb") as file:
            # GDAL goes by the content, and some of its formats name other files or addresses.
            if file.read(len(start)) != start:
                raise ValueError("it starts like another kind of file")
        for part in inputs:
            _check_whole(part)
        layer = _choose_layer(pyogrio.list_layers(path).tolist(), layer, path.name)
        about, _, geometries, columns = pyogrio.raw.read(
            path, layer, force_2d=True, datetime_as_string=True
        )
        # GDAL turns its own binary geometry into plain lists.
        text = io.BytesIO()
        pyogrio.raw.write(text, geometries, [], [], driver="GeoJSON", geometry_type="Unknown")
        features = json.loads(text.getvalue())["features"]
        cells = dict(zip(about["fields"], (column.tolist() for column in columns), strict=True))
        return Drawing(
            path.name,
            [polygons_of(feature["geometry"], path.name) for feature in features],
            [{name: own[row] for name, own in cells.items()} for row in range(len(features))],
            _crs(about["crs"]),
            inputs=tuple(map(str, inputs)),
        )


def _shapefile_parts(path: Path) -> list[Path]:
    folder = list_folder(path.parent)
    found = {suffix: folder.find(path.stem + suffix) for suffix in SHAPEFILE_PARTS}
    if found[".shx"] is None:
        raise FileError(
            f"{path.name} has no {path.stem}.shx beside it. A shapefile is several files: "
            "copy its .shx, .dbf and .prj too."
        )
    return [path.parent / name for name in found.values() if name is not None]


def _check_whole(path: Path) -> None:
    """GDAL reads a shapefile that is cut short as features with no outline or no properties."""
    with path.open("rb") as file:
        header, size, suffix = file.read(28), path.stat().st_size, path.suffix.lower()
    if suffix in (".shp", ".shx"):
        stated = 2 * struct.unpack_from(">i", header, 24)[0]
    elif suffix == ".dbf":
        count, start, each = struct.unpack_from("<IHH", header, 4)
        stated = start + count * each
    else:
        return
    if size < stated:
        raise FileError(
            f"{path.name} holds {size:,} of its {stated:,} bytes. Was the copy interrupted?"
        )


def _choose_layer(layers: list[Any], given: str | None, name: str) -> str:
    drawn = [layer for layer, kind in layers if kind]
    usual = [layer for layer, kind in layers if kind and "Polygon" in kind] or drawn
    if given in drawn or (given is None and len(usual) == 1):
        return given or usual[0]
    if not drawn:
        raise FileError(f"{name} holds no layer of polygons.")
    lacking = "" if given is None else f"There is no layer {given!r}. "
    raise ChoiceError(f"{lacking}Which layer of {name} has the polygons?", "layer", usual)


def _crs(text: str | None) -> CRS | None:
    """A GeoPackage calls a missing system undefined."""
    crs = CRS.from_user_input(text) if text and "undefined" not in text[:60].lower() else None
    return crs if crs and (crs.is_projected or crs.is_geographic) else None
