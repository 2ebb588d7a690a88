"""Checks that values are plausible for their supposed kind and scale.

Files often do not say what they hold. Calibration, extraction and prediction each pass a sample
of spectra to ``doubt_about``.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import LARGEST_FRACTION, are_fractions
from napari_hsi.core.sampling import complete_rows, sample_grid
from napari_hsi.core.typing import Floats, Indices

LEVEL_FACTOR = 20
"""No scene is this many times brighter or darker than another throughout."""
BRIGHTEST_FACTOR = 50
"""No white panel is this many times brighter than a sample."""
FEWEST_BANDS_FOR_SHAPE = 8
SCALE_REMEDY = (
    "Are they counts, percent or reflectance? Calibrate them, or give their scale "
    "(scale= or --scale; 100 for percent)."
)


class ImplausibleError(DataError):
    """Values cannot be what they were taken for."""


@dataclass(frozen=True)
class Expected:
    """What spectra should be like."""

    level: tuple[float, float]
    """The mean size of the darkest and of the brightest spectrum."""
    examples: Floats | None = None
    """Spectra whose shapes tell reflectance from absorbance."""
    as_measured: bool = True
    """Whether the values keep the size that they were measured in, as after smoothing."""
    may_be_dark: bool = False
    """Whether there may be nothing but background."""

    @classmethod
    def like(cls, spectra: Floats, *, as_measured: bool = True) -> "Expected | None":
        """Expect spectra like these, if any of them has values."""
        spectra = complete_rows(spectra)
        if not len(_levels(spectra)):
            return None
        return cls(level_range(spectra), spectra[:: len(spectra) // 8 + 1], as_measured)


def doubt_about(sample: Floats, expected: Expected | None = None) -> str | None:
    """Return why (pixel, band) rows cannot be as expected, or by default reflectance, if so.

    The reason is worded to follow "the values".
    """
    if expected is None:
        return _unlike_reflectance(sample)
    sample = complete_rows(sample)
    if not len(levels := _levels(sample)):
        return None
    examples = expected.examples if expected.as_measured else None
    if examples is not None and _has_the_other_shape(sample, examples):
        return (
            "look like absorbance where reflectance was expected, or the reverse. Say what "
            "each is on opening it (kind= or --kind), and a model converts between them."
        )
    if _is_on_another_scale(levels, expected):
        low, high = expected.level
        return (
            f"are about {np.median(levels):.3g}, where {low:.3g} to {high:.3g} was expected. "
            f"{SCALE_REMEDY}"
        )
    return None


def level_range(spectra: Floats) -> tuple[float, float]:
    """Return the mean size of the darkest and of the brightest spectrum."""
    levels = np.abs(spectra).mean(axis=1)
    return float(levels.min()), float(levels.max())


def looks_like_absorbance(spectrum: Floats, wavelengths: Floats | None) -> bool:
    """Say whether a spectrum peaks where water and chlorophyll absorb; reflectance dips there."""
    if wavelengths is None:
        return False
    votes = []
    for absorbed, clear, least in ((1930, 1850, 0.05), (1450, 1300, 0.1), (670, 800, 0.3)):
        indices = [np.abs(wavelengths - nm).argmin() for nm in (absorbed, clear)]
        if np.allclose(wavelengths[indices], (absorbed, clear), atol=20):
            rise = np.subtract(*spectrum[indices]) / (np.ptp(spectrum) or 1)
            votes.append(np.sign(rise) * (abs(rise) > least))
    return sum(votes) > 0


def shows_absorbance(data: xr.DataArray) -> bool:
    """Say whether some spectra of a cube are clearly a leaf's or wet food's upside down."""
    bands = absorption_bands(Axis.of(data))
    return bool(len(bands)) and peaks_where_absorbed(sample_grid(data, bands))


def absorption_bands(axis: Axis) -> Indices:
    """Return a band that chlorophyll or water absorbs and a clear one, or none."""
    if axis.wavelengths is not None and axis.good.any():
        for pair in ((670, 800), (1450, 1300)):
            distances = np.where(axis.good, np.abs(axis.wavelengths - np.c_[pair].T), np.inf)
            if distances.min(axis=1).max() <= 30:
                return distances.argmin(axis=1)
    return np.empty(0, int)


def peaks_where_absorbed(pairs: Floats) -> bool:
    """Say whether (pixel, 2) rows of ``absorption_bands`` can only be absorbance."""
    absorbed, clear = complete_rows(pairs).T
    if not len(clear) or not are_fractions(pairs / 2):
        return False
    # Glare is bright in both bands, and nothing that is scanned is so much darker in the second.
    rising = np.mean((absorbed > 0.6) & (absorbed > 1.6 * clear) & (absorbed > clear + 0.35))
    return bool(rising > 0.02 and np.mean(clear > absorbed + 0.25) < rising / 10)


def _levels(spectra: Floats) -> Floats:
    levels = np.abs(spectra).mean(axis=1)
    return levels[levels > 0]


def _unlike_reflectance(sample: Floats) -> str | None:
    known = sample[np.isfinite(sample)]
    # Counting is quicker than sorting, and settles it for nearly every scan.
    if np.count_nonzero((known < 0) | (known > LARGEST_FRACTION)) <= len(known) / 5:
        return None
    low, middle, high, top = np.quantile(known, [0.25, 0.5, 0.75, 1])
    if high > LARGEST_FRACTION:
        return f"would be reflectances of up to {high:.3g} and more"
    if low < -0.1 or (middle < -0.02 and high < 0) or top < 0:
        return f"lie below the dark reference, at reflectances of about {low:.2g}"
    return None


def _is_on_another_scale(levels: Floats, expected: Expected) -> bool:
    low, high = expected.level
    darkest, brightest = np.quantile(levels, [0, 0.99])
    limit = BRIGHTEST_FACTOR * high
    if expected.as_measured and high <= LARGEST_FRACTION:
        limit = min(limit, max(1.5 * LARGEST_FRACTION, 5 * high))
    if brightest > limit or darkest > LEVEL_FACTOR * high:
        return True
    only_fractions = expected.as_measured and low > LARGEST_FRACTION and are_fractions(levels)
    return bool(brightest * LEVEL_FACTOR < low and (only_fractions or not expected.may_be_dark))


def _has_the_other_shape(sample: Floats, examples: Floats) -> bool:
    """Say whether spectra match the examples only after converting one way or the other."""
    if sample.shape[1] < FEWEST_BANDS_FOR_SHAPE or not are_fractions(examples / 2):
        return False
    step = sample.shape[1] // 64 + 1
    sample, examples = sample[:, ::step].astype(float), examples[:, ::step].astype(float)
    if _share_alike(sample, examples, 0.5) > 0.005:
        return False
    with np.errstate(all="ignore"):
        converted = [-np.log10(sample), 10 ** -sample.clip(-9, 9)]
    return any(_share_alike(spectra, examples, 0.9, near=True) > 0.02 for spectra in converted)


def _share_alike(sample: Floats, examples: Floats, least: float, *, near: bool = False) -> float:
    """Return the share of spectra that correlate with an example and, if ``near``, lie near it."""
    with np.errstate(all="ignore"):
        ours, theirs = (rows - rows.mean(axis=1, keepdims=True) for rows in (sample, examples))
        spreads = np.linalg.norm(ours, axis=1)[:, None], np.linalg.norm(theirs, axis=1)
        alike = ours @ theirs.T > least * spreads[0] * spreads[1]
        ratios = [spreads[0] / spreads[1], sample.mean(axis=1)[:, None] / examples.mean(axis=1)]
        for ratio in ratios if near else ratios[:1]:
            alike &= (ratio > (0.5 if near else 0.2)) & (ratio < (2 if near else np.inf))
    return float(alike.any(axis=1).mean())
