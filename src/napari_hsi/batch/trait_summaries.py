"""What a run of ``measure`` writes: the table, a record and a report."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from napari_hsi.batch.cards import without_pictures
from napari_hsi.batch.one_kind import of_one_kind
from napari_hsi.batch.pacing import Made
from napari_hsi.batch.results import BatchResult
from napari_hsi.batch.rows import Entry, Header
from napari_hsi.batch.summaries import Contents, Summaries
from napari_hsi.core.ownership import STATE_FOLDER, check_output, chosen_names
from napari_hsi.core.typing import PathLike
from napari_hsi.core.wording import counted
from napari_hsi.predict.model_file import checksum
from napari_hsi.qa.batch_page import drift_notes
from napari_hsi.qa.trait_page import trait_report, trait_sections
from napari_hsi.traits.course import Course
from napari_hsi.traits.files import TraitFile, check_trait_file
from napari_hsi.traits.measuring import OUTLINE, Traits

_NO_NDVI = (
    "There is no NDVI, which needs reflectance with red and near-infrared wavelengths. "
    "Ask for NDVI by name to see what these cubes lack."
)


def table_path(out: Path) -> Path:
    """Return the file of the table, where ``out`` may also be a folder for it."""
    return out / "traits.csv" if out.is_dir() or not out.suffix else out


class TraitSummaries(Summaries):
    """The table's file, and those that take their names from it."""

    def __init__(self, table: Path, traits: Traits, course: Course) -> None:
        model, record = traits.model, table.with_name(f"{table.name}.json")
        super().__init__(
            table.with_suffix(".html"), record, None if model is None else model.target
        )
        self.table, self._traits, self._course = table, traits, course
        self.state = table.parent / STATE_FOLDER / table.name
        """The folder of the notes for resuming."""
        self._model = None if model is None else {"sha256": checksum(model)}

    def check(self, inputs: Sequence[PathLike]) -> None:
        """Refuse, before the work, to replace an input or someone's file."""
        check_trait_file(self.table, inputs)
        with self.chosen_names():
            for path in (self.report, self.record):
                check_output(path, inputs)

    def write(self, contents: Contents) -> BatchResult:
        contents = replace(contents, entries=of_one_kind(contents.entries, self._traits))
        entries, notes = contents.entries, tuple(contents.notes)
        header = Header.of(entries, "objects")
        if header.names:  # else every cube has failed, and an earlier table is worth more than none
            notes = self._write(contents, header)
        cubes, table = tuple(e.cube for e in entries), partial(self._plain(header).table, entries)
        folder = self.table.parent
        return BatchResult(folder, cubes, pd.DataFrame(), table, notes, self.report, "Measured")

    def overview(self, entries: Sequence[Entry]) -> Iterator[Made | None]:
        header = self._plain(Header.of(entries, "objects"))
        return trait_sections(header.names, partial(header.pages, entries), self._course)

    def chosen_names(self) -> AbstractContextManager[None]:
        remedy = "Move or delete it, or give the table another name."
        return chosen_names(state=self.table.parent / STATE_FOLDER, remedy=remedy)

    def _write(self, contents: Contents, header: Header) -> tuple[str, ...]:
        traits, entries, old = self._traits, contents.entries, contents.outdated
        file = TraitFile(self.table, header.names, traits)
        file.write(self._rows(self.table, header, entries, file.rows))
        cubes, (plots, sheet, on_plots) = without_pictures(entries), self._sections(contents)
        notes = (*drift_notes(cubes), *contents.notes, *on_plots)
        if traits.indices is None and "NDVI_mean" not in header.names:
            notes += (_NO_NDVI,)
        count = counted(sum(entry.n_objects for entry in entries), "object")
        with self.chosen_names():
            outdated = self.table.with_suffix(".outdated.csv")
            self._write_csv(outdated, self._plain(Header.of(old, "objects")), old)
            self._write_report(
                trait_report(traits, cubes, plots, sheet, file.meanings, self._shown(notes)),
                f"Beside this report, {self.table.name} has the traits of {count}.",
            )
            facts = {"indices": traits.indices, "quantiles": traits.quantiles, "notes": notes}
            self._write_record(
                entries, traits.recipe, [self.table.name], **facts, model=self._model
            )
        return notes

    def _plain(self, header: Header) -> Header:
        """Leave out the outlines, which only a file of polygons holds."""
        hidden = OUTLINE if self._traits.outlines else None
        return replace(header, names=tuple(name for name in header.names if name != hidden))
