"""How long jobs report to their caller."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Progress = Callable[[int, int, str], None]
"""Called with (done, total, what). It cancels the job by raising ``CancelledError``."""

T = TypeVar("T")


def silent(done: int, total: int, what: str) -> None:
    """Ignore progress."""


def tracked(items: Sequence[T], progress: Progress, what: str) -> Iterator[T]:
    """Yield the items, reporting before each and after the last."""
    for done, item in enumerate(items):
        progress(done, len(items), what)
        yield item
    progress(len(items), len(items), what)


def held_at(progress: Progress, done: int, total: int, what: str) -> Progress:
    """Return a callback for an inner job: it can cancel, but shows the outer job's count."""
    return lambda _done, _total, _what: progress(done, total, what)
