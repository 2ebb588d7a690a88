"""A mark on the image for each pinned pixel, in the colour of its spectrum."""

from typing import Any

import numpy as np

from napari_hsi.gui.layers import points_layer
from napari_hsi.gui.state.dock_state import DockState

SIZE = 12
"""On the screen, when the pin is set."""


class Pins:
    """A layer of points, which is there only while the cube in view has pins."""

    def __init__(self, viewer: Any, state: DockState) -> None:
        self._viewer, self._state = viewer, state
        self.layer: Any = None
        self._drawn: Any = None

    def follow(self) -> None:
        """Bring the marks in line with the pins. Call this often."""
        viewer, opened, pins = self._viewer, self._state.opened, self._state.curves.pins_in_view
        if (opened, pins) == self._drawn:
            return
        self._drawn = opened, pins
        if opened is None or not pins:
            if self.layer is not None and self.layer in viewer.layers:
                viewer.layers.remove(self.layer)
            return
        layer = self.layer = points_layer(viewer, self.layer, "pins")
        layer.data, layer.scale = np.array([pin[:2] for pin in pins], float), opened.scale
        layer.face_color, layer.border_color = [color for *_, color in pins], "white"
        layer.size, layer.border_width = SIZE / viewer.scene.camera.zoom, 0.15
        layer.canvas_size_limits = 0, 2 * SIZE
        layer.selected_data, layer.editable, layer.visible = set(), False, True
