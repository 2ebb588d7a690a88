"""White and dark references, reduced to a level for each element of the detector."""

from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.blocks import Block
from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.sampling import read_pixels
from napari_hsi.core.source import as_slice
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Flags, Floats
from napari_hsi.spectra.panel_extent import has_step, steady_lines
from napari_hsi.spectra.panels import panel_pixels
from napari_hsi.spectra.reference_files import Frames, file_shape
from napari_hsi.spectra.saturation import are_saturated, ceiling_of

MAX_REGION_PIXELS = 200_000
VIGNETTING = 0.05
"""Lines of one line-scan reference differ by less than this; a snapshot's frame does not."""


def level_of(
    frames: Frames, scan: xr.DataArray, per_pixel: bool | None, *, white: bool = False
) -> Floats:
    """Return the (band, 1, x) mean over the lines, or a snapshot's whole (band, y, x) frame."""
    bands, height, width = frames.source.shape
    same_size = (height, width) in (scan.shape[1:], file_shape(scan)[1:])
    if per_pixel and not same_size:
        raise DataError(
            f"A reference of {height} x {width} pixels cannot be applied pixel by pixel "
            f"to a scan of {scan.shape[1]} x {scan.shape[2]}."
        )
    whole = Block(frames.source, slice(0, height), slice(0, width), (0, 0))
    if per_pixel is None:
        snapshot = scan.attrs.get("snapshot") or frames.attrs.get("snapshot")
        per_pixel = same_size and bool(snapshot or _is_vignetted(whole))
    if per_pixel:
        return _cut_to_scan(np.ascontiguousarray(whole.read(np.arange(bands)), np.float32), scan)
    mean, brightness = _line_mean(whole)
    if not (steady := steady_lines(brightness, white=white)).all() and steady.any():
        mean, _ = _line_mean(whole, steady)
    return _cut_to_scan(mean, scan)


def _cut_to_scan(level: Floats, scan: xr.DataArray) -> Floats:
    """Return the rows and columns of a level that a cut of the scan still has."""
    for dimension, name in [(1, "y"), (2, "x")]:
        size = level.shape[dimension]
        indices: Any = scan.coords.variables[name].values if name in scan.coords else np.empty(0)
        numbered = indices.dtype.kind == "i" and indices.max() < size
        if numbered and 1 < size == file_shape(scan)[dimension]:
            level = level[:, as_slice(indices)] if name == "y" else level[:, :, as_slice(indices)]
        elif size not in (1, scan.shape[dimension]):
            raise DataError(
                f"The references have {size} pixels in {name}, but this cut of {name_of(scan)} "
                f"has {scan.shape[dimension]}. Calibrate first, then cut."
            )
    return level


def region_level(scan: xr.DataArray, region: Any, dark: Floats) -> tuple[Floats, float | None]:
    """Return white minus dark from a panel in the scene, and the sensor's ceiling if it shows.

    A panel that spans all columns gives a level for each.
    """
    mask = panel_pixels(region, scan, "white region").paint(scan.shape[1:], bool)
    if not mask.any():
        raise DataError("The white region holds no pixel.")
    by_column = mask.any(axis=0).all()
    # A large panel is thinned evenly within each column.
    mask &= (mask.cumsum(axis=0, dtype=np.int32) - 1) % -(-mask.sum() // MAX_REGION_PIXELS) == 0
    xs, ys = np.nonzero(mask.T)
    counts = read_pixels(scan, ys, xs)
    ceiling = scan.attrs.get("saturation") or ceiling_of(counts.T)
    saturated = are_saturated(counts, ceiling)
    counts[saturated] = np.nan
    counts -= np.broadcast_to(dark, scan.shape)[:, ys, xs].T
    starts = np.flatnonzero(np.diff(xs, prepend=-1)) if by_column else np.array([0])
    valid = np.isfinite(counts)
    totals = np.add.reduceat(np.where(valid, counts, 0), starts, dtype=float)
    used, lost = (np.add.reduceat(flags, starts, dtype=int) for flags in (valid, saturated))
    # The mean of what stayed below the ceiling would be too low.
    return _mean(totals, np.where(lost > used / 4, np.nan, used)).T[:, None], ceiling


def _is_vignetted(reference: Block) -> bool:
    frame = reference.read(np.array([reference.source.shape[0] // 2]))[0]
    valid = np.isfinite(frame)
    lines = _mean(np.where(valid, frame, 0).sum(axis=1, dtype=float), valid.sum(axis=1))
    lines = lines[np.isfinite(lines)]
    if len(lines) < 8 or has_step(lines):
        return False
    # A lens darkens the frame smoothly; noise and flicker jump from line to line.
    smooth = np.diff(lines).std() < lines.std() / 2
    return bool(smooth and np.ptp(lines) > VIGNETTING * abs(lines.mean()))


def _line_mean(reference: Block, keep: Flags | None = None) -> tuple[Floats, Floats]:
    """Return the mean of the lines to ``keep``, and the brightness of each."""
    bands, height, _ = reference.source.shape
    step = 64  # float32 holds the sum of this many 16-bit counts exactly

    def sum_of(top: int) -> tuple[Floats, Any, Floats]:
        rows = slice(top, min(top + step, height))
        lines = reference.source.read(np.arange(bands), rows, reference.cols)
        lines = lines if keep is None else lines[:, keep[rows]]
        total = lines.sum(axis=1, dtype=np.float32)
        some = lines[:: bands // 4 + 1, :, :: lines.shape[2] // 64 + 1]
        if lines.dtype.kind != "f" or np.isfinite(total).all():
            return total, lines.shape[1], some.sum(axis=(0, 2), dtype=float)
        valid = np.isfinite(lines)
        total = lines.sum(axis=1, dtype=np.float32, where=valid)
        return total, valid.sum(axis=1), some.sum(axis=(0, 2), dtype=float)

    totals, counts, brightness = zip(*in_parallel(sum_of, range(0, height, step)), strict=True)
    total = totals[0] if len(totals) == 1 else np.sum(totals, axis=0, dtype=float)
    return np.ascontiguousarray(_mean(total, sum(counts))[:, None]), np.concatenate(brightness)


def _mean(total: Floats, count: Any) -> Floats:
    with np.errstate(invalid="ignore"):
        return (total / count).astype(np.float32, copy=False)
