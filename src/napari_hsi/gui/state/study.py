"""A result that the user asks for, and that knows when the project has moved on."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

from psygnal import Signal

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.project.project import Project
from napari_hsi.project.training_set import what_training_needs
from napari_hsi.recipes.recipe import Recipe

T = TypeVar("T")
Reads = Callable[[Project], object]
"""Returns the settings that a study depends on, besides those of training."""

STALE = "Out of date: labels or settings have changed since."


def _nothing(project: Project) -> None:
    return None


class Study(Generic[T]):
    """Holds the latest result of slow work on the labelled cubes."""

    changed = Signal()

    def __init__(self, state: ProjectState, key: str, title: str) -> None:
        self._state, self._key, self._title = state, key, title
        self.value: T | None = None
        self.project = Project()
        """The project that ``value`` is of."""
        self.reads: Reads = _nothing
        self._basis: tuple[str, object] = ("", None)
        state.started.connect(self.forget)

    @property
    def is_busy(self) -> bool:
        """Whether a result is on its way."""
        return self._state.tasks.is_busy(self._key)

    @property
    def is_stale(self) -> bool:
        """Whether anything that the result rests on has changed."""
        return self.value is not None and not self._holds_for(self._state.project)

    @property
    def stamp(self) -> str:
        """That of the project when the result was made."""
        return self._basis[0]

    def is_taken_up(self, found: Collection[Recipe | None]) -> bool:
        """Say whether the recipe is one that the study found, and nothing else has changed."""
        project = self._state.project
        as_then = replace(project, recipe=self.project.recipe)
        return project.recipe in found and self._holds_for(as_then)

    def notice(self, found: Collection[Recipe | None]) -> str:
        """Return what a report of the result must begin with."""
        flattered = "Optimistic: an earlier search picked the recipe on these same samples."
        notices = [STALE] if self.is_stale and not self.is_taken_up(found) else []
        return " ".join(notices + ([flattered] if self.project.pick_in_use is not None else []))

    def _holds_for(self, project: Project) -> bool:
        return (project.stamp, self.reads(project)) == self._basis

    def start(
        self,
        work: Callable[[Project, Progress], T | Iterator[T]],
        reads: Reads = _nothing,
        then: Callable[[T, Project], object] = lambda value, project: None,
        needs: Callable[[Project], str | None] = what_training_needs,
    ) -> None:
        """Begin, unless it is running. ``then`` gets each result, and the project that it is of."""
        project = self._state.latest()
        if (missing := needs(project)) is not None:
            raise DataError(missing)

        def take(value: T) -> None:
            self._take(project, reads, (project.stamp, reads(project)), value)
            then(value, project)

        if not self.is_busy:
            job = partial(work, project)
            self._state.tasks.run(self._key, job, take, title=self._title, only_reads=True)

    def bring_back(
        self,
        read: Callable[[Project, Progress], T],
        stamp: str,
        reads: Reads = _nothing,
        was: object = None,
    ) -> None:
        """Take up a saved result. It is of this stamp, and ``reads`` then gave ``was``."""
        project = self._state.project
        take = partial(self._take, project, reads, (stamp, was))
        self._state.tasks.run(self._key, partial(read, project), take, title="Reading the result")

    def forget(self) -> None:
        """Drop the result, and any that is on its way."""
        self._state.tasks.drop(self._key)
        self.value = None
        self.changed.emit()

    def _take(self, project: Project, reads: Reads, basis: tuple[str, object], value: T) -> None:
        self.value, self.project, self.reads, self._basis = value, project, reads, basis
        self.changed.emit()
