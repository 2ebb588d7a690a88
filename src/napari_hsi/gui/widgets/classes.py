"""The list of classes: the legend of the labels, and the place to add, rename and merge them."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import Legend
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import attempt, button, menu_button, stack, swatch
from napari_hsi.project import classes
from napari_hsi.project.training_set import classes_in_use

MOST_LISTED = 255


class _Rows(QTreeWidget):
    @property
    def wants_room(self) -> bool:
        return self.topLevelItemCount() * self.sizeHintForRow(0) > self.minimumHeight()

    def sizeHint(self) -> QSize:
        return QSize(200, self.minimumHeight())


class ClassList(QWidget):
    """Classes with their colours and painted pixels. Its owner places ``add`` and ``more``."""

    def __init__(
        self, state: ProjectState, chosen: Callable[[], object], deleted: Callable[[], object]
    ) -> None:
        super().__init__()
        self.state, self._chosen, self._deleted = state, chosen, deleted
        self._removed: list[classes.RemovedClass] = []
        state.started.connect(lambda: self._removed.clear())
        self._legend, self._listed = Legend.make([]), list[tuple[str, str, str]]()
        self.list = _Rows()
        self.list.setColumnCount(2)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        header: Any = self.list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.list.setMinimumHeight(150)
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.list.itemClicked.connect(lambda: attempt(state, chosen))
        self.list.itemDoubleClicked.connect(lambda item: self.list.editItem(item, 0))
        self.list.itemChanged.connect(lambda item: attempt(state, lambda: self._renamed(item)))
        self.add = button(state, "Add class", self._add)
        self.more = menu_button(
            state,
            "Edit",
            {
                "Rename": self._rename,
                "Colour…": self._recolor,
                "Background, or not (left out of shares and areas)": self._toggle_background,
                "Merge the selected classes…": self._merge,
                "Undo all merges": lambda: state.edit(merges={}),
                "Delete": self._delete,
                "Undo the last delete": self._undelete,
            },
        )
        stack(self, self.list)

    def value(self) -> int:
        """Return the value of the selected class, or say that there is none."""
        index = self.list.currentIndex().row()
        if self.state.project.label_column is not None:
            raise DataError("These classes come from a column, and are edited there.")
        if not 0 <= index < len(self._legend.values):
            raise DataError("Add a class first.")
        return self._legend.values[index]

    def refresh(self) -> None:
        """List the project's classes."""
        project = self.state.project
        legend, painting = project.legend, project.label_column is None
        if not painting:
            names = dict(enumerate(classes_in_use(project)[:MOST_LISTED], start=1))
            legend = Legend.make(names, names)
        merged = {old: new for new, olds in project.merges.items() for old in olds}
        listed = []
        for value, name, color in zip(legend.values, legend.names, legend.colors, strict=True):
            count = f"{project.painted_pixels[value]:,} px" if painting else ""
            count = f"background, {count}" if value in legend.background else count
            listed.append((name, color, f"→ {merged[name]}" if name in merged else count))
        self._legend = legend
        self._fill(listed)

    def _fill(self, listed: list[tuple[str, str, str]]) -> None:
        self.list.blockSignals(True)
        while self.list.topLevelItemCount() > len(listed):
            self.list.takeTopLevelItem(len(listed))
        for index, (name, color, note) in enumerate(listed):
            item = self.list.topLevelItem(index) or QTreeWidgetItem(self.list)
            if self._listed[index : index + 1] != [(name, color, note)] or item.text(0) != name:
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setText(0, name)
                item.setIcon(0, swatch(color))
                item.setText(1, note)
        self._listed = listed
        if listed and self.list.currentItem() is None:
            self.list.setCurrentItem(self.list.topLevelItem(0))
        self.list.blockSignals(False)

    def _add(self) -> None:
        project, value = classes.add_class(self.state.latest())
        self.state.update(project)
        self.list.setCurrentItem(self.list.topLevelItem(project.legend.values.index(value)))
        if self.state.opened is not None:
            self._chosen()
        self._rename()

    def _rename(self) -> None:
        self.value()
        self.list.editItem(self.list.currentItem(), 0)

    def _renamed(self, item: Any) -> None:
        try:
            self.value()
            value = self._legend.values[self.list.indexOfTopLevelItem(item)]
            self.state.update(classes.rename_class(self.state.latest(), value, item.text(0)))
        finally:
            self.refresh()

    def _recolor(self) -> None:
        value = self.value()
        if color := dialogs.ask_color(self, self._legend.color_of[value]):
            self.state.update(classes.recolor_class(self.state.latest(), value, color))

    def _merge(self) -> None:
        parts = [item.text(0) for item in self.list.selectedItems()]
        name = "merged"
        if len(parts) > 1:
            name = dialogs.ask_text(self, "Merge", "Train them as one class, named:", parts[0])
        if name:
            self.state.update(classes.merge(self.state.latest(), name, parts))

    def _toggle_background(self) -> None:
        value, project = self.value(), self.state.latest()
        marked = value in project.legend.background
        self.state.update(classes.mark_background(project, value, not marked))

    def _delete(self) -> None:
        value = self.value()
        name, count = self._legend.name_of[value], self.state.latest().painted_pixels[value]
        if not count or dialogs.confirm(self, f"Delete {name} and its {count:,} painted pixels?"):
            project = self.state.latest()
            self._removed.append(classes.RemovedClass.of(project, value))
            self.state.update(classes.remove_class(project, value))
            self._deleted()
            self.state.say(f"Deleted {name}. Edit > Undo the last delete brings it back.")

    def _undelete(self) -> None:
        if not self._removed:
            raise DataError("No class has been deleted since the project was opened.")
        self.state.update(self._removed[-1].put_back(self.state.latest()))
        self._removed.pop()
