"""The cubes that arrive in folders. It polls, since a network share tells of no changes."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from watchdog.utils.dirsnapshot import DirectorySnapshot, DirectorySnapshotDiff

from napari_hsi.core.errors import FileError, HsiError
from napari_hsi.io.captures import cubes_among, is_one_cube, scans_in
from napari_hsi.io.folders import forget_listing, is_hidden, list_folder
from napari_hsi.io.reference_names import folded_stem, roles_in

QUIET_SECONDS = 0.6
"""A file that has not changed for this long may be whole."""


class Arrivals:
    """Watches folders to any depth."""

    def __init__(self, folders: Sequence[Path]) -> None:
        try:
            self._snapshots = {folder: _snapshot(folder) for folder in folders}
        except OSError as error:
            raise FileError(f"Cannot watch {error.filename}: {error.strerror}.") from error
        self.folders = folders
        self._changes: dict[tuple[Path, str], float] = {}
        self.unreachable: dict[Path, str] = {}
        """The cause, for each folder that could not be read at the last look."""

    def poll(self) -> list[Path]:
        """Return the cubes of which a file, or a reference, has changed and then come to rest."""
        for root, before in self._snapshots.items():
            try:
                self._snapshots[root] = _snapshot(root)
            except OSError as error:
                self.unreachable[root] = f"The folder cannot be read: {error.strerror}."
                continue
            self.unreachable.pop(root, None)
            found = DirectorySnapshotDiff(before, self._snapshots[root], ignore_device=True)
            moved = (target for _, target in found.files_moved)
            for file in (*found.files_created, *found.files_modified, *moved):
                self._changes[root, os.fsdecode(file)] = time.monotonic()
        now, names = time.monotonic(), dict[tuple[Path, Path], list[str]]()
        for root, file in [key for key, at in self._changes.items() if now - at >= QUIET_SECONDS]:
            del self._changes[root, file]
            names.setdefault((root, Path(file).parent), []).append(Path(file).name)
        cubes: set[Path] = set()
        for (root, folder), own in names.items():
            with suppress(HsiError, OSError):  # it has gone again
                cubes.update(_cubes_of(root, folder, own))
        return sorted(cubes)

    def is_changing(self, paths: Iterable[Path | str]) -> bool:
        """Say whether any of these files, or anything in these folders, has just changed."""
        starts = tuple(f"{path}{os.sep}" for path in paths)
        return any(f"{file}{os.sep}".startswith(starts) for _, file in self._changes)

    def is_changing_for(self, cube: Path) -> bool:
        """Say whether a file that is named after a cube, as its data are, has just changed."""
        stem = folded_stem(cube.name)
        return any(stem in Path(file).name.casefold() for _, file in self._changes)


def _snapshot(folder: Path) -> DirectorySnapshot:
    def shown(path: str | None) -> Iterator[os.DirEntry[str]]:
        with os.scandir(path) as entries:
            return iter([entry for entry in entries if not is_hidden(entry.name)])

    return DirectorySnapshot(str(folder), listdir=shown)


def _cubes_of(root: Path, folder: Path, names: list[str]) -> list[Path]:
    """Return the cubes that these files of a folder are part of, or are references for."""
    parts = folder.relative_to(root).parts
    forget_listing(folder)
    for depth in range(1, len(parts) + 1):
        if is_one_cube(capture := root.joinpath(*parts[:depth])):
            return [capture]
    listing = list_folder(folder)
    roles, scans = roles_in(listing), []
    for name in names:
        if (role := roles.get(folded_stem(name))) is None:
            scans.append(name)
        elif role.owner is None:
            return scans_in(folder)
        else:
            scans += listing.with_stem(role.owner)
    return cubes_among(folder, scans)
