"""Compiled loops that take a second camera's pixels to the first's grid.

A pixel's value is the mean of bilinear samples at its ``taps``: one, unless the second camera is
the finer. It has data if the pixel nearest to its centre has, so gaps neither grow nor shrink.
``box`` is the top and left of a patch, and then the height and width of the second cube.
``index`` holds the row of a table for each pixel of that patch, or NO_DATA.
"""

import numpy as np

from napari_hsi.core.jit import jit
from napari_hsi.core.typing import Array, Flags, Floats, Indices

NO_DATA = -1
_FLAT = 64 * float(np.finfo(np.float32).eps)
_EDGE = 1e-6
"""A place this near to a pixel is that pixel, whatever the rounding."""


@jit(inline="always")
def _nearest(row: Floats, y: int, x: int, size: int) -> int:
    """Return the nearest pixel along one side, or -1 outside the cube."""
    at = row[0] * y + row[1] * x + row[2] + (0.5 + _EDGE)
    return int(at) if 0 <= at < size else -1


@jit(inline="always")
def _neighbours(row: Floats, y: float, x: float, size: int) -> tuple[int, int, float]:
    """Return the pixels on either side of a place, and the weight of the later."""
    at = min(max(row[0] * y + row[1] * x + row[2], 0.0), size - 1.0)
    before = int(at + _EDGE)
    share = at - before
    return (before, before + 1, share) if share > _EDGE else (before, before, 0.0)


@jit()
def mark_needed(
    ys: Indices, xs: Indices, matrix: Floats, taps: Floats, box: Indices, needed: Flags
) -> None:
    """Mark what these pixels need of a patch."""
    down, across = matrix[0], matrix[1]
    for pixel in range(len(ys)):
        row = _nearest(down, ys[pixel], xs[pixel], box[2])
        column = _nearest(across, ys[pixel], xs[pixel], box[3])
        if row < 0 or column < 0:
            continue
        needed[row - box[0], column - box[1]] = True
        for tap in range(len(taps)):
            y, x = ys[pixel] + taps[tap, 0], xs[pixel] + taps[tap, 1]
            top, bottom, _ = _neighbours(down, y, x, box[2])
            left, right, _ = _neighbours(across, y, x, box[3])
            for row in (top - box[0], bottom - box[0]):
                needed[row, left - box[1]] = needed[row, right - box[1]] = True


@jit()
def lack_data(ys: Indices, xs: Indices, matrix: Floats, box: Indices, index: Array) -> Flags:
    """Mark the pixels for which the second camera has no data."""
    lacking, down, across = np.empty(len(ys), np.bool_), matrix[0], matrix[1]
    for pixel in range(len(ys)):
        row = _nearest(down, ys[pixel], xs[pixel], box[2])
        column = _nearest(across, ys[pixel], xs[pixel], box[3])
        lacking[pixel] = row < 0 or column < 0 or index[row - box[0], column - box[1]] == NO_DATA
    return lacking


@jit(fastmath={"contract"})
def interpolate(
    ys: Indices,
    xs: Indices,
    lacking: Flags,
    matrix: Floats,
    taps: Floats,
    box: Indices,
    index: Array,
    table: Floats,
    result: Floats,
    start: int,
) -> None:
    """Fill the columns of (pixel, band) rows from ``start`` on, except where data are lacking."""
    count, down, across = table.shape[1], matrix[0], matrix[1]
    rows, weights = np.empty(4 * len(taps) + 4, np.intp), np.empty(4 * len(taps) + 4, np.float32)
    for pixel in range(len(ys)):
        if lacking[pixel]:
            continue
        used, total = 0, 0.0
        for tap in range(len(taps)):
            y, x = ys[pixel] + taps[tap, 0], xs[pixel] + taps[tap, 1]
            top, bottom, lower = _neighbours(down, y, x, box[2])
            left, right, later = _neighbours(across, y, x, box[3])
            for row, of_row in ((top, 1 - lower), (bottom, lower)):
                for column, of_column in ((left, 1 - later), (right, later)):
                    found = index[row - box[0], column - box[1]]
                    if found != NO_DATA:
                        rows[used], weights[used] = found, of_row * of_column
                        used, total = used + 1, total + of_row * of_column
        out = result[pixel, start : start + count]
        if not total:
            out[:] = np.nan
            continue
        while used % 4:
            rows[used], weights[used] = rows[0], 0
            used += 1
        scale = np.float32(1 / total)
        for n in range(0, used, 4):
            a, b, c, d = table[rows[n]], table[rows[n + 1]], table[rows[n + 2]], table[rows[n + 3]]
            p, q = weights[n] * scale, weights[n + 1] * scale
            r, s = weights[n + 2] * scale, weights[n + 3] * scale
            if n == 0:
                for band in range(count):
                    out[band] = p * a[band] + q * b[band] + r * c[band] + s * d[band]
            else:
                for band in range(count):
                    out[band] += p * a[band] + q * b[band] + r * c[band] + s * d[band]


@jit(fastmath={"contract", "reassoc"}, error_model="numpy")
def snv_scores(
    first: Floats, second: Floats, ends: Indices, centre: Floats, weights: Floats
) -> Floats:
    """Return ``(snv(both) - centre) @ weights.T`` as (output, pixel), for (pixel, band) halves.

    The bands from each of ``ends`` to the next are normalised together. A flat run gives NaN.
    """
    count, size = first.shape[1], len(centre)
    result, block = (
        np.empty((len(weights), len(first)), np.float32),
        np.empty((16, size), np.float32),
    )
    for start in range(0, len(first), 16):
        pixels = min(16, len(first) - start)
        for band in range(count):  # the first camera's values often lie band by band
            for pixel in range(pixels):
                block[pixel, band] = first[start + pixel, band]
        for pixel in range(pixels):
            row, rest, theirs = block[pixel], block[pixel, count:], second[start + pixel]
            for band in range(len(rest)):
                rest[band] = theirs[band]
            for run in range(len(ends) - 1):
                part, usual = row[ends[run] : ends[run + 1]], centre[ends[run] : ends[run + 1]]
                mean = squares = np.float32(0)
                for band in range(len(part)):
                    mean += part[band]
                mean /= np.float32(len(part))
                for band in range(len(part)):
                    squares += (part[band] - mean) * (part[band] - mean)
                deviation = np.sqrt(squares / np.float32(len(part)))
                scale = np.float32(1 / deviation if deviation > _FLAT * abs(mean) else np.nan)
                for band in range(len(part)):
                    part[band] = (part[band] - mean) * scale - usual[band]
            for output in range(len(weights)):
                total, own = np.float32(0), weights[output]
                for band in range(size):
                    total += row[band] * own[band]
                result[output, start + pixel] = total
    return result
