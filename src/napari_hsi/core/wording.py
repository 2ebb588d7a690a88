"""Lists, counts and the names of scores, as a reader expects them."""

import re
from collections.abc import Iterable
from typing import Any

from napari_hsi.core.formatting import number_text

_MOST_LISTED = 12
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
    "sep": "SEP",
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


def score_text(name: str, value: float) -> str:
    """Return a score as a headline gives it. An error in a value's unit keeps three digits."""
    if name in ("rmse", "mae", "sep", "bias"):
        return number_text(value)
    if name.endswith("_rate") and 0 < value < 0.01:
        return number_text(value, 1)
    return f"{value:z.{1 if name == 'rpd' else 2}f}"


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


def interval_text(name: str, ends: tuple[float, float]) -> str:
    """Return the ends of a score's interval, as in "0.81 to 0.93"."""
    return " to ".join(score_text(name, end) for end in ends)


def natural_order(value: object) -> list[float | str]:
    """Return a key by which day 2 comes before day 10."""
    if isinstance(value, int | float):
        return ["", value]
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", str(value).casefold())
    return [float(part) if number % 2 else part for number, part in enumerate(parts)]
