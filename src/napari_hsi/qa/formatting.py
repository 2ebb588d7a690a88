"""Numbers in the cells of a table."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd


def decimals_for(column: pd.Series) -> int:
    """Return how many decimals show three digits of a column's largest value; scores get three."""
    if column.dtype.kind != "f":
        return 0
    sizes = np.abs(column.to_numpy(float))
    largest = sizes[np.isfinite(sizes)].max(initial=0)
    return 3 if largest in (0, 1) else int(np.clip(2 - np.floor(np.log10(largest)), 0, 12))


def number(value: Any, decimals: int) -> str:
    """Return a cell of a table as text."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    return f"{float(value):z,.{decimals}f}".replace("-", "−")
