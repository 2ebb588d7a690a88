"""A confusion matrix whose cells can be clicked."""

import html
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen
from qtpy.QtWidgets import QWidget

from napari_hsi.gui.state.overlays import PINK

LINE, SWATCH, LONGEST_UPRIGHT, FEW = 14, 10, 70, 6
RIGHT, WRONG = (0, 114, 178), (213, 94, 0)
_MIDDLE, _CENTRE = Qt.AlignmentFlag.AlignVCenter, Qt.AlignmentFlag.AlignCenter


class Confusion(QWidget):
    """True classes in rows, predicted ones in columns, shaded by their share of the row.

    Where the columns are narrow, their names stand upright and the cells give percentages.
    """

    def __init__(self, chosen: Callable[[str, str], object]) -> None:
        super().__init__()
        self._chosen, self.counts = chosen, pd.DataFrame()
        self._colors: Sequence[str] = ()
        self._marked: tuple[str, str] | None = None
        self._names = self._head = 0
        self._is_upright = self.in_percent = False
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_counts(
        self, counts: pd.DataFrame, colors: Sequence[str], marked: tuple[str, str] | None
    ) -> None:
        """Show a matrix, with a frame around one cell."""
        self.counts, self._colors, self._marked = counts, colors, marked
        self._measure()
        self.update()

    def cell(self, row: int, column: int) -> QRectF:
        """Return where a cell lies."""
        width = (self.width() - self._names - 1) / max(self.counts.shape[1], 1)
        height = 26 if len(self.counts) <= FEW else 17
        return QRectF(self._names + column * width, self._head + row * height, width, height)

    def resizeEvent(self, event: Any) -> None:
        self._measure()

    def paintEvent(self, event: Any) -> None:
        painter, counts = QPainter(self), self.counts.to_numpy()
        ink = self.palette().windowText().color()
        painter.setFont(self._font(8))
        painter.setPen(ink)
        painter.drawText(QRectF(0, self._head - 16, self._names, LINE), _MIDDLE, "is…")
        title = "…and was taken for" + (", in % of the row" if self.in_percent else "")
        painter.drawText(QRectF(self._names, 0, self.width(), LINE), _MIDDLE, title)
        for column, color in enumerate([*self._colors, "#999999"][: counts.shape[1]]):
            self._paint_heading(painter, column, color)
        for row, name in enumerate(self.counts.index):
            whole = self.cell(row, 0).united(self.cell(row, counts.shape[1] - 1))
            middle = whole.center().y()
            swatch = QRectF(0, middle - SWATCH / 2, SWATCH, SWATCH)
            painter.fillRect(swatch, QColor(self._colors[row]))
            place = QRectF(SWATCH + 4, middle - 8, self._names - SWATCH - 6, 16)
            painter.drawText(place, _MIDDLE, self._fitted(name, place.width()))
            painter.fillRect(whole.adjusted(0, 0, -1, -1), QColor(128, 128, 128, 28))
        painter.setFont(self._font(6.5 if self.cell(0, 0).width() < 24 else 8))
        for row, column in np.argwhere(counts).tolist():
            self._paint_cell(painter, ink, row, column, counts[row])
        painter.end()

    def mousePressEvent(self, event: Any) -> None:
        if (at := self._cell_at(event)) is not None:
            self._chosen(str(self.counts.index[at[0]]), str(self.counts.columns[at[1]]))

    def mouseMoveEvent(self, event: Any) -> None:
        text = ""
        if (at := self._cell_at(event)) is not None:
            true, predicted = self.counts.index[at[0]], self.counts.columns[at[1]]
            words = f"{self.counts.iloc[at]:,} of {true} were taken for {predicted}"
            text = f"<p>{html.escape(words)}</p>"
        self.setToolTip(text)

    def _font(self, points: float) -> QFont:
        font = QFont(self.font())
        font.setPointSizeF(points)
        return font

    def _fitted(self, name: str, width: float) -> str:
        metrics = QFontMetrics(self._font(8))
        return metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, int(width))

    def _measure(self) -> None:
        if self.counts.empty:
            return
        length = QFontMetrics(self._font(8)).horizontalAdvance
        longest = max(length(str(name)) for name in self.counts.columns) + 2
        most = self.width() // (3 if len(self.counts) <= FEW else 4)
        self._names = min(longest + SWATCH + 8, most)
        room = self.cell(0, 0).width() - 2
        self._is_upright = longest > room
        self.in_percent = length(f"{self.counts.to_numpy().max():,}") > room
        self._head = LINE + 8 + (min(longest, LONGEST_UPRIGHT) if self._is_upright else LINE)
        self.setFixedHeight(int(self.cell(len(self.counts), 0).top()) + 1)

    def _paint_heading(self, painter: QPainter, column: int, color: str) -> None:
        box, name = self.cell(0, column), str(self.counts.columns[column])
        painter.fillRect(QRectF(box.left() + 1, self._head - 6, box.width() - 2, 4), QColor(color))
        room = self._head - LINE - 8
        if not self._is_upright:
            painter.drawText(QRectF(box.left(), LINE, box.width(), room), _CENTRE, name)
        elif box.width() >= 9:
            painter.save()
            painter.translate(box.left(), self._head - 8)
            painter.rotate(-90)
            painter.drawText(QRectF(0, 0, room, box.width()), _MIDDLE, self._fitted(name, room))
            painter.restore()

    def _paint_cell(self, painter: QPainter, ink: QColor, row: int, column: int, of: Any) -> None:
        box, share = self.cell(row, column).adjusted(0, 0, -1, -1), of[column] / of.sum()
        # The root keeps a rare mistake visible.
        alpha = int(40 + 215 * share**0.5)
        painter.fillRect(box, QColor(*(RIGHT if row == column else WRONG), alpha))
        painter.setPen(QColor("white") if alpha > 190 else ink)
        text = str(round(100 * share) or "<1") if self.in_percent else f"{of[column]:,}"
        if painter.fontMetrics().horizontalAdvance(text) <= box.width() + 2:
            painter.drawText(box.adjusted(-2, 0, 2, 0), _CENTRE, text)
        if (self.counts.index[row], self.counts.columns[column]) == self._marked:
            painter.setPen(QPen(QColor(PINK), 2))
            painter.drawRect(box)

    def _cell_at(self, event: Any) -> tuple[int, int] | None:
        first, point = self.cell(0, 0), event.position()
        row = int((point.y() - first.top()) // first.height())
        column = int((point.x() - first.left()) // first.width())
        inside = 0 <= row < self.counts.shape[0] and 0 <= column < self.counts.shape[1]
        return (row, column) if inside else None
