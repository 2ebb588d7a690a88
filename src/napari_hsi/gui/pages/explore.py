"""The Explore page: a score plot that is linked to the image, before anything is labelled."""

import math
from functools import partial
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QSlider, QWidget

from napari_hsi.core.typing import Floats
from napari_hsi.core.wording import counted
from napari_hsi.gui.pages.page import Page
from napari_hsi.gui.state import keeping
from napari_hsi.gui.state.exploring import DENSITY, Scores
from napari_hsi.gui.state.selections import Lassoed, Likeness
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import (
    Choice,
    attempt,
    column,
    form,
    ignore_wheel,
    label,
    menu_button,
    row,
    tell,
)
from napari_hsi.gui.widgets.color_bar import ColorBar
from napari_hsi.gui.widgets.loadings import Loadings
from napari_hsi.gui.widgets.score_plot import ScorePlot, key_of, scale_of
from napari_hsi.project.points import PAINTED
from napari_hsi.regions.similarity import LEAST_LIMIT

UNITS = {"pixel": "Pixels", "object": "Objects"}
METHODS = {"pca": "Principal components (PCA)", "mnf": "Minimum noise fraction (MNF)"}
PREPARATIONS = {
    "none": "As they are",
    "snv": "Shade removed (SNV)",
    "derivative": "First derivative",
}
MEASURES = {"angle": "by shape", "euclidean": "by brightness too"}
COLUMNS = {DENSITY: "density", PAINTED: "class", "area": "area (pixels)", "area_mm2": "area (mm²)"}
NOTCHES = 30
"""Of the slider, from one limit to its double."""


class ExplorePage(Page):
    """Lasso points, click a pixel or draw a region; then make a class or a mask of it."""

    title = "Explore"
    roles = frozenset({"check", "paint", "selection"})

    def build(self) -> None:
        state, exploring, selecting = self.state, self.state.exploring, self.state.selecting
        self.unit = Choice(UNITS, lambda unit: exploring.choose(unit=unit))
        self.scope = Choice({}, lambda everything: exploring.choose(everything=everything))
        self.within = QCheckBox("in the mask")
        self.within.clicked.connect(lambda on: exploring.choose(within_mask=on))
        self.across, self.up = (Choice({}, partial(exploring.set_axis, side)) for side in (0, 1))
        self.across.setToolTip("The component across")
        self.up.setToolTip("The component up")
        self.color = Choice({}, exploring.color_by)
        for box in (self.unit, self.scope, self.across, self.up, self.color):
            box.setMinimumContentsLength(2)
            box.setMinimumWidth(94 if box is self.unit else 82)
        self.plot = ScorePlot(self.canvas.viewer, self._lassoed)
        self.key, self.bar = label(), ColorBar()
        self.key.setTextFormat(Qt.TextFormat.RichText)
        self.again = self.button("Try again", exploring.try_again)
        self.add(row(self.unit, self.scope, self.within, stretch=self.scope))
        colors = form({"Colour": self.color})
        self.add(row(self.across, self.up, colors, stretch=colors))
        self.add(self.again, self.plot, self.key, self.bar, self._likeness(), self._tools())
        self.details = self.section("Method, loadings and variance", self._details)
        self.set_main("Make a class…", self._make_class)
        self.watch(exploring.points.changed, exploring.scores.changed, selecting.lit.changed)
        self.watch(state.masking.found.changed)
        state.clicked.connect(self._click)

    def open(self) -> None:
        self.state.exploring.set_open(True)
        super().open()

    def leave(self) -> None:
        super().leave()
        self.state.exploring.set_open(False)
        self.state.selecting.clear()

    def refresh(self) -> None:
        state, exploring, selecting = self.state, self.state.exploring, self.state.selecting
        options, is_table, selection = (
            exploring.options,
            state.table is not None,
            selecting.selection,
        )
        kind = "table" if is_table else "cube"
        self.unit.offer({"row": "Rows"} if is_table else UNITS)
        self.unit.select("row" if is_table else options.unit)
        self.unit.setEnabled(not is_table)
        self.scope.offer({False: f"of this {kind}", True: f"of all {kind}s"})
        self.scope.select(options.everything)
        has_mask = state.project.recipe.mask is not None or bool(
            state.entry and state.entry.regions
        )
        self.within.setVisible(not is_table)
        self.within.setEnabled(has_mask and options.unit == "pixel")
        self.within.setChecked(has_mask and (options.within_mask or options.unit == "object"))
        self.again.setVisible(exploring.points.problem.endswith("cancelled."))
        shown = exploring.shown
        self.plot.show_scores(shown, selecting.chosen, selecting.outlines)
        if shown is not None:
            self._show_choices(shown)
        self._show_likeness()
        self.canvas.layers.show("check", selecting.veil())
        self.draw.setEnabled(state.opened is not None)
        self.clear.setEnabled(selection is not None or self.canvas.regions.has_own)
        self.main.setEnabled(selecting.is_ready)
        of_pixels = not isinstance(selection, Lassoed) or selection.points.unit == "pixel"
        self.masks.setEnabled(selecting.is_ready and of_pixels)
        if self.details.is_unfolded:
            self.method.select("pca" if is_table else options.method)
            self.method.setEnabled(not is_table)
            self.preparation.select(options.preparation)
            self.loadings.show_scores(shown)
        self.note.setText(self._status(shown))

    def _status(self, shown: Scores | None) -> str:
        state, exploring = self.state, self.state.exploring
        if state.current is None:
            return "Add a scan or a table on the Data page first."
        if summary := state.selecting.summary:
            return summary
        if shown is None:
            return exploring.points.problem or exploring.scores.problem or "Fitting components…"
        points = shown.points
        if points.unit == "pixel":
            return "Drag around some points, or click the image."
        return f"{counted(len(points), points.unit)}. Drag around some, or click one."

    def _show_choices(self, shown: Scores) -> None:
        names = dict(enumerate(shown.points.fitted.components.names, start=1))
        for box, number in zip((self.across, self.up), shown.axes, strict=True):
            box.offer(names)
            box.select(number)
        columns = [DENSITY, *shown.points.columns(self.state.project)]
        self.color.offer({name: COLUMNS.get(name, name) or "" for name in columns})
        self.color.select(shown.column)
        tell(self.key, key_of(shown.coloring))
        are_values = shown.column is not DENSITY and shown.coloring.legend is None
        self.bar.show_scale(scale_of(shown.coloring) if are_values else None)

    def _show_likeness(self) -> None:
        selecting, lit = self.state.selecting, self.state.selecting.lit
        self.likeness.setVisible(isinstance(selecting.selection, Likeness))
        self.touching.setChecked(selecting.touching)
        if lit.is_current and lit.value and lit.value.limit and not self.limit.isSliderDown():
            self.limit.blockSignals(True)
            self.limit.setValue(round(NOTCHES * math.log2(lit.value.limit / LEAST_LIMIT)))
            self.limit.blockSignals(False)

    def _likeness(self) -> QWidget:
        selecting = self.state.selecting
        self.limit = QSlider(Qt.Orientation.Horizontal)
        self.limit.setRange(0, 10 * NOTCHES)
        self.limit.setToolTip("To the right, pixels that are less alike are taken in too")
        self.limit.valueChanged.connect(
            lambda notch: selecting.set_limit(LEAST_LIMIT * 2 ** (notch / NOTCHES))
        )
        ignore_wheel(self.limit)
        self.measure = Choice(MEASURES, selecting.set_measure)
        self.touching = QCheckBox("only where they touch")
        self.touching.clicked.connect(selecting.set_touching)
        choices = row(self.measure, self.touching, stretch=self.measure)
        self.likeness = column(form({"Similar pixels": self.limit}), choices)
        return self.likeness

    def _tools(self) -> QWidget:
        state = self.state
        self.draw = self.button("Draw a region", self.canvas.regions.draw, "Drag on the image")
        self.clear = self.button("Clear", self._clear, "Drop the selection and the drawn regions")
        self.masks = menu_button(
            state,
            "Use as mask",
            {
                "Keep only the selection": partial(keeping.make_mask, state, keep=True),
                "Leave the selection out": partial(keeping.make_mask, state, keep=False),
            },
        )
        return row(self.draw, self.clear, self.masks)

    def _details(self) -> QWidget:
        choose = self.state.exploring.choose
        self.method = Choice(METHODS, lambda method: choose(method=method))
        self.preparation = Choice(PREPARATIONS, lambda name: choose(preparation=name))
        self.loadings = Loadings(self.canvas.viewer)
        return column(form({"Method": self.method, "Spectra": self.preparation}), self.loadings)

    def _lassoed(self, outline: Floats | None, add: bool) -> None:
        self.state.say("")
        if outline is not None:
            self.state.selecting.lasso(outline, add=add)
        elif not add:
            self.state.selecting.clear()

    def _click(self, y: int, x: int) -> None:
        if self.is_open and not self.canvas.is_tool_in_hand:
            attempt(self.state, partial(self.state.selecting.find_similar, y, x))

    def _clear(self) -> None:
        self.canvas.regions.remove_own()
        self.state.selecting.clear()

    def _make_class(self) -> None:
        keeping.need_selection(self.state)
        question = "Name a new class, or one to add the selection to:"
        if name := dialogs.ask_text(self, "Make a class", question):
            keeping.make_class(self.state, name, self._fill, partial(dialogs.confirm, self))

    def _fill(self, where: Any, value: int) -> None:
        self.canvas.fill(where, value)
        self.canvas.viewer.layers.selection.active = self.canvas.layers.get("paint")  # for Ctrl+Z
