"""How far spectra are from one that was chosen, and the pixels that are like it."""

from functools import partial
from typing import Literal, get_args

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import compute, computed_mask, map_spectra
from napari_hsi.core.cube import as_cube, image_like, name_of
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import DataError, RecipeError, choices
from napari_hsi.core.sampling import read_pixels
from napari_hsi.core.typing import AnyArray, Flags, Floats, Indices
from napari_hsi.regions.cleanup import EIGHT_WAYS
from napari_hsi.regions.plant_clusters import angles

Measure = Literal["angle", "euclidean"]
Pixel = tuple[int, int]
NAMES = {"angle": "spectral angle (rad)", "euclidean": "relative distance"}
LEAST_LIMIT = 0.002
"""Smaller angles are lost in the rounding of float32."""
_REACH, _TIMES_NEIGHBOURS = 3, 2.5


@checked
def distance(
    cube: xr.DataArray,
    pixel: Pixel,
    *,
    measure: Measure = "angle",
    mask: AnyArray | None = None,
) -> xr.DataArray:
    """Map how unlike one pixel's spectrum every other is, over the good bands.

    Parameters
    ----------
    pixel
        Its row and column, counted from 0.
    measure
        "angle" is the spectral angle in radians, which ignores shade. "euclidean" is the length of
        the difference as a share of the pixel's own length, so brightness counts too.
    mask
        The (y, x) pixels to compare. The others are NaN.

    Returns
    -------
    xarray.DataArray
        A lazy (y, x) image, which is 0 at the pixel.

    References
    ----------
    Kruse et al. (1993). The spectral image processing system (SIPS). Remote Sensing of Environment
    44, 145-163.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> float(cube.hsi.distance((20, 30), measure="euclidean")[20, 30])
    0.0
    """
    cube = as_cube(cube)
    return distance_from(cube, *spectrum_at(cube, pixel), measure, computed_mask(mask, cube))


def distance_from(
    cube: xr.DataArray, bands: Indices, spectrum: Floats, measure: Measure, mask: Flags | None
) -> xr.DataArray:
    """Map the distance from a spectrum of these bands."""
    function = partial(distances, reference=spectrum, measure=_known(measure))
    return image_like(cube, map_spectra(function, cube, bands, mask=mask), NAMES[measure])


@checked
def similar(
    cube: xr.DataArray,
    pixel: Pixel,
    limit: float | None = None,
    *,
    measure: Measure = "angle",
    touching: bool = False,
    mask: AnyArray | None = None,
) -> xr.DataArray:
    """Find the pixels whose spectra are like that of one pixel.

    Parameters
    ----------
    pixel
        Its row and column, counted from 0.
    limit
        The largest distance. By default, 2.5 times the median of the 7 by 7 pixels around it.
    measure
        As for ``cube.hsi.distance``.
    touching
        Keep only the patch that holds the pixel. Corners count as touching. It is computed now.
    mask
        The (y, x) pixels to choose from.

    Returns
    -------
    xarray.DataArray
        A boolean (y, x) image, with the attribute ``limit``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> patch = cube.hsi.similar((20, 30), 0.1, touching=True)
    >>> bool(patch[20, 30])
    True
    """
    cube = as_cube(cube)
    limit = usual_limit(cube, pixel, _known(measure)) if limit is None else limit
    if not limit >= 0:
        raise RecipeError(f"The limit is a distance of 0 or more, such as 0.1, not {limit}.")
    found = distance(cube, pixel, measure=measure, mask=mask).data <= limit
    if touching:
        found = patch_at(compute(found), pixel)
    return image_like(cube, found, "similar").assign_attrs(limit=float(limit))


def distances(rows: Floats, reference: Floats, measure: Measure) -> Floats:
    """Return how far each (pixel, band) row is from the reference."""
    with np.errstate(all="ignore"):
        if measure == "angle":
            return angles(rows, reference)
        gaps = rows - reference.astype(rows.dtype)
        return np.sqrt(np.einsum("ij,ij->i", gaps, gaps)) / float(np.linalg.norm(reference))


def spectrum_at(cube: xr.DataArray, pixel: Pixel) -> tuple[Indices, Floats]:
    """Return the good bands in which a pixel has values, and those values."""
    (y, x), (_, height, width) = pixel, cube.shape
    if not (0 <= y < height and 0 <= x < width):
        raise DataError(
            f"Row {y}, column {x} is outside {name_of(cube)}, "
            f"which has {height} rows and {width} columns."
        )
    axis = Axis.of(with_empty_bands_marked(cube))
    spectrum = read_pixels(cube, np.array([y]), np.array([x]))[0]
    bands = np.flatnonzero(axis.good & np.isfinite(spectrum))
    if not spectrum[bands].any():
        raise DataError(f"Row {y}, column {x} of {name_of(cube)} has no data. Choose another.")
    return bands, spectrum[bands]


def usual_limit(cube: xr.DataArray, pixel: Pixel, measure: Measure) -> float:
    """Return a limit that takes in the noise and texture around a pixel."""
    bands, spectrum = spectrum_at(cube, pixel)
    around = (
        slice(max(at - _REACH, 0), min(at + _REACH + 1, size))
        for at, size in zip(pixel, cube.shape[1:], strict=True)
    )
    ys, xs = np.mgrid[tuple(around)].reshape(2, -1)
    near = distances(read_pixels(cube, ys, xs, bands), spectrum, measure)
    return max(_TIMES_NEIGHBOURS * float(np.nanmedian(near)), LEAST_LIMIT)


def patch_at(found: Flags, pixel: Pixel) -> Flags:
    """Return the true pixels that are joined to this one."""
    from scipy import ndimage

    patches, _ = ndimage.label(found, EIGHT_WAYS)
    return found & (patches == patches[pixel[0], pixel[1]])


def _known(measure: Measure) -> Measure:
    if measure not in NAMES:
        raise RecipeError(f"Unknown measure {measure!r:.40}. {choices(measure, get_args(Measure))}")
    return measure
