"""Shapes that are drawn on the canvas: each gets its mean spectrum and spread at once."""

from typing import Any

from napari_hsi.core.errors import DataError
from napari_hsi.core.runs import Runs
from napari_hsi.gui.shapes import drawing_of
from napari_hsi.gui.state.curves import Patch
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.io.outlines.burning import burn

MOST_PLOTTED = 12
COLORS = ("#ff5252", "#b388ff", "#aeea00", "#448aff", "#ffab91", "#00bfa5")
"""No class starts with one of these."""


class DrawnShapes:
    """Follows the Shapes layer that was last drawn on: ours, or any of the user's."""

    def __init__(self, viewer: Any, state: DockState) -> None:
        self._viewer, self._state = viewer, state
        self._own: Any = None
        self._layer: Any = None
        self._followed: Any = None
        self._edited: int | None = None
        """The index of a shape that was drawn or moved since the last ``follow``."""
        for layer in viewer.layers:
            self._watch(layer)
        viewer.layers.events.inserted.connect(lambda event: self._watch(event.value))

    @property
    def has_own(self) -> bool:
        """Whether our layer is there."""
        return self._own is not None and self._own in self._viewer.layers

    def draw(self) -> None:
        """Let the user drag around one region. napari's other tools work on the layer too."""
        opened = self._state.need_cube()
        if not self.has_own:
            self._own = self._viewer.add_shapes(ndim=2, name="regions", face_color="transparent")
        layer = self._own
        layer.scale, layer.visible, layer.opacity = opened.scale, True, 1
        layer.selected_data = set()
        layer.current_edge_width = 2 / self._viewer.scene.camera.zoom
        layer.current_edge_color = COLORS[layer.nshapes % len(COLORS)]
        self._viewer.layers.selection.active = layer
        layer.mode = "add_polygon_lasso"

    def put_down(self) -> None:
        """Let the mouse pan and zoom."""
        if self.has_own:
            self._own.mode = "pan_zoom"

    def remove_own(self) -> None:
        """Take our layer away."""
        if self.has_own:
            self._viewer.layers.remove(self._own)

    def follow(self) -> None:
        """Bring the plotted spectra in line with the shapes. Call this often."""
        layer, opened = self._layer, self._state.opened
        is_shown = layer is not None and layer.visible and layer in self._viewer.layers
        followed = (layer, opened) if is_shown and opened else None
        if followed == self._followed and self._edited is None:
            return
        edited, self._edited, self._followed = self._edited, None, followed
        if layer is self._own and edited == -1 and layer.mode == "add_polygon_lasso":
            self.put_down()
        runs = self._runs(layer) if followed else {}
        patches = (Patch(f"region {n + 1}", self._color(n), own) for n, own in runs.items())
        self._state.curves.set_patches("shapes", tuple(patches))
        touched = None if edited is None or not runs else runs.get(edited % layer.nshapes)
        self._state.selecting.take_region(touched)

    def _runs(self, layer: Any) -> dict[int, Runs]:
        opened, found = self._state.opened, {}
        assert opened is not None
        for index in range(layer.nshapes)[-MOST_PLOTTED:]:
            try:
                found[index] = burn(drawing_of(layer, opened, [index]).shapes, opened.shape)
            except DataError:
                continue  # a line has no inside
            found[index] = found[index].with_values(found[index].value + 1)
        return found

    def _color(self, index: int) -> str:
        if self._layer is not self._own:
            return COLORS[index % len(COLORS)]
        return "#" + bytes((self._own.edge_color[index, :3] * 255).round().astype("u1")).hex()

    def _watch(self, layer: Any) -> None:
        if hasattr(layer, "shape_type"):
            layer.events.data.connect(self._note)

    def _note(self, event: Any) -> None:
        action = str(getattr(event, "action", "changed"))
        if action.endswith("ed"):  # and not "adding": the shape is then still under the mouse
            self._layer, self._followed = event.source, ()
            if action != "removed":
                self._edited = int(next(iter(getattr(event, "data_indices", ())), -1))
