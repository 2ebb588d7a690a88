"""Keeping a check that is repeated often to a small share of the time."""

import math
import time
from collections.abc import Hashable

QUICK_SECONDS = 0.002
WAIT_FACTOR = 50
"""A check that was not quick is next due after this many times its duration."""


class Pacer:
    """Remembers when each slow check is next due."""

    def __init__(self) -> None:
        self._due: dict[Hashable, float] = {}

    def done(self, key: Hashable, began: float) -> None:
        """Note a check that began at this ``time.perf_counter`` and has just ended."""
        now = time.perf_counter()
        if now - began > QUICK_SECONDS:
            waiting = {other: due for other, due in self._due.copy().items() if due > now}
            self._due = waiting | {key: now + WAIT_FACTOR * (now - began)}

    def is_due(self, key: Hashable) -> bool:
        """Say whether it is time for the check."""
        return time.perf_counter() >= self._due.get(key, -math.inf)
