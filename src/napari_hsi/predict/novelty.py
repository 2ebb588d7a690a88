"""How unlike the training material a spectrum is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from napari_hsi.core.typing import Array, Floats
from napari_hsi.predict.dense import LARGEST_SCORE, centred, checked, tiles, workspace

TILE_ROWS = 512


@dataclass(frozen=True, eq=False)
class Novelty:
    """The Mahalanobis distance to the nearest class, divided by that class's limit.

    The spread within classes is known along a few axes. All that lies outside them has one
    variance, which keeps the model small and sound with more features than samples.
    """

    centre: Floats
    axes: Floats
    """Orthonormal (feature, axis) columns that span the main variation and the class means."""
    deviations: Floats
    """Along each axis, and last for what lies outside them."""
    means: Floats
    """(class, axis), in those deviations."""
    limits: Floats

    @property
    def n_features(self) -> int:
        """How many values a row holds."""
        return len(self.centre)

    def __call__(self, rows: Floats) -> Floats:
        """Return the unfamiliarity of finite (sample, feature) rows; above 1 is unfamiliar."""
        result = np.empty(len(rows), np.float32)
        with np.errstate(all="ignore"):
            for tile in tiles(len(rows), TILE_ROWS):
                result[tile] = (self.distances(rows[tile]) / self.limits[:, None]).min(axis=0)
        return np.fmin(result, LARGEST_SCORE)

    def distances(self, rows: Floats) -> Floats:
        """Return the (class, sample) distances."""
        values = centred(rows, self.centre)
        along = self.axes.T @ values
        # What is left is often a millionth of the whole, too little for a difference of squares.
        if values.flags.c_contiguous:
            values -= np.matmul(self.axes, along, out=workspace("kept", values.shape))
        else:
            values -= np.matmul(along.T, self.axes.T, out=workspace("kept", rows.shape)).T
        deviations, means = self.deviations.astype(np.float64), self.means.astype(np.float64)
        points = along / deviations[:-1, None]
        squares = np.einsum("ij,ij->i", means, means)[:, None] - 2 * means @ points
        squares += np.einsum("ij,ij->j", points, points)
        squares += np.einsum("ij,ij->j", values, values) / deviations[-1] ** 2
        return np.sqrt(np.maximum(squares, 0))

    def class_means(self) -> Floats:
        """Return the mean (class, feature) rows."""
        return self.centre + (self.means * self.deviations[:-1]) @ self.axes.T

    def arrays(self) -> dict[str, Array]:
        """Return the arrays to save."""
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Novelty":
        """Rebuild from untrusted arrays, raising ``ValueError`` or ``KeyError`` for bad ones."""
        centre, limits = checked(arrays, "centre", None), checked(arrays, "limits", None)
        axes = checked(arrays, "axes", len(centre), None)
        deviations = checked(arrays, "deviations", axes.shape[1] + 1)
        means = checked(arrays, "means", len(limits), axes.shape[1])
        novelty = cls(*(a.astype(np.float32) for a in (centre, axes, deviations, means, limits)))
        if min(novelty.deviations.min(), novelty.limits.min()) <= 0:
            raise ValueError("the limits of unfamiliar material are not all above 0")
        return novelty
