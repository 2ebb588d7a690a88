"""What each column of a table of traits means."""

from collections.abc import Iterable

import pandas as pd

from napari_hsi.predict.rule import NO_CLASS_NAME
from napari_hsi.predict.target import Values
from napari_hsi.predict.verdicts import INTERVAL_LEVEL
from napari_hsi.spectra.index_catalogue import INDEX_UNITS, INDICES
from napari_hsi.traits.measuring import Traits

GIVEN = "From the file names, the lab sheet or the regions"

_SIZES = {
    "area": "The area of the object",
    "convex_area": "The area of its convex hull",
    "length": "Its extent at right angles to its width",
    "width": "The narrowest gap that it would pass through",
    "height": "Its extent from the top of the image to the bottom",
    "spread": "Its extent from the left of the image to the right",
    "perimeter": "The length of its outline, with that of any holes, by Crofton’s formula",
}
_OTHERS = {
    "cube": ("", "The name of the scan"),
    "file": ("", "Its file"),
    "object": ("", "The number of the object in its scan"),
    "name": ("", "The name of the region, or else its number"),
    "y": ("pixels", "The row of its centre, from 0 at the top"),
    "x": ("pixels", "The column of its centre, from 0 at the left"),
    "solidity": ("0 to 1", "The area divided by the convex area"),
    "cover": ("0 to 1", "The share of the region that the mask keeps. The traits are of that part"),
    "verdict": ("", "The class that the model gives it"),
    "probability": ("0 to 1", "The probability of that class"),
    "unfamiliarity": ("", "How unlike the training material it is. Above 1 is unfamiliar"),
    "implausible": ("", "Whether a predicted value lies far outside the calibration"),
    "warning": ("", "Why the scan needs a look"),
    "problem": ("", "Why the row has no result"),
}


def explained(columns: Iterable[str], traits: Traits) -> pd.DataFrame:
    """Return the ``column``, ``unit`` and ``meaning`` of each of these."""
    known, rows = _meanings(traits), []
    for name in columns:
        is_band = traits.spectrum and name.removeprefix("band_").removesuffix(" nm")[:1].isdigit()
        other = "The mean of the object in this band" if is_band else GIVEN
        rows.append((name, *known.get(name, ("", other))))
    return pd.DataFrame(rows, columns=["column", "unit", "meaning"])


def main_traits(columns: Iterable[str]) -> list[str]:
    """Return the columns that a report plots unless it is told others."""
    names = list(columns)
    chosen = [n for n in names if n.endswith("_mean") or n.startswith(("share(", "predicted("))]
    return [name for name in ("area_mm2", "area") if name in names][:1] + chosen


def _meanings(traits: Traits) -> dict[str, tuple[str, str]]:
    known = dict(_OTHERS)
    for name, meaning in _SIZES.items():
        ending, unit = ("mm2", "mm²") if name.endswith("area") else ("mm", "mm")
        known |= {name: ("pixels", meaning), f"{name}_{ending}": (unit, meaning)}
    layers = {}
    for name, formula in (traits.indices or {"NDVI": "NDVI"}).items():
        index = INDICES.get(name)
        what = formula if index is None else f"{name}, {index.formula} ({index.source}),"
        layers[name] = INDEX_UNITS.get(name, ""), what
    if traits.model is not None:
        for name in traits.model.legend.names:
            known[f"share({name})"] = "0 to 1", f"The share of its classified pixels that is {name}"
            known[f"p({name})"] = "0 to 1", f"The probability that it is {name}"
        if traits.model.rule.floor is not None:
            for name in (*traits.model.legend.names, NO_CLASS_NAME):
                known[f"share({name})"] = "0 to 1", f"The share of its pixels that is {name}"
        if isinstance(target := traits.model.target, Values):
            for name, unit in zip(target.names, target.units, strict=True):
                layers[name] = unit, f"the predicted {name}"
                known[f"predicted({name})"] = unit, f"The {name} that its mean spectrum predicts"
                for end in ("low", "high"):
                    meaning = f"The {end} end of the {INTERVAL_LEVEL:.0%} interval of that"
                    known[f"{end}({name})"] = unit, meaning
    words = ["mean", "standard deviation", *(f"{share:g} quantile" for share in traits.quantiles)]
    for name, (unit, what) in layers.items():
        for ending, word in zip(traits.statistics(), words, strict=True):
            known[f"{name}_{ending}"] = unit, f"The {word} of {what} over its pixels"
    return known
