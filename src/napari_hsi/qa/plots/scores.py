"""Figures of held-out predictions and their scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_hsi.algorithms.scores import roc_auc
from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.formatting import number_text
from napari_hsi.core.typing import Flags, Floats
from napari_hsi.core.wording import score_text, title_of
from napari_hsi.learn.comparison.compare import Comparison
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.predict.target import class_index
from napari_hsi.qa.charts import BLUE, GREY, ORANGE
from napari_hsi.qa.plots.layout import finished, label, new_figure, new_panels
from napari_hsi.qa.score_charts import name_of, score_title, unit_of

MOST_PANELS = 24
MOST_POINTS = 20_000
_ROC_POINTS = 400


@checked
def roc_curves(evaluation: Evaluation, *, positive: str | int | None = None) -> Figure:
    """Draw a ROC curve for each fold, and one of all folds together.

    Parameters
    ----------
    evaluation
        A result of `evaluate`.
    positive
        The class to draw. By default it is the recipe's, or the second of two; of more, each class
        gets a plot against the rest.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> result = hsi.evaluate("lda", table)
    >>> figure = hsi.figures.roc_curves(result, positive="host")
    """
    probabilities, known = _probabilities(evaluation, "ROC curves")
    truth, fold, legend = evaluation.truth[known], evaluation.fold[known], evaluation.legend
    chosen = class_index(
        legend, evaluation.recipe.decision.positive if positive is None else str(positive)
    )
    present = np.unique(truth).tolist()
    codes = [chosen] if chosen is not None else present[1:] if len(present) == 2 else present
    codes = codes[:MOST_PANELS]
    size = (4.3, 3.4) if len(codes) == 1 else (2.6, 2.6) if len(codes) < 5 else (1.8, 2.0)
    across = 5 if len(codes) in (5, 9, 10) or len(codes) > 12 else 4
    figure, panels = new_panels(len(codes), *size, across=across, sharex=True, sharey=True)
    for axes, code in zip(panels, codes, strict=True):
        wanted, evidence, areas = truth == code, probabilities[:, code], []
        for number_of_fold in np.unique(fold):
            at = fold == number_of_fold
            if 0 < wanted[at].sum() < at.sum():
                axes.plot(*roc_points(wanted[at], evidence[at]), color=BLUE, alpha=0.45, lw=1)
                areas.append(roc_auc(wanted[at], evidence[at]))
        axes.plot(*roc_points(wanted, evidence), color="black", lw=1.6)
        axes.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls=":")
        text = f"AUC {roc_auc(wanted, evidence):.3f}"
        if len(areas) > 1:
            text += f"\nfolds {np.mean(areas):.3f} ± {np.std(areas, ddof=1):.3f}"
        axes.text(1, 0.02, text, ha="right", va="bottom", fontsize=8 if len(codes) > 1 else 10)
        axes.set_title(label(legend.names[code], 20), fontsize=10)
        axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    figure.supxlabel("False positive rate", fontsize=10)
    figure.supylabel("True positive rate", fontsize=10)
    return finished(figure)


def roc_points(positive: Flags, evidence: Floats) -> tuple[Floats, Floats]:
    """Return false and true positive rates, at a few hundred thresholds spread along the curve."""
    sides = [np.sort(evidence[~positive]), np.sort(evidence[positive])]
    cuts = np.unique(np.concatenate([s[:: max(len(s) // _ROC_POINTS, 1)] for s in sides]))[::-1]
    false, true = (np.append(0, 1 - np.searchsorted(s, cuts) / max(len(s), 1)) for s in sides)
    return false, true


@checked
def fold_scores(
    result: Evaluation | Comparison | Mapping[str, Evaluation], *, score: str | None = None
) -> Figure:
    """Draw box plots of the folds' scores.

    A box spans the middle half of the folds, and its whiskers all of them.

    Parameters
    ----------
    result
        An evaluation, a comparison, or a dict of evaluations by name.
    score
        The score to draw. By default, the main ones.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> result = hsi.evaluate("lda", table)
    >>> figure = hsi.figures.fold_scores(result)
    """
    if isinstance(result, Evaluation):
        usual = ["f1_macro", "f1_weighted", "accuracy", "roc_auc", "rmse", "mae"]
        names = [score] if score else [name for name in usual if name in result.scores]
        names = names or [result.main_score]
        series = {score_title(name, result.target): _of_folds(result, name) for name in names}
        title = "Score of each fold"
    else:
        evaluations = result.evaluations if isinstance(result, Comparison) else result
        if not evaluations:
            raise DataError(
                "Box plots are of an evaluation, a comparison or a dict of evaluations."
            )
        score = score or next(iter(evaluations.values())).main_score
        series = {name: _of_folds(each, score) for name, each in evaluations.items()}
        title = f"{title_of(score)} of each fold"
    labels = [label(name, 34) for name in series]
    longest = max(len(line) for text in labels for line in text.split("\n"))
    figure, axes = new_figure(max(4 + 0.075 * longest, 5.2), max(1 + 0.42 * len(series), 2.6))
    axes.use_sticky_edges = False
    # Drawn here because Axes.boxplot imports pyplot and picks a backend.
    for index, values in enumerate(series.values(), 1):
        if not len(values):
            continue
        low, first, median, third, high = np.percentile(values, [0, 25, 50, 75, 100])
        axes.hlines(index, low, high, color=BLUE, lw=1, zorder=0.9)
        axes.barh(index, third - first, 0.55, first, color="#d5e9f5", edgecolor=BLUE)
        axes.vlines(median, index - 0.275, index + 0.275, color=BLUE, lw=2)
        heights = index + np.linspace(-0.15, 0.15, len(values) + 2)[1:-1]
        axes.plot(values, heights, "o", color="black", ms=3)
    axes.set_yticks(range(1, len(series) + 1), labels)
    axes.set_ylim(len(series) + 0.5, 0.5)
    axes.set_xlabel(title)
    axes.grid(axis="x", alpha=0.25)
    return finished(figure)


@checked
def predicted_against_measured(evaluation: Evaluation, *, unit: str = "") -> Figure:
    """Draw a regression's held-out predictions against the measured values.

    Parameters
    ----------
    evaluation
        A result of `evaluate` with a regression recipe.
    unit
        The unit of the values, for the axes. By default, that in the value's name.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a plot for each measured value.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> table["label"] = table.hsi.index("NDVI")
    >>> result = hsi.evaluate("pls", table)
    >>> figure = hsi.figures.predicted_against_measured(result)
    """
    if not evaluation.target.is_regression:
        raise DataError("This evaluation is of classes, not values. Draw its confusion matrix.")
    parts = list(evaluation.by_target.values())
    size = (4.6, 4.3) if len(parts) == 1 else (3.7, 3.7)
    figure, panels = new_panels(len(parts), *size, across=3, margin=0)
    for axes, part in zip(panels, parts, strict=True):
        _against_measured(axes, part, unit or unit_of(part.target))
    return finished(figure)


def _against_measured(axes: Axes, evaluation: Evaluation, unit: str) -> None:
    step = max(len(evaluation.indices) // MOST_POINTS, 1)
    measured, predicted = evaluation.truth[::step], evaluation.predicted[::step]
    many = len(measured) > 1000
    look: dict[str, Any] = {"s": 5, "alpha": 0.25} if many else {"s": 18, "alpha": 0.7}
    axes.scatter(measured, predicted, color=BLUE, linewidths=0, rasterized=many, **look)
    low, high = np.min(both := [axes.get_xlim(), axes.get_ylim()]), np.max(both)
    axes.plot([low, high], [low, high], color=GREY, lw=1)
    scores, suffix = evaluation.scores, f" ({unit})" if unit else ""
    text = (
        f"R² {scores['r2']:.2f}\nRMSE {number_text(scores['rmse'])} {unit}\nRPD {scores['rpd']:.1f}"
    )
    axes.text(0.04, 0.97, text, va="top", transform=axes.transAxes)
    text = "\n".join(f"{title_of(n)} {score_text(n, scores[n])}" for n in ("sep", "bias", "slope"))
    axes.text(0.97, 0.03, text, ha="right", va="bottom", transform=axes.transAxes)
    axes.set_title(label(name_of(evaluation.target), 36), fontsize=10)
    axes.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    axes.set(xlabel=f"Measured{suffix}", ylabel=f"Predicted while held out{suffix}")


@checked
def reliability(evaluation: Evaluation) -> Figure:
    """Draw how often the likeliest class was right, against the probability that it was given.

    Parameters
    ----------
    evaluation
        A result of `evaluate`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> result = hsi.evaluate("lda", table)
    >>> figure = hsi.figures.reliability(result)
    """
    probabilities, known = _probabilities(evaluation, "a reliability plot")
    stated = probabilities.max(axis=1)
    right = probabilities.argmax(axis=1) == evaluation.truth[known]
    bins = np.minimum((10 * stated).astype(int), 9)
    counts = np.bincount(bins, minlength=10)
    filled = counts > 0
    said, found = (np.bincount(bins, v, 10)[filled] / counts[filled] for v in (stated, right))
    figure, axes = new_figure(4.8)
    axes.bar(
        np.arange(0.05, 1, 0.1),
        counts / counts.sum(),
        0.09,
        color="#dddddd",
        label="Share of the samples",
    )
    axes.plot([0, 1], [0, 1], color=GREY, lw=1, ls=":", label="Perfect calibration")
    # Wilson's interval, which is valid even for a bin of three samples.
    n, z = counts[filled], 1.96
    centre = (found + z**2 / (2 * n)) / (1 + z**2 / n)
    reach = z * np.sqrt(found * (1 - found) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    axes.vlines(said, centre - reach, centre + reach, color=ORANGE, lw=1, alpha=0.6)
    axes.plot(said, found, "o-", color=ORANGE, ms=4, label="Observed, with 95% interval")
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
    axes.set(xlabel="Probability of the likeliest class", ylabel="Share that was right")
    figure.legend(loc="outside upper right", ncols=2, frameon=False, fontsize=9)
    return finished(figure)


def require_classes(evaluation: Evaluation, what: str) -> None:
    """Refuse a regression."""
    if evaluation.target.is_regression:
        raise DataError(f"Only classes have {what}. Draw predicted_against_measured instead.")


def _probabilities(evaluation: Evaluation, what: str) -> tuple[Floats, Flags]:
    require_classes(evaluation, what)
    assert evaluation.probabilities is not None
    known = evaluation.scored & ~np.isnan(evaluation.probabilities[:, 0])
    return evaluation.probabilities[known], known


def _of_folds(evaluation: Evaluation, score: str) -> Floats:
    frame = evaluation.fold_scores
    if score not in frame:
        raise DataError(f"There is no score {score!r}. {choices(score, frame.columns)}")
    return frame[score].dropna().to_numpy()
