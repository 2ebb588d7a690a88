"""How files become cubes, for the command and the dock."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import Settings
from napari_hsi.io.cubes import open_cube
from napari_hsi.spectra.calibration import open_scan
from napari_hsi_options import OpeningOptions


@dataclass(frozen=True)
class Opening(OpeningOptions, Settings):
    """How a file becomes a cube. Calibration is one of these settings, so it happens once."""

    def check(self) -> None:
        if self.white is not None and self.white_region is not None:
            raise RecipeError("Give a white reference or a white region, not both.")

    @property
    def reading(self) -> dict[str, Any]:
        """The options of ``open_cube`` that are set."""
        names = ("wavelengths", "kind", "scale", "variable", "pixel_size_mm")
        return _given(**{name: getattr(self, name) for name in names})

    @property
    def references(self) -> dict[str, Any]:
        """The further options of ``open_scan`` that are set."""
        region = self.white_region and (self.white_region[:2], self.white_region[2:])
        return _given(
            white=self.white,
            dark=self.dark,
            white_region=region,
            white_reflectance=self.white_reflectance,
        )

    @property
    def options(self) -> dict[str, Any]:
        """The options of ``opener`` that are set."""
        return self.reading | (self.references if self.calibrate else {})

    @property
    def opener(self) -> Callable[[Path], xr.DataArray]:
        """The function that opens a file."""
        plain: Any = open_scan if self.calibrate else open_cube
        # The plain function is the API's default, so either can resume the other's run.
        return partial(plain, **self.options) if self.options else plain


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}
