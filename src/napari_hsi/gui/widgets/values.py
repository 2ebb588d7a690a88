"""Small parts of the Train and Check pages: measured values, scores by a column, and updates."""

from functools import partial
from typing import Any

from qtpy.QtWidgets import QCheckBox, QMenu, QPushButton, QWidget

from napari_hsi.core.wording import listed
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import (
    Choice,
    add_action,
    button,
    form,
    label,
    menu_button,
    row,
    stack,
    tell,
)
from napari_hsi.gui.widgets.chart import ChartView
from napari_hsi.project.labels import measured_columns
from napari_hsi.project.words import update_note

CENTRING = (
    "Centring assumes that the new samples have the same mean values, or shares of classes, as the "
    "training samples. A real difference is erased, and nothing can check it. Go on?"
)


class FurtherValues(QWidget):
    """Ticks the other columns of numbers that the model is to predict too."""

    def __init__(self, state: DockState) -> None:
        super().__init__()
        self.state, self.button, self._offered = state, QPushButton(), list[str]()
        self.button.setStyleSheet("QPushButton::menu-indicator {width: 0}")
        self._menu = QMenu(self.button)
        self.button.setMenu(self._menu)
        self.button.setMinimumWidth(60)
        stack(self, form({"Also predict": self.button}))

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        project = self.state.project
        numbers = measured_columns(project) if project.value_columns else []
        offered = [name for name in numbers if name != project.label_column]
        self.setVisible(bool(offered))
        if offered != self._offered:
            self._offered = offered
            self._menu.clear()
            for name in offered:
                add_action(self.state, self._menu, name, partial(self._tick, name)).setCheckable(
                    True
                )
        for name, entry in zip(offered, self._menu.actions(), strict=True):
            entry.setChecked(name in project.label_columns)
        text = listed(project.label_columns[1:]) or "nothing else"
        self.button.setText(f"{text[:30].replace('&', '&&')}{'…' if text[30:] else ''} ▾")

    def _tick(self, name: str) -> None:
        further = self.state.project.label_columns[1:]
        kept = [one for one in further if one != name]
        self.state.edit(further_labels=tuple(kept if name in further else [*kept, name]))


class ShownValue(QWidget):
    """Chooses which of several values the maps and charts show, and a map of pixels."""

    def __init__(self, state: DockState, *, of_score: bool = False) -> None:
        super().__init__()
        self.state, self._of_score, learning = state, of_score, state.learning
        self.value = Choice({}, lambda name: learning.show_values(name, learning.maps_pixels))
        self.pixels = QCheckBox("Map each pixel")
        self.pixels.setToolTip("A single pixel is noisier than the score of the objects says")
        self.pixels.clicked.connect(lambda on: learning.show_values(learning.shown_value, on))
        self.choosing = form({"Show": self.value})
        stack(self, row(self.choosing, self.pixels, stretch=self.choosing))

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        learning, model = self.state.learning, self.state.project.model
        self.value.offer({name: name for name in learning.value_names})
        self.value.select(learning.shown_value)
        self.pixels.setChecked(learning.maps_pixels)
        of_objects = model is not None and not (model.legend.names or model.recipe.per_pixel)
        has_pixels = of_objects and self.state.opened is not None and not self._of_score
        self.choosing.setVisible(self.value.count() > 1)
        self.pixels.setVisible(has_pixels)
        self.setVisible(self.value.count() > 1 or has_pixels)


class ScoresBy(QWidget):
    """The held-out score for each value of a column, such as each day."""

    def __init__(self, state: DockState, viewer: Any) -> None:
        super().__init__()
        self.state = state
        self.column = Choice({}, state.checking.score_each)
        self.chart, self.about = ChartView(viewer), label()
        stack(self, form({"Column": self.column}), self.chart, self.about)

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        checking, project = self.state.checking, self.state.project
        columns = project.grouping_columns if project.from_tables else [*project.columns, "cube"]
        self.column.offer({None: "none"} | {name: name for name in columns})
        self.column.select(checking.by)
        chart, sentence = checking.each.value or (None, checking.each.problem)
        self.chart.show_chart(chart)
        tell(self.about, sentence if checking.score.value else "Press Score to see this.")


class ModelUpdate(QWidget):
    """Carries the model to a new season, and says how well that worked."""

    def __init__(self, state: DockState) -> None:
        super().__init__()
        self.state, updating = state, state.updating
        self.start = menu_button(
            state,
            "Update the model",
            {
                "With the labelled samples of this project": updating.with_project,
                "With a table of new references…": self._with_table,
                "With the same samples from both cameras…": self._with_pairs,
                "With no references, by centring on a table…": self._centre,
            },
        )
        self.undo = button(state, "Take it back", updating.undo)
        self.outcome = label()
        stack(self, row(self.start, self.undo, stretch=self.start), self.outcome)

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        update = self.state.updating.value
        self.start.setEnabled(not self.state.tasks.is_busy("model"))
        self.undo.setEnabled(update is not None)
        hint = "Five new samples with references can be enough for a measured value."
        if (model := self.state.project.model) is not None:
            hint = update_note(model) or hint
        self.outcome.setText(hint if update is None else "\n".join(reversed(update.notes)))

    def _with_table(self) -> None:
        if path := dialogs.open_file(self, "New spectra with their references", dialogs.TABLES):
            self.state.updating.with_table(path)

    def _with_pairs(self) -> None:
        new = dialogs.open_file(self, "The samples on the new camera", dialogs.TABLES)
        title = "The same samples, in the same order, on the old camera"
        if new and (old := dialogs.open_file(self, title, dialogs.TABLES)):
            self.state.updating.with_table(new, old)

    def _centre(self) -> None:
        path = dialogs.open_file(self, "Spectra of the whole new batch", dialogs.TABLES)
        if path and dialogs.confirm(self, CENTRING):
            self.state.updating.with_table(path, centre=True)
