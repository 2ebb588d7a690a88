"""A table of a DataFrame, which draws only the rows in view."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QSize, Qt
from qtpy.QtWidgets import QTableView

Edit = Callable[[int, str, str], object]


class TableView(QTableView):
    """``chosen`` gets the row that the user picks; ``edited`` a row, a column and the new text."""

    def __init__(self, chosen: Callable[[int], object], edited: Edit | None = None) -> None:
        super().__init__()
        self._chosen, self._quiet = chosen, False
        self.rows = _Rows(edited)
        self.setModel(self.rows)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setMinimumHeight(150)
        self.setWordWrap(False)
        side: Any = self.verticalHeader()
        side.hide()
        side.setDefaultSectionSize(22)
        top: Any = self.horizontalHeader()
        top.setStretchLastSection(True)
        top.setResizeContentsPrecision(30)

    @property
    def wants_room(self) -> bool:
        """Whether it has more rows than fit in its least height, and may grow."""
        least = self.minimumHeight()
        return self.maximumHeight() > least < 22 * (len(self.rows.frame) + 2)

    def sizeHint(self) -> QSize:
        return QSize(200, self.minimumHeight())

    def show_frame(self, frame: pd.DataFrame, editable: Collection[str] = ()) -> None:
        """Show these rows."""
        rows, self._quiet = self.rows, True
        same_size = frame.shape == rows.frame.shape and list(frame) == list(rows.frame)
        is_renamed = not frame.iloc[:, :1].equals(rows.frame.iloc[:, :1])
        if same_size and not frame.empty:
            rows.frame = frame
            rows.dataChanged.emit(rows.index(0, 0), rows.index(len(frame) - 1, frame.shape[1] - 1))
        else:
            rows.beginResetModel()
            rows.frame = frame
            rows.endResetModel()
        if not same_size or is_renamed:
            for number in range(frame.shape[1] - 1):
                self.resizeColumnToContents(number)
        rows.editable, self._quiet = editable, False

    def select(self, number: int) -> None:
        """Mark a row, or with -1 none, without reporting it."""
        self._quiet = True
        if number < 0:
            self.clearSelection()
        elif number != self.currentIndex().row() or not self.selectedIndexes():
            self.selectRow(number)
        self._quiet = False

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        if not self._quiet and selected.indexes():
            self._chosen(selected.indexes()[0].row())


class _Rows(QAbstractTableModel):
    def __init__(self, edited: Edit | None) -> None:
        super().__init__()
        self.frame, self._edited = pd.DataFrame(), edited
        self.editable: Collection[str] = ()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.frame)

    def columnCount(self, parent: Any = None) -> int:
        return self.frame.shape[1]

    def headerData(self, section: int, orientation: Any, role: int = 0) -> Any:
        named = orientation == Qt.Orientation.Horizontal and section < self.frame.shape[1]
        shown = named and role == Qt.ItemDataRole.DisplayRole
        return str(self.frame.columns[section]) if shown else None

    def data(self, index: Any, role: int = 0) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.EditRole):
            return None
        cell = self.frame.iat[index.row(), index.column()]
        if pd.isna(cell):
            return ""
        if isinstance(cell, float | np.floating):
            return f"{cell:.0f}" if 1000 <= abs(float(cell)) < 1e12 else f"{cell:.4g}"
        return str(cell)

    def flags(self, index: Any) -> Any:
        editable = index.isValid() and self.frame.columns[index.column()] in self.editable
        return (
            super().flags(index) | Qt.ItemFlag.ItemIsEditable if editable else super().flags(index)
        )

    def setData(self, index: Any, value: Any, role: int = 0) -> bool:
        if self._edited is not None:
            self._edited(index.row(), str(self.frame.columns[index.column()]), str(value))
        return True
