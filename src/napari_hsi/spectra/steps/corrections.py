"""Steps that take out what scattered light and distance add to a whole spectrum."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import option
from napari_hsi.core.typing import Array, Floats
from napari_hsi.spectra.steps.step import PerCamera, Step, WholeSpectrum, linear
from napari_hsi.spectra.transform import Transform


@dataclass(frozen=True)
class Snv(WholeSpectrum):
    """Standard normal variate: each spectrum gets mean 0 and population deviation 1.

    Barnes, Dhanoa and Lister (1989), Applied Spectroscopy 43, 772-777.
    """

    name: ClassVar[str] = "snv"

    def function(self, axis: Axis, part: slice) -> Callable[[Floats], Floats]:
        return snv

    @property
    def fewest_scattered_bands(self) -> int:
        return 3

    def phrase(self) -> str:
        return self.with_scope("normalised by the standard normal variate (SNV) transformation")


@dataclass(frozen=True)
class Detrend(PerCamera, Step):
    """Each spectrum less the polynomial in wavelength that fits it best. It often follows SNV.

    Barnes, Dhanoa and Lister (1989), Applied Spectroscopy 43, 772-777.
    """

    name: ClassVar[str] = "detrend"
    order: int = option(2, "Degree of the polynomial", min=0, max=10)

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        good, matrix = axis[axis.good], np.diag(axis.good.astype(float))
        for part in self.parts(good, self.fewest_scattered_bands):
            basis, bands = _polynomials(self, good[part], self.order), axis.good_bands[part]
            matrix[np.ix_(bands, bands)] = np.eye(len(bands)) - basis @ basis.T
        return linear(matrix, axis)

    @property
    def fewest_scattered_bands(self) -> int:
        return self.order + 2

    def phrase(self) -> str:
        return self.with_scope(f"detrended by a polynomial of degree {self.order}")


@dataclass(frozen=True)
class Msc(WholeSpectrum):
    """Multiplicative scatter correction, towards the mean training spectrum.

    Geladi, MacDougall and Martens (1985), Applied Spectroscopy 39, 491-500.
    """

    name: ClassVar[str] = "msc"
    reference: tuple[float, ...] | None = option(None, "One value for each good band", learned=True)

    @property
    def baseline_order(self) -> int:
        """The degree of the polynomial that is taken out with the gain."""
        return 0

    def fit(self, rows: Floats, axis: Axis, targets: Array | None) -> Self:
        return replace(self, reference=tuple(rows.mean(axis=0, dtype=float)))

    def function(self, axis: Axis, part: slice) -> Callable[[Floats], Floats]:
        if (count := len(self.reference or ())) != len(axis):
            raise RecipeError(
                f"{self.name}: the reference has {count} values for {len(axis)} good bands."
            )
        reference = np.array(self.reference)[part]
        basis = _polynomials(self, axis[part], self.baseline_order)
        shape = reference - basis @ (basis.T @ reference)
        if np.linalg.norm(shape) <= 1e-9 * np.linalg.norm(reference):
            raise RecipeError(f"{self.name}: the reference spectrum is flat, or a mere baseline.")
        return partial(_msc, shape, reference - shape, basis)

    @property
    def fewest_scattered_bands(self) -> int:
        return self.baseline_order + 3

    def phrase(self) -> str:
        return self.with_scope("adjusted by multiplicative scatter correction")


@dataclass(frozen=True)
class Emsc(Msc):
    """Extended multiplicative signal correction: MSC that also takes out a curved baseline.

    Martens and Stark (1991), Journal of Pharmaceutical and Biomedical Analysis 9, 625-635.
    """

    name: ClassVar[str] = "emsc"
    order: int = option(2, "Degree of the baseline polynomial", min=0, max=10)

    @property
    def baseline_order(self) -> int:
        return self.order

    def phrase(self) -> str:
        return self.with_scope(
            "adjusted by extended multiplicative signal correction "
            f"(baseline polynomial of degree {self.order})"
        )


def _polynomials(step: Step, axis: Axis, order: int) -> Floats:
    """Return orthonormal (good band, degree) columns that span the polynomials up to ``order``."""
    positions = axis.positions[axis.good]
    if len(positions) < order + 2:
        raise RecipeError(
            f"{step.describe()} needs at least {order + 2} good bands, not {len(positions)}."
        )
    scaled = (positions - positions.mean()) / (np.ptp(positions) or 1)
    return np.linalg.qr(np.vander(scaled, order + 1))[0]


def _row_means(rows: Floats) -> Floats:
    # BLAS sums short rows several times faster than ``mean`` does.
    return (rows @ np.full(rows.shape[1], 1 / rows.shape[1], rows.dtype))[:, None]


def _reciprocal(values: Floats, floor: Floats | float) -> Floats:
    """Return 1 / values, or NaN where they are too small to divide by."""
    return np.divide(1, values, out=np.full_like(values, np.nan), where=np.abs(values) > floor)


def snv(rows: Floats) -> Floats:
    """Give each row mean 0 and deviation 1. A flat one becomes NaN."""
    with np.errstate(invalid="ignore", over="ignore"):
        mean = _row_means(rows)
        centred = rows - mean
        deviation = np.sqrt(np.einsum("ij,ij->i", centred, centred) / rows.shape[1])[:, None]
        centred *= _reciprocal(deviation, 64 * np.finfo(rows.dtype).eps * np.abs(mean))
    return centred


def _msc(shape: Floats, baseline: Floats, basis: Floats, rows: Floats) -> Floats:
    """``shape`` is the reference less its ``baseline``, the polynomial that fits it best."""
    basis = basis.astype(rows.dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        along = rows @ basis
        # BLAS is slow at a product over one dimension.
        rest = rows - (along @ basis.T if along.shape[1] > 1 else along * basis[0, 0])
        gain = (rest @ (shape / (shape @ shape)).astype(rows.dtype))[:, None]
        level = np.abs(along).max(axis=1, keepdims=True) / np.linalg.norm(shape)
        rest *= _reciprocal(gain, 64 * np.finfo(rows.dtype).eps * level)
    rest += baseline.astype(rows.dtype)
    return rest
