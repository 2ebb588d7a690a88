"""Steps: what is done to each spectrum. A new one is a dataclass here and a test of its formula."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import ClassVar

import numpy as np

from napari_hsi.core.axis import MAX_BANDS, Axis
from napari_hsi.core.errors import RecipeError, WavelengthError
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.spectra.transform import Chain, Elementwise, Expand, Linear, Pick, Transform, Whole


@dataclass(frozen=True)
class Step(Settings):
    """A transformation of each spectrum alone. It never reads a bad band."""

    @abstractmethod
    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        """Return the transform for spectra on this axis, and the axis of its result."""

    @property
    def only_smooths(self) -> bool:
        """Whether the step evens out the values and leaves the bands as they are."""
        return False

    @property
    def keeps_kind(self) -> bool:
        """Whether reflectance stays reflectance, so that indices and masks can use the result."""
        return self.only_smooths or isinstance(self, BandPick | Bin | Resample)


@dataclass(frozen=True)
class SavitzkyGolay(Step):
    """Savitzky-Golay smoothing or derivative (per nm). It stops at gaps and bad bands."""

    name: ClassVar[str] = "savgol"
    window: int = option(13, "Bands in the window; odd", min=3, max=1001)
    order: int = option(3, "Degree of the polynomial", min=0, max=10)
    deriv: int = option(0, "Derivative; 0 only smooths", min=0, max=4)

    def check(self) -> None:
        if self.window % 2 == 0:
            raise RecipeError(f"savgol: window must be odd, not {self.window}.")
        if not self.deriv <= self.order < self.window:
            raise RecipeError(
                "savgol needs deriv <= order < window, "
                f"not deriv {self.deriv}, order {self.order}, window {self.window}."
            )

    @property
    def only_smooths(self) -> bool:
        return self.deriv == 0

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        if self.window > len(axis):
            raise RecipeError(f"savgol: the window of {self.window} exceeds the {len(axis)} bands.")
        matrix = np.zeros((len(axis), len(axis)))
        for run in axis.segments():
            size = run.stop - run.start
            if size > self.deriv:
                matrix[run, run] = self._weights(size, self.deriv)
                if self.deriv:
                    spacing = axis.positions[run] @ self._weights(size, 1)
                    matrix[run, run] /= np.where(spacing > 0, spacing, np.inf) ** self.deriv
        return _linear(matrix, axis)

    def _weights(self, size: int, deriv: int) -> Floats:
        """Return the (input, output) matrix of one run; its ends use the end windows' fits."""
        window = min(self.window, size)
        half, powers = (window - 1) / 2, np.arange(min(self.order, window - 1) + 1)
        indices = (np.arange(window)[:, None] - half) / max(half, 1)
        factors = np.array([math.perm(power, deriv) for power in powers.tolist()])
        values = factors * indices ** np.maximum(powers - deriv, 0) / max(half, 1) ** deriv
        fits = values @ np.linalg.pinv(indices**powers)
        outputs = np.arange(size)
        starts = np.clip(outputs - window // 2, 0, size - window)
        matrix = np.zeros((size, size))
        matrix[starts[:, None] + np.arange(window), outputs[:, None]] = fits[outputs - starts]
        return matrix


@dataclass(frozen=True)
class Snv(Step):
    """Standard normal variate: each spectrum gets mean 0 and population deviation 1."""

    name: ClassVar[str] = "snv"

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        return _on_good_bands(Whole(_snv, axis.good_bands), axis)


@dataclass(frozen=True)
class Msc(Step):
    """Multiplicative scatter correction. Training fills in its mean spectrum as the reference."""

    name: ClassVar[str] = "msc"
    reference: tuple[float, ...] | None = option(None, "One value for each good band")

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        reference, bands = np.array(self.reference or ()), axis.good_bands
        if len(reference) != len(bands):
            raise RecipeError(
                f"msc: the reference has {len(reference)} values for {len(bands)} good bands."
            )
        if reference.min() == reference.max():
            raise RecipeError("msc: the reference spectrum is flat.")
        return _on_good_bands(Whole(partial(_msc, reference), bands), axis)


@dataclass(frozen=True)
class Difference(Step):
    """Each band subtracted from the next. The result has the first band's wavelength."""

    name: ClassVar[str] = "difference"

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        matrix = np.zeros((len(axis), len(axis) - 1))
        for run in axis.segments():
            lower = np.arange(run.start, run.stop - 1)
            matrix[lower, lower], matrix[lower + 1, lower] = -1, 1
        return _linear(matrix, axis[:-1])


@dataclass(frozen=True)
class Absorbance(Step):
    """log10(1 / reflectance). Where reflectance is not above 0 there is no data."""

    name: ClassVar[str] = "absorbance"

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        return Elementwise(_absorbance), axis


@dataclass(frozen=True)
class ContinuumRemoval(Step):
    """Each spectrum divided by its upper convex hull."""

    name: ClassVar[str] = "continuum-removal"

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        bands = axis.good_bands
        return _on_good_bands(Whole(partial(_remove_continuum, axis.positions[bands]), bands), axis)


@dataclass(frozen=True)
class Bin(Step):
    """The mean of each run of neighbouring bands. The last run before a gap may be shorter."""

    name: ClassVar[str] = "bin"
    size: int = option(2, "Bands in a bin", min=1, max=MAX_BANDS)

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        bins = [
            slice(start, min(start + self.size, run.stop))
            for run in axis.segments()
            for start in range(run.start, run.stop, self.size)
        ]
        matrix = np.zeros((len(axis), len(bins)))
        for number, bands in enumerate(bins):
            matrix[bands, number] = 1 / (bands.stop - bands.start)
        centres = None if axis.wavelengths is None else axis.wavelengths @ matrix
        return _linear(matrix, Axis.make(len(bins), centres))


@dataclass(frozen=True)
class Resample(Step):
    """Other wavelengths: interpolated or, given their width, through Gaussian band responses."""

    name: ClassVar[str] = "resample"
    wavelengths: tuple[float, ...] = option((), "The new wavelengths in nm", min=0)
    fwhm: float | None = option(None, "Width of the new bands in nm", min=0.01)

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        old, new = axis.require_wavelengths("Resampling"), np.sort(self.wavelengths)
        if not len(new):
            raise RecipeError("resample needs wavelengths.")
        margin = axis.spacing() / 2
        outside = new[(new < old[0] - margin[0]) | (new > old[-1] + margin[-1])]
        if len(outside):
            raise WavelengthError(f"Cannot resample to {outside[0]:g} nm: the data have {axis}.")
        fwhm = None if self.fwhm is None else np.full(len(new), self.fwhm)
        result = Axis.make(len(new), new, fwhm=fwhm)
        matrix = np.zeros((len(old), len(new)))
        for run in axis.segments():
            low, high = old[run][0] - margin[run][0], old[run][-1] + margin[run][-1]
            inside = np.flatnonzero((new >= low) & (new <= high))
            matrix[:, inside] = 0
            matrix[run, inside] = self._weights(old[run], 2 * margin[run], new[inside])
        return _linear(matrix, result)

    def _weights(self, old: Floats, widths: Floats, new: Floats) -> Floats:
        if self.fwhm is None or not len(new):
            return np.array([np.interp(new, old, unit) for unit in np.eye(len(old))])
        from spectral import BandResampler

        resampler = BandResampler(old, new, widths, np.full(len(new), self.fwhm))
        return np.nan_to_num(resampler.matrix.T)


@dataclass(frozen=True)
class BandPick(Step):
    """A step that only leaves bands out."""

    @abstractmethod
    def indices(self, axis: Axis) -> Indices:
        """Return the indices of the bands to keep."""

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        indices = self.indices(axis)
        if not axis.good[indices].any():
            raise WavelengthError(f"{self.describe():.80} keeps no good band of {axis}.")
        return Pick(indices), axis[indices]


@dataclass(frozen=True)
class Crop(BandPick):
    """The bands between two wavelengths, both included."""

    name: ClassVar[str] = "crop"
    start: float | None = option(None, "Lowest wavelength in nm")
    stop: float | None = option(None, "Highest wavelength in nm")

    def indices(self, axis: Axis) -> Indices:
        wavelengths = axis.require_wavelengths("Cropping by wavelength")
        low = -np.inf if self.start is None else self.start
        high = np.inf if self.stop is None else self.stop
        return np.flatnonzero((wavelengths >= low) & (wavelengths <= high))


@dataclass(frozen=True)
class DropBadBands(BandPick):
    """Leave out the bad bands, and any ranges of wavelengths that are given."""

    name: ClassVar[str] = "drop-bad-bands"
    ranges: tuple[tuple[float, float], ...] = option((), "Further (from, to) ranges in nm")

    def indices(self, axis: Axis) -> Indices:
        keep = axis.good.copy()
        for low, high in map(sorted, self.ranges):
            wavelengths = axis.require_wavelengths("Dropping a range")
            keep &= (wavelengths < low) | (wavelengths > high)
        return np.flatnonzero(keep)


@dataclass(frozen=True)
class KeepBands(BandPick):
    """Only these bands."""

    name: ClassVar[str] = "keep-bands"
    wavelengths: tuple[float, ...] = option((), "In nm; band numbers where the data have none")

    def indices(self, axis: Axis) -> Indices:
        wanted = np.sort(self.wavelengths)
        indices = np.abs(axis.positions - wanted[:, None]).argmin(axis=1)
        # A wavelength given twice means both bands of a pair that share it.
        indices = np.minimum(
            indices + np.append(False, np.diff(wanted) == 0)[: len(indices)], len(axis) - 1
        )
        far = np.abs(axis.positions[indices] - wanted) > axis.spacing()[indices] / 2
        if far.any():
            raise WavelengthError(
                f"The recipe selects a band at {wanted[far][0]:g}; "
                f"the nearest there is lies at {axis.positions[indices][far][0]:g}."
            )
        return np.unique(indices)


def bind_all(steps: tuple[Step, ...], axis: Axis) -> tuple[Chain, Axis]:
    """Bind each step to the axis that the one before it leaves."""
    parts = []
    for step in steps:
        if not axis.good.any():
            raise WavelengthError(f"No good band is left for {step.name} among {axis}.")
        transform, axis = _bound(step, axis)
        parts.append(transform)
    if not axis.good.any():
        raise WavelengthError(f"No good band is left among {axis}.")
    return Chain(tuple(parts)), axis


@lru_cache(maxsize=16)
def _bound(step: Step, axis: Axis) -> tuple[Transform, Axis]:
    """A batch binds the same few steps to the same axis for every cube."""
    return step.bind(axis)


def _linear(matrix: Floats, axis: Axis) -> tuple[Transform, Axis]:
    """Outputs that no input reaches become bad bands."""
    good = np.count_nonzero(matrix, axis=0) > 0
    return Linear(matrix, np.where(good, 0, np.nan)), replace(axis, good=good)


def _on_good_bands(transform: Whole, axis: Axis) -> tuple[Transform, Axis]:
    return Chain((transform, Expand(axis.good_bands, len(axis)))), axis


def _row_means(rows: Floats) -> Floats:
    # BLAS sums short rows several times faster than ``mean`` does.
    return (rows @ np.full(rows.shape[1], 1 / rows.shape[1], rows.dtype))[:, None]


def _reciprocal(values: Floats, floor: Floats | float) -> Floats:
    """Return 1 / values, or NaN where they are too small to divide by."""
    return np.divide(1, values, out=np.full_like(values, np.nan), where=np.abs(values) > floor)


def _snv(rows: Floats) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):
        mean = _row_means(rows)
        centred = rows - mean
        deviation = np.sqrt(np.einsum("ij,ij->i", centred, centred) / rows.shape[1])[:, None]
        centred *= _reciprocal(deviation, 64 * np.finfo(rows.dtype).eps * np.abs(mean))
    return centred


def _msc(reference: Floats, rows: Floats) -> Floats:
    shape = reference - reference.mean()
    with np.errstate(invalid="ignore", over="ignore"):
        mean = _row_means(rows)
        centred = rows - mean
        slope = (centred @ (shape / (shape @ shape)).astype(rows.dtype))[:, None]
        centred *= _reciprocal(slope, 64 * np.finfo(rows.dtype).eps * np.abs(mean) / shape.std())
    centred += float(reference.mean())
    return centred


def _absorbance(rows: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        result = np.log10(rows)
    result[np.isinf(result)] = np.nan
    return np.negative(result, out=result)


def _remove_continuum(positions: Floats, rows: Floats) -> Floats:
    from napari_hsi.algorithms.hull import divide_by_hull

    return divide_by_hull(positions, np.ascontiguousarray(rows))
