"""The open project and the cube in view: the state that every page builds on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from psygnal import Signal

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import as_image
from napari_hsi.core.errors import DataError, FileError, HsiError
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Array
from napari_hsi.gui.state.overlays import EVERYTHING, Region, display_scale
from napari_hsi.gui.state.tasks import Tasks
from napari_hsi.project.autosave import (
    Autosaver,
    ChangedElsewhereError,
    check_free,
    data_home,
    new_autosave_folder,
)
from napari_hsi.project.entries import Entry
from napari_hsi.project.folder import OWN_CUBES, copy_own_cubes, open_project, with_own_cubes_in
from napari_hsi.project.project import Project
from napari_hsi.project.tables import TableEntry

SAVING = "save "
"""Starts the keys of the tasks that go on when another project is opened."""


@dataclass(frozen=True, eq=False)
class Opened:
    """The cube in view."""

    entry: Entry
    """As it was on opening: its ``id`` and ``source`` hold, but its cells may be old."""
    cube: xr.DataArray
    raw: xr.DataArray
    scale: tuple[float, float]

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width."""
        return self.cube.shape[1], self.cube.shape[2]

    @cached_property
    def axis(self) -> Axis:
        """The spectral axis."""
        return Axis.of(self.cube)


@dataclass(frozen=True)
class Spot:
    """A place on a cube, and about how many pixels across it is."""

    entry_id: str
    y: float
    x: float
    size: float
    note: str


class ProjectState:
    """Holds the project, saves each edit, and opens the cube that the user turns to."""

    about_to_change = Signal()
    """The last chance to hand in strokes before the project is read or replaced."""
    changed = Signal()
    """The project, the chosen cube or the opened cube is another."""
    said = Signal(str, bool)
    """A message, and whether it reports a problem."""
    saved = Signal()
    started = Signal()
    """Another project was taken up, so results of the one before must go."""
    arrived = Signal(object)
    """The cube of this ``Spot`` is open, and the canvas should show the place."""
    clicked = Signal(int, int)
    """The user clicked this row and column of the canvas."""
    look_at = Signal(float, float)
    """The canvas should centre on this row and column."""

    def __init__(self) -> None:
        self.tasks = Tasks()
        self.tasks.failed.connect(self.complain)
        self.project = Project()
        self.folder: Path | None = None
        self.current: str | None = None
        self.opened: Opened | None = None
        self.problem = ""
        """Why the chosen cube could not be opened."""
        self.save_problem = ""
        self.labels: Array | None = None
        """The paint of the opened cube. It is replaced, never written to."""
        self.in_view: Region = EVERYTHING
        self._saver = Autosaver(lambda error: self.tasks.post(partial(self._on_saved, error)))
        self._opening: Any = None
        self._heading_for: Spot | None = None
        self._labels_stamp: str | None = None

    @property
    def entry(self) -> Entry | None:
        """The chosen cube."""
        return self.project.entry(self.current)

    @property
    def table(self) -> TableEntry | None:
        """The chosen table of spectra, if it is one that is chosen and not a cube."""
        return next((table for table in self.project.tables if table.id == self.current), None)

    @property
    def listed(self) -> list[Entry | TableEntry]:
        """What the user can turn to."""
        return [*self.project.entries, *self.project.tables]

    @property
    def is_autosaved(self) -> bool:
        """Whether the user has yet to choose a folder."""
        return self.folder is None or data_home() in self.folder.parents

    def need_cube(self) -> Opened:
        """Return the opened cube, or say that there is none."""
        if self.table is not None:
            raise DataError("This needs an image, and a table has none. Add or choose a scan.")
        if self.opened is None or self.opened.entry.id != self.current:
            raise DataError(self.problem or "Open a cube first: drop a scan on the window.")
        return self.opened

    def latest(self) -> Project:
        """Return the project with every stroke in it. Edits start from this."""
        self.about_to_change.emit()
        return self.project

    def update(self, project: Project, *, show: str | None = None) -> None:
        """Make this the project and save it; ``show`` is the id of a cube to turn to."""
        self.project = project
        if self.folder is not None or project.has_work:
            self._saver.save(project, self.need_folder())
        self._follow(show or self.current)

    def edit(self, **changes: Any) -> None:
        """Change fields of the project. The last message, perhaps of what this mends, goes."""
        self.say("")
        self.update(replace(self.latest(), **changes))

    def edit_recipe(self, **slots: Any) -> None:
        """Change slots of the recipe. What depends on a slot that is emptied goes with it."""
        if slots.get("mask", True) is None:
            slots["cleanup"] = None
        self.edit(recipe=self.project.recipe.replace(**slots))

    def paint(self, entry_id: str, values: Array) -> None:
        """Keep these labels for a cube."""
        if self.project.entry(entry_id) is None:
            return
        project = self.project.with_paint(entry_id, values)
        if self.opened is not None and self.opened.entry.id == entry_id:
            paint = project.paint[entry_id]
            self.labels, self._labels_stamp = np.asarray(paint.stored), paint.stamp
        self.update(project)

    def turn_to(self, entry_id: str) -> None:
        """Show another cube."""
        self.latest()
        self._heading_for = None
        if self.problem:
            self._opening = None  # choosing a cube that failed tries it again
            self.say("")
        self._follow(entry_id)

    def go_to(self, spot: Spot) -> None:
        """Show a place, in whichever cube it lies."""
        self.turn_to(spot.entry_id)
        self._heading_for = spot
        self._arrive()

    def step(self, by: int) -> None:
        """Show the next or the previous cube."""
        if ids := [one.id for one in self.listed]:
            self.turn_to(ids[(ids.index(str(self.current)) + by) % len(ids)])

    def say(self, text: str) -> None:
        """Tell the user something."""
        self.said.emit(text, False)

    def complain(self, text: str) -> None:
        """Tell the user what went wrong."""
        self.said.emit(text, True)

    def save_file(self, path: Path, write: Callable[[Progress], object]) -> None:
        """Write a file for the user in a worker, and say when it is there."""
        self.tasks.run(
            f"{SAVING}{path}", write, lambda _: self.say(f"Saved {path}"), title="Saving"
        )

    def need_folder(self) -> Path:
        """Return the project's folder; until the user chooses one, it is one of our own."""
        self.folder = self.folder or new_autosave_folder()
        return self.folder

    def save_now(self) -> Path:
        """Return the project's folder once everything is in it."""
        self._saver.save(self.latest(), self.need_folder())
        self._saver.wait()
        return self.need_folder()

    def save_as(self, folder: Path) -> None:
        """Keep the project in a new folder from now on."""
        if folder.absolute() != self.folder:
            check_free(folder)
        old, new = self.folder, folder.absolute()

        def move(_: object = None) -> None:
            project, self.folder = self.latest(), new
            self.update(project if old is None else with_own_cubes_in(project, old, new))

        if old is None or old == new or not (old / OWN_CUBES).exists():
            move()
        else:
            self.tasks.run("copy cubes", partial(copy_own_cubes, old, new), move, title="Copying")

    def open_project(self, folder: Path | None) -> None:
        """Leave this project, which is saved, for the one in a folder or an empty one."""

        def read(progress: Progress) -> Project:
            self._saver.wait()
            return Project() if folder is None else open_project(folder)

        def take(project: Project) -> None:
            if self.latest() is not left:
                self.open_project(folder)  # a stroke came in meanwhile, and must be saved first
                return
            self.start_with(project, folder)

        left = self.latest()
        self.tasks.run("project", read, take, title="Opening the project")

    def start_with(self, project: Project, folder: Path | None) -> None:
        """Take up a project as it lies in its folder, and drop all work on the one before."""
        for key in self.tasks.keys:
            if not key.startswith(SAVING):
                self.tasks.drop(key)
        self.project, self.folder, self.opened, self._opening = project, folder, None, None
        if folder is not None:
            self._saver.take_up(project, folder)
        self.started.emit()
        self._follow(None)
        self.saved.emit()

    def _on_saved(self, error: HsiError | None) -> None:
        self.save_problem = "" if error is None else str(error)
        if isinstance(error, ChangedElsewhereError):
            if error.folder == self.folder and not self.tasks.is_busy("copy cubes"):
                self.save_as(new_autosave_folder())
                self.complain(f"{error} The work in this window goes on in an autosaved copy.")
        elif error is not None:
            self.complain(f"Your work is not saved. {error} Choose Project > Save as.")
        self.saved.emit()

    def _follow(self, wanted: str | None) -> None:
        """Bring the opened cube and its labels in line with the project."""
        ids = [one.id for one in self.listed]
        self.current = wanted if wanted in ids else next(iter(ids), None)
        entry = self.entry
        if self.opened is not None and (entry is None or self.opened.entry.id not in ids):
            self.opened = None
        if entry is None:
            self.tasks.drop("open")
            self._opening, self.problem = None, ""
        elif entry.source != self._opening:
            self._opening, self.problem = entry.source, ""
            work = partial(_open, self.project, entry)
            self.tasks.run("open", work, self._take, title="Opening", otherwise=self._fail)
        self._read_labels()
        self.changed.emit()

    def _take(self, found: tuple[Opened, Array, str | None]) -> None:
        self.latest()
        self.opened, self.labels, self._labels_stamp = found
        self._read_labels()
        self.changed.emit()
        self._arrive()

    def _arrive(self) -> None:
        spot = self._heading_for
        if spot is not None and self.opened is not None and self.opened.entry.id == spot.entry_id:
            self._heading_for = None
            self.arrived.emit(spot)

    def _fail(self, problem: str) -> None:
        self.latest()
        self.opened, self.labels, self.problem = None, None, problem
        self.complain(problem)
        self.changed.emit()

    def _read_labels(self) -> None:
        paint = self.project.paint.get(self.opened.entry.id) if self.opened else None
        if self.opened is None:
            self.labels = None
        elif paint is not None and paint.stamp != self._labels_stamp:
            self.labels, self._labels_stamp = paint.read(), paint.stamp


def _open(project: Project, entry: Entry, progress: Progress) -> tuple[Opened, Array, str | None]:
    if not entry.path.exists():
        raise FileError(f"{entry.path} is missing. Choose Project > Find moved cubes.")
    cube, paint = entry.open(), project.paint.get(entry.id)
    opened = Opened(entry, cube, entry.open(raw=True), display_scale(cube))
    if paint is None:
        return opened, np.zeros(opened.shape, np.uint8), None
    return opened, as_image(paint.read(), cube, "painted labels"), paint.stamp
