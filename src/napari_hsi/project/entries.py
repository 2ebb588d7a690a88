"""A cube of a project: where its file is, how it is opened and what is known about it."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.grid import cut
from napari_hsi.core.settings import Settings, option
from napari_hsi.io.cubes import open_cube
from napari_hsi.spectra.calibration import open_scan

Window = tuple[tuple[int, int], tuple[int, int]]
"""((top, bottom), (left, right)) in pixels."""


def new_id() -> str:
    """Return twelve random hexadecimal digits."""
    return uuid.uuid4().hex[:12]


@dataclass(frozen=True)
class Opening(Settings):
    """How a file becomes a cube. Calibration is one of these settings, so it happens once."""

    calibrate: bool = option(True, "Turn counts into reflectance, where there is a white reference")
    white: str | None = option(None, "Empty: found beside the scan")
    dark: str | None = option(None, "Empty: found beside the scan")
    white_region: tuple[int, int, int, int] | None = option(
        None, "top, bottom, left, right of a white panel, in pixels", min=0
    )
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
        names = ("wavelengths", "scale", "variable", "pixel_size_mm")
        return _given(**{name: getattr(self, name) for name in names})

    @property
    def references(self) -> dict[str, Any]:
        """The further options of ``open_scan`` that are set."""
        region = self.white_region and (self.white_region[:2], self.white_region[2:])
        return _given(white=self.white, dark=self.dark, white_region=region)


@dataclass(frozen=True)
class Entry:
    """One cube, or one tray cut from a scan."""

    name: str
    path: Path
    opening: Opening = field(default_factory=Opening)
    window: Window | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """Its cells in the table of cubes, such as a day or a treatment."""
    object_fields: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    """For each column, the cell of each numbered object."""
    whole_class: int | None = None
    """The class of every pixel that is not painted."""
    id: str = field(default_factory=new_id)
    locked: bool = False
    """Whether it is of the external set, which nothing is fitted to or chosen on."""
    tile_of: str | None = None
    """The name of the cube that it is a tile of. Its tiles are held out together."""

    @property
    def caption(self) -> str:
        """The name, which says so if the cube is locked."""
        return f"{self.name} (locked)" if self.locked else self.name

    @property
    def source(self) -> tuple[Any, ...]:
        """Everything that the cube's values depend on."""
        return self.id, self.path, self.opening, self.window

    def open(self, *, raw: bool = False) -> xr.DataArray:
        """Return the lazy cube; with ``raw``, as it is before calibration."""
        opening = self.opening
        if opening.calibrate and not raw:
            cube = open_scan(self.path, **opening.references, **opening.reading)
        else:
            cube = open_cube(self.path, **opening.reading)
        return (cube if self.window is None else cut(cube, *self.window)).assign_attrs(
            piece=self.name
        )


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}
