"""The model's charts, in which a click shows a sample, and the samples that are left out."""

from functools import partial
from typing import Any

from qtpy.QtWidgets import QWidget

from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import Choice, attempt, button, column, label, row, stack
from napari_hsi.gui.widgets.chart import ChartView

NO_CHARTS = "This kind of model has no components or coefficients. See what it uses on Bands."


class Outliers(QWidget):
    """One chart at a time, of the value that the page shows."""

    def __init__(self, state: DockState, viewer: Any) -> None:
        super().__init__()
        self.state, inspecting = state, state.inspecting
        self.kind = Choice({}, lambda _: self.refresh())
        self.part = Choice({}, lambda _: self.refresh())
        self.chart = ChartView(viewer, lambda at: self._do(partial(inspecting.choose, at)))
        self.about = label()
        self.about.setStyleSheet("font-size: 8pt")
        self.next = button(state, "Next outlier", partial(self._do, inspecting.choose_next))
        self.toggle = button(state, "", self._toggle, "The report lists it, with your reason")
        self.actions_row = row(self.next, self.toggle)
        self.listed = Choice({}, lambda _: None)
        self.back = button(state, "Put back", lambda: inspecting.put_back(self.listed.value))
        self.left_out = column(label("Left out"), row(self.listed, self.back, stretch=self.listed))
        choices = row(self.kind, self.part, stretch=self.kind)
        stack(self, choices, self.chart, self.actions_row, self.left_out, self.about)

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        project, inspecting = self.state.project, self.state.inspecting
        found = inspecting.found.value
        if found is not None:
            self.kind.offer({name: one.title for name, one in found.charts.items()})
        drawn = found.charts.get(self.kind.value) if found else None
        charts = {chart.title: chart for chart in drawn.charts} if drawn else {}
        shown = self.state.learning.shown_value
        # A value is chosen at the top of the page, and one of SIMCA's classes here.
        self.part.offer({} if shown in charts else {title: title for title in charts})
        self.part.setVisible(self.part.count() > 1)
        self.kind.setVisible(drawn is not None)
        chart = charts.get(shown or "") or charts.get(self.part.value)
        self.chart.show_chart(chart, inspecting.row)
        has_samples = chart is not None and any(one.rows is not None for one in chart.series)
        self.actions_row.setVisible(has_samples)
        self.next.setEnabled(bool(found and found.outliers))
        sample = inspecting.chosen
        self.toggle.setText("Put it back" if sample and sample.reason else "Leave it out…")
        self.toggle.setEnabled(sample is not None)
        about = NO_CHARTS if found else inspecting.found.problem
        if project.model is None:
            about = "Train a model to see this."
        elif project.model_is_stale:
            about = "The model is out of date. Train it again."
        elif found and drawn:
            about = f"{found.sentence} {drawn.caption}" if has_samples else drawn.caption
        self.about.setText(about)
        self.listed.offer({one: f"{one.name}: {one.reason}" for one in project.left_out_in_use})
        self.left_out.setVisible(bool(project.left_out_in_use))

    def _do(self, action: Any) -> None:
        attempt(self.state, action)
        self.refresh()

    def _toggle(self) -> None:
        inspecting = self.state.inspecting
        if (sample := inspecting.chosen) is not None and sample.reason:
            inspecting.put_back(sample)
        elif reason := dialogs.ask_text(self, "Leave out", "Why? The report gives the reason."):
            inspecting.leave_out(reason)
        else:
            self.state.say("It stays in: leaving a sample out needs a reason.")
