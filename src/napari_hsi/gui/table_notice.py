"""What the canvas says while a table is in view, since a table has no image."""

from typing import Any

from qtpy.QtCore import Qt

from napari_hsi.core.wording import counted
from napari_hsi.gui.layers import Layers
from napari_hsi.gui.napari_internals import allow_welcome, canvas_widget
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets.basics import label

HINT = "A table has no image. Its spectra are plotted below, and Explore shows how they differ."


class TableNotice:
    """Takes the place of napari's welcome, which would suggest that nothing is open."""

    def __init__(self, viewer: Any, state: DockState, layers: Layers) -> None:
        self._viewer, self._state, self._layers = viewer, state, layers
        self._canvas, self.label = canvas_widget(viewer), label()
        self._drawn: object = None
        self.label.setParent(self._canvas)
        self.label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.label.setStyleSheet("background: transparent; color: #8c8c8c; padding: 60px")
        self.label.hide()

    def follow(self) -> None:
        """Show or hide the notice. The user's own images are never written over. Call often."""
        table, canvas = self._state.table, self._canvas
        others = (one for one in self._viewer.layers if one.visible)
        is_shown = table is not None and all(map(self._layers.owns, others))
        if canvas is None or (drawn := (table, canvas.size()) if is_shown else None) == self._drawn:
            return
        self._drawn = drawn
        allow_welcome(self._viewer, not is_shown)
        if table is not None:
            self.label.setText(f"{table.name}: {counted(len(table.data), 'sample')}\n\n{HINT}")
        self.label.setGeometry(canvas.rect())
        self.label.setVisible(is_shown)
