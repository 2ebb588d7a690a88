"""The classes and the ways to label: by hand, by object, by whole cube or from a file."""

from dataclasses import replace
from functools import partial
from typing import Any

from qtpy.QtWidgets import QWidget

from napari_hsi.gui.canvas import Canvas
from napari_hsi.gui.shapes import selected_shapes
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import attempt, button, column, menu_button, row, stack
from napari_hsi.gui.widgets.classes import ClassList
from napari_hsi.io.outlines.on_cubes import drawn_runs

TOOLS = {
    "paint": ("Brush", "Paint the selected class. Hold Space to pan"),
    "polygon": ("Polygon", "Click the corners of an area, and double-click to close it"),
    "fill": ("Fill", "Click inside a painted outline, or on a patch to change its class"),
    "erase": ("Eraser", "Rub out labels"),
    "object": ("Object", "Click an object of the mask to give all of it the selected class"),
}


class Labelling(QWidget):
    """The class list beside the tools that use it."""

    def __init__(self, state: DockState, canvas: Canvas) -> None:
        super().__init__()
        self.state, self.canvas, self.tool = state, canvas, "paint"
        self.classes = ClassList(state, self._take_class, self._drop_class)
        self.tools = {
            tool: button(state, text, partial(self._take, tool), tip)
            for tool, (text, tip) in TOOLS.items()
        }
        self.other = menu_button(
            state,
            "Other labels",
            {
                "Give this whole cube the selected class": lambda: self._whole(
                    self.classes.value()
                ),
                "Take back this cube's class": partial(self._whole, None),
                "Import a label file for this cube…": self._import,
                "Give the selected Shapes layer the selected class": self._label_shapes,
            },
        )
        self.beside = button(state, "", self._import_beside)
        """It comes and goes, so the page puts it where that moves nothing."""
        self.toolbar = column(*self.tools.values())
        tools: Any = self.toolbar.layout()
        tools.addStretch()
        edits = row(self.classes.add, self.classes.more, self.other, stretch=self.classes.add)
        stack(self, edits, row(self.classes, self.toolbar, stretch=self.classes))
        for made in self.tools.values():
            made.setCheckable(True)
        state.clicked.connect(self._click)
        canvas.tool_changed.connect(self._mark_tool)

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        state, files = self.state, self.state.sources.label_files.value or []
        painting = state.project.label_column is None
        self.classes.refresh()
        for part in (self.toolbar, self.other, self.classes.add):
            part.setVisible(painting)
        self.beside.setVisible(painting and bool(files))
        self.beside.setText(f"Import the labels found beside {len(files):,} of the cubes")

    def _take_class(self) -> None:
        if self.state.project.label_column is None and self.state.opened is not None:
            self._take(self.tool if self.tool in ("object", "polygon", "fill") else "paint")

    def _drop_class(self) -> None:
        """napari's own brush would else paint the deleted class back into being."""
        self.canvas.put_down_brush()
        if (layer := self.canvas.layers.get("paint")) is not None:
            layer.selected_label = self.classes.value() if self.state.project.legend.values else 0

    def _take(self, tool: str) -> None:
        try:
            if tool == "object":
                self.state.masking.numbers()
            self.canvas.use_brush(self.classes.value(), "pan_zoom" if tool == "object" else tool)
            self.tool = tool
        finally:
            self._mark_tool(self.canvas.tool)

    def _mark_tool(self, mode: str) -> None:
        if mode != "pan_zoom" or self.tool != "object":
            self.tool = mode
        for tool, made in self.tools.items():
            made.setChecked(tool == self.tool)

    def _click(self, y: int, x: int) -> None:
        if self.tool == "object" and self.isVisible():
            attempt(self.state, partial(self._label_object, y, x))

    def _label_object(self, y: int, x: int) -> None:
        numbers = self.state.masking.numbers()
        if numbers[y, x]:
            self.canvas.fill(numbers == numbers[y, x], self.classes.value())

    def _whole(self, value: int | None) -> None:
        project = self.state.latest()
        if (entry := project.entry(self.state.need_cube().entry.id)) is not None:
            self.state.update(project.with_entries([replace(entry, whole_class=value)]))

    def _import(self) -> None:
        entry = self.state.need_cube().entry
        if path := dialogs.open_file(self, "A label image, a mask or polygons", dialogs.LABELS):
            self.state.sources.import_labels([(entry, path)], partial(dialogs.ask_choice, self))

    def _label_shapes(self) -> None:
        opened = self.state.need_cube()
        runs = drawn_runs(selected_shapes(self.canvas.viewer, opened), opened.cube, 0)
        inside = runs.with_values(runs.value + 1).paint(opened.shape, bool)
        self.canvas.fill(inside, self.classes.value())

    def _import_beside(self) -> None:
        files = self.state.sources.label_files.value or []
        self.state.sources.import_labels(files, partial(dialogs.ask_choice, self))
