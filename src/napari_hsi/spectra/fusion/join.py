"""Where two cameras' spectra meet: which bands each keeps, and which they share."""

from dataclasses import dataclass

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import WavelengthError
from napari_hsi.core.typing import Flags, Floats, Indices

MOST_COMPARED = 8
"""Of the bands that overlap, this many around the join are read."""


@dataclass(frozen=True, eq=False)
class Join:
    """The bands of a first and a second camera, in that order, and the axis of them together."""

    axes: tuple[Axis, Axis]
    kept: tuple[Indices, Indices]
    at: float
    """The wavelength at which one camera takes over from the other."""

    @classmethod
    def of(cls, first: Axis, second: Axis, at: float | None = None) -> "Join":
        """Join at a wavelength, by default in the middle of the overlap, away from either's end.

        Bad bands have no say, because every scan of a rig must get the same bands.
        """
        ours, theirs = (axis.require_wavelengths("Fusing") for axis in (first, second))
        low, high = (first, second) if ours[0] < theirs[0] else (second, first)
        below, above = low.positions, high.positions
        if below[0] == above[0] or below[-1] >= above[-1]:
            raise WavelengthError(
                f"One camera's wavelengths lie within the other's ({first}; {second}). Fusing "
                "needs each to reach further at one end. Is it the same camera twice?"
            )
        start, stop = sorted((above[0], below[-1]))
        if at is not None and not start <= at <= stop:
            raise WavelengthError(
                f"The cameras can be joined from {start:g} to {stop:g} nm, not at {at:g} nm."
            )
        at = (start + stop) / 2 if at is None else at
        lower = np.flatnonzero(below <= at)
        # Two bands that are this close are one band twice.
        apart = min(low.spacing()[lower[-1]], high.spacing()[0]) / 2 if len(above) > 1 else 0
        upper = np.flatnonzero((above >= at) & (above > below[lower[-1]] + apart))
        upper = upper if len(upper) else np.array([len(above) - 1])
        return cls((first, second), (lower, upper) if low is first else (upper, lower), float(at))

    @property
    def first_leads(self) -> bool:
        """Whether the first camera has the shorter wavelengths."""
        return bool(self.axes[0].positions[0] < self.axes[1].positions[0])

    @property
    def axis(self) -> Axis:
        """The axis of the result."""
        parts = [axis[kept] for axis, kept in zip(self.axes, self.kept, strict=True)]
        low, high = parts if self.first_leads else parts[::-1]
        counts = [len(part[bands]) for part in (low, high) for bands in part.cameras()]
        return Axis.make(
            len(low) + len(high),
            np.append(low.positions, high.positions),
            good=np.append(low.good, high.good),
            fwhm=None if low.fwhm is None or high.fwhm is None else np.append(low.fwhm, high.fwhm),
            camera=np.repeat(np.arange(len(counts)) + 1, counts),
        )

    def overlap(self) -> tuple[Floats, Floats] | None:
        """Return weights for each camera's bands that give its mean over the same wavelengths."""
        first, second = self.axes
        wanted = np.union1d(*(axis.positions[axis.good] for axis in self.axes))
        wanted = wanted[_covered(first, wanted) & _covered(second, wanted)]
        if not len(wanted):
            return None
        wanted = wanted[np.argsort(np.abs(wanted - self.at), kind="stable")[:MOST_COMPARED]]
        return _mean_at(first, wanted), _mean_at(second, wanted)


def _covered(axis: Axis, wanted: Floats) -> Flags:
    runs = np.array([axis.positions[run][[0, -1]] for run in axis.segments()]).reshape(-1, 2)
    within = (wanted >= runs[:, :1] - 0.01) & (wanted <= runs[:, 1:] + 0.01)
    return np.asarray(within.any(axis=0))


def _mean_at(axis: Axis, wanted: Floats) -> Floats:
    good, weights = axis.good_bands, np.zeros(len(axis))
    places = np.interp(wanted, axis.positions[good], np.arange(len(good)))
    below, above = np.floor(places).astype(int), np.ceil(places).astype(int)
    np.add.at(weights, good[below], 1 - (places - below))
    np.add.at(weights, good[above], places - below)
    return weights / len(wanted)
