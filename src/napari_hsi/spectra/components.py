"""Principal components and the minimum noise fraction, fitted on a sample and applied lazily."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import computed_mask, map_spectra
from napari_hsi.core.cube import as_cube, image_like, name_of
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.sampling import sample_inside, sample_pairs
from napari_hsi.core.typing import Flags, Floats

SAMPLE_SIZE = 25_000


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


def pca(cube: xr.DataArray, n: int = 3, *, mask: Any = None, seed: int = 0) -> xr.DataArray:
    """Return the first ``n`` principal components as a lazy (component, y, x) image.

    They are fitted now, on a seeded sample of the good bands inside the (y, x) ``mask``. Pixels
    outside it are NaN. The coordinates ``explained_variance`` and ``explained_variance_ratio``
    give each component's variance and its share.
    """
    cube = with_empty_bands_marked(as_cube(cube))
    keep = computed_mask(mask, cube)
    sample = sample_inside(cube, keep, SAMPLE_SIZE, seed=seed)
    check_count(n, "components", 1, sample.shape[1])
    return _image(cube, _project(sample, np.eye(sample.shape[1]), n), keep, "pca")


def mnf(cube: xr.DataArray, n: int = 3, *, mask: Any = None, seed: int = 0) -> xr.DataArray:
    """Return the ``n`` components with the most signal for their noise (Green et al. 1988).

    As ``pca``, but in units of the noise, which is estimated from each sampled pixel's difference
    from its lower right neighbour. ``explained_variance`` is 1 for a component of pure noise.
    """
    cube = with_empty_bands_marked(as_cube(cube))
    keep = computed_mask(mask, cube)
    sample, differences = sample_pairs(cube, keep, SAMPLE_SIZE, seed=seed)
    check_count(n, "components", 1, sample.shape[1])
    if len(differences) < 2:
        raise DataError(f"MNF needs neighbouring pixels with data, and {name_of(cube)} has none.")
    return _image(cube, fit_mnf(sample, differences, n), keep, "mnf")


def fit_mnf(sample: Floats, differences: Floats, n: int) -> Projection:
    """Fit components to spectra, given differences between neighbours as the noise."""
    noise, directions = np.linalg.eigh(_covariance(differences) / 2)
    # Smoothed or repeated bands leave directions that hold only rounding error.
    floor = max(noise[-1] * 1e-9, float(np.mean(sample[:256] ** 2)) * 1e-12, 1e-30)
    return _project(sample, directions / np.sqrt(np.maximum(noise, floor)), n)


def check_count(n: Any, what: str, least: int, most: int) -> None:
    """Refuse a number of components or clusters that is out of range."""
    if not isinstance(n, int | np.integer) or not least <= n <= most:
        raise RecipeError(f"The number of {what} must be from {least} to {most}, not {n!r}.")


def _covariance(rows: Floats) -> Floats:
    return np.atleast_2d(np.cov(rows, rowvar=False))


def _project(sample: Floats, whitening: Floats, n: int) -> Projection:
    variances, directions = np.linalg.eigh(whitening.T @ _covariance(sample) @ whitening)
    weights = whitening @ directions[:, ::-1][:, :n]
    # A component's sign is arbitrary, so its largest weight is made positive.
    weights *= np.sign(np.take_along_axis(weights, np.abs(weights).argmax(axis=0)[None], axis=0))
    mean = sample.mean(axis=0, dtype=float).astype(np.float32)
    return Projection(mean, weights.astype(np.float32), np.maximum(variances[::-1], 0))


def _image(cube: xr.DataArray, fitted: Projection, keep: Flags | None, name: str) -> xr.DataArray:
    n = fitted.weights.shape[1]
    values = map_spectra(fitted, cube, Axis.of(cube).good_bands, mask=keep, layers=n)
    variances, total = fitted.variances[:n], fitted.variances.sum() or 1.0
    return image_like(cube, values, name, component=np.arange(1, n + 1)).assign_coords(
        explained_variance=("component", variances),
        explained_variance_ratio=("component", variances / total),
    )
