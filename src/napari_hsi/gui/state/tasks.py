"""Slow work in threads. Results come back on the thread that calls ``deliver``."""

import inspect
import logging
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from psygnal import Signal

from napari_hsi.core.errors import CancelledError, HsiError, NoWavelengthsError
from napari_hsi.core.progress import Progress

Work = Callable[[Progress], Any]
"""Returns a result, or yields several: a quick one first and better ones later."""


def let_it_show(progress: Progress) -> None:
    """Pause after a quick preview, so that it is drawn and a drag starts no full computation."""
    for _ in range(15):
        time.sleep(0.01)
        progress(0, 0, "")


@dataclass(eq=False)
class Meter:
    """The progress callback of a task. It refers to nothing else, so it can be passed anywhere."""

    status: tuple[int, int, str] = (0, 0, "")
    cancelled: bool = False

    def __call__(self, done: int, total: int, what: str) -> None:
        if self.cancelled:
            raise CancelledError("Cancelled.")
        self.status = done, total, what


@dataclass(eq=False)
class Task:
    """One piece of work, and how far it is."""

    key: str
    work: Work
    then: Callable[[Any], object]
    otherwise: Callable[[str], object]
    title: str
    only_reads: bool = False
    progress: Meter = field(default_factory=Meter)


class Tasks:
    """Runs one task for each key. A newer one cancels the older, whose results never arrive."""

    changed = Signal()
    """A task has begun or ended."""
    failed = Signal(str)

    def __init__(self) -> None:
        self._wanted: dict[str, Task] = {}
        self._running: dict[str, Task] = {}
        self._inbox: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._closed = False

    def run(
        self,
        key: str,
        work: Work,
        then: Callable[[Any], object] = lambda result: None,
        *,
        title: str = "",
        otherwise: Callable[[str], object] | None = None,
        only_reads: bool = False,
    ) -> None:
        """Do ``work`` in a thread and hand each result to ``then``.

        A task with a ``title`` shows its progress and can be cancelled. If it fails or the user
        cancels it, ``otherwise`` gets the reason; by default that is shown in the dock.
        If it ``only_reads`` and is cancelled, the next of its key does not wait for it to end.
        """
        if self._closed:
            return
        self.drop(key)
        self._wanted[key] = Task(key, work, then, otherwise or self.failed.emit, title, only_reads)
        self._start(key)
        if title:
            self.changed.emit()

    def drop(self, key: str) -> None:
        """Cancel a task silently."""
        if (task := self._wanted.pop(key, None)) is not None:
            task.progress.cancelled = True
            if task.title and not self._closed:
                self.changed.emit()

    def cancel(self, task: Task) -> None:
        """Cancel a task at the user's wish."""
        self.drop(task.key)
        if task.only_reads:
            self._running.pop(task.key, None)
        task.otherwise(f"{task.title} was cancelled.")

    def cancel_key(self, key: str) -> None:
        """As ``cancel``, if a task of this key is running."""
        if key in self._wanted:
            self.cancel(self._wanted[key])

    def close(self) -> None:
        """Cancel everything, for good."""
        self._closed = True
        for key in list(self._wanted):
            self.drop(key)

    def is_busy(self, key: str | None = None) -> bool:
        """Say whether this task, or any, has results to come."""
        return bool(self._wanted) if key is None else key in self._wanted

    @property
    def keys(self) -> set[str]:
        """The keys of the tasks that have results to come."""
        return set(self._wanted)

    @property
    def shown(self) -> Task | None:
        """The task whose progress is shown: the oldest that has a title."""
        return next((task for task in self._wanted.values() if task.title), None)

    def post(self, call: Callable[[], object]) -> None:
        """From any thread, have ``deliver`` make this call."""
        self._inbox.put(call)

    def deliver(self) -> None:
        """Hand over the results that have arrived. Call this often, from the window's thread."""
        for _ in range(self._inbox.qsize()):
            if self._closed or self._inbox.empty():
                return
            self._inbox.get()()

    def _start(self, key: str) -> None:
        if key in self._wanted and key not in self._running:
            name, task = f"napari-hsi-{key}", self._wanted[key]
            self._running[key] = task
            threading.Thread(target=self._work, args=(task,), name=name, daemon=True).start()

    def _work(self, task: Task) -> None:
        problem = None
        try:
            outcome = task.work(task.progress)
            for result in outcome if inspect.isgenerator(outcome) else [outcome]:
                self.post(partial(self._hand_over, task, result))
                task.progress(*task.progress.status)
        except NoWavelengthsError as error:
            problem = error.worded("on the Data page, under Calibration and wavelengths")
        except (HsiError, OSError, MemoryError) as error:
            problem = str(error) or "There is not enough memory."
        except Exception as error:
            problem = f"Unexpected {type(error).__name__}: {error}"
            if not task.progress.cancelled:
                logging.getLogger(__name__).exception("The task %r failed", task.key)
        self.post(partial(self._end, task, problem))

    def _hand_over(self, task: Task, result: Any) -> None:
        if not task.progress.cancelled:
            try:
                task.then(result)
            except HsiError as error:
                self.drop(task.key)
                task.otherwise(str(error))

    def _end(self, task: Task, problem: str | None) -> None:
        if self._running.get(task.key) is task:
            del self._running[task.key]
        if not task.progress.cancelled:
            self.drop(task.key)
            if problem is not None:
                task.otherwise(problem)
        self._start(task.key)
