"""The Save menu of a result."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QPushButton, QWidget

from napari_hsi.gui.state.exports import Savable
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import menu_button
from napari_hsi.project.autosave import check_free


def save_menu(
    state: ProjectState, parent: QWidget, stem: str, rows: str, savable: Callable[[], Savable]
) -> QPushButton:
    """Return a button that saves a result's report, its figures, or its table of ``rows``."""

    def report() -> None:
        if path := dialogs.save_file(parent, "Save the report", f"{stem}.html", dialogs.REPORTS):
            state.save_file(path, partial(savable().write_report, path))

    def figures() -> None:
        if folder := dialogs.save_file(parent, "Name a new folder", f"{stem} figures"):
            check_free(folder)
            state.save_file(folder, partial(savable().write_figures, folder))

    def table() -> None:
        if path := dialogs.save_file(parent, "Save the table", f"{stem}.csv", dialogs.TABLES):
            state.save_file(path, partial(savable().write_table, path))

    actions = {"The report…": report, "The figures, as SVG…": figures, f"A table of {rows}…": table}
    return menu_button(state, "Save", actions)
