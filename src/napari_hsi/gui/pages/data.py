"""The Data page: add cubes, look at them, calibrate, cut and describe them."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from qtpy.QtWidgets import QWidget

from napari_hsi.core.errors import DataError
from napari_hsi.gui.pages.page import Page
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import attempt, column, label, menu_button, row
from napari_hsi.gui.widgets.forms import SettingsForm
from napari_hsi.gui.widgets.pairing import SecondCamera
from napari_hsi.gui.widgets.table import TableView
from napari_hsi.gui.widgets.tables import TableRows, table_settings
from napari_hsi.gui.widgets.views import ViewChooser
from napari_hsi.project import cubes
from napari_hsi.project.autosave import autosaved
from napari_hsi.project.entries import Entry
from napari_hsi.spectra.opening import PAIRING

NAME = "cube "
"""The heading of the names. No column of the user's ends in a space, so none can clash."""


class DataPage(Page):
    """From files to calibrated cubes, with what is known about each."""

    title = "Data"

    def build(self) -> None:
        self.facts, self.views = label(), ViewChooser(self.state)
        self.reopen = self.button("Continue where I left off", self._reopen)
        self._can_reopen = bool(autosaved())
        self.sample = self.button("Try it on simulated trays", self._open_sample)
        self.add(self.facts, self.reopen, self.sample, self.views)
        self.rows = TableRows(self.state)
        self.add(self.rows)
        self.reading = self.section("Wavelengths and kind of values", self._reading)
        self.calibration = self.section("Calibration and wavelengths", self._calibration)
        self.regions = self.section("White panel and trays", self._regions)
        self.second = self.section("Second camera", self._second_camera)
        self.listing = self.section("Table of cubes", self._listing, unfolded=True)
        self.more = menu_button(
            self.state,
            "More",
            {
                "Use the selected layer as a cube (bands first)": partial(self._use_layer, False),
                "Use the selected layer as a cube (bands last)": partial(self._use_layer, True),
                "Show all bands as a stack": self.canvas.show_stack,
                "Read this table again from its file": self.state.sources.tables.read_again,
                "Lock or unlock this cube or table": self._toggle_lock,
                "Remove it from the project": self._remove,
            },
        )
        self.add_files = self.button("Add files…", self._add_files)
        tip = "Samples for a last, external score. Nothing is trained or chosen on them"
        self.add_locked = self.button("Add a locked set…", self._add_locked, tip)
        self.add_folder = self.button("Add a folder…", self._add_folder)
        self.add(row(self.add_files, self.add_folder), row(self.add_locked, self.more))
        self.set_main("", self._go_on)
        self.watch(self.state.picture.facts.changed)

    def refresh(self) -> None:
        state, facts = self.state, self.state.picture.facts
        entry, table, project = state.entry, state.table, state.project
        if entry is None:
            self.facts.setText(
                "Drop a scan, a folder or a table of spectra here. White and dark references "
                "beside a scan are found."
            )
        else:
            self.facts.setText(
                state.problem or (facts.value.text if facts.value else facts.problem)
            )
        is_empty = state.current is None
        self.reopen.setVisible(is_empty and self._can_reopen and state.folder is None)
        self.sample.setVisible(is_empty)
        self.facts.setVisible(table is None)
        self.rows.setVisible(table is not None)
        self.reading.setVisible(table is not None)
        if table is not None:
            self.rows.show_table(table)
        if table is not None and self.reading.is_unfolded:
            self.table_opening.show_value(table.opening)
        for part in (
            self.views,
            self.calibration,
            self.regions,
            self.second,
            self.listing,
        ):
            part.setVisible(entry is not None)
        for widget in (self.add_locked, self.add_folder, self.note):
            widget.setVisible(not is_empty)
        self.main.setText("Add a folder of scans…" if is_empty else "Next: label and train")
        self.note.setText(
            "Explore shows how the samples differ. On Train, you choose what to predict."
            if table is not None
            else "If you like, see what differs on Explore, and drop the background on Objects."
        )
        if entry is not None and self.calibration.is_unfolded:
            self.opening.show_value(entry.opening)
        if entry is not None and self.second.is_unfolded:
            self.pairing.refresh()
        if entry is not None and self.listing.is_unfolded:
            columns = list(dict.fromkeys([*project.columns, "class", "group"]))
            cells = {name: [e.fields.get(name, "") for e in project.entries] for name in columns}
            names = [e.caption for e in project.entries]
            self.table.show_frame(pd.DataFrame({NAME: names} | cells), columns)
            self.table.select(project.names.index(entry.name))

    def _reading(self) -> QWidget:
        self.table_opening = table_settings(self.state)
        return self.table_opening

    def _calibration(self) -> QWidget:
        self.opening = SettingsForm(
            self.state, self._entry().opening, self.state.sources.set_opening
        )
        self.opening.hide_fields(PAIRING)
        self.white = self.button("White…", partial(self._choose_reference, "white"))
        self.dark = self.button("Dark…", partial(self._choose_reference, "dark"))
        self.everywhere = self.button("Use for all cubes", self._use_everywhere)
        return column(self.opening, row(self.white, self.dark, self.everywhere))

    def _regions(self) -> QWidget:
        self.draw = self.button("Draw", self.canvas.draw_rectangles)
        self.as_white = self.button("Use as white", self._use_as_white)
        self.as_trays = self.button("Cut into trays", self._cut)
        self.as_tiles = self.button("Tiles…", self._tile, "Cut this cube into squares")
        tip = "Calibrate by an empirical line through two or more grey panels"
        self.as_panels = self.button("Use as panels…", self._use_as_panels, tip)
        hint = label("Draw a rectangle on a white panel, on each grey one, or around each tray.")
        calibrating = row(self.draw, self.as_white, self.as_panels)
        return column(hint, calibrating, row(self.as_trays, self.as_tiles))

    def _second_camera(self) -> QWidget:
        self.pairing = SecondCamera(self.state)
        return self.pairing

    def _listing(self) -> QWidget:
        self.table = TableView(self._turn_to, self._edit_cell)
        self.table.setMinimumHeight(110)
        self.from_names = self.button("Fill from file names…", self._read_names)
        self.from_sheet = self.button("Fill from a lab sheet…", self._read_sheet)
        return column(self.table, row(self.from_names, self.from_sheet))

    def _entry(self) -> Entry:
        if (entry := self.state.entry) is None:
            raise DataError("Add a cube first.")
        return entry

    def _go_on(self) -> None:
        if self.state.current is None:
            self._add_folder()
        else:
            self.page_wanted.emit("Train")

    def _add_folder(self) -> None:
        if folder := dialogs.open_folder(self, "Add every scan in a folder"):
            self.state.sources.add([folder])

    def _add_locked(self) -> None:
        if self.state.table is not None:
            if paths := dialogs.open_files(self, "Add tables to the locked set", dialogs.TABLES):
                self.state.sources.add(paths, locked=True)
        elif folder := dialogs.open_folder(self, "Add every scan in a folder to the locked set"):
            self.state.sources.add([folder], locked=True)

    def _toggle_lock(self) -> None:
        if self.state.table is not None:
            self.state.sources.tables.toggle_lock()
            return
        project, entry = self.state.latest(), self._entry()
        self.state.update(cubes.set_locked(project, [entry], not entry.locked))

    def _add_files(self) -> None:
        if paths := dialogs.open_files(self, "Add scans or tables of spectra"):
            self.state.sources.add(paths)

    def _open_sample(self) -> None:
        from napari_hsi.gui.plugin.samples import simulated_folder

        add = partial(self.state.sources.add, labels=True)
        self.state.tasks.run("sample", lambda _: [simulated_folder()], add, title="Simulating")

    def _reopen(self) -> None:
        self.state.open_project(next(iter(autosaved()), None))

    def _choose_reference(self, role: str) -> None:
        if path := dialogs.open_file(self, f"Choose the {role} reference"):
            changes: dict[str, Any] = {role: str(path)}
            if role == "white":
                changes |= {"white_region": None, "panels": None}
            opening = replace(self._entry().opening, calibrate=True, **changes)
            self.state.sources.set_opening(opening)

    def _use_everywhere(self) -> None:
        self.state.sources.set_opening(self._entry().opening, everywhere=True)
        self.state.say(f"All {len(self.state.project.entries):,} cubes are now opened this way.")

    def _use_as_white(self) -> None:
        self.state.sources.use_as_white(self.canvas.take_rectangles()[-1])

    def _use_as_panels(self) -> None:
        question = "The reflectance of each panel, in the order in which you drew them."
        if text := dialogs.ask_text(self, "Empirical line", question, "0.05 0.5"):
            self.state.sources.use_as_panels(self.canvas.take_rectangles(), text)

    def _cut(self) -> None:
        self.state.sources.cut(self.canvas.take_rectangles())

    def _tile(self) -> None:
        question = "The side of a tile, in pixels. Scores hold out all tiles of a cube together."
        if side := dialogs.ask_number(self, "Cut into tiles", question, 512, 8):
            self.state.sources.tile(side)

    def _turn_to(self, index: int) -> None:
        self.state.turn_to(self.state.project.entries[index].id)

    def _edit_cell(self, index: int, name: str, text: str) -> None:
        project = self.state.latest()
        edited = cubes.set_cell(project, project.entries[index], name, text)
        attempt(self.state, partial(self.state.update, edited))

    def _read_names(self) -> None:
        question = "Name the parts of the file names. {crop}_{day}_{class} reads wheat_4_rust."
        if pattern := dialogs.ask_text(
            self, "Columns from file names", question, "{group}_{class}"
        ):
            self.state.sources.read_names(pattern)

    def _read_sheet(self) -> None:
        title = "A sheet with a row for each cube, or for each cube and object"
        if path := dialogs.open_file(self, title, dialogs.TABLES):
            self.state.sources.read_sheet(path)

    def _use_layer(self, bands_last: bool) -> None:
        layer = self.canvas.viewer.layers.selection.active
        if not hasattr(layer, "rgb") or self.canvas.layers.owns(layer):
            raise DataError("Select a 3-D image layer of your own in the layer list first.")
        data = layer.data[0] if layer.multiscale else layer.data
        self.state.sources.add_array(data, layer.name, bands_last=bands_last)
        layer.visible = False

    def _remove(self) -> None:
        if self.state.table is not None:
            self.state.sources.tables.remove()
            return
        entry, project = self._entry(), self.state.latest()
        question = f"Remove {entry.name} and the labels painted on it? Its file is not touched."
        if not project.is_painted(entry) or dialogs.confirm(self, question):
            self.state.update(cubes.remove_cubes(self.state.latest(), [entry.id]))
