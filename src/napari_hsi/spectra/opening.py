"""How files become cubes, for the command and the dock."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.kinds import Kind
from napari_hsi.core.settings import Settings, option
from napari_hsi.io.cubes import open_cube
from napari_hsi.spectra.calibration import open_scan


@dataclass(frozen=True)
class Opening(Settings):
    """How a file becomes a cube. Calibration is one of these settings, so it happens once."""

    calibrate: bool = option(True, "Turn counts into reflectance, where there is a white reference")
    kind: Kind | None = option(None, "What the values are, where the file does not say")
    white: str | None = option(None, "Empty: found beside the scan")
    dark: str | None = option(None, "Empty: found beside the scan")
    white_region: tuple[int, int, int, int] | None = option(
        None, "top, bottom, left, right of a white panel, in pixels", min=0
    )
    white_reflectance: str | None = option(None, "The panel's, as 0.5, or its certificate's file")
    wavelengths: str | None = option(None, "450-870, a list or a file, in nm")
    scale: float | None = option(None, "What means 100%, as 10000", min=0)
    pixel_size_mm: tuple[float, float] | None = option(
        None, "height, width: 0.49, 0.16", min=1e-6, max=1e7
    )
    variable: str | None = option(None, "Which array, in a file that holds several")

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
