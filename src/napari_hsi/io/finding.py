"""Finding the cubes in files, folders and patterns."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import FileError, HsiError
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import PathLike
from napari_hsi.io.captures import cubes_among, is_one_cube, main_file, scan_of, scans_in
from napari_hsi.io.folders import is_folder, is_hidden, is_listable, list_folder
from napari_hsi.io.formats import existing, format_of, holds_cube
from napari_hsi.io.references import is_reference
from napari_hsi.io.versions import one_version_each

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dpt", ".xlsx", ".xlsm", ".sli", ".spec")


def is_table_file(path: PathLike) -> bool:
    """Say whether a path names a table rather than a cube."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix in TABLE_SUFFIXES


def is_cube_file(path: PathLike) -> bool:
    """Say whether a file or folder is one cube, and not a picture, a map or a table.

    A damaged cube counts, so that opening it can say what is wrong.
    """
    try:
        given = existing(path)
        if given.is_dir() and not format_of(given):
            return not is_reference(scan_of(given))
        return holds_cube(given)
    except HsiError:
        return False


@checked
def find_cubes(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """List the cubes in files and folders.

    References, maps, hidden files, recycle bins and folders that cannot be read are left out;
    damaged cubes are not. A scan that its camera also saved as radiance or reflectance is listed
    once.

    Parameters
    ----------
    paths
        Files, folders and patterns such as ``day*/*.hdr``. Folders are searched to any depth.

    Returns
    -------
    list of pathlib.Path
        A path for each cube; of an ENVI cube, its header.

    Notes
    -----
    Of several versions of a Specim or Headwall scan, the raw one is listed if it has a white and a
    dark reference, and otherwise the reflectance. To use another version, name its file alone.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> [path.name for path in hsi.find_cubes("sample_data")]
    ['tray_01.hdr', 'tray_02.hdr', 'tray_03.hdr', 'tray_04.hdr']
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    found: dict[Path, Path] = {}
    seen: set[Path] = set()
    for path in map(expanded, given):
        if len(given) == 1 and os.path.isfile(path):  # noqa: PTH113
            return [main_file(path)]
        for match in _matches(path):
            for cube in _cubes_at(match, seen):
                found.setdefault(cube.parent.resolve() / cube.name, cube)
    return one_version_each(list(found.values()))


def _matches(path: Path) -> list[Path]:
    if os.path.lexists(path):
        return [path]
    # Folders that are there are meant literally, whatever brackets their names have.
    root = next((parent for parent in path.parents if is_folder(parent)), Path())
    names = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    if not names:
        raise FileError(f"There is no file or folder {path}. Check its name.")
    # What the pattern spells out is wanted, even if it is hidden.
    shown = (n for n in sorted(names) if not any(map(is_hidden, {*Path(n).parts} - {*path.parts})))
    return [match for name in shown if not is_folder(match := root / name) or is_listable(match)]


def _cubes_at(path: Path, seen: set[Path]) -> Iterator[Path]:
    if not is_folder(path):
        if not is_reference(path):
            yield from cubes_among(path.parent, [path.name])
        return
    # Links can lead in a circle.
    if (real := path.resolve()) in seen:
        return
    seen.add(real)
    if is_one_cube(path):
        if not is_reference(path):
            yield real if path.name in ("", "..") else path
    elif not format_of(path):
        yield from scans_in(path)
        for child in (path / name for name in list_folder(path).names):
            if is_folder(child) and not format_of(child) and is_listable(child):
                yield from _cubes_at(child, seen)
