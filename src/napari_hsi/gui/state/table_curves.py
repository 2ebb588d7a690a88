"""The spectra that are plotted of a table: the mean of each class, or of low and high values."""

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.legend import Legend, default_color
from napari_hsi.core.table import cell_text, is_missing
from napari_hsi.core.typing import Array, Flags
from napari_hsi.gui.state.curves import PlotLine

MOST_CLASSES = 16
THIRDS = {"low": "#56b4e9", "middle": "#009e73", "high": "#e69f00"}


def table_curves(table: xr.DataArray, column: str | None) -> list[PlotLine]:
    """Return a mean and its spread for each part that a column makes, or for the whole table."""
    axis, values = Axis.of(table), table.values
    complete = np.isfinite(values[:, axis.good]).all(axis=1)
    parts = _parts(table, column) if column in table.coords else []
    curves = []
    for name, color, rows in parts or [("all samples", default_color(3), complete)]:
        if len(spectra := values[rows & complete]):
            curves.append(PlotLine(name, color, axis, spectra.mean(axis=0), spectra.std(axis=0)))
    return curves


def _parts(table: xr.DataArray, column: str | None) -> list[tuple[str, str, Flags]]:
    cells: Array = table[column].values
    if column == "label" and (legend := Legend.of(table)) is not None:
        rows = (cells == value for value in legend.values)
        return list(zip(legend.names, legend.colors, rows, strict=True))[:MOST_CLASSES]
    known = ~is_missing(cells)
    distinct = pd.factorize(cells[known], sort=True)[1].tolist()
    if len(distinct) <= MOST_CLASSES:
        return [(cell_text(c), default_color(n), cells == c) for n, c in enumerate(distinct, 1)]
    if cells.dtype.kind not in "iuf":
        return []
    third = np.searchsorted(np.quantile(cells[known], [1 / 3, 2 / 3]), cells)
    return [
        (f"{name} {'values' if column == 'label' else column}", color, known & (third == number))
        for number, (name, color) in enumerate(THIRDS.items())
    ]
