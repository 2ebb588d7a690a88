"""Figures along the spectral axis."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, described
from napari_hsi.core.typing import AnyArray, Floats
from napari_hsi.core.wording import counted
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.qa import overlays
from napari_hsi.qa.charts import GREY
from napari_hsi.qa.plots.layout import (
    band_label,
    finished,
    new_figure,
    new_panels,
    side_legend,
    with_gaps,
)
from napari_hsi.spectra.features import turning_points

MOST_CLASSES = 24
_PER_CLASS = 10_000
MOST_SHADED = 5
_MOST_NAMED = 12
_STYLES = ("-", "--", ":", "-.")
Importances = AnyArray | Mapping[float, float]


@checked
def class_means(
    table: xr.DataArray | Dataset,
    *,
    bands: AnyArray | None = None,
    importances: Importances | None = None,
    top: int = 10,
) -> Figure:
    """Draw each class's mean spectrum, and mark some bands.

    With up to five classes, one standard deviation is shaded.

    Parameters
    ----------
    table
        Labelled spectra. At most 10,000 of each class are used.
    bands
        Wavelengths to mark.
    importances, top
        Mark the ``top`` most important bands instead.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> figure = hsi.figures.class_means(table, bands=[550, 720])
    """
    samples = _samples(table)
    axis = Axis.of(samples.table)
    figure, axes = new_figure(6.6)
    handles, names = [], []
    for name, look, rows in _by_class(samples):
        x, (mean, spread) = with_gaps(axis, rows.mean(axis=0), rows.std(axis=0))
        handles += axes.plot(x, mean, lw=1.5, **look)
        names.append(name)
        if len(samples.legend.names) <= MOST_SHADED:
            axes.fill_between(
                x, mean - spread, mean + spread, color=look["color"], alpha=0.12, lw=0
            )
    what = "selected"
    if bands is None and importances is not None:
        bands, what = by_wavelength(importances).nlargest(top).index, "most important"
    if bands is not None:
        _mark_bands(axes, marked := sorted_bands(bands), axis)
        handles.append(Line2D([], [], color=GREY, marker="|", ms=10, ls=""))
        names.append(counted(len(marked), f"{what} band"))
    axes.set(xlabel=band_label(axis), ylabel=_value_label(samples.table), xmargin=0.01)
    side_legend(figure, handles, names)
    return finished(figure)


@checked
def cell_spectra(evaluation: Evaluation, true: str | int, predicted: str | int) -> Figure:
    """Draw spectra of one cell of the confusion matrix against the means of its two classes.

    Parameters
    ----------
    evaluation
        A result of `evaluate`.
    true, predicted
        The names of the two classes.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> result = hsi.evaluate("lda", table)
    >>> figure = hsi.figures.cell_spectra(result, "dodder C", "dodder D")
    """
    cell = overlays.cell_spectra(evaluation, true, predicted)
    table, legend = evaluation.samples.table, evaluation.legend
    figure, axes = new_figure(6.6)
    x, rows = with_gaps(axis := Axis.of(table), *cell.spectra)
    for row in rows:
        axes.plot(x, row, color=GREY, lw=0.6, alpha=0.4)
    handles, names = [Line2D([], [], color=GREY, lw=0.8)], [f"{true} taken for {predicted}"]
    for name, mean in {str(predicted): cell.predicted_mean, str(true): cell.true_mean}.items():
        if mean is not None:
            color = legend.colors[legend.names.index(name)]
            handles += axes.plot(x, with_gaps(axis, mean)[1][0], color=color, lw=2.2)
            names.append(f"mean of {name}")
    axes.set(xlabel=band_label(axis), ylabel=_value_label(table), xmargin=0.01)
    side_legend(figure, handles, names)
    return finished(figure)


@checked
def extrema_histograms(table: xr.DataArray | Dataset) -> Figure:
    """Draw the share of each class's spectra that have a local maximum, or minimum, at each band.

    Parameters
    ----------
    table
        Labelled spectra. Smooth them first, or the extrema are those of the noise.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> figure = hsi.figures.extrema_histograms(table.hsi.savgol())
    """
    samples = _samples(table)
    axis = Axis.of(samples.table)
    if len(axis) < 3:
        raise DataError(f"Extrema need at least three bands, and the table has {len(axis)}.")
    joined = np.zeros(len(axis) - 1, bool)
    for run in axis.segments():
        joined[run.start : run.stop - 1] = True
    figure, (upper, lower) = new_panels(2, 6.1, 2.0, across=1, sharex=True, sharey=True)
    edges, handles, names = (axis.positions[1:] + axis.positions[:-1]) / 2, [], []
    for name, look, rows in _by_class(samples):
        for axes, found in zip((lower, upper), turning_points(rows, joined), strict=True):
            shares = found.mean(axis=0)
            axes.stairs(shares, edges, lw=1.2, **look)
            if len(samples.legend.names) <= MOST_SHADED:
                axes.stairs(shares, edges, fill=True, color=look["color"], alpha=0.25)
        handles.append(Line2D([], [], **look))
        names.append(name)
    upper.set_ylabel("Share with a maximum")
    lower.set(ylabel="Share with a minimum", xlabel=band_label(axis), xmargin=0.01)
    side_legend(figure, handles, names)
    return finished(figure)


def by_wavelength(values: Any) -> pd.Series:
    """Accept a series, a dict or a DataArray of one number for each wavelength."""
    series = values.to_series() if isinstance(values, xr.DataArray) else values
    series = pd.Series(series) if isinstance(series, dict) else series
    if not isinstance(series, pd.Series) or series.index.dtype.kind not in "iuf":
        raise DataError("Give one number for each band, as a Series indexed by wavelength.")
    return series


def sorted_bands(bands: Any) -> Floats:
    """Check a list of wavelengths."""
    values = np.asarray(bands if np.ndim(bands) == 1 else [None])
    if values.dtype.kind not in "iuf":
        raise DataError(f"bands is a list of wavelengths, not {described(bands)}.")
    return np.sort(values.astype(float))


def _samples(table: xr.DataArray | Dataset) -> Dataset:
    samples = table if isinstance(table, Dataset) else Dataset.of(table)
    if not 0 < len(samples.legend.names) <= MOST_CLASSES:
        raise DataError(
            f"This figure shows 2 to {MOST_CLASSES} classes, and the table has "
            f"{len(samples.legend.names)}. Select the rows of some."
        )
    return samples


def _by_class(samples: Dataset) -> Iterator[tuple[str, dict[str, Any], Floats]]:
    """Yield each class's name, line and spectra. Past the seven safest colours, dashes vary too."""
    legend = samples.legend
    for code, (name, color) in enumerate(zip(legend.names, legend.colors, strict=True)):
        if len(rows := samples.rows[samples.targets == code]):
            spread = np.linspace(0, len(rows) - 1, min(len(rows), _PER_CLASS)).astype(int)
            yield (
                name,
                {"color": color, "ls": _STYLES[code // 7]},
                samples.table.values[rows[spread]],
            )


def _value_label(table: xr.DataArray) -> str:
    if "steps" in table.attrs:
        return "Processed value"
    return str(table.attrs.get("kind", "value")).capitalize()


def _mark_bands(axes: Axes, bands: Floats, axis: Axis) -> None:
    across = axes.get_xaxis_transform()
    if len(bands) > _MOST_NAMED:  # so many lines would hide the spectra
        axes.vlines(bands, 0, 0.035, transform=across, color=GREY, lw=0.8)
        return
    axes.vlines(bands, 0, 1, transform=across, color=GREY, lw=0.8, alpha=0.55, zorder=0)
    # Neighbouring bands share a cluster of labels that are pushed apart about its middle.
    gap = 0.026 * np.ptp(axis.positions) * np.arange(len(bands))
    lowest = np.maximum.accumulate(bands - gap)
    highest = np.minimum.accumulate((bands - gap)[::-1])[::-1]
    for band, index in zip(bands, (lowest + highest) / 2 + gap, strict=True):
        line = {
            "arrowstyle": "-",
            "color": GREY,
            "lw": 0.6,
            "shrinkA": 0,
            "shrinkB": 0,
            "relpos": (0.5, 0),
        }
        axes.annotate(
            f"{band:.0f}", (band, 1), (index, 1.05), across, across, line,
            rotation=90, ha="center", va="bottom", fontsize=8,
        )  # fmt: skip
