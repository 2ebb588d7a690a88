"""Names that tell cubes apart."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import xarray as xr

from napari_hsi.core.cube import name_of
from napari_hsi.core.typing import PathLike


def cube_names(cubes: Sequence[xr.DataArray | PathLike]) -> list[str]:
    """Return a distinct name for each cube: its file's, with folders where that is not enough."""
    described = [
        c if isinstance(c, xr.DataArray) else xr.DataArray(0, attrs={"source": str(c)})
        for c in cubes
    ]
    names = [cube.attrs.get("piece") or name_of(cube, "cube") for cube in described]
    folders = [Path(cube.attrs.get("source", "")).absolute().parent.parts[1:] for cube in described]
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
