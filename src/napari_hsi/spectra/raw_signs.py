"""What raw counts have and reflectance has not: the lamp's shape, and a dark level.

Each function takes the same few (pixel, band) rows of a scan and of its references.
"""

import numpy as np

from napari_hsi.core.typing import Floats

FEWEST_BANDS = 10
FAINTEST_BEND = 0.004
"""A lamp that bends a spectrum by less than this share leaves no sign."""
BLACK = 0.04
TOO_BRIGHT = 1.5
DRIFT = 0.3
"""The share by which a dark level may rise as the sensor warms."""
LARGEST_DARK = 0.2
LARGE_DARK = 0.02
"""A dark level of this share of the white's peak spoils dark pixels and dim bands."""


def lacks_the_lamp(values: Floats, dark: Floats, span: Floats, *, suspect: bool = False) -> bool:
    """Say whether a scan plainly lacks the shape of its white. ``span`` is white minus dark.

    Less is needed for a ``suspect`` scan, or one whose reflectances would be hardly possible.
    """
    top, peak = (np.fmax.reduce(rows, axis=None) for rows in (values, span))
    # Clipped counts are flat too.
    span = np.where((values < top) | (top < peak), span, np.nan)
    known = np.isfinite(values + span)
    if values.shape[1] < FEWEST_BANDS or not known.any():
        return False
    # So is a dark level that has drifted, or that was not recorded.
    most = DRIFT * dark.max() if dark.any() else LARGEST_DARK * peak
    offset = np.clip((values - dark)[known].min(), 0, most)
    brightness = np.where(known, values, 0).sum(axis=1)
    bright = np.flatnonzero(brightness >= 0.5 * brightness.max())
    values, dark, span = (rows[bright[:: len(bright) // 128 + 1]] for rows in (values, dark, span))
    if np.nanmean(np.abs(values - dark) / span) < BLACK:
        return False
    too_bright, too_dark = (
        np.count_nonzero(odd.mean(axis=0) > 0.25) > 1
        for odd in (values - dark > TOO_BRIGHT * span, values < (1 - DRIFT) * dark)
    )
    darks = np.array([dark, dark + offset])
    alike, unlike = _votes(values, darks, span)
    if unlike < max(2, alike / 2):
        return False
    if (shared := _shares_pattern(values - dark, span)) or (too_bright and shared is False):
        return not shared
    # A smooth lamp bends more over every second band.
    for part in (np.s_[..., ::2], np.s_[..., 1::2]):
        alike, unlike = np.add((alike, unlike), _votes(values[part], darks[part], span[part]))
    if suspect or too_bright or too_dark:
        return bool(unlike > max(3, 1.3 * alike))
    return bool(unlike >= max(8, 4 * alike))


def _votes(values: Floats, darks: Floats, span: Floats) -> tuple[int, int]:
    """Count the bands in which a scan bends as its white does, and those in which it does not.

    Each band is predicted from its two neighbours, once as counts and once as reflectance. A band
    in which the sample has a bend of its own fits neither.
    """
    used = np.isfinite(_bends(values + span))
    count = np.maximum(used.sum(axis=0), 1)

    def mean(rows: Floats) -> Floats:
        return np.where(used, rows, 0).sum(axis=-2) / count

    own, light = _bends(values), values - darks
    lamps = own - span[:, 1:-1] * _bends(light / span)
    lamp = mean(lamps)
    error = np.sqrt(mean((lamps - lamp[:, None]) ** 2) / count)
    telling = np.abs(lamp) > np.maximum(FAINTEST_BEND * np.abs(mean(values[:, 1:-1])), 2 * error)
    shares = mean(own) / np.where(telling, lamp, np.nan)
    alike, unlike = np.abs(shares - 1) < 0.4, np.abs(shares) < 0.25
    return int(alike.any(axis=0).sum()), int(unlike.all(axis=0).sum())


def _shares_pattern(light: Floats, span: Floats) -> bool | None:
    """Say whether the elements of the detector that stand out in the white do so in a scan too.

    None if none stand out.
    """
    with np.errstate(all="ignore"):
        bends = np.ma.masked_invalid([_bends(np.log(rows)) for rows in (light, span)])
    patterns = (bends - np.ma.median(bends, axis=1, keepdims=True)).filled(0)
    signs = np.sign(patterns).prod(axis=0)
    if signs.sum() > 4 * np.sqrt(np.count_nonzero(signs)):
        return True
    return False if np.median(np.abs(patterns[1])) > FAINTEST_BEND else None


def dark_level_in(values: Floats, white: Floats) -> float | None:
    """Return the dark level of counts whose darkest pixels plainly show a large one.

    Something black gives the dark level plus a small share of the white, in every band.
    """
    complete = np.isfinite(values + white).all(axis=1)
    if values.shape[1] < FEWEST_BANDS or not complete.any():
        return None
    values, white = values[complete], white[complete]
    darkest = np.argsort(values.sum(axis=1))[: len(values) // 16 + 1]
    black, white = values[darkest].mean(axis=0), white[darkest].mean(axis=0)
    if white.max() <= 2 * abs(white.min()):
        return None
    share, offset = np.polyfit(white, black, 1)
    misfit = np.median(np.abs(black - offset - share * white))
    level = offset / (1 - share) if -0.005 < share < 0.1 else 0
    return float(level) if level > LARGE_DARK * white.max() and misfit < 0.05 * level else None


def _bends(rows: Floats) -> Floats:
    """Return how far each band lies above the mean of its neighbours."""
    return rows[..., 1:-1] - (rows[..., :-2] + rows[..., 2:]) / 2
