"""The Bands page: find fewer bands, and see which ones the model relies on."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_hsi.gui.pages.page import Page
from napari_hsi.gui.state.banding import VALIDATIONS, Selected
from napari_hsi.gui.state.curves import PlotLine
from napari_hsi.gui.state.overlays import PINK
from napari_hsi.gui.state.study import STALE
from napari_hsi.gui.widgets.basics import Choice, column, form, label, tell
from napari_hsi.gui.widgets.forms import SettingsForm
from napari_hsi.gui.widgets.plot import Plot
from napari_hsi.gui.widgets.verdict import Verdict
from napari_hsi.project.scoring import as_earned
from napari_hsi.project.training_set import what_training_needs

LINE = "#2e96d7"
MOST_LISTED, TOP = 24, 10


class BandsPage(Page):
    """The search, what it found, and LIME."""

    title = "Bands"

    def build(self) -> None:
        banding, viewer = self.state.banding, self.canvas.viewer
        self._drawn: Any = None
        self._explained: Any = None
        self.verdict, self.listed = Verdict(), label()
        self.listed.setStyleSheet("font-size: 8pt")
        self.means, self.curve = Plot(viewer), Plot(viewer)
        for plot in (self.means, self.curve):
            plot.fix(130)
        self.use = self.button("Use these", banding.use, "Put them in the recipe, and train")
        self.found = column(self.verdict, self.use, self.means, self.listed, self.curve)
        self.add(self.found)
        self.searching = self.section("How to search", self._searching, unfolded=True)
        self.relying = self.section("Which bands the model relies on (LIME)", self._relying)
        self.set_main("Find fewer bands", banding.find)
        self.watch(banding.selected.changed, banding.importances.changed)

    def refresh(self) -> None:
        banding, found = self.state.banding, self.state.banding.selected
        self.found.setVisible(found.value is not None)
        note = "Looks for few bands that score as all do, with whole groups held out."
        if found.value is not None:
            in_use = banding.is_in_use
            selection, is_stale = found.value.selection, found.is_stale and not in_use
            sentence = selection.summary().replace(f" ({selection.method})", "", 1)
            sentence = as_earned(sentence, found.project)
            self.verdict.show_result(sentence, selection.notes, is_stale)
            self.use.setEnabled(not found.is_stale)
            note = "The recipe now uses these bands." if in_use else ""
            if found.value is not self._drawn:
                self._draw(found.value)
        if self.relying.is_unfolded:
            self._show_importances()
        tell(self.note, what_training_needs(self.state.project) or note)
        self.main.setEnabled(self.state.learning.can_train and not found.is_busy)

    def _searching(self) -> QWidget:
        banding = self.state.banding
        self.search = SettingsForm(self.state, banding.search, self._set_search)
        self._set_search(banding.search)
        self.validation = Choice(VALIDATIONS, partial(setattr, banding, "validation"))
        self.validation.select(banding.validation)
        return column(form({"Score": self.validation}), self.search)

    def _set_search(self, search: Any) -> None:
        self.state.banding.search = search
        self.search.hide_fields(self.state.banding.idle_settings)

    def _relying(self) -> QWidget:
        self.explain = self.button("Explain the model", self.state.banding.explain)
        self.bars, self.top_means = Plot(self.canvas.viewer), Plot(self.canvas.viewer)
        for plot in (self.bars, self.top_means):
            plot.fix(120)
        self.top = label()
        self.explanation = column(self.bars, self.top_means, self.top)
        return column(self.explain, self.explanation)

    def _draw(self, found: Selected) -> None:
        self._drawn, selection = found, found.selection
        unit = "band" if selection.candidates.wavelengths is None else "nm"
        _draw_means(self.means, found.means, selection.wavelengths, unit)
        self.listed.setText(f"Kept ({unit}): {_listed(selection.wavelengths)}")
        scores, kept = selection.curve.set_index("bands")["score"], len(selection.wavelengths)
        self.curve.clear()
        self.curve.name_axes("number of bands (optimistic scores)", selection.score_name)
        level = pg.mkPen("#808080", style=Qt.PenStyle.DotLine)
        self.curve.addItem(pg.InfiniteLine(scores.iloc[-1], 0, level))
        counts, dots = scores.index.to_numpy(), {"symbolPen": None, "symbol": "o"}
        self.curve.plot(counts, scores.to_numpy(), pen=LINE, symbolBrush=LINE, symbolSize=5, **dots)
        self.curve.plot([kept], [scores[kept]], symbolBrush=PINK, symbolSize=10, **dots)
        # A flat curve would else get an axis that runs far above a perfect score.
        self.curve.getViewBox().setLimits(yMax=max(scores.max(), 1) * 1.03)
        self.searching.toggle.setChecked(False)

    def _show_importances(self) -> None:
        study = self.state.banding.importances
        self.explain.setEnabled(not study.is_busy)
        self.explanation.setVisible(study.value is not None)
        if study.value is None:
            return
        values = study.value.importances
        unit, top = (
            "nm" if values.index.name == "wavelength" else "band",
            values.nlargest(TOP).index,
        )
        text = f"Most relied on ({unit}): {_listed(top)}. That does not show that they are needed."
        self.top.setText((f"{STALE} " if study.is_stale else "") + text)
        if values is not self._explained:
            self._explained, positions = values, values.index.to_numpy(float)
            width = float(np.median(np.diff(positions))) if len(positions) > 1 else 1.0
            brushes = [PINK if position in top else LINE for position in values.index]
            _draw_means(self.top_means, study.value.means, top, unit)
            self.reveal(self.relying)
            self.bars.clear()
            self.bars.name_axes(unit, "importance")
            self.bars.addItem(
                pg.BarGraphItem(
                    x=positions, height=values.to_numpy(), width=width, brushes=brushes, pen=None
                )
            )


def _draw_means(plot: Plot, means: list[PlotLine], marked: Any, unit: str) -> None:
    plot.clear()
    plot.name_axes(unit, "class means")
    for position in marked:
        plot.addItem(pg.InfiniteLine(position, pen=pg.mkPen(f"{PINK}90")))
    for mean in means:
        values = np.where(mean.axis.good, mean.values, np.nan)
        plot.plot(mean.axis.positions, values, pen=pg.mkPen(mean.color, width=2), connect="finite")


def _listed(positions: Any) -> str:
    more = f" and {len(positions) - MOST_LISTED} more" if len(positions) > MOST_LISTED else ""
    return ", ".join(f"{position:.0f}" for position in positions[:MOST_LISTED]) + more
