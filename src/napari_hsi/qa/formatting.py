"""Numbers, lists and the names of scores, as a reader expects them."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

_TITLES = {
    "f1_macro": "Macro F1",
    "f1_weighted": "Weighted F1",
    "f1": "F1",
    "precision_macro": "Macro precision",
    "recall_macro": "Macro recall",
    "roc_auc": "ROC AUC",
    "kappa": "Cohen’s kappa",
    "rmse": "RMSE",
    "r2": "R²",
    "rpd": "RPD",
    "mae": "Mean absolute error",
    "area_mm2": "Area (mm²)",
    "seconds": "Time (s)",
    "predict_us": "µs a prediction",
    "predict_ms": "Prediction (ms for 1,000)",
    "predict_ms_sd": "SD (ms)",
    "file_kb": "File (kB)",
    "y": "y",
    "x": "x",
}


def title_of(name: Any) -> str:
    """Return the heading for one of our own score or column names."""
    text = str(name).replace("_", " ")
    return _TITLES.get(name, text[:1].upper() + text[1:])


def in_sentence(name: str) -> str:
    """Return the same for the middle of a sentence."""
    title = title_of(name)
    return title[0].lower() + title[1:] if title[1:2].islower() and name != "kappa" else title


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
