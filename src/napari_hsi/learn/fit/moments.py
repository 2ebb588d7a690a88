"""The weighted means and covariances of features and targets, which are all that PLS needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import centred_chunks, chunks, sample_weights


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
    if "moments" in data.shared:
        return data.shared["moments"]
    features, targets = data.features, data.target.columns(data.targets)
    shares = sample_weights(data)
    shares /= shares.sum()
    centre = np.sum([shares[run] @ x for run, x in chunks(features)], axis=0)
    target_centre, roots = shares @ targets, np.sqrt(shares)[:, None]
    targets = (targets - target_centre) * roots
    if len(features) < 1.5 * len(centre):
        # With so few rows, the covariance matrix costs more than it saves.
        rows = np.subtract(features, centre)
        rows *= roots
        variances, xy = np.einsum("ij,ij->j", rows, rows), rows.T @ targets

        def times(vector: Floats) -> Floats:
            return rows @ vector @ rows
    else:
        xx, xy = np.zeros((len(centre),) * 2), np.zeros((len(centre), len(target_centre)))
        for run, x in centred_chunks(features, centre):
            x *= roots[run]
            xx += x.T @ x
            xy += x.T @ targets[run]
        variances, times = xx.diagonal(), xx.dot  # type: ignore[assignment]
    found = Moments(centre, variances, times, xy, target_centre, (targets**2).sum(axis=0))
    data.shared["moments"] = found
    return found
