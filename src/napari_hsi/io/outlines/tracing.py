"""Regions as GeoJSON polygons, for a GIS."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.grid import crs_of
from napari_hsi.core.regions import Regions
from napari_hsi.core.typing import Array
from napari_hsi.io.outlines.geojson import geometry_of
from napari_hsi.io.outlines.on_cubes import outlines_of
from napari_hsi.io.outlines.placing import in_longitude_and_latitude, in_own_coordinates


def traced(regions: Regions, cube: xr.DataArray) -> Array:
    """Return the geometry around each region's pixels as text, which is empty if it has none.

    It is in longitude and latitude if the cube's coordinate system is known, as GeoJSON asks.
    """
    texts = np.full(len(regions), "", object)
    if len(regions.runs):
        indices, shapes = outlines_of(regions.runs)
        shapes = in_own_coordinates(shapes, cube)
        if (crs := crs_of(cube)) is not None:
            shapes = in_longitude_and_latitude(shapes, crs)
        texts[indices] = [json.dumps(geometry_of(own)) for own in shapes]
    return texts


def feature_rows(table: pd.DataFrame, geometries: Any) -> str:
    """Return some of the features of a file."""
    rows = table.to_json(orient="records", lines=True, date_format="iso").splitlines()
    return ",\n".join(
        f'{{"type": "Feature", "properties": {row}, "geometry": {geometry or "null"}}}'
        for row, geometry in zip(rows, geometries, strict=False)
    )


def write_feature_rows(path: Path, parts: Iterable[str]) -> None:
    """Write what ``feature_rows`` gave."""
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [\n')
        file.writelines((",\n" if number else "") + part for number, part in enumerate(parts))
        file.write("\n]}\n")
