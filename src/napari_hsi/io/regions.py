"""Plots, crowns and other regions that were drawn in any program."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.cube import inputs_of, name_of
from napari_hsi.core.regions import Regions
from napari_hsi.core.typing import AnyArray, PathLike
from napari_hsi.io.label_formats import is_drawing, label_file
from napari_hsi.io.labels import open_label_image
from napari_hsi.io.outlines.burning import Margin
from napari_hsi.io.outlines.drawing import Drawing
from napari_hsi.io.outlines.on_cubes import check_grid, drawn_runs, shrunk


@checked
def open_regions(
    regions: PathLike | Mapping[str, Any] | AnyArray | Regions,
    cube: xr.DataArray,
    *,
    field: str | None = None,
    margin: Margin = 0,
    layer: str | None = None,
) -> Regions:
    """Put plots, crowns or other drawn regions on a cube, each to get a row of its own.

    Regions that touch or overlap each keep all their pixels, and one outside the cube stays, empty.

    Parameters
    ----------
    regions
        A file that ``open_labels`` reads, GeoJSON as a dict, a GeoDataFrame, or a (y, x) image of
        numbers. Each feature of a file is one region, numbered from 1 in the file's order.
    cube
        Polygons are reprojected to it.
    field
        The property that names the regions. By default one such as name, plot or id.
    margin
        Leave out this much along every outline, as ``"0.3 m"``, ``"5 mm"`` or ``"2 px"``.
    layer
        Which layer, in a GeoPackage that has several.

    Returns
    -------
    Regions
        For ``object_means`` and ``extract``, with the polygons' properties as ``fields``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> square = {"type": "Polygon", "coordinates": [[[1, 1], [7, 1], [7, 7], [1, 7]]]}
    >>> plot = {"geometry": square, "properties": {"plot": 101}}
    >>> plots = hsi.open_regions(plot, cube, margin="1 px")
    >>> plots.names.tolist(), plots.areas.tolist()
    (['101'], [16])
    """
    check_grid(cube)
    if (drawing := as_drawing(regions, name_of(cube, ""), layer)) is not None:
        numbers, size = np.arange(1, len(drawing.shapes) + 1), (cube.sizes["y"], cube.sizes["x"])
        runs, names = drawn_runs(drawing, cube, margin), drawing.names(field)
        fields = {
            key: v
            for key, v in drawing.fields().items()
            if key != "name" or (v.astype(str) != names).any()
        }
        return Regions(size, numbers, runs, names, fields, drawing.inputs)
    inputs: tuple[str, ...] = ()
    if isinstance(regions, str | os.PathLike):
        regions = open_label_image(label_file(regions), cube, numbered=True)
        inputs = tuple(inputs_of(regions))
    found = Regions.of(regions, cube)
    return replace(found, runs=shrunk(found.runs, cube, margin), inputs=inputs or found.inputs)


def as_drawing(given: Any, cube: str, layer: str | None) -> Drawing | None:
    """Return the polygons of a file, a dict or a GeoDataFrame; None for an image or regions."""
    if isinstance(given, str | os.PathLike) and is_drawing(file := label_file(given)):
        from napari_hsi.io.outlines.files import read_drawing

        return read_drawing(file, cube, layer)
    if not isinstance(content := getattr(given, "__geo_interface__", given), Mapping):
        return None
    from napari_hsi.io.outlines.geojson import from_geojson

    drawing = from_geojson(dict(content), "the polygons")
    crs = getattr(given, "crs", None)
    return drawing if crs is None else replace(drawing, crs=crs.to_wkt())
