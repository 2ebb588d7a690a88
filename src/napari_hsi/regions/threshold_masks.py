"""Masks that give each pixel one number, and keep one side of a threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import RecipeError, WavelengthError
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.regions.mask_base import Mask, mask_sample
from napari_hsi.regions.plant_clusters import angles
from napari_hsi.regions.populations import LeafTest, MaskRule, find_threshold, one_population
from napari_hsi.regions.stored_spectra import check_lengths, on_axis
from napari_hsi.spectra.indices import index_function

Threshold = float | Literal["otsu", "k-means"]


@dataclass(frozen=True)
class IndexMask(Mask):
    """Keep the pixels where an index is above, or below, a threshold."""

    name = "index"
    smoothed = True
    index: str = option("NDVI", "The name of an index, or a formula.")
    threshold: Threshold = option("otsu", "A number, or how to find one: otsu or k-means.")
    keep: Literal["above", "below"] = option("above", "The side of the threshold that is kept.")

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        bands, score = index_function(Axis.of(cube), self.index)
        return _threshold_rule(cube, bands, score, self.threshold, self.keep, seed)


@dataclass(frozen=True)
class BrightnessMask(Mask):
    """Keep the pixels whose mean over the good bands is above, or below, a threshold."""

    name = "brightness"
    threshold: Threshold = option("otsu", "A number, or how to find one: otsu or k-means.")
    keep: Literal["above", "below"] = option("above", "The side of the threshold that is kept.")

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        bands = Axis.of(cube).good_bands
        weights = np.full(len(bands), 1 / len(bands), np.float32)
        return _threshold_rule(
            cube, bands, lambda rows: rows @ weights, self.threshold, self.keep, seed, tails=True
        )


@dataclass(frozen=True)
class SpectralAngleMask(Mask):
    """Keep the pixels whose spectrum has the shape of a reference, however bright they are."""

    name = "spectral-angle"
    reference: tuple[float, ...] = option((), "The sample's spectrum. Empty: the scene's leaves.")
    wavelengths: tuple[float, ...] = option((), "Of the reference, in nm. Empty: the cube's.")
    threshold: Threshold = option(
        "otsu", "The largest angle in radians, or otsu or k-means.", min=0, max=3.1416
    )

    def check(self) -> None:
        if self.reference and not any(self.reference):
            raise RecipeError("spectral-angle: the reference is all zeros. Give a real spectrum.")
        check_lengths(self.name, (self.reference,), self.wavelengths)

    def describe(self) -> str:
        return Settings.describe(replace(self, reference=(), wavelengths=()))

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        axis = Axis.of(cube)
        if self.reference:
            bands, (reference,) = on_axis(self.name, (self.reference,), self.wavelengths, axis)
        else:
            bands, sample = axis.good_bands, mask_sample(cube, seed)
            if not len(sample):
                return one_population(axis, sample)
            if (test := LeafTest.fit(axis, sample)) is None:
                raise WavelengthError(
                    f"spectral-angle cannot recognise leaves in {axis}. Give a reference spectrum."
                )
            if not (leaves := test(sample[:, test.indices])).any():
                return one_population(axis, sample)
            reference = sample[leaves].mean(axis=0)
        return _threshold_rule(
            cube, bands, lambda rows: angles(rows, reference), self.threshold, "below", seed
        )


def _threshold_rule(
    cube: xr.DataArray,
    bands: Indices,
    score: Callable[[Floats], Floats],
    threshold: Threshold,
    keep: str,
    seed: int,
    *,
    tails: bool = False,
) -> MaskRule:
    sign = 1 if keep == "above" else -1
    if isinstance(threshold, str):
        values = sign * score(mask_sample(cube, seed, bands))
        level = find_threshold(values, threshold, tails=tails, seed=seed)
        if level is None:
            return one_population(Axis.of(cube), mask_sample(cube, seed))
    else:
        level = sign * threshold

    def keeps(rows: Floats) -> Flags:
        values = sign * score(rows)
        return (values > level) & (values < np.inf)

    return MaskRule(bands, keeps)
