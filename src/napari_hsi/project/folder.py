"""A project on disk: a JSON file, ``model.hsi``, and folders of labels, tables and history."""

import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import FileError, HsiError
from napari_hsi.core.files import atomic_path, write_text
from napari_hsi.core.legend import Legend
from napari_hsi.core.ownership import chosen_names
from napari_hsi.core.paths import expanded
from napari_hsi.core.progress import Progress, tracked
from napari_hsi.core.table import as_table
from napari_hsi.core.typing import PathLike
from napari_hsi.io.text import read_text
from napari_hsi.predict.model import load_model
from napari_hsi.project.anchors import pixels_of
from napari_hsi.project.archive import read_archive, write_archive
from napari_hsi.project.entries import Entry
from napari_hsi.project.left_out import LeftOut
from napari_hsi.project.paint import Paint
from napari_hsi.project.project import Project
from napari_hsi.project.records import HISTORY, KEPT_NAME, Kept, Record, SearchWinner
from napari_hsi.project.regions import DrawnRegions
from napari_hsi.project.tables import TableEntry
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.opening import FILE_SETTINGS, Opening

VERSION = 2
"""Version 1 kept the values of objects by their numbers alone."""
PROJECT_FILE = "napari-hsi-project.json"
MODEL_FILE = "model.hsi"
OWN_CUBES = "cubes"
"""The folder of cubes that have no other file, such as copies of layers."""
TABLES = "tables"
MAX_FILE_BYTES = 64 * 2**20
_ID = "[0-9a-f]{12}"

opened_from: WeakKeyDictionary[Project, str] = WeakKeyDictionary()
"""The ``stored_text`` from which each project was opened."""


def project_folder(path: PathLike) -> Path | None:
    """Return the project's folder if ``path`` is that folder or its project file."""
    given = expanded(path).absolute()
    folder = given.parent if given.name == PROJECT_FILE else given
    return folder if os.path.isfile(folder / PROJECT_FILE) else None  # noqa: PTH113 (never raises)


def labels_path(folder: Path, entry_id: str) -> Path:
    """Return the file that holds a cube's painted labels."""
    return folder / "labels" / f"{entry_id}.tif"


@checked
def open_project(path: PathLike) -> Project:
    """Open a project folder that the Workflow dock saved.

    Parameters
    ----------
    path
        The project's folder.

    Returns
    -------
    Project
        ``project.table()`` is its training table, ``project.cube(name)`` a cube, and
        ``project.recipe`` and ``project.model`` are ready to use.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> project = hsi.open_project("my project")
    >>> project.names
    ['tray']
    """
    folder = project_folder(path)
    if folder is None:
        raise FileError(f"{path} is not a project: it holds no {PROJECT_FILE}.")
    file = folder / PROJECT_FILE
    try:
        stored = json.loads(text := read_text(file, limit=MAX_FILE_BYTES))
        if stored["version"] not in range(1, VERSION + 1):
            raise FileError(
                f"{file} has version {stored['version']!r:.20}; this napari-hsi reads up to "
                f"version {VERSION}. Update napari-hsi."
            )
        project = _from_stored(stored, folder)
    except FileError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise FileError(f"{file} is damaged ({error!s:.200}). Restore it from a copy.") from error
    if stored.get("has_model") and (folder / MODEL_FILE).exists():
        try:
            project = replace(project, model=load_model(folder / MODEL_FILE))
        except HsiError as error:
            raise FileError(f"{error} Remove that file to open the project without it.") from error
    opened_from[project] = text
    return project


def stored_text(folder: Path) -> str | None:
    """Return the content of a folder's project file, which every edit changes, if it has one."""
    file = folder / PROJECT_FILE
    return read_text(file, limit=MAX_FILE_BYTES) if file.exists() else None


def save_project(project: Project, folder: Path, *, with_model: bool = True) -> None:
    """Write what has changed. A kill at any point leaves a project that opens.

    In this order, a kill can make a model look out of date, but never the reverse.
    """
    if with_model and project.model is not None:
        project.model.save(folder / MODEL_FILE)
    for table in project.tables:
        if not (path := _table_path(folder, table.id)).exists():
            write_archive(table.data, path)
    parts = [part for record in project.history for part in (record.model, record.score)]
    kept = [part for part in (*parts, project.last_run) if part is not None]
    for part in kept:
        part.save(folder)
    write_text(folder / PROJECT_FILE, json.dumps(_to_stored(project, folder), indent=1))
    _remove_others(folder / TABLES, {f"{table.id}.npz" for table in project.tables})
    _remove_others(folder / HISTORY, {part.name for part in kept})
    # Each stroke renews the project's own labels.
    with chosen_names(also_ours=lambda path: True, sealing=False):
        for entry_id, paint in project.paint.items():
            paint.save(labels_path(folder, entry_id), project.legend)


def copy_own_cubes(old: Path, new: Path, progress: Progress) -> None:
    """Copy the cubes that live in one project folder to another."""
    files = [path for path in (old / OWN_CUBES).rglob("*") if path.is_file()]
    for file in tracked(files, progress, "Copying cubes"):
        with atomic_path(new / file.relative_to(old)) as draft:
            shutil.copyfile(file, draft)


def with_own_cubes_in(project: Project, old: Path, new: Path) -> Project:
    """Return the project pointing at the copies that ``copy_own_cubes`` made."""
    own = (entry for entry in project.entries if entry.path.is_relative_to(old / OWN_CUBES))
    moved = (replace(entry, path=new / entry.path.relative_to(old)) for entry in own)
    return project.with_entries(entry for entry in moved if entry.path.exists())


def _table_path(folder: Path, table_id: str) -> Path:
    return folder / TABLES / f"{table_id}.npz"


def _remove_others(folder: Path, names: set[str]) -> None:
    """Delete our own copies of what the user has removed from the project."""
    for path in folder.glob("*.*"):
        if KEPT_NAME.fullmatch(path.name) and path.name not in names:
            with suppress(OSError):
                path.unlink()


def _to_stored(project: Project, folder: Path) -> dict[str, Any]:
    return {
        "version": VERSION,
        "classes": json.loads(project.legend.to_json()),
        "recipe": project.recipe.to_dict(),
        "earlier_recipe": project.earlier_recipe and project.earlier_recipe.to_dict(),
        "pick": project.pick and project.pick.to_stored(),
        "label_column": project.label_column,
        "group_column": project.group_column,
        "merges": project.merges,
        "has_model": project.model is not None,
        "trained_on": project.trained_on,
        "cubes": [_stored_entry(e, project.paint.get(e.id), folder) for e in project.entries],
        "tables": [_stored_table(table, folder) for table in project.tables],
        "from_tables": project.from_tables,
        "history": [record.to_stored() for record in project.history],
        "score_shown": project.score_shown,
        "returned_at": project.returned_at,
        "last_run": project.last_run and project.last_run.name,
        "further_labels": project.further_labels,
        "left_out": [vars(sample) for sample in project.left_out],
    }


def _stored_table(table: TableEntry, folder: Path) -> dict[str, Any]:
    return {
        "id": table.id,
        "name": table.name,
        "file": _stored_path(table.path, folder),
        "opening": _stored_opening(table.opening, folder),
        "worksheet": table.worksheet,
        "locked": table.locked,
    }


def _table(stored: dict[str, Any], folder: Path) -> TableEntry:
    return TableEntry(
        str(stored["name"]),
        _found_path(stored["file"], folder),
        as_table(read_archive(_table_path(folder, _checked_id(stored["id"])))),
        _found_opening(stored["opening"], folder),
        stored["worksheet"] and str(stored["worksheet"]),
        bool(stored["locked"]),
        stored["id"],
    )


def _checked_id(text: str) -> str:
    """An id names files, so it must not lead out of the folder."""
    if not re.fullmatch(_ID, text):
        raise ValueError(f"{text!r} is not an id")
    return text


def _stored_entry(entry: Entry, paint: Paint | None, folder: Path) -> dict[str, Any]:
    first = entry.numbered_by
    return {
        "id": entry.id,
        "name": entry.name,
        "file": _stored_path(entry.path, folder),
        "opening": _stored_opening(entry.opening, folder),
        "window": entry.window,
        "fields": entry.fields,
        "object_fields": entry.object_fields,
        "anchors": entry.anchors,
        "numbered_by": first and [first[0].to_dict(), _stored_opening(first[1], folder)],
        "regions": entry.regions and vars(entry.regions),
        "whole_class": entry.whole_class,
        "locked": entry.locked,
        "tile_of": entry.tile_of,
        "paint": paint and {"stamp": paint.stamp, "counts": paint.counts},
    }


def _stored_opening(opening: Opening, folder: Path) -> dict[str, Any]:
    stored = opening.to_dict()
    files = {key: Path(stored[key]) for key in FILE_SETTINGS if key in stored}
    return stored | {key: _stored_path(p, folder) for key, p in files.items() if p.is_absolute()}


def _found_opening(stored: dict[str, Any], folder: Path) -> Opening:
    paths = {k: str(_found_path(v, folder)) for k, v in stored.items() if isinstance(v, dict)}
    return Opening.from_dict(stored | paths)


def _stored_path(path: Path, folder: Path) -> dict[str, str]:
    if path.drive != folder.drive:
        return {"absolute": str(path)}
    return {"absolute": str(path), "relative": Path(os.path.relpath(path, folder)).as_posix()}


def _found_path(stored: dict[str, str], folder: Path) -> Path:
    """Files that moved with the project are found by the relative path, others by the absolute."""
    absolute = Path(stored["absolute"])
    moved = Path(os.path.normpath(folder / stored.get("relative", absolute)))
    return moved if os.path.exists(moved) else absolute  # noqa: PTH110 (never raises)


def _from_stored(stored: dict[str, Any], folder: Path) -> Project:
    for cube in stored["cubes"]:
        if stored["version"] == 1 and cube["object_fields"]:
            cube["numbered_by"] = stored["recipe"], cube["opening"]
    entries = tuple(_entry(cube, folder) for cube in stored["cubes"])
    paint = {
        entry.id: Paint(
            labels_path(folder, entry.id),
            {int(value): int(count) for value, count in cube["paint"]["counts"].items()},
            str(cube["paint"]["stamp"]),
        )
        for entry, cube in zip(entries, stored["cubes"], strict=True)
        if cube["paint"] and labels_path(folder, entry.id).exists()
    }
    label, group, trained_on = (
        None if stored[key] is None else str(stored[key])
        for key in ("label_column", "group_column", "trained_on")
    )
    merges = {new: tuple(map(str, olds)) for new, olds in stored["merges"].items()}
    legend, recipe = Legend.from_json(json.dumps(stored["classes"])), stored["recipe"]
    earlier = Recipe.from_dict(given) if (given := stored.get("earlier_recipe")) else None
    project = Project(entries, legend, paint, Recipe.from_dict(recipe), label, group, merges)
    return replace(
        project,
        trained_on=trained_on,
        earlier_recipe=earlier,
        pick=SearchWinner.from_stored(stored.get("pick")),
        tables=tuple(_table(table, folder) for table in stored.get("tables", ())),
        from_tables=bool(stored.get("from_tables")),
        history=tuple(Record.from_stored(one, folder) for one in stored.get("history", ())),
        score_shown=stored.get("score_shown"),
        returned_at=stored.get("returned_at"),
        last_run=Kept.in_folder(folder, stored.get("last_run")),
        further_labels=tuple(map(str, stored.get("further_labels", ()))),
        left_out=tuple(map(LeftOut.from_stored, stored.get("left_out", ()))),
    )


def _entry(stored: dict[str, Any], folder: Path) -> Entry:
    anchors = {int(key): str(anchor) for key, anchor in stored.get("anchors", {}).items()}
    pixels_of(list(anchors.values()))  # raises if they are damaged
    first = stored.get("numbered_by")
    window = None
    if stored["window"] is not None:
        (top, bottom), (left, right) = stored["window"]
        window = (int(top), int(bottom)), (int(left), int(right))
    return Entry(
        str(stored["name"]),
        _found_path(stored["file"], folder),
        _found_opening(stored["opening"], folder),
        window,
        {name: str(text) for name, text in stored["fields"].items()},
        {
            name: {int(number): str(text) for number, text in cells.items()}
            for name, cells in stored["object_fields"].items()
        },
        stored["whole_class"] and int(stored["whole_class"]),
        _checked_id(stored["id"]),
        bool(stored.get("locked")),
        str(stored.get("tile_of") or "") or None,
        anchors,
        (Recipe.from_dict(first[0]), _found_opening(first[1], folder)) if first else None,
        DrawnRegions.from_stored(stored["regions"]) if stored.get("regions") else None,
    )
