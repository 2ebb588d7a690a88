"""A few pixels of each object, by which its values find it again under any mask."""

import numpy as np

from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Array, Indices

Anchor = str
"""Rows and columns, as in ``"12,40 15,38 ..."``."""

_PLACES = np.array([0.2, 0.35, 0.5, 0.65, 0.8]), np.array([0.5, 0.3, 0.5, 0.7, 0.5])
"""How far through an object's pixels, and how far along the run there: away from its edges."""
_LEAST_VOTES = 2


def anchors_of(numbers: Array) -> list[Anchor]:
    """Return the anchors of the objects 1, 2, 3... of an image."""
    runs = Runs.of(numbers)
    runs = runs[np.argsort(runs.value, kind="stable")]
    areas = runs.areas()[1:, None]
    positions = np.cumsum(areas, axis=0) - areas + (areas * _PLACES[0]).astype(int)
    ys, _, run = runs.pixels_at(positions)
    xs = runs.start[run] + (runs.length[run] * _PLACES[1]).astype(int)
    pixels = np.stack([ys, xs], axis=-1).tolist()
    return [" ".join(f"{y},{x}" for y, x in own) for own in pixels]


def pixels_of(anchors: list[Anchor]) -> Indices:
    """Return the (anchor, pixel, 2) rows and columns."""
    numbers = np.array(" ".join(anchors).replace(",", " ").split(), int)
    return numbers.reshape(len(anchors), len(_PLACES[0]), 2)


def objects_at(anchors: list[Anchor], numbers: Array) -> Indices:
    """Return the object that holds most of each anchor; 0 if none, or two alike, hold enough."""
    ys, xs = pixels_of(anchors).transpose(2, 0, 1)
    height, width = numbers.shape
    inside = (ys >= 0) & (ys < height) & (xs >= 0) & (xs < width)
    under = numbers[ys * inside, xs * inside] * inside
    votes = (under[:, :, None] == under[:, None, :]).sum(axis=2) * (under > 0)
    most = votes.max(axis=1, keepdims=True)
    is_clear = (most[:, 0] >= _LEAST_VOTES) & ((votes == most).sum(axis=1) == most[:, 0])
    return np.where(is_clear, under[np.arange(len(under)), votes.argmax(axis=1)], 0).astype(int)


def moved(anchor: Anchor, down: int, across: int) -> Anchor:
    """Return an anchor in a cut of its cube."""
    return " ".join(f"{y + down},{x + across}" for y, x in pixels_of([anchor])[0].tolist())
