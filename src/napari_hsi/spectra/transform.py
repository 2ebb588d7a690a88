"""Steps bound to a spectral axis: functions of (pixel, band) rows that know what they need."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from napari_hsi.core.sampling import is_complete
from napari_hsi.core.source import TILE_BYTES, as_slice
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Array, Floats, Indices

BAND_BLOCK = 16
"""A banded matrix is applied this many outputs at a time, which skips most of its zeros."""
SMALL_PRODUCT, FEWEST_ROWS = 10**6, 400
"""Up to this many multiplications, OpenBLAS reads the rows where they lie, and packs no copy."""


class Transform(ABC):
    """A function from rows of spectra to rows of values, in the rows' own precision."""

    @abstractmethod
    def __call__(self, rows: Floats) -> Floats:
        """Transform (pixel, band) rows, leaving them unchanged."""

    @abstractmethod
    def restricted(self, outputs: Indices) -> tuple[Indices, "Transform"]:
        """Return the inputs that these outputs need, and the transform from those to them."""

    def fill(self, result: Floats, rows: Floats) -> None:
        """Write the transformed rows into ``result``."""
        result[...] = self(rows)


@dataclass(frozen=True, eq=False)
class Pick(Transform):
    """Some of the bands, unchanged."""

    bands: Indices

    def __call__(self, rows: Floats) -> Floats:
        return rows[:, as_slice(self.bands)]

    def restricted(self, outputs: Indices) -> tuple[Indices, Transform]:
        return self.bands[outputs], Chain(())


@dataclass(frozen=True, eq=False)
class Linear(Transform):
    """``rows @ matrix + offset``. A NaN reaches only the outputs that depend on it."""

    matrix: Floats
    offset: Floats | None = None

    def __call__(self, rows: Floats) -> Floats:
        result = _empty_like(rows, self.matrix.shape[1])
        self.fill(result, rows)
        return result

    def fill(self, result: Floats, rows: Floats) -> None:
        most = SMALL_PRODUCT // max((block[2].size for block in self._blocks), default=1)
        count = math.ceil(len(rows) / most) if most >= FEWEST_ROWS else 1
        with np.errstate(invalid="ignore", over="ignore"):
            for start, stop in pairwise(len(rows) * n // (count or 1) for n in range(count + 1)):
                self._multiply(result[start:stop], rows[start:stop])
        if self.offset is not None:
            result += self.offset.astype(result.dtype)

    def restricted(self, outputs: Indices) -> tuple[Indices, Transform]:
        matrix = self.matrix[:, outputs]
        inputs = np.flatnonzero(matrix.any(axis=1))
        inputs = inputs if len(inputs) else np.array([0])
        offset = np.zeros(len(outputs)) if self.offset is None else self.offset[outputs]
        return inputs, Linear(matrix[inputs], offset if offset.any() else None)

    def then(self, other: "Linear") -> "Linear":
        """Return the one transform that does this and then the other."""
        offset = other.offset
        if self.offset is not None:
            carried = _product_around_gaps(self.offset[None], other.matrix)[0]
            offset = carried if offset is None else carried + offset
        return Linear(self.matrix @ other.matrix, offset)

    def _multiply(self, result: Floats, rows: Floats) -> None:
        # One pass in order fetches the rows much sooner than the blocks' scattered reads would.
        is_clean = len(self._blocks) > 1 and is_complete(rows).all()
        for inputs, outputs, weights, weights32 in self._blocks:
            part, out = rows[:, inputs], result[:, outputs]
            np.matmul(part, weights32 if rows.dtype == np.float32 else weights, out=out)
            # NaN times a zero weight is NaN, so one output shows every row that holds one.
            if not is_clean and not (clean := np.isfinite(out[:, 0])).all():
                out[~clean] = _product_around_gaps(part[~clean], weights)

    @cached_property
    def _blocks(self) -> list[tuple[slice, slice, Floats, Floats]]:
        n_inputs, n_outputs = self.matrix.shape
        dense = np.count_nonzero(self.matrix) > self.matrix.size / 2
        step, blocks = n_outputs if dense else BAND_BLOCK, []
        for start in range(0, n_outputs, step):
            outputs = slice(start, start + step)
            used = np.flatnonzero(self.matrix[:, outputs].any(axis=1))
            inputs = slice(used[0], used[-1] + 1) if len(used) else slice(0, min(1, n_inputs))
            weights = np.ascontiguousarray(self.matrix[inputs, outputs])
            blocks.append((inputs, outputs, weights, weights.astype(np.float32)))
        return blocks


@dataclass(frozen=True, eq=False)
class Elementwise(Transform):
    """A function of each value alone."""

    function: Callable[[Floats], Floats]

    def __call__(self, rows: Floats) -> Floats:
        return self.function(rows)

    def restricted(self, outputs: Indices) -> tuple[Indices, Transform]:
        return outputs, self


@dataclass(frozen=True, eq=False)
class Whole(Transform):
    """A function of the whole spectrum, that is, of all of ``bands``."""

    function: Callable[[Floats], Floats]
    bands: Indices

    def __call__(self, rows: Floats) -> Floats:
        return self.function(rows[:, as_slice(self.bands)])

    def restricted(self, outputs: Indices) -> tuple[Indices, Transform]:
        return self.bands, Chain((Whole(self.function, np.arange(len(self.bands))), Pick(outputs)))


@dataclass(frozen=True, eq=False)
class Expand(Transform):
    """Put each input at its index among ``size`` outputs; the others are NaN."""

    indices: Indices
    size: int

    def __call__(self, rows: Floats) -> Floats:
        if len(self.indices) == self.size and isinstance(as_slice(self.indices), slice):
            return rows
        result = _empty_like(rows, self.size)
        result[...] = np.nan
        result[:, self.indices] = rows[:, : len(self.indices)]
        return result

    def restricted(self, outputs: Indices) -> tuple[Indices, Transform]:
        origin = np.full(self.size, -1)
        origin[self.indices] = np.arange(len(self.indices))
        filled = origin[outputs] >= 0
        if filled.all():
            return origin[outputs], Chain(())
        inputs = origin[outputs][filled] if filled.any() else np.array([0])
        return inputs, Expand(np.flatnonzero(filled), len(outputs))


@dataclass(frozen=True, eq=False)
class Chain(Transform):
    """Transforms, one after another."""

    parts: Sequence[Transform]

    def __call__(self, rows: Floats) -> Floats:
        for part in self.parts:
            rows = part(rows)
        return rows

    def fill(self, result: Floats, rows: Floats) -> None:
        if self.parts:
            self.parts[-1].fill(result, Chain(self.parts[:-1])(rows))
        else:
            result[...] = rows

    def restricted(self, outputs: Indices) -> tuple[Indices, "Chain"]:
        """As for any transform; neighbouring linear parts are also merged into one matrix."""
        parts: list[Transform] = []
        for part in reversed(self.parts):
            outputs, needed = part.restricted(outputs)
            for piece in reversed(needed.parts if isinstance(needed, Chain) else [needed]):
                if isinstance(piece, Linear) and parts and isinstance(parts[0], Linear):
                    parts[0] = piece.then(parts[0])
                else:
                    parts.insert(0, piece)
        return outputs, Chain(tuple(parts))


def _empty_like(rows: Floats, columns: int) -> Floats:
    band_major = rows.shape[1] > 1 and abs(rows.strides[0]) < abs(rows.strides[1])
    return np.empty((len(rows), columns), rows.dtype, "F" if band_major else "C")


def _product_around_gaps(rows: Floats, weights: Floats) -> Floats:
    missing = ~np.isfinite(rows)
    product = np.where(missing, 0, rows) @ weights
    product[missing.astype(np.float32) @ (weights != 0).astype(np.float32) > 0] = np.nan
    return product


def transform_rows(
    transform: Callable[[Floats], Array],
    values: Array,
    inputs: Indices,
    rows: Indices | None = None,
) -> Array:
    """Transform some columns of some rows of a large array, tile by tile on all cores."""
    count, step = len(values if rows is None else rows), max(TILE_BYTES // (4 * len(inputs)), 1)
    columns = as_slice(inputs)
    dtype = np.result_type(values.dtype, np.float32)

    def tile(start: int) -> Floats:
        part = slice(start, start + step)
        return values[part if rows is None else rows[part]][:, columns].astype(dtype, copy=False)

    def store(start: int) -> None:
        if isinstance(transform, Transform):
            transform.fill(result[start : start + step], tile(start))
        else:
            result[start : start + step] = transform(tile(start))

    first = transform(tile(0))
    if count <= step and not np.may_share_memory(first, values):
        return first
    result = np.empty((count, *first.shape[1:]), first.dtype)
    result[:step] = first
    in_parallel(store, range(step, count, step))
    return result
