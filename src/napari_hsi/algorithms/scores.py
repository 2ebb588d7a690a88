"""Scores of predictions. They equal scikit-learn's, which are slow to import and to call."""

import numpy as np

from napari_hsi.core.typing import Array, Flags, Floats, Indices

LOWER_IS_BETTER = frozenset({"rmse", "mae", "sep", "miss_rate", "false_alarm_rate"})


def confusion_counts(
    truth: Indices, predicted: Indices, n_classes: int, weights: Floats | None = None
) -> Array:
    """Return counts by true class (rows) and predicted class; a last column holds "no class"."""
    cells = truth * (n_classes + 1)
    cells += predicted
    if predicted.min(initial=0) < 0:
        cells[predicted < 0] += n_classes + 1  # "no class" is -1
    return np.bincount(cells, weights, n_classes * (n_classes + 1)).reshape(n_classes, -1)


def per_class_scores(counts: Array) -> dict[str, Floats]:
    """Return each class's precision, recall, F1 and number of samples."""
    right, true, called = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)[:-1]
    return {
        "precision": right / np.maximum(called, 1),
        "recall": right / np.maximum(true, 1),
        "f1": 2 * right / np.maximum(true + called, 1),
        "samples": true,
    }


def class_scores(counts: Array) -> dict[str, float]:
    """Return the overall scores. Macro means are over the classes that have samples."""
    each, total = per_class_scores(counts), counts.sum()
    true = each["samples"]
    accuracy = counts.trace() / total
    chance = (true / total) @ (counts.sum(axis=0)[:-1] / total)
    scores = {
        "f1_macro": each["f1"][true > 0].mean(),
        "accuracy": accuracy,
        "balanced_accuracy": each["recall"][true > 0].mean(),
        "f1_weighted": each["f1"] @ true / total,
        "precision_macro": each["precision"][true > 0].mean(),
        "recall_macro": each["recall"][true > 0].mean(),
        "kappa": (accuracy - chance) / (1 - chance) if chance < 1 else np.nan,
    }
    return {name: float(value) for name, value in scores.items()}


def roc_auc(positive: Flags, evidence: Floats, weights: Floats | None = None) -> float:
    """Return the chance that a positive sample has more evidence than a negative one."""
    negatives, positives = evidence[~positive], evidence[positive]
    if not len(negatives) or not len(positives):
        return np.nan
    if weights is None:
        negatives, shares = np.sort(negatives), np.arange(len(negatives) + 1) / len(negatives)
    else:
        order = np.argsort(negatives)
        negatives, shares = negatives[order], np.append(0, weights[~positive][order].cumsum())
        shares /= shares[-1]
    below = sum(shares[np.searchsorted(negatives, positives, side)] for side in ("left", "right"))
    return float(np.average(below / 2, weights=None if weights is None else weights[positive]))


def macro_roc_auc(truth: Indices, probabilities: Floats, weights: Floats | None = None) -> float:
    """Return the mean over classes of each one's AUC against the rest."""
    known = ~np.isnan(probabilities[:, 0])
    truth, probabilities = truth[known], probabilities[known]
    weights = None if weights is None else weights[known]
    each = [roc_auc(truth == code, probabilities[:, code], weights) for code in np.unique(truth)]
    return float(np.mean(each)) if each else np.nan


def unexplained_share(truth: Floats, predicted: Floats) -> float:
    """Return 1 - R²: the mean squared error of the answered samples over the variance of all."""
    errors, spread = predicted - truth, truth
    if not np.isfinite(errors.sum()):
        errors, spread = errors[np.isfinite(errors)], truth[~np.isnan(truth)]
    if not len(errors):
        return np.nan
    spread = spread - spread.mean()
    # BLAS would wake its threads for these, which then spin on the cores that the folds need.
    missed, whole = (np.einsum("i,i", part, part) / len(part) for part in (errors, spread))
    return float(missed / (whole or 1))


def value_scores(truth: Floats, predicted: Floats) -> dict[str, float]:
    """Return the scores of the samples that got a value.

    SEP is the error that is left without the bias, and the slope is of predicted on measured.
    """
    known = np.isfinite(predicted) & np.isfinite(truth)
    truth, error = truth[known], predicted[known] - truth[known]
    if not known.any():
        return dict.fromkeys(["rmse", "r2", "rpd", "mae", "bias", "sep", "slope"], np.nan)
    rmse, varies = np.sqrt(np.mean(error**2)), np.ptp(truth) > 0
    scores = {
        "rmse": rmse,
        "r2": 1 - rmse**2 / truth.var() if varies else np.nan,
        "rpd": truth.std(ddof=1) / rmse if varies and rmse else np.nan,
        "mae": np.abs(error).mean(),
        "bias": error.mean(),
        "sep": error.std(ddof=1) if len(error) > 1 else np.nan,
        "slope": 1 + np.mean(error * (truth - truth.mean())) / truth.var() if varies else np.nan,
    }
    return {name: float(value) for name, value in scores.items()}
