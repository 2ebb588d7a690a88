"""The Spectra dock."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QHBoxLayout, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from napari_hsi.core.axis import Axis
from napari_hsi.core.kinds import kind_of
from napari_hsi.gui.state.curves import STAGES, PlotLine
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets.basics import Choice, button, label, row, swatch
from napari_hsi.gui.widgets.plot import Plot

CHANNELS = {"R": "#f0524f", "G": "#3cb44b", "B": "#4f8df5"}
HEIGHT = 236
"""Of the dock at first, which leaves over 160 pixels above the plot's axis."""


class Spectra(QWidget):
    """Plots the hovered pixel, pins and class means. Its lines choose the picture's bands."""

    def __init__(self, state: DockState, viewer: Any) -> None:
        super().__init__()
        self.state, self._items = state, list[Any]()
        self.plot = Plot(viewer)
        self.hovered = self.plot.plot(connect="finite")
        self.hovered.setZValue(10)
        self.lines = [self._line(channel, name) for channel, name in enumerate(CHANNELS)]
        self.stage = Choice(STAGES, state.curves.set_stage)
        self.key = QListWidget()
        self.key.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.key.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.key.setFixedWidth(135)
        self.key.setWordWrap(True)
        self.hint = label(wrap=False)
        self.clear = button(state, "Clear pins", state.curves.clear_pins)
        body, layout = QHBoxLayout(), QVBoxLayout(self)
        body.addWidget(self.plot, 1)
        body.addWidget(self.key)
        layout.setContentsMargins(4, 0, 4, 2)
        layout.setSpacing(2)
        layout.addWidget(row(self.stage, self.hint, self.clear, stretch=self.hint))
        layout.addLayout(body, 1)
        state.curves.plot.when_changed(self._draw)
        state.curves.hovered.connect(self._draw_hovered)
        state.picture.overlay.changed.connect(self._place_lines)
        state.changed.connect(self._draw_ticks)
        self._ticks = self.plot.plot(pen=None, symbol="t1", symbolSize=7, symbolPen=None)

    def sizeHint(self) -> QSize:
        return QSize(600, HEIGHT)

    def make_room(self) -> None:
        """Grow to the height that is wanted. A minimum would push the window off a small screen."""
        dock: Any = self.parentWidget()
        if dock is not None and (lack := HEIGHT - self.height()) > 0 and not dock.isFloating():
            dock.parentWidget().resizeDocks([dock], [dock.height() + lack], Qt.Orientation.Vertical)

    def _line(self, channel: int, name: str) -> Any:
        options = {"position": 0.93, "color": CHANNELS[name]}
        line = pg.InfiniteLine(movable=True, label=name, labelOpts=options)
        line.setPen(CHANNELS[name], width=2)
        line.setHoverPen(CHANNELS[name], width=5)
        line.sigDragged.connect(partial(self._dragged, channel))
        line.sigPositionChangeFinished.connect(lambda _: self._place_lines())
        self.plot.addItem(line, ignoreBounds=True)
        return line

    def _dragged(self, channel: int, line: Any) -> None:
        self.state.picture.move_band(channel, float(line.value()))

    def _place_lines(self) -> None:
        opened = self.state.opened
        shown = np.zeros(0, int) if opened is None else self.state.picture.view.bands(opened.axis)
        for channel, (line, name) in enumerate(zip(self.lines, CHANNELS, strict=True)):
            line.setVisible(channel < len(shown))
            if opened is not None and channel < len(shown) and not line.moving:
                line.label.setFormat(name if len(shown) == 3 else "band")
                line.setBounds(opened.axis.positions[[0, -1]].tolist())
                line.setValue(opened.axis.positions[shown[channel]])

    def _draw(self) -> None:
        curves = self.state.curves
        if not curves.plot.is_current and curves.plot.value is not None:
            return
        for item in self._items:
            self.plot.removeItem(item)
        self._items.clear()
        self.key.clear()
        self._draw_hovered(None)
        self._place_lines()
        opened, table = self.state.opened, self.state.table
        is_plain = table is not None or (opened and kind_of(opened.cube) != "reflectance")
        stages = {stage: text for stage, text in STAGES.items() if not table or stage != "raw"}
        self.stage.offer(stages | ({"calibrated": "As stored"} if is_plain else {}))
        self.stage.select(curves.shown_stage)
        plot = curves.plot.value
        self.key.setVisible(plot is not None and bool(plot.curves))
        self.clear.setVisible(bool(curves.pins))
        if plot is None:
            return
        self.plot.name_axes("band" if plot.axis.wavelengths is None else "nm", plot.unit)
        self.plot.setXRange(*plot.axis.positions[[0, -1]], padding=0.01)
        self.plot.setYRange(0, 1)  # for when there is no curve yet
        self.plot.enableAutoRange(axis="y")
        self._shade_bad_bands(plot.axis)
        for curve in plot.curves:
            self._draw_curve(curve)
        self._draw_ticks()

    def _draw_curve(self, curve: PlotLine) -> None:
        positions, good = curve.axis.positions, curve.axis.good
        if curve.spread is not None:
            shade = QColor(curve.color)
            shade.setAlpha(45)
            for run in curve.axis.segments():
                edges = (curve.values[run] + sign * curve.spread[run] for sign in (-1, 1))
                lines = [pg.PlotCurveItem(positions[run], edge) for edge in edges]
                self._add(pg.FillBetweenItem(*lines, brush=shade))
        values, pen = np.where(good, curve.values, np.nan), pg.mkPen(curve.color, width=2)
        if curve.is_faint:
            pen = pg.mkPen(f"{curve.color}90")
        self._add(pg.PlotCurveItem(positions, values, pen=pen, connect="finite"))
        if not (curve.is_faint and self.key.findItems(curve.name, Qt.MatchFlag.MatchExactly)):
            self.key.addItem(QListWidgetItem(swatch(curve.color), curve.name))

    def _shade_bad_bands(self, axis: Axis) -> None:
        edges = np.flatnonzero(np.diff(~axis.good, prepend=False, append=False)).reshape(-1, 2)
        half = axis.spacing() / 2
        for first, last in edges - [0, 1]:
            span = axis.positions[first] - half[first], axis.positions[last] + half[last]
            shade = pg.LinearRegionItem(
                span, brush=(128, 128, 128, 70), pen=(0,) * 4, movable=False
            )
            self._add(shade)

    def _draw_ticks(self) -> None:
        bands, plot = self.state.curves.recipe.bands, self.state.curves.plot.value
        chosen = () if bands is None or plot is None else bands.wavelengths
        self._ticks.setData(np.array(chosen), np.zeros(len(chosen)), symbolBrush="#e69f00")

    def _add(self, item: Any) -> None:
        self.plot.addItem(item)
        self._items.append(item)

    def _draw_hovered(self, curve: PlotLine | None) -> None:
        if curve is None:
            self.hovered.setData([], [])
            idle = "Point at a pixel. Shift-click pins it." if self.state.opened else ""
            self.hint.setText(self.state.curves.plot.problem or idle)
            return
        values = np.where(curve.axis.good, curve.values, np.nan)
        self.hovered.setData(curve.axis.positions, values, pen=pg.mkPen(self.plot.ink, width=1))
        self.hint.setText(curve.name)
