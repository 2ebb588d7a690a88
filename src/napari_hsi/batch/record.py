"""The record of a run: recipe, model, inputs and versions."""

import json
import platform
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from napari_hsi.batch.rows import Entry
from napari_hsi.core.errors import HsiError
from napari_hsi.core.files import atomic_path
from napari_hsi.io.text import read_text
from napari_hsi.recipes.recipe import Recipe

_PACKAGES = ("napari-hsi", "numpy", "scipy", "xarray", "dask", "scikit-learn", "numba")
_MOST_BYTES = 2**28
_SAME_RUN_SECONDS = 60


def write_record(
    path: Path, recipe: Recipe, outputs: list[str], cubes: Iterable[str] | None = None, **facts: Any
) -> None:
    """Write what is needed to repeat a run, or to describe it in a paper.

    ``cubes`` has what ``cube_record`` gave for each.
    """
    record = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": _versions(),
        "recipe": recipe.to_dict(),
        "outputs": outputs,
    }
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(json.dumps(record | facts, indent=1).removesuffix("\n}"))
        if cubes is not None:
            file.write(',\n "cubes": {')
            file.writelines(f"{',' if n else ''}\n  {cube}" for n, cube in enumerate(cubes))
            file.write("\n }")
        file.write("\n}")


def cube_record(entry: Entry) -> str:
    """Return what the record says of a cube."""
    cube = entry.cube
    inputs = {**cube.inputs, **(cube.regions or {})}
    about = {"source": str(cube.source), "inputs": inputs, "error": cube.error}
    return f"{json.dumps(cube.name)}: {json.dumps(about)}"


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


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
