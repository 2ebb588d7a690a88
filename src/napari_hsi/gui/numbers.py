"""The number of each object, and its lab value, written on the canvas."""

import math
import time
from typing import Any

import numpy as np

from napari_hsi.core.typing import Indices
from napari_hsi.gui.layers import points_layer
from napari_hsi.gui.napari_internals import canvas_size
from napari_hsi.gui.state.masking import Captions

MOST_SHOWN = 500
REST_SECONDS = 0.15
"""The text follows a pan or a zoom once the view has rested for this long."""


class Numbers:
    """A layer of captions. Where they would cover each other, some wait for a closer zoom."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self.layer: Any = None
        self._captions: Captions | None = None
        self._view: Any = None
        self._moved_at: float | None = None

    def show(self, captions: Captions | None) -> None:
        """Show these captions, or none. Call this often, so that they follow the view."""
        camera, now = self._viewer.scene.camera, time.monotonic()
        if captions is not None and (view := (camera.zoom, camera.center)) != self._view:
            self._view, self._moved_at = view, now
        if captions is not self._captions:
            self._captions = captions
            self._draw(anew=True)
        elif self._moved_at is not None and now > self._moved_at + REST_SECONDS:
            self._draw(anew=False)

    def _draw(self, *, anew: bool) -> None:
        viewer, captions, self._moved_at = self._viewer, self._captions, None
        is_there = self.layer is not None and self.layer in viewer.layers
        if captions is None:
            if is_there and anew:
                self.layer.data = np.zeros((0, 2))  # napari frames the view by hidden layers too
                self.layer.visible = False
            return
        side = max(round(math.hypot(7 * captions.width + 6, 30 * (captions.height - 1))), 20)
        shown = self._in_view(captions, side)
        if not anew and not is_there:
            return  # the user has deleted it
        layer = self.layer = points_layer(viewer, self.layer, "numbers", border_width=0)
        layer.data, layer.scale = captions.places[shown], captions.scale
        layer.text = {
            "string": [captions.text(n) for n in shown] or "",
            "color": "white",
            "size": 8,
        }
        layer.face_color, layer.size = "#00000090", side / viewer.scene.camera.zoom
        layer.canvas_size_limits = 0, side
        layer.selected_data, layer.editable = set(), False
        layer.visible = layer.visible or anew

    def _in_view(self, captions: Captions, side: int) -> Indices:
        """Return captions in and around the view that keep clear of each other, central first."""
        from scipy.spatial import KDTree

        camera = self._viewer.scene.camera
        on_screen = (captions.places * captions.scale - camera.center[-2:]) * camera.zoom
        seen = np.flatnonzero((np.abs(on_screen) < canvas_size(self._viewer)).all(axis=1))
        seen = seen[np.argsort(np.abs(on_screen[seen]).max(axis=1) // 200, kind="stable")]
        tree, covered = KDTree(on_screen[seen]), np.zeros(len(seen), bool)
        shown: list[int] = []
        for index in range(len(seen)):
            if not covered[index] and len(shown) < MOST_SHOWN:
                shown.append(seen[index])
                covered[tree.query_ball_point(tree.data[index], 0.75 * side)] = True
        return np.sort(np.array(shown, int))
