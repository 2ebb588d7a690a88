"""Drives a real napari window as a user does: with mouse and key events."""

import time

import napari
import numpy as np
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_hsi.gui.widgets import dialogs

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
NO_KEY = Qt.KeyboardModifier.NoModifier


def wait_until(condition, seconds=60):
    """Run the event loop until something holds."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the window never got there"
        QApplication.processEvents()
        time.sleep(0.002)  # unlike QTest.qWait, this lets workers run under every binding


def pause(seconds):
    end = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() > end)


def close(viewer):
    if viewer in napari.Viewer._instances:
        viewer.close()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    QApplication.processEvents()


def type_into(editor, text):
    """Replace the text of a line edit and press Enter."""
    editor.setFocus()
    editor.selectAll()
    QTest.keyClick(editor, Qt.Key.Key_Delete)
    QTest.keyClicks(editor, text)
    QTest.keyClick(editor, Qt.Key.Key_Return)


def choose(box, text):
    """Open a drop-down list and pick the entry that has this name, or starts with this text."""
    values = getattr(box, "values", None) or [box.itemData(n) for n in range(box.count())]
    named = [n for n, one in enumerate(values) if getattr(one, "name", one) == text]
    number, *_ = named + [n for n in range(box.count()) if box.itemText(n).startswith(text)]
    box.showPopup()
    box.view().setCurrentIndex(box.model().index(number, 0))
    QTest.keyClick(box.view(), Qt.Key.Key_Return)
    box.hidePopup()


def drag(widget, points, modifier=NO_KEY):
    """Press at the first point, move through the others and let go."""

    def send(kind, point, button, held):
        at = QPointF(point)
        event = QMouseEvent(kind, at, QPointF(widget.mapToGlobal(point)), button, held, modifier)
        QApplication.sendEvent(widget, event)
        pause(0.015)  # napari and pyqtgraph both drop moves that come too fast

    send(QEvent.Type.MouseMove, points[0], NO_BUTTON, NO_BUTTON)
    send(QEvent.Type.MouseButtonPress, points[0], LEFT, LEFT)
    for point in points[1:]:
        send(QEvent.Type.MouseMove, point, NO_BUTTON, LEFT)
    send(QEvent.Type.MouseButtonRelease, points[-1], LEFT, NO_BUTTON)


def drag_line(plot, line, to):
    """Drag an upright line of a plot to another value."""
    box = plot.getViewBox()
    height = np.mean(box.viewRange()[1])
    xs = np.linspace(line.value(), to, 5)
    drag(plot.viewport(), [plot.mapFromScene(box.mapViewToScene(QPointF(x, height))) for x in xs])


class Window:
    """A viewer with the Workflow dock. Every action waits for the work that it starts."""

    def __init__(self, viewer, monkeypatch):
        self.viewer, self._monkeypatch = viewer, monkeypatch
        self.open_dock()

    def open_dock(self):
        self.dock, workflow = self.viewer.window.add_plugin_dock_widget("napari-hsi", "Workflow")
        session = workflow.session
        self.state, self.panel, self.spectra = session.state, session.panel, session.spectra
        self.layer = session.canvas.layers.get
        self.settle()

    @property
    def message(self):
        return self.panel.status.message.text()

    def settle(self):
        pause(0.03)
        wait_until(lambda: not self.state.tasks.is_busy())
        pause(0.02)

    def drop(self, path):
        self.viewer.open(str(path), plugin="napari-hsi")
        self.settle()

    def page(self, title):
        bar = self.panel.tabs.tabBar()
        number = list(self.panel.pages).index(title)
        QTest.mouseClick(bar, LEFT, NO_KEY, bar.tabRect(number).center())
        self.settle()
        return self.panel.pages[title]

    def click(self, widget, *, wait=True):
        assert widget.isVisible()
        QTest.mouseClick(widget, LEFT, NO_KEY, QPoint(8, widget.height() // 2))
        if wait:
            self.settle()

    def click_row(self, view, number, modifier=NO_KEY):
        index = view.model().index(number, 0)
        view.scrollTo(index)
        QTest.mouseClick(view.viewport(), LEFT, modifier, view.visualRect(index).center())
        self.settle()

    def click_cell(self, matrix, row, column):
        QTest.mouseClick(matrix, LEFT, NO_KEY, matrix.cell(row, column).center().toPoint())
        self.settle()

    def click_point(self, plot, x, y):
        drag(plot.viewport(), [plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(x, y)))])
        self.settle()

    def lasso(self, plot, *corners, modifier=NO_KEY, wait=True):
        """Drag the mouse through these (x, y) values of a plot."""
        box = plot.getViewBox()
        points = [plot.mapFromScene(box.mapViewToScene(QPointF(*corner))) for corner in corners]
        drag(plot.viewport(), points, modifier)
        if wait:
            self.settle()

    def use_classifier(self, name):
        page = self.page("Train")
        self.unfold(page.steps)
        self.choose(page.recipe.slots["classifier"].kinds, name)
        return page

    def unfold(self, section):
        if not section.is_unfolded:
            self.click(section.toggle)

    def menu(self, button, text):
        next(a for a in button.menu().actions() if a.text().startswith(text)).trigger()
        self.settle()

    def export(self, *texts, to=None):
        """Pick an entry of the Export menu, or of one within it, and name its file."""
        if to is not None:
            self.answer("save_file", to)
        menu = self.panel.header.exports.button.menu()
        menu.aboutToShow.emit()
        for text in texts:
            entries = sorted(menu.actions(), key=lambda one: one.text() != text)
            entry = next(one for one in entries if one.text().startswith(text))
            assert entry.isEnabled()
            menu = entry.menu()
        entry.trigger()
        self.settle()
        return to

    def choose(self, box, text):
        choose(box, text)
        self.settle()

    def type(self, editor, text):
        type_into(editor, text)
        self.settle()

    def answer(self, dialog, value):
        """Have one of the functions of ``dialogs`` return this, in place of asking."""
        self._monkeypatch.setattr(dialogs, dialog, lambda *args: value)

    def add_class(self, name):
        classes = self.page("Train").labelling.classes
        self.click(classes.add)
        self.type(classes.list.indexWidget(classes.list.currentIndex()), name)

    def stroke(self, *pixels, modifier=NO_KEY, wait=True):
        """Drag the mouse through these (row, column) pixels; one pixel is a click."""
        drag(self._canvas.native, [self._point(*pixel) for pixel in pixels], modifier)
        if wait:
            self.settle()

    def hover(self, y, x):
        widget, at = self._canvas.native, self._point(y, x)
        there = QPointF(at), QPointF(widget.mapToGlobal(at))
        event = QMouseEvent(QEvent.Type.MouseMove, *there, NO_BUTTON, NO_BUTTON, NO_KEY)
        QApplication.sendEvent(widget, event)

    def pixels(self, role):
        layer = self.layer(role)
        return np.asarray(layer.data[0] if layer.multiscale else layer.data)

    def screenshot(self, path):
        pause(0.2)
        self.viewer.screenshot(str(path), canvas_only=False, flash=False)

    @property
    def _canvas(self):
        return self.viewer.window._qt_viewer.canvas

    def _point(self, y, x):
        camera, size = self.viewer.scene.camera, self._canvas.native.size()
        offset = (np.multiply((y, x), self.state.opened.scale) - camera.center[-2:]) * camera.zoom
        return QPoint(round(size.width() / 2 + offset[1]), round(size.height() / 2 + offset[0]))
