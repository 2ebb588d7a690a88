"""What every mask is. ``masks.py`` has, or imports, all of them."""

from dataclasses import dataclass
from typing import ClassVar

import xarray as xr

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import Settings
from napari_hsi.regions.populations import MaskRule


@dataclass(frozen=True)
class Mask(Settings):
    """A way to tell plant from background."""

    smoothed: ClassVar[bool] = False
    """Whether a recipe gives this mask the cube after smoothing, not as calibrated."""

    @property
    def is_automatic(self) -> bool:
        """Whether it is left to the scene, or the labels, which side is the sample."""
        return False

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        """Return the rule for this cube, reading a sample of it if the rule depends on the data."""
        raise RecipeError(f"The mask needs a name. Choose from: {', '.join(Mask.kinds())}.")
