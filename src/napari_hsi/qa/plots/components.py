"""The figure of a PCA or an MNF."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.legend import Legend
from napari_hsi.core.table import as_table, columns_of
from napari_hsi.core.typing import Floats
from napari_hsi.io.tables.columns import find_column
from napari_hsi.qa.charts import BLUE, GREY, ORANGE
from napari_hsi.qa.coloring import NO_VALUE_COLOR, Coloring
from napari_hsi.qa.pictures import VALUE_COLORMAP
from napari_hsi.qa.plots.layout import band_label, finished, label, side_legend, swatches, with_gaps
from napari_hsi.spectra.components import Components, check_count

MOST_LISTED = 24
FEW_POINTS = 2000
"""Up to this many are drawn as dots that can be told apart."""


@checked
def score_plot(
    components: Components, table: xr.DataArray, x: int = 1, y: int = 2, *, color: str | None = None
) -> Figure:
    """Draw the scores of spectra on two components, beside their loadings and the variance.

    Parameters
    ----------
    components
        A result of `fit_pca` or `fit_mnf`.
    table
        The spectra, after the steps of those that were fitted. Of a cube, take `sample_pixels`.
    x, y
        The components across and up, counted from 1.
    color
        The column that colours the points. By default ``label``, if there is one.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> figure = hsi.figures.score_plot(hsi.fit_pca(table, 5), table, color="tray")
    """
    table = as_table(table)
    scores = components.transform(table).values
    return score_figure(components, scores, x, y, column_coloring(table, color))


def column_coloring(table: xr.DataArray, name: str | None) -> Coloring | None:
    """Return the colours that a column gives; by default ``label``, if there is one."""
    columns = columns_of(table)
    if name is None and "label" not in columns:
        return None
    name = find_column(name or "label", columns, "the table")
    return Coloring.of(name, columns[name], Legend.of(table) if name == "label" else None)


def score_figure(
    components: Components, scores: Floats, x: int, y: int, coloring: Coloring | None
) -> Figure:
    """Draw (sample, component) scores in these colours; many points without any, by density."""
    for number in (x, y):
        check_count(number, "the component to plot", 1, len(components.names))
    figure = Figure((8.4, 4.4), layout="constrained")
    panels = figure.subplot_mosaic("SL;SV", width_ratios=(3, 2), height_ratios=(3, 2))
    for axes in panels.values():
        axes.spines[["top", "right"]].set_visible(False)
    across, up = scores[:, x - 1], scores[:, y - 1]
    if coloring is None and len(scores) > FEW_POINTS:
        coloring = Coloring.by_density(across, up)
    _points(figure, panels["S"], across, up, coloring)
    panels["S"].set(xlabel=components.titles[x - 1], ylabel=components.titles[y - 1])
    _loadings(panels["L"], components, {x: BLUE, y: ORANGE})
    numbers = np.arange(1, len(components.names) + 1)
    colors = [{x: BLUE, y: ORANGE}.get(number, GREY) for number in numbers.tolist()]
    panels["V"].bar(numbers, 100 * components.explained_variance_ratio, color=colors)
    ticks = numbers[:: len(numbers) // 12 + 1]
    panels["V"].set(xlabel="Component", ylabel="Variance (%)", xticks=ticks)
    return finished(figure)


def _points(figure: Figure, axes: Axes, x: Floats, y: Floats, coloring: Coloring | None) -> None:
    is_few = len(x) <= FEW_POINTS
    size = 16 if is_few else 1.5
    if coloring is None:
        axes.scatter(x, y, size, BLUE, lw=0)
        return
    order, blank = coloring.order(), coloring.is_blank
    axes.scatter(x[blank], y[blank], size, NO_VALUE_COLOR, lw=0, rasterized=not is_few)
    order = order[~blank[order]]
    dots = axes.scatter(x[order], y[order], size, lw=0, rasterized=not is_few)
    if (legend := coloring.legend) is None:
        dots.set(array=coloring.values[order], cmap=VALUE_COLORMAP, clim=coloring.limits)
        figure.colorbar(dots, ax=axes, label=label(coloring.title, 40), aspect=30)
        return
    color_of = legend.color_of
    dots.set_facecolor([color_of[value] for value in coloring.values[order].tolist()])
    if 0 < len(legend.names) <= MOST_LISTED:
        names, colors = list(legend.names), list(legend.colors)
        if blank.any():
            names, colors = [*names, "none"], [*colors, NO_VALUE_COLOR]
        side_legend(figure, swatches(colors), names)
        figure.legends[-1].set_title(label(coloring.title))


def _loadings(axes: Axes, components: Components, colors: dict[int, str]) -> None:
    axis, loadings = Axis.of(components.mean), components.loadings.values
    axes.axhline(0, color=GREY, lw=0.6)
    for number, color in colors.items():
        x, (y,) = with_gaps(axis, loadings[number - 1])
        axes.plot(x, y, color=color, lw=1.3, label=components.names[number - 1])
    axes.legend(frameon=False, fontsize=9, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    axes.set(xlabel=band_label(axis), ylabel="Loading", xmargin=0.01)
