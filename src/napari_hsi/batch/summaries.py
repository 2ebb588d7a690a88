"""What a batch writes about all of its cubes: two tables, a record and a report."""

import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from napari_hsi.batch.one_cube import has_objects
from napari_hsi.batch.record import came_with, write_record
from napari_hsi.batch.results import REPORT, BatchResult, CubeResult
from napari_hsi.core.files import printable
from napari_hsi.core.ownership import STATE_FOLDER, check_output, chosen_names, is_ours
from napari_hsi.core.typing import PathLike
from napari_hsi.io.tables.files import save_table
from napari_hsi.predict.model import Model
from napari_hsi.qa.numbering import numbering
from napari_hsi.qa.report import BatchEntry, save_batch_report

AREAS, OBJECTS, RECORD = "areas.csv", "objects.csv", "run.json"

_OUTDATED = "areas.outdated.csv", "objects.outdated.csv"
_MOST_NOTES = 10
_COUNTS = {"value", "pixels", "object", "area"}
_TABLES = {
    AREAS: "a row for each class of each cube",
    OBJECTS: "a row for each object of each cube",
}


def joined_table(
    cubes: Sequence[CubeResult], fields: list[dict[str, Any]], part: str
) -> pd.DataFrame:
    """Return the "areas" or "objects" of every cube beside its fields.

    A cube that has none still gets a row, which says why.
    """
    measured = {name for cube in cubes for name in getattr(cube, part)}
    if not measured:
        return pd.DataFrame()
    taken, rows = measured | {"warning", "problem"}, []
    keys = dict.fromkeys(key for own in fields for key in own)
    for cube, own in zip(cubes, fields, strict=True):
        shared = {f"{key}_" if key in taken else key: own.get(key, "") for key in keys}
        shared |= {"cube": cube.name, "warning": cube.warning, "problem": ""}
        shared = {key: printable(v) if isinstance(v, str) else v for key, v in shared.items()}
        columns = getattr(cube, part)
        found = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        found = found or [{"problem": printable(cube.error or "no plant or object was found")}]
        rows += [shared | row for row in found]
    frame = pd.DataFrame(rows)
    frame = frame.astype(dict.fromkeys(_COUNTS & measured & set(frame), "Int64"))
    return frame[[*frame.columns.drop(["warning", "problem"]), "warning", "problem"]]


def check_summaries(out: Path, model: Model, inputs: Sequence[PathLike]) -> None:
    """Refuse, before the work, a folder in which a summary would replace someone's file."""
    tables = {AREAS: not model.is_regression, OBJECTS: has_objects(model)}
    with _summary_names(out):
        for name in (*(name for name, wanted in tables.items() if wanted), REPORT, RECORD):
            check_output(out / name, inputs)


def write_summaries(
    result: BatchResult, outdated: Sequence[pd.DataFrame], model: Model, model_checksum: str
) -> None:
    """Write the tables, the report and the record into the batch's folder.

    ``outdated`` is the areas and objects that no longer belong in the tables.
    """
    frames = dict(zip(_OUTDATED, outdated, strict=True))
    frames |= {AREAS: result.areas, OBJECTS: result.objects}
    written = [name for name, frame in frames.items() if not frame.empty]
    notes = list(result.notes[:_MOST_NOTES])
    if (more := len(result.notes) - _MOST_NOTES) > 0:
        notes.append(f"{RECORD} has {more:,} more notes.")
    told = ", and ".join(f"{name} has {what}" for name, what in _TABLES.items() if name in written)
    notice = f"Beside this report and the maps, {told}." if told else ""
    cubes = {
        cube.name: {"source": str(cube.source), "inputs": cube.inputs, "error": cube.error}
        for cube in result.cubes
    }
    about = {"sha256": model_checksum, "classes": model.legend.name_of, "notes": model.notes}
    with _summary_names(result.out):
        for name, frame in frames.items():
            if name in written:
                # Beside an empty cell, a count would otherwise be written as 303.0.
                counts = dict.fromkeys(frame.select_dtypes("Int64"), object)
                save_table(frame.astype(counts), result.out / name)
            elif is_ours(result.out / name):
                (result.out / name).unlink()  # it describes an earlier run
        entries = map(_entry, result.cubes)
        save_batch_report(result.report, model=model, entries=entries, notes=notes, notice=notice)
        facts = {"model": about, "notes": result.notes, "cubes": cubes}
        write_record(result.out / RECORD, model.recipe, [*written, REPORT], **facts)


def _summary_names(out: Path) -> AbstractContextManager[None]:
    return chosen_names(state=out / STATE_FOLDER, also_ours=partial(came_with, out / RECORD))


def _entry(cube: CubeResult) -> BatchEntry:
    pictures = cube.pictures and (cube.pictures[0].read_bytes(), cube.pictures[1].read_bytes())
    areas = pd.DataFrame(cube.areas) if cube.areas else None
    numbers = None
    if pictures and cube.shape and cube.objects:
        with Image.open(io.BytesIO(pictures[0])) as picture:
            aspect = picture.height / picture.width
        numbers = numbering(cube.objects, cube.lab_columns, cube.shape, aspect)
    return BatchEntry(cube.name, cube.check, pictures, areas, cube.error, numbers, cube.lab_columns)
