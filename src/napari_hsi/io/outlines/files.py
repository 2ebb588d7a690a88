"""Which reader a file of polygons needs."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

from napari_hsi.core.errors import FileError
from napari_hsi.io.outlines.annotations import from_coco, from_labelme
from napari_hsi.io.outlines.drawing import MAX_BYTES, Drawing, understood
from napari_hsi.io.outlines.envi_regions import read_envi_regions
from napari_hsi.io.outlines.geojson import from_geojson
from napari_hsi.io.outlines.gis import read_gis
from napari_hsi.io.text import read_text


def read_drawing(path: Path, cube: str, layer: str | None = None) -> Drawing:
    """Read a file of polygons. The name of the ``cube`` picks its picture in a COCO file."""
    suffix = path.suffix.lower()
    if suffix in (".json", ".geojson"):
        drawing = _read_json(path, cube)
    elif suffix == ".xml":
        drawing = read_envi_regions(path)
    elif suffix in (".roi", ".zip") and (selections := _selections(path)):
        from napari_hsi.io.outlines.imagej import from_imagej

        drawing = from_imagej(selections, path.name)
    else:
        drawing = read_gis(path, layer)
    return replace(drawing, inputs=drawing.inputs or (str(path),))


def _read_json(path: Path, cube: str) -> Drawing:
    with understood(path.name, "JSON"):
        content = json.loads(read_text(path, limit=MAX_BYTES))
    if not isinstance(content, dict) or "features" in content:
        return from_geojson(content, path.name)
    if "shapes" in content:
        return from_labelme(content, path.name)
    if "annotations" in content:
        return from_coco(content, path.name, cube)
    if "type" in content or "geometry" in content:
        return from_geojson(content, path.name)
    raise FileError(f"{path.name} is none of GeoJSON, LabelMe and COCO. Export one of those.")


def _selections(path: Path) -> dict[str, bytes]:
    """Return ImageJ's files by their stems; none if this is a zipped shapefile."""
    with understood(path.name, "as a zip file"):
        if path.suffix.lower() == ".roi":
            _check_size(path, path.stat().st_size)
            return {path.stem: path.read_bytes()}
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            # macOS adds a hidden twin of each file.
            names = [n for n in archive.namelist() if not PurePosixPath(n).name.startswith(".")]
            found = {n[:-4]: archive.read(n) for n in names if n.lower().endswith(".roi")}
    if not found and not any(name.lower().endswith(".shp") for name in names):
        raise FileError(
            f"{path.name} holds neither ImageJ's .roi files nor a shapefile. Unpack it."
        )
    return found


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise FileError(f"{path.name} holds {size:,} bytes; the limit is {MAX_BYTES:,}.")
