"""What every batch writes about all of its cubes: tables, a record and a report."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.batch.cards import ContactSheet
from napari_hsi.batch.pacing import Made, Paced
from napari_hsi.batch.record import cube_record, write_record
from napari_hsi.batch.results import BatchResult
from napari_hsi.batch.rows import Cells, Entry, Header, Spelled
from napari_hsi.core.files import atomic_path
from napari_hsi.core.ownership import is_ours, superseding
from napari_hsi.io.tables.writers import columns_from, delimited_rows, write_delimited_rows
from napari_hsi.predict.target import Target
from napari_hsi.qa.page import Report, Section
from napari_hsi.qa.report import write_page
from napari_hsi.recipes.recipe import Recipe

_MOST_NOTES = 10


@dataclass(frozen=True)
class Contents:
    """What is to be summed up."""

    entries: Sequence[Entry]
    notes: Sequence[str]
    outdated: Sequence[Entry] = ()
    """The cubes that no longer belong in the tables."""
    newest: Sequence[Entry] | None = None
    """While a watch goes on: the cubes in the order in which they were done."""


class Summaries(ABC):
    """Writes the files, and can do so after every capture: it redoes only what has changed."""

    def __init__(self, report: Path, record: Path, target: Target | None) -> None:
        self.report, self.record = report, record
        self._sheet, self._overview = ContactSheet(target), Paced(self.overview)
        self._spelled = defaultdict[Path, Spelled](Spelled)

    @abstractmethod
    def write(self, contents: Contents) -> BatchResult:
        """Write the files. Returns the result, with the notes that the report adds."""

    @abstractmethod
    def overview(self, entries: Sequence[Entry]) -> Iterator[Made | None]:
        """Make the report's sections on all cubes, as ``Paced`` wants."""

    @abstractmethod
    def chosen_names(self) -> AbstractContextManager[None]:
        """Return the rule of what the files may replace."""

    @property
    def is_behind(self) -> bool:
        """Whether another ``write`` of the same cubes would bring the report further."""
        return self._overview.is_behind

    def _sections(self, contents: Contents) -> tuple[list[Section], list[Section], list[str]]:
        """Return the overview, the contact sheet, and notes on the first."""
        entries, newest = contents.entries, contents.newest
        overview, notes = self._overview.of(entries, is_live=newest is not None)
        sheet = self._sheet.whole(entries) if newest is None else self._sheet.live(entries, newest)
        return overview, sheet, notes

    def _shown(self, notes: Sequence[str]) -> list[str]:
        """Return the first few notes, and say where the others are."""
        more = len(notes) - _MOST_NOTES
        told = [f"{self.record.name} has {more:,} more notes."] if more > 0 else []
        return [*notes[:_MOST_NOTES], *told]

    def _rows(
        self, path: Path, header: Header, entries: Sequence[Entry], spell: Callable[[Cells], str]
    ) -> Spelled:
        self._spelled[path].update(entries, header, lambda entry: spell(header.cells(entry)))
        return self._spelled[path]

    def _write_csv(self, path: Path, header: Header, entries: Sequence[Entry]) -> None:
        with superseding(path):
            if header.names:
                rows = self._rows(path, header, entries, _csv_rows)
                with atomic_path(path) as draft:
                    are_ascii = all(map(str.isascii, rows))
                    write_delimited_rows(draft, header.names, rows, ",", are_ascii=are_ascii)
            elif is_ours(path):
                path.unlink()  # it describes an earlier run

    def _write_report(self, page: Report, notice: str) -> None:
        with superseding(self.report):
            write_page(page, self.report, notice)

    def _write_record(
        self, entries: Sequence[Entry], recipe: Recipe, outputs: list[str], **facts: Any
    ) -> None:
        (cubes := self._spelled[self.record]).update(entries, None, cube_record)
        with superseding(self.record):
            write_record(self.record, recipe, [*outputs, self.report.name], cubes, **facts)


def _csv_rows(cells: Cells) -> str:
    # What a model gave as float32 returns to that, so that 7.7 is not written as 7.699999809.
    with np.errstate(over="ignore"):
        short = {
            name
            for name, values in cells.items()
            if all(type(v) is float and (v != v or float(np.float32(v)) == v) for v in values)
        }
    return "".join(delimited_rows(columns_from(cells, short), ","))
