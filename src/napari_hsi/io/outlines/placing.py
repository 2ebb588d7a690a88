"""From a drawing's own coordinates to the columns and rows of a cube."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from affine import Affine

from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.grid import crs_of, transform_of
from napari_hsi.core.typing import Floats
from napari_hsi.io.outlines.drawing import Drawing, Polygon


@dataclass(frozen=True)
class Placed:
    """Polygons in columns and rows from the cube's top left corner."""

    shapes: list[list[Polygon]]
    read_as: str
    """How their coordinates were understood, for a message."""


def place(drawing: Drawing, cube: xr.DataArray) -> Placed:
    """Put a drawing on a cube."""
    points = np.concatenate([ring for own in drawing.shapes for one in own for ring in one])
    grid, target = transform_of(cube), crs_of(cube)
    if drawing.in_pixels or grid is None:
        grid, read_as = _place_in_file(drawing, cube), "columns and rows"
        if not drawing.in_pixels and np.median(points[:, 1]) < 0:
            points = points * [1, -1]  # QGIS counts the rows of a plain picture downwards from 0
    else:
        source = drawing.crs
        if source is None and target is not None and (np.abs(points) <= (180, 90)).all():
            source = "EPSG:4326"
        read_as = f"{source or 'the cube’s own map coordinates'!s:.60}"
        if source is not None and target is not None:
            points = _reprojected(points, source, target, drawing.name)
    # To a millionth of a pixel, so that an edge through pixel centres falls alike everywhere.
    pixels = apply(~grid, points).round(6)
    return Placed(with_points(drawing.shapes, lambda _: pixels), read_as)


def in_own_coordinates(shapes: list[list[Polygon]], cube: xr.DataArray) -> list[list[Polygon]]:
    """Undo ``place``: return polygons on the cube's map, or else in the pixels of its file."""
    grid = transform_of(cube) or _pixel_transform(cube)
    return with_points(shapes, lambda points: apply(grid, points))


def in_longitude_and_latitude(shapes: list[list[Polygon]], crs: str) -> list[list[Polygon]]:
    """Take polygons off a map, to within a tenth of a millimetre."""
    return with_points(shapes, lambda xy: _reprojected(xy, crs, "EPSG:4326", "outlines").round(9))


def with_points(
    shapes: list[list[Polygon]], change: Callable[[Floats], Floats]
) -> list[list[Polygon]]:
    """Return polygons whose points have all been changed in one call."""
    rings = [ring for own in shapes for polygon in own for ring in polygon]
    points = change(np.concatenate(rings))
    changed = iter(np.split(points, np.cumsum([len(ring) for ring in rings])))
    return [[[next(changed) for _ in polygon] for polygon in own] for own in shapes]


def apply(transform: Affine, points: Floats) -> Floats:
    """Transform (point, 2) x and y."""
    matrix = np.array(transform).reshape(3, 3)
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def _reprojected(points: Floats, source: object, target: str, name: str) -> Floats:
    from rasterio.warp import transform

    try:
        moved = np.column_stack(transform(source, target, *points.T))
        if not np.isfinite(moved).all():
            raise ValueError("some points lie outside what its coordinate system covers")
    except Exception as error:  # GDAL's errors have no public base class
        raise DataError(
            f"Cannot take {name} from {source!s:.60} to another map: {error}"
        ) from error
    return moved


def _place_in_file(drawing: Drawing, cube: xr.DataArray) -> Affine:
    """Return where a cube, or a cut of one, lies among the columns and rows of its file."""
    shape = cube.sizes["y"], cube.sizes["x"]
    whole = tuple(cube.attrs.get("file_shape", (0, *shape))[1:])
    if drawing.size == shape:
        return Affine.identity()  # drawn on this very cube or cut
    if drawing.size not in (None, whole):
        raise DataError(
            "{} was drawn on a picture of {} rows and {} columns, but {} has {} and {}. Draw on a "
            "picture of the cube's own size.".format(
                drawing.name, *drawing.size or (), name_of(cube), *whole
            )
        )
    if transform_of(cube) is None:
        return _pixel_transform(cube)
    if shape != whole and "origin" not in cube.attrs:
        raise DataError(
            f"{drawing.name} counts the pixels of the whole file, and {name_of(cube)} is a part of "
            "a map. Open it on the whole cube, and cut both alike."
        )
    return Affine.translation(*cube.attrs.get("origin", (0, 0))[::-1])


def _pixel_transform(cube: xr.DataArray) -> Affine:
    terms = []
    for name in "xy":
        indices = cube[name].values
        step = float(indices[1] - indices[0]) if len(indices) > 1 else 1.0
        terms.append((step, indices[0] + 0.5 - step / 2))
    (across, left), (down, top) = terms
    return Affine(across, 0, left, 0, down, top)
