"""A colour bar on the canvas for each of our layers of values that is in view."""

from typing import Any

from napari_hsi.gui.napari_internals import canvas_widget
from napari_hsi.gui.placement import KEY, Origin
from napari_hsi.gui.widgets.color_bar import ColorBar, ColorScale

WIDTH, MARGIN, MOST_SHOWN = 220, 6, 3


class ColorBars:
    """The bars follow each layer's own colour map and contrast, which the user may change."""

    def __init__(self, viewer: Any) -> None:
        self._viewer, self._canvas = viewer, canvas_widget(viewer)
        self.bars: list[ColorBar] = []
        self._drawn: object = None

    def follow(self) -> None:
        """Bring the bars in line with the layers. Call this often."""
        if (canvas := self._canvas) is None:
            return
        layers = [layer for layer in self._viewer.layers if _title(layer)][-MOST_SHOWN:]
        looks = [(_title(o), tuple(o.contrast_limits), o.colormap.name, o.gamma) for o in layers]
        if (drawn := (looks, canvas.size())) == self._drawn:
            return
        self._drawn = drawn
        while len(self.bars) < len(layers):
            self.bars.append(ColorBar(canvas, on_picture=True))
        for bar in self.bars[len(layers) :]:
            bar.show_scale(None)
        for number, (bar, layer) in enumerate(zip(self.bars, layers, strict=False), start=1):
            low, high = layer.contrast_limits
            bar.show_scale(ColorScale(_title(layer), (low, high), layer.colormap, layer.gamma))
            top = canvas.height() - number * (bar.height() + MARGIN)
            bar.setGeometry(canvas.width() - WIDTH - MARGIN, top, WIDTH, bar.height())


def _title(layer: Any) -> str:
    origin = layer.metadata.get(KEY)
    return origin.title if isinstance(origin, Origin) and layer.visible else ""
