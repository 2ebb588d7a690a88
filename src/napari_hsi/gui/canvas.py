"""The link between the state and napari's canvas: layers, the mouse, the brush and rectangles."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from psygnal import Signal

from napari_hsi.core.cube import image_like
from napari_hsi.core.errors import DataError
from napari_hsi.gui.color_bars import ColorBars
from napari_hsi.gui.layers import Layers
from napari_hsi.gui.marker import Marker
from napari_hsi.gui.napari_internals import canvas_size, restore_strokes, strokes_of
from napari_hsi.gui.numbers import Numbers
from napari_hsi.gui.pins import Pins
from napari_hsi.gui.placement import KEY, Origin, warm_up_labels
from napari_hsi.gui.regions import DrawnShapes
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.state.overlays import EVERYTHING, Overlay, Region
from napari_hsi.gui.state.project_state import Opened, Spot
from napari_hsi.gui.table_notice import TableNotice
from napari_hsi.project.entries import Window
from napari_hsi.spectra.composites import contrast_limits

CLICK_PIXELS = 4
"""A press that moves further than this on the screen is a drag."""
UNDONE_CUBES = 20
"""So many of the latest cubes keep their undo history."""


class Canvas:
    """Draws the state, and hands the user's strokes and clicks back to it."""

    tool_changed = Signal(str)

    def __init__(self, viewer: Any, state: DockState) -> None:
        self.viewer, self.state, self.layers = viewer, state, Layers(viewer)
        self.marker, self.numbers = Marker(viewer), Numbers(viewer)
        self.color_bars, self.notice = ColorBars(viewer), TableNotice(viewer, state, self.layers)
        self.pins, self.regions = Pins(viewer, state), DrawnShapes(viewer, state)
        self._painting: Opened | None = None
        self._paint: Overlay | None = None
        self._handed_in: Any = None
        self._touched = False
        self._strokes: dict[str, tuple[object, Any]] = {}
        """The undo history of cubes that were in view, with the state of their paint then."""
        self._rectangles: Any = None
        self._framed: Any = None
        self._mapped: Any = None
        state.changed.connect(self._draw_paint)
        state.changed.connect(self._draw_map)
        state.started.connect(self._start)
        state.about_to_change.connect(self.hand_in_strokes)
        state.look_at.connect(self._look_at)
        state.arrived.connect(self._show_spot)
        state.picture.overlay.changed.connect(self._draw_picture)
        state.masking.found.changed.connect(self._draw_mask)
        state.learning.prediction.changed.connect(self._draw_map)
        state.selecting.lit.changed.connect(self._draw_selection)
        state.exploring.scores.changed.connect(self._prepare_selection)
        viewer.mouse_move_callbacks.append(self._on_move)
        viewer.mouse_drag_callbacks.append(self._on_press)
        viewer.layers.events.inserted.connect(self._watch)

    @property
    def tool(self) -> str:
        """napari's name for what the mouse does on the paint layer."""
        return str(getattr(self.layers.get("paint"), "mode", "pan_zoom"))

    @property
    def is_tool_in_hand(self) -> bool:
        """Whether a click on the canvas draws or edits something."""
        return str(getattr(self.viewer.layers.selection.active, "mode", "pan_zoom")) != "pan_zoom"

    def follow(self) -> None:
        """Bring what lies on the picture in line with the state and the view. Call this often."""
        self._draw_numbers()
        for part in (self.color_bars, self.notice, self.pins, self.regions):
            part.follow()

    def hand_in_strokes(self, *, always: bool = True) -> None:
        """Give the project what has been painted since last time."""
        if self._painting is None or self._paint is None or not (always or self._touched):
            return
        self._touched = False
        layer = self.layers.get("paint")
        if layer is not None and layer.data.shape == self._painting.shape:
            self._paint.pixels[...] = layer.data  # the same array, unless a script replaced it
        if not np.array_equal(self._paint.pixels, self._handed_in):
            self._handed_in = self._paint.pixels.copy()
            self.state.in_view = self._in_view()
            self.state.paint(self._painting.entry.id, self._handed_in)

    def _draw_numbers(self) -> None:
        """Write numbers on the objects: beside the mask always, elsewhere with their lab values."""
        captions = self.state.masking.captions
        beside_mask = not self.layers.roles.isdisjoint({"mask", "objects"})
        if "map" in self.layers.roles and self.state.learning.maps_pixels:
            captions = None  # they would cover a chemical map
        self.numbers.show(captions if captions and (beside_mask or captions.values) else None)
        self.layers.captions = self.numbers.layer

    def use_brush(self, value: int, mode: str = "paint") -> None:
        """Select the paint layer, with a class and one of napari's tools."""
        opened, layer = self.state.need_cube(), self._need_paint()
        self.viewer.layers.selection.active = layer
        layer.visible, layer.selected_label, layer.mode = True, value, mode
        if layer.brush_size == 10:
            layer.brush_size = int(np.clip(min(opened.shape) // 40, 2, 10))

    def put_down_brush(self) -> None:
        """Let the mouse pan and zoom."""
        for layer in (self.layers.get("paint"), self._rectangles):
            if layer is not None:
                layer.mode = "pan_zoom"
        self.regions.put_down()

    def show_labels(self, shown: bool) -> None:
        """Show the paint, or hide it and put down the brush, since it covers the map."""
        if not shown:
            self.put_down_brush()
        self.layers.focus(self.layers.roles - {"paint"} | ({"paint"} if shown else set()))
        self.layers.select_top()
        self.tool_changed.emit(self.tool)

    def fill(self, where: Any, value: int) -> None:
        """Paint the pixels of a (y, x) mask, as one stroke that can be undone."""
        self._need_paint().data_setitem(np.nonzero(where), value)
        self.hand_in_strokes()

    def show_stack(self) -> None:
        """Add the cube as a lazy stack of bands. The layer is the user's from then on."""
        opened = self.state.need_cube()
        middle = opened.axis.good_bands[len(opened.axis.good_bands) // 2]
        self.viewer.add_image(
            opened.cube.data,
            name=f"{opened.entry.name} bands",
            rgb=False,
            cache=False,
            scale=(1, *opened.scale),
            contrast_limits=contrast_limits(opened.cube, [middle])[0].tolist(),
            metadata={KEY: Origin(opened.cube)},
        )

    def draw_rectangles(self) -> None:
        """Let the user drag rectangles on the canvas."""
        opened = self.state.need_cube()
        if self._rectangles is None or self._rectangles not in self.viewer.layers:
            self._rectangles = self.viewer.add_shapes(
                ndim=2, name="rectangles", face_color="transparent", edge_color="yellow"
            )
        self._rectangles.scale, self._rectangles.visible = opened.scale, True
        self._rectangles.current_edge_width = max(min(opened.shape) / 150, 1)
        self.viewer.layers.selection.active = self._rectangles
        self._rectangles.mode = "add_rectangle"

    def take_rectangles(self) -> list[Window]:
        """Return the rectangles that were drawn, cut to the cube, and clear them."""
        size, layer = self.state.need_cube().shape, self._rectangles
        windows = []
        for corners in layer.data if layer is not None and layer in self.viewer.layers else []:
            low, high = (np.rint(f(corners, axis=0) + 0.5).clip(0, size) for f in (np.min, np.max))
            if (high > low).all():
                windows.append(((int(low[0]), int(high[0])), (int(low[1]), int(high[1]))))
        if not windows:
            raise DataError("Press Draw and drag a rectangle on the picture first.")
        self.viewer.layers.remove(layer)
        return windows

    def _start(self) -> None:
        """Leave nothing of the project before. A picture that will be replaced stays until then."""
        self.layers.clear({"image"} if self.state.project.entries else set())
        for layer in (self.marker.layer, self.numbers.layer, self._rectangles):
            self.layers.retire(layer)
        self.marker.layer = self.numbers.layer = self._rectangles = self._painting = None
        self.regions.remove_own()
        self._strokes.clear()
        self._framed = self._framed and ()

    def _put_strokes_by(self) -> None:
        if (opened := self._painting) and (layer := self.layers.get("paint")) is not None:
            self._strokes[opened.entry.id] = self._stamp_of(opened), strokes_of(layer)
            if len(self._strokes) > UNDONE_CUBES:
                del self._strokes[next(iter(self._strokes))]

    def _take_strokes_back(self, opened: Opened) -> None:
        stamp, strokes = self._strokes.pop(opened.entry.id, (None, None))
        if stamp == self._stamp_of(opened) and (layer := self.layers.get("paint")) is not None:
            restore_strokes(layer, strokes)

    def _stamp_of(self, opened: Opened) -> object:
        paint = self.state.project.paint.get(opened.entry.id)
        return opened.shape, paint and paint.stamp

    def _need_paint(self) -> Any:
        self.show_labels(True)
        return self.layers.get("paint")

    def _watch(self, event: Any) -> None:
        if event.value is self.layers.get("paint"):
            # Undo and redo send no paint event, but they do redraw.
            for signal in (event.value.events.paint, event.value.events.set_data):
                signal.connect(self._touch)
            event.value.events.mode.connect(lambda _: self.tool_changed.emit(self.tool))

    def _touch(self, event: Any) -> None:
        self._touched = True

    def _draw_picture(self) -> None:
        overlay, opened = self.state.picture.overlay.value, self.state.opened
        if overlay is None and opened is not None and self.state.tasks.is_busy("picture"):
            # Blanking the picture for the moment between two cubes would make it flash.
            return
        self.layers.show("image", overlay)
        if opened and overlay and self._framed != (opened.shape, opened.scale):
            if self._framed is None:
                self.state.tasks.run("warm up labels", lambda _: warm_up_labels())
            self._framed = opened.shape, opened.scale
            self.viewer.reset_view()

    def _draw_mask(self) -> None:
        found = self.state.masking.found.value
        self.layers.show("mask", found.mask if found else None)
        self.layers.show("objects", found.objects if found else None)

    def _prepare_selection(self) -> None:
        """napari is slow to add a layer, and the first lasso should not wait for that."""
        opened, shown = self.state.opened, self.state.exploring.shown
        if opened and shown and self.layers.get("selection") is None:
            nothing = image_like(opened.cube, np.zeros(opened.shape, bool), "selection")
            self.layers.show("selection", Overlay.of("selection", nothing))
            self._draw_selection()

    def _draw_selection(self) -> None:
        lit = self.state.selecting.lit.value
        self.layers.show("selection", lit.overlay if lit else None)

    def _draw_map(self) -> None:
        learning = self.state.learning
        shown, name = learning.prediction.value, learning.caption
        if (shown, name) != self._mapped:
            self._mapped = shown, name
            self.layers.show("map", replace(shown.overlay, name=name) if shown else None)

    def _draw_paint(self) -> None:
        opened, labels, legend = self.state.opened, self.state.labels, self.state.project.legend
        if is_another := opened is not self._painting:
            self.marker.hide()
            self._put_strokes_by()
        if opened is None or labels is None:
            self._painting = self._paint = None
        elif self._paint is None or opened is not self._painting or self._differs(labels):
            source = legend.attach(image_like(opened.cube, labels, "labels"))
            self._painting, self._paint = opened, Overlay.of("labels", source, labels.copy())
        elif self._paint.legend != legend:
            self._paint = Overlay.of(
                "labels", legend.attach(self._paint.source), self._paint.pixels
            )
        self._handed_in = labels
        self.layers.show("paint", self._paint)
        if is_another and opened is not None:
            self._take_strokes_back(opened)

    def _differs(self, labels: Any) -> bool:
        return labels is not self._handed_in and not np.array_equal(labels, self._handed_in)

    def _pixel_at(self, position: Any) -> tuple[int, int] | None:
        if (opened := self.state.opened) is None or len(position) < 2:
            return None
        y, x = np.floor(np.divide(position[-2:], opened.scale) + 0.5).astype(int).tolist()
        return (y, x) if 0 <= y < opened.shape[0] and 0 <= x < opened.shape[1] else None

    def _in_view(self) -> Region:
        if (opened := self.state.opened) is None:
            return EVERYTHING
        camera = self.viewer.scene.camera
        half = np.divide(canvas_size(self.viewer), 2 * camera.zoom)
        edges = (camera.center[-2:] + np.array([-half, half])) / opened.scale + [[0], [1.5]]
        (top, left), (bottom, right) = edges.clip(0, opened.shape).astype(int).tolist()
        return slice(top, bottom), slice(left, right)

    def _look_at(self, y: float, x: float) -> None:
        if (opened := self.state.opened) is not None:
            self.viewer.scene.camera.center = (0, y * opened.scale[0], x * opened.scale[1])

    def _show_spot(self, spot: Spot) -> None:
        opened = self.state.need_cube()
        self._framed = opened.shape, opened.scale  # or the picture, arriving later, would zoom out
        self.marker.show(opened, spot)

    def _on_move(self, viewer: Any, event: Any) -> None:
        self.state.curves.hover(*self._pixel_at(event.position) or (-1, -1))

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        start, pixel = np.array(event.pos), self._pixel_at(event.position)
        pinning, furthest = "Shift" in event.modifiers, 0.0
        yield
        while event.type == "mouse_move":
            furthest = max(furthest, float(np.abs(event.pos - start).max()))
            yield
        if pixel is None or furthest > CLICK_PIXELS or self.state.opened is None:
            return
        if pinning:
            self.state.curves.pin(*pixel)
        else:
            self.state.in_view = self._in_view()
            self.state.clicked.emit(*pixel)
