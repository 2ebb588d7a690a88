"""Steps that change which bands there are."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from napari_hsi.core.axis import MAX_BANDS, Axis
from napari_hsi.core.errors import RecipeError, WavelengthError
from napari_hsi.core.settings import option
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.core.wording import bands_phrase, counted, listed
from napari_hsi.spectra.steps.step import Step, linear
from napari_hsi.spectra.transform import Pick, Transform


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
        camera = None if axis.camera is None else axis.camera[[bands.start for bands in bins]]
        return linear(matrix, Axis.make(len(bins), centres, camera=camera))

    @property
    def keeps_kind(self) -> bool:
        return True

    def phrase(self) -> str:
        return f"averaged in bins of {counted(self.size, 'adjacent band')}"


@dataclass(frozen=True)
class Resample(Step):
    """Other wavelengths: interpolated or, given their width, through Gaussian band responses."""

    name: ClassVar[str] = "resample"
    wavelengths: tuple[float, ...] = option((), "The new wavelengths in nm", min=0)
    fwhm: float | None = option(None, "Width of the new bands in nm", min=0.01)
    bad: tuple[int, ...] | None = option(
        None, "Which of the new bands, counted from 1, count as bad", min=1
    )

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        old, new = axis.require_wavelengths("Resampling"), np.sort(self.wavelengths)
        if not len(new):
            raise RecipeError("resample needs wavelengths.")
        margin = axis.spacing() / 2
        outside = new[(new < old[0] - margin[0]) | (new > old[-1] + margin[-1])]
        if len(outside):
            raise WavelengthError(f"Cannot resample to {outside[0]:g} nm: the data have {axis}.")
        fwhm = None if self.fwhm is None else np.full(len(new), self.fwhm)
        matrix = np.zeros((len(old), len(new)))
        for run in axis.segments():
            low, high = old[run][0] - margin[run][0], old[run][-1] + margin[run][-1]
            inside = np.flatnonzero((new >= low) & (new <= high))
            matrix[:, inside] = 0
            matrix[run, inside] = self._weights(old[run], 2 * margin[run], new[inside])
        matrix[:, np.isin(np.arange(len(new)) + 1, self.bad or ())] = 0
        camera = None
        if axis.camera is not None:
            # A band that gets no value goes with the nearest one.
            nearness = np.where(matrix.any(axis=0), matrix, -np.abs(old[:, None] - new))
            camera = axis.camera[nearness.argmax(axis=0)]
        return linear(matrix, Axis.make(len(new), new, fwhm=fwhm, camera=camera))

    def _weights(self, old: Floats, widths: Floats, new: Floats) -> Floats:
        if self.fwhm is None or not len(new):
            return np.array([np.interp(new, old, unit) for unit in np.eye(len(old))])
        from spectral import BandResampler

        resampler = BandResampler(old, new, widths, np.full(len(new), self.fwhm))
        return np.nan_to_num(resampler.matrix.T)

    @property
    def keeps_kind(self) -> bool:
        return True

    def phrase(self) -> str:
        if self.fwhm is None:
            return f"interpolated linearly to {bands_phrase(self.wavelengths)}"
        response = f"Gaussian responses of {self.fwhm:g} nm full width at half maximum"
        return f"resampled to {bands_phrase(self.wavelengths)} with {response}"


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

    @property
    def keeps_kind(self) -> bool:
        return True

    @property
    def fewest_scattered_bands(self) -> int:
        return 1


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

    def phrase(self) -> str:
        if self.start is None:
            if self.stop is None:
                return "kept over their full range"
            return f"cropped to wavelengths up to {self.stop:g} nm"
        if self.stop is None:
            return f"cropped to wavelengths from {self.start:g} nm upwards"
        return f"cropped to {self.start:g}–{self.stop:g} nm"


@dataclass(frozen=True)
class KeepCamera(BandPick):
    """Only the bands of one camera of fused data."""

    name: ClassVar[str] = "keep-camera"
    number: int = option(1, "1 is the camera of the shortest wavelengths", min=1, max=9)

    def indices(self, axis: Axis) -> Indices:
        cameras = np.ones(len(axis)) if axis.camera is None else axis.camera
        if self.number not in cameras:
            raise WavelengthError(
                f"These data ({axis}) have no camera {self.number}. Fuse two cameras first: "
                "hsi.fuse, --fuse-with, or Second camera on the Data page."
            )
        return np.flatnonzero(cameras == self.number)

    def phrase(self) -> str:
        return f"reduced to the bands of camera {self.number}"


@dataclass(frozen=True)
class Part(BandPick):
    """A stretch of the good bands, such as the first third, whatever their wavelengths."""

    name: ClassVar[str] = "part"
    start: float = option(0.0, "The share of the bands that come before it", min=0, max=1)
    stop: float = option(1.0, "The share at which it ends", min=0, max=1)

    def indices(self, axis: Axis) -> Indices:
        bands = axis.good_bands
        return bands[round(self.start * len(bands)) : round(self.stop * len(bands))]

    def phrase(self) -> str:
        return f"cut to the stretch from {self.start:.0%} to {self.stop:.0%} of their bands"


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

    def phrase(self) -> str:
        ranges = listed(f"{min(span):g}–{max(span):g}" for span in self.ranges)
        return (
            f"cleared of bad bands and of those at {ranges} nm"
            if ranges
            else "cleared of bad bands"
        )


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

    def phrase(self) -> str:
        return f"reduced to {bands_phrase(self.wavelengths)}"
