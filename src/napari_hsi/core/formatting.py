"""Numbers as text, short but never rounded until they say something else."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

_NOISE = 1e-12


def number_text(value: float, digits: int = 3) -> str:
    """Return so many digits of a number, but 12345 rather than 1.23e+04."""
    return f"{value:.0f}" if 10**digits - 1 < abs(value) < 1e12 else f"{value:z.{digits}g}"


def percent(share: float) -> str:
    """Return a whole percentage. Only none is 0%, and only all is 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def decimals_for(column: pd.Series) -> int:
    """Return how many decimals show three digits of a column's largest value; scores get three.

    Values that lie close together, such as wavelengths, get enough to tell them apart.
    """
    if column.dtype.kind != "f":
        return 0
    values = column.to_numpy(float)
    values = values[np.isfinite(values)]
    if (largest := np.abs(values).max(initial=0)) in (0, 1):
        return 3
    decimals = 2 - np.floor(np.log10(largest))
    if (spread := np.ptp(values)) and (values % 1).any():
        decimals = max(decimals, min(1 - np.floor(np.log10(spread)), 3))
    return int(np.clip(decimals, 0, 12))


def number(value: Any, decimals: int) -> str:
    """Return a cell of a report's table as text."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    return _fixed(float(value), decimals, ",").replace("-", "−")


def plain_format(numbers: Any) -> Callable[[float], str]:
    """Return how to print a column as plain text: with three decimals, or more if it is small."""
    decimals = max(decimals_for(pd.Series(numbers)) - 1, 3)
    return lambda value: _fixed(value, decimals)


def plain_table(frame: pd.DataFrame, *, index: bool = True) -> str:
    """Return a table as plain text."""
    formats = {name: plain_format(cells) for name, cells in frame.select_dtypes("floating").items()}
    usual = plain_format(1.0)
    return frame.to_string(index=index, na_rep="-", formatters=formats, float_format=usual)


def _fixed(value: float, decimals: int, thousands: str = "") -> str:
    """A value far smaller than its neighbours keeps digits of its own."""
    if _NOISE < abs(value) < 10 ** (1 - decimals) and abs(value - round(value, decimals)) > _NOISE:
        return number_text(value, 3 if decimals < 2 else 2)
    return f"{value:z{thousands}.{decimals}f}"
