"""The Run page: maps or traits of a whole folder, and a contact sheet of the results."""

from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QLineEdit, QWidget

from napari_hsi.gui.pages.page import Page
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import Choice, attempt, form, label, row
from napari_hsi.gui.widgets.key import Key
from napari_hsi.gui.widgets.sheet import Sheet
from napari_hsi.project.words import field_captions

POLL_MS = 250
TASKS = {False: "map with the model", True: "measure traits"}
UNITS = {None: "as the model was trained", "pixel": "each pixel", "object": "each object"}


class RunPage(Page):
    """A batch that can be tried, stopped and resumed."""

    title = "Run"
    roles = frozenset({"check"})

    def build(self) -> None:
        running = self.state.running
        self.folder, self.out = label(wrap=False), label(wrap=False)
        self.pick_folder = self.button("Choose…", partial(self._pick, "folder", "The scans"))
        self.pick_out = self.button("Choose…", partial(self._pick, "out", "Where the results go"))
        scans = row(self.folder, self.pick_folder, stretch=self.folder)
        results = row(self.out, self.pick_out, stretch=self.out)
        self.task = Choice(TASKS, partial(running.set, "measures"))
        self.watching = QCheckBox("Go on with each scan that arrives")
        self.watching.setToolTip("For a folder that the camera saves to, also on a network share")
        self.watching.toggled.connect(partial(running.set, "watch"))
        self.add(form({"Task": self.task, "Scans": scans, "Results": results}), self.watching)
        self.more = self.section("File names, lab sheet, plots and cluster", self._more)
        self.trial = self.button("Try on three", partial(running.start, trial=True))
        self.report = self.button("Open the report", self._open_report)
        self.headline, self.sheet, self.key = label(), Sheet(self._open_cube), Key()
        self.headline.setStyleSheet("font-weight: bold")
        self.stop = self.button("Stop", running.stop, "Finished maps are kept")
        self.add(row(self.trial, self.report))
        self.add(row(self.headline, self.stop, stretch=self.headline))
        self.add(self.sheet, self.key)
        self.set_main("", running.start)
        self.watch(running.changed, running.finding.changed)
        self._timer = QTimer(self)
        self._timer.timeout.connect(lambda: running.changed.emit() if running.is_busy else None)
        self._timer.start(POLL_MS)

    def open(self) -> None:
        super().open()
        self.state.running.warm_up()

    def refresh(self) -> None:
        running, run = self.state.running, self.state.running.run
        self.folder.setText(_short(running.folder))
        self.out.setText(_short(running.out))
        if self.more.is_unfolded and not self.pattern.hasFocus():
            self.pattern.setText(running.pattern)
        if self.more.is_unfolded:
            if self.margin.text() != running.margin:  # that of a reopened project's run
                self.margin.setText(running.margin)
            self.lab_sheet.setText("none" if running.sheet is None else running.sheet.name)
            self.drop_sheet.setVisible(running.sheet is not None)
            self.plots.setText("none" if running.regions is None else running.regions.name)
            self.drop_plots.setVisible(running.regions is not None)
            self.margin.setEnabled(running.regions is not None)
            self.unit.select(running.unit)
            self.unit.setEnabled(not running.measures)
        for widget in (self.main, self.trial):
            widget.setEnabled(running.is_ready and not running.is_busy)
        for choice in (self.task, self.watching):
            choice.setEnabled(not running.is_busy)
        self.task.select(running.measures)
        verb = "Watch" if running.watch else "Measure" if running.measures else "Map"
        self.main.setText("Resume" if running.can_resume else f"{verb} the folder")
        self.stop.setVisible(running.is_busy)
        self.report.setEnabled(run is not None and run.report is not None)
        stale = f"Out of date: {running.why_stale}. " if running.is_stale else ""
        self.headline.setText("" if run is None else stale + run.describe())
        self.sheet.show_cubes([] if run is None else run.ranked)
        self.sheet.setVisible(bool(self.sheet.rows.cubes))
        self.key.show_finding(running.finding.value)
        self.show_finding(running.finding.value, running.is_stale)
        self.note.setText(self._hint())

    def _hint(self) -> str:
        project, running = self.state.project, self.state.running
        if running.model is None and not running.measures:
            return "Train or load a model on the Train page first, or choose to measure traits."
        is_old = running.model is not None and project.model_is_stale
        hints = ["The model is older than your labels or settings."] if is_old else []
        by = running.model and running.model.recipe.batch_column
        if by and f"{{{by}}}" not in running.pattern and running.sheet is None:
            hints.append(f"The model scales by {by}: give it in the file names or a lab sheet.")
        opening = running.opening
        given = [*opening.reading, *opening.references, *opening.pairing] + (
            ["raw"] if not opening.calibrate else []
        )
        if given:
            captions = field_captions(opening)
            settings = "; ".join(captions.get(name, name) for name in given)
            hints.append(f"Every scan gets these settings of the cube in view: {settings}.")
        if self.sheet.rows.cubes:
            first = "newest" if running.is_busy and running.watch else "most suspicious"
            hints.append(f"The {first} come first. Click one to open it.")
        if running.measures and not hints:
            return "Writes a workbook and a report, with the mask and indices of the Objects page."
        return " ".join(hints) or "Writes a map of each scan, tables of areas, and a report."

    def _more(self) -> QWidget:
        running = self.state.running
        self.pattern, self.scheduler = QLineEdit(), QLineEdit(running.scheduler)
        self.pattern.setPlaceholderText("{crop}_{day}_{treatment}")
        self.pattern.textEdited.connect(lambda text: running.choose(pattern=text))
        self.scheduler.setPlaceholderText("Empty: this computer")
        self.scheduler.setToolTip("The address of a dask scheduler whose workers see these files")
        self.scheduler.textEdited.connect(partial(setattr, running, "scheduler"))
        self.lab_sheet = label(wrap=False)
        self.pick_sheet = self.button("Choose…", self._pick_sheet, "Its columns join the tables")
        self.drop_sheet = self.button("Remove", partial(running.use_sheet, None))
        sheet = row(self.lab_sheet, self.drop_sheet, self.pick_sheet, stretch=self.lab_sheet)
        self.plots, self.margin = label(wrap=False), QLineEdit(running.margin)
        self.pick_plots = self.button("Choose…", self._pick_plots, "Each gets a row, in every scan")
        self.drop_plots = self.button("Remove", partial(running.set, "regions", None))
        self.margin.setPlaceholderText("such as 0.3 m or 2 px")
        self.margin.textEdited.connect(partial(running.set, "margin"))
        self.unit = Choice(UNITS, partial(running.set, "unit"))
        plots = row(self.plots, self.drop_plots, self.pick_plots, stretch=self.plots)
        rows = {"File names": self.pattern, "Lab sheet": sheet, "Plots": plots}
        return form(
            rows | {"Their margin": self.margin, "Map": self.unit, "Scheduler": self.scheduler}
        )

    def _pick_plots(self) -> None:
        if path := dialogs.open_file(self, "Polygons, or an image of numbers", dialogs.LABELS):
            self.state.running.set("regions", path.absolute())

    def _pick_sheet(self) -> None:
        if path := dialogs.open_file(self, "A sheet with a row for each scan", dialogs.TABLES):
            self.state.running.use_sheet(path)

    def _pick(self, role: str, title: str) -> None:
        if folder := dialogs.open_folder(self, title):
            chosen: dict[str, Any] = {role: folder}
            self.state.running.choose(**chosen)

    def _open_cube(self, cube: Any) -> None:
        if cube.error is None:
            attempt(self.state, partial(self.state.running.open, cube))
        else:
            self.state.complain(f"{cube.name}: {cube.error}")

    def _open_report(self) -> None:
        run = self.state.running.run
        if run is not None and run.report is not None and not dialogs.show_file(run.report):
            self.state.complain(f"No browser opened. The report is {run.report}")


def _short(path: Path | None) -> str:
    return "none yet" if path is None else str(Path(*path.parts[-2:]))
