"""Plots and other drawn regions, in place of the mask's objects."""

from dataclasses import replace
from functools import partial

from qtpy.QtWidgets import QLineEdit, QWidget

from napari_hsi.gui.canvas import Canvas
from napari_hsi.gui.shapes import selected_shapes
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import attempt, button, form, label, row, stack
from napari_hsi.io.outlines.burning import margin_in_pixels


class RegionTools(QWidget):
    """Takes regions from a file or a Shapes layer, and shrinks them."""

    def __init__(self, state: DockState, canvas: Canvas) -> None:
        super().__init__()
        self.state, self.canvas = state, canvas
        self.from_file = button(state, "From a file…", self._import)
        tip = "Take the rectangles, ellipses and polygons of the selected Shapes layer"
        self.from_shapes = button(state, "From Shapes", self._take_shapes, tip)
        self.remove = button(state, "Remove", lambda: state.sources.set_regions(None))
        self.margin = QLineEdit()
        self.margin.setPlaceholderText("such as 0.3 m or 2 px")
        self.margin.editingFinished.connect(lambda: attempt(state, self._shrink))
        hint = label("Each region gets one spectrum, in place of the mask's objects on this cube.")
        buttons = row(self.from_file, self.from_shapes, self.remove)
        stack(self, hint, buttons, form({"Leave a margin of": self.margin}))

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        regions = self.state.entry and self.state.entry.regions
        self.remove.setEnabled(regions is not None)
        self.margin.setEnabled(regions is not None)
        if not self.margin.hasFocus():
            self.margin.setText(regions.margin if regions and regions.margin != "0" else "")

    def _import(self) -> None:
        self.state.need_cube()
        if path := dialogs.open_file(self, "Polygons, or an image of numbers", dialogs.LABELS):
            self.state.sources.import_regions(path, partial(dialogs.ask_choice, self))

    def _take_shapes(self) -> None:
        drawing = selected_shapes(self.canvas.viewer, self.state.need_cube())
        self.state.sources.take_regions(drawing)

    def _shrink(self) -> None:
        entry, margin = self.state.entry, self.margin.text().strip() or "0"
        if entry is not None and entry.regions is not None and margin != entry.regions.margin:
            margin_in_pixels(margin, self.state.need_cube().cube)
            self.state.sources.set_regions(replace(entry.regions, margin=margin))
