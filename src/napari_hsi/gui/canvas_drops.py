"""Scans and tables that are dropped on the canvas, while the dock is open."""

from typing import Any

from qtpy.QtCore import QEvent, QObject, Qt

from napari_hsi.gui.napari_internals import drop_targets
from napari_hsi.gui.plugin import drops
from napari_hsi.gui.plugin.reader import get_reader


class CanvasDrops(QObject):
    """Opens them at once. napari would ask for a reader, and suggest its own, which fails."""

    def __init__(self, viewer: Any, parent: QObject) -> None:
        super().__init__(parent)
        self._viewer = viewer
        for widget in drop_targets(viewer):
            widget.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        # With Alt or Shift held, the user wants napari's choice of readers, or its stack.
        if event.type() != QEvent.Type.Drop or event.modifiers() != Qt.KeyboardModifier.NoModifier:
            return False
        paths = [url.toLocalFile() for url in event.mimeData().urls()]
        if drops.receiver() is None or not paths or not all(paths) or get_reader(paths) is None:
            return False
        event.acceptProposedAction()
        self._viewer.open(paths, plugin="napari-hsi")
        return True
