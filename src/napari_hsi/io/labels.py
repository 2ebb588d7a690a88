"""Training labels made in other programs: label images, masks and polygons."""

import itertools
import json
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.cube import as_image, image_like, inputs_of, name_of
from napari_hsi.core.errors import DataError, FileError
from napari_hsi.core.grid import crs_of, transform_of
from napari_hsi.core.legend import MAX_CLASS_VALUE, Legend
from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Array, PathLike
from napari_hsi.io.formats import format_of, read_stored
from napari_hsi.io.label_formats import is_drawing, label_file
from napari_hsi.io.maps import open_map
from napari_hsi.io.outlines.burning import Margin, margin_in_pixels
from napari_hsi.io.outlines.drawing import Drawing
from napari_hsi.io.outlines.on_cubes import check_grid, drawn_runs, shrunk
from napari_hsi.io.tables.cells import merge_spellings, spelling, text_array

LAZY_FROM = 2**24
"""Polygons on a cube of this many pixels give a lazy image."""
MAX_COLOURS = 64
"""More colours than this come from soft edges or a photograph, not from classes."""

_WHITE, _TRANSPARENT = 0xFFFFFF, 0x1000000
_VOID_CLASSES = ("__ignore__", "_background_")
"""LabelMe's names for what is to be left out."""
_VOID, _VOID_COLOUR = 255, 0xE0E0C0
_VOC_COLOURS = {1: "#800000", 2: "#008000", 3: "#808000", 4: "#000080", 5: "#800080"}
"""The palette of Pascal VOC, in which 255 marks the doubtful rim of each object."""

Names = Mapping[int, str] | Mapping[str, str]


@checked
def open_labels(
    path: PathLike,
    cube: xr.DataArray,
    *,
    label: str | None = None,
    field: str | None = None,
    names: Names | None = None,
    margin: Margin = 0,
    layer: str | None = None,
) -> xr.DataArray:
    """Read labels from another program onto a cube's grid.

    Parameters
    ----------
    path
        A label image or mask (TIFF, PNG, BMP, .npy, ENVI classification), GeoJSON, a shapefile, a
        GeoPackage, ENVI's region XML, ImageJ's .roi or .zip, or the JSON of LabelMe or COCO.
    cube
        Polygons are reprojected to it. Without a map grid, they are in its columns and rows.
    label
        One class for everything that the file marks.
    field
        The property of the polygons that holds the class; by default, label or class.
    names
        The name of each value, ``{1: "leaf"}``, or of each colour, ``{"#00ff00": "leaf"}``.
        Colours that are not listed stay unlabelled.
    margin
        Leave out this much along every outline, as ``"0.3 m"``, ``"5 mm"`` or ``"2 px"``.
    layer
        Which layer, in a GeoPackage that has several.

    Returns
    -------
    xarray.DataArray
        Whole numbers (y, x) with a legend; 0 is unlabelled. Where polygons overlap, the last wins.
        Polygons on a cube of over 16 million pixels give a lazy image.

    Notes
    -----
    In an image, 0 and -1 are unlabelled, and so is 255 in Pascal VOC's palette. A colour picture
    may have up to 64 colours. Black and transparent are unlabelled, or white if it has neither.

    Polygons without a coordinate system are in longitude and latitude, or in the cube's own system
    if they are out of that range. Those of ImageJ, LabelMe and COCO are in pixels. A pixel belongs
    to a polygon that covers its centre. Lines and points are left out of ImageJ's and LabelMe's
    files, and refused in others. Whole numbers from 1 to 65,535 keep their values as classes.
    JSON, XML and zip files may be up to 256 MiB.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> labels = hsi.open_labels("sample_data/tray_01_labels.tif", cube)
    >>> int(labels.max())
    5
    """
    check_grid(cube)
    if is_drawing(file := label_file(path)):
        from napari_hsi.io.outlines.files import read_drawing

        drawing = read_drawing(file, name_of(cube, ""), layer)
        return drawn_labels(drawing, cube, label=label, field=field, names=names, margin=margin)
    labels = open_label_image(file, cube, label=label, names=names)
    if not any(margin_in_pixels(margin, cube)):
        return labels
    runs = shrunk(Runs.of(labels.values), cube, margin)
    return labels.copy(data=runs.paint(labels.shape, labels.dtype))


def open_label_image(
    file: Path,
    cube: xr.DataArray,
    *,
    label: str | None = None,
    names: Names | None = None,
    numbered: bool = False,
) -> xr.DataArray:
    """Read an image of classes or, if it is ``numbered``, of regions with numbers of any size."""
    inputs, (by_value, by_colour) = [str(file)], sorted_names(names or {})
    if (colours := _read_colours(file, cube, named=bool(by_colour))) is not None:
        values, legend = _from_colours(colours, by_colour, file.name)
        if format_of(file) == "tiff":
            grid = read_stored(file, as_map=True).grid
            _check_same_place(xr.DataArray(values, grid, ("y", "x")), cube, file.name)
    else:
        image = open_map(file)
        values, legend = as_image(image.data, cube, f"labels in {file.name}"), Legend.of(image)
        _check_same_place(image, cube, file.name)
        inputs = inputs_of(image)
    if legend is not None and _VOID not in by_value and _has_void(legend):
        values = np.where(values == _VOID, 0, values)
        legend = Legend.make([value for value in legend.values if value != _VOID], like=legend)
    values = _whole_numbers(values, file.name, 2**53 if numbered else MAX_CLASS_VALUE)
    if label is not None:
        values, legend = values > 0, Legend.make([1], {1: str(label).strip()})
    elif values.max() > MAX_CLASS_VALUE:
        legend = None
    else:
        legend = _complete(legend or Legend.make([]), values, by_value)
    return _labels(cube, values if legend is None else values.astype(legend.dtype), legend, inputs)


def drawn_labels(
    drawing: Drawing,
    cube: xr.DataArray,
    *,
    label: str | None = None,
    field: str | None = None,
    names: Names | None = None,
    margin: Margin = 0,
) -> xr.DataArray:
    """Return the image of the polygons' classes."""
    by_value = sorted_names(names or {})[0]
    if label is not None:
        own = drawing.classes(None) if drawing.class_field else [""] * len(drawing.shapes)
        classes, by_value = [c if c in _VOID_CLASSES else str(label).strip() for c in own], {}
        value_of = {str(label).strip(): 1}
    else:
        classes = merge_spellings(text_array(drawing.classes(field))).tolist()
        value_of = _class_values(sorted(set(classes) - {"", *_VOID_CLASSES}), by_value)
    if len(value_of) > MAX_CLASS_VALUE:
        raise DataError(
            f"{drawing.name} has {len(value_of):,} classes; the limit is {MAX_CLASS_VALUE:,}. "
            "Open them as regions."
        )
    named = {v: by_value.get(0, name) if name == "0" else name for name, v in value_of.items()}
    colors = {v: drawing.colors[name] for name, v in value_of.items() if name in drawing.colors}
    legend = Legend.make(sorted({*named, *by_value} - {0}), named | by_value, colors)

    runs = drawn_runs(drawing, cube, margin)
    runs = runs[np.array(classes, bool)[runs.value]]
    runs = runs.with_values(runs.value + 1).flattened()
    runs = runs.with_values(np.array([0, *(value_of.get(c, 0) for c in classes)])[runs.value])
    if not len(runs := runs.flattened()):
        raise DataError(f"No polygon with a class in {drawing.name} lies on {name_of(cube)}.")
    size = cube.sizes["y"], cube.sizes["x"]
    make = runs.lazy_image if size[0] * size[1] > LAZY_FROM else runs.paint
    return _labels(cube, make(size, legend.dtype), legend, list(drawing.inputs))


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


def _labels(
    cube: xr.DataArray, values: Array, legend: Legend | None, files: list[str]
) -> xr.DataArray:
    labels = image_like(cube, values, "labels")
    labels.attrs["inputs"] = json.dumps(inputs_of(cube) + files)
    return labels if legend is None else legend.attach(labels)


def _has_void(legend: Legend) -> bool:
    colors = legend.color_of
    if legend.name_of.get(_VOID) != str(_VOID):
        return False
    usual = [colors[value] == color for value, color in _VOC_COLOURS.items() if value in colors]
    return colors[_VOID] == f"#{_VOID_COLOUR:06x}" or (any(usual) and all(usual))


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
    is_voc = any(f"#{colour:06x}" in _VOC_COLOURS.values() for colour in found)
    void = _VOID_COLOUR if is_voc else None
    background = _WHITE if found[0] and len(found) > 1 else 0
    names = names or {
        colour: f"#{colour:06x}" for colour in found if colour not in (background, void)
    }
    value_of = {name: value for value, name in enumerate(dict.fromkeys(names.values()), 1)}
    lookup = np.array([value_of.get(names.get(colour, ""), 0) for colour in found.tolist()])
    colors = {value_of[name]: f"#{colour:06x}" for colour, name in names.items()}
    return lookup[indices], Legend.make(colors, dict(enumerate(value_of, 1)), colors)


def _whole_numbers(values: Array, where: str, limit: int) -> Array:
    if values.dtype.kind in "if":
        values = np.where(np.isfinite(values) & (values != -1), values, 0)
    wrong = (values < 0) | (values > limit) | (values != np.floor(values))
    if wrong.any():
        raise DataError(
            f"{where} holds {values[wrong][0]:g}, but labels are whole numbers from 1 to "
            f"{limit:,}, and 0 or -1 where there is none."
        )
    return values.astype(np.min_scalar_type(int(values.max())))


def _complete(legend: Legend, values: Array, names: dict[int, str]) -> Legend:
    """Return a legend of every value that is listed, named or present."""
    present = np.flatnonzero(np.bincount(values.ravel())).tolist()
    listed = sorted({*legend.values, *names, *present} - {0})
    return Legend.make(listed, names, like=legend)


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
            "Export the labels on the cube's own grid, or as polygons."
        )
