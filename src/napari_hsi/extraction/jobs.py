"""What is known of each cube before it is read: its name, its labels and its fields."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import stem_of
from napari_hsi.core.errors import DataError, FileError, choices, described
from napari_hsi.core.legend import Legend
from napari_hsi.core.paths import expanded
from napari_hsi.core.table import columns_of, make_table
from napari_hsi.core.typing import Array
from napari_hsi.extraction.naming import cube_names
from napari_hsi.extraction.object_cells import ObjectCells
from napari_hsi.io.captures import scan_of
from napari_hsi.io.finding import find_cubes
from napari_hsi.io.folders import list_folder
from napari_hsi.io.label_formats import DRAWING_SUFFIXES, IMAGE_SUFFIXES
from napari_hsi.io.maps import open_map
from napari_hsi.io.name_fields import fields_from_name
from napari_hsi.io.outlines.burning import Margin
from napari_hsi.io.regions import as_drawing
from napari_hsi.io.tables.columns import columns_called, find_column, several_labels
from napari_hsi.io.tables.lab_sheets import as_frame, join_sheet, sheet_columns
from napari_hsi.io.tables.object_rows import ObjectRows

LABEL_SUFFIXES = (*IMAGE_SUFFIXES[:4], *DRAWING_SUFFIXES, *IMAGE_SUFFIXES[4:])
"""In the order in which they are looked for beside a cube."""


@dataclass(frozen=True)
class Polygons:
    """How files of polygons are read. ``field`` is of the regions if there are any."""

    field: str | None = None
    margin: Margin = 0
    layer: str | None = None


@dataclass(frozen=True, eq=False)
class Job:
    """One cube to extract from."""

    number: int
    cube: xr.DataArray | Path
    labels: Any
    """An image, the path of one, or None."""
    regions: Any
    fields: dict[str, Any]
    """The columns that all its rows share: ``cube``, and perhaps ``label`` and ``group``."""

    @property
    def is_all_files(self) -> bool:
        """Whether everything comes from files, so that a change between two runs would show."""
        return (
            isinstance(self.cube, Path)
            and isinstance(self.labels, Path | None)
            and isinstance(self.regions, Path | None)
        )


class CubePlan(NamedTuple):
    """What names, a lab sheet and files of regions say about each of some cubes."""

    fields: list[dict[str, Any]]
    notes: list[str]
    rows: ObjectRows | None
    """The sheet, if it has a row for each object or region."""
    regions: list[Any]


def plan_cubes(
    cubes: Sequence[Any],
    regions: Any,
    pattern: str | None,
    sheet: Any,
    polygons: Polygons,
    *,
    are_all: bool = True,
) -> CubePlan:
    """Return the fields and the regions of each cube. Unless they ``are_all``, more may come."""
    drawn, names = _one_each(regions, len(cubes), "regions"), None
    if sheet is not None and regions is not None:
        names = _region_names(drawn, cubes, cube_fields(cubes, pattern, None)[0], polygons)
    fields, notes, rows = cube_fields(cubes, pattern, sheet, names, are_all=are_all)
    return CubePlan(fields, notes, rows, list(map(regions_for, drawn, cubes, fields)))


def plan_jobs(
    cubes: Any,
    labels: Any,
    regions: Any,
    *,
    pattern: str | None,
    sheet: Any,
    label: Any,
    group: Any,
    polygons: Polygons,
) -> tuple[list[Job], list[str], ObjectCells | None]:
    """Return a job for each cube, notes on names with no partner, and a sheet's rows of objects."""
    listed = listed_cubes(cubes)
    fields, notes, rows, drawn = plan_cubes(listed, regions, pattern, sheet, polygons)
    cells = None
    if rows is not None or regions is not None:
        cells = ObjectCells.of(rows, label, group, None if regions is None else fields[0])
        label, group = None if cells.label else label, None if cells.group else group
    for role, given in {"label": label, "group": group}.items():
        if isinstance(given, str):
            if not columns_called(given, fields[0]):
                raise DataError(
                    f"There is no field {given!r} for the {role}. {choices(given, fields[0])}"
                )
            name = find_column(given, fields[0], "the fields")
            given = [own[name] for own in fields]
        elif hasattr(given, "ndim"):
            if given.ndim != 1:
                raise DataError(
                    f"Give a field's name or one {role} a cube, not {described(given)}."
                )
            given = np.asarray(given)
        for own, value in zip(fields, _one_each(given, len(listed), f"{role}s"), strict=True):
            own |= {} if given is None else {role: value}
    images = _one_each(labels, len(listed), "labels")
    jobs = []
    for number, (cube, image, own) in enumerate(zip(listed, images, fields, strict=True)):
        if _is_file_name(image):
            image = _path_for(image, cube, own)
        elif image is not None and np.ndim(image) == 0:
            own["label"], image = image, None
        elif image is None and "label" not in own and isinstance(cube, Path):
            image = None if cells and cells.label else labels_beside(cube)
        # Workers may have another working folder.
        cube, image = (
            item.absolute() if isinstance(item, Path) else item for item in (cube, image)
        )
        jobs.append(Job(number, cube, image, drawn[number], own))
    return jobs, notes, cells


def sheet_labels(sheet: Any, label: Any) -> list[str]:
    """Return the columns of a lab sheet that ``label`` names; none if it is something else."""
    names = list(label) if isinstance(label, list | tuple) else [label]
    if sheet is None or not all(isinstance(name, str) for name in names):
        return []
    columns = sheet_columns(as_frame(sheet))
    if not any(columns_called(name, columns) for name in names):
        return []
    return several_labels(columns, names, "the sheet")


def labels_beside(cube: Path) -> Path | None:
    """Return the file ``<name>_labels.<ext>`` beside a cube, or beside the scan in a capture."""
    places = [cube]
    if cube.is_dir():
        with suppress(FileError):
            places.append(scan_of(cube))
    for place in places:
        folder = list_folder(place.parent)
        for suffix in LABEL_SUFFIXES:
            if (found := folder.find(f"{stem_of(place)}_labels{suffix}")) is not None:
                return place.parent / found
    return None


def listed_cubes(cubes: Any) -> list[xr.DataArray | Path]:
    """Return the cubes, with folders and patterns replaced by the files in them."""
    if isinstance(cubes, xr.DataArray):
        return [cubes]
    if isinstance(cubes, np.ndarray) or not isinstance(cubes, str | os.PathLike | Sequence):
        raise DataError(f"Give a cube, a path, or a list of them, not a {type(cubes).__name__}.")
    given = [cubes] if isinstance(cubes, str | os.PathLike) else cubes
    listed = [
        c
        for item in given
        for c in ([item] if isinstance(item, xr.DataArray) else find_cubes(item))
    ]
    if not listed:
        raise DataError(f"No cube was found in {', '.join(map(str, given)) or 'an empty list'}.")
    return listed


def _one_each(given: Any, count: int, what: str) -> list[Any]:
    if isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim in (1, 3)):
        if len(given) != count:
            raise DataError(f"There are {len(given)} {what} for {count} cubes.")
        return list(given)
    return [given] * count


def cube_fields(
    cubes: Sequence[xr.DataArray | Path],
    pattern: str | None,
    sheet: Any,
    regions: Array | None = None,
    *,
    are_all: bool = True,
) -> tuple[list[dict[str, Any]], list[str], ObjectRows | None]:
    """Return each cube's name and fields, and notes on the names that found no partner.

    A sheet with a row for each object, or for each of these named ``regions``, gives the fields
    that never change within a cube, and is returned too.
    """
    columns: dict[str, Any] = {"cube": cube_names(cubes)}
    notes: list[str] = []
    if any(paths := [_source(cube) for cube in cubes]):
        columns["file"] = paths
    groups = [cube.attrs.get("group") if isinstance(cube, xr.DataArray) else None for cube in cubes]
    if any(groups):
        columns["group"] = [own or name for own, name in zip(groups, columns["cube"], strict=True)]
    if pattern is not None:
        found, misfits = [], []
        for path in paths:
            try:
                found.append(fields_from_name(Path(path).absolute(), pattern))
            except DataError as error:
                found.append({})
                misfits.append(error)
        if len(misfits) == len(cubes):
            raise misfits[0]
        notes += map(str, misfits)
        columns |= {key: [own.get(key, "") for own in found] for key in max(found, key=len)}
    rows = None
    if sheet is not None:
        sheet = as_frame(sheet)
        rows = ObjectRows.of(sheet_columns(sheet), columns["cube"], regions=regions)
        if rows is not None:
            sheet = rows.cube_sheet()
        joined = join_sheet(make_table(np.zeros((len(cubes), 1)), Axis.make(1), columns), sheet)
        columns = {name: values.tolist() for name, values in columns_of(joined.table).items()}
        if rows is not None:
            joined = replace(joined, only_in_sheet=rows.only_in_sheet)
        if joined.only_in_table or (joined.only_in_sheet and are_all):
            notes.append(str(joined))
    fields = [{name: values[n] for name, values in columns.items()} for n in range(len(cubes))]
    return fields, notes, rows


def _source(cube: xr.DataArray | Path) -> str:
    return str(cube if isinstance(cube, Path) else cube.attrs.get("source", ""))


def _is_file_name(labels: Any) -> bool:
    """Any other text is the class of a whole cube."""
    if not isinstance(labels, str):
        return isinstance(labels, os.PathLike)
    is_path = "{" in labels or os.path.isfile(labels)  # noqa: PTH113 (never raises)
    return labels.lower().endswith(LABEL_SUFFIXES) or (is_path and bool(Path(labels).suffix))


def regions_for(regions: Any, cube: xr.DataArray | Path, fields: dict[str, Any]) -> Any:
    """Return a cube's regions; a path is filled in, and holds in any working folder."""
    if isinstance(regions, str | os.PathLike):
        return _path_for(regions, cube, fields).absolute()
    return regions


def _region_names(
    drawn: list[Any], cubes: Sequence[Any], fields: list[dict[str, Any]], polygons: Polygons
) -> Array | None:
    """Return the names of the first regions that can be read, by which to know a sheet of them."""
    for regions, cube, own in zip(drawn, cubes, fields, strict=True):
        with suppress(FileError):
            given = regions_for(regions, cube, own)
            if (drawing := as_drawing(given, stem_of(_source(cube)), polygons.layer)) is not None:
                return drawing.names(polygons.field)
            if given is not None:
                legend = Legend.of(open_map(given) if isinstance(given, Path) else given)
                return np.array(legend.names) if legend else getattr(given, "names", None)
    return None


def _path_for(labels: Any, cube: xr.DataArray | Path, fields: dict[str, Any]) -> Path:
    """Fill in ``{name}`` and fields. Such a path may also start from the cube's folder."""
    text, known = os.fspath(labels), fields | {"name": stem_of(_source(cube))}
    filled = re.sub(r"\{([^{}]+)\}", lambda match: str(known.get(match[1], match[0])), text)
    path = expanded(filled)
    return path if filled == text or path.exists() else Path(_source(cube)).parent / path
