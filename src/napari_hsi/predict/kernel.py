"""Kernel models: SVMs, support vector regression and kernel ridge."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict import votes
from napari_hsi.predict.dense import DensePredictor, centred, checked, tiles, workspace

KERNELS = ("rbf", "poly", "sigmoid")
TILE_ROWS = 1008
BLOCK_VECTORS = 768
MOST_MIXED_PAIRS = 15
LOWEST_EXPONENT = -60.0
"""Smaller kernel values count for nothing, and would turn into slow subnormal numbers."""


@dataclass(frozen=True)
class Kernel:
    """A kernel function with scikit-learn's parameters, as one matrix product and one pass."""

    name: str
    gamma: float
    degree: int = 3
    coef0: float = 0.0

    def left(self, vectors: Floats, centre: Floats) -> Floats:
        """Return the float64 (vector, feature + 2) left side of the product."""
        vectors, centre = vectors.astype(np.float64), centre.astype(np.float64)
        if self.name == "rbf":
            vectors -= centre
            squares = np.einsum("ij,ij->i", vectors, vectors)
            return -self.gamma * np.column_stack([-2 * vectors, squares, np.ones(len(vectors))])
        constant = self.gamma * (vectors @ centre) + self.coef0
        return np.column_stack([self.gamma * vectors, constant, np.zeros(len(vectors))])

    def right(self, rows: Floats, centre: Floats) -> Floats:
        """Return the (feature + 2, sample) right side of the product, in the workspace."""
        values = centred(rows, centre, spare=2)
        if self.name == "rbf":
            np.einsum("ij,ij->j", values[:-2], values[:-2], out=values[-1])
        return values

    def values(self, left: Floats, right: Floats, out: Floats) -> Floats:
        """Fill ``out`` with the (vector, sample) kernel values."""
        np.matmul(left, right, out=out)
        if self.name == "sigmoid":
            return np.tanh(out, out=out)
        if self.name == "poly":
            base = workspace("base", (len(left), right.shape[1]), out.dtype)
            base[:] = out
            for _ in range(self.degree - 1):
                out *= base
            return out
        # No distance exceeds the sum of the two lengths, which mostly spares the clipping.
        longest = np.sqrt(-left[:, -2].min()) + np.sqrt(self.gamma * right[-1].max())
        if longest**2 > -LOWEST_EXPONENT:
            out.clip(LOWEST_EXPONENT, 0, out=out)
        return np.exp(out, out=out)


class KernelPredictor(DensePredictor):
    """``coefficients @ kernel(vectors, rows) + bias``, worked in the coefficients' precision.

    ``counts`` gives the vectors of each class of an SVM, whose coefficients are in libsvm's
    layout: a vector has one for each other class. Other models have a single count,
    and are ``pairwise`` if their outputs are those of an SVM's pairs of classes.
    """

    family: ClassVar[str] = "kernel"

    def __init__(
        self,
        kernel: Kernel,
        vectors: Floats,
        coefficients: Floats,
        bias: Floats,
        counts: Indices,
        *,
        pairwise: bool = False,
    ) -> None:
        precision: type[np.floating] = np.float64 if coefficients.itemsize > 4 else np.float32
        self.kernel, self.counts = kernel, counts.astype(np.int64)
        self.vectors = np.ascontiguousarray(vectors, np.float32)
        self.coefficients = np.ascontiguousarray(coefficients, precision)
        self.bias = bias.astype(precision)
        self.pairwise = pairwise or len(counts) > 1
        self._centre = self.vectors.mean(axis=0, dtype=np.float64).astype(precision)
        order, self._weights, self._edges = _summing_plan(self.coefficients, self.counts)
        self._left = kernel.left(self.vectors[order], self._centre).astype(precision)

    @property
    def n_features(self) -> int:
        return self.vectors.shape[1]

    @property
    def width(self) -> int:
        return len(self.bias)

    def outputs(self, rows: Floats) -> Floats:
        result = np.empty((self.width, len(rows)), self.bias.dtype)
        for tile in tiles(len(rows), TILE_ROWS):
            sums = self._sums_by_run(self.kernel.right(rows[tile], self._centre))
            result[:, tile] = votes.by_pair(sums) if len(sums) > 1 else sums[0]
        result += self.bias[:, None]
        return result

    def _sums_by_run(self, right: Floats) -> Floats:
        """Return (run, coefficient, sample) sums, each over one run of vectors."""
        n_rows, precision = right.shape[1], right.dtype
        sums = np.zeros((len(self._edges) - 1, len(self._weights), n_rows), precision)
        for block in tiles(len(self.vectors), BLOCK_VECTORS):
            values = workspace("kernel", (block.stop - block.start, n_rows), precision)
            self.kernel.values(self._left[block], right, values)
            for total, (start, stop) in zip(sums, pairwise(self._edges), strict=True):
                start, stop = max(start, block.start), min(stop, block.stop)
                if start < stop:
                    own = values[start - block.start : stop - block.start]
                    total += self._weights[:, start:stop] @ own
        return sums

    def arrays(self) -> dict[str, Array]:
        return {
            "kernel": np.array([KERNELS.index(self.kernel.name), self.kernel.degree]),
            "constants": np.array([self.kernel.gamma, self.kernel.coef0], np.float64),
            "vectors": self.vectors,
            "coefficients": self.coefficients,
            "bias": self.bias,
            "counts": self.counts,
            **({"pairwise": np.array([True])} if self.pairwise and len(self.counts) == 1 else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        code, degree = checked(arrays, "kernel", 2, kind="i").tolist()
        gamma, coef0 = checked(arrays, "constants", 2).tolist()
        if not (0 <= code < len(KERNELS) and 1 <= degree <= 100 and gamma > 0):
            raise ValueError(f"there is no kernel {code} of degree {degree} and gamma {gamma}")
        vectors = checked(arrays, "vectors", None, None)
        counts = checked(arrays, "counts", None, kind="i")
        if counts.min() < 0 or sum(counts.tolist()) != len(vectors):
            raise ValueError(f"the counts do not add up to the {len(vectors)} vectors")
        rivals = len(counts) - 1
        coefficients = checked(arrays, "coefficients", rivals or None, len(vectors))
        bias = checked(arrays, "bias", rivals * len(counts) // 2 or len(coefficients))
        pairwise = "pairwise" in arrays and bool(checked(arrays, "pairwise", 1, kind="b")[0])
        if pairwise:
            votes.count_classes(len(bias))
        kernel = Kernel(KERNELS[code], gamma, degree, coef0)
        return cls(kernel, vectors, coefficients, bias, counts, pairwise=pairwise)


def _summing_plan(coefficients: Floats, counts: Indices) -> tuple[Indices, Floats, list[int]]:
    """Return an order for the vectors, their coefficients, and the edges of the runs to be summed.

    With many classes each is a run, which skips the pairs that it has no part in. With few, the
    classes are interleaved in one run, so that terms of opposite sign cancel before rounding grows.
    """
    n_classes, n_vectors = len(counts), coefficients.shape[1]
    if not 1 <= n_classes * (n_classes - 1) // 2 <= MOST_MIXED_PAIRS:
        return np.arange(n_vectors), coefficients, [0, *counts.cumsum().tolist()]
    owned = np.repeat(np.eye(n_classes, dtype=bool), counts, axis=1)
    order = np.concatenate([np.linspace(0, 1, count) for count in counts]).argsort(kind="stable")
    return order, votes.by_pair(coefficients * owned[:, None])[:, order], [0, n_vectors]
