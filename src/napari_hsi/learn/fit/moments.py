"""The weighted means and covariances of features and targets, which are all that PLS needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import sample_weights


class Moments(NamedTuple):
    """All are in float64."""

    centre: Floats
    variances: Floats
    times: Callable[[Floats], Floats]
    """Multiplies the features' covariance matrix by a vector."""
    xy: Floats
    target_centre: Floats
    target_variances: Floats


def moments_of(data: TrainingData) -> Moments:
    """Return the moments, which are worked out once for all fits to these data."""
    if "moments" not in data.shared:
        # With few rows, the covariance matrix costs more than it saves.
        count, width = data.rows.shape
        data.shared["moments"] = _from_rows(data) if count < 1.5 * width else _from_sums(data)
    return data.shared["moments"]


def _from_sums(data: TrainingData) -> Moments:
    sums = data.sums(None if data.class_weights is None else sample_weights(data))
    (centre, target_centre), (xx, xy, target_variances) = sums.means, sums.covariances()
    return Moments(centre, xx.diagonal(), xx.dot, xy, target_centre, target_variances)


def _from_rows(data: TrainingData) -> Moments:
    rows, targets = data.features.astype(np.float64), data.target.columns(data.targets)
    rows -= (first := rows[0].copy())  # what is constant is then exactly 0
    shares = sample_weights(data)
    shares /= shares.sum()
    centre, target_centre, roots = shares @ rows, shares @ targets, np.sqrt(shares)[:, None]
    targets = (targets - target_centre) * roots
    rows -= centre
    rows *= roots
    return Moments(
        first + centre,
        np.einsum("ij,ij->j", rows, rows),
        lambda vector: rows.dot(vector).dot(rows),
        rows.T @ targets,
        target_centre,
        (targets**2).sum(axis=0),
    )
