"""Making sense of named arrays: which is the cube, which way round it is, and its wavelengths."""

import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from posixpath import commonpath
from typing import Any

import numpy as np
from affine import Affine

from napari_hsi.core.axis import CAMERA
from napari_hsi.core.errors import FileError, choices, some_of
from napari_hsi.core.grid import grid_coords
from napari_hsi.core.source import Source
from napari_hsi.core.typing import Floats
from napari_hsi.io.arrays.containers import Variable, variables_in
from napari_hsi.io.arrays.encoding import meant_type, read_encoding
from napari_hsi.io.arrays.source import source_of_variable
from napari_hsi.io.envi.header import Header
from napari_hsi.io.record import KEY, TEXTS, Record
from napari_hsi.io.stored import Stored

_WAVELENGTH = (
    r"(band_?|cent(er|re|ral)_?)?(wave?_?len\w*|waves?|wv?ls?|wvs?|lambdas?)|band_?cent\w+"
)
_BAND = rf"{_WAVELENGTH}|wavenumbers?|(n_?|spectral_?)?bands?|channels?|spectr\w+|c|b|z"
_Y = r"y|ydim|rows?|lines?|lat|latitude|northing|height|frames?|down_?track|along_?track|scans?"
_X = r"x|xdim|cols?|columns?|lon|longitude|easting|width|points?|pixels?|a?cross_?track"
_LISTS = {
    "wavelengths": rf"{_WAVELENGTH}|wavenumbers?",
    "fwhm": r"fwhms?",
    "good": r"good_?(bands?|wavelengths)|bbl",
    "camera": CAMERA,
}


def read_arrays(path: Path, name: str | None, *, as_map: bool) -> Stored:
    """Describe the cube or map in a file of named arrays."""
    with variables_in(path) as variables:
        name = _choose(path, variables, name, as_map)
        return describe_array(path, variables, name, partial(source_of_variable, path, name))


def describe_array(
    path: Path,
    variables: dict[str, Variable],
    name: str,
    source_of: Callable[[Variable, str], Source],
) -> Stored:
    """Describe one of the arrays. ``source_of`` gives its values, given its dimensions' letters."""
    variable = variables[name]
    attrs = _attrs(variable)
    record = Record.from_text(attrs.get(KEY))
    variable.dtype = meant_type(variable.dtype, attrs)
    axes, guessed = _axes(variable, _spectral_list(variables, name, "wavelengths"))
    source = source_of(variable, axes)
    stored = Stored(source, [path], record=record, grid=_grid(variables, name, axes))
    if stored.grid is None:
        stored.grid = _envi_grid(path, variables, name, source.shape[1:])
    if guessed:
        turned = _with_bands_at(variable, first=(axes.strip("-")[0] == "b") == variable.reversed)
        stored.turned = lambda: source_of(variable, turned)
        middle = _spread(variable, "xby" if variable.reversed else "ybx")
        stored.by_lines = lambda: source_of(variable, middle)
    if "b" in axes:
        _read_bands(stored, variables, name, axes)
    read_encoding(stored, attrs, variable)
    if "inputs" in attrs:
        # One of our cubes, saved by xarray itself. Its "counts" may have outlived arithmetic.
        kept = {key: str(attrs[key]) for key in TEXTS if key in attrs}
        stored.attrs = {key: text for key, text in kept.items() if text != "counts"}
    return stored


def has_cube(path: Path) -> bool:
    """Say whether any array in a file is a cube, and not a picture or one of our maps."""
    with variables_in(path) as variables:
        for variable in variables.values():
            if record := Record.from_text(_attrs(variable).get(KEY)):
                return record.content == "cube"
        return bool(_cubes(variables))


def _sides(variable: Variable) -> list[int]:
    """Return the indices of the dimensions, without those of size 1 if there are over three."""
    indices = list(range(len(variable.shape)))
    for index in [p for p in indices if variable.shape[p] == 1][: max(len(indices) - 3, 0)]:
        indices.remove(index)
    return indices


def _cubes(variables: dict[str, Variable]) -> list[str]:
    def is_picture(v: Variable) -> bool:
        return v.dtype.itemsize == 1 and min(v.shape) <= 4

    solid = {n: v for n, v in variables.items() if len(_sides(v)) == 3 and v.dtype.kind in "iuf"}
    return [name for name, variable in solid.items() if not is_picture(variable)]


def _choose(path: Path, variables: dict[str, Variable], name: str | None, as_map: bool) -> str:
    ranks = (2, 3) if as_map else (3,)
    usable = [n for n, v in variables.items() if len(_sides(v)) in ranks]
    if name is not None:
        named = [n for n in usable if n == name.strip("/")] or [
            n for n in usable if _leaf(n) == name
        ]
        if len(named) != 1:
            raise FileError(f"{path} has no image called {name!r}. {choices(name, usable[:30])}")
        return named[0]
    ours = [n for n in usable if KEY in variables[n].attrs]
    flat = [n for n in usable if len(variables[n].shape) == 2 and min(variables[n].shape) > 1]
    found = ours or (flat if as_map else _cubes(variables)) or usable
    if len(found) > 1 and not as_map:
        found = [n for n in found if _has_its_wavelengths(variables, n)] or found
    if len(found) > 1:
        raise FileError(f"{path} holds {some_of(found)}. Choose one (variable= or --variable).")
    if not found:
        shapes = some_of([f"{n} {v.shape}" for n, v in variables.items()]) or "none"
        raise FileError(f"{path} has no array of {ranks[0]} dimensions. Its arrays: {shapes}.")
    return found[0]


def _has_its_wavelengths(variables: dict[str, Variable], name: str) -> bool:
    listed = _spectral_list(variables, name, "wavelengths")
    return listed is not None and math.prod(listed.shape) in variables[name].shape


def _leaf(name: str) -> str:
    return name.rpartition("/")[2]


def _is(pattern: str, name: str) -> bool:
    return bool(re.fullmatch(rf"({pattern})(_?(nm|um))?", _leaf(name).lower()))


def _attrs(variable: Variable) -> dict[str, Any]:
    """Return the attributes by lower-case name, with text decoded and single numbers unwrapped."""
    attrs = {}
    for key, value in variable.attrs.items():
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        text = value.decode(errors="replace") if isinstance(value, bytes) else value
        attrs[key.lower().replace(" ", "_")] = text
    return attrs


def _spectral_list(variables: dict[str, Variable], name: str, what: str) -> Variable | None:
    """Find a list of numbers by its name: an array that fits the cube, or else an attribute."""
    cube, folder = variables[name], name.rpartition("/")[0]
    lists = {
        other: v
        for other, v in variables.items()
        if _is(_LISTS[what], other) and v.dtype.kind in "biuf" and math.prod(v.shape) in v.shape
    }
    for key, value in cube.attrs.items():
        values = np.asarray(value)
        if _is(_LISTS[what], key) and values.dtype.kind in "biuf" and values.ndim == 1:
            unit = {"units": _attrs(cube).get("wavelength_units", "")}
            lists[f"{name}/{key}"] = Variable(
                values.shape, values.dtype, values.__getitem__, (), unit
            )
    fitting = [other for other, v in lists.items() if math.prod(v.shape) in cube.shape]
    nearest = [other for other in fitting if other.startswith(folder)] or fitting
    if not nearest:
        return None
    found = lists[nearest[0]]
    if "wavenumber" in nearest[0].lower():
        found.attrs = {"units": "wavenumber"}
    return found


def _with_bands_at(variable: Variable, *, first: bool) -> str:
    order = "byx" if first else "yxb"
    return _spread(variable, order[::-1] if variable.reversed else order)


def _spread(variable: Variable, order: str) -> str:
    letters = dict(zip(_sides(variable), order, strict=True))
    return "".join(letters.get(index, "-") for index in range(len(variable.shape)))


def _axes(variable: Variable, wavelengths: Variable | None) -> tuple[str, bool]:
    """Name each dimension b, y or x, and say whether the choice of b is a guess."""
    sides = _sides(variable)
    dims = [variable.dims[index] if variable.dims else "" for index in sides]
    order = list(range(len(sides)))[:: -1 if variable.reversed else 1]
    letters, guessed = {}, False
    if len(sides) == 3:
        free = [p for p in order if not _is(f"{_Y}|{_X}", dims[p])] or order
        listed = [p for p in free if dims[p] and wavelengths and wavelengths.dims == (dims[p],)]
        named = listed or [p for p in free if _is(_BAND, dims[p])]
        count = wavelengths and math.prod(wavelengths.shape)
        sized = [p for p in free if variable.shape[sides[p]] == count]
        band = (named or sized or free)[-1]
        guessed = not named and not sized and len(free) == 3
        letters[band] = "b"
        order.remove(band)
    if _is(_X, dims[order[0]]) or _is(_Y, dims[order[1]]):
        order.reverse()
    letters |= dict(zip(order, "yx", strict=True))
    return _spread(variable, "".join(letters[index] for index in range(len(sides)))), guessed


def _read_bands(stored: Stored, variables: dict[str, Variable], name: str, axes: str) -> None:
    count, dims = stored.source.shape[0], variables[name].dims
    for what in _LISTS:
        listed = _spectral_list(variables, name, what)
        if listed is None and what == "wavelengths" and dims:
            # A "band" coordinate holds wavelengths if it is not a count.
            listed = _coordinate(variables, name, dims[axes.index("b")])
            if listed is not None and not _attrs(listed).get("units"):
                values = _values(listed)
                listed = None if values.min() < 250 and not (values % 1).any() else listed
        if listed is not None and math.prod(listed.shape) == count:
            setattr(stored, what, _values(listed))
            if what == "wavelengths":
                stored.unit = str(_attrs(listed).get("units", ""))


def _coordinate(variables: dict[str, Variable], name: str, dim: str) -> Variable | None:
    found = variables.get(name.removesuffix(_leaf(name)) + dim) or variables.get(dim)
    usable = found and len(found.shape) == 1 and found.shape[0] in variables[name].shape
    return found if found and usable and found.dtype.kind in "iuf" else None


def _values(variable: Variable) -> Floats:
    values = np.ravel(variable.read(...))
    # Through text, float32 400.1 stays 400.1.
    return (values.astype(str) if values.dtype.str[1:] == "f4" else values).astype(float)


def _envi_grid(
    path: Path, variables: dict[str, Variable], name: str, size: tuple[int, ...]
) -> dict[str, Any] | None:
    """Read a grid that is kept as the text of ENVI's fields, as NEON keeps it."""
    info = _text(variables, name, "map_info")
    if info.count(",") < 6:
        return None
    from napari_hsi.io.envi.grid import read_grid

    fields = {"map info": info}
    if system := _text(variables, name, "coordinate_system_string"):
        fields["coordinate system string"] = system
    code = _text(variables, name, "epsg_code")
    crs = f"EPSG:{code}" if code.isdigit() else None
    return read_grid(Header(path, fields, {}), *size, crs=crs)


def _text(variables: dict[str, Variable], name: str, key: str) -> str:
    """Return an array's attribute, or else the lone value of that name that lies nearest to it."""
    value = _attrs(variables[name]).get(key, "")
    named = [
        other
        for other, v in variables.items()
        if _leaf(other).lower().replace(" ", "_") == key and math.prod(v.shape) == 1
    ]
    if named and not str(value):
        nearest = max(named, key=lambda other: len(commonpath([f"/{other}", f"/{name}"])))
        value = np.ravel(variables[nearest].read(...))[0]
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip("{} ")


def _grid(variables: dict[str, Variable], name: str, axes: str) -> dict[str, Any] | None:
    variable = variables[name]
    mapping = str(_attrs(variable).get("grid_mapping", "spatial_ref"))
    reference = _attrs(variables[mapping]) if mapping in variables else {}
    crs = reference.get("crs_wkt") or reference.get("spatial_ref")
    if not variable.dims or not (crs or "geotransform" in reference):
        return None
    height, width = (variable.shape[axes.index(axis)] for axis in "yx")
    numbers = str(reference.get("geotransform", "0 1 0 0 0 1")).split()
    transform = Affine.from_gdal(*map(float, numbers))
    ys, xs = (_coordinate(variables, name, variable.dims[axes.index(axis)]) for axis in "yx")
    grid = grid_coords(height, width, transform, crs)
    if ys is None or xs is None or transform.b or transform.d:
        return grid if "geotransform" in reference else None
    # The stored transform is stale in a slice, and upside down in GDAL's files.
    grid |= {"y": np.ravel(ys.read(...)).astype(float), "x": np.ravel(xs.read(...)).astype(float)}
    return grid
