"""The score plot: any number of points, drawn as one image, and a lasso."""

import html
from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from napari.utils.colormaps import Colormap, ensure_colormap
from qtpy.QtCore import QPointF, QSize, Qt
from qtpy.QtGui import QColor, QPainter

from napari_hsi.core.typing import Array, Flags, Floats
from napari_hsi.gui.state.exploring import Scores
from napari_hsi.gui.state.overlays import PINK, as_bytes
from napari_hsi.gui.widgets.color_bar import ColorScale
from napari_hsi.gui.widgets.plot import Plot
from napari_hsi.qa.coloring import NO_VALUE_COLOR, Coloring
from napari_hsi.qa.pictures import VALUE_COLORMAP

FEW_POINTS = 3000
"""Up to this many are dots that can be told apart and clicked."""
MOST_LISTED, CLICK_PIXELS, LEAST_HEIGHT = 12, 10, 200
_FINENESS = 2
"""Cells of the image for each pixel of the screen, which smooths the dots."""


class ScorePlot(Plot):
    """``lassoed`` gets an outline of (x, y) scores, or None, and whether Shift was held."""

    wants_room = True

    def __init__(self, viewer: Any, lassoed: Callable[[Floats | None, bool], object]) -> None:
        super().__init__(viewer)
        self._lassoed, self._box = lassoed, self.getViewBox()
        self._scores: Scores | None = None
        self._chosen: Flags | None = None
        self._path: list[tuple[float, float]] = []
        self._order = self._colors = np.zeros(0, int)
        self.setMinimumHeight(LEAST_HEIGHT)
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.setToolTip("Drag around points; Shift adds. Scroll to zoom; double-click to see all.")
        self.hideButtons()
        self.disableAutoRange()
        self.image = pg.ImageItem(axisOrder="row-major")
        self.outline = pg.PlotCurveItem(pen=pg.mkPen(PINK, width=1.5), connect="finite")
        for item in (self.image, self.outline):
            self.addItem(item, ignoreBounds=True)
        self._box.mouseDragEvent, self._box.mouseClickEvent = self._drag, self._click
        self._box.sigRangeChanged.connect(self._draw)
        self._box.sigResized.connect(self._draw)

    def sizeHint(self) -> QSize:
        return QSize(300, LEAST_HEIGHT)  # the page stretches it, and would scroll to fit more

    def show_scores(self, scores: Scores | None, chosen: Flags | None, outlines: Any = ()) -> None:
        """Draw the points, with the chosen ones in pink."""
        before, was_chosen = self._scores, self._chosen
        self._scores, self._chosen = scores, chosen
        if not self._path:
            self._draw_outlines(outlines)
        if scores is not None and scores is not before:
            self._order, self._colors = scores.coloring.order(), _colors_of(scores.coloring)
            titles = scores.points.fitted.components.titles
            self.name_axes(*(titles[number - 1] for number in scores.axes))
            if before is None or (before.points, before.axes) != (scores.points, scores.axes):
                self._show_all(is_trimmed=len(scores.points) > FEW_POINTS)
        if scores is not before or chosen is not was_chosen:
            self._draw()

    def _show_all(self, *, is_trimmed: bool) -> None:
        """A few stray pixels, such as glints, would press all others into a corner."""
        if self._scores is not None:
            ends = (0.02, 99.98) if is_trimmed else (0, 100)
            x, y = (np.nanpercentile(values, ends).tolist() for values in self._scores.xy)
            self._box.setRange(xRange=x, yRange=y, padding=0.08)

    def _draw(self, *_: object) -> None:
        view, size = self._box.viewRect(), self._box.size()
        shape = round(size.height() * _FINENESS), round(size.width() * _FINENESS)
        if self._scores is None or min(shape) < 1:
            self.image.clear()
            return
        order, colors, (x, y) = self._order, self._colors, self._scores.xy
        if self._chosen is not None and len(self._chosen) == len(order):
            order = np.concatenate([order[~self._chosen[order]], np.flatnonzero(self._chosen)])
            colors = np.where(self._chosen, _packed([PINK]), colors)
        rows = (y[order] - view.top()) / view.height() * shape[0]
        columns = (x[order] - view.left()) / view.width() * shape[1]
        radius = 6.3 if len(order) <= FEW_POINTS else 2.3 if len(order) <= 30_000 else 1.5
        self.image.setImage(_dots(rows, columns, colors[order], shape, radius), autoLevels=False)
        self.image.setRect(view)

    def _draw_outlines(self, outlines: Any) -> None:
        closed = [[*outline, outline[0], (np.nan, np.nan)] for outline in outlines]
        self.outline.setData(*np.reshape([at for one in closed for at in one], (-1, 2)).T)

    def _drag(self, event: Any, axis: int | None = None) -> None:
        if event.button() != Qt.MouseButton.LeftButton or axis is not None:
            pg.ViewBox.mouseDragEvent(self._box, event, axis)
            return
        event.accept()
        if event.isStart():
            self._path = [self._at(event.buttonDownPos())]
        self._path.append(self._at(event.pos()))
        self._draw_outlines([self._path])
        if event.isFinish():
            path, self._path = np.array(self._path), []
            self._lassoed(path if len(path) > 2 else None, _is_adding(event))

    def _click(self, event: Any) -> None:
        event.accept()
        if event.double():
            self._show_all(is_trimmed=False)
        elif self._scores is not None:
            self._lassoed(self._around_nearest(self._scores, event.pos()), _is_adding(event))

    def _around_nearest(self, scores: Scores, position: QPointF) -> Floats | None:
        """Return a tiny square around the object or row that is clicked."""
        places, pixel = np.column_stack(scores.xy), np.abs(self._box.viewPixelSize())
        gaps = np.nan_to_num(np.hypot(*((places - self._at(position)) / pixel).T), nan=np.inf)
        if scores.points.unit == "pixel" or gaps.min() > CLICK_PIXELS:
            return None
        return places[gaps.argmin()] + pixel / 8 * [(-1, -1), (1, -1), (1, 1), (-1, 1)]

    def _at(self, position: QPointF) -> tuple[float, float]:
        at = self._box.mapToView(position)
        return at.x(), at.y()


def scale_of(coloring: Coloring) -> ColorScale:
    """Return what the colours of values mean."""
    # The darkest colours would be lost on a dark theme.
    colors = ensure_colormap(VALUE_COLORMAP).map(np.linspace(0.2, 1, 32))
    return ColorScale(coloring.title, coloring.limits, Colormap(colors))


def key_of(coloring: Coloring) -> str:
    """Return the classes and their colours, as HTML."""
    if (legend := coloring.legend) is None:
        return ""
    pairs = list(zip(legend.colors, legend.names, strict=True))
    pairs += [(NO_VALUE_COLOR, "none")] if coloring.is_blank.any() else []
    return key_html(pairs)


def key_html(pairs: list[tuple[str, str]]) -> str:
    """Return a dot of each colour with its name."""
    parts = [
        f'<span style="color: {QColor(color).name()}">●</span>&nbsp;{html.escape(name[:24])}'
        for color, name in pairs[:MOST_LISTED]
    ]
    more = [f"and {len(pairs) - MOST_LISTED} more"] if len(pairs) > MOST_LISTED else []
    return "&nbsp; ".join(parts + more)


def _is_adding(event: Any) -> bool:
    return bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)


def _packed(colors: list[str]) -> Array:
    """Return each colour's four bytes as one number."""
    return np.array([QColor(color).getRgb() for color in colors], np.uint8).view(np.uint32)[:, 0]


def _colors_of(coloring: Coloring) -> Array:
    if (legend := coloring.legend) is not None:
        colors = _packed([NO_VALUE_COLOR, *legend.colors])
        return colors[np.searchsorted([0, *legend.values], coloring.values)]
    rgba = as_bytes(scale_of(coloring).colors(np.nan_to_num(coloring.values)))
    return np.where(coloring.is_blank, _packed([NO_VALUE_COLOR]), rgba.view(np.uint32)[:, 0])


def _dots(
    rows: Floats, columns: Floats, colors: Array, shape: tuple[int, int], radius: float
) -> Array:
    """Return a (y, x, 4) image of discs, later ones on top. Qt would take a second for 100,000."""
    rim = int(radius)
    image = np.zeros((shape[0] + 2 * rim, width := shape[1] + 2 * rim), np.uint32)
    seen = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    corners = rows[seen].astype(int) * width + columns[seen].astype(int)
    down, across = np.nonzero(np.hypot(*np.mgrid[-rim : rim + 1, -rim : rim + 1]) <= radius)
    cells = corners[:, None] + down * width + across
    image.ravel()[cells.ravel()] = colors[seen].repeat(len(down))
    return np.ascontiguousarray(image[rim:-rim, rim:-rim]).view(np.uint8).reshape(*shape, 4)
