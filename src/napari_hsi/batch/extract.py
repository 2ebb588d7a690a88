"""Extraction from a whole experiment into a file."""

import json
import shutil
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import xarray as xr

from napari_hsi.batch.record import came_with, write_record
from napari_hsi.core.cube import inputs_of
from napari_hsi.core.files import fingerprint
from napari_hsi.core.ownership import check_output, chosen_names
from napari_hsi.io.tables.files import save_table
from napari_hsi.recipes.recipe import Recipe


def resume_folder(out: Path) -> Path:
    """Return where the rows of an unfinished table are kept."""
    return out.with_name(f".{out.name}.parts")


def record_path(out: Path) -> Path:
    """Return the file of a table's record."""
    return out.with_name(f"{out.name}.json")


def check_record(out: Path) -> None:
    """Refuse, before the work, a table whose record would replace someone's file."""
    with _record_name(out):
        check_output(record_path(out))


def save_extraction(
    table: xr.DataArray, recipe: Recipe, out: Path, naming: AbstractContextManager[None]
) -> dict[str, str]:
    """Write the table, within ``naming``, and its record. Return why cubes failed, by name."""
    failures = json.loads(table.attrs.get("failures", "{}"))
    with naming:
        save_table(table, out)
    inputs = {file: fingerprint(file) for file in inputs_of(table)}
    with _record_name(out):
        write_record(record_path(out), recipe, [out.name], inputs=inputs, failures=failures)
    if not failures:
        shutil.rmtree(resume_folder(out), ignore_errors=True)
    return failures


def _record_name(out: Path) -> AbstractContextManager[None]:
    remedy = "Move or delete it, or give the table another name."
    return chosen_names(also_ours=partial(came_with, record_path(out)), remedy=remedy)
