"""Figures of results, as ``hsi.figures``.

Each function returns a matplotlib ``Figure`` that you may go on editing. None uses pyplot, opens
a window or changes a setting of matplotlib.
"""

from collections.abc import Iterator
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure

from napari_hsi.core.arguments import checked
from napari_hsi.core.ownership import chosen_names
from napari_hsi.core.typing import PathLike
from napari_hsi.learn.bands.result import BandSelection
from napari_hsi.learn.comparison.compare import Comparison
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.class_result import ClassEvaluation
from napari_hsi.learn.evaluation.designs import Transfer
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.learn.tuning.tune import Tuning
from napari_hsi.learn.updating import Update
from napari_hsi.predict.model import Model
from napari_hsi.qa.inspection import inspection_of
from napari_hsi.qa.model_charts import model_charts
from napari_hsi.qa.plots.bands import band_frequency, band_importances, elbow_curve
from napari_hsi.qa.plots.charts import differences, figure_of, scores_by
from napari_hsi.qa.plots.components import score_plot
from napari_hsi.qa.plots.grids import confusion_matrix, score_grid
from napari_hsi.qa.plots.images import map_beside_cube, masks
from napari_hsi.qa.plots.layout import checked_format, save_figure
from napari_hsi.qa.plots.scores import (
    MOST_PANELS,
    fold_scores,
    predicted_against_measured,
    reliability,
    roc_curves,
)
from napari_hsi.qa.plots.spectra import (
    MOST_CLASSES,
    MOST_SHADED,
    cell_spectra,
    class_means,
    extrema_histograms,
)
from napari_hsi.qa.plots.traits import trait_course
from napari_hsi.qa.score_charts import update_charts
from napari_hsi.regions.comparison import MaskComparison

__all__ = [
    "band_frequency",
    "band_importances",
    "cell_spectra",
    "class_means",
    "confusion_matrix",
    "elbow_curve",
    "extrema_histograms",
    "figures_of",
    "fold_scores",
    "map_beside_cube",
    "masks",
    "predicted_against_measured",
    "reliability",
    "roc_curves",
    "save_figure",
    "save_figures",
    "score_grid",
    "score_plot",
    "scores_by",
    "trait_course",
]

Result = (
    Evaluation | Comparison | BandSelection | Transfer | Tuning | Model | Update | MaskComparison
)
Captioned = Iterator[tuple[str, str, Figure]]


@checked
def figures_of(
    result: Result, *, model: Model | None = None, table: xr.DataArray | None = None
) -> dict[str, Figure]:
    """Draw all the figures of a result.

    Parameters
    ----------
    result
        Anything that `save_report` takes, or compared masks.
    model, table
        As for `save_report`.

    Returns
    -------
    dict
        The figures by name. A model may have ``outliers``, ``leverage``, ``acceptance``,
        ``components``, ``coefficients``, ``vip``, ``scores`` and ``loadings``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> comparison = hsi.compare_masks(cube, ["index", "brightness"])
    >>> list(hsi.figures.figures_of(comparison))
    ['masks']
    """
    figures = {name: figure for name, _, figure in captioned_figures(result)}
    if (inspection := inspection_of(result, model, table)) is not None:
        figures |= {one.name: figure_of(one.charts) for one in model_charts(inspection)}
    return figures


@checked
def save_figures(
    result: Result,
    folder: PathLike,
    format: str = "svg",
    *,
    model: Model | None = None,
    table: xr.DataArray | None = None,
) -> list[Path]:
    """Save all the figures of a result in a folder.

    Parameters
    ----------
    result
        Anything that `save_report` takes, or compared masks.
    folder
        Where to write them.
    format
        "svg", "pdf" or "png".
    model, table
        As for `save_report`.

    Returns
    -------
    list of pathlib.Path
        The files that were written.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> comparison = hsi.compare_masks(cube, ["index", "brightness"])
    >>> [path.name for path in hsi.figures.save_figures(comparison, "figures")]
    ['masks.svg']
    """
    suffix = checked_format(format)
    figures = figures_of(result, model=model, table=table).items()
    with chosen_names():
        return [save_figure(figure, Path(folder) / f"{name}.{suffix}") for name, figure in figures]


def captioned_figures(result: Result) -> Captioned:
    """Yield the name, caption and drawing of each figure of a result."""
    if isinstance(result, Evaluation):
        yield from _of_evaluation(result)
    elif isinstance(result, Comparison):
        yield from _of_comparison(result)
    elif isinstance(result, BandSelection):
        yield from _of_selection(result)
    elif isinstance(result, Transfer):
        grid = score_grid(result.grid(), score=result.main_score)
        yield "score-grid", f"The diagonal is cross-validated within one {result.column}.", grid
    elif isinstance(result, Tuning) and result.evaluation is not None:
        yield from _of_evaluation(result.evaluation)
    elif isinstance(result, Update) and (charts := list(update_charts(result))):
        caption = "The new references, each predicted by an update that it took no part in."
        yield "before-and-after", caption, figure_of(charts)
    elif isinstance(result, MaskComparison):
        yield "masks", "The pixels that each method keeps, in white.", masks(result)


def _of_evaluation(result: Evaluation) -> Captioned:
    if "specificity" not in result.scores:  # foreign samples have no row in a confusion matrix
        yield from _of_predictions(result)
    if result.by is not None:
        caption = f"The held-out score for each {result.by}, with its 95% interval."
        yield "scores-by", caption, scores_by(result, result.by)
    if len(result.fold_scores) > 1 and len(result.by_target) == 1:
        yield "fold-scores", "Each dot is one held-out fold.", fold_scores(result)
    if not isinstance(result, ClassEvaluation):
        return
    caption = "Whether the probabilities can be believed: below the diagonal, they are too sure."
    if result.recipe.classifier.floor is None:
        yield "reliability", caption, reliability(result)
    if 1 < (result.per_class["samples"] > 0).sum() <= MOST_PANELS:
        yield "roc-curves", "ROC curves of each fold (blue) and of all (black).", roc_curves(result)
    if len(result.legend.names) <= MOST_CLASSES:
        yield "class-means", f"{_means_caption(result.samples)}.", class_means(result.samples)


def _means_caption(samples: Dataset) -> str:
    return "The mean spectrum of each class" + (
        " (shaded: ± 1 SD)" if len(samples.legend.names) <= MOST_SHADED else ""
    )


def _of_predictions(result: Evaluation, of: str = "") -> Captioned:
    if not isinstance(result, ClassEvaluation):
        caption = f"Held-out predictions{of}. On the line they equal the measured value."
        yield "predicted-against-measured", caption, predicted_against_measured(result)
        return
    yield "confusion-counts", f"Held-out predictions{of}, counted.", confusion_matrix(result)
    caption = f"Held-out predictions{of}, as shares of each true class."
    yield "confusion-shares", caption, confusion_matrix(result, normalize=True)


def _of_comparison(result: Comparison) -> Captioned:
    if len(result.evaluations) > 1:
        caption = "Paired differences with 95% intervals. One that crosses 0 may be chance."
        yield "differences", caption, differences(result)
    caption = "Each dot is one held-out fold; all candidates had the same folds."
    yield "fold-scores", caption, fold_scores(result, score=result.main_score)
    if result.is_grid:
        grid = score_grid(result.grid(), score=result.main_score)
        yield "score-grid", "The held-out score of each combination.", grid
    yield from _of_predictions(result.evaluations[result.best], f" of {result.best}")


def _of_selection(result: BandSelection) -> Captioned:
    caption = "The scores that the search chose on. They are optimistic."
    yield "elbow-curve", caption, elbow_curve(result)
    if result.importances.any():
        bars = band_importances(result.importances, bands=result.wavelengths)
        yield "band-importances", "How much each band matters.", bars
    if result.frequency is not None:
        caption = "The search was repeated in each fold. Neighbouring bands often trade places."
        yield "band-frequency", caption, band_frequency(result)
    if 0 < len(result.samples.legend.names) <= MOST_CLASSES:
        means = class_means(result.samples, bands=result.wavelengths)
        yield "class-means", f"{_means_caption(result.samples)}, and the selected bands.", means
    if result.evaluation is not None and not result.optimistic:
        yield from _of_predictions(result.evaluation, " with selected bands")
