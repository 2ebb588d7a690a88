"""What lives as long as a viewer does, so that closing the dock loses nothing."""

from typing import Any

from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtWidgets import QWidget

from napari_hsi.gui.canvas import Canvas
from napari_hsi.gui.canvas_drops import CanvasDrops
from napari_hsi.gui.napari_internals import use_canvas_context
from napari_hsi.gui.pages.page import LAYOUT_MS
from napari_hsi.gui.panel import Panel
from napari_hsi.gui.placement import KEY, Origin, warm_up_images
from napari_hsi.gui.plugin import drops
from napari_hsi.gui.spectra import Spectra
from napari_hsi.gui.state.dock_state import DockState

TICK_MS = 8

_sessions: dict[int, "Session"] = {}


class Session(QObject):
    """The state, the canvas link and the contents of both docks, for one viewer."""

    @classmethod
    def of(cls, viewer: Any) -> "Session":
        """Return the viewer's session, starting one if it has none."""
        viewer = getattr(viewer, "__wrapped__", viewer)
        if id(viewer) not in _sessions:
            _sessions[id(viewer)] = cls(viewer)
        return _sessions[id(viewer)]

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer, self.state = viewer, DockState()
        warm_up_images()
        self.canvas = Canvas(viewer, self.state)
        CanvasDrops(viewer, self)
        self.spectra = Spectra(self.state, viewer)
        self.panel = Panel(self.state, self.canvas, self.show_spectra)
        self.holder: QWidget | None = None
        """The widget that holds the panel, which Qt would otherwise delete along with it."""
        self._window: Any = None
        self._is_docked = self._has_arrivals = False
        viewer.layers.events.inserted.connect(self._note_arrival)
        viewer.layers.events.removing.connect(self._before_removal)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._tick)
        self._timer.start(TICK_MS)

    def enter(self, holder: QWidget) -> None:
        """Show the docks, and take over what the reader has opened meanwhile."""
        self.holder = holder
        self.show_spectra()
        drops.receive(self.viewer, self.state.sources.add)
        self._is_docked = True
        QTimer.singleShot(LAYOUT_MS, self.spectra.make_room)
        self._adopt(arrived=False)

    def leave(self) -> None:
        """Take the Spectra dock away with the Workflow dock. Strokes are still saved."""
        self._is_docked = False
        drops.receive(self.viewer, None)
        if self._timer.isActive() and self.spectra.parentWidget() is not None:
            self.viewer.window.remove_dock_widget(self.spectra)

    def show_spectra(self) -> None:
        """Show the Spectra dock."""
        dock = self.spectra.parentWidget() or self.viewer.window.add_dock_widget(
            self.spectra, name="Spectra", area="bottom", add_vertical_stretch=False
        )
        dock.show()
        if self._window is None:
            self._window = dock.parentWidget()
            self._window.installEventFilter(self)
            self._window.destroyed.connect(self.close)
            # Under the canvas only: a laptop's screen has no height to spare at the sides.
            self._window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
            self._window.setCorner(
                Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea
            )

    def close(self) -> None:
        """End with the viewer."""
        if _sessions.pop(id(self.viewer), None) is not None:
            self._timer.stop()
            drops.receive(self.viewer, None)
            self.state.tasks.close()

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Close:
            # napari is about to take the window apart, unless the user thinks better of it.
            self.canvas.hand_in_strokes()
            self._timer.setInterval(1000)
        elif event.type() == QEvent.Type.Hide and self._timer.interval() != TICK_MS:
            self.close()
        return False

    def _tick(self) -> None:
        if self._timer.interval() != TICK_MS:
            self._timer.setInterval(TICK_MS)
        self.canvas.hand_in_strokes(always=False)
        self.canvas.layers.sweep()
        self.state.tasks.deliver()
        self.canvas.follow()
        if self._has_arrivals and self._is_docked:
            self._adopt(arrived=True)

    def _before_removal(self, event: Any) -> None:
        use_canvas_context(self.viewer)

    def _note_arrival(self, event: Any) -> None:
        self._has_arrivals = True
        if len(self.viewer.layers) == 1:  # napari's welcome has held the room until now
            QTimer.singleShot(LAYOUT_MS, self.spectra.make_room)

    def _adopt(self, *, arrived: bool) -> None:
        """Add the scans behind our reader's and samples' layers to the project."""
        layers, self._has_arrivals = self.canvas.layers, False
        for layer in list(self.viewer.layers):
            origin = layer.metadata.get(KEY)
            if not isinstance(origin, Origin) or not origin.paths:
                continue
            layer.metadata = {KEY: Origin(origin.source, origin.editable)}
            if getattr(layer, "rgb", False):
                self.state.sources.add(origin.paths, labels=origin.with_labels)
            if getattr(layer, "rgb", False) and layers.get("image") is None:
                layers.adopt("image", layer)
            elif arrived:
                # napari insists on layers from a sample; the project now shows the same.
                self.viewer.layers.remove(layer)
            else:
                layer.visible = False
        if self.viewer.layers.selection.active is None:
            layers.select_top()
