"""Taking out the step between two cameras, from what both measure at the same wavelengths."""

import numpy as np

from napari_hsi.core.kinds import Kind
from napari_hsi.core.typing import Floats

SMALLEST_OFFSET = 0.01
"""As a share of the mean. A smaller one is not worth carrying to the far wavelengths."""


def scene_level(ours: Floats, theirs: Floats, kind: Kind | None) -> tuple[float, float]:
    """Return the gain and offset that bring a second camera's patches to the first's.

    The line runs through the means of the darkest and the brightest patches, which noise in both
    cameras does not flatten as it would a regression (Bartlett 1949, Biometrics 5, 207-212).
    """
    if not len(ours):
        return 1.0, 0.0
    if kind == "absorbance":  # where a gain in reflectance is an offset
        return 1.0, float(np.mean(ours - theirs))
    means = np.array([ours.mean(), theirs.mean()])
    if means.min() <= 0:
        return 1.0, 0.0
    ratio, third = float(means[0] / means[1]), len(ours) // 3
    if third >= 3 and min(ours.std() / means[0], theirs.std() / means[1]) > 0.05:
        order = np.argsort(ours + ratio * theirs)
        spans = [v[order[-third:]].mean() - v[order[:third]].mean() for v in (ours, theirs)]
        if np.corrcoef(ours, theirs)[0, 1] > 0.95:
            gain = float(spans[0] / spans[1])
            if abs(offset := float(means[0] - gain * means[1])) > SMALLEST_OFFSET * means[0]:
                return gain, offset
    return ratio, 0.0


def row_levels(ours: Floats, theirs: Floats, kind: Kind | None) -> tuple[Floats, Floats]:
    """Return a gain and an offset for each sample, since each was put before the lens anew."""
    gains, offsets = np.ones(len(ours)), np.zeros(len(ours))
    if kind == "absorbance":
        return gains, np.nan_to_num(ours - theirs)
    return np.divide(ours, theirs, out=gains, where=(ours > 0) & (theirs > 0)), offsets
