"""Bringing tables of spectra into the project, and what the Spectra dock shows of one."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from napari_hsi.core.errors import ChoiceError, DataError
from napari_hsi.core.progress import Progress
from napari_hsi.core.wording import counted
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.project import labels
from napari_hsi.project.tables import NoSpectraError, TableEntry, read_table
from napari_hsi.spectra.opening import Opening

Ask = Callable[[str, Sequence[str]], str | None]


class Tables:
    """What the Data page does with tables."""

    def __init__(self, state: ProjectState, read_sheet: Callable[[Path], object]) -> None:
        self._state, self._read_sheet = state, read_sheet
        self.ask: Ask | None = None
        """Lets the user choose among a workbook's sheets."""

    def add(
        self,
        paths: Sequence[Path],
        opening: Opening | None = None,
        *,
        locked: bool = False,
        worksheet: str | None = None,
    ) -> None:
        """Read tables into the project. One without spectra is the lab sheet of its cubes."""
        state = self._state

        def read(progress: Progress) -> Iterator[tuple[Path, TableEntry | DataError]]:
            for path in paths:
                try:
                    yield path, read_table(path, opening or Opening(), worksheet)
                except (ChoiceError, NoSpectraError) as error:
                    yield path, error

        def take(found: tuple[Path, TableEntry | DataError]) -> None:
            path, table = found
            if isinstance(table, TableEntry):
                before = state.latest()
                project = labels.add_table(before, replace(table, locked=locked))
                state.update(project, show=table.id)
                said = f"Read {counted(len(table.data), 'sample')} from {path.name}."
                if lost := len(before.left_out) - len(project.left_out):
                    said += f" It no longer holds {counted(lost, 'row')} that you left out."
                state.say(said)
            elif isinstance(table, NoSpectraError) and state.project.entries:
                self._read_sheet(path)
            elif isinstance(table, ChoiceError) and self.ask is not None:
                if sheet := self.ask(table.args[0], table.args[2]):
                    self.add([path], opening, locked=locked, worksheet=sheet)
            else:
                raise table

        state.tasks.run(f"add {uuid.uuid4()}", read, take, title="Reading the table")

    def read_again(self, opening: Opening | None = None) -> None:
        """Read the chosen table from its file once more, perhaps with other settings."""
        table = self._chosen()
        if opening != table.opening:
            again = partial(self.add, locked=table.locked, worksheet=table.worksheet)
            again([table.path], opening or table.opening)

    def toggle_lock(self) -> None:
        """Put the chosen table in the locked set, or take it out."""
        table = self._chosen()
        self._state.update(self._state.latest().with_table(replace(table, locked=not table.locked)))

    def remove(self) -> None:
        """Take the chosen table out of the project."""
        self._state.update(labels.remove_table(self._state.latest(), self._chosen()))

    def _chosen(self) -> TableEntry:
        if (table := self._state.table) is None:
            raise DataError("Choose a table at the top of the dock first.")
        return table
