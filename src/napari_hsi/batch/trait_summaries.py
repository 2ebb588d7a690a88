"""What a run of ``measure`` writes: the table, a record and a report."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from napari_hsi.batch.record import cubes_record, write_record
from napari_hsi.batch.results import BatchResult
from napari_hsi.batch.summaries import entries_of, shown_notes
from napari_hsi.core.ownership import STATE_FOLDER, check_output, chosen_names, is_ours
from napari_hsi.core.typing import PathLike
from napari_hsi.core.wording import counted
from napari_hsi.io.tables.files import save_table
from napari_hsi.predict.model_file import checksum
from napari_hsi.qa.batch_page import drift_notes
from napari_hsi.qa.trait_page import save_trait_report, trait_sections
from napari_hsi.traits.columns import explained
from napari_hsi.traits.course import Course
from napari_hsi.traits.files import check_trait_file, save_traits
from napari_hsi.traits.measuring import OUTLINE, Traits

_NO_NDVI = (
    "There is no NDVI, which needs reflectance with red and near-infrared wavelengths. "
    "Ask for it with --index NDVI to see what these cubes lack."
)


@dataclass(frozen=True)
class TraitFiles:
    """The table's file, and those that take their names from it."""

    table: Path
    traits: Traits
    course: Course

    @staticmethod
    def table_path(out: Path) -> Path:
        """Return the file of the table, where ``out`` may also be a folder for it."""
        return out / "traits.csv" if out.is_dir() or not out.suffix else out

    @property
    def report(self) -> Path:
        """The web page."""
        return self.table.with_suffix(".html")

    @property
    def record(self) -> Path:
        """The settings, inputs and versions."""
        return self.table.with_name(f"{self.table.name}.json")

    @property
    def state(self) -> Path:
        """The folder of the notes for resuming."""
        return self.table.parent / STATE_FOLDER / self.table.name

    def check(self, inputs: Sequence[PathLike]) -> None:
        """Refuse, before the work, to replace an input or someone's file."""
        check_trait_file(self.table, inputs)
        with self._chosen_names():
            for path in (self.report, self.record):
                check_output(path, inputs)

    def write(self, result: BatchResult, outdated: BatchResult | None) -> BatchResult:
        """Write the files. Returns the result with the notes that the report adds."""
        traits, model = self.traits, self.traits.model
        if result.objects.empty or len(result.failures) == len(result.cubes):
            return replace(result, done="Measured")  # an earlier table is worth more than none
        save_traits(result.objects, self.table, traits)
        table = result.objects.drop(columns=OUTLINE) if traits.outlines else result.objects
        entries, (sections, on_plots) = entries_of(result), trait_sections(table, self.course)
        notes = (*drift_notes(entries), *result.notes, *on_plots)
        if traits.indices is None and "NDVI_mean" not in table:
            notes += (_NO_NDVI,)
        result = replace(result, objects=table, notes=notes, done="Measured")
        old = self.table.with_suffix(".outdated.csv")
        with self._chosen_names():
            if outdated is not None and not outdated.objects.empty:
                save_table(outdated.objects.drop(columns=OUTLINE, errors="ignore"), old)
            elif is_ours(old):
                old.unlink()
            count = counted(int(table["object"].count()), "object")
            save_trait_report(
                self.report,
                traits,
                entries,
                sections,
                explained(table.columns, traits),
                notes=shown_notes(notes, self.record.name),
                notice=f"Beside this report, {self.table.name} has the traits of {count}.",
            )
            facts = {"indices": traits.indices, "quantiles": traits.quantiles, "notes": notes}
            facts["model"] = None if model is None else {"sha256": checksum(model)}
            outputs = [self.table.name, self.report.name]
            write_record(self.record, traits.recipe, outputs, **facts, cubes=cubes_record(result))
        return result

    def _chosen_names(self) -> AbstractContextManager[None]:
        remedy = "Move or delete it, or give the table another name."
        return chosen_names(state=self.table.parent / STATE_FOLDER, remedy=remedy)
