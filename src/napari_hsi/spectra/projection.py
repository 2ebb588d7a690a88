"""The algebra of principal components and the minimum noise fraction, on plain arrays."""

from dataclasses import dataclass

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.typing import Floats, Indices


@dataclass(frozen=True)
class Projection:
    """Components of the good bands, strongest first."""

    mean: Floats
    weights: Floats
    """(band, component)"""
    variances: Floats
    """Of every component, also those that are not kept."""

    def __call__(self, rows: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return (rows - self.mean) @ self.weights


def pca_projection(sample: Floats, n: int) -> Projection:
    """Fit principal components to spectra."""
    return _project(sample, np.eye(sample.shape[1]), n)


def mnf_projection(sample: Floats, differences: Floats, n: int) -> Projection:
    """Fit components to spectra, given differences between neighbours as the noise."""
    noise, directions = np.linalg.eigh(_covariance(differences) / 2)
    # Smoothed or repeated bands leave directions that hold only rounding error.
    floor = max(noise[-1] * 1e-9, float(np.mean(sample[:256] ** 2)) * 1e-12, 1e-30)
    return _project(sample, directions / np.sqrt(np.maximum(noise, floor)), n)


def indices_in(axis: Axis, wanted: Axis) -> Indices:
    """Return the index in ``axis`` of each wanted band, or -1 if it has no good one there."""
    if (axis.wavelengths is None) != (wanted.wavelengths is None):
        return np.full(len(wanted), -1)
    positions = axis.positions
    nearest = np.searchsorted((positions[1:] + positions[:-1]) / 2, wanted.positions)
    # Where detectors overlap a wavelength repeats, and then the band's number decides.
    exact = {key: index for index, key in enumerate(zip(axis.band, positions, strict=True))}
    keys = zip(wanted.band, wanted.positions, nearest, strict=True)
    found = np.array([exact.get((band, position), index) for band, position, index in keys], int)
    tolerance = np.minimum(axis.spacing()[found] / 4, 0.5)
    is_near = np.abs(positions[found] - wanted.positions) <= tolerance
    return np.where(is_near & axis.good[found], found, -1)


def _covariance(rows: Floats) -> Floats:
    return np.atleast_2d(np.cov(rows, rowvar=False))


def _project(sample: Floats, whitening: Floats, n: int) -> Projection:
    variances, directions = np.linalg.eigh(whitening.T @ _covariance(sample) @ whitening)
    weights = whitening @ directions[:, ::-1][:, :n]
    # A component's sign is arbitrary, so its largest weight is made positive.
    weights *= np.sign(np.take_along_axis(weights, np.abs(weights).argmax(axis=0)[None], axis=0))
    mean = sample.mean(axis=0, dtype=float).astype(np.float32)
    return Projection(mean, weights.astype(np.float32), np.maximum(variances[::-1], 0))
