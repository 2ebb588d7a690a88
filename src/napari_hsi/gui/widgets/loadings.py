"""The loadings of the two plotted components, and the variance of all."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_hsi.core.axis import Axis
from napari_hsi.gui.state.exploring import Scores
from napari_hsi.gui.widgets.basics import label, stack
from napari_hsi.gui.widgets.plot import Plot
from napari_hsi.gui.widgets.score_plot import key_html

COLORS = ("#2e96d7", "#e69f00")


class Loadings(QWidget):
    """Two small charts, in which the component across is blue and the one up is orange."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._shown: Any = None
        self.weights, self.variance = Plot(viewer), Plot(viewer)
        self.weights.fix(150)
        self.variance.fix(120)
        self.variance.name_axes("component", "variance (%)")
        self.weights.addItem(pg.InfiniteLine(0, 0, "#808080"), ignoreBounds=True)
        self.key = label()
        self.key.setTextFormat(Qt.TextFormat.RichText)
        self.lines = [self.weights.plot(pen=pg.mkPen(c, width=2), connect="finite") for c in COLORS]
        self.bars = pg.BarGraphItem(x=[], height=[], width=0.7, pen=None)
        self.variance.addItem(self.bars)
        stack(self, self.key, self.weights, self.variance)

    def show_scores(self, scores: Scores | None) -> None:
        """Draw the components of a plot."""
        self.setVisible(scores is not None)
        if scores is None or (scores.points, scores.axes) == self._shown:
            return
        self._shown, components = (scores.points, scores.axes), scores.points.fitted.components
        axis, loadings = Axis.of(components.mean), components.loadings.values
        ends = [run.stop for run in axis.segments()]
        self.weights.name_axes("band" if axis.wavelengths is None else "nm", "loading")
        names = [components.names[number - 1] for number in scores.axes]
        self.key.setText(key_html(list(zip(COLORS, names, strict=True))))
        for line, number in zip(self.lines, scores.axes, strict=True):
            line.setData(*np.insert([axis.positions, loadings[number - 1]], ends, np.nan, axis=1))
        numbers, color_of = range(1, len(loadings) + 1), dict(zip(scores.axes, COLORS, strict=True))
        brushes = [color_of.get(number, "#808080") for number in numbers]
        shares = 100 * components.explained_variance_ratio
        self.bars.setOpts(x=list(numbers), height=shares, brushes=brushes)
        self.variance.getAxis("bottom").setTicks([[(n, str(n)) for n in numbers]])
