"""From a rough alignment to a fraction of a pixel, by Gauss-Newton steps on the correlation.

The channels of the two cameras are first mixed so that they look as alike as they can (canonical
correlation). That finds the bands that overlap if there are any, and else the shared outlines.
"""

from dataclasses import dataclass

import numpy as np

from napari_hsi.core.typing import Flags, Floats
from napari_hsi.spectra.fusion.pictures import Picture, at_one_scale, between, between_cubes

FINEST = 400**2
"""The most pixels that are ever compared."""
FEWEST_PIXELS = 100
SETTLED = 0.02
"""A step of less than this share of a pixel is the last."""
RIDGE = 1e-3


@dataclass(frozen=True, eq=False)
class Fit:
    """A matrix between two cubes, and how much one says of the other there, in nats a pixel."""

    matrix: Floats
    information: float = 0.0
    shared: float = 0.0
    """The share of the two fields of view that both have."""

    @property
    def score(self) -> float:
        """What fits are ranked by. A sliver can match by chance."""
        return self.information * self.shared**0.5


@dataclass(frozen=True, eq=False)
class Likeness:
    """Mixtures of each camera's channels on one grid, as (mixture, y, x), weighted by likeness."""

    ours: Floats
    theirs: Floats
    inside: Flags
    information: float

    @classmethod
    def of(cls, one: Picture, other: Picture) -> "Likeness | None":
        """Mix two pictures on the same grid; None if they hardly overlap."""
        inside = _eroded(one.known & other.known)
        if (count := np.count_nonzero(inside)) < FEWEST_PIXELS:
            return None
        both = (np.concatenate([one.values, other.values]) * inside).reshape(-1, inside.size)
        products, split = (both @ both.T).astype(float) / count, len(one.values)
        ours, theirs = _whitening(products[:split, :split]), _whitening(products[split:, split:])
        left, correlations, right = np.linalg.svd(ours @ products[:split, split:] @ theirs.T)
        kept = min(3, max(np.count_nonzero(correlations > 0.4), 1))
        unexplained = 1 - np.minimum(correlations, 0.998) ** 2
        weights = (correlations / np.sqrt(unexplained))[:kept, None]
        mixes = weights * (left.T[:kept] @ ours), weights * (right[:kept] @ theirs)
        a, b = (
            (mix.astype(np.float32) @ rows).reshape(kept, *inside.shape)
            for mix, rows in zip(mixes, (both[:split], both[split:]), strict=True)
        )
        return cls(a, b, _eroded(inside), float(-0.5 * np.log(unexplained).sum()))

    def slopes(self) -> Floats:
        """Return the (direction, mixture, y, x) gradients of the mean of both."""
        return np.array(np.gradient((self.ours + self.theirs) / 2, axis=(1, 2))) * self.inside


def refined(
    one: Picture, other: Picture, matrix: Floats, pixels: int, steps: int, *, fine: bool = False
) -> Fit:
    """Improve a matrix on pictures of about this many pixels. ``fine`` suits one that is close."""
    both = at_one_scale(one, other, matrix, pixels)
    fixed, moving = (picture.fine_detail if fine else picture.detail for picture in both)
    start = local = between(fixed, moving, matrix)
    information = shared = 0.0
    for _ in range(steps):
        likeness = Likeness.of(fixed, moving.warped(local, fixed.shape))
        if likeness is None or not _is_near(start, local):
            return Fit(matrix)
        area = np.sqrt(fixed.known.sum() * moving.known.sum() / abs(np.linalg.det(local)))
        information, shared = likeness.information, likeness.inside.sum() / area
        change, size = _step(likeness)
        local = local @ change
        if size < SETTLED:
            break
    return Fit(between_cubes(fixed, moving, local), information, shared)


def _step(likeness: Likeness) -> tuple[Floats, float]:
    """Return the affine change that lessens the difference most, and how far it moves a corner."""
    (height, width), difference = likeness.inside.shape, likeness.ours - likeness.theirs
    squares = (difference**2).sum(axis=0)
    slopes = likeness.slopes()
    # Glints, and whatever else one camera alone sees, count less.
    expected = 4 * squares[likeness.inside].mean() + (slopes**2).sum(axis=(0, 1))
    weighted = slopes / (1 + squares / (expected + 1e-20))
    ys, xs = np.linspace(-1, 1, height), np.linspace(-1, 1, width)
    powers_y, powers_x = (np.vander(v, 3, increasing=True).astype(np.float32) for v in (ys, xs))
    # Sums over the picture of each product times each power of y and x.
    curvature = powers_y.T @ np.einsum("icyx,jcyx->ijyx", weighted, slopes) @ powers_x
    pull = powers_y.T @ np.einsum("icyx,cyx->iyx", weighted, difference) @ powers_x
    of_y, of_x = np.array([1, 0, 0]), np.array([0, 1, 0])
    normal = curvature[:, :, of_y[:, None] + of_y, of_x[:, None] + of_x].astype(float)
    normal = normal.transpose(0, 2, 1, 3).reshape(6, 6)
    damping = (1e-5 * np.trace(normal) + 1e-20) * np.eye(6)
    moves = np.linalg.solve(normal + damping, pull[:, of_y, of_x].ravel()).reshape(2, 3)
    to_unit = np.array([[2 / (height - 1), 0, -1], [0, 2 / (width - 1), -1], [0, 0, 1]])
    change = np.eye(3)
    change[:2] += moves @ to_unit
    return change, float(np.abs(moves).sum(axis=1).max())


def _is_near(start: Floats, matrix: Floats) -> bool:
    return bool(np.abs(np.linalg.solve(start, matrix)[:2, :2] - np.eye(2)).max() < 0.3)


def _whitening(covariance: Floats) -> Floats:
    scale = 1 / np.sqrt(np.maximum(np.diag(covariance), 1e-30))
    sizes, directions = np.linalg.eigh(covariance * scale * scale[:, None])
    return directions.T * scale / np.sqrt(np.maximum(sizes, 0) + RIDGE)[:, None]


def _eroded(mask: Flags) -> Flags:
    inner = np.zeros_like(mask)
    inner[1:-1, 1:-1] = mask[2:, 1:-1] & mask[:-2, 1:-1] & mask[1:-1, 2:] & mask[1:-1, :-2]
    return inner & mask
