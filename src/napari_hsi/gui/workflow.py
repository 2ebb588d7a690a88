"""The widget that napari's menu opens."""

from typing import Any

from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_hsi.gui.session import Session


class Workflow(QWidget):
    """Holds the viewer's panel, and brings the Spectra dock along."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = Session.of(napari_viewer)
        self.state, self.panel = self.session.state, self.session.panel
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.panel)
        self.session.enter(self)

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.session.leave()
        return super().event(event)
