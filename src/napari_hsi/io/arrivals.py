"""The cubes that arrive in folders."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from napari_hsi.core.errors import HsiError
from napari_hsi.io.captures import cubes_among, is_one_cube, scans_in
from napari_hsi.io.changes import Changes
from napari_hsi.io.folders import forget_listings, hold_listing
from napari_hsi.io.reference_names import folded_stem, roles_in

QUIET_SECONDS = 0.6
"""A file that has not changed for this long may be whole."""
_TAIL_BYTES = 4096


class Arrivals(Changes):
    """Watches folders to any depth."""

    def __init__(self, folders: Sequence[Path]) -> None:
        super().__init__(folders)
        forget_listings()  # what is there now is no arrival, so a held listing must not hide it
        self._changes: dict[str, float] = {}
        """When each file that has just changed will have come to rest."""

    def poll(self) -> list[Path]:
        """Return the cubes of which a file, or a reference, has changed and then come to rest."""
        now, names = time.monotonic(), dict[Path, list[str]]()
        for file in self.look(self._changes):
            # Within one tick of a coarse clock, a file could change again unseen.
            self._changes[file] = time.monotonic() + max(QUIET_SECONDS, self.tick)
        for file in [file for file, at in self._changes.items() if at <= now]:
            del self._changes[file]
            names.setdefault(Path(file).parent, []).append(Path(file).name)
        cubes: set[Path] = set()
        for folder, own in names.items():
            root = next(root for root in self.folders if folder.is_relative_to(root))
            with suppress(HsiError, OSError):  # it has gone again
                cubes.update(_cubes_of(root, folder, own))
        return sorted(cubes)

    def is_changing(self, paths: Iterable[Path | str]) -> bool:
        """Say whether any of these files, or anything in these folders, has just changed."""
        starts = tuple(f"{path}{os.sep}" for path in paths)
        return any(f"{file}{os.sep}".startswith(starts) for file in self._changes)

    def is_changing_for(self, cube: Path) -> bool:
        """Say whether a file that is named after a cube, as its data are, has just changed."""
        stem = folded_stem(cube.name)
        return any(stem in Path(file).name.casefold() for file in self._changes)


def ends_in_zeros(file: Path) -> bool:
    """Say whether the last bytes of a file are all zero."""
    if not file.is_file() or file.stat().st_size < _TAIL_BYTES:
        return False
    with file.open("rb") as opened:
        opened.seek(-_TAIL_BYTES, os.SEEK_END)
        return not any(opened.read())


def _cubes_of(root: Path, folder: Path, names: list[str]) -> list[Path]:
    """Return the cubes that these files of a folder are part of, or are references for."""
    parts = folder.relative_to(root).parts
    listing = hold_listing(folder)
    for depth in range(1, len(parts) + 1):
        if is_one_cube(capture := root.joinpath(*parts[:depth])):
            return [capture]
    roles, scans = roles_in(listing), []
    for name in names:
        if (role := roles.get(folded_stem(name))) is None:
            scans.append(name)
        elif role.owner is None:
            return scans_in(folder)
        else:
            scans += listing.with_stem(role.owner)
    return cubes_among(folder, scans)
