"""The part of the Check page that compares and tunes models."""

from functools import partial
from typing import Any

from qtpy.QtWidgets import QHeaderView, QPlainTextEdit, QWidget

from napari_hsi.core.errors import DataError, HsiError
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import Choice, button, column, form, label, row, stack
from napari_hsi.gui.widgets.forms import SettingsForm
from napari_hsi.gui.widgets.table import TableView
from napari_hsi.gui.widgets.verdict import Verdict
from napari_hsi.learn.comparison.candidates import as_candidates
from napari_hsi.project import studies
from napari_hsi.project.studies import BETWEEN_SETS, DESIGNS, TUNINGS, Effort, Outcome, Request

HOW_TO_TYPE = "What to try. Write values as 1, 10; a range as 5..50; by ratio as 0.1..100:log."


class Comparing(QWidget):
    """A design, its result as a sentence and a table, and a way to take up a row's recipe."""

    def __init__(self, state: DockState) -> None:
        super().__init__()
        self.state = state
        self._shown: Outcome | None = None
        self._ranges_of: Any = None
        self.design = Choice(DESIGNS, lambda _: self.refresh())
        self.sets, self.tune_on = Choice({}, lambda _: None), Choice({}, lambda _: None)
        self.ranges, self.hint = QPlainTextEdit(), label()
        self.ranges.setFixedHeight(100)
        self.ranges.setStyleSheet("QPlainTextEdit {background: rgba(128, 128, 128, 60)}")
        self.hint.setStyleSheet("font-size: 8pt")
        self.by = form({"sets from the column": self.sets})
        self.tuning = column(self.hint, self.ranges, form({"choose on": self.tune_on}))
        self.effort = SettingsForm(state, Effort(), lambda _: None)
        self.start = button(state, "Start", self._start)
        self.verdict, self.table = Verdict(bold=True), TableView(lambda _: None)
        self.use = button(state, "", self._use, "Make it the recipe, and train")
        self.found = column(self.verdict, self.table, self.use)
        top = row(self.design, self.start, stretch=self.design)
        stack(self, top, self.by, self.tuning, self.effort, self.found)

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        study, design, columns = (
            self.state.design,
            self.design.value,
            self.state.project.grouping_columns,
        )
        self.sets.offer({name: name for name in columns})
        self.by.setVisible(design in BETWEEN_SETS)
        self.tuning.setVisible(design in TUNINGS)
        if design in TUNINGS:
            self._show_tuning()
        self.effort.hide_fields(studies.idle_settings(design))
        self.start.setEnabled(self.state.learning.can_train and not study.is_busy)
        self.found.setVisible(study.value is not None)
        if (outcome := study.value) is not None:
            is_stale = study.is_stale and not study.is_taken_up(outcome.recipes)
            self.verdict.show_result(outcome.headline, outcome.result.notes, is_stale)
            if outcome is not self._shown:
                self._show(outcome)

    def _show_tuning(self) -> None:
        project, holdout = self.state.project, self.state.checking.holdout
        split = "/".join(map(str, holdout.shares))
        # Each choice is a column of data sets, and whether to use the split.
        captions: dict[Any, str] = {(None, False): "folds", (None, True): f"a {split} split"}
        self.tune_on.offer(
            captions | {(c, False): f"pairs of sets by {c}" for c in project.grouping_columns}
        )
        classifier = project.recipe.classifier
        if self._ranges_of != (self.design.value, classifier.name):
            self._ranges_of = self.design.value, classifier.name
            try:
                self.ranges.setPlainText(studies.usual_ranges(classifier, self.design.value))
                self.hint.setText(HOW_TO_TYPE)
            except HsiError as error:
                self.ranges.clear()
                self.hint.setText(str(error))

    def _show(self, outcome: Outcome) -> None:
        self._shown = outcome
        self.table.show_frame(outcome.shown)
        self.table.select(-1 if outcome.honest_score else 0)
        self.table.setFixedHeight(22 * min(len(outcome.shown), 16) + 34)
        if (header := self.table.horizontalHeader()) is not None:
            header.setStretchLastSection(False)
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.use.setText("Train with these" if outcome.honest_score else "Train the selected")
        self.use.setVisible(bool(outcome.recipes))

    def _start(self) -> None:
        design, details = self.design.value, dict[str, Any]()
        if design in BETWEEN_SETS:
            details["column"] = self.sets.value
        elif design in TUNINGS:
            details["column"], details["on_split"] = self.tune_on.value
            details["ranges"] = self.ranges.toPlainText()
        elif design == "files":
            if not (paths := dialogs.open_files(self, "Recipes to compare", dialogs.RECIPES)):
                return
            details["recipes"] = as_candidates(paths)
        effort: Any = self.effort.value()
        request = Request(design, effort, self.state.checking.holdout, **details)
        self.state.design.start(partial(studies.run_design, request), request.sets)

    def _use(self) -> None:
        outcome = self._need_outcome()
        if (recipe := outcome.recipes[max(self.table.currentIndex().row(), 0)]) is None:
            raise DataError("Select a candidate that has a score; the baseline is not a model.")
        self.state.learning.take_up(recipe, self.state.design.project, outcome.honest_score)

    def _need_outcome(self) -> Outcome:
        if self._shown is None:
            raise DataError("Press Start first.")
        return self._shown
