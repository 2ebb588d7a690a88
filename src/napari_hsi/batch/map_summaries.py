"""What a run of ``classify`` writes beside its maps: two tables, a record and a report."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from napari_hsi.batch.cards import without_pictures
from napari_hsi.batch.pacing import Made
from napari_hsi.batch.record import came_with
from napari_hsi.batch.results import BatchResult
from napari_hsi.batch.rows import Entry, Header, Part
from napari_hsi.batch.summaries import Contents, Summaries
from napari_hsi.core.ownership import STATE_FOLDER, check_output, chosen_names
from napari_hsi.core.typing import PathLike
from napari_hsi.predict.model import Model
from napari_hsi.qa.batch_page import area_tables, done_by, drift_notes
from napari_hsi.qa.report import BatchReport

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation

_TABLES: dict[Part, str] = {
    "areas": "a row for each class of each cube",
    "objects": "a row for each object of each cube",
}


class MapSummaries(Summaries):
    """The files in ``out`` that are about all the maps of a model."""

    def __init__(
        self, out: Path, model: Model, checksum: str, evaluation: "Evaluation | None"
    ) -> None:
        super().__init__(out / "report.html", out / "run.json", model.target)
        self._out, self._model, self._checksum, self._evaluation = out, model, checksum, evaluation

    def check(self, inputs: Sequence[PathLike], *, objects: bool) -> None:
        """Refuse, before the work, a folder in which a summary would replace someone's file."""
        wanted = {"areas.csv": bool(self._model.legend.names), "objects.csv": objects}
        tables = (self._out / name for name, is_wanted in wanted.items() if is_wanted)
        with self.chosen_names():
            for path in (*tables, self.report, self.record):
                check_output(path, inputs)

    def write(self, contents: Contents) -> BatchResult:
        model, entries, written = self._model, contents.entries, []
        headers = {part: Header.of(entries, part) for part in _TABLES}
        old = contents.outdated
        tables = {f"{part}.outdated.csv": (Header.of(old, part), old) for part in _TABLES}
        tables |= {f"{part}.csv": (header, entries) for part, header in headers.items()}
        counted = without_pictures(entries)
        notes = (*drift_notes(counted), *contents.notes)
        told = ", and ".join(
            f"{p}.csv has {what}" for p, what in _TABLES.items() if headers[p].names
        )
        with self.chosen_names():
            for name, (header, own) in tables.items():
                self._write_csv(self._out / name, header, own)
                written += [name] if header.names else []
            overview, sheet, _ = self._sections(contents)
            page = self._pages.page(counted, [*overview, *sheet], self._shown(notes))
            self._write_report(page, f"Beside this report and the maps, {told}." if told else "")
            about = {
                "sha256": self._checksum,
                "classes": model.legend.name_of,
                "notes": model.notes,
            }
            self._write_record(entries, model.recipe, written, model=about, notes=notes)
        areas, objects = (partial(header.table, entries) for header in headers.values())
        cubes = tuple(entry.cube for entry in entries)
        return BatchResult(self._out, cubes, areas, objects, notes, self.report, done_by(model))

    def overview(self, entries: Sequence[Entry]) -> Iterator[Made | None]:
        yield area_tables(without_pictures(entries), self._model.legend.without_background()), []

    def chosen_names(self) -> AbstractContextManager[None]:
        also_ours = partial(came_with, self.record)
        return chosen_names(state=self._out / STATE_FOLDER, also_ours=also_ours)

    @cached_property
    def _pages(self) -> BatchReport:
        return BatchReport(self._model, self._evaluation)
