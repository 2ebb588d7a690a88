"""The head of the dock: the cube switcher and the project's menu."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QVBoxLayout, QWidget

from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import Choice, add_action, button, label, menu_button, row
from napari_hsi.gui.widgets.export_menu import ExportMenu
from napari_hsi.project.autosave import autosaved

RECENT = 15


class CubeBar(QWidget):
    """Turns from cube to cube, and says where the work is kept."""

    def __init__(self, state: DockState, show_spectra: Callable[[], None]) -> None:
        super().__init__()
        self.state, self.cubes, self.count = state, Choice({}, state.turn_to), QLabel()
        self.count.setTextFormat(Qt.TextFormat.PlainText)
        self.previous = button(state, "◀", partial(state.step, -1), "The previous cube")
        self.next = button(state, "▶", partial(state.step, 1), "The next cube")
        self.project = menu_button(
            state,
            "Project",
            {
                "New": partial(state.open_project, None),
                "Open…": self._open,
                "Save as…": self._save_as,
                "Find moved cubes…": self._find,
                "Show the Spectra dock": show_spectra,
            },
        )
        menu: Any = self.project.menu()
        self.recent = menu.addMenu("Reopen autosaved")
        self.recent.aboutToShow.connect(self._list_recent)
        self.exports = ExportMenu(state, self)
        self.location = label()
        self.location.setStyleSheet("font-size: 8pt")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(1)
        self.location.setFixedHeight(28)
        menus = self.project, self.exports.button
        layout.addWidget(row(*menus, self.location, stretch=self.location))
        layout.addWidget(row(self.cubes, self.previous, self.count, self.next, stretch=self.cubes))
        state.changed.connect(self._refresh)
        state.saved.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        state, entries = self.state, self.state.listed
        self.cubes.offer({entry.id: entry.caption for entry in entries} or {None: "Nothing yet"})
        self.cubes.select(state.current)
        self.count.setText(f"{self.cubes.currentIndex() + bool(entries)} / {len(entries)}")
        self.previous.setEnabled(len(entries) > 1)
        self.next.setEnabled(len(entries) > 1)
        if state.save_problem:
            self.location.setText("NOT SAVED. Choose Project > Save as.")
        elif state.folder is None:
            self.location.setText("Your work will be saved as you go.")
        elif state.is_autosaved:
            self.location.setText("Autosaved. Project > Save as lets you choose the folder.")
        else:
            self.location.setText(f"Saved as you go in {state.folder.name}")

    def _list_recent(self) -> None:
        self.recent.clear()
        for folder in autosaved()[:RECENT]:
            add_action(
                self.state, self.recent, folder.name, partial(self.state.open_project, folder)
            )
        if self.recent.isEmpty():
            self.recent.addAction("Nothing yet").setEnabled(False)

    def _open(self) -> None:
        if folder := dialogs.open_folder(self, "Open a project folder"):
            self.state.open_project(folder)

    def _save_as(self) -> None:
        if folder := dialogs.save_file(self, "Name a new folder for the project", "my project"):
            self.state.save_as(folder)

    def _find(self) -> None:
        if folder := dialogs.open_folder(self, "Where are the cubes now?"):
            self.state.sources.find_moved(folder)
