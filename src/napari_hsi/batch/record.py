"""The record of a run: recipe, model, inputs and versions."""

import json
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from napari_hsi.batch.results import BatchResult
from napari_hsi.core.errors import HsiError
from napari_hsi.core.files import write_text
from napari_hsi.io.text import read_text
from napari_hsi.recipes.recipe import Recipe

_PACKAGES = ("napari-hsi", "numpy", "scipy", "xarray", "dask", "scikit-learn", "numba")
_MOST_BYTES = 2**28
_SAME_RUN_SECONDS = 60


def write_record(path: Path, recipe: Recipe, outputs: list[str], **facts: Any) -> Path:
    """Write what is needed to repeat a run, or to describe it in a paper."""
    record = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "recipe": recipe.to_dict(),
        "outputs": outputs,
    }
    return write_text(path, json.dumps(record | facts, indent=1))


def cubes_record(result: BatchResult) -> dict[str, Any]:
    """Return what the record says of each cube."""
    return {
        cube.name: {
            "source": str(cube.source),
            "inputs": cube.inputs | (cube.regions or {}),
            "error": cube.error,
        }
        for cube in result.cubes
    }


def came_with(record: Path, path: Path) -> bool:
    """Say whether a file without a seal is a record of ours, or was written along with it.

    Version 0.1.0 sealed nothing. Its records, which list no outputs, came right after its tables.
    """
    try:
        stored = json.loads(read_text(record, limit=_MOST_BYTES))
        if "napari-hsi" not in stored["versions"] or "recipe" not in stored:
            return False
        if path == record or "outputs" in stored:
            return path == record
        before = record.stat().st_mtime - path.stat().st_mtime
        is_report = path.suffix == ".html" and b"napari-hsi" in path.read_bytes()
        return 0 <= (abs(before) if is_report else before) < _SAME_RUN_SECONDS
    except (HsiError, OSError, ValueError, TypeError, LookupError, RecursionError):
        return False
