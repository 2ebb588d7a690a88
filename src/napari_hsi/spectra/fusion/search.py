"""Rough guesses at an alignment, by trying scales, turns and mirrors on thumbnails.

What is compared is the direction of the outlines, which is the same at any wavelength even where
dark and bright change places.
"""

import math
from itertools import product

import numpy as np
from scipy import fft

from napari_hsi.core.typing import Array, Floats
from napari_hsi.spectra.fusion.pictures import Picture, between_cubes, fitted_shape, resizing

THUMBNAIL = 40 * 40
TURNS = np.radians([-8, -4, 0, 4, 8])
MIRRORS = tuple(product((1, -1), repeat=2))
LEAST_SHARED = 0.4
"""Of the smaller field of view, along each side."""


def guesses(one: Picture, other: Picture, fields: Floats, reach: float, each: int) -> list[Floats]:
    """Return the best few matrices for each mirror.

    ``fields`` says how many times as high and as wide as the first the other's field of view is
    thought to be. It may be up to ``reach`` times more or less than that.
    """
    shared = np.minimum(fields, 1)
    small = one.resized(fitted_shape(shared * one.shape, THUMBNAIL) / shared)
    poses = [_pose(small.shape, *choice) for choice in product(MIRRORS, TURNS)]
    outlines = np.stack([_outlines(small.warped(pose, small.shape)) for pose in poses])
    spectra: dict[tuple[int, ...], Array] = {}
    found: list[list[tuple[float, Floats]]] = [[] for _ in MIRRORS]
    sides = (_sides(side * field, reach) for side, field in zip(small.shape, fields, strict=True))
    for shape in product(*sides):
        theirs = _at_size(other, shape)
        size = tuple(map(_padded, small.shape, shape))
        if size not in spectra:
            spectra[size] = fft.fft2(outlines, size).conj()
        scores = fft.ifft2(spectra[size] * fft.fft2(_outlines(theirs), size), overwrite_x=True).real
        for number, own in enumerate(scores.reshape(len(MIRRORS), len(TURNS), *size)):
            turn, *peak = np.unravel_index(own.argmax(), own.shape)
            shift = np.eye(3)
            middle = (np.array(shape) - small.shape) / 2 - np.array(size) / 2
            shift[:2, 2] = (peak - middle) % size + middle
            matrix = shift @ np.linalg.inv(poses[number * len(TURNS) + turn])
            found[number].append((own[turn, *peak], between_cubes(small, theirs, matrix)))
    return [matrix for own in found for matrix in _distinct(own, small, each)]


def distance(one: Picture, matrix: Floats, rival: Floats) -> float:
    """Return how many of the picture's pixels apart two matrices put its corners, at most."""
    height, width = one.shape
    corners = np.array([[0, 0, height, height], [0, width, 0, width], [1, 1, 1, 1]])
    moved = np.linalg.solve(rival @ one.to_cube, matrix @ one.to_cube @ corners)
    return float(np.hypot(*(moved - corners)[:2]).max())


def _sides(expected: float, reach: float) -> list[int]:
    """Return the lengths to try, so close that no end is ever more than a pixel off."""
    step = min(3 / expected, 0.08)
    count = math.floor(math.log(reach) / step + 0.5)
    lengths = np.round(expected * np.exp(step * np.arange(-count, count + 1))).astype(int)
    return np.unique(np.maximum(lengths, 6)).tolist()


def _padded(ours: int, theirs: int) -> int:
    needed = ours + theirs - 2 * LEAST_SHARED * min(ours, theirs) + 0.25 * min(ours, theirs)
    return int(fft.next_fast_len(8 * math.ceil(needed / 8), real=True))


def _at_size(picture: Picture, shape: tuple[int, ...]) -> Picture:
    small = picture.resized(np.array(shape))
    if small.shape == shape:
        return small
    enlarging = resizing(*np.array(small.shape) / shape)
    return small.warped(enlarging, (shape[0], shape[1]))


def _pose(shape: tuple[int, int], mirror: tuple[int, ...], turn: float) -> Floats:
    """Return the matrix that mirrors and turns a picture about its centre."""
    matrix, centre = np.eye(3), (np.array(shape) - 1) / 2
    matrix[:2, :2] = (
        np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * mirror
    )
    matrix[:2, 2] = centre - matrix[:2, :2] @ centre
    return matrix


def _outlines(picture: Picture) -> Array:
    """Return complex numbers whose angle is twice the gradient's, so that its sign is lost."""
    values, known = picture.values, picture.known
    inner = known[2:, 1:-1] & known[:-2, 1:-1] & known[1:-1, 2:] & known[1:-1, :-2]
    down = (values[:, 2:, 1:-1] - values[:, :-2, 1:-1]) * inner
    across = (values[:, 1:-1, 2:] - values[:, 1:-1, :-2]) * inner
    strength = down**2 + across**2
    scale = 1 / np.maximum(strength.mean(axis=(1, 2), keepdims=True), 1e-30)
    squares = (scale * (across + 1j * down) ** 2).sum(axis=0)
    # Every clear edge counts about alike, so that one strong frame does not decide.
    squares /= (scale * strength).sum(axis=0) + 0.3 * len(values)
    result = np.zeros(known.shape, np.complex64)
    result[1:-1, 1:-1] = (squares - squares.sum() / max(inner.sum(), 1)) * inner
    return result / (np.linalg.norm(result) + 1e-30)


def _distinct(found: list[tuple[float, Floats]], small: Picture, count: int) -> list[Floats]:
    kept: list[Floats] = []
    for _, matrix in sorted(found, key=lambda pair: -pair[0]):
        if all(distance(small, matrix, other) > 3 for other in kept):
            kept.append(matrix)
            if len(kept) == count:
                break
    return kept
