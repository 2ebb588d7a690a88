"""The mask that needs no settings. ``sample_finder.py`` does its work."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.empty_bands import with_bad_bands
from napari_hsi.core.settings import option
from napari_hsi.regions.mask_base import Mask, mask_sample
from napari_hsi.regions.materials import Scene
from napari_hsi.regions.populations import MaskRule, one_population
from napari_hsi.regions.sample_finder import Foreground, find_sample
from napari_hsi.regions.stored_spectra import Spectra, check_lengths, on_axis


@dataclass(frozen=True)
class AutoMask(Mask):
    """Find plants, seeds, fruit or meat on any background, from the scene's layout and colours."""

    name = "auto"
    examples: Spectra | None = option(None, "Spectra that are known to be sample.", learned=True)
    wavelengths: tuple[float, ...] | None = option(None, "Of the examples, in nm.", learned=True)

    def check(self) -> None:
        check_lengths(self.name, self.examples or (), self.wavelengths or ())

    @property
    def is_automatic(self) -> bool:
        return True

    def describe(self) -> str:
        return "auto(with examples)" if self.examples else self.name

    def find(self, cube: xr.DataArray, seed: int) -> Foreground | None:
        """Decide what is what in a thumbnail, which is read now. None if it has too few pixels."""
        examples, axis = None, Axis.of(cube)
        if self.examples:
            bands, examples = on_axis(self.name, self.examples, self.wavelengths or (), axis)
            cube = with_bad_bands(cube, np.setdiff1d(axis.good_bands, bands), weak=bands[:0])
        scene = Scene.of(cube, seed)
        return None if scene is None else find_sample(scene, examples)

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        if (foreground := self.find(cube, seed)) is None:
            return one_population(Axis.of(cube), mask_sample(cube, seed))
        return replace(foreground.rule, warning=foreground.warning)
