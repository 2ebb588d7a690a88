"""What a batch writes about all of its cubes: two tables, a record and a report."""

import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PIL import Image

from napari_hsi.batch.record import came_with, cubes_record, write_record
from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.core.ownership import STATE_FOLDER, check_output, chosen_names, is_ours
from napari_hsi.core.typing import PathLike
from napari_hsi.io.tables.files import save_table
from napari_hsi.predict.model import Model
from napari_hsi.qa.batch_page import MAX_CARDS, done_by, drift_notes
from napari_hsi.qa.numbering import numbering
from napari_hsi.qa.report import BatchEntry, save_batch_report

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation

AREAS, OBJECTS, RECORD, REPORT = "areas.csv", "objects.csv", "run.json", "report.html"

_OUTDATED = "areas.outdated.csv", "objects.outdated.csv"
_MOST_NOTES = 10
_TABLES = {
    AREAS: "a row for each class of each cube",
    OBJECTS: "a row for each object of each cube",
}


def check_summaries(out: Path, model: Model, inputs: Sequence[PathLike], *, objects: bool) -> None:
    """Refuse, before the work, a folder in which a summary would replace someone's file."""
    tables = {AREAS: bool(model.legend.names), OBJECTS: objects}
    with _summary_names(out):
        for name in (*(name for name, wanted in tables.items() if wanted), REPORT, RECORD):
            check_output(out / name, inputs)


def write_summaries(
    model: Model,
    model_checksum: str,
    evaluation: "Evaluation | None",
    result: BatchResult,
    outdated: BatchResult,
) -> BatchResult:
    """Write the tables, the report and the record. Return the result with any note on drift.

    ``outdated`` has the areas and objects that no longer belong in the tables.
    """
    entries = entries_of(result)
    result = replace(result, notes=(*drift_notes(entries), *result.notes), done=done_by(model))
    frames = dict(zip(_OUTDATED, (outdated.areas, outdated.objects), strict=True))
    frames |= {AREAS: result.areas, OBJECTS: result.objects}
    written = [name for name, frame in frames.items() if not frame.empty]
    told = ", and ".join(f"{name} has {what}" for name, what in _TABLES.items() if name in written)
    about = {"sha256": model_checksum, "classes": model.legend.name_of, "notes": model.notes}
    with _summary_names(result.out):
        for name, frame in frames.items():
            if name in written:
                save_table(_in_own_precision(frame), result.out / name)
            elif is_ours(result.out / name):
                (result.out / name).unlink()  # it describes an earlier run
        save_batch_report(
            result.report,
            model=model,
            entries=entries,
            evaluation=evaluation,
            notes=shown_notes(result.notes, RECORD),
            notice=f"Beside this report and the maps, {told}." if told else "",
        )
        facts = {"model": about, "notes": result.notes, "cubes": cubes_record(result)}
        write_record(result.out / RECORD, model.recipe, [*written, REPORT], **facts)
    return result


def shown_notes(notes: Sequence[str], record: str) -> list[str]:
    """Return the first few notes, and say where the others are."""
    more = len(notes) - _MOST_NOTES
    return [*notes[:_MOST_NOTES], *([f"{record} has {more:,} more notes."] if more > 0 else [])]


def entries_of(result: BatchResult) -> list[BatchEntry]:
    """Return what a report shows of each cube. Only those that get a card have their pictures."""
    done = [cube for cube in result.cubes if cube.check is not None]
    done.sort(key=lambda cube: -cube.check.suspicion if cube.check else 0)
    shown = {cube.name for cube in done[:MAX_CARDS]}
    return [_entry(cube, is_shown=cube.name in shown) for cube in result.cubes]


def _in_own_precision(frame: pd.DataFrame) -> pd.DataFrame:
    """Return to float32 what a model gave as that, so that 7.7 is not written as 7.699999809."""
    with np.errstate(over="ignore"):
        for name, cells in frame.select_dtypes(float).items():
            if (short := cells.astype(np.float32)).astype(float).equals(cells):
                frame = frame.assign(**{str(name): short})
    return frame


def _summary_names(out: Path) -> AbstractContextManager[None]:
    return chosen_names(state=out / STATE_FOLDER, also_ours=partial(came_with, out / RECORD))


def _entry(cube: CubeResult, *, is_shown: bool) -> BatchEntry:
    pictures = [path.read_bytes() for path in cube.pictures or () if is_shown]
    numbers = None
    if pictures and cube.shape and cube.objects:
        with Image.open(io.BytesIO(pictures[0])) as picture:
            aspect = picture.height / picture.width
        numbers = numbering(cube.objects, cube.lab_columns, cube.shape, aspect)
    parts = pictures or None, cube.areas or None, cube.error, numbers, cube.lab_columns
    return BatchEntry(cube.name, cube.check, *parts, cube.verdict)
