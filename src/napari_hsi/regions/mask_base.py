"""What every mask is. ``masks.py`` imports all of them, so that their names are known."""

from dataclasses import dataclass
from typing import ClassVar

import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import as_cube, name_of
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.kinds import Kind, kind_of
from napari_hsi.core.sampling import sample_spectra
from napari_hsi.core.settings import Settings
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.regions.populations import MaskRule

SAMPLE_SIZE = 4096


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


def with_good_bands(cube: xr.DataArray) -> xr.DataArray:
    """As ``as_cube``, and refuse a cube in which every band is bad."""
    cube = as_cube(cube)
    if not Axis.of(cube).good.any():
        raise DataError(
            f"Every band of {name_of(cube)} is marked bad. Check its list of bad bands."
        )
    return cube


def refuse_other_kind(name: str, kind: Kind | None, cube: xr.DataArray) -> None:
    """Refuse a cube whose values are not of the kind that a mask's stored spectra are."""
    if kind and (found := kind_of(cube)) not in (None, kind):
        raise DataError(
            f"The {name} mask was made on {kind}, but {name_of(cube)} holds {found}. "
            "Calibrate both alike, or make the mask again."
        )


def mask_sample(cube: xr.DataArray, seed: int, bands: Indices | None = None) -> Floats:
    """Read the seeded sample of spectra that a mask is fitted on."""
    sample = sample_spectra(cube, SAMPLE_SIZE, bands, seed=seed)
    if len(sample) < SAMPLE_SIZE // 4 and cube.shape[1] * cube.shape[2] > SAMPLE_SIZE:
        sample = sample_spectra(cube, 16 * SAMPLE_SIZE, bands, seed=seed)  # mostly no data
    return sample
