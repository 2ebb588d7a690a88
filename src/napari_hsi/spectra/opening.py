"""How files become cubes, for the command and the dock."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import Settings
from napari_hsi.io.cubes import open_cube
from napari_hsi.spectra.calibration import open_scan
from napari_hsi_options import OpeningOptions, PairingOptions

PAIRING = tuple(spec.name for spec in fields(PairingOptions))
FILE_SETTINGS = (
    *("white", "dark", "white_reflectance", "panels", "wavelengths"),
    *("fuse_with", "alignment", "second_white", "second_dark", "second_wavelengths"),
)
"""The settings that may name a file."""


@dataclass(frozen=True)
class Opening(PairingOptions, OpeningOptions, Settings):
    """How a file becomes a cube. Calibration is one of these settings, so it happens once."""

    def check(self) -> None:
        if (self.white and self.white_region) or (self.second_white and self.second_white_region):
            raise RecipeError("Give a white reference or a white region, not both.")
        if self.panels and (self.white or self.white_region):
            raise RecipeError("Give panels or a white reference, not both.")
        if self.fuse_with is None and self.pairing:
            raise RecipeError(
                f"{next(iter(self.pairing))} is for a second camera. Give its scans first "
                "(fuse_with or --fuse-with)."
            )

    @property
    def reading(self) -> dict[str, Any]:
        """The options of ``open_cube`` that are set."""
        names = ("wavelengths", "kind", "scale", "variable", "pixel_size_mm")
        return _given(**{name: getattr(self, name) for name in names})

    @property
    def references(self) -> dict[str, Any]:
        """The further options of ``open_scan`` that are set."""
        return _given(
            white=self.white,
            dark=self.dark,
            white_region=_nested(self.white_region),
            white_reflectance=self.white_reflectance,
            panels=self.panels,
        )

    @property
    def pairing(self) -> dict[str, Any]:
        """The further options of ``open_pair`` that are set."""
        given = {name: getattr(self, name) for name in PAIRING}
        given["second_white_region"] = _nested(self.second_white_region)
        return _given(**given | {"level": None if self.level else False})

    def paired_like(self, other: "Opening") -> "Opening":
        """Return these settings with another's second camera, or lack of one."""
        return replace(self, **{name: getattr(other, name) for name in PAIRING})

    @property
    def function(self) -> Callable[..., xr.DataArray]:
        """The public function that opens a file with ``options``."""
        if self.fuse_with is None:
            return open_scan if self.calibrate else open_cube
        from napari_hsi.spectra.fusion.pairs import open_pair

        return open_pair

    @property
    def options(self) -> dict[str, Any]:
        """The options of ``function`` that are set."""
        if self.calibrate:
            return self.reading | self.references | self.pairing
        return self.reading | self.pairing | ({"calibrate": False} if self.pairing else {})

    @property
    def opener(self) -> Callable[[Path], xr.DataArray]:
        """The function that opens a file."""
        # The plain function is the API's default, so either can resume the other's run.
        return partial(self.function, **self.options) if self.options else self.function

    def open_both(self, path: Path) -> tuple[xr.DataArray, xr.DataArray]:
        """Open a scan and its partner from the second camera, without fusing them."""
        from napari_hsi.spectra.fusion.pairs import open_both

        joining = ("alignment", "level", "join_at")
        return open_both(path, **{k: v for k, v in self.options.items() if k not in joining})


def _nested(region: tuple[int, ...] | None) -> Any:
    return region and (region[:2], region[2:])


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}
