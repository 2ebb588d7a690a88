"""The empirical line: a straight line, in each band, through panels of known reflectance."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import name_of
from napari_hsi.core.empty_bands import with_bad_bands
from napari_hsi.core.errors import DataError, some_of
from napari_hsi.core.paths import expanded
from napari_hsi.core.runs import Runs
from napari_hsi.core.sampling import read_pixels
from napari_hsi.core.typing import AnyArray, Floats, PathLike
from napari_hsi.spectra.flat_field import FlatField, calibrated_attrs, flat_fielded
from napari_hsi.spectra.panels import BRIGHTEST, PanelReflectance, panel_pixels, panel_reflectance
from napari_hsi.spectra.saturation import are_saturated, ceiling_of

Panels = PathLike | Sequence[tuple[AnyArray, PanelReflectance]]
MOST_PIXELS = 20_000
LEAST_CONTRAST = 0.03
"""Panels that differ by less reflectance than this give no slope."""
LARGEST_MISFIT = 0.05
"""A panel that lies further from the line, in most bands, is shaded or wrongly labelled."""

_WRITTEN = re.compile(r"\s*(\d+)[\s,]+(\d+)[\s,]+(\d+)[\s,]+(\d+)\s*=\s*(\S.*?)\s*")
_EXAMPLE = "as in '10 30 10 30 = 0.05; 10 30 50 70 = 0.5'"


@dataclass(frozen=True)
class _Panel:
    pixels: Runs
    reflectance: Any
    files: tuple[str, ...] = ()


def on_empirical_line(cube: xr.DataArray, given: Panels) -> xr.DataArray:
    """Return the lazy reflectance of a cube. The line's offset takes off the dark and the haze."""
    panels, axis = _panels(given, cube), Axis.of(cube)
    if len(panels) < 2:
        raise DataError(
            f"An empirical line needs two or more panels, not {len(panels)}. With one, give it as "
            "the white region (white_region= or --white-region)."
        )
    read = [panel_reflectance(one.reflectance, axis, "A panel's reflectance") for one in panels]
    curves, certificates = zip(*read, strict=True)
    known, (seen, ceiling) = np.array(curves, float), _levels(cube, panels)
    gain, offset = _fit(seen, known)
    _check_fit(cube, seen, known, gain, offset)
    usable = gain > 0
    cube = with_bad_bands(cube, np.flatnonzero(axis.good & ~usable), weak=np.empty(0, int))
    gain = np.where(usable, gain, np.nan)
    dark, gain = (level.astype(np.float32)[:, None, None] for level in (-offset / gain, gain))
    files = [*panels[0].files, *(file for own in certificates for file in own)]
    attrs = calibrated_attrs(cube, f"an empirical line through {len(panels)} panels", files)
    return flat_fielded(cube, FlatField(dark, gain), attrs, ceiling)


def _panels(given: Panels, cube: xr.DataArray) -> list[_Panel]:
    is_written = isinstance(given, str) and ("=" in given or not any(map(str.isalpha, given)))
    if isinstance(given, str) and is_written and not os.path.isfile(given):  # noqa: PTH113
        given = [_parsed(part) for part in given.split(";") if part.strip()]
    if isinstance(given, str | os.PathLike):
        return _drawn(given, cube)
    return [_Panel(panel_pixels(region, cube, "panel"), value) for region, value in given]


def _parsed(text: str) -> tuple[Any, str]:
    if (match := _WRITTEN.fullmatch(text)) is None:
        raise DataError(
            f"Write each panel as top bottom left right = reflectance, {_EXAMPLE}, "
            f"not {text.strip()!r:.60}."
        )
    top, bottom, left, right = map(int, match.groups()[:4])
    return ((top, bottom), (left, right)), match[5]


def _drawn(path: PathLike, cube: xr.DataArray) -> list[_Panel]:
    """Read polygons. Those outside the cube may be the panels of another flight line."""
    from napari_hsi.io.regions import open_regions

    regions = open_regions(path, cube)
    # A shapefile cuts names to ten letters.
    columns = [v for name, v in regions.fields.items() if name.casefold().startswith("refl")]
    if not columns:
        raise DataError(
            f"The panels in {Path(path).name} need a property reflectance, with a number or a "
            f"certificate's file. They have: {some_of(list(regions.fields)) or 'none'}."
        )
    cells = columns[0].tolist()
    if columns[0].dtype.kind in "iuf" and np.nanmax(cells) > BRIGHTEST:
        cells = [cell / 100 for cell in cells]
    panels = []
    for index in np.flatnonzero(regions.areas):
        beside = expanded(path).parent / str(cells[index])
        reflectance = beside if os.path.isfile(beside) else cells[index]  # noqa: PTH113
        pixels = regions.runs[regions.runs.value == index]
        panels.append(_Panel(pixels, reflectance, regions.inputs))
    return panels


def _levels(cube: xr.DataArray, panels: list[_Panel]) -> tuple[Floats, float | None]:
    """Return the (panel, band) medians, NaN where saturated, and the sensor's ceiling."""
    samples = []
    for number, panel in enumerate(panels, 1):
        if not (count := int(panel.pixels.length.sum())):
            raise DataError(f"Panel {number} holds no pixel.")
        ys, xs, _ = panel.pixels.pixels_at(np.arange(0, count, count // MOST_PIXELS + 1))
        samples.append(read_pixels(cube, ys, xs))
    ceiling = cube.attrs.get("saturation") or ceiling_of(np.concatenate(samples).T)
    levels = np.full((len(panels), len(cube)), np.nan)
    for level, counts in zip(levels, samples, strict=True):
        usable = np.isfinite(counts).any(axis=0)
        usable &= are_saturated(counts, ceiling).mean(axis=0) <= 0.25
        level[usable] = np.nanmedian(counts[:, usable], axis=0)
    return levels, ceiling


def _fit(seen: Floats, known: Floats) -> tuple[Floats, Floats]:
    """Return each band's gain and offset by least squares; NaN where the panels give none."""
    used = np.isfinite(seen)
    x, y = np.ma.array(seen, mask=~used), np.ma.array(known, mask=~used)
    across, up = x - x.mean(axis=0), y - y.mean(axis=0)
    gain = (across * up).sum(axis=0) / (across**2).sum(axis=0)
    gain[(y.ptp(axis=0) < LEAST_CONTRAST).filled(True)] = np.ma.masked
    return gain.filled(np.nan), (y.mean(axis=0) - gain * x.mean(axis=0)).filled(np.nan)


def _check_fit(
    cube: xr.DataArray, seen: Floats, known: Floats, gain: Floats, offset: Floats
) -> None:
    good, lead = Axis.of(cube).good, f"The panels of {name_of(cube)}"
    if np.isnan(gain[good]).mean() > 0.5:
        if np.isnan(seen[:, good]).any(axis=0).mean() > 0.5:
            raise DataError(
                f"{lead} are saturated, or have no data, in most bands. Use darker panels, or a "
                "shorter exposure."
            )
        raise DataError(f"{lead} are too much alike. Use a dark one and a bright one.")
    if (gain[good] > 0).mean() < 0.5:
        raise DataError(
            f"{lead} are darker where their reflectance is given as higher. Are they swapped?"
        )
    misfits = np.ma.median(np.ma.masked_invalid(seen * gain + offset - known)[:, good], axis=1)
    if abs(misfits[worst := int(np.abs(misfits).argmax())]) > LARGEST_MISFIT:
        raise DataError(
            f"{lead} lie on no straight line: panel {worst + 1} is off by {misfits[worst]:+.2f} in "
            "reflectance. Check each one's place and reflectance, and that none is in shade."
        )
