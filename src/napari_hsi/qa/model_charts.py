"""The charts of a model: its size, what it uses and its outliers. Each target has its own."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.table import LEFT_OUT, as_table, columns_of
from napari_hsi.core.typing import Floats
from napari_hsi.core.wording import title_of
from napari_hsi.learn.dataset import sample_name
from napari_hsi.predict.model import Model
from napari_hsi.predict.target import UNNAMED, Values
from napari_hsi.qa.charts import BLUE, COLORS, GREY, ORANGE, Chart, Series, level_line
from napari_hsi.qa.inspection import Inspection

MOST_NAMED, MOST_CHARTS, MOST_LOADINGS = 4, 12, 3
FAR = 8
"""With points this many times beyond a limit, the axes are logarithmic."""


class Drawn(NamedTuple):
    """One kind of chart, for each target."""

    name: str
    title: str
    caption: str
    charts: list[Chart]


def model_charts(inspection: Inspection) -> list[Drawn]:
    """Return every kind of chart that this model has."""
    found = []
    for name, (title, caption, make) in _KINDS.items():
        with suppress(DataError):  # such as coefficients of a model that is not linear
            if charts := list(make(inspection))[:MOST_CHARTS]:
                found.append(Drawn(name, title, caption, charts))
    return found


def _parts(model: Model) -> list[tuple[str, str]]:
    """Return the title and the unit of each part of the model that has its own components."""
    if isinstance(target := model.target, Values):
        return list(
            zip(["" if n == UNNAMED else n for n in target.names], target.units, strict=True)
        )
    return [("", "")] if model.rule.floor is None else [(name, "") for name in model.legend.names]


def _with_unit(text: str, unit: str) -> str:
    return f"{text} ({unit})" if unit else text


def _curves(inspection: Inspection) -> Iterator[Chart]:
    curves, parts = inspection.model.curves, _parts(inspection.model)
    for number, curve in enumerate(curves):
        title, unit = parts[number] if len(curves) == len(parts) else ("", "")
        name = str(curve.columns[0])
        x, y, error = curve.index.to_numpy(), curve[name].to_numpy(), curve["standard_error"]
        chosen = curve["chosen"].to_numpy()
        series = [
            Series(x, y, "joined", ends=(y - error.to_numpy(), y + error.to_numpy())),
            Series(x[chosen], y[chosen], "rings", ORANGE, f"chosen: {x[chosen][0]}"),
        ]
        ticks = [(n, str(n)) for n in x if len(x) <= 10 or n % 5 == 0 or n == 1]
        y_label = _with_unit(title_of(name), unit)
        yield Chart(title, "Components", y_label, series, ticks=ticks)


def _along(model: Model, values: xr.DataArray) -> tuple[Floats, str]:
    if "wavelength" not in values.dims:
        return np.arange(1.0, values.shape[-1] + 1), "Feature"
    return values["wavelength"].values, "Band" if model.wavelengths is None else "Wavelength (nm)"


def _each(values: xr.DataArray) -> list[xr.DataArray]:
    if "target" not in values.dims:
        return [values]
    return [values.isel(target=n) for n in range(values.sizes["target"])]


def _coefficients(inspection: Inspection) -> Iterator[Chart]:
    model = inspection.model
    weights = model.coefficients()
    (x, x_label), applies_to = _along(model, weights), weights.attrs["applies_to"]
    y_label = "Coefficient" + ("" if applies_to == "the input" else f", on {applies_to}")
    if "class" in weights.dims:
        legend = model.legend
        own = zip(weights.values, legend.colors, legend.names, strict=True)
        lines = [Series(x, y, "line", color, name) for y, color, name in own]
        yield Chart("", x_label, y_label, [level_line(0, x), *lines[:MOST_CHARTS]])
        return
    for (title, _), one in zip(_parts(model), _each(weights), strict=True):
        yield Chart(title, x_label, y_label, [level_line(0, x), Series(x, one.values, "line")])


def _vip(inspection: Inspection) -> Iterator[Chart]:
    model = inspection.model
    for (title, _), one in zip(_parts(model), _each(model.vip()), strict=True):
        x, x_label = _along(model, one)
        yield Chart(title, x_label, "VIP", [level_line(1, x), Series(x, one.values, "line")])


def _loadings(inspection: Inspection) -> Iterator[Chart]:
    model = inspection.model
    for (title, _), one in zip(_parts(model), _each(model.loadings()), strict=True):
        x, x_label = _along(model, one)
        lines = [
            Series(x, y, "line", COLORS[n], f"component {n + 1}")
            for n, y in enumerate(one.values[:MOST_LOADINGS])
            if np.isfinite(y).any()
        ]
        yield Chart(title, x_label, "Loading", [level_line(0, x), *lines])


def _frames(inspection: Inspection) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield the title, the unit and the diagnostics of each part of the model."""
    if inspection.has_samples:
        groups = inspection.diagnostics.groupby("target", sort=False)
        for (title, unit), (_, frame) in zip(_parts(inspection.model), groups, strict=False):
            yield title, unit, frame


def _points(inspection: Inspection, frame: pd.DataFrame, x: Floats, y: Floats) -> list[Series]:
    out, beyond = frame[LEFT_OUT].to_numpy(), frame["outlier"].to_numpy()
    within, past = ("accepted", "rejected") if inspection.is_one_class else ("in use", "outlier")
    rows, known = frame.index.to_numpy(), np.isfinite(x + y)
    kinds = [(~out & ~beyond, BLUE, within), (~out & beyond, ORANGE, past), (out, GREY, "left out")]
    return [
        Series(x[at], y[at], "rings" if color == GREY else "points", color, name, rows[at])
        for which, color, name in kinds
        if (at := which & known).any()
    ]


def _names(
    inspection: Inspection, frame: pd.DataFrame, x: Floats, y: Floats, far: Floats
) -> list[tuple[float, float, str]]:
    """Name the furthest outliers, but none that would be written over another."""
    columns, taken = columns_of(as_table(inspection.table)), list[int]()
    for at in np.argsort(-np.nan_to_num(far), kind="stable")[: 2 * MOST_NAMED]:
        if far[at] > 1 and all(abs(y[at] - y[other]) > 0.3 * abs(y[other]) for other in taken):
            taken.append(at)
    return [(x[at], y[at], sample_name(columns, frame.index[at])) for at in taken[:MOST_NAMED]]


def _distances(inspection: Inspection) -> Iterator[Chart]:
    for title, _, frame in () if inspection.is_one_class else _frames(inspection):
        x, y = (frame[n].to_numpy() for n in ("t2", "q"))
        x_limit, y_limit = frame[["t2_limit", "q_limit"]].iloc[0]
        far = np.maximum(x / x_limit, y / y_limit)
        is_far = bool(far.max() > FAR and x.min() > 0 and y.min() > 0)
        left, bottom = (x.min(), y.min()) if is_far else (0, 0)
        corner = np.array([[left, x_limit, x_limit], [y_limit, y_limit, bottom]])
        series = [
            Series(corner[0], corner[1], "dashes", GREY, "limits"),
            *_points(inspection, frame, x, y),
        ]
        texts = _names(inspection, frame, x, y, far)
        yield Chart(title, "Hotelling’s T²", "Q residual", series, texts, is_logarithmic=is_far)


def _acceptance(inspection: Inspection) -> Iterator[Chart]:
    for title, _, frame in _frames(inspection) if inspection.is_one_class else ():
        t2, q = (frame[n].to_numpy() / frame[f"{n}_limit"].to_numpy() for n in ("t2", "q"))
        x, y, edge = np.log1p(t2), np.log1p(q), np.linspace(0, 1, 40)
        border = Series(np.log1p(edge), np.log1p(1 - edge), "dashes", GREY, "boundary")
        series = [border, *_points(inspection, frame, x, y)]
        yield Chart(title, "ln(1 + T² / limit)", "ln(1 + Q / limit)", series)


def _leverage(inspection: Inspection) -> Iterator[Chart]:
    for title, unit, frame in _frames(inspection):
        if "residual" in frame and frame["residual"].notna().any():
            x, y = frame["leverage"].to_numpy(), frame["residual"].to_numpy()
            limit, across = frame["residual_limit"].iloc[0], np.append(x, 0)
            series = [level_line(limit, across, "limits"), level_line(-limit, across)]
            series += _points(inspection, frame, x, y)
            texts = _names(inspection, frame, x, y, np.abs(y) / limit)
            yield Chart(title, "Leverage", _with_unit("Residual", unit), series, texts)


def _scores(inspection: Inspection) -> Iterator[Chart]:
    if not inspection.has_samples:
        return
    model, scores = inspection.model, _each(inspection.model.scores(inspection.samples))
    for (title, _, frame), one in zip(_frames(inspection), scores, strict=False):
        values, rows = one.values[np.searchsorted(inspection.rows, frame.index)], frame.index
        has_two = values.shape[1] > 1 and np.isfinite(values[:, 1]).any()
        x, y = values[:, :2].T if has_two else (rows.to_numpy() + 1.0, values[:, 0])
        series = _points(inspection, frame, x, y)
        if "label" in frame and not inspection.is_one_class:
            legend, labels = model.legend, frame["label"].to_numpy()
            own = zip(model.classes, legend.colors, legend.names, strict=True)
            series = [
                Series(x[at], y[at], "points", color, name, rows.to_numpy()[at])
                for value, color, name in own
                if (at := (labels == value) | (labels.astype(str) == name)).any()
            ] or series
        axes = ("Component 1", "Component 2") if has_two else ("Row", "Component 1")
        yield Chart(title, *axes, series)


_KINDS: dict[str, tuple[str, str, Callable[[Inspection], Iterator[Chart]]]] = {
    "outliers": (
        "Outliers: T² against Q",
        "A high T² is an extreme sample of the usual kind. A high Q has something in its spectrum "
        "that the components do not describe.",
        _distances,
    ),
    "acceptance": (
        "Acceptance plot",
        "A class accepts the samples that lie inside its boundary.",
        _acceptance,
    ),
    "leverage": (
        "Outliers: leverage against residual",
        "A large residual (fitted less measured) suggests a wrong reference value. With a high "
        "leverage, it also pulls the model towards itself.",
        _leverage,
    ),
    "components": (
        "Number of components",
        "The held-out score of each number of components, with its standard error.",
        _curves,
    ),
    "coefficients": ("Coefficients", "The weight of each band in the prediction.", _coefficients),
    "vip": ("VIP", "Variable importance in projection: bands above 1 matter most.", _vip),
    "scores": ("Scores", "The samples on the first components.", _scores),
    "loadings": ("Loadings", "What the first components are made of.", _loadings),
}
