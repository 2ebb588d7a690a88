"""The record of a run: recipe, model, inputs and versions."""

import json
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from napari_hsi.core.files import write_text
from napari_hsi.recipes.recipe import Recipe

_PACKAGES = ("napari-hsi", "numpy", "scipy", "xarray", "dask", "scikit-learn", "numba")


def write_record(path: Path, recipe: Recipe, **facts: Any) -> Path:
    """Write what is needed to repeat a run, or to describe it in a paper."""
    record = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "recipe": recipe.to_dict(),
    }
    return write_text(path, json.dumps(record | facts, indent=1))
