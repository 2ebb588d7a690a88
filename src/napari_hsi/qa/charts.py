"""Simple charts as data, so that reports and the dock draw the same thing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_hsi.core.typing import Floats, Indices

BLUE, ORANGE, GREY, GREEN = "#0072b2", "#d55e00", "#777777", "#009e73"
COLORS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9")


@dataclass(frozen=True, eq=False)
class Series:
    """Some points or a line. One with a name is in the legend."""

    x: Floats
    y: Floats
    style: Literal["points", "rings", "line", "joined", "dashes"] = "points"
    color: str = BLUE
    name: str = ""
    rows: Indices | None = None
    """The row of the table that each point stands for."""
    ends: tuple[Floats, Floats] | None = None
    """The low and the high end of each point's error bar."""


@dataclass(frozen=True, eq=False)
class Chart:
    """One plot."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    texts: Sequence[tuple[float, float, str]] = ()
    """Words beside some points."""
    ticks: Sequence[tuple[float, str]] = ()
    """The marks of the x axis, where they are names or counts."""
    is_logarithmic: bool = False


def level_line(y: float, xs: Floats, name: str = "") -> Series:
    """Return a dashed line at one height, across these places."""
    return Series(np.array([np.nanmin(xs), np.nanmax(xs)]), np.full(2, y), "dashes", GREY, name)
