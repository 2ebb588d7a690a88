"""Spatial context: class probabilities are averaged over neighbours that look alike."""

import math
from dataclasses import dataclass, replace

import dask.array as da
import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import map_spectra
from napari_hsi.core.cube import as_cube, as_image
from napari_hsi.core.errors import DataError
from napari_hsi.core.lazy import chunks_of
from napari_hsi.core.sampling import sample_pairs
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.typing import Floats
from napari_hsi.regions.cleanup import with_margins
from napari_hsi.spectra.projection import Projection, mnf_projection

COMPONENTS = 6
ROUNDS = 2
PATCH = 4
SENSITIVITY_BY_CONTRAST = (0.45, 0.6), (1.0, 5.0)
"""Two shares of the variance within ``PATCH`` pixels, and the edge sensitivity's factor at each."""
EDGE_FACTOR = 5.0
"""Neighbours that differ in a component by this many times the usual amount lie across an edge."""
DISTANCE_SCALE = 6.0
"""At this many times the usual squared distance, a neighbour's weight has fallen to 1/e."""
SAMPLE_SIZE = 4096


@dataclass(frozen=True)
class Context(Settings):
    """Smoothing of class probabilities that stops at the mask and at edges in the spectra.

    Likeness is measured in six MNF components, against the usual difference between neighbours.
    Scenes of fine detail, such as tangled stems, are smoothed less, but a thin structure that is
    within the noise of its surroundings is lost. A pixel reaches about 3 ``sigma``. In validation,
    training pixels and those within 2 pixels of them lend no context.
    """

    sigma: float = option(5.0, "The width of the smoothing, in pixels.", min=0.5, max=32)
    edge_sensitivity: float = option(
        1.0, "How readily a change of spectrum stops the smoothing; 0 never does.", min=0, max=100
    )

    @property
    def radius(self) -> int:
        """How far one round of smoothing looks, in pixels."""
        return math.ceil(2 * self.sigma / math.sqrt(ROUNDS))

    @property
    def reach(self) -> int:
        """The furthest, in rows or columns, that one pixel can influence another."""
        return ROUNDS * self.radius


def smooth_probabilities(
    probabilities: xr.DataArray, cube: xr.DataArray, context: Context, *, seed: int = 0
) -> xr.DataArray:
    """Lazily smooth (class, y, x) probabilities, guided by the cube that they came from.

    Pixels that are NaN stay so, and nothing passes across them. A few thousand pixels of the cube
    are read now, to learn how much neighbours usually differ.
    """
    cube = as_cube(cube)
    if probabilities.dims[1:] != ("y", "x"):
        raise DataError(f"Probabilities have dimensions (class, y, x), not {probabilities.dims}.")
    as_image(probabilities[0], cube, "probabilities")
    values = da.asarray(probabilities.data).astype(np.float32).rechunk((-1, *chunks_of(cube)))
    classes, stack = len(values), values
    if (guide := _fit_guide(cube, context.edge_sensitivity, seed)) is not None:
        bands, layers = Axis.of(cube).good_bands, guide.weights.shape[1]
        guides = map_spectra(guide, cube, bands, mask=da.isfinite(values[0]), layers=layers)
        stack = da.concatenate([values, guides]).rechunk({0: -1})
    falloff = (np.arange(context.radius + 1) ** 2 * ROUNDS / 2 / context.sigma**2).astype("f4")

    def smooth(block: Floats) -> Floats:
        from napari_hsi.regions.guided_filter import guided_filter

        return guided_filter(block, classes, falloff, ROUNDS)

    return probabilities.copy(data=with_margins(smooth, context.reach, stack)[:classes])


def _fit_guide(cube: xr.DataArray, sensitivity: float, seed: int) -> Projection | None:
    """Return components whose squared distance is the penalty for mixing two pixels."""
    if not sensitivity:
        return None
    sample, differences = sample_pairs(cube, None, SAMPLE_SIZE, seed=seed)
    if len(differences) < 2:
        return None
    fitted = mnf_projection(sample, differences, COMPONENTS)
    # Pairs that straddle an edge would pass for noise, and hide the very edges to be kept.
    steps = np.abs(differences @ fitted.weights)
    calm = (steps <= EDGE_FACTOR * np.median(steps, axis=0)).all(axis=1)
    if calm.sum() > 2 * sample.shape[1]:
        fitted = mnf_projection(sample, differences[calm], COMPONENTS)
    usual = max(float(np.median(_squared_sizes(differences, fitted))), 1e-3)
    further = sample_pairs(cube, None, SAMPLE_SIZE, apart=PATCH, seed=seed)[1]
    sensitivity *= _sensitivity_factor(fitted, sample, differences, further)
    scale = np.float32(sensitivity / math.sqrt(DISTANCE_SCALE * usual))
    return replace(fitted, weights=fitted.weights * scale)


def _sensitivity_factor(fitted: Projection, sample: Floats, near: Floats, further: Floats) -> float:
    """Return 1 for large patches, and more for fine structures, which must be smoothed less."""
    if len(further) < 2:
        return 1.0
    total = fitted(sample).var(axis=0).sum()
    noise, drift = (_squared_sizes(steps, fitted).mean() / 2 for steps in (near, further))
    # The share of the scene's contrast that appears within one patch's width.
    share = (drift - noise) / max(total - noise, noise, 1e-9)
    return float(np.interp(share, *SENSITIVITY_BY_CONTRAST))


def _squared_sizes(differences: Floats, fitted: Projection) -> Floats:
    return ((differences @ fitted.weights) ** 2).sum(axis=1)
