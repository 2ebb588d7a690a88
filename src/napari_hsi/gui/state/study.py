"""A result that the user asks for, and that knows when the project has moved on."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import xarray as xr
from psygnal import Signal

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.gui.state.bench import Bench
from napari_hsi.project.project import Project
from napari_hsi.project.training_set import what_training_needs

T = TypeVar("T")

STALE = "Out of date: labels or settings have changed since."


class Study(Generic[T]):
    """Holds the latest result of slow work on the labelled cubes."""

    changed = Signal()

    def __init__(self, bench: Bench, key: str, title: str) -> None:
        self._bench, self._key, self._title = bench, key, title
        self.value: T | None = None
        self.project = Project()
        """The project that ``value`` is of."""
        self._column: str | None = None
        bench.started.connect(self._forget)

    @property
    def is_busy(self) -> bool:
        """Whether a result is on its way."""
        return self._bench.tasks.is_busy(self._key)

    @property
    def is_stale(self) -> bool:
        """Whether anything that the result rests on has changed."""
        return self.value is not None and not self.holds_for(self._bench.project)

    def holds_for(self, project: Project) -> bool:
        """Say whether this project would give the same result."""
        return self._stamp(project) == self._stamp(self.project)

    def start(self, work: Callable[[Project, Progress], T], column: str | None = None) -> None:
        """Begin, unless it is running. ``column`` is one that the work reads besides training's."""
        project = self._bench.latest()
        if (missing := what_training_needs(project)) is not None:
            raise DataError(missing)

        def take(value: T) -> None:
            self.value, self.project, self._column = value, project, column
            self.changed.emit()

        if not self.is_busy:
            self._bench.tasks.run(self._key, partial(work, project), take, title=self._title)

    def save_report(self, result: Any, path: Path, *, holds: bool = False) -> None:
        """Write the report of the result, which says so if it is out of date."""
        bench, notice = self._bench, STALE * (self.is_stale and not holds)

        def write(progress: Progress) -> Path:
            from napari_hsi.qa.report import write_report

            return write_report(result, path, notice=notice)

        bench.tasks.run(f"save {path}", write, lambda p: bench.say(f"Saved {p}"), title="Saving")

    def _stamp(self, project: Project) -> Any:
        cells = self._column and [entry.fields.get(self._column) for entry in project.labelled()]
        return project.stamp, cells

    def _forget(self) -> None:
        self.value = None
        self.changed.emit()


def scenes(project: Project) -> dict[str, xr.DataArray] | None:
    """Return the labelled cubes if the recipe has spatial context, which is scored on them."""
    if project.recipe.context is None:
        return None
    return {entry.name: entry.open() for entry in project.labelled()}
