"""Refusing a calibration that a sample of the scan shows to be wrong."""

import re
from dataclasses import dataclass

import numpy as np
import xarray as xr

from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import LARGEST_FRACTION, are_fractions
from napari_hsi.core.sampling import grid_indices
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.spectra.flat_field import FlatField
from napari_hsi.spectra.plausibility import ImplausibleError, doubt_about
from napari_hsi.spectra.raw_signs import dark_level_in, lacks_the_lamp
from napari_hsi.spectra.reference_files import References

BLACK = 0.05
_NAMED_AS_CALIBRATED = re.compile("refl|(?<!un)calibrated", re.IGNORECASE)


class CalibratedError(ImplausibleError):
    """A scan does not have the shape that the lamp gives to counts."""


def at_samples(level: Floats, cube: xr.DataArray, bands: Indices) -> Floats:
    """Return a (band, y or 1, x or 1) level at the pixels that ``sample_grid`` reads."""
    lines, columns = grid_indices(cube.shape)
    if level.shape[1] == 1:
        line = np.broadcast_to(level[:, 0], cube.shape[::2])
        return np.tile(line[bands, columns[:, None]], (len(lines), 1))
    indices = bands, lines.repeat(len(columns))[:, None], np.tile(columns, len(lines))[:, None]
    return np.broadcast_to(level, cube.shape)[indices]


@dataclass(frozen=True, eq=False)
class CalibrationCheck:
    """The check of what ``sample_grid`` reads of a scan's ``bands``."""

    cube: xr.DataArray
    bands: Indices
    flat_field: FlatField
    span: Floats
    """White minus dark."""
    off_panel: Flags
    """The columns in which the white reference shows no panel."""
    used: References

    def __call__(self, values: Floats) -> None:
        dark, gain, span = (
            at_samples(level, self.cube, self.bands)
            for level in (self.flat_field.dark, self.flat_field.gain, self.span)
        )
        light, lit = values - dark, np.where(np.isnan(gain), np.nan, span)
        if self.used.lacks_dark and (level := dark_level_in(values, lit)) is not None:
            raise DataError(
                f"{name_of(self.cube)} has no dark reference, but its counts show a dark level of "
                f"about {level:.3g}, which would distort its reflectances. Give the reference or "
                "that number (dark= or --dark), or 0 to go without."
            )
        doubt = self._doubt(values, light * gain, dark, lit)
        if doubt is None or are_fractions(values):
            self._refuse_reflectance(values, dark, lit)
        if doubt is not None:
            raise ImplausibleError(
                f"The references ({self.used.describe()}) do not fit {name_of(self.cube)}: its "
                f"values {doubt}. Were they recorded with another bit depth, or is the panel grey "
                "(white_reflectance=)? If the scan is calibrated already, give its scale (scale= "
                "or --scale)."
            )
        if self.off_panel.any():
            self._refuse_samples_off_the_panel(light, span)

    def _refuse_reflectance(self, values: Floats, dark: Floats, span: Floats) -> None:
        attrs, name = self.cube.attrs, name_of(self.cube)
        if self.used.white is None or "kind_stated" in attrs or attrs.get("kind") == "radiance":
            return
        # A name alone proves nothing: raw scans are made "in reflectance" too.
        if lacks_the_lamp(values, dark, span, suspect=bool(_NAMED_AS_CALIBRATED.search(name))):
            raise CalibratedError(
                f"{name} seems to be calibrated already: its spectra lack the shape that the lamp "
                "and sensor gave the white reference. Give its scale (scale= or --scale; often "
                "10000, or 100 for percent), or say that it holds counts (kind= or --kind)."
            )

    def _doubt(self, values: Floats, reflectance: Floats, dark: Floats, span: Floats) -> str | None:
        white = self.used.white
        in_doubt = "kind" not in self.cube.attrs or "count_scale" in self.cube.attrs
        if in_doubt and white is not None and white.kind == "counts" and not are_fractions(span):
            # A black scene is possible, but not in the broken numbers of percent or fractions.
            black = np.mean(reflectance > BLACK) < 0.25
            small = not (values > 100 * LARGEST_FRACTION).any()
            if black and small and np.nan_to_num(values % 1).any():
                return "look like fractions or percent, not like counts"
        if np.mean((values < dark / 2) & (reflectance < -0.02)) > 0.2:
            return "lie far below the dark reference"
        return doubt_about(reflectance)

    def _refuse_samples_off_the_panel(self, light: Floats, span: Floats) -> None:
        """Columns beside the panel have no data, which is harmless while they show only ground."""
        lines, columns = grid_indices(self.cube.shape)
        off = np.tile(self.off_panel[columns], len(lines))
        ours, theirs = (np.nansum(rows, axis=1) for rows in (light, span))
        if (ours > 2 * theirs + BLACK * theirs.max())[off].any():
            first, last = np.flatnonzero(~self.off_panel)[[0, -1]]
            raise DataError(
                f"The panel in the white reference of {name_of(self.cube)} covers only columns "
                f"{first} to {last}, and the scan shows something beside them. Record a white that "
                "spans the view, crop the scan to those columns, or give the panel's mean "
                "spectrum as the white (white= or --white)."
            )
