"""Giving a project's cubes a second camera."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import FileError
from napari_hsi.project.cubes import remove_cubes
from napari_hsi.project.entries import Entry
from napari_hsi.project.project import Project
from napari_hsi.spectra.fusion.names import partner_of
from napari_hsi.spectra.opening import Opening


@dataclass(frozen=True)
class Pairs:
    """What a search for partners found."""

    second: Path
    firsts: list[str]
    """The ids of the cubes to pair."""
    seconds: list[str]
    """The ids of cubes that are those partners, since both cameras' scans were added."""
    lone: list[str]
    """The names of the cubes that have none."""


def find_pairs(entries: Sequence[Entry], second: Path) -> Pairs:
    """Look in a folder, or at one scan, for the partner of each cube."""
    partners, errors = {}, []
    for path in dict.fromkeys(entry.path for entry in entries):
        try:
            partners[path] = partner_of(path, second)
        except FileError as error:
            errors.append(error)
    if not partners:
        raise errors[0]
    by_path = {entry.path: entry for entry in entries}
    # In one folder each is the other's partner, and the shorter wavelengths go first.
    taken = {
        other
        for own, other in partners.items()
        if partners.get(other) != own or _start(by_path[own]) < _start(by_path[other])
    }
    rest = [entry for entry in entries if entry.path not in taken]
    return Pairs(
        second,
        [entry.id for entry in rest],
        [entry.id for entry in entries if entry.path in taken],
        [entry.name for entry in rest if entry.path not in partners],
    )


def with_pairs(project: Project, pairs: Pairs) -> Project:
    """Return the project with its cubes paired. A partner stays listed only if it is painted."""
    firsts, seconds = set(pairs.firsts), set(pairs.seconds)
    paired = [
        replace(entry, opening=replace(entry.opening, fuse_with=str(pairs.second)))
        for entry in project.entries
        if entry.id in firsts
    ]
    bare = [e.id for e in project.entries if e.id in seconds and not project.is_painted(e)]
    return remove_cubes(project.with_entries(paired), bare)


def set_pairing(project: Project, entry: Entry, opening: Opening) -> Project:
    """Change the second camera of a cube, and of all that have the same one."""
    second = entry.opening.fuse_with
    rig = [e for e in project.entries if e.opening.fuse_with == second]
    return project.with_entries(replace(e, opening=e.opening.paired_like(opening)) for e in rig)


def _start(entry: Entry) -> float:
    return float(Axis.of(entry.open(raw=True)).positions[0])
