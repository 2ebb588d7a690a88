"""Training labels made in other programs: label images, masks and GeoJSON polygons."""

import itertools
import json
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.cube import as_image, image_like, inputs_of, name_of
from napari_hsi.core.errors import DataError, FileError, described
from napari_hsi.core.grid import crs_of, transform_of
from napari_hsi.core.legend import MAX_CLASS_VALUE, Legend
from napari_hsi.core.typing import Array, PathLike
from napari_hsi.io.formats import format_of, read_stored
from napari_hsi.io.maps import open_map
from napari_hsi.io.tables.cells import merge_spellings, spelling, text_array

MAX_COLOURS = 64
"""More colours than this come from soft edges or a photograph, not from classes."""

_WHITE, _TRANSPARENT = 0xFFFFFF, 0x1000000

Names = Mapping[int, str] | Mapping[str, str]


@checked
def open_labels(
    path: PathLike,
    cube: xr.DataArray,
    *,
    label: str | None = None,
    field: str | None = None,
    names: Names | None = None,
) -> xr.DataArray:
    """Read labels from another program onto a cube's grid.

    Parameters
    ----------
    path
        A label image or mask (TIFF, PNG, .npy, ENVI classification), or GeoJSON polygons.
        Polygons are reprojected; for a cube without a map grid, they are in columns and rows.
    cube
        The cube that the labels belong to.
    label
        One class for everything that the file marks.
    field
        The property of the polygons that holds the class; by default, label or class.
    names
        The name of each value, ``{1: "leaf"}``, or of each colour, ``{"#00ff00": "leaf"}``.
        Colours that are not listed stay unlabelled.

    Returns
    -------
    xarray.DataArray
        Whole numbers (y, x) with a legend; 0 is unlabelled.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> labels = hsi.open_labels("sample_data/tray_01_labels.tif", cube)
    >>> int(labels.max())
    5
    """
    if not {"y", "x"} <= set(cube.dims):
        raise DataError(f"Labels lie on a cube or an image, not on {described(cube)}.")
    file = Path(path).expanduser().absolute()
    inputs = [str(file)]
    by_value, by_colour = sorted_names(names or {})
    if file.suffix.lower() in (".geojson", ".json"):
        values, legend = _from_polygons(file, cube, label, field, by_value)
    elif (colours := _read_colours(file, cube, named=bool(by_colour))) is not None:
        values, legend = _from_colours(colours, by_colour, file.name)
        if format_of(file) == "tiff":
            grid = read_stored(file, as_map=True).grid
            _check_same_place(xr.DataArray(values, grid, ("y", "x")), cube, file.name)
    else:
        image = open_map(file)
        values, legend = as_image(image.data, cube, f"labels in {file.name}"), Legend.of(image)
        _check_same_place(image, cube, file.name)
        inputs = inputs_of(image)
    values = _whole_numbers(values, file.name)
    if label is not None:
        values, legend = values > 0, Legend.make([1], {1: str(label).strip()})
    else:
        legend = _complete(legend or Legend.make([]), values, by_value)
    labels = image_like(cube, values.astype(legend.dtype), "labels")
    return legend.attach(labels).assign_attrs(inputs=json.dumps(inputs_of(cube) + inputs))


def sorted_names(names: Names) -> tuple[dict[int, str], dict[int, str]]:
    """Split names into those of values and those of colours."""
    by_value: dict[int, str] = {}
    by_colour: dict[int, str] = {}
    for key, name in names.items():
        if found := re.fullmatch(r"(\d{1,9})|#([0-9a-fA-F]{6})", str(key).strip()):
            kept, base = (by_value, 10) if found[1] else (by_colour, 16)
            kept[int(found[1] or found[2], base)] = str(name)
        else:
            raise DataError(f"names has the key {key!r}. Use class values or colours as #rrggbb.")
    return by_value, by_colour


def _from_polygons(
    file: Path, cube: xr.DataArray, label: str | None, field: str | None, names: dict[int, str]
) -> tuple[Array, Legend | None]:
    from napari_hsi.io.polygons import Polygons

    polygons = Polygons(file)
    if label is not None:
        return polygons.burn([1] * len(polygons.shapes), cube), None
    classes = merge_spellings(text_array(polygons.classes(field))).tolist()
    distinct = sorted(set(classes) - {""})
    value_of = _class_values(distinct, names)
    named = {value: names.get(0, name) if name == "0" else name for name, value in value_of.items()}
    legend = Legend.make(sorted(named), named)
    return polygons.burn([value_of.get(name, 0) for name in classes], cube), legend


def _class_values(classes: list[str], names: dict[int, str]) -> dict[str, int]:
    """Whole numbers keep their values where a map can hold them. Others get the free ones."""
    numbers = {c: int(c) for c in classes if re.fullmatch(r"0|[1-9]\d{0,17}", c)}
    if len(numbers) == len(classes):
        classes = sorted(classes, key=int)
        known = {name: value for name, value in numbers.items() if 0 < value <= MAX_CLASS_VALUE}
    else:
        given = {spelling(name): value for value, name in names.items() if value}
        known = {name: given[spelling(name)] for name in classes if spelling(name) in given}
    taken = set(known.values())
    free = (value for value in itertools.count(max(names, default=0) + 1) if value not in taken)
    return {name: known.get(name) or next(free) for name in classes}


def _read_colours(file: Path, cube: xr.DataArray, *, named: bool) -> Array | None:
    """Return each pixel's 0xRRGGBB, or None if the file holds values and no colours are named."""
    from PIL import Image

    try:
        opened = Image.open(file, formats=["PNG", "TIFF", "BMP"])
    except (OSError, ValueError, Image.DecompressionBombError):
        return None  # open_map reads more formats, and says what is wrong with a damaged file
    with opened:
        if opened.mode not in ("RGB", "RGBA", "LA") and not named:
            return None
        as_image(np.broadcast_to(0, opened.size[::-1]), cube, f"labels in {file.name}")
        try:
            pixels = np.asarray(opened.convert("RGBA"), np.uint32)
        except (OSError, ValueError, SyntaxError) as error:
            raise FileError(f"Cannot read {file}: {error}.") from error
    red, green, blue, alpha = pixels.transpose(2, 0, 1)
    return np.where(alpha > 0, red << 16 | green << 8 | blue, _TRANSPARENT)


def _from_colours(colours: Array, names: dict[int, str], where: str) -> tuple[Array, Legend | None]:
    if not names and (clear := colours == _TRANSPARENT).any():
        if not colours[~clear].any():
            return ~clear, None  # black strokes on an empty layer
        colours = np.where(clear, 0, colours)
    found, indices = np.unique(colours, return_inverse=True)
    if not names and (found == found % 256 * 0x010101).all() and found[0] == 0:
        return colours % 256, None  # grey values that were saved in colour
    if not names and len(found) > MAX_COLOURS:
        raise DataError(
            f"{where} has {len(found):,} colours; the limit is {MAX_COLOURS}. Paint with a hard "
            "brush, or list the colours of the classes in names=."
        )
    background = _WHITE if found[0] and len(found) > 1 else 0
    names = names or {colour: f"#{colour:06x}" for colour in found if colour != background}
    value_of = {name: value for value, name in enumerate(dict.fromkeys(names.values()), 1)}
    lookup = np.array([value_of.get(names.get(colour, ""), 0) for colour in found.tolist()])
    colors = {value_of[name]: f"#{colour:06x}" for colour, name in names.items()}
    return lookup[indices], Legend.make(colors, dict(enumerate(value_of, 1)), colors)


def _whole_numbers(values: Array, where: str) -> Array:
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, 0)
    wrong = (values < 0) | (values > MAX_CLASS_VALUE) | (values != np.floor(values))
    if wrong.any():
        raise DataError(
            f"{where} holds {values[wrong][0]:g}, but labels are whole numbers from 1 to "
            f"{MAX_CLASS_VALUE:,}, and 0 where there is none."
        )
    return values.astype(np.uint16)


def _complete(legend: Legend, values: Array, names: dict[int, str]) -> Legend:
    """Return a legend of every value that is listed, named or present."""
    present = np.flatnonzero(np.bincount(values.ravel())).tolist()
    listed = sorted({*legend.values, *names, *present} - {0})
    return Legend.make(listed, legend.name_of | names, legend.color_of)


def _check_same_place(image: xr.DataArray, cube: xr.DataArray, where: str) -> None:
    own, cubes = transform_of(image), transform_of(cube)
    if own is None or cubes is None or crs_of(image) is None:
        return
    height, width = image.shape
    corners = np.array([[0, width, 0], [0, 0, height], [1, 1, 1]])
    in_cube = np.linalg.solve(np.array(cubes).reshape(3, 3), np.array(own).reshape(3, 3) @ corners)
    if (shift := np.abs(in_cube - corners).max()) > 0.5:
        raise DataError(
            f"{where} lies {shift:,.1f} pixels from {name_of(cube)} on the map. "
            "Export the labels on the cube's own grid, or as GeoJSON."
        )
