"""The splitting that numbered the objects in a project of format 1. Do not change it.

That format numbered objects by their top edges, so a cut that moves by one pixel would swap values.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage.draw import line
from skimage.measure import find_contours
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.regions.cleanup import EIGHT_WAYS, fill_holes

ROUND_NECK, LONG_NECK = 0.88, 0.5
"""A neck is narrower than this share of the thinner of the two bodies that it joins."""
LONG = 3.0
"""A body is long if its area is this many times that of the largest circle inside it."""
NOTCH = np.radians(145)
"""The widest opening of a notch."""
LOBE = np.radians(120)
"""The widest opening between two lobes of a heap."""
WEDGE = np.radians(50)
"""A notch this sharp is cut along even when no other faces it."""
ASKEW = np.radians(20)
"""How far a seam may turn from the way that the spears lie."""
MOST_NOTCHES = 2000
"""An outline with more is foliage or noise, and has no seams."""


@dataclass(frozen=True)
class _Notches:
    indices: Floats
    """(notch, 2) rows and columns"""
    headings: Floats
    """Unit vectors that point on into the object."""
    openings: Floats
    grain: Floats
    """The unit vector along which most of the outline runs."""


def split_touching(objects: Indices, min_area: int, pixel_size: tuple[float, float]) -> Indices:
    """Give new numbers to the pieces of objects that touch. No pixel is lost."""
    result, last = objects.copy(), int(objects.max(initial=0))
    spacing = np.array(pixel_size, float) / np.sqrt(np.prod(pixel_size))
    for number, box in enumerate(ndimage.find_objects(objects), start=1):
        inside = objects[box] == number
        if inside.sum() >= 2 * min_area:
            pieces = _pieces(np.pad(inside, 2), min_area, spacing)[2:-2, 2:-2]
            result[box][inside] = last + pieces[inside]
            last += int(pieces.max())
    return result


def _pieces(shape: Flags, min_area: int, spacing: Floats) -> Indices:
    # Holes are gaps between bodies in a heap, but only glare or blemishes in a lone body.
    filled = fill_holes(shape, np.inf)
    body = shape if np.array_equal(filled, shape) or _is_lobed(filled, spacing) else filled
    depth = ndimage.distance_transform_edt(body, spacing)
    pieces = _cut_at_necks(depth, ROUND_NECK) * shape
    if not _are_kernels(pieces, depth):
        solid = fill_holes(shape, min_area / 2)
        depth = ndimage.distance_transform_edt(solid, spacing)
        cut = _cut_seams(solid, depth, spacing)
        pieces = _cut_at_necks(ndimage.distance_transform_edt(cut, spacing), LONG_NECK) * shape
    areas = np.bincount(pieces[pieces > 0], minlength=1)
    kept = areas >= max(min_area, areas.max() / 10)
    if kept.sum() < 2:
        return shape.astype(np.int32)
    # Cuts and crumbs go to the piece that they adjoin.
    return watershed(np.zeros(shape.shape), pieces * kept[pieces], mask=shape, connectivity=2)


def _cut_at_necks(depth: Floats, neck: float) -> Indices:
    # Each peak is lowered to the level of a neck; those that then stand alone are bodies.
    lowered = reconstruction(np.maximum(neck * depth - 0.5, 0), depth)
    bodies = ndimage.label(local_maxima(lowered) & (depth > 0), EIGHT_WAYS)[0]
    return watershed(-depth, bodies, mask=depth > 0)


def _is_lobed(shape: Flags, spacing: Floats) -> bool:
    """Say whether the outline has several deep notches, not all of them at its ends."""
    notches = _find_notches(shape, 4, spacing)
    deep = notches.headings[notches.openings < LOBE]
    return len(deep) >= 2 and bool((np.abs(deep @ notches.grain) < 0.6).any())


def _are_kernels(pieces: Indices, depth: Floats) -> bool:
    """Say whether the pieces are nearly all round."""
    if not pieces.any():
        return True
    numbers = np.arange(1, pieces.max() + 1)
    areas, radii = np.bincount(pieces.ravel())[1:], ndimage.maximum(depth, pieces, numbers)
    return bool(areas[areas > LONG * np.pi * radii**2].sum() < 0.2 * areas.sum())


def _find_notches(shape: Flags, arm: int, spacing: Floats) -> _Notches:
    found: list[tuple[Floats, ...]] = [(np.empty((0, 2)), np.empty((0, 2)), np.empty(0))]
    doubled = 0j
    blurred = ndimage.gaussian_filter(shape.astype(float), 0.6)
    for contour in find_contours(blurred, 0.5, fully_connected="high"):
        along = np.append(0, np.linalg.norm(np.diff(contour * spacing, axis=0), axis=1).cumsum())
        steps = np.linspace(0, along[-1], round(along[-1]), endpoint=False)
        if len(steps) < 4 * arm:
            continue
        points = np.column_stack([np.interp(steps, along, one) for one in (contour * spacing).T])
        back, on = (_unit(np.roll(points, shift, axis=0) - points) for shift in (arm, -arm))
        doubled += ((on @ [1, 1j]) ** 2).sum()  # squaring makes opposite directions agree
        openings = np.angle((back @ [1, 1j]) / (on @ [1, 1j] + 1e-12)) % (2 * np.pi)
        openings += 1e-9 * steps  # breaks ties
        sharpest = ndimage.minimum_filter1d(openings, 2 * arm + 1, mode="wrap")
        notch = (openings == sharpest) & (openings < NOTCH)
        found.append((points[notch] / spacing, _unit(-(back + on)[notch]), openings[notch]))
    indices, headings, openings = map(np.concatenate, zip(*found, strict=True))
    angle = np.angle(doubled) / 2
    return _Notches(indices, headings, openings, np.array([np.cos(angle), np.sin(angle)]))


def _cut_seams(shape: Flags, depth: Floats, spacing: Floats) -> Flags:
    arm = max(round(depth[shape].mean() / 2), 3)
    notches, cut = _find_notches(shape, arm, spacing), shape.copy()
    if len(notches.indices) > MOST_NOTCHES:
        return cut
    indices, forwards = notches.indices, notches.headings @ notches.grain
    starts, ends = np.flatnonzero(forwards > 0.4), np.flatnonzero(forwards < -0.4)
    offsets = (indices[ends] - indices[starts, None]) * spacing
    length, aside = offsets @ notches.grain, offsets @ (notches.grain[::-1] * [1, -1])
    possible = np.abs(aside) < 1.5 + np.tan(ASKEW) * length
    costs = np.where(possible & (length > 0), aside**2 + length / 4, 1e6)
    wedges = (notches.openings < WEDGE) & (np.abs(forwards) > np.cos(ASKEW))
    for one, other in zip(*linear_sum_assignment(costs), strict=True):
        path = _path(indices[starts[one]], indices[ends[other]], shape)
        if costs[one, other] < 1e6 and shape[path].sum() >= 0.9 * len(path[0]) - 4:
            cut[path] = wedges[starts[one]] = wedges[ends[other]] = False
    for one in np.flatnonzero(wedges):
        heading = notches.grain * np.sign(forwards[one])
        ys, xs = _path(indices[one], indices[one] + _unit(heading / spacing) * sum(cut.shape), cut)
        end = 3 + np.argmin(np.append(cut[ys, xs][3:], False))
        cut[ys[:end], xs[:end]] = False
    return cut


def _path(start: Floats, end: Floats, shape: Flags) -> tuple[Indices, Indices]:
    """Return the pixels of a line that no two pixels can touch across, inside the image."""
    ys, xs = line(*np.rint([*start, *end]).astype(int))
    ys, xs = np.repeat(ys, 2)[1:], np.repeat(xs, 2)[:-1]
    new = np.append(True, (np.diff(ys) != 0) | (np.diff(xs) != 0))
    new &= (ys >= 0) & (ys < shape.shape[0]) & (xs >= 0) & (xs < shape.shape[1])
    return ys[new], xs[new]


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
