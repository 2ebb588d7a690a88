"""Compiled passes over a whole image of objects: depth, and the bodies between necks.

Each image has a border of background, so no pixel's neighbour lies outside it.
"""

import numpy as np

from napari_hsi.core.jit import jit
from napari_hsi.core.typing import Array, Flags, Floats, Indices


@jit()
def depth_of(shape: Flags, down: float, across: float) -> Floats:
    """Return each pixel's distance to the background, as Felzenszwalb and Huttenlocher do."""
    height, width = shape.shape
    depth = np.zeros((height, width), np.float32)
    for y in range(1, height - 1):
        for x in range(width):
            depth[y, x] = depth[y - 1, x] + 1 if shape[y, x] else 0
    for y in range(height - 2, 0, -1):
        for x in range(width):
            depth[y, x] = min(depth[y, x], depth[y + 1, x] + 1)
    # Along each stretch of a row, the lowest of the parabolas that its columns give.
    squares, apex, takes_over = np.empty(width), np.empty(width, np.int64), np.empty(width + 1)
    for y in range(1, height - 1):
        x = 1
        while x < width - 1:
            if not shape[y, x]:
                x += 1
                continue
            first, top = x, 0
            apex[0], squares[x - 1], takes_over[0] = x - 1, 0.0, -np.inf
            while True:
                squares[x] = (depth[y, x] * down / across) ** 2
                while True:
                    other = apex[top]
                    meet = (squares[x] - squares[other]) / (2 * (x - other)) + (x + other) / 2
                    if meet > takes_over[top]:
                        break
                    top -= 1
                top += 1
                apex[top], takes_over[top] = x, meet
                if not shape[y, x]:
                    break
                x += 1
            for at in range(x - 1, first - 1, -1):
                while takes_over[top] > at:
                    top -= 1
                depth[y, at] = across * np.sqrt(squares[apex[top]] + (at - apex[top]) ** 2)
    return depth


def cut_at_necks(depth: Floats, neck: float) -> tuple[Indices, Floats]:
    """Number the bodies that meet at under ``neck`` times the lesser's depth; give depths too.

    Each pixel climbs to a peak. Peaks are then joined over their saddles, the highest first.
    """
    basins, peaks = _basins(depth)
    pairs, heights = _saddles(depth, basins, len(peaks))
    bodies, depths = _joined(pairs[np.argsort(-heights)], -np.sort(-heights), peaks, neck)
    return bodies[basins], depths


@jit()
def spread(pieces: Indices, shape: Flags) -> None:
    """Give each pixel of the shape that has no piece the nearest one that it is joined to."""
    flat, width = pieces.reshape(-1), pieces.shape[1]
    steps = np.array([-width, -1, 1, width, -width - 1, -width + 1, width - 1, width + 1])
    waiting = np.flatnonzero(shape.reshape(-1) & (flat == 0))
    queue, sources, count = np.empty_like(waiting), np.empty(len(waiting), flat.dtype), 0
    for index in waiting:
        for step in steps:
            if flat[index + step]:
                queue[count], sources[count] = index, flat[index + step]
                count += 1
                break
    for position in range(count):
        flat[queue[position]] = sources[position]
    position, inside = 0, shape.reshape(-1)
    while position < count:
        for step in steps:
            index = queue[position] + step
            if inside[index] and not flat[index]:
                flat[index], queue[count] = flat[queue[position]], index
                count += 1
        position += 1


@jit()
def _basins(depth: Floats) -> tuple[Indices, Floats]:
    """Number each pixel by the peak that its steepest way up leads to."""
    flat, width = depth.reshape(-1), depth.shape[1]
    steps = np.array([-width, -1, 1, width, -width - 1, -width + 1, width - 1, width + 1])
    basins, path = np.zeros(len(flat), np.int32), np.empty(len(flat), np.int64)
    peaks = [np.float32(0)]
    for start in range(len(flat)):
        if not flat[start] or basins[start]:
            continue
        index, length = start, 0
        while not basins[index]:
            path[length], best, steepest = index, index, np.float32(0)
            length += 1
            for n in range(8):
                slope = (flat[index + steps[n]] - flat[index]) * np.float32(1 if n < 4 else 0.7071)
                if slope > steepest:
                    best, steepest = index + steps[n], slope
            if best == index:
                basins[index] = len(peaks)
                peaks.append(flat[index])
            index = best
        for n in range(length):
            basins[path[n]] = basins[index]
    return basins.reshape(depth.shape), np.array(peaks)


@jit()
def _saddles(depth: Floats, basins: Indices, count: int) -> tuple[Indices, Floats]:
    """Return the basins that touch, and how high. A pair may come several times."""
    ones, others, heights = [0], [0], [np.float32(0)]
    latest = np.zeros((count, 2), np.int64)  # of each basin, its last two entries
    for y in range(1, depth.shape[0] - 1):
        for x in range(1, depth.shape[1] - 1):
            one = basins[y, x]
            if not one:
                continue
            for down, across in ((0, 1), (1, -1), (1, 0), (1, 1)):
                other = basins[y + down, x + across]
                if not other or other == one:
                    continue
                height = min(depth[y, x], depth[y + down, x + across])
                entry = latest[one, 0] if others[latest[one, 0]] == other else latest[one, 1]
                if others[entry] == other:
                    heights[entry] = max(heights[entry], height)
                else:
                    latest[one, 1], latest[one, 0] = latest[one, 0], len(ones)
                    ones.append(one)
                    others.append(other)
                    heights.append(height)
    return np.column_stack((np.array(ones), np.array(others))), np.array(heights)


@jit()
def _joined(pairs: Indices, heights: Floats, peaks: Floats, neck: float) -> tuple[Array, Floats]:
    parents = np.arange(len(peaks))
    for n in range(len(pairs)):
        one, other = _root(parents, pairs[n, 0]), _root(parents, pairs[n, 1])
        if heights[n] >= neck * min(peaks[one], peaks[other]) - 0.5:
            higher = one if peaks[one] >= peaks[other] else other
            parents[one] = parents[other] = higher
    is_root = parents == np.arange(len(peaks))
    numbers, bodies = np.cumsum(is_root) - 1, np.empty(len(peaks), np.int32)
    for basin in range(len(peaks)):
        bodies[basin] = numbers[_root(parents, basin)]
    return bodies, peaks[is_root]


@jit()
def _root(parents: Indices, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
