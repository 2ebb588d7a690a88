"""From counts to reflectance: (scan - dark) / (white - dark)."""

from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis, dead_bands
from napari_hsi.core.cube import as_cube, name_of
from napari_hsi.core.empty_bands import with_bad_bands
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import LARGEST_FRACTION, Kind, are_fractions, kind_of, with_kind
from napari_hsi.core.lazy import source_of
from napari_hsi.core.sampling import sample_grid, spread_bands, with_check
from napari_hsi.core.typing import AnyArray, Flags, Floats, PathLike
from napari_hsi.io.cubes import open_cube
from napari_hsi.spectra.calibration_checks import (
    CalibratedError,
    CalibrationCheck,
    at_samples,
)
from napari_hsi.spectra.empirical_line import Panels, on_empirical_line
from napari_hsi.spectra.flat_field import FlatField, calibrated_attrs, flat_fielded
from napari_hsi.spectra.panel_extent import columns_off_panel
from napari_hsi.spectra.panels import PanelReflectance, panel_reflectance
from napari_hsi.spectra.plausibility import ImplausibleError, doubt_about, shows_absorbance
from napari_hsi.spectra.reference_files import (
    Frames,
    Reference,
    References,
    as_number,
    white_beside,
)
from napari_hsi.spectra.reference_levels import level_of, region_level
from napari_hsi.spectra.saturation import CLIPPED, ceiling_of

FAINT = 0.003
"""A band in which white exceeds dark by less than this share of the usual most is only noise."""
DIM = 0.05
"""Below this share, a band is bad if its reflectances come out impossible."""


@checked
def calibrate(
    cube: xr.DataArray,
    *,
    white: Reference | None = None,
    dark: Reference | Literal[False] | None = None,
    white_dark: Reference | None = None,
    white_region: AnyArray | None = None,
    white_reflectance: PanelReflectance = 1.0,
    per_pixel: bool | None = None,
    panels: Panels | None = None,
) -> xr.DataArray:
    """Turn counts into reflectance, as (scan - dark) / (white - dark).

    Where white is saturated or not above dark there is no data. Bands in which that is common, or
    in which white is barely above dark, become bad bands. Reflectance is not clipped, but
    references that would give impossible reflectances are refused.

    Parameters
    ----------
    white, dark
        Paths, cubes or arrays. One that is not given is looked for beside the scan, and a dark
        one also in a HySpex file's header. ``dark`` may be one number; False or 0 is none.
    white_dark
        The white reference's own dark, where it had another exposure. By default it is looked for
        beside the white reference.
    white_region
        A white panel in the scene: a (y, x) mask, or ``((top, bottom), (left, right))`` in pixels.
        One that spans every column also corrects an uneven lamp.
    white_reflectance
        The reflectance of the white material: one number, one for each band, or the file of its
        certificate, with wavelengths and reflectances in two columns.
    per_pixel
        Apply the references pixel by pixel instead of averaging their lines. By default this is
        done for references of the scan's size that come from a snapshot camera or look so.
    panels
        In place of references, two or more panels in the scene for an empirical line (Smith and
        Milton 1999). Either pairs of a region and a reflectance, each as for the white region; or
        a file of polygons with a property ``reflectance``; or text such as
        ``"10 30 10 30 = 0.05; 10 30 50 70 = 0.5"``. This may also correct reflectance.

    Returns
    -------
    xarray.DataArray
        Lazy reflectance. The references, and a few pixels of the scan, are read now.

    Notes
    -----
    - Counts are corrected for different exposures. Radiance is not, and has no dark taken off.
      References with another gain or bit depth are refused, as the makers' units are not known.
    - A line-scan reference is averaged over its lines, leaving out any that show the belt or an
      open shutter, and is applied to each column.
    - The columns beside a narrow white tile have no data. If they show a sample, that is an error.
    - A scan that another program cropped is matched to its references by its grid or ENVI's ``x
      start``, and by its wavelengths.
    - A band becomes bad if over 5% of its columns have no usable white, or if it gets under 0.3% of
      the usual light, or under 5% with reflectances above 2.
    - References are refused if they put a quarter of the values above 2 or far below the dark. This
      is checked on 64 pixels of each of 8 lines.
    - An empirical line is fitted to each band, without the panels that are saturated there. Panels
      that are swapped, or over 0.05 off the line, are refused.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> raw = hsi.open_cube("sample_data/tray_01.hdr")
    >>> raw.hsi.calibrate().attrs["kind"]
    'reflectance'
    """
    cube = as_cube(cube)
    if (kind := kind_of(cube)) == "absorbance" or (kind == "reflectance" and panels is None):
        raise DataError(
            f"{name_of(cube)} is already {kind}; it cannot be calibrated twice. If it is not, say "
            "what it is on opening it (kind= or --kind)."
        )
    if "steps" in cube.attrs:
        raise DataError(
            f"{name_of(cube)} has been through steps. Calibrate first, then apply them."
        )
    if panels is not None:
        if white is not None or white_region is not None:
            raise DataError("Give panels or a white reference, not both.")
        return on_empirical_line(cube, panels)
    if white is None and white_region is None and len(Axis.of(cube).cameras()) > 1:
        raise DataError(f"{name_of(cube)} is fused. Calibrate each camera's cube, then fuse them.")
    if white is not None and white_region is not None:
        raise DataError("Give a white reference or a white region, not both.")
    if white is None and white_region is None and (white := white_beside(cube)) is None:
        raise DataError(
            f"No white reference was found beside {name_of(cube)}. "
            "Give one (white= or --white), or a white region of the scene."
        )
    panel, panel_files = panel_reflectance(white_reflectance, Axis.of(cube))
    used = References.of(cube, white, dark, white_dark)
    span, dark_level, off_panel, ceiling = _levels(cube, used, white_region, per_pixel)
    flat_field, unusable = _flat_field(cube, span, dark_level, panel, off_panel)
    cube = _with_unlit_bands_marked(cube, flat_field, span, unusable)
    bands = spread_bands(Axis.of(cube))
    cube = with_check(cube, bands, CalibrationCheck(cube, bands, flat_field, span, off_panel, used))
    attrs = calibrated_attrs(cube, used.describe(), [*used.inputs, *panel_files])
    return flat_fielded(cube, flat_field, attrs, cube.attrs.get("saturation", ceiling))


@checked
def open_scan(
    path: PathLike,
    *,
    white: Reference | None = None,
    dark: Reference | Literal[False] | None = None,
    white_dark: Reference | None = None,
    white_region: AnyArray | None = None,
    white_reflectance: PanelReflectance | None = None,
    per_pixel: bool | None = None,
    panels: Panels | None = None,
    **options: Any,
) -> xr.DataArray:
    """Open a cube, and calibrate it if references are given, or lie beside it and it needs them.

    The options are those of ``calibrate`` and ``open_cube``.

    Parameters
    ----------
    path
        As for `open_cube`.
    white, dark, white_dark, white_region, white_reflectance, per_pixel, panels
        As for ``cube.hsi.calibrate``.
    **options
        As for `open_cube`.

    Returns
    -------
    xarray.DataArray
        A lazy cube: reflectance, or the file's own values if there is no white reference.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> cube.attrs["kind"]
    'reflectance'
    """
    reopen = partial(open_cube, path, **options)
    cube = reopen()
    named: dict[str, Any] = {
        "white": white,
        "dark": dark,
        "white_dark": white_dark,
        "white_region": white_region,
    }
    named |= {"white_reflectance": white_reflectance, "per_pixel": per_pixel, "panels": panels}
    given: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
    if any(value is not False for name, value in given.items() if not _is_dark_level(name, value)):
        if "usual_scale" in cube.attrs:
            cube = reopen(kind="counts")
        return calibrate(cube, **given)
    if kind_of(cube) in ("reflectance", "absorbance") or (found := white_beside(cube)) is None:
        return cube
    frames = Frames.of(found, cube)
    if kind_of(cube) == "radiance" and frames.kind == "counts":
        return cube
    if _is_reflectance_already(cube, frames):
        return _as_calibrated(cube)
    try:
        return calibrate(cube, white=frames, **given)
    except ImplausibleError as error:
        if isinstance(error, CalibratedError) and _holds_fractions(cube):
            return _as_calibrated(cube)
        if "usual_scale" not in cube.attrs:
            raise
        scaled = reopen(kind="reflectance")
        if doubt_about(sample_grid(scaled, spread_bands(Axis.of(scaled)))) is not None:
            raise
        return scaled


def _is_reflectance_already(cube: xr.DataArray, white: Frames) -> bool:
    """Say whether a cube holds fractions, beside a white reference in counts."""
    # Raw Resonon files are scaled so that the sensor's ceiling is 1.
    if kind_of(cube) is not None or np.isclose(cube.attrs.get("saturation", 0), 1, 0.01):
        return False
    return not are_fractions(white.sample()) and _holds_fractions(cube)


def _holds_fractions(cube: xr.DataArray) -> bool:
    """Say whether values lie where reflectance and absorbance do."""
    sample = sample_grid(cube, spread_bands(Axis.of(cube)))
    return are_fractions(sample) or shows_absorbance(cube)


def _as_calibrated(cube: xr.DataArray) -> xr.DataArray:
    """Name the kind of fractions that were made with the references beside them."""
    kind: Kind = "absorbance" if shows_absorbance(cube) else "reflectance"
    return cube.drop_attrs(deep=False).assign_attrs(with_kind(cube.attrs, kind))


def _is_dark_level(name: str, value: Any) -> bool:
    """A number for the dark says nothing of whether a scan needs calibrating."""
    return name == "dark" and as_number(value) is not None


def _levels(
    cube: xr.DataArray, used: References, white_region: Any, per_pixel: bool | None
) -> tuple[Floats, Floats, Flags, float | None]:
    """Return white minus dark, the dark, the columns beside the panel and the sensor's ceiling."""
    dark = np.zeros((len(cube), 1, 1), np.float32)
    if used.dark is not None:
        dark = level_of(used.dark, cube, per_pixel)
    if used.white is None:
        span, ceiling = region_level(cube, white_region, dark)
        return span, dark, np.zeros(cube.shape[2], bool), ceiling
    level = level_of(used.white, cube, per_pixel, white=True)
    own_dark = dark if used.white_dark is None else level_of(used.white_dark, cube, per_pixel)
    span = level - own_dark
    ceiling = used.white.attrs.get("saturation") or ceiling_of(level)
    if ceiling is not None:
        np.copyto(span, np.nan, where=level >= CLIPPED * ceiling)
    if (ratio := used.exposure_ratio(cube)) != 1:
        span *= np.float32(ratio)
    return span, dark, np.broadcast_to(columns_off_panel(span), cube.shape[2]), ceiling


def _flat_field(
    cube: xr.DataArray, span: Floats, dark: Floats, panel: Floats, off_panel: Flags
) -> tuple[FlatField, Flags]:
    """Return the flat field, and the elements for which it has no gain."""
    span, dark = np.broadcast_arrays(span, dark)
    unusable = ~(span > 0)
    if (share := 1 - np.count_nonzero(unusable) / span.size) < 0.25:
        saturated = np.count_nonzero(np.isnan(span)) > span.size / 2
        remedy = "Record it with a shorter exposure." if saturated else "Are the two swapped?"
        raise DataError(
            f"The white reference of {name_of(cube)} is above the dark one, and below saturation, "
            f"in only {share:.0%} of its values. {remedy}"
        )
    with np.errstate(all="ignore"):
        gain = panel[:, None, None] / span
    gain[unusable] = np.nan
    if off_panel.any():
        gain[:, :, off_panel], unusable = np.nan, unusable & ~off_panel
    return FlatField(dark.copy(), gain), unusable


def _with_unlit_bands_marked(
    cube: xr.DataArray, flat_field: FlatField, span: Floats, unusable: Flags
) -> xr.DataArray:
    good, dead = Axis.of(cube).good, dead_bands(unusable.reshape(len(cube), -1).T)
    strided = span[:, :: span.shape[1] // 4 + 1, :: span.shape[2] // 16 + 1]
    light = np.nan_to_num(strided).reshape(len(cube), -1).mean(axis=1)
    usual = np.quantile(light, 0.9)
    faint = good & ~dead & (light < FAINT * usual)
    dim = np.flatnonzero(good & ~dead & (light < DIM * usual))
    if len(dim) and source_of(cube) is not None:
        dark, gain = (at_samples(level, cube, dim) for level in (flat_field.dark, flat_field.gain))
        sample = (sample_grid(cube, dim) - dark) * gain
        faint[dim] |= np.mean(np.abs(sample) > LARGEST_FRACTION, axis=0) > 0.5
    return with_bad_bands(cube, np.flatnonzero(good & dead | faint), weak=np.flatnonzero(faint))
