"""An image of whole numbers as runs of equal pixels, so that memory follows what is marked."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.lazy import default_chunks, lazy_array, source_of
from napari_hsi.core.source import Source
from napari_hsi.core.typing import Array, Flags, Floats, Indices

STRIP_PIXELS = 2**20


@dataclass(frozen=True, eq=False)
class Runs:
    """Stretches of a row that share a value, sorted by row and then by start. They may overlap."""

    y: Indices
    start: Indices
    stop: Indices
    value: Indices

    @classmethod
    def of(cls, image: Any, origin: tuple[int, int] = (0, 0)) -> "Runs":
        """Encode the non-zero pixels of a (y, x) array, which may be lazy, strip by strip."""
        height, width = image.shape
        if getattr(image, "chunks", None):
            if isinstance(source := source_of(image), _Painted):
                return source.runs.moved(*origin)
            edges = [0, *accumulate(image.chunks[0])]
        else:
            edges = [*range(0, height, max(STRIP_PIXELS // max(width, 1), 1)), height]
        return cls.joined(
            _encode(np.asarray(image[top:bottom]), origin[0] + top, origin[1])
            for top, bottom in pairwise(edges)
        )

    @classmethod
    def filling(cls, shape: tuple[int, ...]) -> "Runs":
        """Return an image of ones."""
        ones = np.ones(shape[0], int)
        return cls(np.arange(shape[0]), ones - 1, ones * shape[1], ones)

    @classmethod
    def joined(cls, parts: Iterable["Runs"]) -> "Runs":
        """Return all the runs of the parts, in order."""
        arrays = [(part.y, part.start, part.stop, part.value) for part in parts]
        if not arrays:
            return cls(*np.zeros((4, 0), int))
        runs = cls(*map(np.concatenate, zip(*arrays, strict=True)))
        keys = _keys(runs.y, runs.start)
        return runs if (np.diff(keys) >= 0).all() else runs[np.argsort(keys, kind="stable")]

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: Any) -> "Runs":
        return Runs(self.y[which], self.start[which], self.stop[which], self.value[which])

    @cached_property
    def length(self) -> Indices:
        """The pixels of each run."""
        return self.stop - self.start

    @cached_property
    def overlaps(self) -> bool:
        """Whether any pixel lies in two runs."""
        return bool(((self.y[1:] == self.y[:-1]) & (self.start[1:] < self.stop[:-1])).any())

    def with_values(self, values: Indices) -> "Runs":
        """Return the same runs with other values."""
        return replace(self, value=values)

    def areas(self, count: int = 0) -> Indices:
        """Return the pixels of each value from 0 on, for at least ``count`` values."""
        return np.bincount(self.value, self.length, count).astype(int)

    def means(self, of_runs: Array, count: int = 0) -> Floats:
        """Average a number for each run over the pixels of each value; NaN where it has none."""
        areas = self.areas(count)
        return np.bincount(self.value, of_runs * self.length, count) / np.where(
            areas, areas, np.nan
        )

    def centres(self, count: int = 0) -> tuple[Floats, Floats]:
        """Return the mean row and column of each value."""
        return self.means(self.y, count), self.means((self.start + self.stop - 1) / 2, count)

    def pixels(self) -> tuple[Indices, Indices, Indices]:
        """Return the row, column and value of every pixel, run by run."""
        return self.y.repeat(self.length), ranges(self.start, self.length), self._spread_values()

    def pixels_at(self, positions: Indices) -> tuple[Indices, Indices, Indices]:
        """Return the rows and columns of some of ``pixels()``, and the run of each."""
        ends = np.cumsum(self.length)
        run = np.searchsorted(ends, positions, "right")
        return self.y[run], self.stop[run] - (ends[run] - positions), run

    def flat(self, width: int) -> tuple[Indices, Indices]:
        """Return the index of every pixel in a flat image of this width, and its value."""
        return ranges(self.y * width + self.start, self.length), self._spread_values()

    def where(self, kept: Flags) -> "Runs":
        """Return the runs of those of ``pixels()`` that are ``kept``."""
        ends = np.cumsum(self.length)
        first, last = kept.copy(), kept.copy()
        first[1:] &= ~kept[:-1]
        last[:-1] &= ~kept[1:]
        first[ends - self.length], last[ends - 1] = kept[ends - self.length], kept[ends - 1]
        starts = np.flatnonzero(first)
        y, x, run = self.pixels_at(starts)
        return Runs.joined([Runs(y, x, x + np.flatnonzero(last) + 1 - starts, self.value[run])])

    def window(self, rows: slice, cols: slice) -> "Runs":
        """Return what lies in a window, counted from its corner."""
        part = self[slice(*np.searchsorted(self.y, [rows.start, rows.stop]))]
        start, stop = (
            at.clip(cols.start, cols.stop) - cols.start for at in (part.start, part.stop)
        )
        return Runs(part.y - rows.start, start, stop, part.value)[stop > start]

    def touch(self, rows: slice, cols: slice) -> bool:
        """Say whether any pixel lies in a window."""
        return len(self.window(rows, cols)) > 0

    def moved(self, down: int, across: int) -> "Runs":
        """Return the runs in another place."""
        return Runs(self.y + down, self.start + across, self.stop + across, self.value)

    def strips(self) -> Iterator["Runs"]:
        """Yield the runs in parts of about a million pixels."""
        cuts = np.flatnonzero(np.diff(np.cumsum(self.length) // STRIP_PIXELS)) + 1
        for first, last in pairwise([0, *cuts, len(self)]):
            yield self[first:last]

    def paint(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Return the image, 0 where there is no run. Where runs overlap, the highest value wins."""
        image = np.zeros(shape, dtype)
        for part in self.strips():
            indices, values = part.flat(shape[1])
            if self.overlaps:
                np.maximum.at(image.reshape(-1), indices, values.astype(dtype))
            else:
                image.reshape(-1)[indices] = values
        return image

    def lazy_image(self, shape: tuple[int, int], dtype: Any) -> Any:
        """Return the image as a dask array, from which ``of`` gets these runs back at no cost."""
        return lazy_array(_Painted(self, shape, dtype), default_chunks((1, *shape)), flat=True)

    def flattened(self) -> "Runs":
        """Return runs that do not overlap, from runs in any order. The highest value wins."""
        starts, stops = _keys(self.y, self.start), _keys(self.y, self.stop)
        cuts = np.sort(np.append(starts, stops))
        cuts = cuts[np.diff(cuts, prepend=-1) > 0]
        first = np.searchsorted(cuts, starts)
        count, values = np.searchsorted(cuts, stops) - first, np.zeros(len(cuts), int)
        np.maximum.at(values, ranges(first, count), self.value.repeat(count))
        changes = np.flatnonzero(np.diff(values, prepend=0))
        (y, x), values = np.divmod(cuts[changes], 2**32), values[changes]
        return Runs(y[:-1], x[:-1], x[1:], values[:-1])[values[:-1] > 0]

    def at(self, ys: Indices, xs: Indices) -> Indices:
        """Return the value at these pixels, or 0. The runs must not overlap."""
        if not len(self):
            return np.zeros(np.shape(ys), int)
        run = np.searchsorted(_keys(self.y, self.start), _keys(ys, xs), "right") - 1
        inside = (self.y[run] == ys) & (self.start[run] <= xs) & (xs < self.stop[run])
        return np.where(inside, self.value[run], 0)

    def overlap(self, other: "Runs") -> tuple["Runs", Indices]:
        """Return the parts that lie in other runs, which must not overlap, and their values."""
        first = np.searchsorted(_keys(other.y, other.stop), _keys(self.y, self.start), "right")
        count = np.searchsorted(_keys(other.y, other.start), _keys(self.y, self.stop)) - first
        own, theirs = self[np.arange(len(self)).repeat(count)], other[ranges(first, count)]
        start, stop = np.maximum(own.start, theirs.start), np.minimum(own.stop, theirs.stop)
        order = np.argsort(_keys(own.y, start), kind="stable")
        return Runs(own.y, start, stop, own.value)[order], theirs.value[order]

    def connected(self) -> "Runs":
        """Number the pieces of one value from 1, by their first pixels. Corners join pixels.

        The runs must not overlap.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        starts, stops = _keys(self.y, self.start), _keys(self.y, self.stop)
        first = np.searchsorted(stops, _keys(self.y + 1, self.start))
        count = np.searchsorted(starts, _keys(self.y + 1, self.stop), "right") - first
        end_to_end = np.flatnonzero(stops[:-1] == starts[1:])
        one = np.append(np.arange(len(self)).repeat(count), end_to_end)
        other = np.append(ranges(first, count), end_to_end + 1)
        alike = self.value[one] == self.value[other]
        links = coo_array((alike[alike], (one[alike], other[alike])), (len(self), len(self)))
        return self.with_values(connected_components(links, directed=False)[1] + 1)

    def _spread_values(self) -> Indices:
        return self.value.repeat(self.length)


class _Painted(Source):
    def __init__(self, runs: Runs, shape: tuple[int, int], dtype: Any) -> None:
        self.runs, self.shape, self.dtype = runs, (1, *shape), np.dtype(dtype)

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        shape = rows.stop - rows.start, cols.stop - cols.start
        return self.runs.window(rows, cols).paint(shape, self.dtype)[
            None, :: rows.step, :: cols.step
        ]


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """Return ``arange(start, start + length)`` for each, end to end."""
    steps = (starts - (np.cumsum(lengths) - lengths)).repeat(lengths)
    steps += np.arange(len(steps))
    return steps


def _keys(ys: Indices, xs: Indices) -> Indices:
    return (np.asarray(ys, np.int64) << 32) + xs


def _encode(strip: Array, top: int, left: int) -> Runs:
    if strip.dtype.kind == "f":
        strip = np.nan_to_num(strip)
    height, width = strip.shape
    changes = np.ones((height, width + 1), bool)
    np.not_equal(strip[:, 1:], strip[:, :-1], out=changes[:, 1:-1])
    y, x = np.divmod(np.flatnonzero(changes), width + 1)
    runs = np.flatnonzero(x < width)
    runs = runs[strip[y[runs], x[runs]] != 0]
    values = strip[y[runs], x[runs]]
    if values.dtype.kind not in "biuf" or (values.dtype.kind == "f" and (values % 1).any()):
        odd = values[values % 1 != 0] if values.dtype.kind == "f" else values
        raise DataError(
            "Labels and objects are marked by whole numbers, with 0 for none, "
            f"not by {odd[0] if len(odd) else values.dtype!s:.20}."
        )
    return Runs(y[runs] + top, x[runs] + left, x[runs + 1] + left, values.astype(np.int64))
