"""A plot that follows napari's theme."""

from typing import Any

import pyqtgraph as pg
from napari.utils.theme import get_theme


class Plot(pg.PlotWidget):
    """A pyqtgraph plot without menus. ``ink`` is the colour of text in the current theme."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(enableMenu=False)
        self._viewer, self.ink = viewer, "#808080"
        self.setMinimumHeight(90)
        self.getPlotItem().layout.setContentsMargins(1, 1, 1, 4)  # for the tails of g and p
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
        # It grows for long numbers. If it shrank again, the plot would shake under the mouse.
        self.getAxis("left").setStyle(autoReduceTextSpace=False)
        self.getAxis("left").textWidth = 38
        viewer.events.theme.connect(self._restyle)
        self._restyle()

    def fix(self, height: int) -> None:
        """Make it a still chart of this height, past which the wheel scrolls the page."""
        self.setFixedHeight(height)
        self.hideButtons()
        self.setMouseEnabled(False, False)

    def name_axes(self, bottom: str, left: str) -> None:
        """Label the axes. pyqtgraph reads HTML here, so the words must be our own."""
        self.setLabel("bottom", bottom)
        self.setLabel("left", left)

    def _restyle(self, event: Any = None) -> None:
        theme = get_theme(self._viewer.theme)
        self.ink = theme.text.as_hex()
        self.setBackground(theme.background.as_hex())
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(self.ink)
            self.getAxis(side).setTextPen(self.ink)
