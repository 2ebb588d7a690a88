"""The lines and columns in which a reference shows what it should, and not the belt around it."""

import numpy as np

from napari_hsi.core.typing import Flags, Floats

STEP = 0.25
"""Lines that differ by this share of the brighter show different things."""
FEWEST_COLUMNS = 12


def steady_lines(brightness: Floats, *, white: bool) -> Flags:
    """Mark the lines on the panel of a white reference, or with the shutter closed in a dark one.

    These are all, unless the brightness steps between two levels. Flicker steps more often.
    """
    every = np.ones(len(brightness), bool)
    low, high = brightness.min(), brightness.max()
    if not (low >= 0 and high - low > STEP * high):
        return every
    upper = brightness > (low + high) / 2
    if np.count_nonzero(np.diff(upper)) > 4:
        return every
    wanted = upper == white
    tolerance = 0.05 * (high - low) + 2 * _jitter(brightness, wanted)
    return np.abs(brightness - np.median(brightness[wanted])) <= tolerance


def has_step(brightness: Floats) -> bool:
    """Say whether lines change as at the edge of a panel, and not gradually as through a lens."""
    reach = len(brightness) // 32 + 1
    jump = np.abs(brightness[reach:] - brightness[:-reach]).max()
    return bool(jump > max(STEP * brightness.max(), 0.6 * np.ptp(brightness)))


def columns_off_panel(span: Floats) -> Flags:
    """Mark the columns at either side of a (band, 1, x) white that lie beyond a sharp edge."""
    bands, height, width = span.shape
    off = np.zeros(width, bool)
    if height > 1 or width < FEWEST_COLUMNS:
        return off
    light = np.nan_to_num(span[:: bands // 8 + 1, 0], nan=np.fmax.reduce(span[bands // 2, 0]))
    light = light.mean(axis=0)
    if not min(light[0], light[-1]) < 0.5 * light.max():
        return off
    reach = width // 50 + 2
    for profile, flags in [(light, off), (light[::-1], off[::-1])]:
        inner = np.minimum(profile[reach:-1], profile[reach + 1 :])
        outer = np.maximum.accumulate(profile)[: len(inner)]
        edges = np.flatnonzero((outer < 0.55 * inner) & (inner > 0.4 * light.max()))
        if len(edges):
            # The panel begins where its blurred edge has all but ended.
            near = profile[edges[-1] : edges[-1] + 2 * reach]
            rise = np.argmax(near >= 0.93 * np.median(near[reach:]))
            flags[: edges[-1] + rise] = True
    return off


def _jitter(brightness: Floats, lines: Flags) -> float:
    steps = np.abs(np.diff(brightness[lines]))
    return float(np.median(steps)) if len(steps) > 4 else 0.0
