"""Drawing charts with matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_hsi.core.arguments import checked
from napari_hsi.learn.comparison.compare import Comparison
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.qa.charts import BLUE, GREY, ORANGE, Chart
from napari_hsi.qa.plots.layout import finished, label, new_figure, new_panels
from napari_hsi.qa.score_charts import score_title, scores_by_chart

_LOOKS: dict[str, dict[str, Any]] = {
    "points": {"ls": "", "marker": "o", "ms": 5, "mew": 0, "alpha": 0.8},
    "rings": {"ls": "", "marker": "o", "ms": 9, "mfc": "none", "mew": 1.4},
    "line": {"lw": 1.2},
    "joined": {"lw": 1.2, "marker": "o", "ms": 3},
    "dashes": {"lw": 1, "ls": "--"},
}
_MANY = 1000


@checked
def scores_by(evaluation: Evaluation, column: str) -> Figure:
    """Draw the held-out score for each value of a column, such as each day, with its interval.

    Parameters
    ----------
    evaluation
        A result of `evaluate`.
    column
        A column of its table.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a plot for each measured value.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> result = hsi.evaluate("pls", hsi.samples.kernel_table())
    >>> figure = hsi.figures.scores_by(result, "group")
    """
    parts = evaluation.by_target.values()
    return figure_of([scores_by_chart(part, part.scores_by(column)) for part in parts])


def differences(result: Comparison) -> Figure:
    """Draw each candidate's paired difference from the best, with its interval."""
    frame = result.differences.sort_values("difference", key=np.abs, kind="stable")
    figure, axes = new_figure(6, max(1.3 + 0.36 * len(frame), 2.4))
    axes.axvline(0, color=GREY, lw=1, ls="--")
    places, tied = np.arange(len(frame)), frame["tied"].to_numpy(bool)
    for at, color, name in [(tied, BLUE, "the best, or tied with it"), (~tied, ORANGE, "worse")]:
        if at.any():
            axes.hlines(places[at], frame["low"][at], frame["high"][at], color=color, lw=1.4)
            axes.plot(frame["difference"][at], places[at], "o", color=color, label=name)
    axes.set_yticks(places, [label(name, 30) for name in frame.index])
    axes.set_ylim(len(frame) - 0.5, -0.5)
    axes.set_xlabel(
        f"{score_title(result.main_score, result.baseline.target)} less that of the best"
    )
    figure.legend(loc="outside upper right", ncols=2, frameon=False, fontsize=9)
    return finished(figure)


def figure_of(charts: Sequence[Chart]) -> Figure:
    """Draw charts side by side."""
    size = (4.8, 3.7) if len(charts) == 1 else (3.7, 3.3)
    figure, panels = new_panels(len(charts), *size, across=3, margin=0)
    for axes, chart in zip(panels, charts, strict=True):
        _draw(axes, chart)
    return finished(figure)


def _draw(axes: Axes, chart: Chart) -> None:
    handles, names = [], []
    for series in chart.series:
        look = _LOOKS[series.style]
        if series.style == "points" and len(series.x) > _MANY:
            look = look | {"ms": 2.5, "alpha": 0.4, "rasterized": True}
        (line,) = axes.plot(series.x, series.y, color=series.color, **look)
        if series.ends is not None:
            axes.vlines(series.x, *series.ends, color=series.color, lw=1, alpha=0.5)
        if series.name:
            handles.append(line)
            names.append(label(series.name, 24, 1))
    if chart.is_logarithmic:
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):  # matplotlib's own marks are formulas
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
    if chart.ticks:
        places, words = zip(*chart.ticks, strict=True)
        slanted: dict[str, Any] = (
            {"rotation": 35, "ha": "right"} if sum(map(len, words)) > 30 else {}
        )
        axes.set_xticks(places, [label(word, 16, 1) for word in words], **slanted)
    middle = np.sqrt(np.prod(axes.get_xlim())) if chart.is_logarithmic else np.mean(axes.get_xlim())
    for x, y, text in chart.texts:
        shift, side = (-6, "right") if x > middle else (6, "left")
        place: dict[str, Any] = {"textcoords": "offset points", "ha": side, "va": "center"}
        axes.annotate(label(text, 26, 1), (x, y), (shift, 0), fontsize=8, **place)
    axes.set(xlabel=label(chart.x_label, 40), ylabel=label(chart.y_label, 34))
    # The legend stands between the title and the plot, where it hides no point.
    across = 4 if sum(map(len, names)) < 30 else 3 if max(map(len, names)) < 13 else 2
    axes.set_title(label(chart.title, 36), fontsize=10, pad=6 + 13 * -(-len(names) // across))
    if names:
        tight: dict[str, Any] = {
            "columnspacing": 1,
            "handlelength": 1.3,
            "handletextpad": 0.4,
            "borderaxespad": 0,
        }
        axes.legend(
            handles,
            names,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=across,
            frameon=False,
            fontsize=8,
            **tight,
        )
