"""Splitting objects that touch, from their outline alone.

Round objects meet at necks, which a watershed of the distance to the outline finds. Spears that
lie side by side have no neck, but a notch at each end of the seam between them: these are joined.
"""

import numpy as np
from scipy import ndimage

from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.regions.bodies import cut_at_necks, depth_of, spread
from napari_hsi.regions.cleanup import EIGHT_WAYS, fill_holes
from napari_hsi.regions.notches import Notches, find_notches

ROUND_NECK, LONG_NECK = 0.88, 0.5
"""A neck is narrower than this share of the thinner of the two bodies that it joins."""
LONG_AREA_RATIO = 3.0
"""A body is long if its area is this many times that of the largest circle inside it."""
MAX_LOBE_ANGLE = np.radians(120)
"""The widest opening between two lobes of a heap."""
SHARP_NOTCH_ANGLE = np.radians(50)
"""A notch this sharp is cut along even when no other faces it."""
MAX_SEAM_ANGLE = np.radians(20)
"""How far a seam may turn from the way that the spears lie."""
MOST_NOTCHES = 2000
"""An outline with more is foliage or noise, and has no seams."""


def split_touching(mask: Flags, min_area: int, pixel_size: tuple[float, float]) -> Indices:
    """Number the pieces of a mask's objects, in no order. No pixel is lost."""
    shape, spacing = np.pad(mask, 2), np.array(pixel_size, float) / np.sqrt(np.prod(pixel_size))
    objects, count = ndimage.label(shape, EIGHT_WAYS, output=np.int32)
    pieces, depths = cut_at_necks(
        depth_of(_bodies(shape, objects, count, spacing), *spacing), ROUND_NECK
    )
    pieces *= shape
    areas, owners = _areas_and_owners(pieces, objects, len(depths))
    total = np.bincount(owners, areas, count + 1)
    long = np.bincount(owners, areas * (areas > LONG_AREA_RATIO * np.pi * depths**2), count + 1)
    # Objects whose pieces are not nearly all round are cut again, as spears.
    if (are_long := (long >= 0.2 * total) & (total >= 2 * min_area)).any():
        spears = objects * are_long[objects]
        again = _cut_as_spears(spears, count, min_area, spacing)
        pieces = np.where(spears, (again + len(depths)) * (again > 0), pieces)
        areas, owners = _areas_and_owners(pieces, objects, int(pieces.max()) + 1)
    largest = np.zeros(count + 1)
    np.maximum.at(largest, owners, areas)
    kept = areas >= np.maximum(min_area, largest[owners] / 10)
    is_split = np.bincount(owners, kept, count + 1) >= 2
    # Cuts and crumbs go to the piece that they adjoin.
    numbers = np.where(is_split[owners], (count + 1 + np.arange(len(kept))) * kept, owners)
    pieces = numbers.astype(np.int32)[pieces]
    spread(pieces, shape)
    return np.where(pieces, pieces, objects)[2:-2, 2:-2]


def _areas_and_owners(pieces: Indices, objects: Indices, count: int) -> tuple[Indices, Indices]:
    runs, owners = Runs.of(pieces), np.zeros(count, int)
    owners[runs.value] = objects[runs.y, runs.start]
    return runs.areas(count), owners


def _holes(shape: Flags, objects: Indices, largest: float = np.inf) -> Runs:
    """Return the holes that hold no other object, each with the number of the one around it."""
    gaps = Runs.of(fill_holes(shape, largest) & ~shape)
    holes, around = gaps.connected().value, objects[gaps.y, gaps.start - 1]
    owners = np.zeros(holes.max(initial=0) + 1, int)
    owners[holes] = around
    return gaps.with_values(around)[~np.isin(holes, holes[owners[holes] != around])]


def _bodies(shape: Flags, objects: Indices, count: int, spacing: Floats) -> Flags:
    """Holes are gaps between bodies in a heap, but only glare or blemishes in a lone body."""
    if not len(holes := _holes(shape, objects)):
        return shape
    has_holes = holes.areas(count + 1) > 0
    filled = objects * has_holes[objects] + holes.paint(shape.shape, np.int32)
    notches = find_notches(filled, np.full(count + 1, 4), spacing)
    # A heap has several deep notches, not all of them at its ends.
    deep = notches[notches.openings < MAX_LOBE_ANGLE]
    is_heap = np.bincount(deep.owners, minlength=count + 1) >= 2
    is_heap &= np.bincount(deep.owners, np.abs(deep.forwards) < 0.6, count + 1) > 0
    blemishes = holes[~is_heap[holes.value]]
    return shape | blemishes.paint(shape.shape, bool)


def _cut_as_spears(objects: Indices, count: int, min_area: int, spacing: Floats) -> Indices:
    solid = objects + _holes(objects > 0, objects, min_area / 2).paint(objects.shape, np.int32)
    cut = solid > 0
    depth, owners = depth_of(cut, *spacing), solid[cut]
    sums, areas = (np.bincount(owners, weights, count + 1) for weights in (depth[cut], None))
    notches = find_notches(solid, np.rint(sums / areas.clip(1) / 2).astype(int).clip(3), spacing)
    notches = notches[np.abs(notches.forwards) > 0.4]
    if len(notches.owners):
        boxes = ndimage.find_objects(solid)
        for owner, first, size in zip(*np.unique(notches.owners, True, False, True), strict=True):
            if size <= MOST_NOTCHES:
                _cut_seams(cut, solid, boxes[owner - 1], notches[first : first + size], spacing)
        depth = depth_of(cut, *spacing)
    return cut_at_necks(depth, LONG_NECK)[0]


def _cut_seams(
    cut: Flags, objects: Indices, box: tuple[slice, ...], notches: Notches, spacing: Floats
) -> None:
    """Clear the seams of one object in ``cut``."""
    from scipy.optimize import linear_sum_assignment

    owner, grain = notches.owners[0], notches.grains[0]
    indices, forwards = notches.indices, notches.forwards
    starts, ends = np.flatnonzero(forwards > 0), np.flatnonzero(forwards < 0)
    offsets = (indices[ends] - indices[starts, None]) * spacing
    length, aside = offsets @ grain, offsets @ (grain[::-1] * [1, -1])
    possible = np.abs(aside) < 1.5 + np.tan(MAX_SEAM_ANGLE) * length
    costs = np.where(possible & (length > 0), aside**2 + length / 4, 1e6)
    wedges = (notches.openings < SHARP_NOTCH_ANGLE) & (np.abs(forwards) > np.cos(MAX_SEAM_ANGLE))
    for one, other in zip(*linear_sum_assignment(costs), strict=True):
        if costs[one, other] < 1e6:
            ys, xs = _path(indices[starts[one]], indices[ends[other]], cut)
            if (own := objects[ys, xs] == owner).sum() >= 0.9 * len(ys) - 4:
                cut[ys[own], xs[own]] = wedges[starts[one]] = wedges[ends[other]] = False
    reach = sum(side.stop - side.start for side in box)
    for one in np.flatnonzero(wedges):
        heading = grain * np.sign(forwards[one]) / spacing
        ys, xs = _path(indices[one], indices[one] + heading / np.hypot(*heading) * reach, cut)
        own = cut[ys, xs] & (objects[ys, xs] == owner)
        own[3 + np.argmin(np.append(own[3:], False)) :] = False
        cut[ys[own], xs[own]] = False


def _path(start: Floats, end: Floats, shape: Flags) -> tuple[Indices, Indices]:
    """Return the pixels of a line that no two pixels can touch across, inside the image."""
    from skimage.draw import line

    ys, xs = line(*np.rint([*start, *end]).astype(int))
    ys, xs = np.repeat(ys, 2)[1:], np.repeat(xs, 2)[:-1]
    new = np.append(True, (np.diff(ys) != 0) | (np.diff(xs) != 0))
    new &= (ys >= 0) & (ys < shape.shape[0]) & (xs >= 0) & (xs < shape.shape[1])
    return ys[new], xs[new]
