"""Names that tell cubes apart."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.cube import stem_of
from napari_hsi.core.typing import PathLike


def cube_names(cubes: Sequence[xr.DataArray | PathLike]) -> list[str]:
    """Return a distinct name for each cube: its file's, with folders where that is not enough."""
    described: list[Any] = [
        cube.attrs if isinstance(cube, xr.DataArray) else {"source": cube} for cube in cubes
    ]
    names = [attrs.get("piece") or stem_of(attrs.get("source", "cube")) for attrs in described]
    folders = [
        Path(os.path.normpath(Path(attrs.get("source", "")).absolute())).parent.parts[1:]
        for attrs in described
    ]
    homes: dict[str, set[tuple[str, ...]]] = {}
    for name, folder in zip(names, folders, strict=True):
        homes.setdefault(name.casefold(), set()).add(folder)
    depth = {name: _depth(found) for name, found in homes.items()}
    names = [
        "/".join([*folder[max(len(folder) - depth[name.casefold()], 0) :], name])
        for name, folder in zip(names, folders, strict=True)
    ]
    totals, seen, distinct = Counter(map(str.casefold, names)), Counter[str](), []
    for name in names:
        seen[name.casefold()] += 1
        distinct.append(
            name if totals[name.casefold()] == 1 else f"{name} ({seen[name.casefold()]})"
        )
    return distinct


def _depth(folders: set[tuple[str, ...]]) -> int:
    """Return how many of their last folders tell these apart."""
    depth = 0
    while len({folder[max(len(folder) - depth, 0) :] for folder in folders}) < len(folders):
        depth += 1
    return depth
