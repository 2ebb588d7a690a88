"""A chart of ``qa.charts`` in the dock."""

import html
from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_hsi.gui.state.overlays import PINK
from napari_hsi.gui.widgets.basics import label, stack
from napari_hsi.gui.widgets.plot import Plot
from napari_hsi.qa.charts import BLUE, GREY, Chart, Series

_ON_DARK = {BLUE: "#2e96d7", GREY: "#909090"}
_SIGNS = {"points": "●", "rings": "○", "line": "━", "joined": "━", "dashes": "┅"}


class ChartView(QWidget):
    """A plot under its legend. ``chosen`` gets the table's row of a point that is clicked."""

    def __init__(self, viewer: Any, chosen: Callable[[int], object] = lambda row: None) -> None:
        super().__init__()
        self.chart: Chart | None = None
        self.plot, self.key, self._chosen = Plot(viewer), label(), chosen
        self.plot.fix(180)
        self.key.setTextFormat(Qt.TextFormat.RichText)
        self.key.setStyleSheet("font-size: 8pt")
        self._ring = pg.ScatterPlotItem(size=16, pen=pg.mkPen(PINK, width=2), brush=None)
        self._ring.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        stack(self, self.key, self.plot)

    def show_chart(self, chart: Chart | None, row: int | None = None) -> None:
        """Draw a chart, with a ring around the point of one row."""
        self.setVisible(chart is not None)
        if chart is not None and chart is not self.chart:
            self.chart = chart
            self._draw(chart)
        place = None if row is None else self.place_of(row)
        self._ring.setData(*([[], []] if place is None else np.transpose([place])))

    def place_of(self, row: int) -> tuple[float, float] | None:
        """Return where a row's point is, in the plot's own coordinates."""
        for series in self.chart.series if self.chart else ():
            if series.rows is not None and len(at := np.flatnonzero(series.rows == row)):
                return self._scaled(series.x[at[0]]), self._scaled(series.y[at[0]])
        return None

    def _scaled(self, values: Any) -> Any:
        return np.log10(values) if self.chart and self.chart.is_logarithmic else values

    def _draw(self, chart: Chart) -> None:
        plot, key = self.plot, []
        plot.clear()
        plot.name_axes(html.escape(chart.x_label), html.escape(chart.y_label))
        for series in chart.series:
            self._add(series, color := _ON_DARK.get(series.color, series.color))
            if series.name:
                sign = f"<span style='color: {color}'>{_SIGNS[series.style]}</span>"
                key.append(f"{sign}&nbsp;{html.escape(series.name)}")
        self.key.setText(" &nbsp; ".join(key))
        ticks = {"bottom": [list(chart.ticks)] if chart.ticks else None, "left": None}
        if chart.is_logarithmic:
            steps = [n * 10.0**power for power in range(-12, 13) for n in (1, 3)]
            marks = [(np.log10(step), f"{step:g}") for step in steps]
            ticks = dict.fromkeys(ticks, [marks[::2], marks[1::2]])  # noqa: RUF024 (never changed)
        for side, own in ticks.items():
            plot.getAxis(side).setTicks(own)
        plot.addItem(self._ring, ignoreBounds=True)
        plot.enableAutoRange()

    def _add(self, series: Series, color: str) -> None:
        x, y, style = self._scaled(series.x), self._scaled(series.y), series.style
        if series.ends is not None:
            bars = np.repeat(x, 2), np.transpose(series.ends).ravel()
            known = np.repeat(np.isfinite(series.ends).all(axis=0), 2)
            self.plot.plot(bars[0][known], bars[1][known], connect="pairs", pen=color)
        if style in ("line", "joined", "dashes"):
            kind = Qt.PenStyle.DashLine if style == "dashes" else Qt.PenStyle.SolidLine
            self.plot.plot(x, y, pen=pg.mkPen(color, style=kind), connect="finite")
        if style in ("points", "rings", "joined"):
            is_ring, size = style == "rings", {"points": 8, "rings": 11, "joined": 4}[style]
            pen, brush = (pg.mkPen(color, width=2), None) if is_ring else (None, f"{color}c8")
            points = pg.ScatterPlotItem(x, y, size=size, pen=pen, brush=brush, data=series.rows)
            if series.rows is not None:
                points.sigClicked.connect(lambda _, hit, event: self._chosen(int(hit[0].data())))
            self.plot.addItem(points)
