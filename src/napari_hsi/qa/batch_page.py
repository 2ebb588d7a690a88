"""The parts of a report that show a classified batch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from napari_hsi.core.formatting import number_text, percent
from napari_hsi.core.legend import Legend
from napari_hsi.core.wording import counted, in_sentence, listed
from napari_hsi.predict.intervals import half_width, widening
from napari_hsi.predict.model import Model
from napari_hsi.predict.rule import NO_CLASS_NAME
from napari_hsi.predict.target import UNNAMED, Target, Values
from napari_hsi.predict.verdicts import INTERVAL_LEVEL
from napari_hsi.qa.health import LIMITS, CubeCheck
from napari_hsi.qa.numbering import MOST_VALUES, Numbering, numbering
from napari_hsi.qa.page import Section, Table
from napari_hsi.qa.pictures import IMPLAUSIBLE_COLOR, VALUE_COLORS, recoloured

MAX_CARDS, MAX_PLANS = 2000, 12


@dataclass(frozen=True, eq=False)
class BatchEntry:
    """What a report shows of one cube. One that failed has only its name and the error."""

    name: str
    check: CubeCheck | None = None
    thumbnails: Sequence[bytes] | None = None
    areas: Any = None
    """The columns of ``class_areas``."""
    error: str | None = None
    numbering: Numbering | None = None
    lab_columns: Sequence[str] = ()
    """Those whose values the numbering shows."""
    verdict: str = ""
    """The class or value, if the cube has just one object."""


@dataclass(frozen=True)
class _Card:
    name: str
    numbering: Numbering | None
    thumbnails: Sequence[bytes] | None = None
    bar: str = ""
    """The colour stops of the strip under the pictures."""
    reasons: Sequence[str] = ()
    facts: Sequence[str] = ()
    verdict: str = ""


@dataclass(frozen=True)
class _Scale:
    """The colour bar of a measured value, which holds for every map of the batch."""

    name: str
    low: float
    high: float
    colors: str = ",".join(VALUE_COLORS)


@dataclass(frozen=True)
class _Sheet:
    legend: Sequence[tuple[str, str]]
    cards: Sequence[_Card]
    scales: Sequence[_Scale] = ()

    @property
    def is_wide(self) -> bool:
        """Whether most numbers would be too small to read on cards that stand side by side."""
        return 2 * sum(bool(c.numbering and c.numbering.is_fine) for c in self.cards) > len(
            self.cards
        )


def done_by(model: Model) -> str:
    """Return the word for what a model has done to a cube."""
    return "Classified" if model.legend.names else "Mapped"


def batch_summary(entries: Sequence[BatchEntry], notes: Sequence[str], done: str) -> Section:
    """Count the cubes that were classified, that need a look and that failed."""
    failed = sum(bool(entry.error) for entry in entries)
    suspicious = sum(bool(entry.check and entry.check.reasons) for entry in entries)
    tiles = {done: len(entries) - failed, "Need a look": suspicious, "Failed": failed}
    return Section("Summary", tiles={k: f"{n:,}" for k, n in tiles.items()}, notes=notes)


def held_out_errors(model: Model) -> str:
    """Say how far off a model was on samples held out in training, if it knows."""
    if model.legend.names and model.curves:
        chosen = model.curves[0].query("chosen")
        score = next(name for name in chosen if name not in ("chosen", "standard_error"))
        return (
            f"On samples held out in training, the {in_sentence(str(score))} was "
            f"{chosen[score].iloc[0]:.2f}. They also chose the number of components, so that may "
            "be a little high. Run evaluate for the full scores."
        )
    if not isinstance(target := model.target, Values) or not any(map(len, model.errors)):
        return ""
    reaches = (
        f"±{number_text(half_width(sizes, INTERVAL_LEVEL) * widening(1), 2)}"
        + ("" if name == UNNAMED else f" for {name}")
        for name, sizes in zip(target.names, model.errors, strict=True)
        if len(sizes)
    )
    return (
        f"By the errors on samples held out in training, {INTERVAL_LEVEL:.0%} intervals are up to "
        f"{listed(reaches)}, and wider for unfamiliar spectra. Run evaluate for the full scores."
    )


def drift_notes(entries: Sequence[BatchEntry]) -> list[str]:
    """Say so if most cubes are unlike the training material, which is no fault of single ones."""
    shares = np.array([e.check.unfamiliar for e in entries if e.check and e.check.masked < 1])
    if (count := int((shares >= LIMITS["unfamiliar"]).sum())) < max(len(shares) // 2 + 1, 3):
        return []
    return [
        f"The scans have drifted as a whole: {count:,} of {len(shares):,} are unlike the training "
        f"material, typically in {np.median(shares):.0%} of their spectra. The model’s score does "
        "not hold for them. If the season, the lamp or the camera is new, update the model with a "
        "few new reference samples (napari-hsi update). If it is the background, use a mask."
    ]


def failures(entries: Sequence[BatchEntry]) -> list[Section]:
    """List the cubes that have no map, if there are any."""
    rows = [(entry.name, entry.error) for entry in entries if entry.error]
    table = Table.of(pd.DataFrame(rows, columns=["cube", "problem"]), "")
    return [Section("Failures", tables=[table])] if rows else []


def area_tables(entries: Sequence[BatchEntry], legend: Legend) -> list[Section]:
    """Total each class over the batch, and list it for each cube."""
    counted_in = [(e.name, e.areas) for e in entries if e.areas is not None and len(e.areas)]
    if not counted_in:
        return []
    values, names, colors = _listed_classes(counted_in[0][1], legend)
    in_mm = all("area_mm2" in frame for _, frame in counted_in)
    pixels, areas = (
        np.array([_by_class(frame, column, values) for _, frame in counted_in])
        for column in ("pixels", "area_mm2" if in_mm else "pixels")
    )
    totals = pd.DataFrame({"class": names, "pixels": pixels.sum(axis=0)})
    if in_mm:
        totals["area_mm2"] = areas.sum(axis=0)
    totals["share (%)"] = 100 * areas.sum(axis=0) / (areas.sum() or 1)
    totals["cubes with it"] = (pixels > 0).sum(axis=0)
    cubes = pd.DataFrame(areas, pd.Index([n for n, _ in counted_in], name="Cube"), names)
    each = f"Each cube, in {'mm²' if in_mm else 'pixels'}"
    tables = [
        Table.of(totals, "", colors=colors),
        Table.of(cubes, each, titles=False, folded=True),
    ]
    return [Section("Class areas", tables=tables)]


def contact_sheet(entries: Sequence[BatchEntry], target: Target | None) -> list[Section]:
    """Show each cube beside its map, the most suspicious first. With no model, its objects."""
    done = [entry for entry in entries if not entry.error]
    done.sort(key=lambda entry: -entry.check.suspicion if entry.check else 0)
    legend = Legend.make([]) if target is None else target.legend
    checked, scales = ["saturated"], _scales(done, target) if isinstance(target, Values) else []
    if target is not None:
        checked[:0] = ["unfamiliar", "implausible" if scales else "doubtful"]
    limits = listed(f"{LIMITS[name]:.0%} {name}" for name in checked)
    text = (
        f"Each cube beside its {'objects' if target is None else 'map'}, "
        "the most suspicious first. "
        + ("The strip below them shows the share of each class. " if legend.names else "")
        + ("All maps of a value share one scale of colours. " if scales else "")
        + "A cube is marked if nothing was found in it, or if a sample of its pixels or objects "
        f"reaches a limit: {limits}."
    )
    if any(entry.numbering for entry in done):
        shown = dict.fromkeys(name for entry in done for name in entry.lab_columns[:MOST_VALUES])
        text += " Objects carry their numbers"
        text += f", above the lab sheet’s {listed(shown)}." if shown else "."
    if len(done) > MAX_CARDS:
        text += f" Of {counted(len(done), 'cube')}, the first {MAX_CARDS:,} are shown."
    key = [*zip(legend.names, legend.colors, strict=True), ("background", "#000000")]
    key += [("far outside the calibration", IMPLAUSIBLE_COLOR)] if scales else []
    cards = [_card(entry, legend, scales, checked) for entry in done[:MAX_CARDS]]
    sheet = _Sheet(key, cards, scales)
    return [Section("Maps", [text], sheet=sheet)] if done else []


def object_plans(samples: pd.DataFrame) -> list[Section]:
    """Show where each scored object lay, with its number above its ``true`` class or value."""
    if not {"cube", "object", "y", "x", "true"} <= set(samples):
        return []
    cards: list[_Card] = []
    samples = samples.drop_duplicates(["cube", "object"]).dropna(subset=["y", "x"])
    for name, own in samples.groupby("cube"):
        if len(own) > 1 and len(cards) < MAX_PLANS:
            places = own[["y", "x"]] - own[["y", "x"]].min()
            margin = max(places.max().max() / np.sqrt(len(own)) / 2, 1)
            height, width = np.maximum(places.max(), [0, places["y"].max() / 2]) + 2 * margin
            places += (np.array([height, width]) - places.max()) / 2
            placed = own.assign(**places, object=own.get("name", own["object"])).to_dict("list")
            if (found := numbering(placed, ["true"], (height, width), height / width)) is not None:
                cards.append(_Card(str(name), found))
    text = (
        "Each object where it lay in its scan, with its number above its label. Compare this with "
        "your notes: labels on the wrong objects give a poor score."
    )
    if len(cards) == MAX_PLANS:
        text += f" The first {MAX_PLANS} scans are shown."
    return [Section("Which object is which", [text], sheet=_Sheet((), cards))] if cards else []


def _listed_classes(areas: Any, legend: Legend) -> tuple[list[int], list[str], list[str]]:
    """Return the classes' values, names and colours, with rejected pixels if those are counted."""
    if 0 not in list(areas["value"]):
        return [*legend.values], [*legend.names], [*legend.colors]
    return [*legend.values, 0], [*legend.names, NO_CLASS_NAME], [*legend.colors, "#000000"]


def _by_class(areas: Any, column: str, values: Sequence[int]) -> list[float]:
    found = dict(zip(areas["value"], areas[column], strict=True))
    return [found.get(value, 0) for value in values]


def _scales(entries: Sequence[BatchEntry], target: Values) -> list[_Scale]:
    """Span most of each cube's values, but not those of the few most extreme cubes."""
    scales = []
    for index, name in enumerate(target.names):
        each = (e.check.value_ranges[index] for e in entries if e.check and e.check.value_ranges)
        lows, highs = np.transpose(
            [*filter(None, each)] or [*target.ranges[index:][:1]] or [(0, 1)]
        )
        limits = float(np.quantile(lows, 0.05)), float(np.quantile(highs, 0.95))
        scales.append(_Scale("predicted value" if name == UNNAMED else name, *limits))
    return scales


def _card(
    entry: BatchEntry, legend: Legend, scales: Sequence[_Scale], checked: Collection[str]
) -> _Card:
    check, facts, bar, pictures = entry.check, [], "", entry.thumbnails
    if scales and pictures:
        maps = zip(pictures[1:], scales, strict=False)
        pictures = [pictures[0], *(recoloured(png, (s.low, s.high)) for png, s in maps)]
    elif entry.areas is not None:
        values, _, colors = _listed_classes(entry.areas, legend)
        pixels = _by_class(entry.areas, "pixels", values)
        ends = 100 * np.cumsum(pixels) / (sum(pixels) or 1)
        stops = zip(colors, ends, pixels, strict=True)
        bar = ",".join(f"{color} 0 {end:.1f}%" for color, end, count in stops if count)
    if check is not None and check.masked < 1:
        shares = {name: getattr(check, name) for name in checked} | {"background": check.masked}
        facts.append(
            ", ".join(
                f"{percent(s)}\N{NO-BREAK SPACE}{name}"
                for name, s in shares.items()
                if s is not None
            )
        )
    reasons = check.reasons if check else ()
    return _Card(entry.name, entry.numbering, pictures, bar, reasons, facts, entry.verdict)
