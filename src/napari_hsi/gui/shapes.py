"""The user's own Shapes layers, as polygons on the cube in view."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.gui.state.project_state import Opened
from napari_hsi.io.outlines.drawing import Drawing, ellipse, ring


def selected_shapes(viewer: Any, opened: Opened) -> Drawing:
    """Return the shapes of the selected Shapes layer, or of the only one. Lines are left out."""
    layers = [layer for layer in viewer.layers if hasattr(layer, "shape_type") and layer.nshapes]
    chosen = [layer for layer in layers if layer in viewer.layers.selection] or layers
    if len(chosen) != 1:
        raise DataError("Draw on a new Shapes layer, and select that one layer in the layer list.")
    return drawing_of(chosen[0], opened, range(chosen[0].nshapes))


def drawing_of(layer: Any, opened: Opened, indices: Sequence[int]) -> Drawing:
    """Return some shapes of a layer. Lines are left out."""
    shapes, properties, kinds, outlines = [], [], layer.shape_type, layer.data
    features = layer.features.to_dict("records") or [{}] * layer.nshapes
    for kind, corners, own in ((kinds[n], outlines[n], features[n]) for n in indices):
        if kind in ("line", "path") or len(corners) < 3:
            continue
        # napari has a pixel's centre, not its corner, at whole numbers.
        world = np.array([layer.data_to_world(corner)[-2:] for corner in corners])
        points = (world / opened.scale + 0.5)[:, ::-1]
        axes = (points[1] - points[0]) / 2, (points[2] - points[1]) / 2
        shapes.append(
            [ellipse(points.mean(axis=0), *axes) if kind == "ellipse" else [ring(points)]]
        )
        properties.append({str(name): value for name, value in own.items()})
    return Drawing(f"The layer {layer.name}", shapes, properties, in_pixels=True, size=opened.shape)
