"""The parts of a report that take ever longer to make, while a watch cannot wait for them."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from napari_hsi.batch.rows import Entry
from napari_hsi.qa.page import Section

Made = tuple[list[Section], list[str]]
"""Sections, and notes on them."""

STEP_SECONDS = 0.2
SHARE = 0.15
"""The most of a watch's time that goes into them."""


class Paced:
    """Sections on all cubes. While watching, they are made bit by bit between the captures.

    ``make`` yields None wherever it can pause, and the sections last.
    """

    def __init__(self, make: Callable[[Sequence[Entry]], Iterator[Made | None]]) -> None:
        self._make = make
        self._made: Made = [], []
        self._of: Sequence[Entry] = []
        self._making: tuple[Sequence[Entry], Iterator[Made | None]] | None = None
        self._due = 0.0
        self.is_behind = False

    def of(self, entries: Sequence[Entry], *, is_live: bool) -> Made:
        """Return the sections of these cubes or, if ``is_live``, the latest that there are."""
        if entries != self._of and not is_live:
            self._made = next(filter(None, self._make(entries)))
            self._of, self._making = entries, None
        elif entries != self._of and (began := time.monotonic()) >= self._due:
            self._making = basis, steps = self._making or (entries, self._make(entries))
            for made in steps:
                if made is not None:
                    self._made, self._of, self._making = made, basis, None
                if made is not None or time.monotonic() - began > STEP_SECONDS:
                    break
            self._due = began + (time.monotonic() - began) / SHARE
        self.is_behind = entries != self._of
        if not self.is_behind:
            return self._made
        told = (
            f"This part is of {len(self._of):,} of the {len(entries):,} scans, and will catch up."
        )
        return [replace(one, text=[told, *one.text]) for one in self._made[0]], self._made[1]
