"""Edits of a project's list of cubes: adding, cutting, describing and finding them again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.table import make_table
from napari_hsi.core.typing import PathLike
from napari_hsi.extraction.naming import cube_names
from napari_hsi.io.name_fields import fields_from_name
from napari_hsi.io.tables.lab_sheets import RepeatedRowError
from napari_hsi.project.entries import Entry, Window, new_id
from napari_hsi.project.project import Project
from napari_hsi.spectra.opening import Opening

MAX_TILES = 1000
_ROW = "place in the sheet"


def add_cubes(project: Project, paths: Sequence[Path], opening: Opening | None = None) -> Project:
    """Return the project with those of these cubes that it lacks."""
    known = {entry.path for entry in project.entries}
    new = [path for path in dict.fromkeys(p.absolute() for p in paths) if path not in known]
    names = _distinct(cube_names(new), project.names)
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
    labels, pieces = project.labels(entry), []
    for name, (rows, cols) in zip(_distinct(wanted, project.names), windows, strict=True):
        window = (rows[0] + top, rows[1] + top), (cols[0] + left, cols[1] + left)
        piece = replace(entry, id=new_id(), name=name, window=window, object_fields={})
        pieces.append(replace(piece, tile_of=tile_of))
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
    rest = replace(entry, fields={}, object_fields={}, whole_class=None)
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


def fields_from_sheet(project: Project, sheet: pd.DataFrame) -> tuple[Project, list[str]]:
    """Fill columns from a lab sheet. Also returns the cubes that it lacks.

    A sheet with a column ``object`` has a row for each numbered object of each cube.
    """
    numbered = next((name for name in sheet if str(name).strip().casefold() == "object"), None)
    if numbered is None:
        rows = _rows_by_cube(project, sheet)
        changed = [
            replace(e, fields={**e.fields, **rows[e.id]}) for e in project.entries if e.id in rows
        ]
    else:
        changed = _with_object_fields(project, sheet, numbered)
    found = {entry.id for entry in changed}
    return project.with_entries(changed), [e.name for e in project.entries if e.id not in found]


def find_again(project: Project, found: Sequence[Path]) -> Project:
    """Point each missing cube at the file whose path ends most like its own, if one does."""
    changed = []
    for entry in project.entries:
        if entry.path.exists():
            continue
        scores = {p: _shared_ending(p, entry.path) for p in found if p.name == entry.path.name}
        best = [path for path, score in scores.items() if score == max(scores.values())]
        if len(best) == 1:
            beside: dict[str, Any] = {
                role: str(best[0].with_name(Path(old).name))
                for role in ("white", "dark")
                if (old := getattr(entry.opening, role)) and Path(old).parent == entry.path.parent
            }
            changed.append(replace(entry, path=best[0], opening=replace(entry.opening, **beside)))
    return project.with_entries(changed)


def _shared_ending(first: PathLike, second: PathLike) -> int:
    pairs = list(zip(Path(first).parts[::-1], Path(second).parts[::-1], strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _rows_by_cube(project: Project, sheet: pd.DataFrame) -> dict[str, dict[str, str]]:
    """Return the sheet's cells for each cube that it names, without the column of names."""
    from napari_hsi.io.tables.lab_sheets import join_sheet

    if not project.entries:
        raise DataError("Add the cubes before their lab sheet.")
    names = make_table(np.zeros((len(project.entries), 1)), Axis.make(1), {"cube": project.names})
    marked = sheet.assign(**{_ROW: np.arange(len(sheet)) + 0.5})
    indices = join_sheet(names, marked).table[_ROW].values
    rows = {
        entry.id: {str(name): _text(cells.iloc[int(index)]) for name, cells in sheet.items()}
        for entry, index in zip(project.entries, indices, strict=True)
        if np.isfinite(index)
    }
    name_of = {entry.id: entry.name for entry in project.entries}
    naming = [c for c in map(str, sheet) if all(r[c] == name_of[key] for key, r in rows.items())]
    return {key: {c: t for c, t in row.items() if c not in naming} for key, row in rows.items()}


def _with_object_fields(project: Project, sheet: pd.DataFrame, numbered: str) -> list[Entry]:
    numbers = pd.to_numeric(sheet[numbered], errors="coerce")
    if not (numbers % 1 == 0).all():
        odd = _text(sheet[numbered][numbers % 1 != 0].iloc[0])
        raise DataError(f"The sheet's column {numbered!r} must hold object numbers, not {odd!r}.")
    cells: dict[str, dict[str, dict[int, str]]] = {}
    problems = []
    for number, part in sheet.drop(columns=numbered).groupby(numbers.astype(int)):
        try:
            rows = _rows_by_cube(project, part.reset_index(drop=True))
        except RepeatedRowError:
            raise
        except DataError as error:
            problems.append(error)
            continue
        for entry_id, row in rows.items():
            for name, text in row.items():
                cells.setdefault(entry_id, {}).setdefault(name, {})[int(number)] = text
    if problems and not cells:
        raise problems[0]
    return [
        replace(entry, object_fields={**entry.object_fields, **cells[entry.id]})
        for entry in project.entries
        if entry.id in cells
    ]


def _text(cell: object) -> str:
    if pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def _distinct(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    used, names = {name.casefold() for name in taken}, []
    for name in wanted:
        free, number = name, 1
        while free.casefold() in used:
            number += 1
            free = f"{name} ({number})"
        used.add(free.casefold())
        names.append(free)
    return names
