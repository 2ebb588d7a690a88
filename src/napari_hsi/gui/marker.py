"""A ring on the canvas around the place that the user was sent to."""

from typing import Any

import numpy as np

from napari_hsi.gui.layers import points_layer
from napari_hsi.gui.napari_internals import canvas_size
from napari_hsi.gui.state.project_state import Opened, Spot

LEAST_VIEW = 96
"""The canvas zooms in until it shows this many pixels, or the place with room around it."""


class Marker:
    """Centres the canvas on a place and rings it."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self.layer: Any = None

    def show(self, opened: Opened, spot: Spot) -> None:
        """Go to a place of the opened cube."""
        viewer, style = self._viewer, {"face_color": "transparent", "border_color": "#00d5ff"}
        layer = self.layer = points_layer(viewer, self.layer, "place", **style)
        span = min(max(3 * spot.size, LEAST_VIEW), max(opened.shape))
        layer.data, layer.scale = np.array([[spot.y, spot.x]], float), opened.scale
        layer.size = size = float(np.clip(1.4 * spot.size, span / 10, span / 2))
        layer.border_width, layer.visible, layer.editable = span / 200 / size, True, False
        layer.selected_data = set()
        camera = viewer.scene.camera
        screen, whole = np.array(canvas_size(viewer)), np.array(opened.shape)
        camera.zoom = 0.95 * (screen / whole / opened.scale).min()
        if span < whole.max():
            camera.zoom = max(camera.zoom, screen.max() / span)
        half = np.minimum(screen / camera.zoom / opened.scale, whole) / 2
        centre = np.clip((spot.y, spot.x), half - 0.5, whole - half - 0.5)
        camera.center = (0, *(centre * opened.scale))

    def hide(self) -> None:
        """Take the ring away."""
        if self.layer is not None and self.layer.visible:
            self.layer.data = np.zeros((0, 2))  # napari frames the view by hidden layers too
            self.layer.visible = False
