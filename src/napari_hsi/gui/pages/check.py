"""The Check page: the held-out score, where the model is wrong or unsure, and other models."""

import html
from functools import partial
from typing import Any

from qtpy.QtWidgets import QWidget

from napari_hsi.gui.pages.page import Page
from napari_hsi.gui.state.checking import VIEWS
from napari_hsi.gui.widgets.basics import Choice, attempt, column, form, row, tell
from napari_hsi.gui.widgets.comparing import Comparing
from napari_hsi.gui.widgets.confusion import Confusion
from napari_hsi.gui.widgets.forms import SettingsForm
from napari_hsi.gui.widgets.history import ModelList
from napari_hsi.gui.widgets.key import Key
from napari_hsi.gui.widgets.outliers import Outliers
from napari_hsi.gui.widgets.scatter import ScatterPlot
from napari_hsi.gui.widgets.values import ScoresBy, ShownValue
from napari_hsi.gui.widgets.verdict import Verdict
from napari_hsi.project.scoring import SCHEMES, idle_settings, what_scoring_needs
from napari_hsi.qa.score_charts import name_of

NEXT = {
    "errors": "Next error",
    "held out": "Next error",
    "chosen": "Next place",
    "doubt": "Next doubtful region",
    "unfamiliar": "Next region",
    "changed": "Next change",
}
SCORING = {
    "folds": (
        "Score on held-out samples",
        "Each part of your labels is predicted by a model that has not seen it.",
    ),
    "split": ("Score on the test part", "A model of the training part predicts the test part."),
    "locked": ("Score on the locked set", "Do this once, when the recipe is settled."),
}
LOADED = (
    "To score the model in use, lock samples that it has not seen, on Data, and choose the locked "
    "set under What is held out."
)


class CheckPage(Page):
    """The score comes first; every number leads to its pixels."""

    title = "Check"
    roles = frozenset({"check"})

    def build(self) -> None:
        state, checking = self.state, self.state.checking
        self._plotted: Any = None
        self.verdict = Verdict(bold=True)
        self.matrix = Confusion(partial(self._point_at, checking.choose_cell))
        self.scatter = ScatterPlot(
            self.canvas.viewer, partial(self._point_at, checking.choose_point)
        )
        self.view = Choice({}, partial(self._point_at, checking.show))
        self.next = self.button("", checking.visit_next, "The worst come first")
        self.key = Key()
        self.shown = ShownValue(state, of_score=True)
        self.add(self.verdict, self.shown, self.matrix, self.scatter)
        choosing = row(self.view, self.next, stretch=self.view)
        self.overlays = column(choosing, self.key)
        self.add(self.overlays)
        self.inspecting = self.section("Outliers, and what the model uses", self._inspecting)
        self.each = self.section("Score for each day or batch", self._each)
        self.holding = self.section("What is held out", self._holding)
        self.correcting = self.section("Correct and retrain", self._correcting)
        self.comparing = self.section("Compare and tune models", self._comparing)
        self.earlier = self.section("History of models", self._earlier)
        self.set_main("", checking.evaluate)
        self.watch(checking.score.changed, checking.finding.changed, state.design.changed)
        self.watch(checking.each.changed, state.inspecting.found.changed)
        checking.score.changed.connect(self._reveal_score)
        state.design.changed.connect(self._reveal_outcome)

    def open(self) -> None:
        self.state.checking.watch(True)
        super().open()

    def leave(self) -> None:
        super().leave()
        self.state.checking.watch(False)
        self.state.inspecting.watch(False)
        self.canvas.marker.hide()

    def refresh(self) -> None:
        state, checking, project = self.state, self.state.checking, self.state.project
        self._show_score()
        about = self._show_finding()
        self.overlays.setVisible(state.opened is not None)
        self.correcting.setVisible(project.label_column is None and bool(project.legend.values))
        if self.correcting.is_unfolded:
            self.label.offer(project.legend.name_of)
            self.retrain.setEnabled(not state.tasks.is_busy("model"))
        self.shown.refresh()
        state.inspecting.watch(self.inspecting.is_unfolded)
        if self.inspecting.is_unfolded:
            self.outliers.refresh()
        if self.each.is_unfolded:
            self.scores_by.refresh()
        if self.comparing.is_unfolded:
            self.designs.refresh()
        if self.earlier.is_unfolded:
            self.models.refresh()
        if self.holding.is_unfolded:
            self.holdout.hide_fields([*idle_settings(checking.scheme, project), "by"])
        needs = what_scoring_needs(checking.scheme, project)
        action, hint = SCORING[checking.scheme]
        if (score := checking.score.value) is not None:
            is_refining = score.is_provisional and checking.score.is_busy
            hint = "The real recipe is being scored, and will replace this." if is_refining else ""
        if project.model_is_loaded and checking.scheme != "locked":
            hint = LOADED
        tell(self.note, needs or f"{hint} {about}".strip())
        self.main.setText(action)
        self.main.setEnabled(not needs and not checking.score.is_busy)

    def _show_score(self) -> None:
        checking, score = self.state.checking, self.state.checking.score.value
        evaluation = None if score is None else score.evaluation
        values = evaluation is not None and evaluation.samples.target.is_regression
        self.verdict.setVisible(evaluation is not None)
        self.matrix.setVisible(evaluation is not None and not values)
        self.scatter.setVisible(values)
        if score is None or evaluation is None:
            return
        is_stale = checking.score.is_stale
        headline = f"{checking.caveat} {score.headline}".strip()
        self.verdict.show_result(headline, evaluation.notes, is_stale, score.aside)
        if not values:
            marked = checking.chosen.cell if checking.chosen else None
            self.matrix.show_counts(evaluation.confusion, evaluation.legend.colors, marked)
        elif (shown := checking.shown_score()) is not self._plotted:
            self._plotted = shown
            self.scatter.show_values(shown.truth, shown.predicted)
            self.scatter.name_axes(f"measured {html.escape(name_of(shown.target))}", "predicted")

    def _show_finding(self) -> str:
        """Lay the overlay on the picture, and return what there is to say of it."""
        checking, finding = self.state.checking, self.state.checking.finding
        left_out = ["doubt"] if self.state.project.recipe.classifier.is_regression else []
        if checking.chosen is None:
            left_out.append("chosen")
        self.view.offer({view: text for view, text in VIEWS.items() if view not in left_out})
        self.view.select(checking.view)
        self.next.setText(NEXT.get(checking.view, ""))
        self.next.setVisible(checking.view in NEXT)
        self.next.setEnabled(not checking.needs)
        self.key.show_finding(finding.value)
        self.show_finding(finding.value, checking.is_stale)
        about = checking.needs or finding.problem or (finding.value.note if finding.value else "")
        if finding.value is not None and finding.is_current and checking.is_stale:
            about = f"This overlay is out of date. {about}"
        return "" if self.state.opened is None else about

    def _inspecting(self) -> QWidget:
        self.outliers = Outliers(self.state, self.canvas.viewer)
        return self.outliers

    def _each(self) -> QWidget:
        self.scores_by = ScoresBy(self.state, self.canvas.viewer)
        return self.scores_by

    def _holding(self) -> QWidget:
        checking = self.state.checking
        self.scheme = Choice(SCHEMES, partial(self._set, "scheme"))
        self.holdout = SettingsForm(self.state, checking.holdout, partial(self._set, "holdout"))
        return column(self.scheme, self.holdout)

    def _set(self, name: str, value: Any) -> None:
        setattr(self.state.checking, name, value)
        self.refresh()

    def _reveal_score(self) -> None:
        if not self.earlier.is_unfolded:
            self.reveal(self.verdict)

    def _reveal_outcome(self) -> None:
        if self.comparing.is_unfolded:
            self.reveal(self.designs.found)

    def _correcting(self) -> QWidget:
        self.label = Choice({}, lambda _: attempt(self.state, self._brush))
        self.brush = self.button("Brush", self._brush, "Paint the right class")
        self.erase = self.button("Eraser", partial(self._brush, "erase"), "Rub out a wrong label")
        self.retrain = self.button("Retrain", self._retrain, "Train, and see what changed")
        return column(form({"Class": self.label}), row(self.brush, self.erase, self.retrain))

    def _comparing(self) -> QWidget:
        self.designs = Comparing(self.state)
        return self.designs

    def _earlier(self) -> QWidget:
        self.models = ModelList(self.state)
        return self.models

    def _point_at(self, action: Any, *what: Any) -> None:
        self._uncover()
        attempt(self.state, partial(action, *what))
        self.refresh()

    def _uncover(self) -> None:
        """The paint would hide the overlay, which lies on the same pixels."""
        self.canvas.put_down_brush()
        self.canvas.marker.hide()
        self.canvas.layers.focus(set(self.roles))

    def _brush(self, mode: str = "paint") -> None:
        self.canvas.use_brush(self.label.value, mode)

    def _retrain(self) -> None:
        self.state.checking.retrain()
        self._uncover()
