"""The key of an overlay: its classes with their areas. Values have a colour bar instead."""

import html
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from napari_hsi.core.legend import default_color
from napari_hsi.gui.state.findings import Finding
from napari_hsi.gui.widgets.basics import swatch

MOST_ROWS, MOST_LISTED = 6, 255


class Key(QTreeWidget):
    """A row for each colour of an overlay."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: Finding | None = None
        self.setColumnCount(4)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        header: Any = self.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(0)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.hide()

    def show_finding(self, finding: Finding | None) -> None:
        """List an overlay's colours, or hide."""
        if finding is self._shown:
            return
        self._shown = finding
        self.clear()
        rows = [] if finding is None else _rows(finding)
        for color, *cells in rows:
            item = QTreeWidgetItem(self, cells)
            item.setIcon(0, swatch(color))
            item.setToolTip(0, f"<p>{html.escape(cells[0])}</p>")
            for index in range(1, len(cells)):
                item.setTextAlignment(index, Qt.AlignmentFlag.AlignRight)
        self.setFixedHeight(max(self.sizeHintForRow(0), 0) * min(len(rows), MOST_ROWS) + 8)
        self.setVisible(bool(rows))


def _rows(finding: Finding) -> list[list[str]]:
    overlay = finding.overlay
    if finding.areas is None:
        return []
    colors, rows = overlay.legend.color_of if overlay.legend else {}, []
    for area in finding.areas[finding.areas["pixels"] > 0].head(MOST_LISTED).to_dict("records"):
        color = colors.get(area["value"]) or default_color(area["value"])
        share = f" {area['share']:.1%}" if len(finding.areas) > 1 else ""
        rows.append([color, area["class"], f" {area['pixels']:,} px", share])
        if (size := area.get("area_mm2")) is not None:
            rows[-1].append(f" {size:,.1f} mm²" if size < 1e6 else f" {size / 1e6:,.1f} m²")
    return rows
