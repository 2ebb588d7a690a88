"""The compiled loop of spatial context: a bilateral filter run along rows and columns in turn."""

import numpy as np

from napari_hsi.core.jit import jit
from napari_hsi.core.typing import Array, Flags, Floats, Indices


def guided_filter(stack: Floats, classes: int, falloff: Floats, rounds: int) -> Floats:
    """Smooth the first ``classes`` layers of a (layer, y, x) stack; the other layers guide.

    Two pixels ``d`` apart mix with weight ``exp(-falloff[d] - squared distance of their guides)``,
    if no NaN lies between them.
    """
    inside: Flags = np.isfinite(stack[0])
    ys, xs = np.nonzero(inside)
    pixels = stack[:, ys, xs].T
    values = np.ascontiguousarray(pixels[:, :classes])
    guides = np.ascontiguousarray(np.nan_to_num(pixels[:, classes:]))
    numbers = np.full((inside.shape[0] + 1, inside.shape[1] + 1), -1, np.int32)
    numbers[ys, xs] = np.arange(len(ys))
    ways = [numbers[ys, xs + 1], numbers[ys + 1, xs]]
    for _ in range(rounds):
        for following in ways:
            values = _smooth_along(values, guides, following, falloff)
        ways.reverse()
    result = stack.copy()
    result[:classes, ys, xs] = values.T
    return result


@jit(fastmath=True)
def _smooth_along(values: Array, guides: Array, following: Indices, falloff: Array) -> Array:
    """``following`` holds each pixel's next neighbour, which comes later in the list, or -1."""
    sums, totals = values.copy(), np.ones(len(values), np.float32)
    for here in range(len(values)):
        there = here
        for distance in range(1, len(falloff)):
            there = following[there]
            if there < 0:
                break
            penalty = falloff[distance]
            for layer in range(guides.shape[1]):
                step = guides[here, layer] - guides[there, layer]
                penalty += step * step
            weight = np.exp(-min(penalty, np.float32(30)))
            totals[here] += weight
            totals[there] += weight
            for layer in range(values.shape[1]):
                sums[here, layer] += weight * values[there, layer]
                sums[there, layer] += weight * values[here, layer]
        for layer in range(values.shape[1]):
            sums[here, layer] /= totals[here]
    return sums
