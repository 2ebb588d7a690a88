"""Two boxes on a small cube, for the readers of polygons."""

import io
import json
import warnings

import numpy as np
import pyogrio
from affine import Affine
from rasterio.warp import transform_geom

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import make_cube
from napari_hsi.core.grid import grid_coords
from napari_hsi.core.source import ArraySource

UTM, GRID = "EPSG:32632", Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)
BOXES = {"leaf": (10, 10, 40, 30), "rust": (50, 40, 80, 60)}
"""Left, top, right and bottom."""
LABELS = np.zeros((60, 80), np.uint8)
LABELS[10:30, 10:40], LABELS[40:, 50:] = 1, 2


def cube_on(grid=None, shape=(60, 80)):
    """Return a cube that takes no memory. Its first band holds each pixel's column, plus one."""
    values = np.broadcast_to(np.arange(1, shape[1] + 1, dtype="f4") * [[[1]], [[2]]], (2, *shape))
    coords = grid and grid_coords(*shape, grid, UTM)
    return make_cube(ArraySource(values), Axis.make(2), grid=coords, attrs={"source": "leaf.hdr"})


def geojson(grid=None, crs=UTM, boxes=None):
    """Return the boxes, or these (properties, box) pairs, as a collection."""
    features = []
    for properties, (a, b, c, d) in boxes or [({"class": n}, box) for n, box in BOXES.items()]:
        ring = np.reshape(grid or Affine.identity(), (3, 3)) @ [
            [a, c, c, a, a],
            [b, b, d, d, b],
            [1] * 5,
        ]
        geometry = {"type": "Polygon", "coordinates": [ring[:2].T.tolist()]}
        geometry = geometry if crs == UTM else transform_geom(UTM, crs, geometry)
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    return {"type": "FeatureCollection", "features": features}


def write_gis(path, content, crs=UTM, **options):
    about, _, shapes, columns = pyogrio.raw.read(io.BytesIO(json.dumps(content).encode()))
    with warnings.catch_warnings(action="ignore"):  # of no coordinate system
        pyogrio.raw.write(
            path, shapes, columns, about["fields"], geometry_type="Polygon", crs=crs, **options
        )
    return path
