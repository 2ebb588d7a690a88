"""Edits of a project's classes, and labels that come from files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.grid import cut
from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import Indices, PathLike
from napari_hsi.io.labels import open_labels
from napari_hsi.project.entries import Entry
from napari_hsi.project.paint import MAX_CLASSES
from napari_hsi.project.project import Project


def add_class(
    project: Project, name: str | None = None, *, value: int | None = None, color: str | None = None
) -> tuple[Project, int]:
    """Return the project with one more class, and its value: ``value`` if that is free."""
    legend = project.legend
    free = [number for number in range(1, MAX_CLASSES + 1) if number not in legend.values]
    if not free:
        raise DataError(f"The project has {MAX_CLASSES} classes, which is the limit.")
    value = value if value is not None and value in free else free[0]
    names = legend.name_of | {value: name or f"class {value}"}
    colors = legend.color_of | ({value: color} if color and color not in legend.colors else {})
    return replace(project, legend=Legend.make(sorted(names), names, colors, like=legend)), value


def named_class(project: Project, name: str) -> tuple[Project, int]:
    """Return the project with a class of this name, which it may have already, and its value."""
    value = _value_named(project.legend, name)
    return add_class(project, name) if value is None else (project, value)


def rename_class(project: Project, value: int, name: str) -> Project:
    """Return the project with a class renamed."""
    legend, name = project.legend, name.strip()
    if not name:
        raise DataError("A class needs a name.")
    if _value_named(legend, name) not in (None, value):
        raise DataError(f"There is a class {name!r} already. To join two classes, merge them.")
    old = legend.name_of[value]
    merges = {
        new: tuple(name if part == old else part for part in parts)
        for new, parts in project.merges.items()
    }
    legend = Legend.make(legend.values, {value: name}, like=legend)
    return replace(project, legend=legend, merges=merges)


def recolor_class(project: Project, value: int, color: str) -> Project:
    """Return the project with a class in another colour, written as #rrggbb."""
    legend = project.legend
    return replace(project, legend=Legend.make(legend.values, colors={value: color}, like=legend))


def mark_background(project: Project, value: int, is_background: bool) -> Project:
    """Return the project with a class left out of shares and areas, or not; in its model too."""
    others = [other for other in project.legend.background if other != value]
    legend = project.legend.with_background([*others, value] if is_background else others)
    if (model := project.model) is not None:
        name, own = legend.name_of[value], model.legend
        if (found := _value_named(own, name)) is not None:
            others = [other for other in own.background if other != found]
            model = model.with_background([*others, found] if is_background else others)
    return replace(project, legend=legend, model=model)


def remove_class(project: Project, value: int) -> Project:
    """Return the project without a class, and without what was painted in it."""
    for entry_id, paint in project.paint.items():
        if value in paint.counts:
            labels = paint.read()
            project = project.with_paint(entry_id, labels * (labels != value))
    legend = project.legend
    kept = Legend.make([v for v in legend.values if v != value], like=legend)
    freed = (replace(e, whole_class=None) for e in project.entries if e.whole_class == value)
    return replace(project.with_entries(freed), legend=kept)


@dataclass(frozen=True, eq=False)
class RemovedClass:
    """All that ``remove_class`` takes away, so that it can be put back."""

    legend: Legend
    value: int
    pixels: Mapping[str, Indices]
    """By the id of the cube, as flat indices."""
    whole_cubes: set[str]

    @classmethod
    def of(cls, project: Project, value: int) -> "RemovedClass":
        """Gather a class before it is removed."""
        paints = {key: paint for key, paint in project.paint.items() if value in paint.counts}
        pixels = {key: np.flatnonzero(paint.read() == value) for key, paint in paints.items()}
        whole = {entry.id for entry in project.entries if entry.whole_class == value}
        return cls(project.legend, value, pixels, whole)

    def put_back(self, project: Project) -> Project:
        """Return the project with the class again. What was labelled since stays as it is."""
        name, color = self.legend.name_of[self.value], self.legend.color_of[self.value]
        if (value := _value_named(project.legend, name)) is None:
            project, value = add_class(project, name, value=self.value, color=color)
            project = mark_background(project, value, self.value in self.legend.background)
        for key in self.pixels.keys() & project.paint.keys():
            labels, where = project.paint[key].read(), self.pixels[key]
            labels.flat[where[labels.flat[where] == 0]] = value
            project = project.with_paint(key, labels)
        freed = (e for e in project.entries if e.id in self.whole_cubes and not e.whole_class)
        return project.with_entries(replace(entry, whole_class=value) for entry in freed)


def merge(project: Project, name: str, parts: Sequence[str]) -> Project:
    """Return the project with classes that are trained as one. The labels stay as they are."""
    if len(parts) < 2 or not name.strip():
        raise DataError("To merge, select two or more classes (hold Ctrl) and give a name.")
    others = {
        new: olds for new, olds in project.merges.items() if not set(olds).intersection(parts)
    }
    return replace(project, merges=others | {name.strip(): tuple(parts)})


def label_files(entries: Sequence[Entry]) -> Iterator[tuple[Entry, PathLike]]:
    """Yield the cubes that have a file ``<name>_labels`` beside them, each with that file."""
    from napari_hsi.extraction.jobs import labels_beside

    for entry in entries:
        if entry.path.exists() and (path := labels_beside(entry.path)) is not None:
            yield entry, path


def read_labels(entry: Entry, path: PathLike, **options: Any) -> xr.DataArray:
    """Read a label file that was made for the entry's whole scan."""
    labels = open_labels(path, replace(entry, window=None).open(raw=True), **options)
    return labels if entry.window is None else cut(labels, *entry.window)


def import_labels(project: Project, entry: Entry, labels: xr.DataArray) -> Project:
    """Return the project with these labels under its own strokes. Classes match by name."""
    legend = Legend.of(labels) or Legend.make([])
    value_of: dict[int, int] = {}
    for value, name, color in zip(legend.values, legend.names, legend.colors, strict=True):
        known = _value_named(project.legend, name)
        if known is None:
            project, known = add_class(project, name, value=value, color=color)
        value_of[value] = known
    values = _lookup(value_of)[labels.values]
    own = project.labels(entry)
    return project.with_paint(entry.id, values if own is None else np.where(own, own, values))


def _lookup(value_of: Mapping[int, int]) -> np.ndarray:
    lookup = np.zeros(max(value_of, default=0) + 1, np.uint8)
    lookup[list(value_of)] = list(value_of.values())
    return lookup


def _value_named(legend: Legend, name: str) -> int | None:
    return next((v for v, n in legend.name_of.items() if n.casefold() == name.casefold()), None)
