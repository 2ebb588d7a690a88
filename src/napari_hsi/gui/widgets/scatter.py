"""Predicted against measured values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg

from napari_hsi.core.typing import Floats
from napari_hsi.gui.widgets.plot import Plot

MOST_POINTS = 2000


class ScatterPlot(Plot):
    """``chosen`` gets the index of the point that is clicked."""

    def __init__(self, viewer: Any, chosen: Callable[[int], object]) -> None:
        super().__init__(viewer)
        self.fix(180)
        self.name_axes("measured", "predicted")
        self.addItem(pg.InfiniteLine((0, 0), 45, pg.mkPen("#808080")), ignoreBounds=True)
        self.points = pg.ScatterPlotItem(size=8, pen=None, brush=(46, 150, 215, 190))
        self.points.sigClicked.connect(lambda _, points, event: chosen(int(points[0].data())))
        self.addItem(self.points)

    def show_values(self, measured: Floats, predicted: Floats) -> None:
        """Draw the points, or an even sample of very many."""
        indices = np.linspace(0, len(measured) - 1, min(len(measured), MOST_POINTS)).astype(int)
        indices = indices[np.isfinite(measured + predicted)[indices]]
        self.points.setData(measured[indices], predicted[indices], data=indices)
