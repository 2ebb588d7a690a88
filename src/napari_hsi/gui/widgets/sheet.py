"""The contact sheet of a batch. Only the pictures in view are read."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QAbstractListModel, QSize, Qt
from qtpy.QtGui import QIcon, QPainter, QPixmap
from qtpy.QtWidgets import QListView

from napari_hsi.gui.widgets.basics import swatch, untinted_icon

if TYPE_CHECKING:
    from napari_hsi.batch.results import CubeResult

SIDE = QSize(72, 56)


class Sheet(QListView):
    """False colour beside the map, and what is wrong with it. ``chosen`` gets a clicked cube."""

    wants_room = True

    def __init__(self, chosen: Callable[["CubeResult"], object]) -> None:
        super().__init__()
        self.rows = _Cubes()
        self.setModel(self.rows)
        self.setIconSize(QSize(2 * SIDE.width() + 2, SIDE.height()))
        self.setUniformItemSizes(True)
        self.setWordWrap(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(150)
        self.setStyleSheet("font-size: 8pt")
        self.clicked.connect(lambda index: chosen(self.rows.cubes[index.row()]))
        self.activated.connect(lambda index: chosen(self.rows.cubes[index.row()]))

    def show_cubes(self, cubes: "list[CubeResult]") -> None:
        """List these cubes."""
        if list(map(id, cubes)) != list(map(id, self.rows.cubes)):
            bar: Any = self.verticalScrollBar()
            position = bar.value()
            self.rows.beginResetModel()
            self.rows.cubes, self.rows.icons = cubes, {}
            self.rows.endResetModel()
            bar.setValue(position)


class _Cubes(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.cubes: list[CubeResult] = []
        self.icons: dict[int, QIcon] = {}

    def rowCount(self, parent: Any = None) -> int:
        return len(self.cubes)

    def data(self, index: Any, role: int = 0) -> Any:
        cube = self.cubes[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            reasons = "; ".join(cube.check.reasons) if cube.check else f"Failed: {cube.error}"
            title = f"{cube.name}: {cube.verdict}" if cube.verdict else cube.name
            return f"{title}\n{reasons or 'nothing stands out'}"
        if role == Qt.ItemDataRole.SizeHintRole:
            return QSize(100, SIDE.height() + 6)
        if role != Qt.ItemDataRole.DecorationRole:
            return None
        if index.row() not in self.icons:
            self.icons[index.row()] = _icon(cube)
        return self.icons[index.row()]


def _icon(cube: "CubeResult") -> QIcon:
    if cube.pictures is None:
        return swatch("#d55e00")
    both = QPixmap(2 * SIDE.width() + 2, SIDE.height())
    both.fill(Qt.GlobalColor.transparent)
    painter = QPainter(both)
    for number, path in enumerate(cube.pictures):
        if not (picture := QPixmap(str(path))).isNull():
            fit = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            small = picture.scaled(SIDE, *fit)
            top = (SIDE.height() - small.height()) // 2
            painter.drawPixmap(number * (SIDE.width() + 2), top, small)
    painter.end()
    return untinted_icon(both)
