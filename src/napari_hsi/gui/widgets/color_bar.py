"""A colour bar with a name, a unit and round numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QLinearGradient, QPainter
from qtpy.QtWidgets import QWidget

from napari_hsi.core.typing import Array

STOPS = 32
_MARGIN, _BAR_HEIGHT, _TICK_LENGTH = 8, 10, 3


@dataclass(frozen=True)
class ColorScale:
    """What colours mean."""

    title: str
    """The quantity, with its unit in brackets."""
    limits: tuple[float, float]
    colormap: Any
    """One of napari's."""
    gamma: float = 1.0

    def colors(self, values: Array) -> Array:
        """Return the RGBA of each value, from 0 to 1."""
        low, high = self.limits
        return self.colormap.map(np.clip((values - low) / (high - low), 0, 1) ** self.gamma)


class ColorBar(QWidget):
    """Shows a ``ColorScale`` in the theme's ink or, ``on_picture``, in white on a dark plate."""

    def __init__(self, parent: QWidget | None = None, *, on_picture: bool = False) -> None:
        super().__init__(parent)
        self.scale: ColorScale | None = None
        self._on_picture = on_picture
        self.setFixedHeight(2 * self.fontMetrics().height() + _BAR_HEIGHT + _TICK_LENGTH + 8)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def show_scale(self, scale: ColorScale | None) -> None:
        """Draw a scale, or hide."""
        self.scale = scale
        self.setVisible(scale is not None)
        self.update()

    def paintEvent(self, event: Any) -> None:
        if (scale := self.scale) is None:
            return
        painter, metrics = QPainter(self), self.fontMetrics()
        if self._on_picture:
            painter.fillRect(self.rect(), QColor(0, 0, 0, 190))
            painter.setPen(QColor("white"))
        line, width = metrics.height(), self.width() - 2 * _MARGIN
        title = metrics.elidedText(scale.title, Qt.TextElideMode.ElideMiddle, width)
        painter.drawText(_MARGIN, 2 + metrics.ascent(), title)
        bar = QRectF(_MARGIN, line + 4, width, _BAR_HEIGHT)
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        for stop, color in enumerate(scale.colors(np.linspace(*scale.limits, STOPS + 1))):
            gradient.setColorAt(stop / STOPS, QColor.fromRgbF(*color.tolist()))
        painter.fillRect(bar, gradient)
        (low, high), top, free = scale.limits, int(bar.bottom()), 0
        for value, text in ticks(low, high).items():
            x = round(_MARGIN + (value - low) / (high - low) * (width - 1))
            painter.drawLine(x, top, x, top + _TICK_LENGTH)
            length = metrics.horizontalAdvance(text)
            if (left := min(max(x - length // 2, 2), self.width() - length - 2)) >= free:
                painter.drawText(left, top + _TICK_LENGTH + 1 + metrics.ascent(), text)
                free = left + length + 6


def ticks(low: float, high: float) -> dict[float, str]:
    """Return a few round values between two limits, each as it is written."""
    rough = (high - low) / 5
    power = 10 ** np.floor(np.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    values = np.arange(np.ceil(low / step - 1e-6), np.floor(high / step + 1e-6) + 1) * step
    return {value: f"{value:z.7g}" for value in values.tolist()}
