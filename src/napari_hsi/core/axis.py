"""The spectral axis: wavelengths, bad bands, gaps, and where cameras join."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from napari_hsi.core.errors import DataError, NoWavelengthsError, WavelengthError, described
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi_options import MAX_BANDS as MAX_BANDS

GAP = 1.75
"""A step this many times the usual one is a gap; one dropped band doubles the step."""
CAMERA = "band_camera"
"""The coordinate of each band's camera. Users' tables may have a column called camera."""


@dataclass(frozen=True, eq=False)
class Axis:
    """What is known of each band of a cube or table."""

    wavelengths: Floats | None
    band: Indices
    good: Flags
    fwhm: Floats | None = None
    camera: Indices | None = None
    """In fused data, the number of each band's camera: from 1, in the order of wavelength."""

    @classmethod
    def make(
        cls,
        size: int,
        wavelengths: ArrayLike | None = None,
        *,
        band: ArrayLike | None = None,
        good: ArrayLike | None = None,
        fwhm: ArrayLike | None = None,
        camera: ArrayLike | None = None,
    ) -> "Axis":
        """Build an axis of ``size`` bands; by default all are good and numbered from 1."""
        if size > MAX_BANDS:
            raise WavelengthError(f"There are {size:,} bands; the limit is {MAX_BANDS:,}.")
        axis = cls(
            None if wavelengths is None else np.array(wavelengths, float),
            np.arange(1, size + 1) if band is None else np.array(band, int),
            np.ones(size, bool) if good is None else np.array(good, bool),
            None if fwhm is None else np.array(fwhm, float),
            None if camera is None else np.array(camera, int),
        )
        for name, values in vars(axis).items():
            if values is not None and values.shape != (size,):
                what = name if name == "wavelengths" else f"{name} values"
                raise WavelengthError(f"There are {values.size} {what} for {size} bands.")
        if axis.wavelengths is not None and not np.isfinite(axis.wavelengths).all():
            raise WavelengthError("Some wavelengths are not numbers.")
        return axis

    @classmethod
    def of(cls, data: xr.DataArray) -> "Axis":
        """Read the axis from the coordinates of a cube or table."""
        if "wavelength" not in data.dims:
            raise DataError(f"This needs a cube or a table, not {described(data)}.")
        coords = data.coords.variables
        found = {name: c.values for name, c in coords.items() if c.dims == ("wavelength",)}
        return cls.make(
            data.sizes["wavelength"],
            found.get("wavelength"),
            band=found.get("band"),
            good=found.get("good_band"),
            fwhm=found.get("fwhm"),
            camera=found.get(CAMERA),
        )

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Axis":
        """Rebuild what ``to_dict`` gave."""
        return cls.make(len(stored["band"]), **stored)

    def to_dict(self) -> dict[str, Any]:
        """Return plain lists, for JSON."""
        return {name: values.tolist() for name, values in vars(self).items() if values is not None}

    def coords(self) -> dict[str, Any]:
        """Return the xarray coordinates of this axis."""
        coords: dict[str, Any] = {
            "band": ("wavelength", self.band.copy()),
            "good_band": ("wavelength", self.good.copy()),
        }
        if self.wavelengths is not None:
            coords["wavelength"] = ("wavelength", self.wavelengths, {"units": "nm"})
        if self.fwhm is not None:
            coords["fwhm"] = ("wavelength", self.fwhm.copy())
        if self.camera is not None:
            coords[CAMERA] = ("wavelength", self.camera.copy())
        return coords

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Axis) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __len__(self) -> int:
        return len(self.band)

    def __getitem__(self, which: Any) -> "Axis":
        known = {name: values[which] for name, values in vars(self).items() if values is not None}
        return replace(self, **known)

    def __str__(self) -> str:
        count = f"{len(self)} band{'s' if len(self) != 1 else ''}"
        if self.wavelengths is None or not len(self):
            cut = len(self) and self.band.max() > len(self)
            return f"{count} without wavelengths" + (
                f", from number {self.band.min()}" if cut else ""
            )
        return f"{count}, {self.wavelengths.min():g}-{self.wavelengths.max():g} nm"

    @property
    def positions(self) -> Floats:
        """The wavelengths, or the band numbers where there are none."""
        return self.band.astype(float) if self.wavelengths is None else self.wavelengths

    @property
    def good_bands(self) -> Indices:
        """The indices of the good bands."""
        return np.flatnonzero(self.good)

    def require_wavelengths(self, purpose: str) -> Floats:
        """Return the wavelengths, or say that ``purpose`` needs them."""
        if self.wavelengths is None:
            raise NoWavelengthsError(purpose)
        return self.wavelengths

    def spacing(self) -> Floats:
        """Return the usual distance between bands around each band, ignoring gaps."""
        if len(self) < 2:
            return np.ones(len(self))
        usual = _usual_steps(self)
        return np.append(usual, usual[-1])

    def segments(self) -> list[slice]:
        """Return the runs of good bands that have no gap in them, and are of one camera."""
        joined = self.good[:-1] & self.good[1:] & self.same_camera()
        if len(self) > 2:
            joined &= np.abs(np.diff(self.positions)) <= GAP * _usual_steps(self)
        return [run for run in _runs(joined) if self.good[run.start]]

    def same_camera(self) -> Flags:
        """Mark the bands that are of the same camera as the next one."""
        return np.diff(np.ones(len(self)) if self.camera is None else self.camera) == 0

    def cameras(self) -> list[slice]:
        """Return the bands of each camera. Data that were not fused have one."""
        return _runs(self.same_camera())

    def nearest(self, wavelength: float, purpose: str, *, tolerance: float = 10.0) -> int:
        """Return the index of the good band nearest to ``wavelength``, within ``tolerance`` nm."""
        wavelengths = self.require_wavelengths(purpose)
        distance = np.where(self.good, np.abs(wavelengths - wavelength), np.inf)
        index = int(distance.argmin())
        if distance[index] > tolerance:
            raise WavelengthError(
                f"{purpose} needs a band at {wavelength:g} nm; "
                f"the nearest good band is at {wavelengths[index]:g} nm."
            )
        return index

    def _key(self) -> tuple[bytes | None, ...]:
        return tuple(None if values is None else values.tobytes() for values in vars(self).values())


def _runs(joined: Flags) -> list[slice]:
    edges = [0, *(np.flatnonzero(~joined) + 1).tolist(), len(joined) + 1]
    return [slice(a, b) for a, b in itertools.pairwise(edges)]


@lru_cache(maxsize=16)
def _usual_steps(axis: Axis) -> Floats:
    # Take the larger median of the two sides, so that a join of two detectors is not a gap.
    steps, reach = np.abs(np.diff(axis.positions)), 5
    padded = np.pad(steps, reach, constant_values=np.median(steps))
    medians = np.median(sliding_window_view(padded, reach), axis=1)
    return np.maximum(medians[: len(steps)], medians[reach + 1 :])


def dead_bands(missing: Flags, *, spare: float = 0.05) -> Flags:
    """Mark the fewest bands to give up so that all but ``spare`` of the rows are complete.

    ``missing`` is (row, band). Rows that lack most of their bands are no data and do not count.
    """
    if not missing.any():
        return np.zeros(missing.shape[1], bool)
    lacking = missing.sum(axis=1)
    missing = missing[lacking <= max(missing.shape[1] // 2, lacking.min())]
    counts = missing.sum(axis=0)
    # Giving up every band that is missing this often, or more, makes the row complete.
    rarest = np.where(missing, counts, len(missing) + 1).min(axis=1)
    cut = np.sort(rarest)[int(spare * len(missing))]
    return counts >= max(cut, min(2, len(missing)))
