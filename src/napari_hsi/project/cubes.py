"""Edits of a project's list of cubes: adding, cutting, describing and finding them again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress, product
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import PathLike
from napari_hsi.extraction.naming import cube_names
from napari_hsi.io.name_fields import fields_from_name
from napari_hsi.project.anchors import moved, pixels_of
from napari_hsi.project.entries import Entry, Window, new_id
from napari_hsi.project.object_values import anchored
from napari_hsi.project.project import Project
from napari_hsi.spectra.opening import FILE_SETTINGS, Opening

MAX_TILES = 1000


def add_cubes(project: Project, paths: Sequence[Path], opening: Opening | None = None) -> Project:
    """Return the project with those of these cubes that it lacks."""
    known = {entry.path for entry in project.entries}
    new = [path for path in dict.fromkeys(p.absolute() for p in paths) if path not in known]
    names = distinct_names(cube_names(new), project.names)
    added = [Entry(n, path, opening or Opening()) for n, path in zip(names, new, strict=True)]
    return replace(project, entries=(*project.entries, *added))


def remove_cubes(project: Project, ids: Iterable[str]) -> Project:
    """Return the project without these cubes. No file is deleted."""
    gone = set(ids)
    entries = tuple(entry for entry in project.entries if entry.id not in gone)
    paint = {key: paint for key, paint in project.paint.items() if key not in gone}
    return replace(project, entries=entries, paint=paint)


def cut_into_trays(project: Project, entry: Entry, windows: Sequence[Window]) -> Project:
    """Return the project with a cube for each window, which takes over the labels in it.

    The scan itself stays only if it has strokes outside every window.
    """
    return _cut(project, entry, windows, "tray", entry.tile_of)


def cut_into_tiles(project: Project, entry: Entry, shape: tuple[int, int], side: int) -> Project:
    """Return the project with square tiles in place of a cube of this shape, as one group."""
    down, across = (
        [(start, min(start + side, length)) for start in range(0, length, side)] for length in shape
    )
    if (count := len(down) * len(across)) > MAX_TILES:
        raise DataError(
            f"Tiles of {side} pixels would number {count:,}; the limit is {MAX_TILES:,}. "
            "Use larger tiles."
        )
    return _cut(project, entry, list(product(down, across)), "tile", entry.tile_of or entry.name)


def set_locked(project: Project, entries: Iterable[Entry], locked: bool) -> Project:
    """Return the project with these cubes in the locked set, or out of it."""
    return project.with_entries(replace(entry, locked=locked) for entry in entries)


def _cut(
    project: Project, entry: Entry, windows: Sequence[Window], word: str, tile_of: str | None
) -> Project:
    (top, _), (left, _) = entry.window or ((0, 0), (0, 0))
    wanted = [f"{entry.name} {word} {number}" for number in range(1, len(windows) + 1)]
    entry = anchored(entry, project.recipe)
    labels, pieces = project.labels(entry), []
    for name, (rows, cols) in zip(distinct_names(wanted, project.names), windows, strict=True):
        window = (rows[0] + top, rows[1] + top), (cols[0] + left, cols[1] + left)
        piece = replace(entry, id=new_id(), name=name, window=window, tile_of=tile_of)
        pieces.append(_with_objects_in(piece, rows, cols))
        left_out = (one.in_cut(entry.id, piece.id, (rows, cols)) for one in project.left_out)
        project = replace(project, left_out=tuple(left_out))
        if labels is not None:
            project = project.with_paint(piece.id, labels[slice(*rows), slice(*cols)])
            labels[slice(*rows), slice(*cols)] = 0
    if (pick := project.pick) is not None and entry.id in pick.seen:
        project = replace(project, pick=replace(pick, seen=(*pick.seen, *(p.id for p in pieces))))
    index = [other.id for other in project.entries].index(entry.id)
    project = replace(
        project, entries=(*project.entries[:index], *pieces, *project.entries[index:])
    )
    if labels is None or not labels.any():
        return remove_cubes(project, [entry.id])
    rest = replace(
        _with_objects_in(entry, (0, 0), (0, 0)), fields={}, whole_class=None, regions=None
    )
    return project.with_entries([rest]).with_paint(entry.id, labels)


def set_cell(project: Project, entry: Entry, column: str, text: str) -> Project:
    """Return the project with one cell of the table of cubes changed."""
    return project.with_entries([replace(entry, fields={**entry.fields, column: text.strip()})])


def fields_from_names(project: Project, pattern: str) -> tuple[Project, list[str]]:
    """Fill columns from file names, as in ``{crop}_{day}``. Also returns the names that misfit."""
    changed, errors = [], {}
    for entry in project.entries:
        try:
            found = fields_from_name(entry.path, pattern)
        except DataError as error:
            errors[entry.name] = error
        else:
            changed.append(replace(entry, fields={**entry.fields, **found}))
    if errors and not changed:
        raise next(iter(errors.values()))
    return project.with_entries(changed), list(errors)


def find_again(project: Project, found: Sequence[Path]) -> Project:
    """Point each missing cube at the file whose path ends most like its own, if one does."""
    changed = []
    for entry in project.entries:
        if entry.path.exists():
            continue
        scores = {p: _shared_ending(p, entry.path) for p in found if p.name == entry.path.name}
        best = [path for path, score in scores.items() if score == max(scores.values())]
        if len(best) == 1:
            opening, first = _moved_along(entry.opening, entry.path, best[0]), entry.numbered_by
            first = first and (first[0], _moved_along(first[1], entry.path, best[0]))
            changed.append(replace(entry, path=best[0], opening=opening, numbered_by=first))
    return project.with_entries(changed)


def _moved_along(opening: Opening, before: Path, after: Path) -> Opening:
    """References, a second camera's scans and other files may have moved with a scan."""
    depth = min(_shared_ending(before, after), len(before.parents), len(after.parents))
    old_root, new_root = before.parents[depth - 1], after.parents[depth - 1]
    found: dict[str, Any] = {}
    for name in FILE_SETTINGS:
        old = getattr(opening, name)
        if isinstance(old, str) and Path(old).is_relative_to(old_root):
            new = new_root / Path(old).relative_to(old_root)
            found[name] = str(new) if new.exists() else old
    return replace(opening, **found)


def _shared_ending(first: PathLike, second: PathLike) -> int:
    pairs = list(zip(Path(first).parts[::-1], Path(second).parts[::-1], strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _with_objects_in(piece: Entry, rows: tuple[int, int], cols: tuple[int, int]) -> Entry:
    """Keep the values of the objects whose middle lies in a window of the cube."""
    ys, xs = np.median(pixels_of(list(piece.anchors.values())), axis=1).T
    inside = (rows[0] <= ys) & (ys < rows[1]) & (cols[0] <= xs) & (xs < cols[1])
    anchors = {
        key: moved(anchor, -rows[0], -cols[0])
        for key, anchor in compress(piece.anchors.items(), inside)
    }
    cells = {
        name: kept
        for name, own in piece.object_fields.items()
        if (kept := {key: own[key] for key in anchors if key in own})
    }
    return replace(piece, object_fields=cells, anchors=anchors, numbered_by=None)


def distinct_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Return the names, numbered from 2 where they are taken."""
    used, names = {name.casefold() for name in taken}, []
    for name in wanted:
        free, number = name, 1
        while free.casefold() in used:
            number += 1
            free = f"{name} ({number})"
        used.add(free.casefold())
        names.append(free)
    return names
