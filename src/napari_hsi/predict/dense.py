"""What the linear, kernel and network predictors share: tiles, centring, folding and checks."""

import math
import threading
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict import votes
from napari_hsi.predict.predictor import Predictor

LARGEST_SCORE = 1e30
"""Where scores that overflow are put, so that their differences are still finite."""

_thread = threading.local()


class DensePredictor(Predictor):
    """A predictor made of matrix products, which works through its rows in cache-sized tiles."""

    pairwise: bool = False
    """Whether the outputs are margins between pairs of classes, which then vote."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of outputs before any vote."""

    @abstractmethod
    def outputs(self, rows: Floats) -> Floats:
        """Return a new (output, sample) array: in that order NumPy's loops are long ones."""

    @property
    def n_outputs(self) -> int:
        return votes.count_classes(self.width) if self.pairwise else self.width

    def scores(self, rows: Floats) -> Floats:
        outputs = self._finite_outputs(rows)
        return (votes.scores(outputs) if self.pairwise else outputs).T

    def decide(self, rows: Floats) -> Indices:
        outputs = self._finite_outputs(rows)
        return first_largest(votes.tally(outputs) if self.pairwise else outputs)

    def _finite_outputs(self, rows: Floats) -> Floats:
        with np.errstate(all="ignore"):
            outputs = self.outputs(rows).astype(np.float32, copy=False)
        if not -LARGEST_SCORE <= outputs.min(initial=0) <= outputs.max(initial=0) <= LARGEST_SCORE:
            return np.nan_to_num(outputs).clip(-LARGEST_SCORE, LARGEST_SCORE)
        return outputs


def first_largest(outputs: Floats) -> Indices:
    """Return ``outputs.argmax(axis=0)``, several times sooner when the rows are few and long."""
    count = len(outputs)
    countdown = np.arange(count, 0, -1, dtype=np.min_scalar_type(count))[:, None]
    return count - ((outputs == outputs.max(axis=0)) * countdown).max(axis=0).astype(np.intp)


def tiles(count: int, most: int) -> Iterator[slice]:
    """Yield nearly equal runs of about ``most`` rows or fewer, in whole vector registers."""
    if count:
        step = 16 * math.ceil(count / math.ceil(count / most) / 16)
        for start in range(0, count, step):
            yield slice(start, min(start + step, count))


def workspace(slot: str, shape: tuple[int, int], dtype: Any = np.float32) -> Array:
    """Return this thread's array of that name, uninitialised. Fresh pages cost more than sums."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    memory = getattr(_thread, slot, None)
    if memory is None or len(memory) < size:
        memory = np.empty(size + 64, np.uint8)
        memory = memory[-memory.ctypes.data % 64 :]
        setattr(_thread, slot, memory)
    return np.ndarray(shape, dtype, memory)


def centred(rows: Floats, centre: Floats, *, spare: int = 0) -> Floats:
    """Return ``rows - centre`` as (feature, sample) in the workspace, above ``spare`` rows of 1.

    Centring first keeps large offsets from cancelling in float32. The result has the centre's
    type and the rows' memory order, since BLAS transposes faster than NumPy.
    """
    count, width = rows.shape
    if abs(rows.strides[0]) < abs(rows.strides[1]):
        result = workspace("centred", (width + spare, count), centre.dtype)
    else:
        result = workspace("centred", (count, width + spare), centre.dtype).T
    np.subtract(rows, centre, out=result[:width].T)
    result[width:] = 1
    return result


def fold(
    centre: Floats, weights: Floats, bias: Floats, matrix: Floats, offset: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the centre, weights and bias of a layer that has taken in ``x @ matrix + offset``."""
    matrix, target = matrix.astype(np.float64), centre.astype(np.float64) - offset
    # The new centre is a row that the product takes near to the old one; the bias gets the rest.
    lengths = np.linalg.norm(matrix, axis=0)
    lengths[lengths == 0] = 1
    unit = matrix / lengths
    gram = unit @ unit.T + 1e-6 * np.eye(len(unit))
    moved = np.linalg.solve(gram, unit @ (target / lengths)).astype(np.float32)
    return moved, matrix @ weights, bias + (moved @ matrix - target) @ weights


def checked(arrays: Mapping[str, Array], name: str, *shape: int | None, kind: str = "f") -> Array:
    """Return a saved array if it is finite and of this kind and shape. None is any length but 0."""
    array = np.asarray(arrays[name])
    fits = array.ndim == len(shape) and all(
        length > 0 if wanted is None else length == wanted
        for length, wanted in zip(array.shape, shape, strict=True)
    )
    if not fits or array.dtype.kind != kind:
        raise ValueError(f"the array {name} cannot be {array.dtype} of shape {array.shape}")
    if kind == "f" and not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise ValueError(f"the array {name} holds values that are not finite")
    return array
