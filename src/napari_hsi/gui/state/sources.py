"""Bringing cubes and label files into the project."""

import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.errors import ChoiceError, DataError, FileError, some_of
from napari_hsi.core.progress import Progress, tracked
from napari_hsi.core.typing import PathLike
from napari_hsi.core.wording import counted
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.gui.state.tables import Ask, Tables
from napari_hsi.io.finding import find_cubes, is_table_file
from napari_hsi.io.in_memory.cubes import as_cube
from napari_hsi.io.outlines.drawing import Drawing
from napari_hsi.io.save import save_cube
from napari_hsi.project import classes, cubes
from napari_hsi.project.entries import Entry, Window
from napari_hsi.project.folder import OWN_CUBES, project_folder
from napari_hsi.project.object_values import anchored
from napari_hsi.project.project import Project
from napari_hsi.project.regions import DrawnRegions, read_regions
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.opening import Opening

LabelFiles = list[tuple[Entry, PathLike]]
ONE_CLASS = "None: all the polygons are one class"


class Sources:
    """What the Data page does to the project."""

    def __init__(self, state: ProjectState) -> None:
        self._state = state
        self.tables = Tables(state, self.read_sheet)
        self.pattern = ""
        """How file names were last read."""
        self.label_files = Derived[LabelFiles](state.tasks, "label files")
        """The label files that lie beside cubes with no paint."""
        self._anchoring = Derived[list[Entry]](state.tasks, "anchoring")
        self._anchoring.changed.connect(self._keep_anchors)
        state.changed.connect(self._follow)

    def add(
        self,
        paths: Sequence[PathLike],
        opening: Opening | None = None,
        *,
        labels: bool = False,
        locked: bool = False,
    ) -> None:
        """Add the cubes and tables in these files and folders, or open the project that one is."""
        state = self._state
        if (folder := next(filter(None, map(project_folder, paths)), None)) is not None:
            state.open_project(folder)
            return
        tables = [Path(path) for path in paths if is_table_file(path) and not Path(path).is_dir()]
        add_tables = partial(self.tables.add, tables, opening, locked=locked)
        if not (paths := [path for path in paths if Path(path) not in tables]):
            add_tables()
            return

        def find(progress: Progress) -> list[Path]:
            if not (found := find_cubes(paths)):
                raise FileError(f"No cube was found in {some_of([str(path) for path in paths])}.")
            return [path.absolute() for path in found]

        def take(found: list[Path]) -> None:
            project = cubes.add_cubes(state.latest(), found, opening)
            wanted = set(found)
            added = [entry for entry in project.entries if entry.path in wanted]
            project = cubes.set_locked(project, added, True) if locked else project
            state.update(project, show=added[0].id)
            if locked:
                state.say(f"Locked {counted(len(added), 'cube')}. Label them as you do the others.")
            if labels:
                self.import_labels(list(classes.label_files(added)))
            if tables:
                add_tables()  # last, since one may be the lab sheet of these cubes

        # Each drop has a key of its own, since a second one adds to the first.
        state.tasks.run(f"add {uuid.uuid4()}", find, take, title="Looking for cubes")

    def add_array(self, data: Any, name: str, *, bands_last: bool) -> None:
        """Add a 3-D array as a cube. A copy goes into the project, which can then be reopened."""
        if np.ndim(data) != 3:
            raise DataError(f"A cube has 3 dimensions, but {name!r} has {np.ndim(data)}.")
        stem = "".join(c if c.isalnum() else "_" for c in name)[:80]
        path = self._state.need_folder() / OWN_CUBES / uuid.uuid4().hex[:8] / f"{stem}.hdr"
        self._state.tasks.run(
            f"copy {path}",
            lambda progress: save_cube(
                as_cube(data, bands_first=not bands_last), path, progress=progress
            ),
            lambda written: self.add([path]),
            title="Copying the layer",
        )

    def set_opening(self, opening: Opening, *, everywhere: bool = False) -> None:
        """Change how the chosen cube, or every cube, is opened. Each keeps its second camera."""
        self._state.say("")
        project = self._state.latest()
        chosen = [e for e in project.entries if everywhere or e.id == self._state.current]
        changed = (replace(e, opening=opening.paired_like(e.opening)) for e in chosen)
        self._state.update(project.with_entries(changed))

    def use_as_white(self, window: Window) -> None:
        """Calibrate the chosen cube with a white panel that lies in it."""
        self._calibrate_with(white_region=self._in_scan(window), panels=None)

    def use_as_panels(self, windows: Sequence[Window], reflectances: str) -> None:
        """Calibrate the chosen cube by an empirical line. The text has a number for each window."""
        # A comma is a decimal mark only within a number, and not in "5%,50%" or "0.05,0.5".
        values = re.findall(r"(?:\d*\.\d+|\d+(?:,\d+)?)\s*%?", reflectances)
        if len(values) != len(windows):
            raise DataError(f"There are {len(values)} reflectances for {len(windows)} rectangles.")
        places = (" ".join(map(str, self._in_scan(window))) for window in windows)
        panels = (f"{at} = {value.strip()}" for at, value in zip(places, values, strict=True))
        self._calibrate_with(white_region=None, panels="; ".join(panels))

    def _in_scan(self, window: Window) -> tuple[int, int, int, int]:
        (top, _), (left, _) = self._state.need_cube().entry.window or ((0, 0), (0, 0))
        rows, cols = window
        return rows[0] + top, rows[1] + top, cols[0] + left, cols[1] + left

    def _calibrate_with(self, **regions: Any) -> None:
        opening = self._state.need_cube().entry.opening
        self.set_opening(replace(opening, calibrate=True, white=None, **regions))

    def cut(self, windows: Sequence[Window]) -> None:
        """Make a cube of each window of the chosen one."""
        self._cut(partial(cubes.cut_into_trays, windows=windows))

    def tile(self, side: int) -> None:
        """Make square tiles of the chosen cube."""
        self._cut(partial(cubes.cut_into_tiles, shape=self._state.need_cube().shape, side=side))

    def _cut(self, cut: Callable[[Project, Entry], Project]) -> None:
        state = self._state
        before, entry = state.latest(), state.project.entry(state.need_cube().entry.id)
        assert entry is not None
        project = cut(before, entry)
        first = next(e for e in project.entries if before.entry(e.id) is None)
        state.update(project, show=first.id)

    def read_names(self, pattern: str) -> None:
        """Fill columns from the names of the files."""
        self._describe(*cubes.fields_from_names(self._state.latest(), pattern), "Names that misfit")
        self.pattern = pattern

    def read_sheet(self, path: Path) -> None:
        """Fill columns from a lab sheet."""

        from napari_hsi.io.tables.lab_sheets import read_sheet
        from napari_hsi.project.sheets import fields_from_sheet, with_sheet_changes

        state, before = self._state, self._state.latest()

        def read(progress: Progress) -> tuple[Project, list[str]]:
            return fields_from_sheet(before, read_sheet(path), progress)

        def take(found: tuple[Project, list[str]]) -> None:
            project = with_sheet_changes(state.latest(), before, found[0])
            self._describe(project, found[1], "Not in the sheet")

        state.tasks.run("sheet", read, take, title="Reading the sheet")

    def find_moved(self, folder: Path) -> None:
        """Look for the missing cubes in a folder."""
        state = self._state

        def take(found: list[Path]) -> None:
            project = cubes.find_again(state.latest(), [path.absolute() for path in found])
            missing = [entry.name for entry in project.entries if not entry.path.exists()]
            self._describe(project, missing, "Still missing")

        state.tasks.run("find", lambda _: find_cubes(folder), take, title="Looking for cubes")

    def import_labels(self, files: LabelFiles, ask: Ask | None = None, **options: str) -> None:
        """Read label files into the project. Strokes that are there already stay on top.

        ``ask`` lets the user say which layer or property is meant, where a file leaves that open.
        """
        state = self._state

        def read(progress: Progress) -> Iterator[tuple[Entry, xr.DataArray]]:
            for entry, path in tracked(files, progress, "Importing labels"):
                yield entry, classes.read_labels(entry, path, **options)

        def take(found: tuple[Entry, xr.DataArray]) -> None:
            if state.latest().entry(found[0].id) is not None:
                state.update(classes.import_labels(state.project, *found))

        def again(option: str, answer: str) -> None:
            chosen = {"label": Path(files[0][1]).stem} if answer == ONE_CLASS else {option: answer}
            self.import_labels(files, ask, **options, **chosen)

        self._run_asking(read, take, ask, again, "Importing labels")

    def import_regions(self, path: Path, ask: Ask, layer: str | None = None) -> None:
        """Give the chosen cube the regions in a file that was made for its whole scan."""
        entry = self._state.need_cube().entry

        def read(progress: Progress) -> Iterator[DrawnRegions]:
            yield read_regions(path, replace(entry, window=None).open(), layer)

        def again(option: str, answer: str) -> None:
            self.import_regions(path, ask, answer)

        take = partial(self.set_regions, entry_id=entry.id)
        self._run_asking(read, take, ask, again, "Importing regions")

    def take_regions(self, drawing: Drawing) -> None:
        """Give the chosen cube regions that were drawn on it."""
        self.set_regions(DrawnRegions.of(drawing, self._state.need_cube().cube))

    def set_regions(self, regions: DrawnRegions | None, entry_id: str | None = None) -> None:
        """Change the regions of a cube, by default the chosen one."""
        project = self._state.latest()
        if (entry := project.entry(entry_id or self._state.current)) is not None:
            self._state.update(project.with_entries([replace(entry, regions=regions)]))

    def _run_asking(
        self,
        read: Callable[[Progress], Iterator[Any]],
        take: Callable[[Any], None],
        ask: Ask | None,
        again: Callable[[str, str], None],
        title: str,
    ) -> None:
        def work(progress: Progress) -> Iterator[Any]:
            try:
                yield from read(progress)
            except ChoiceError as error:
                yield error

        def then(found: Any) -> None:
            if not isinstance(found, ChoiceError):
                take(found)
            elif ask is None:
                raise found
            else:
                question, option, answers = found.args[:3]
                if answer := ask(question, [*answers, ONE_CLASS] if option == "field" else answers):
                    again(option, answer)

        self._state.tasks.run(f"import {uuid.uuid4()}", work, then, title=title)

    def _describe(self, project: Project, left_out: list[str], heading: str) -> None:
        self._state.update(project)
        if left_out:
            self._state.complain(f"{heading}: {some_of(left_out)}.")
        else:
            self._state.say(f"Done for all {len(project.entries):,} cubes.")

    def _follow(self) -> None:
        project = self._state.project
        bare = [entry for entry in project.entries if not project.is_painted(entry)]
        self.label_files.follow(None, [e.source for e in bare], partial(_beside, bare))
        loose = [entry for entry in project.entries if entry.numbered_by is not None]
        work = partial(_anchored, loose, project.recipe) if loose else None
        self._anchoring.follow(None, ([e.source for e in loose], project.recipe.mask), work)

    def _keep_anchors(self) -> None:
        if found := self._anchoring.value:
            self._anchoring.value = None
            self._state.update(self._state.latest().with_anchors(found))


def _anchored(entries: list[Entry], recipe: Recipe, progress: Progress) -> list[Entry]:
    """Tie an older project's values to pixels. A scan that cannot be read gets its turn later."""
    found = []
    for entry in tracked(entries, progress, "Finding objects"):
        with suppress(FileError, DataError):
            found.append(anchored(entry, recipe))
    return [entry for entry in found if entry.numbered_by is None]


def _beside(entries: list[Entry], progress: Progress) -> LabelFiles:
    return list(classes.label_files(entries))
