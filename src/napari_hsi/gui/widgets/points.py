"""A window with two cameras' pictures, on which the user clicks the same spots."""

from functools import partial
from typing import Any

import pyqtgraph as pg
from qtpy.QtCore import QRectF
from qtpy.QtWidgets import QDialog, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from napari_hsi.core.wording import counted
from napari_hsi.gui.state.pairing import CameraPicture
from napari_hsi.gui.widgets.basics import label

FEWEST = 3
MARK = "#f0e442"
HINT = "Click a spot on the left, then the same spot on the right. Spread them out; scroll to zoom."


class PointPicker(QDialog):
    """``pairs`` holds ((y, x) in the first cube, (y, x) in the second) for each spot."""

    def __init__(self, parent: QWidget, pictures: list[CameraPicture]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Matching points")
        self.resize(1000, 600)
        self._points: tuple[list[tuple[float, float]], ...] = ([], [])
        self._marks: list[tuple[int, list[Any]]] = []
        self.board, self.count = pg.GraphicsLayoutWidget(), label(wrap=False)
        self.views = [self._view(side, picture) for side, picture in enumerate(pictures)]
        self.undo, self.use, cancel = map(QPushButton, ("Undo", "Align…", "Cancel"))
        foot = QHBoxLayout()
        foot.addWidget(self.count, 1)
        actions = self._undo, self.accept, self.reject
        for widget, action in zip((self.undo, self.use, cancel), actions, strict=True):
            widget.clicked.connect(lambda _=False, action=action: action())
            foot.addWidget(widget)
        layout = QVBoxLayout(self)
        layout.addWidget(label(HINT))
        layout.addWidget(self.board, 1)
        layout.addLayout(foot)
        self._refresh()

    @property
    def pairs(self) -> list[tuple[tuple[float, float], ...]]:
        """The spots that have been clicked in both."""
        return list(zip(*self._points, strict=False))

    def _view(self, side: int, picture: CameraPicture) -> Any:
        view = self.board.addViewBox(col=side, invertY=True, enableMenu=False)
        view.setAspectLocked(True, picture.scale[1] / picture.scale[0])
        image = pg.ImageItem(picture.pixels, axisOrder="row-major", levels=(0, 255))
        (height, width), step = picture.pixels.shape[:2], picture.step
        image.setRect(QRectF(-step / 2, -step / 2, width * step, height * step))
        image.mouseClickEvent = partial(self._click, side, image)
        view.addItem(image)
        return view

    def _click(self, side: int, image: Any, event: Any) -> None:
        event.accept()
        at = image.mapToView(event.pos())
        self._points[side].append((at.y(), at.x()))
        cross = pg.ScatterPlotItem([at.x()], [at.y()], symbol="+", size=16, pen="k", brush=MARK)
        number = pg.TextItem(str(len(self._points[side])), MARK, anchor=(-0.3, 1.2), fill="k")
        number.setPos(at)
        for item in (cross, number):
            self.views[side].addItem(item, ignoreBounds=True)
        self._marks.append((side, [cross, number]))
        self._refresh()

    def _undo(self) -> None:
        side, items = self._marks.pop()
        self._points[side].pop()
        for item in items:
            self.views[side].removeItem(item)
        self._refresh()

    def _refresh(self) -> None:
        self.count.setText(f"{counted(len(self.pairs), 'pair')}, of at least {FEWEST}")
        self.undo.setEnabled(bool(self._marks))
        self.use.setEnabled(len(self._points[0]) == len(self._points[1]) >= FEWEST)
