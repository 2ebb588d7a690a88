"""A trait over time."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import default_color
from napari_hsi.core.wording import natural_order
from napari_hsi.qa.plots.layout import finished, label, new_figure, side_legend
from napari_hsi.traits.course import Course, course_means

MOST_GROUPS = 16
_MOST_POINTS, _MOST_TICKS = 2000, 12


@checked
def trait_course(
    traits: pd.DataFrame,
    trait: str,
    against: str | None = None,
    *,
    by: str | None = None,
    plant: str | None = None,
) -> Figure:
    """Plot a trait against a field such as the day, with a line for each treatment.

    Each point is the mean of the plants, and its bar their 95% confidence interval.

    Parameters
    ----------
    traits
        A table from `measure`.
    trait, against, by
        The columns to plot, to plot against and to tell apart. The last two are by default ones
        named like day and treatment.
    plant
        Rows that share this column are averaged into one plant first. By default it is one named
        plant or pot, and without one each row is a plant.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> traits = hsi.measure("sample_data/tray_01.hdr", pattern="tray_{day}")
    >>> hsi.figures.trait_course(traits, "NDVI_mean", "day").axes[0].get_xlabel()
    'day'
    """
    course = Course(against, by, plant, [trait]).completed(traits.columns)
    if course.against is None:
        raise DataError("Name the column to plot against, such as the day.")
    plants = course.plants(traits, course.traits[0])
    means = course_means(plants)
    if len(groups := list(means["group"].unique())) > MOST_GROUPS:
        raise DataError(
            f"{course.by} has {len(groups):,} values, and a plot has room for {MOST_GROUPS} lines."
        )
    figure, axes = new_figure(4.4, 3.3)
    is_number, stops = means["at"].dtype.kind in "iuf", sorted(set(means["at"]), key=natural_order)
    places = dict(zip(stops, stops if is_number else range(len(stops)), strict=True))
    span = np.ptp(list(places.values())) or 1
    gap = min(np.diff(list(places.values())).min(initial=span) / 2 / len(groups), span / 50)
    handles = []
    for index, group in enumerate(groups):
        own, points = means[means["group"] == group], plants[plants["group"] == group]
        color, shift = default_color(index + 1), (index - (len(groups) - 1) / 2) * gap
        if len(plants) <= _MOST_POINTS:
            axes.scatter(
                points["at"].map(places) + shift, points["value"], 9, color, alpha=0.3, lw=0
            )
        at, reach = own["at"].map(places) + shift, own["high"] - own["mean"]
        style = "o-" if is_number or course.by else "o"
        handles.append(
            axes.errorbar(at, own["mean"], reach, fmt=style, color=color, ms=4, capsize=2)
        )
    if len(stops) <= _MOST_TICKS or not is_number:
        shown = stops[:: -(-len(stops) // (2 * _MOST_TICKS))]
        texts = [f"{stop:g}" if is_number else label(stop) for stop in shown]
        turned: Any = {"rotation": 45, "ha": "right"} if sum(map(len, texts)) > 36 else {}
        axes.set_xticks([places[stop] for stop in shown], texts, **turned)
    axes.set(xlabel=label(course.against, 40), ylabel=label(course.traits[0], 40))
    if course.by is not None:
        side_legend(figure, handles, groups)
    return finished(figure)
