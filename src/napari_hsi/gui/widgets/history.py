"""The part of the Check page that lists the project's scored models."""

from datetime import datetime

from qtpy.QtWidgets import QWidget

from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import Choice, button, label, row, stack, steady
from napari_hsi.gui.widgets.table import TableView
from napari_hsi.project.history import as_frame, described, origin
from napari_hsi.project.records import Record
from napari_hsi.project.words import method_caption, recipe_details


class ModelList(QWidget):
    """A row for each model, the latest first, and what there is to say of the selected one."""

    def __init__(self, state: DockState) -> None:
        super().__init__()
        self.state, self._listed = state, tuple[Record, ...]()
        self._number: int | None = None
        self.table, self.about = TableView(self._select), label()
        self.table.setMinimumHeight(125)
        self.other = Choice({}, lambda _: self.refresh())
        self.back = button(state, "Go back to it", lambda: state.history.go_back(self._number))
        self.back.setToolTip("Use its recipe and model again. Your labels stay as they are")
        self.remove = button(state, "Remove", self._remove)
        actions = row(self.back, self.other, self.remove, stretch=self.other)
        stack(self, self.table, actions, steady(self.about, 7))
        state.history.comparison.changed.connect(self._describe)

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        project, history = self.state.project, self.state.history
        if project.history != self._listed:
            if len(project.history) > len(self._listed):
                self._number = None  # so that the new one is selected
            self._listed, frame = project.history, as_frame(project)
            methods = [
                method_caption(one.recipe.classifier)
                + (f", {origin(one)}" if one.is_loaded else "")
                for one in reversed(self._listed)
            ]
            shown = frame[["model", "time", "score"]].rename(columns={"model": "#"})
            times = shown["time"].str.replace(f" {datetime.now().astimezone():%Y},", "")
            self.table.show_frame(shown.assign(time=times, method=methods))
        numbers = [one.number for one in reversed(self._listed)]
        if self._number not in numbers:
            self._number = next(iter(numbers), None)
        self.table.select(-1 if self._number is None else numbers.index(self._number))
        others = {n: f"Compare with {n}" for n in numbers if n != self._number}
        self.other.offer({None: "Compare with…", **others})
        for widget in (self.back, self.remove):
            widget.setEnabled(bool(numbers))
        self.other.setEnabled(bool(others))
        history.compare(history.record(self._number), history.record(self.other.value))
        self._describe()

    def _select(self, index: int) -> None:
        self._number = self._listed[-1 - index].number
        self.refresh()

    def _describe(self) -> None:
        history, project = self.state.history, self.state.project
        found, record = history.comparison, history.record(self._number)
        if record is None:
            self.about.setText("Each model that you score is kept here.")
        elif self.other.value is not None:
            self.about.setText(found.problem or (found.is_current and found.value) or "Comparing…")
        else:
            in_use = project.model_stamp == record.stamp
            first = f"Model {record.number}{', in use' if in_use else ''}. {described(record)}"
            lines = [first, record.headline, *recipe_details(record.recipe)]
            self.about.setText("\n".join(filter(None, lines)))

    def _remove(self) -> None:
        if dialogs.confirm(self, f"Remove model {self._number} from the history, for good?"):
            self.state.history.remove(self._number)
