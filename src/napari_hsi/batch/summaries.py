"""What a batch writes about all of its cubes: two tables, a record and a report."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from napari_hsi.batch.record import write_record
from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.io.tables.files import save_table
from napari_hsi.predict.model import Model
from napari_hsi.qa.report import BatchEntry, save_batch_report

AREAS, OBJECTS, RECORD = "areas.csv", "objects.csv", "run.json"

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
        columns = getattr(cube, part)
        found = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        found = found or [{"problem": cube.error or "no plant or object was found"}]
        rows += [shared | row for row in found]
    frame = pd.DataFrame(rows)
    frame = frame.astype(dict.fromkeys(_COUNTS & measured & set(frame), "Int64"))
    return frame[[*frame.columns.drop(["warning", "problem"]), "warning", "problem"]]


def write_summaries(result: BatchResult, model: Model, model_checksum: str) -> None:
    """Write the tables, the record and the report into the batch's folder."""
    written = []
    for name, frame in {AREAS: result.areas, OBJECTS: result.objects}.items():
        if not frame.empty:
            # Beside an empty cell, a count would otherwise be written as 303.0.
            counts = dict.fromkeys(frame.select_dtypes("Int64"), object)
            save_table(frame.astype(counts), result.out / name)
            written.append(f"{name} has {_TABLES[name]}")
        elif (result.out / RECORD).exists():
            (result.out / name).unlink(missing_ok=True)  # it describes an earlier run's model
    cubes = {
        cube.name: {"source": str(cube.source), "inputs": cube.inputs, "error": cube.error}
        for cube in result.cubes
    }
    about = {"sha256": model_checksum, "classes": model.legend.name_of, "notes": model.notes}
    write_record(result.out / RECORD, model.recipe, model=about, notes=result.notes, cubes=cubes)
    more = len(result.notes) - _MOST_NOTES
    save_batch_report(
        result.report,
        model=model,
        entries=map(_entry, result.cubes),
        notes=[*result.notes[:_MOST_NOTES], *[f"{RECORD} has {more:,} more notes."] * (more > 0)],
        notice=f"Beside this report and the maps, {', and '.join(written)}." * bool(written),
    )


def _entry(cube: CubeResult) -> BatchEntry:
    pictures = cube.pictures and (cube.pictures[0].read_bytes(), cube.pictures[1].read_bytes())
    areas = pd.DataFrame(cube.areas) if cube.areas else None
    return BatchEntry(cube.name, cube.check, pictures, areas, cube.error)
