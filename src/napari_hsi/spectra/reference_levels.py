"""White and dark references: checked against a scan and reduced to a level for each element."""

from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import Block, read_pixels
from napari_hsi.core.cube import as_cube, as_image, name_of
from napari_hsi.core.errors import DataError, WavelengthError
from napari_hsi.core.grid import window_of
from napari_hsi.core.lazy import DIMS, source_of
from napari_hsi.core.source import ArraySource, as_slice
from napari_hsi.core.typing import Floats, PathLike
from napari_hsi.io.cubes import open_cube

Reference = PathLike | xr.DataArray

MAX_REGION_PIXELS = 200_000
VIGNETTING = 0.05
"""Lines of one line-scan reference differ by less than this; a snapshot's frame does not."""


def open_reference(given: Reference, role: str, scan: xr.DataArray) -> xr.DataArray:
    """Return a reference with the scan's bands, or say why it does not belong to the scan."""
    if isinstance(given, np.ndarray):
        raise DataError(f"The {role} reference must be a path or a DataArray, not a plain array.")
    reference = given if isinstance(given, xr.DataArray) else open_cube(given)
    if "wavelength" in reference.dims:
        reference = reference.expand_dims([name for name in DIMS if name not in reference.dims])
    reference = as_cube(reference)
    title = f"The {role} reference {name_of(reference, '')}".strip()
    file_bands, _, file_width = _file_shape(scan)
    if reference.sizes["x"] not in (1, scan.sizes["x"], file_width):
        raise DataError(
            f"{title} has a width of {reference.sizes['x']} pixels, "
            f"but {name_of(scan)} has a width of {scan.sizes['x']}."
        )
    if len(reference) not in (len(scan), file_bands):
        raise WavelengthError(
            f"{title} has {len(reference)} bands, but {name_of(scan)} has {len(scan)}."
        )
    ours, theirs = Axis.of(scan), Axis.of(reference)
    by_number = ours.wavelengths is None or theirs.wavelengths is None or len(ours) != len(theirs)
    if by_number and np.isin(ours.band, theirs.band).all():
        order = np.argsort(theirs.band)
        places = order[np.searchsorted(theirs.band[order], ours.band)]
        reference, theirs = reference.isel(wavelength=as_slice(places)), theirs[places]
    if len(ours) != len(theirs) or (
        ours.wavelengths is not None
        and theirs.wavelengths is not None
        and (
            np.abs(ours.wavelengths - theirs.wavelengths) > np.maximum(ours.spacing() / 2, 1)
        ).any()
    ):
        raise WavelengthError(f"{title} has other wavelengths ({theirs}) than the scan ({ours}).")
    return reference


def level_of(reference: xr.DataArray, scan: xr.DataArray, per_pixel: bool | None) -> Floats:
    """Return the (band, 1, x) mean over the lines, or a snapshot's whole (band, y, x) frame."""
    bands, height, width = reference.shape
    same_size = (height, width) in (scan.shape[1:], _file_shape(scan)[1:])
    if per_pixel and not same_size:
        raise DataError(
            f"A reference of {height} x {width} pixels cannot be applied pixel by pixel "
            f"to a scan of {scan.shape[1]} x {scan.shape[2]}."
        )
    source = source_of(reference) or ArraySource(reference.values)
    whole = Block(source, slice(0, height), slice(0, width), (0, 0))
    if per_pixel is None:
        snapshot = scan.attrs.get("snapshot") or reference.attrs.get("snapshot")
        per_pixel = same_size and bool(snapshot or _is_vignetted(whole))
    if per_pixel:
        return np.ascontiguousarray(whole.read(np.arange(bands)), np.float32)
    return _line_mean(whole)


def cut_to_scan(level: Floats, scan: xr.DataArray) -> Floats:
    """Return the rows and columns of a level that a cut of the scan still has."""
    for dimension, name in [(1, "y"), (2, "x")]:
        size = level.shape[dimension]
        numbered = name in scan.coords and scan[name].dtype.kind == "i"
        if 1 < size == _file_shape(scan)[dimension] and numbered and scan[name].max() < size:
            level = level.take(scan[name].values, axis=dimension)
        elif size not in (1, scan.sizes[name]):
            raise DataError(
                f"The references have {size} pixels in {name}, but this cut of {name_of(scan)} "
                f"has {scan.sizes[name]}. Calibrate first, then cut."
            )
    return level


def region_level(scan: xr.DataArray, region: Any, dark: Floats) -> Floats:
    """Return white minus dark from a panel in the scene: for each column if it spans them all."""
    if isinstance(region, tuple | list) and len(region) == 2:
        mask = np.zeros(scan.shape[1:], bool)
        mask[tuple(window_of(scan, *region).values())] = True
    else:
        mask = np.asarray(as_image(region, scan, "white region")) != 0
    if not mask.any():
        raise DataError("The white region holds no pixel.")
    by_column = mask.any(axis=0).all()
    # A large panel is thinned evenly within each column.
    mask &= (mask.cumsum(axis=0, dtype=np.int32) - 1) % -(-mask.sum() // MAX_REGION_PIXELS) == 0
    xs, ys = np.nonzero(mask.T)
    counts = read_pixels(scan, ys, xs)
    counts[counts >= scan.attrs.get("saturation", np.inf)] = np.nan
    counts -= np.broadcast_to(dark, scan.shape)[:, ys, xs].T
    starts = np.flatnonzero(np.diff(xs, prepend=-1)) if by_column else np.array([0])
    valid = np.isfinite(counts)
    totals = np.add.reduceat(np.where(valid, counts, 0), starts, dtype=float)
    return _mean(totals, np.add.reduceat(valid, starts, dtype=int)).T[:, None]


def _file_shape(scan: xr.DataArray) -> tuple[int, ...]:
    return tuple(scan.attrs.get("file_shape", scan.shape))


def _is_vignetted(reference: Block) -> bool:
    frame = reference.read(np.array([reference.source.shape[0] // 2]))[0]
    valid = np.isfinite(frame)
    lines = _mean(np.where(valid, frame, 0).sum(axis=1, dtype=float), valid.sum(axis=1))
    lines = lines[np.isfinite(lines)]
    if len(lines) < 8:
        return False
    # A lens darkens the frame smoothly; noise and flicker jump from line to line.
    smooth = np.diff(lines).std() < lines.std() / 2
    return bool(smooth and np.ptp(lines) > VIGNETTING * abs(lines.mean()))


def _line_mean(reference: Block) -> Floats:
    bands, height, _ = reference.source.shape
    total: Any = 0.0
    count: Any = 0
    step = 64  # float32 holds the sum of this many 16-bit counts exactly
    for top in range(0, height, step):
        rows = slice(top, min(top + step, height))
        lines = reference.source.read(np.arange(bands), rows, reference.cols)
        valid: Any = np.isfinite(lines) if lines.dtype.kind == "f" else True
        total = total + lines.sum(axis=1, dtype=np.float32, where=valid).astype(float)
        count = count + (lines.shape[1] if valid is True else valid.sum(axis=1))
    return np.ascontiguousarray(_mean(total, count)[:, None])


def _mean(total: Floats, count: Any) -> Floats:
    return np.divide(total, count, out=np.full(total.shape, np.nan, np.float32), where=count > 0)
