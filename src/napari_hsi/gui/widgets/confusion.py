"""A confusion matrix whose cells can be clicked."""

import html
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QWidget

from napari_hsi.gui.state.overlays import PINK

NAMES, HEAD, SWATCH = 112, 30, 10
RIGHT, WRONG = (0, 114, 178), (213, 94, 0)
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


class Confusion(QWidget):
    """True classes in rows, predicted ones in columns, shaded by their share of the row."""

    def __init__(self, chosen: Callable[[str, str], object]) -> None:
        super().__init__()
        self._chosen, self.counts = chosen, pd.DataFrame()
        self._colors: Sequence[str] = ()
        self._marked: tuple[str, str] | None = None
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_counts(
        self, counts: pd.DataFrame, colors: Sequence[str], marked: tuple[str, str] | None
    ) -> None:
        """Show a matrix, with a frame around one cell."""
        self.counts, self._colors, self._marked = counts, colors, marked
        self.setFixedHeight(HEAD + len(counts) * self._row_height + 1)
        self.update()

    def cell(self, row: int, column: int) -> QRectF:
        """Return where a cell lies."""
        width = (self.width() - NAMES - 1) / max(self.counts.shape[1], 1)
        return QRectF(
            NAMES + column * width, HEAD + row * self._row_height, width, self._row_height
        )

    def paintEvent(self, event: Any) -> None:
        painter, font = QPainter(self), self.font()
        font.setPointSizeF(8)
        painter.setFont(font)
        ink, counts = self.palette().windowText().color(), self.counts.to_numpy()
        painter.setPen(ink)
        painter.drawText(QRectF(0, HEAD - 16, NAMES, 14), _MIDDLE, "is…")
        painter.drawText(QRectF(NAMES, 0, self.width() - NAMES, 14), _MIDDLE, "…and was taken for")
        for index, color in enumerate([*self._colors, "#999999"][: counts.shape[1]]):
            box = self.cell(0, index).adjusted(1, 0, -1, 0)
            painter.fillRect(QRectF(box.left(), HEAD - 12, box.width(), 8), QColor(color))
        for row, name in enumerate(self.counts.index):
            middle = self.cell(row, 0).center().y()
            swatch = QRectF(0, middle - SWATCH / 2, SWATCH, SWATCH)
            painter.fillRect(swatch, QColor(self._colors[row]))
            text = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, NAMES - 18)
            painter.setPen(ink)
            painter.drawText(QRectF(SWATCH + 4, middle - 8, NAMES, 16), _MIDDLE, text)
            painter.fillRect(
                self.cell(row, 0)
                .united(self.cell(row, counts.shape[1] - 1))
                .adjusted(0, 0, -1, -1),
                QColor(128, 128, 128, 28),
            )
            for column in np.flatnonzero(counts[row]).tolist():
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

    @property
    def _row_height(self) -> int:
        return 22 if len(self.counts) <= 6 else 14

    def _paint_cell(self, painter: QPainter, ink: QColor, row: int, column: int, of: Any) -> None:
        box, share = self.cell(row, column).adjusted(0, 0, -1, -1), of[column] / of.sum()
        # The root keeps a rare mistake visible.
        alpha = int(40 + 215 * share**0.5)
        painter.fillRect(box, QColor(*(RIGHT if row == column else WRONG), alpha))
        painter.setPen(QColor("white") if alpha > 190 else ink)
        if painter.fontMetrics().horizontalAdvance(text := f"{of[column]:,}") < box.width() > 24:
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
        if (self.counts.index[row], self.counts.columns[column]) == self._marked:
            painter.setPen(QPen(QColor(PINK), 2))
            painter.drawRect(box)

    def _cell_at(self, event: Any) -> tuple[int, int] | None:
        first, point = self.cell(0, 0), event.position()
        row = int((point.y() - first.top()) // first.height())
        column = int((point.x() - first.left()) // first.width())
        inside = 0 <= row < self.counts.shape[0] and 0 <= column < self.counts.shape[1]
        return (row, column) if inside else None
