"""The numbers of a cube's objects, each with its lab values, placed for a report's picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

MOST_NUMBERED = 400
"""More would be too small to read in a report."""
MOST_VALUES, _LONGEST_VALUE = 2, 12


@dataclass(frozen=True)
class Numbering:
    """Text on a picture, in units of which it is 1000 wide."""

    height: float
    size: float
    """Of the letters."""
    marks: Sequence[tuple[float, float, Sequence[str]]]
    """The x and y of each object, and its lines."""

    @property
    def is_fine(self) -> bool:
        """Whether it needs a wide picture."""
        return self.size < 55


def caption(number: Any, values: Sequence[Any]) -> list[str]:
    """Return the lines on an object: its number or name, and its first values."""
    texts = [f"{v:.6g}" if isinstance(v, float) else str(v) for v in values if not pd.isna(v)]
    shown = [str(number), *filter(None, texts[:MOST_VALUES])]
    return [t if len(t) <= _LONGEST_VALUE else f"{t[: _LONGEST_VALUE - 1]}…" for t in shown]


def numbering(
    objects: Mapping[str, Any], values: Sequence[str], shape: Sequence[float], aspect: float
) -> Numbering | None:
    """Place a table's objects on the picture of a cube, which is ``aspect`` times as high as wide.

    ``values`` are the columns to write under the numbers.
    """
    if not 0 < len(objects.get("object", ())) <= MOST_NUMBERED:
        return None
    placed = np.isfinite(np.asarray(objects["x"], float))  # an empty region lies nowhere
    if not placed.any():
        return None
    objects = {name: list(compress(objects[name], placed)) for name in objects}
    xs = (np.asarray(objects["x"], float) + 0.5) * 1000 / shape[1]
    ys = (np.asarray(objects["y"], float) + 0.5) * 1000 * aspect / shape[0]
    rows = zip(
        objects.get("name", objects["object"]), *(objects[name] for name in values), strict=True
    )
    lines = [caption(number, cells) for number, *cells in rows]
    wide = 0.62 * max(len(line) for own in lines for line in own) + 0.4
    high = 1.15 * max(map(len, lines))
    # The largest letters at which most captions are clear of their neighbours.
    room = np.maximum(np.abs(xs - xs[:, None]) / wide, np.abs(ys - ys[:, None]) / high)
    nearest = np.where(room > 0, room, 1000).min(axis=1)
    size = float(np.clip(np.quantile(nearest, 0.2), 9, 70))
    marks = [(round(x), round(y), own) for x, y, own in zip(xs, ys, lines, strict=True)]
    return Numbering(round(1000 * aspect), round(size, 1), marks)
