"""Lists and counts in a sentence."""

from collections.abc import Iterable
from typing import Any

_MOST_LISTED = 12


def listed(items: Iterable[Any]) -> str:
    """Return "a, b and c"."""
    words = [f"{item:g}" if isinstance(item, float) else str(item) for item in items]
    *others, last = words or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Return "1 cube" or "2,000 cubes"."""
    return f"{count:,} {noun if count == 1 else noun + 's'}"


def bands_phrase(wavelengths: tuple[float, ...], unit: str = " nm") -> str:
    """Count bands, and list them if they are few."""
    count, ordered = counted(len(wavelengths), "band"), sorted(round(w, 1) for w in wavelengths)
    if len(ordered) > _MOST_LISTED:
        return f"{count} between {ordered[0]:g} and {ordered[-1]:g}{unit}"
    return f"{count} ({listed(ordered)}{unit})"
