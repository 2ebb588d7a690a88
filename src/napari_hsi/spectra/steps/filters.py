"""Steps that work along the spectrum, and absorbance."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import option
from napari_hsi.core.typing import Floats
from napari_hsi.spectra.steps.step import Step, WholeSpectrum, linear
from napari_hsi.spectra.transform import Elementwise, Transform

_ORDINALS = ("", "first", "second", "third", "fourth")


@dataclass(frozen=True)
class SavitzkyGolay(Step):
    """Savitzky-Golay smoothing or derivative (per nm). It stops at gaps, joins and bad bands.

    A gap is a step of 1.75 times the usual one. A run of bands that is shorter than the window gets
    a shorter window. On evenly spaced bands, the result equals SciPy's.
    """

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
        return linear(matrix, axis)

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

    def phrase(self) -> str:
        verb = f"converted to their {_ORDINALS[self.deriv]} derivative"
        return (
            f"{verb if self.deriv else 'smoothed'} with a Savitzky–Golay filter "
            f"(window of {self.window} bands, polynomial order {self.order})"
        )


@dataclass(frozen=True)
class Difference(Step):
    """Each band subtracted from the next. The result has the first band's wavelength."""

    name: ClassVar[str] = "difference"

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        matrix = np.zeros((len(axis), len(axis) - 1))
        for run in axis.segments():
            lower = np.arange(run.start, run.stop - 1)
            matrix[lower, lower], matrix[lower + 1, lower] = -1, 1
        return linear(matrix, axis[:-1])

    def phrase(self) -> str:
        return "converted to differences between adjacent bands"


@dataclass(frozen=True)
class Absorbance(Step):
    """log10(1 / reflectance). Where reflectance is not above 0 there is no data."""

    name: ClassVar[str] = "absorbance"

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        return Elementwise(_absorbance), axis

    @property
    def fewest_scattered_bands(self) -> int:
        return 1

    def phrase(self) -> str:
        return "converted to apparent absorbance, log₁₀(1/R)"


@dataclass(frozen=True)
class ContinuumRemoval(WholeSpectrum):
    """Each spectrum divided by its upper convex hull."""

    name: ClassVar[str] = "continuum-removal"

    def function(self, axis: Axis, part: slice) -> Callable[[Floats], Floats]:
        return partial(_remove_continuum, axis.positions[part])

    def phrase(self) -> str:
        return self.with_scope("divided by their upper convex hull (continuum removal)")


def _absorbance(rows: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        result = np.log10(rows)
    result[np.isinf(result)] = np.nan
    return np.negative(result, out=result)


def _remove_continuum(positions: Floats, rows: Floats) -> Floats:
    from napari_hsi.algorithms.hull import divide_by_hull

    return divide_by_hull(positions, np.ascontiguousarray(rows))
