"""Whether a sample holds two populations, where to split them, and which looks like plant."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from napari_hsi.algorithms.kmeans import kmeans
from napari_hsi.core.axis import Axis
from napari_hsi.core.typing import Flags, Floats, Indices

FEWEST = 5
"""Fewer sampled pixels than this are outliers, not a population."""

TRIMS = (0.0, 0.005, 0.025)
"""Shares left out at each end, in turn: a ratio of dark bands has wild values that hide a split."""

SIGNS_OF_LEAF = (
    ((760, 880), (640, 690), 0.4),  # the red edge
    ((1050, 1130), (1420, 1480), 0.3),  # leaf water
)
"""Where a leaf is bright and where it is dark, in nm, and the least normalised difference."""
BLUE, GREEN, RED, SHOULDER, PLATEAU = (430, 505), (530, 575), (650, 685), (742, 762), (800, 880)


@dataclass(frozen=True)
class MaskRule:
    """A fitted mask: the bands to read, and which (pixel, band) rows of them to keep."""

    bands: Indices
    keeps: Callable[[Floats], Flags]
    note: str = ""
    warning: str = ""
    """Why the mask may be wrong, which the results of a batch repeat."""

    def __call__(self, rows: Floats) -> Flags:
        with np.errstate(all="ignore"):
            return self.keeps(rows)


def otsu(values: Floats) -> float:
    """Return the threshold with the most variance between its two sides, found without bins."""
    ordered = np.sort(values).astype(float)
    below = np.arange(1, len(ordered))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * below[::-1])
    index = int(between.argmax())
    return float(ordered[index : index + 2].mean())


def find_threshold(values: Floats, method: str, *, tails: bool, seed: int) -> float | None:
    """Return the "otsu" or "k-means" threshold, or None if the values are one population."""
    ordered = np.sort(values[np.isfinite(values)]).astype(float)
    if len(ordered) < 2 * FEWEST:
        return None
    for share in TRIMS:
        cut = int(share * len(ordered))
        kept = ordered[cut : len(ordered) - cut]
        level = otsu(kept) if method == "otsu" else kmeans(kept[:, None], 2, seed=seed).mean()
        if are_apart(kept, kept > level, tails=tails):
            return float(level)
    return None


def are_apart(values: Floats, upper: Flags, *, tails: bool = True) -> bool:
    """Say whether the values that ``upper`` marks are a population of their own.

    They are if the histogram has a valley between the two parts. With ``tails``, they also are if
    they lie far outside the spread of the rest, as thin stems with many mixed pixels do.
    """
    low, high = values[~upper], values[upper]
    if min(len(low), len(high)) < FEWEST:
        return False
    start, end = float(np.median(low)), float(np.median(high))
    if end <= start:
        return False
    if tails and end - start > 15 * np.median(np.abs(low - start)):
        return True
    # Windows a quarter of the distance wide, which slide from before one part to past the other.
    edges = start + (end - start) * np.arange(-8, 25) / 16
    below = np.searchsorted(np.sort(values), edges)
    counts = below[4:] - below[:-4]
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    deep = (counts < 0.6 * peaks) & (peaks - counts > 3.5 * np.sqrt(peaks + counts))
    return bool(deep[6:-6].any())


@dataclass(frozen=True)
class LeafTest:
    """Recognises living leaves from two stretches of the spectrum."""

    indices: Indices
    """Among the good bands: first those where a leaf is dark, then those where it is bright."""
    n_dark: int
    contrast: float
    noise: float
    axis: Axis
    """Of the good bands."""

    @classmethod
    def fit(cls, axis: Axis, sample: Floats) -> "LeafTest | None":
        """Measure the noise in a sample of the good bands. None if the wavelengths do not serve."""
        if axis.wavelengths is None or not len(sample):
            return None
        nm = axis.wavelengths[axis.good]
        for *stretches, contrast in SIGNS_OF_LEAF:
            bright, dark = (np.flatnonzero((nm >= a) & (nm <= b)) for a, b in stretches)
            if len(bright) and len(dark):
                steps = np.abs(np.diff(sample[:: len(sample) // 128 + 1, bright]))
                noise = float(np.median(steps)) if steps.size else 0.0
                return cls(np.append(dark, bright), len(dark), contrast, noise, axis[axis.good])
        return None

    def rise(self, rows: Floats) -> Floats:
        """Return how much brighter rows of ``indices`` are where a leaf is bright."""
        return rows[:, self.n_dark :].mean(axis=1) - rows[:, : self.n_dark].mean(axis=1)

    def surely(self, rows: Floats) -> Flags:
        """Mark the clear leaves, which the colour fringe at a kernel's edge cannot be taken for."""
        return replace(self, contrast=1.5 * self.contrast)(rows)

    def like_leaves(self, spectra: Floats) -> Flags:
        """Mark the mean spectra that pass. Blue plastic has a red edge too, and dye a later one."""
        found = self(spectra[:, self.indices]) & ~is_blue(self.axis, spectra)
        red, edge, top = (_mean_in(self.axis, spectra, *span) for span in (RED, SHOULDER, PLATEAU))
        if red is None or edge is None or top is None:
            return found
        return found & (edge - red > np.where(self.are_green(spectra), 0.45, 0.7) * (top - red))

    def are_green(self, spectra: Floats) -> Flags:
        """Mark the spectra that have the green peak of chlorophyll, or no band to show it."""
        green, red = (_mean_in(self.axis, spectra, *span) for span in (GREEN, RED))
        return np.ones(len(spectra), bool) if green is None or red is None else green > 1.08 * red

    def __call__(self, rows: Floats) -> Flags:
        rise, dark = self.rise(rows), rows[:, : self.n_dark].mean(axis=1)
        return (rise > self.contrast * (rise + 2 * dark)) & (rise > 8 * self.noise)


def is_blue(axis: Axis, spectra: Floats, handicap: float = 1.0) -> Flags:
    """Mark spectra that are bright blue, as belts and plates are made to be and food is not."""
    blue, red = (_mean_in(axis, spectra, *span) for span in (BLUE, (580, 690)))
    if blue is None or red is None:
        return np.zeros(len(spectra), bool)
    return (blue * handicap > 1.5 * red) & (blue * handicap > 0.3 * spectra.max(axis=1))


def redness(axis: Axis, spectra: Floats) -> Floats:
    """Return how many times brighter spectra are in the red than in the green; 1 if unknown."""
    green, red = (_mean_in(axis, spectra, *span) for span in ((500, 580), (630, 700)))
    return np.ones(len(spectra)) if green is None or red is None else red / green.clip(1e-30)


def has_band(axis: Axis, span: tuple[float, float]) -> bool:
    """Say whether a band is known to lie between two wavelengths."""
    nm = axis.wavelengths
    return nm is not None and bool(((nm >= span[0]) & (nm <= span[1])).any())


def _mean_in(axis: Axis, spectra: Floats, low: float, high: float) -> Floats | None:
    if axis.wavelengths is None:
        return None
    inside = (axis.wavelengths >= low) & (axis.wavelengths <= high)
    return spectra[:, inside].mean(axis=1) if inside.any() else None


def one_population(axis: Axis, sample: Floats) -> MaskRule:
    """Return the rule for a scene that does not part in two: keep what looks like leaf."""
    test = LeafTest.fit(axis, sample)
    found = "The method finds no split into plant and background"
    if test is not None and (passing := test(sample[:, test.indices])).mean() > 0.5:
        mean = sample[passing].mean(axis=0)[None]
        blue = is_blue(test.axis, mean - 0.9 * mean.min(), handicap=1.3)
        test = test if (test.like_leaves(mean) & ~blue)[0] else None
    if test is None:
        note = f"{found}, so the mask is empty. If the sample fills the image, use no mask."
        return MaskRule(axis.good_bands[:1], lambda rows: np.zeros(len(rows), bool), note)
    note = f"{found}, so only pixels with the spectrum of a living leaf are kept."
    return MaskRule(axis.good_bands[test.indices], test, note)
