"""Heat maps with a number in each cell."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Floats
from napari_hsi.core.wording import score_text, title_of
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.qa.plots.layout import finished, label, new_figure
from napari_hsi.qa.plots.scores import require_classes

MOST_WRITTEN = 24
"""A grid with more rows or columns than this has colours only."""


@checked
def confusion_matrix(evaluation: Evaluation, *, normalize: bool = False) -> Figure:
    """Draw the confusion matrix of held-out predictions.

    Parameters
    ----------
    evaluation
        A result of `evaluate`.
    normalize
        Write shares of each true class instead of counts. Either way a cell's colour is its share,
        so that small classes can be read.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> result = hsi.evaluate("lda", table)
    >>> figure = hsi.figures.confusion_matrix(result)
    """
    require_classes(evaluation, "a confusion matrix")
    counts = evaluation.confusion
    shares = evaluation.confusion_shares.to_numpy()
    shown, style = (shares, "{:.2f}") if normalize else (counts.to_numpy(), "{:,}")
    # In a large matrix the zeros would hide the mistakes.
    hidden = np.isnan(shares) | (shares == 0) & (len(counts) > 6)
    texts = np.where(hidden, "", np.vectorize(style.format)(shown))
    titles = ("True class", "Predicted class", "Share of the true class")
    return _heat_map(counts, shares, texts, titles, (0, 1))


@checked
def score_grid(grid: pd.DataFrame, *, score: str = "f1_macro") -> Figure:
    """Draw a heat map of scores, such as feature spaces by models, or trained on by tested on.

    Parameters
    ----------
    grid
        Scores, as from ``Comparison.grid``. The names of its index and columns label the axes.
    score
        The name of the score.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> grid = hsi.compare(hsi.candidates.feature_grid("lda", ["curve"], ["lda"]), table).grid()
    >>> figure = hsi.figures.score_grid(grid)
    """
    if (
        not isinstance(grid, pd.DataFrame)
        or grid.empty
        or any(t.kind not in "iuf" for t in grid.dtypes)
    ):
        raise DataError("A grid of scores is a DataFrame that holds only numbers.")
    values = grid.to_numpy(float)
    texts = np.where(np.isnan(values), "–", np.vectorize(score_text)(score, values))
    rows, cols = (title_of(axis.name or "") for axis in grid.axes)
    known = values[np.isfinite(values)].tolist() or [1.0]
    # A narrow range would paint 0.79 and 0.80 as opposites.
    limits = min(*known, max(known) - 0.25 * abs(max(known))), max(known)
    return _heat_map(grid, values, texts, (rows, cols, title_of(score)), limits)


def _heat_map(
    frame: pd.DataFrame, values: Floats, texts: Any, titles: tuple[str, str, str], limits: Any
) -> Figure:
    rows, cols = ([label(name, 32, 1) for name in axis] for axis in frame.axes)
    left, below = (0.072 * max(map(len, names)) for names in (rows, cols))
    written, digits = max(values.shape) <= MOST_WRITTEN, max(map(len, texts.flat))
    cell = max(2.7 / max(values.shape), 0.07 * digits + 0.12) if written else 11 / max(values.shape)
    cell, slanted = min(cell, 1.1), below > cell - 0.08
    height = max(cell * len(rows), 1.6) + 0.8 + 0.7 * below * slanted
    figure, axes = new_figure(cell * len(cols) + left + 1.5, height)
    image = axes.imshow(
        values, "Blues", vmin=limits[0], vmax=limits[1], aspect="auto", interpolation="none"
    )
    size = min(10 if cell > 0.5 else 8, 60 * cell)
    for row, col in zip(*np.nonzero((texts != "") & written), strict=True):
        color = "white" if np.nan_to_num(image.norm(values[row, col])) > 0.6 else "black"
        axes.text(
            col,
            row,
            texts[row, col],
            ha="center",
            va="center",
            color=color,
            fontsize=size,
            in_layout=False,
        )
    turn: dict[str, Any] = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    )
    axes.set_xticks(range(len(cols)), cols, fontsize=min(size + 1, 10), **turn)
    axes.set_yticks(range(len(rows)), rows, fontsize=min(size + 1, 10))
    axes.set(ylabel=titles[0], xlabel=titles[1])
    axes.spines[:].set(visible=True, color="#bbbbbb")
    axes.tick_params(length=0)
    figure.colorbar(image, label=titles[2], aspect=max(6 * cell * len(rows), 15)).outline.set(
        visible=False
    )
    return finished(figure)
