"""Finding the white and dark references that lie beside a scan."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from napari_hsi.core.errors import FileError, HsiError, some_of
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import PathLike
from napari_hsi.io.captures import cubes_among, main_file, scan_of
from napari_hsi.io.folders import Folder, list_folder, per_listing
from napari_hsi.io.formats import existing, format_of, read_stored
from napari_hsi.io.reference_names import Role, folded_stem, roles_in


class ReferencePaths(NamedTuple):
    """The references of a scan; None where there is none."""

    white: Path | None
    dark: Path | None


def find_references(path: PathLike) -> ReferencePaths:
    """Find the white and the dark reference of a scan or capture folder."""
    return ReferencePaths(find_reference(path, "white"), find_reference(path, "dark"))


def find_reference(path: PathLike, color: str) -> Path | None:
    """Find the "white" or "dark" reference of a scan or capture folder by its name.

    A reference named after the scan (``WHITEREF_scan``, ``scan_white``) wins over one for the
    whole folder (``whiteReference``, ``white``). Two of equal standing are an error.
    """
    scan = scan_of(existing(path))
    names, stem = _names_by_role(list_folder(scan.parent)), folded_stem(scan.name)
    for owner in (stem, None):
        others = [name for name in names.get(Role(color, owner), []) if folded_stem(name) != stem]
        found = cubes_among(scan.parent, others) or _single_lines(scan, others)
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


def find_dark_of_white(white: PathLike) -> Path | None:
    """Find the dark that was recorded with a white reference, as Specim's ``WHITEDARKREF_``."""
    path = existing(white)
    folder = list_folder(path.parent)
    if (role := roles_in(folder).get(folded_stem(path.name))) is None:
        return None
    names = _names_by_role(folder).get(Role("whitedark", role.owner), [])
    return next(iter(cubes_among(path.parent, names)), None)


def has_white(path: PathLike) -> bool:
    """Say whether a scan is a white or dark reference, or lies beside a white one."""
    try:
        return is_reference(path) or find_reference(path, "white") is not None
    except FileError:
        return True


def _single_lines(scan: Path, names: list[str]) -> list[Path]:
    """Return the files that hold one line or spectrum of the scan's camera, as a flat array."""
    found = []
    for path in dict.fromkeys(main_file(scan.parent / name) for name in names):
        if format_of(path) is None:
            continue
        with suppress(HsiError):
            _, *sides = read_stored(path, as_map=True).source.shape
            # Where the scan's bands are at the other end, they pass for its height or width.
            size = read_stored(scan).source.shape
            if sides != list(size[1:]) and set(sides) <= {1, *size}:
                found.append(path)
    return found


def is_reference(path: PathLike) -> bool:
    """Say whether a file is named as a white or dark reference."""
    file = expanded(path).absolute()
    return file.exists() and folded_stem(file.name) in roles_in(list_folder(file.parent))


@per_listing
def _names_by_role(folder: Folder) -> dict[Role, list[str]]:
    roles, names = roles_in(folder), defaultdict(list)
    for name in folder.names:
        if role := roles.get(folded_stem(name)):
            names[role].append(name)
    return names
