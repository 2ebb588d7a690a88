"""The kinds of file that hold labels or regions."""

from pathlib import Path

from napari_hsi.core.errors import FileError
from napari_hsi.core.typing import PathLike
from napari_hsi.io.formats import existing, format_of

IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".npy", ".hdr", ".bmp")
DRAWING_SUFFIXES = (".geojson", ".json", ".shp", ".gpkg", ".xml", ".zip", ".roi")

_FORMATS = (
    "Labels and regions are read from images (TIFF, PNG, BMP, .npy, ENVI classification), "
    "GeoJSON, shapefiles, GeoPackages, ENVI's region XML, ImageJ's .roi and .zip, LabelMe and COCO."
)


def label_file(path: PathLike) -> Path:
    """Return the path of a file of labels, or say which formats there are."""
    file = existing(path)
    if file.suffix.lower() in (".dbf", ".shx", ".prj") and file.with_suffix(".shp").exists():
        return file.with_suffix(".shp")
    if file.suffix.lower() not in IMAGE_SUFFIXES + DRAWING_SUFFIXES and format_of(file) is None:
        lossy = file.suffix.lower() in (".jpg", ".jpeg")
        cause = (
            "is a JPEG, which blurs the colours of classes" if lossy else "is of no known format"
        )
        raise FileError(f"{file.name} {cause}. {_FORMATS}")
    return file


def is_drawing(file: Path) -> bool:
    """Say whether a file holds polygons rather than an image."""
    return file.suffix.lower() in DRAWING_SUFFIXES
