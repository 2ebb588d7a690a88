"""The fused cube as a source: it reads of each camera only the bands and pixels that are needed."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blank_pixels import without_blanks
from napari_hsi.core.lazy import lazy_cube
from napari_hsi.core.picking import as_slice
from napari_hsi.core.source import TILE_BYTES, Source, as_spectra, strips, to_range
from napari_hsi.core.typing import Array, Flags, Floats, Indices

MOST_TAPS = 8
"""Along each side of a pixel."""
DENSE = 0.4
"""Where this share of a window is needed, it is quicker to read all of it."""


@dataclass(frozen=True, eq=False)
class Camera:
    """One camera's part in a fused cube."""

    source: Source
    kept: Indices
    measured: Source
    """What the camera recorded, where ``source`` is something made from that."""
    axis: Axis
    """That of the recording."""

    @classmethod
    def of(cls, source: Source, axis: Axis, kept: Indices) -> "Camera":
        """Take a cube's source as it is."""
        return cls(without_blanks(source), kept, source, axis)

    @cached_property
    def probes(self) -> Indices:
        """A pixel has no data if these few good bands of the recording have none."""
        good = self.axis.good_bands
        return good[np.array([4, 1, 7]) * len(good) // 8]

    def as_cube(self) -> xr.DataArray:
        """Return the recording, on its own grid."""
        return lazy_cube(self.measured, self.axis.coords(), {})

    def lacks_data(self, ys: Indices, xs: Indices, band: Floats) -> Flags:
        """Mark the pixels with no data, given their values in any one band."""
        lacking = np.isnan(band)
        for probe in self.probes[:, None]:
            if not lacking.any():
                break
            values = without_blanks(self.measured).gather(probe, ys[lacking], xs[lacking])
            lacking[lacking] = np.isnan(values[:, 0])
        return lacking

    def pixels(self, bands: Indices, needed: Flags, top: int, left: int) -> Floats:
        """Return the (pixel, band) values of the needed pixels of a window, row by row."""
        ends = np.append(0, np.count_nonzero(needed, axis=1).cumsum())
        table = np.empty((ends[-1], len(bands)), np.float32)
        tiles = np.flatnonzero(np.diff(ends[:-1] // max(TILE_BYTES // (4 * len(bands)), 1))) + 1
        for start, stop in pairwise([0, *tiles.tolist(), len(needed)]):
            ys, xs = np.nonzero(needed[start:stop])
            if not len(ys):
                continue
            ys, xs, part = ys + (top + start), xs + left, slice(ends[start], ends[stop])
            rows, cols = (slice(int(own.min()), int(own.max()) + 1) for own in (ys, xs))
            if len(ys) < DENSE * (area := len(to_range(rows)) * len(to_range(cols))):
                table[part] = self.source.gather(bands, ys, xs)
                continue
            window = as_spectra(self.source.read(bands, rows, cols))
            places = (ys - rows.start) * len(to_range(cols)) + (xs - cols.start)
            table[part] = window if len(ys) == area else window[places]
        return table


@dataclass(frozen=True, eq=False)
class Patch:
    """Some pixels of the second camera, levelled, in the form that the kernels take."""

    bands: Indices
    box: Indices
    index: Array
    table: Floats


@dataclass(eq=False)
class FusedSource(Source):
    """Both cameras' bands on the first one's grid, with no data where either has none."""

    first: Camera
    second: Camera
    first_leads: bool
    matrix: Floats
    level: tuple[float, float] = (1.0, 0.0)
    """The gain and offset of the second camera."""
    patch: Patch | None = None
    """What ``prefetched`` has read."""

    def __post_init__(self) -> None:
        self.shape = (len(self.first.kept) + len(self.second.kept), *self.first.source.shape[1:])
        self.dtype, self.pixel_major = np.dtype(np.float32), True
        self._splits: dict[bytes, list[tuple[Indices, Indices | slice]]] = {}

    def prefetched(
        self, bands: Indices, rows: slice, cols: slice, keep: Flags | None
    ) -> "FusedSource":
        """Neighbouring tiles need the same pixels of the second camera, so it is read only once."""
        ys, xs = window_pixels(rows, cols) if keep is None else np.nonzero(keep)
        if not len(ys):
            return self
        if keep is not None:
            ys, xs = rows.start + ys * (rows.step or 1), cols.start + xs * (cols.step or 1)
        return replace(self, patch=self._patch(self.split(bands)[1][0], ys, xs))

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        (ours, _), (theirs, _) = self.split(bands)
        if len(theirs):
            result = self.empty((len(bands), len(to_range(rows)), len(to_range(cols))))
            self.fill(result, bands, rows, cols)
            return result
        # A mask or a picture often needs one camera only, whose window can pass through as it is.
        window, (ys, xs) = self.first.source.read(ours, rows, cols), window_pixels(rows, cols)
        lacking = self._lacking(ys, xs, window[len(ours) // 2].ravel(), self._patch(theirs, ys, xs))
        if not lacking.any():
            return window.astype(np.float32, copy=False)
        window = window.astype(np.float32)
        down, across = np.nonzero(lacking.reshape(window.shape[1:]))
        window[:, down, across] = np.nan
        return window

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        (ours, _), (theirs, _) = self.split(bands)
        patch = self._patch(theirs, *window_pixels(rows, cols))
        for part, lines in strips(rows, len(bands) * result.shape[2]):
            seen = as_spectra(self.first.source.read(self._or_probe(ours), lines, cols))
            target = result[:, part].transpose(1, 2, 0)
            spectra = target if target.flags.c_contiguous else np.empty(target.shape, np.float32)
            self._assemble(
                spectra.reshape(len(seen), -1), bands, *window_pixels(lines, cols), seen, patch
            )
            if spectra is not target:
                target[...] = spectra

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        (ours, _), (theirs, _) = self.split(bands)
        seen = self.first.source.gather(self._or_probe(ours), ys, xs)
        spectra = np.empty((len(ys), len(bands)), np.float32)
        self._assemble(spectra, bands, ys, xs, seen, self._patch(theirs, ys, xs))
        return spectra

    def second_at(self, bands: Indices, ys: Indices, xs: Indices, seen: Floats) -> Floats:
        """Return the second camera's part of some spectra, given what the first has ``seen``."""
        from napari_hsi.spectra.fusion.kernels import interpolate

        patch = self._patch(self.split(bands)[1][0], ys, xs)
        lacking = self._lacking(ys, xs, seen[:, seen.shape[1] // 2], patch)
        values = np.empty((len(ys), patch.table.shape[1]), np.float32)
        where = self.matrix, self._taps, patch.box, patch.index
        interpolate(ys, xs, lacking, *where, patch.table, values, 0)
        values[lacking] = np.nan
        return values

    @cached_property
    def _taps(self) -> Floats:
        """Where a pixel is sampled, from its centre, so that a finer camera is averaged."""
        counts = [min(max(round(np.hypot(*side)), 1), MOST_TAPS) for side in self.matrix[:2, :2].T]
        return np.array([*product(*((np.arange(count) + 0.5) / count - 0.5 for count in counts))])

    def split(self, bands: Indices) -> list[tuple[Indices, Indices | slice]]:
        """Return each camera's own numbers of these bands, and their places among them."""
        if (parts := self._splits.get(bands.tobytes())) is None:
            low, high = (self.first, self.second) if self.first_leads else (self.second, self.first)
            lower = bands < len(low.kept)
            parts = [
                (low.kept[bands[lower]], as_slice(np.flatnonzero(lower))),
                (high.kept[bands[~lower] - len(low.kept)], as_slice(np.flatnonzero(~lower))),
            ]
            parts = self._splits[bands.tobytes()] = parts if self.first_leads else parts[::-1]
        return parts

    def _or_probe(self, ours: Indices) -> Indices:
        return ours if len(ours) else self.first.probes[:1]

    def _patch(self, bands: Indices, ys: Indices, xs: Indices) -> Patch:
        if self.patch is not None and np.array_equal(self.patch.bands, bands):
            return self.patch
        from napari_hsi.spectra.fusion.kernels import NO_DATA, mark_needed

        rows, cols = box_for(self.matrix, self.second.source.shape[1:], ys, xs)
        box = np.array([rows.start, cols.start, *self.second.source.shape[1:]])
        needed = np.zeros((len(to_range(rows)), len(to_range(cols))), bool)
        if len(bands) or needed.size > 2 * len(ys):
            mark_needed(ys, xs, self.matrix, self._taps, box, needed)
        else:
            needed[...] = True  # one band of the box costs less than marking it
        read = bands if len(bands) else self.second.probes[:1]
        table, (gain, offset) = self.second.pixels(read, needed, *box[:2]), self.level
        if gain != 1:
            table *= np.float32(gain)
        if offset:
            table += np.float32(offset)
        index, numbers = np.full(needed.shape, NO_DATA, np.int32), np.arange(len(table))
        if np.isnan(band := table[:, len(read) // 2]).any():
            down, across = np.nonzero(needed)
            numbers[self.second.lacks_data(down + rows.start, across + cols.start, band)] = NO_DATA
        index[needed] = numbers
        return Patch(bands, box, index, table)

    def _lacking(self, ys: Indices, xs: Indices, band: Floats, patch: Patch) -> Flags:
        from napari_hsi.spectra.fusion.kernels import lack_data

        theirs = lack_data(ys, xs, self.matrix, patch.box, patch.index)
        return theirs | self.first.lacks_data(ys, xs, band)

    def _assemble(
        self, result: Floats, bands: Indices, ys: Indices, xs: Indices, seen: Floats, patch: Patch
    ) -> None:
        """Fill (pixel, band) rows from what was ``seen`` of the first camera, and a patch."""
        from napari_hsi.spectra.fusion.kernels import interpolate

        (own, ours), (other, theirs) = self.split(bands)
        lacking = self._lacking(ys, xs, seen[:, seen.shape[1] // 2], patch)
        if len(own):
            result[:, ours] = seen
        given = ys, xs, lacking, self.matrix, self._taps, patch.box, patch.index, patch.table
        if isinstance(theirs, slice):
            interpolate(*given, result, theirs.start)
        elif len(other):
            values = np.empty((len(ys), len(other)), np.float32)
            interpolate(*given, values, 0)
            result[:, theirs] = values
        result[lacking] = np.nan


def box_for(
    matrix: Floats, shape: tuple[int, ...], ys: Indices, xs: Indices
) -> tuple[slice, slice]:
    """Return the rows and columns of the second camera that hold all these pixels need."""
    corners = list(product(*((own.min() - 0.5, own.max() + 0.5) for own in (ys, xs)), [1]))
    there, size = np.array(corners) @ matrix[:2].T, np.array(shape)
    starts = np.clip(np.floor(there.min(axis=0)), 0, size - 1).astype(int).tolist()
    stops = np.clip(np.floor(there.max(axis=0)) + 2, 1, size).astype(int).tolist()
    return slice(starts[0], stops[0]), slice(starts[1], stops[1])


def window_pixels(rows: slice, cols: slice) -> tuple[Indices, Indices]:
    """Return the row and the column of each pixel of a window, row by row."""
    ys, xs = (np.arange(span.start, span.stop, span.step) for span in map(to_range, (rows, cols)))
    return ys.repeat(len(xs)), np.tile(xs, len(ys))
