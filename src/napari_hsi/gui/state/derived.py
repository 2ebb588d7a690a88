"""A result that follows the project: it is worked out again whenever what it rests on changes."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from psygnal import Signal

from napari_hsi.gui.state.tasks import Tasks, Work

T = TypeVar("T")


class Derived(Generic[T]):
    """Holds the latest result for one cube. A result for another cube is never kept."""

    changed = Signal()

    def __init__(self, tasks: Tasks, key: str, title: str = "") -> None:
        self.value: T | None = None
        self.problem = ""
        self.is_current = True
        """False while ``value`` is that of earlier inputs, and its successor is on its way."""
        self._tasks, self._key, self._title = tasks, key, title
        self._owner: Any = None
        self._inputs: Any = None
        self._waiting: Callable[[], object] | None = None

    def follow(self, owner: Any, inputs: Any, work: Work | None) -> None:
        """Run ``work`` unless the owner and the inputs are those of last time. None empties it."""
        inputs = None if work is None else (inputs,)
        if owner is self._owner and inputs == self._inputs:
            return
        if work is None or owner is not self._owner:
            self.value = None
        self._owner, self._inputs, self.problem, self.is_current = owner, inputs, "", work is None
        if work is None:
            self._waiting = None
            self._tasks.drop(self._key)
        else:
            self._tasks.run(self._key, work, self._take, title=self._title, otherwise=self._fail)
        self.changed.emit()

    def forget(self) -> None:
        """Have the next ``follow`` run its work again, as after a cancel."""
        self._inputs = ()

    def when_changed(self, slot: Callable[[], object]) -> None:
        """Call ``slot`` now and after every change."""
        self.changed.connect(slot)
        slot()

    def when_current(self, call: Callable[[], object]) -> None:
        """Make the latest such call once a result is in. A drag would else cancel every one."""
        self._waiting = call
        if self.is_current:
            self._go_on()

    def _go_on(self) -> None:
        call, self._waiting = self._waiting, None
        if call is not None:
            call()

    def _take(self, value: T) -> None:
        self.value, self.is_current = value, True
        self.changed.emit()
        self._go_on()

    def _fail(self, problem: str) -> None:
        self.value, self.problem, self.is_current = None, problem, True
        self.changed.emit()
        self._go_on()
