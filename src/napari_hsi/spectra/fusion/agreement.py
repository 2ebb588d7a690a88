"""Judging an alignment tile by tile: whether the scenes match, and how far off they still are.

One number for the whole picture would not do: the plate or the pot matches even where the sample
on it is another.
"""

import math
from dataclasses import dataclass

import numpy as np

from napari_hsi.core.typing import Array, Flags, Floats
from napari_hsi.spectra.fusion.pictures import Picture, at_one_scale, between
from napari_hsi.spectra.fusion.refining import FINEST, Likeness

JUDGED_PIXELS = 256**2
TILES = 100
SMALLEST_TILE = 6
ALIKE = 0.6
"""The correlation from which a tile shows the same in both pictures."""
FAINT = 0.1
"""Detail with less than this share of the strongest contrast does not count."""
FLAT = 0.005
"""Nor does detail with less than this share of the mean brightness."""
FEWEST_ALIKE = 4
MOST_UNLIKE, MOST_UNLIKE_IN_OVERLAP = 0.1, 0.15
"""The share of tiles in which both cameras may see detail, but not the same."""
MOST_ONE_SIDED, MOST_ONE_SIDED_IN_OVERLAP = 0.6, 0.2
"""The share in which only one may see any. Print or fat shows at some wavelengths only."""


@dataclass(frozen=True)
class Agreement:
    """What the tiles with detail say."""

    alike: int = 0
    different: int = 0
    refutes: bool = False
    """Whether too many differ for the two to be one scene."""

    @property
    def confirms(self) -> bool:
        """Whether the two are one scene. Pictures with no detail neither confirm nor refute."""
        return self.alike >= FEWEST_ALIKE and not self.refutes

    @classmethod
    def of(cls, one: Picture, other: Picture, matrix: Floats, overlapping: bool) -> "Agreement":
        """Compare two pictures, whose first channels may be of ``overlapping`` wavelengths."""
        pictures = on_one_grid(one, other, matrix, JUDGED_PIXELS)
        if pictures[0].known.sum() > 64**2:
            # Halving takes out the likeness of neighbours that interpolation gives to noise.
            pictures = [picture.resized(np.array(picture.shape) / 2) for picture in pictures]
        side, filled = _layout(pictures[0].known)
        if not filled.any():
            return cls(refutes=True)
        ours, theirs = (_tiles(p.values - p.smoothed(2.5), side)[:, filled] for p in pictures)
        alike, unlike, one_sided = _counts(ours, theirs)
        refutes = _exceeds(unlike, alike, MOST_UNLIKE) or _exceeds(one_sided, alike, MOST_ONE_SIDED)
        if overlapping:
            same, other_detail, lone = _counts(ours[:1], theirs[:1])
            refutes |= _exceeds(other_detail, same, MOST_UNLIKE_IN_OVERLAP)
            # The overlap alone may be mere noise in one camera, at the end of its range.
            refutes |= _exceeds(min(lone, one_sided), alike, MOST_ONE_SIDED_IN_OVERLAP)
        return cls(alike, unlike + one_sided, refutes)


def on_one_grid(one: Picture, other: Picture, matrix: Floats, pixels: int) -> list[Picture]:
    """Return both pictures on the first's grid, known only where both are."""
    fixed, moving = at_one_scale(one, other, matrix, pixels)
    moving = moving.warped(between(fixed, moving, matrix), fixed.shape)
    both = fixed.known & moving.known
    return [Picture(picture.values * both, both, fixed.to_cube) for picture in (fixed, moving)]


def remaining_error(one: Picture, other: Picture, matrix: Floats) -> float | None:
    """Return the root mean square of the tiles' own shifts, in pixels of the coarser camera."""
    error = None
    # A shift is measured well only up to about a pixel, so a larger one needs larger pixels.
    for pixels in (FINEST // 4**level for level in range(5)):
        fixed, moving = on_one_grid(one, other, matrix, pixels)
        if (likeness := Likeness.of(fixed.detail, moving.detail)) is None:
            break
        if (found := _tile_shifts(likeness)) is None:
            break
        shifts, weights = found
        in_coarse = np.diag(fixed.to_cube)[:2] * np.minimum(np.hypot(*matrix[:2, :2]), 1)
        error = math.sqrt(np.average(((shifts * in_coarse) ** 2).sum(axis=1), weights=weights))
        if np.average((shifts**2).sum(axis=1), weights=weights) < 0.5**2:
            break
    return error


def _tile_shifts(likeness: Likeness) -> tuple[Floats, Floats] | None:
    """Return the (tile, direction) shifts, and each tile's weight. None if there is no detail."""
    side, filled = _layout(likeness.inside)
    slopes = _tiles(likeness.slopes(), side)[:, :, filled]
    difference = _tiles(likeness.ours - likeness.theirs, side)[:, filled]
    normal = np.einsum("ictyx,jctyx->tij", slopes, slopes).astype(float)
    detail = np.trace(normal, axis1=1, axis2=2)
    if not detail.any():
        return None
    # Along a straight edge no shift can be seen, and none does harm.
    normal += (0.02 * detail + 1e-9 * detail.max())[:, None, None] * np.eye(2)
    pull = np.einsum("ictyx,ctyx->ti", slopes, difference)
    shifts = np.linalg.solve(normal, pull[..., None])[..., 0]
    return shifts, np.minimum(detail, 0.1 * detail.max())


def _counts(ours: Floats, theirs: Floats) -> tuple[int, int, int]:
    """Count the tiles that are alike, that differ, and that have detail in one picture only."""
    ours, theirs = ours.astype(float), theirs.astype(float)
    sizes = [np.sqrt((tiles**2).sum(axis=(-2, -1))) + 1e-30 for tiles in (ours, theirs)]
    correlations = np.einsum("atyx,btyx->abt", ours, theirs) / sizes[0][:, None] / sizes[1]
    alike = np.abs(correlations).max(axis=(0, 1)) > ALIKE
    here, there = _have_detail(ours), _have_detail(theirs)
    kinds = alike & (here | there), ~alike & here & there, ~alike & (here ^ there)
    return int(kinds[0].sum()), int(kinds[1].sum()), int(kinds[2].sum())


def _exceeds(count: int, alike: int, share: float) -> bool:
    return count > max(share * (count + alike), 1)


def _have_detail(tiles: Floats) -> Flags:
    """Mark the tiles in which some channel has contrast that neighbours share, unlike noise."""
    power = (tiles**2).mean(axis=(-2, -1))
    down = (tiles[..., 1:, :] * tiles[..., :-1, :]).mean(axis=(-2, -1))
    shared = (down + (tiles[..., 1:] * tiles[..., :-1]).mean(axis=(-2, -1))) / 2
    least = np.maximum(FAINT**2 * np.quantile(power, 0.98, axis=1, keepdims=True), 0.25 * power)
    return np.asarray((shared > np.maximum(least, FLAT**2)).any(axis=0))


def _layout(known: Flags) -> tuple[int, Flags]:
    """Return the side of the tiles, and which of them are mostly known."""
    side = max(round(math.sqrt(known.sum() / TILES)), SMALLEST_TILE)
    return side, _tiles(known, side).mean(axis=(-2, -1)) > 0.5


def _tiles(image: Array, side: int) -> Array:
    """Return (..., tile, y, x) squares. Those at the far edges are filled up with zeros."""
    *lead, height, width = image.shape
    padded = np.pad(image, [*[(0, 0)] * len(lead), (0, -height % side), (0, -width % side)])
    split = padded.reshape(*lead, -1, side, padded.shape[-1] // side, side)
    return split.swapaxes(-3, -2).reshape(*lead, -1, side, side)
