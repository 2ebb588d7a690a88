"""Finding the matrix that lays a second camera's picture on the first's, or refusing the pair."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.typing import Floats
from napari_hsi.spectra.fusion.agreement import Agreement, on_one_grid, remaining_error
from napari_hsi.spectra.fusion.join import Join
from napari_hsi.spectra.fusion.pictures import Picture
from napari_hsi.spectra.fusion.refining import FINEST, Fit, refined
from napari_hsi.spectra.fusion.search import distance, guesses

LEVELS = ((40**2, 8, 8), (90**2, 6, 3), (200**2, 5, 2), (FINEST, 3, 2))
"""The pixels of each level, its most steps, and how many fits go on from it."""
NEAR, FAR = 1.3, 2.2
"""How many times larger or smaller than expected a field of view is sought, at first and last."""
RIVAL = 0.9
"""Another alignment that scores this share of the best makes the answer a guess."""
SMALLEST_SIDE = 16
POINTS = "Or give three or more matching points (points= or --points)."


@dataclass(frozen=True, eq=False)
class Registration:
    """The pictures of two cubes, and all that is measured on them."""

    first: xr.DataArray
    second: xr.DataArray
    one: Picture
    other: Picture
    overlapping: bool
    """Whether the first channel of both is of the same wavelengths."""

    @classmethod
    def of(cls, first: xr.DataArray, second: xr.DataArray, join: Join) -> "Registration":
        """Read a few bands of each cube."""
        overlap = join.overlap()
        one, other = (
            Picture.of(cube, _channels(axis, shared, join.at))
            for cube, axis, shared in zip(
                (first, second), join.axes, overlap or (None, None), strict=True
            )
        )
        overlapping = overlap is not None and one.values[0].any() and other.values[0].any()
        return cls(first, second, one, other, bool(overlapping))

    @property
    def names(self) -> str:
        """Both cubes, for a message."""
        ours, theirs = name_of(self.first, "the first cube"), name_of(self.second, "the second")
        return f"{ours} and {'its partner' if ours == theirs else theirs}"

    @property
    def has_room(self) -> bool:
        """Whether both have enough pixels to be compared."""
        return min(*self.one.shape, *self.other.shape) >= SMALLEST_SIDE

    def find(self) -> Floats:
        """Return the matrix, trying the likely sizes of the second field of view first."""
        if not self.has_room:
            raise DataError(
                f"Aligning {self.names} takes at least {SMALLEST_SIDE} rows and columns of each. "
                f"Reuse the alignment of a larger scene (alignment= or --alignment). {POINTS}"
            )
        nearest = Agreement()
        for starts in self._starts():
            best, *rivals = self._best_fits(starts)
            if not best.score:
                continue
            if (agreement := self.agreement(best.matrix)).confirms:
                if any(self._rivals(fit, best) for fit in rivals):
                    raise DataError(
                        f"The scenes of {self.names} match in more than one way, as symmetric or "
                        f"repeating ones do. Reuse the alignment of another scene. {POINTS}"
                    )
                return self._polished(best.matrix)
            nearest = max(nearest, agreement, key=lambda found: found.alike - found.different)
        if nearest.alike and nearest.refutes:
            total = nearest.alike + nearest.different
            cause = f"at best, {nearest.different} of {total} patches with detail differ"
        else:
            cause = "no detail was found that both show"
        raise DataError(
            f"The scenes of {self.names} do not match: {cause}. Check that they belong together. "
            + POINTS
        )

    def improve(self, matrix: Floats) -> Floats | None:
        """Return a better matrix near a rough one, if the pictures confirm one."""
        best = self._best_fits([matrix])[0]
        if not best.score or not self.agreement(best.matrix).confirms:
            return None
        return self._polished(best.matrix)

    def agreement(self, matrix: Floats) -> Agreement:
        """Say whether the scenes match under a matrix."""
        return Agreement.of(self.one, self.other, matrix, self.overlapping)

    def error(self, matrix: Floats) -> float | None:
        """Return how far apart the pictures still are, in pixels of the coarser camera."""
        return remaining_error(*self._most_alike(matrix), matrix)

    def overlap_values(self, matrix: Floats) -> Floats | None:
        """Return each camera's means of the same wavelengths, in the same patches of the scene."""
        if not self.overlapping or self.one.units is None or self.other.units is None:
            return None
        # In large patches, neither noise nor the sharpness of a lens changes the contrast.
        both = on_one_grid(self.one.first_channel(), self.other.first_channel(), matrix, FINEST)
        shape = np.maximum(np.array(both[0].shape) / 8, 8)
        ours, theirs = (picture.resized(shape) for picture in both)
        units = np.array([[self.one.units[0]], [self.other.units[0]]])
        return units * [ours.values[0][ours.known], theirs.values[0][ours.known]]

    def _starts(self) -> Iterator[list[Floats]]:
        pixels = np.array(self.second.shape[1:]) / self.first.shape[1:]
        likely = [np.ones(2), pixels / pixels[1], pixels]  # one view; one width; one pixel size
        sizes = pixel_size_mm(self.first), pixel_size_mm(self.second)
        if sizes[0] and sizes[1]:
            likely.insert(0, pixels * sizes[1] / sizes[0])
        tried: list[Floats] = []
        for fields in likely:
            is_new = all(np.abs(np.log(fields / old)).max() > 0.1 for old in tried)
            if is_new and np.abs(np.log(fields)).max() < np.log(5):
                tried.append(fields)
                yield guesses(self.one, self.other, fields, NEAR, 3)
        yield guesses(self.one, self.other, np.ones(2), FAR, 6)
        yield guesses(self.one, self.other.transposed(), np.ones(2), NEAR, 3)

    def _best_fits(self, starts: list[Floats]) -> list[Fit]:
        """Refine from coarse to fine, dropping the poor fits and those that meet a better one."""
        fits, small = [Fit(matrix) for matrix in starts], self.one.resized((40, 40))
        for pixels, steps, kept in LEVELS:
            found = [refined(self.one, self.other, fit.matrix, pixels, steps) for fit in fits]
            fits = []
            for fit in sorted(found, key=lambda fit: -fit.score):
                is_new = all(distance(small, fit.matrix, better.matrix) > 1 for better in fits)
                if not fits or (is_new and fit.score > 0.5 * fits[0].score):
                    fits.append(fit)
            del fits[kept:]
        return fits

    def _rivals(self, fit: Fit, best: Fit) -> bool:
        return fit.score > RIVAL * best.score and self.agreement(fit.matrix).confirms

    def _polished(self, matrix: Floats) -> Floats:
        """Cut both to what they share, or their edges would take out the shading unevenly."""
        one, other = self._most_alike(matrix)
        fine = len(one.values) > 1  # unless the very same wavelengths are compared
        for _ in range(2):
            shared = on_one_grid(one, other, matrix, FINEST)
            matrix = matrix @ refined(shared[0], shared[1], np.eye(3), FINEST, 2, fine=fine).matrix
        return matrix

    def _most_alike(self, matrix: Floats) -> tuple[Picture, Picture]:
        """Lenses bend each wavelength a little differently, so a clear overlap is used alone."""
        if self.overlapping:
            one, other = self.one.first_channel(), self.other.first_channel()
            if refined(one, other, matrix, FINEST, 1).information > 0.7:
                return one, other
        return self.one, self.other


def _channels(axis: Axis, shared: Floats | None, join_at: float) -> Floats:
    """Return (channel, band) weights: the overlap or what is nearest it, and each third."""
    good, weights = axis.good_bands, np.zeros((4, len(axis)))
    if shared is None:
        order = np.argsort(np.abs(axis.positions[good] - join_at))
        nearest = good[order[: min(3, len(good) // 4 + 1)]]
        weights[0, nearest] = 1 / len(nearest)
    else:
        weights[0] = shared
    for channel, part in zip(weights[1:], np.array_split(good, 3), strict=True):
        middle = part[len(part) // 2 :][:2]
        channel[middle] = 1 / max(len(middle), 1)
    return weights[weights.any(axis=1)]
