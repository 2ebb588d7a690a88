"""Extraction from a whole experiment into a file."""

import json
import shutil
from pathlib import Path

import xarray as xr

from napari_hsi.batch.record import write_record
from napari_hsi.core.cube import inputs_of
from napari_hsi.core.files import fingerprint
from napari_hsi.io.tables.files import save_table
from napari_hsi.recipes.recipe import Recipe


def resume_folder(out: Path) -> Path:
    """Return where the rows of an unfinished table are kept."""
    return out.with_name(f".{out.name}.parts")


def save_extraction(table: xr.DataArray, recipe: Recipe, out: Path) -> dict[str, str]:
    """Write the table and its record, and return the cubes that failed with their causes."""
    failures = json.loads(table.attrs.get("failures", "{}"))
    save_table(table, out)
    inputs = {file: fingerprint(file) for file in inputs_of(table)}
    write_record(out.with_name(f"{out.name}.json"), recipe, inputs=inputs, failures=failures)
    if not failures:
        shutil.rmtree(resume_folder(out), ignore_errors=True)
    return failures
