"""Names that tell cubes apart."""

import os
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from napari_hsi.core.cube import as_cube, stem_of
from napari_hsi.core.typing import PathLike


def cube_names(cubes: Sequence[xr.DataArray | PathLike]) -> list[str]:
    """Return a distinct name for each cube: its file's, with folders where that is not enough."""
    files = [c.attrs.get("source", "") if isinstance(c, xr.DataArray) else c for c in cubes]
    names = with_folders([_short_name(cube) for cube in cubes], files)
    totals, seen, distinct = Counter(map(str.casefold, names)), Counter[str](), []
    for name in names:
        seen[name.casefold()] += 1
        distinct.append(
            name if totals[name.casefold()] == 1 else f"{name} ({seen[name.casefold()]})"
        )
    return distinct


def with_folders(names: Sequence[str], files: Sequence[PathLike]) -> list[str]:
    """Put enough of each file's folders before its name to tell equal names apart.

    A name keeps the folders that it has already, and others of the same name get as many.
    """
    folders = [Path(os.path.normpath(Path(file).absolute())).parent.parts[1:] for file in files]
    stems = [name.rpartition("/")[2] for name in names]
    homes: dict[str, set[tuple[str, ...]]] = {}
    depths = Counter[str]()
    for name, key, folder in zip(names, map(str.casefold, stems), folders, strict=True):
        homes.setdefault(key, set()).add(folder)
        depths[key] = max(depths[key], name.count("/"))
    for key, found in homes.items():
        while len({_last(folder, depths[key]) for folder in found}) < len(found):
            depths[key] += 1
    return [
        "/".join([*_last(folder, depths[stem.casefold()]), stem])
        for stem, folder in zip(stems, folders, strict=True)
    ]


def _last(folders: tuple[str, ...], count: int) -> tuple[str, ...]:
    return folders[max(len(folders) - count, 0) :]


def _short_name(cube: xr.DataArray | PathLike) -> str:
    if not isinstance(cube, xr.DataArray):
        return stem_of(cube)
    if cube.attrs.get("piece") or "source" in cube.attrs:
        return cube.attrs.get("piece") or stem_of(cube.attrs["source"])
    # With no file it is named by its values, so that it is one group in every table it is in.
    cube = as_cube(cube)
    middle_row = np.asarray(cube.data[:, cube.shape[1] // 2], np.float32)
    return f"cube {zlib.crc32(middle_row.tobytes()):08x}"
