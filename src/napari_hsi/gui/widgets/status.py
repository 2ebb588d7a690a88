"""The foot of the dock: progress with a way to cancel, and the latest message."""

import time

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.gui.state.tasks import Task
from napari_hsi.gui.widgets.basics import button, label, row, steady

QUIET_SECONDS = 0.3
"""Work that is over by then shows no bar, which would only flicker."""
LONGEST_MESSAGE, LINES = 2000, 3


class Status(QWidget):
    """Shows the oldest running task, and what the state has to say."""

    def __init__(self, state: ProjectState) -> None:
        super().__init__()
        self.state, self.message, self.what = state, label(), label(wrap=False)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar, self.cancel = QProgressBar(), button(state, "Cancel", self._cancel)
        self.bar.setTextVisible(False)
        self.bar.setFixedSize(110, 10)
        self.progress = row(self.what, self.bar, self.cancel, stretch=self.what)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 0, 2, 0)
        layout.setSpacing(0)
        room = steady(self.message, LINES)
        # The two share one height, or the buttons above would move under the mouse.
        self.setFixedHeight(room.height())
        room.setMinimumHeight(1)
        layout.addWidget(room, 1)
        layout.addWidget(self.progress)
        self._task: Task | None = None
        self._since = 0.0
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._show_progress)
        self._timer.start(100)
        state.said.connect(self._show_message)
        self._show_message("", False)
        self._show_progress()

    def _show_message(self, text: str, is_problem: bool) -> None:
        self.message.setText(text[:LONGEST_MESSAGE] + ("…" if len(text) > LONGEST_MESSAGE else ""))
        edge = "#d55e00" if is_problem else "#009e73"
        self.message.setStyleSheet(f"border-left: 4px solid {edge}; padding: 0 3px")
        self.message.setVisible(bool(text))

    def _show_progress(self) -> None:
        if (task := self.state.tasks.shown) is not self._task:
            self._task, self._since = task, time.monotonic()
        self.progress.setVisible(
            task is not None and time.monotonic() > self._since + QUIET_SECONDS
        )
        if task is not None:
            done, total, what = task.progress.status
            self.what.setText(f"{what or task.title}…")
            self.bar.setRange(0, 1000 if total > 1 else 0)
            self.bar.setValue(1000 * done // max(total, 1))

    def _cancel(self) -> None:
        if self._task is not None and not self._task.progress.cancelled:
            self.state.tasks.cancel(self._task)
