"""The part of the Check page that compares and tunes models."""

from functools import partial

from qtpy.QtWidgets import QHeaderView, QVBoxLayout, QWidget

from napari_hsi.core.errors import DataError
from napari_hsi.gui.state.designs import BY_COLUMN, DESIGNS, Outcome, run_design
from napari_hsi.gui.state.workbench import Workbench
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import Choice, button, form, row
from napari_hsi.gui.widgets.table import Table
from napari_hsi.gui.widgets.verdict import Verdict


class Comparing(QWidget):
    """A design, its result as a sentence and a table, and a way to take up a row's recipe."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.bench = bench
        self._shown: Outcome | None = None
        self.design = Choice(DESIGNS, lambda _: self.refresh())
        self.column = Choice({}, lambda _: None)
        self.by = form({"Sets from the column": self.column})
        self.start = button(bench, "Compare", self._start)
        self.verdict, self.table = Verdict(), Table(lambda _: self.refresh())
        self.use = button(bench, "Train the selected", self._use, "Make it the recipe, and train")
        self.report = button(bench, "Save the report…", self._report)
        self.actions_row = row(self.use, self.report)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        top = row(self.design, self.start, stretch=self.design)
        for widget in (top, self.by, self.verdict, self.table, self.actions_row):
            layout.addWidget(widget)

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        study, outcome = self.bench.design, self.bench.design.value
        self.column.offer({name: name for name in self.bench.project.columns})
        self.by.setVisible(self.design.value in BY_COLUMN)
        self.start.setEnabled(self.bench.learning.can_train and not study.is_busy)
        for widget in (self.verdict, self.table, self.actions_row):
            widget.setVisible(outcome is not None)
        if outcome is None:
            return
        self.verdict.show_result(outcome.result, study.is_stale)
        if outcome is not self._shown:
            self._shown = outcome
            self.table.show_frame(outcome.table)
            self.table.select(0)
            self.table.setFixedHeight(min(22 * len(outcome.table) + 34, 210))
            if (header := self.table.horizontalHeader()) is not None:
                header.setStretchLastSection(False)
                header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
                header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.use.setVisible(bool(outcome.recipes))

    def _start(self) -> None:
        column = self.column.value if self.design.value in BY_COLUMN else None
        self.bench.design.start(partial(run_design, self.design.value, column), column)

    def _use(self) -> None:
        place = max(self.table.currentIndex().row(), 0)
        recipe = self._shown.recipes[place] if self._shown else None
        if recipe is None:
            raise DataError("Select a candidate that has a score; the baseline is not a model.")
        self.bench.learning.take_up(recipe)

    def _report(self) -> None:
        if self._shown and (path := dialogs.save_report(self, "comparison")):
            self.bench.design.save_report(self._shown.reported, path)
