"""Paths as people type them."""

import os
from pathlib import Path

from napari_hsi.core.typing import PathLike


def expanded(path: PathLike) -> Path:
    """Expand ``~``. ``Path.expanduser`` raises on names such as Office's ``~$sheet.xlsx``."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
