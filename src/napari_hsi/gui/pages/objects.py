"""The Objects page: tell the sample from background, and list the objects that result."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyqtgraph as pg
from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QCheckBox, QLineEdit, QListWidget, QListWidgetItem, QWidget

from napari_hsi.core.typing import Array
from napari_hsi.gui.pages.page import Page
from napari_hsi.gui.state.overlays import PINK
from napari_hsi.gui.widgets.basics import (
    ACCENT,
    Choice,
    attempt,
    column,
    form,
    label,
    row,
    untinted_icon,
)
from napari_hsi.gui.widgets.forms import RecipeForm
from napari_hsi.gui.widgets.plot import Plot
from napari_hsi.gui.widgets.regions import RegionTools
from napari_hsi.gui.widgets.table import TableView
from napari_hsi.recipes.units import order_of
from napari_hsi.regions.objects import WholeImage

THUMBNAIL_COLUMNS = 3
"""So many pictures of masks lie side by side in the narrowest dock."""
ORDERS = {"rows": "along the rows", "columns": "down the columns", "scan": "by their top edges"}


class ObjectsPage(Page):
    """The recipe's mask and clean-up."""

    title = "Objects"
    roles = frozenset({"mask"})

    def build(self) -> None:
        state, masking = self.state, self.state.masking
        self._listed: Any = None
        self._indices: tuple[str, ...] | None = None
        self.thumbnails = QListWidget()
        self.thumbnails.setViewMode(QListWidget.ViewMode.IconMode)
        self.thumbnails.setMovement(QListWidget.Movement.Static)
        self.thumbnails.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.thumbnails.setIconSize(QSize(92, 64))
        self.thumbnails.setGridSize(QSize(102, 88))
        self.thumbnails.setStyleSheet("font-size: 8pt")
        self.thumbnails.itemClicked.connect(lambda: attempt(state, self._use_thumbnail))
        self.method = RecipeForm(self.state, ["mask"], state.edit_recipe)
        self.compare = self.button("Compare mask methods", masking.compare)
        self.add(self.method, self._histogram(), self.compare, self.thumbnails)
        self.order = Choice(ORDERS, masking.set_order)
        self.order.setToolTip("Lab values that are already read stay on their objects")
        self.numbering = form({"Number": self.order})
        self.add(self.numbering)
        self.cleaning = self.section("Clean-up", self._cleanup)
        self.examples = self.section("Learn the mask from painted examples", self._examples)
        self.drawn = self.section("Plots and other drawn regions", self._regions)
        self.listing = self.section("Table of objects and their traits", self._listing)
        self.set_main("Find the sample", lambda: state.edit_recipe(mask="auto"))
        self.watch(masking.found.changed, masking.histogram.changed, masking.candidates.changed)
        self.watch(masking.selected_changed, state.measuring.measured.changed)
        state.clicked.connect(self._click)

    def refresh(self) -> None:
        state, masking, recipe = self.state, self.state.masking, self.state.project.recipe
        self.main.setEnabled(state.opened is not None)
        self.compare.setEnabled(state.opened is not None)
        self.note.setText(self._status())
        self.method.show_value(recipe)
        self.order.select(order_of(recipe))
        self.numbering.setVisible(
            recipe.mask is not None
            and not isinstance(recipe.unit, WholeImage)
            and not (state.entry and state.entry.regions)
        )
        self._show_thumbnails()
        self._show_histogram()
        if self.cleaning.is_unfolded:
            self.cleanup.show_value(recipe)
        if self.examples.is_unfolded:
            self.background.offer({None: "not painted"} | state.project.legend.name_of)
        if self.drawn.is_unfolded:
            self.regions.refresh()
        state.measuring.show(self.listing.is_unfolded)
        if self.listing.is_unfolded:
            if state.measuring.indices != self._indices:  # a reopened project's run has its own
                self._indices = state.measuring.indices
                self.indices.setText("; ".join(self._indices or ()))
            self.with_model.setVisible(state.project.model is not None)
            self.with_model.setChecked(state.measuring.with_model)
            self.table.show_frame(state.measuring.table)
            shown = self.table.rows.frame.get("object", ())
            self.table.select(int(pd.Index(shown).get_indexer([masking.selected])[0]))

    def leave(self) -> None:
        super().leave()
        self.state.measuring.show(False)

    def _status(self) -> str:
        masking = self.state.masking
        if self.state.opened is None:
            return "Add a cube on the Data page first."
        measured = self.state.measuring.measured
        if problem := masking.found.problem or masking.candidates.problem or measured.problem:
            return problem
        if self.state.project.recipe.mask is None and self.state.opened.entry.regions is None:
            if masking.candidates.value:
                return "Click the picture in which the samples, and only they, are pink."
            return "A mask tells the sample from the background. Press Find the sample."
        found = masking.found.value
        if found is None or not masking.found.is_current:
            return "Masking…"
        return f"{found.note} {masking.captions.note if masking.captions else ''}".strip()

    def _histogram(self) -> QWidget:
        self.plot = Plot(self.canvas.viewer)
        self.plot.fix(95)
        self.plot.hideAxis("left")
        self.plot.setToolTip("Drag the line to set the threshold")
        self.bars = self.plot.plot(stepMode="center", fillLevel=0, brush=ACCENT, pen=None)
        self.threshold = pg.InfiniteLine(movable=True, pen=pg.mkPen(PINK, width=3))
        self.threshold.sigDragged.connect(lambda at: self.state.masking.set_threshold(at.value()))
        self.plot.addItem(self.threshold, ignoreBounds=True)
        return self.plot

    def _cleanup(self) -> QWidget:
        self.cleanup = RecipeForm(self.state, ["cleanup"], self.state.edit_recipe)
        return self.cleanup

    def _examples(self) -> QWidget:
        self.background = Choice({}, lambda value: None)
        self.lvq = self.button("Nearest example", partial(self._learn, "lvq"), "Needs a background")
        self.angle = self.button("Spectral angle", partial(self._learn, "spectral-angle"))
        hint = label("Paint on the Train page. Every class but the background is the sample.")
        return column(hint, form({"Background": self.background}), row(self.lvq, self.angle))

    def _regions(self) -> QWidget:
        self.regions = RegionTools(self.state, self.canvas)
        return self.regions

    def _listing(self) -> QWidget:
        self.table = TableView(self._go_to)
        self.apart = QCheckBox("A colour for each object")
        self.apart.toggled.connect(
            lambda on: self.canvas.layers.focus({"objects" if on else "mask"})
        )
        measuring, self.indices = self.state.measuring, QLineEdit()
        self.indices.setPlaceholderText("NDVI")
        self.indices.setToolTip("Such as NDVI, PRI. Put a semicolon between formulas.")
        self.indices.editingFinished.connect(
            lambda: attempt(self.state, partial(measuring.set_indices, self.indices.text()))
        )
        self.with_model = QCheckBox("With the model’s results")
        self.with_model.toggled.connect(measuring.use_model)
        return column(form({"Indices": self.indices}), self.table, self.with_model, self.apart)

    def _show_thumbnails(self) -> None:
        candidates = self.state.masking.candidates.value
        self.thumbnails.setVisible(bool(candidates))
        if candidates is not self._listed:
            self._listed = candidates
            self.thumbnails.clear()
            rows = math.ceil(len(candidates or []) / THUMBNAIL_COLUMNS)
            self.thumbnails.setFixedHeight(rows * self.thumbnails.gridSize().height() + 10)
            for candidate in candidates or []:
                self.thumbnails.addItem(QListWidgetItem(_icon(candidate.picture), candidate.name))

    def _show_histogram(self) -> None:
        histogram = self.state.masking.histogram
        self.plot.setVisible(histogram.value is not None)
        if histogram.value is not None and histogram.is_current and not self.threshold.moving:
            # The root keeps a small plant visible beside its large background.
            self.bars.setData(histogram.value.edges, np.sqrt(histogram.value.counts))
            self.threshold.setValue(histogram.value.level)
            # A threshold beyond all values must stay in reach of the mouse.
            span = [*histogram.value.edges[[0, -1]], histogram.value.level]
            self.plot.setXRange(min(span), max(span), padding=0.04)

    def _use_thumbnail(self) -> None:
        self.state.edit_recipe(mask=self._listed[self.thumbnails.currentRow()].mask)

    def _learn(self, method: str) -> None:
        self.state.masking.learn(method, self.background.value)

    def _click(self, y: int, x: int) -> None:
        found = self.state.masking.found.value
        if self.is_open and found is not None and found.objects is not None:
            self.state.masking.select(int(found.objects.pixels[y, x]))

    def _go_to(self, index: int) -> None:
        chosen = self.table.rows.frame.iloc[index]
        self.state.masking.select(int(chosen["object"]))
        if chosen["pixels"]:
            self.state.look_at.emit(float(chosen["y"]), float(chosen["x"]))


def _icon(picture: Array) -> QIcon:
    height, width, _ = picture.shape
    data = np.ascontiguousarray(picture).tobytes()
    image = QImage(data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return untinted_icon(QPixmap.fromImage(image.copy()))
