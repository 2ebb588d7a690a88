"""Figures of a band selection."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import AnyArray
from napari_hsi.core.wording import counted, title_of
from napari_hsi.qa.charts import BLUE, GREY, ORANGE
from napari_hsi.qa.plots.layout import finished, new_figure
from napari_hsi.qa.plots.spectra import Importances, by_wavelength, sorted_bands

if TYPE_CHECKING:
    from napari_hsi.learn.bands.result import BandSelection

_MEASURES = {
    "lime": "Mean absolute LIME weight",
    "permutation": "Score lost when shuffled",
    "contribution": "Score lost without the band",
}


@checked
def elbow_curve(selection: "BandSelection") -> Figure:
    """Draw the search's score against the number of bands, and mark the number that was kept.

    Parameters
    ----------
    selection
        A result of `select_bands`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> selection = hsi.select_bands("lda", table[:, ::8], method="elbow", count=3)
    >>> figure = hsi.figures.elbow_curve(selection)
    """
    curve = selection.curve.set_index("bands")["score"].sort_index()
    kept = len(selection.wavelengths)
    figure, axes = new_figure()
    axes.axhline(curve.iloc[-1], color=GREY, lw=1, ls=":", label="All bands")
    axes.plot(curve.index, curve, "o-", color=BLUE, ms=4)
    axes.plot(kept, curve[kept], "D", color=ORANGE, ms=8, label=f"Kept: {counted(kept, 'band')}")
    if curve.index[-1] > 10 * curve.index[0]:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.locator_params("x", integer=True)
    axes.set(xlabel="Number of bands", ylabel=f"{title_of(selection.score_name)} in the search")
    axes.legend(loc="best", frameon=False, fontsize=9)
    return finished(figure)


@checked
def band_frequency(selection: "BandSelection") -> Figure:
    """Draw the share of the folds that chose each band, after nested validation.

    Parameters
    ----------
    selection
        A result of `select_bands` with ``validation="nested"``.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> options = {"method": "elbow", "count": 3, "validation": "nested", "folds": 2}
    >>> selection = hsi.select_bands("lda", table[:, ::8], **options)
    >>> figure = hsi.figures.band_frequency(selection)
    """
    if selection.frequency is None:
        raise DataError('The bands were chosen only once. Select them with validation="nested".')
    figure = _bars(selection.frequency, selection.wavelengths, "Folds that chose the band")
    figure.axes[0].set_ylim(0, 1.02)
    figure.axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    return finished(figure)


@checked
def band_importances(importances: Importances, *, bands: AnyArray | None = None) -> Figure:
    """Draw the importance of each band as bars.

    Parameters
    ----------
    importances
        A number for each wavelength, as from `band_importance`.
    bands
        Wavelengths to draw in another colour.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> figure = hsi.figures.band_importances({550: 0.2, 670: 0.7, 800: 0.1}, bands=[670])
    """
    series = by_wavelength(importances)
    bands = None if bands is None else sorted_bands(bands)
    return finished(_bars(series, bands, _MEASURES.get(str(series.name), "Importance")))


def _bars(series: Any, bands: Any, title: str) -> Figure:
    figure, axes = new_figure()
    series = series.sort_index().fillna(0)
    x, values = series.index.to_numpy(float), series.to_numpy(float)
    step = np.median(np.diff(x)) if len(x) > 1 else 1
    chosen = np.isin(x, [] if bands is None else bands)
    for which, color, name in [(~chosen, BLUE, "Other bands"), (chosen, ORANGE, "Selected")]:
        if series[which].any():
            width = max(0.85 * step, np.ptp(x) / 400)
            # One shape for all bars: a patch for each of hundreds is slow to draw.
            edges = (x[which, None] + [-width / 2, width / 2]).ravel()
            heights = np.insert(values[which], range(1, which.sum()), 0)
            axes.stairs(heights, edges, fill=True, color=color, label=name)
    if series[chosen].any():
        figure.legend(loc="outside upper right", ncols=2, frameon=False, fontsize=9)
    axes.set_xlim(x.min() - step, x.max() + step)
    axes.set(xlabel="Band" if series.index.name == "band" else "Wavelength (nm)", ylabel=title)
    return figure
