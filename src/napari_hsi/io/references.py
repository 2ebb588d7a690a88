"""Finding the white and dark references that lie beside a scan."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from napari_hsi.core.errors import FileError, some_of
from napari_hsi.core.typing import PathLike
from napari_hsi.io.captures import cubes_among, scan_of
from napari_hsi.io.folders import Folder, list_folder
from napari_hsi.io.formats import existing, expanded
from napari_hsi.io.reference_names import Role, folded_stem, roles_in


class References(NamedTuple):
    """The references of a scan; None where there is none."""

    white: Path | None
    dark: Path | None


def find_references(path: PathLike) -> References:
    """Find the white and the dark reference of a scan or capture folder."""
    return References(find_reference(path, "white"), find_reference(path, "dark"))


def find_reference(path: PathLike, color: str) -> Path | None:
    """Find the "white" or "dark" reference of a scan or capture folder by its name.

    A reference named after the scan (``WHITEREF_scan``, ``scan_white``) wins over one for the
    whole folder (``whiteReference``, ``white``). Two of equal standing are an error.
    """
    scan = scan_of(existing(path))
    names, stem = _names_by_role(list_folder(scan.parent)), folded_stem(scan.name)
    for owner in (stem, None):
        others = [name for name in names.get(Role(color, owner), []) if folded_stem(name) != stem]
        found = cubes_among(scan.parent, others)
        if len(found) > 1:
            raise FileError(
                f"{scan.name} has {len(found)} possible {color} references: "
                f"{some_of([path.name for path in found])}. "
                f"Name the right one ({color}= or --{color})."
            )
        if found:
            return found[0]
    if color == "dark" and Role("white", stem) in names and any(r.color == color for r in names):
        raise FileError(
            f"{scan.name} has no dark reference, though other scans beside it have theirs, so "
            "their reflectances would differ. Put it back, or name one (dark= or --dark)."
        )
    return None


def is_reference(path: PathLike) -> bool:
    """Say whether a file is named as a white or dark reference."""
    file = expanded(path).absolute()
    return file.exists() and folded_stem(file.name) in roles_in(list_folder(file.parent))


@lru_cache(maxsize=16)
def _names_by_role(folder: Folder) -> dict[Role, list[str]]:
    roles, names = roles_in(folder), defaultdict(list)
    for name in folder.names:
        if role := roles.get(folded_stem(name)):
            names[role].append(name)
    return names
