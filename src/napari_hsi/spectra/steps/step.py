"""What every step can do, and how several are bound to an axis and fitted."""

from abc import abstractmethod
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Self

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, WavelengthError
from napari_hsi.core.settings import Settings
from napari_hsi.core.typing import Array, Floats
from napari_hsi.spectra.transform import Chain, Expand, Linear, Transform, Whole


@dataclass(frozen=True)
class Step(Settings):
    """A transformation of each spectrum alone. It never reads a bad band.

    A step that learns from the training spectra has fields that are ``learned``, and a ``fit``
    that fills them in. It is fitted inside each fold, and saved with the model.
    """

    @abstractmethod
    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        """Return the transform for spectra on this axis, and the axis of its result."""

    def fit(self, rows: Floats, axis: Axis, targets: Array | None) -> Self:
        """Return the step fitted to complete (sample, good band) rows, and any targets."""
        return self

    def phrase(self) -> str:
        """Complete "Spectra were ..." for a methods section."""
        return f"processed by {self.describe()}"

    @property
    def needs_fitting(self) -> bool:
        """Whether a learned field is still empty."""
        return any(getattr(self, name) is None for name in self._learned_fields())

    def unfitted(self) -> Self:
        """Return the step without what it has learned."""
        return replace(self, **dict.fromkeys(self._learned_fields()))

    @property
    def only_smooths(self) -> bool:
        """Whether the step evens out the values and leaves the bands as they are."""
        return False

    @property
    def keeps_kind(self) -> bool:
        """Whether reflectance stays reflectance, so that indices and masks can use the result."""
        return self.only_smooths

    @property
    def fewest_scattered_bands(self) -> int | None:
        """How many selected bands the step needs; None if it needs neighbouring ones."""
        return None

    def _learned_fields(self) -> list[str]:
        return [spec.name for spec in fields(self) if spec.metadata.get("learned")]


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


def fit_steps(
    steps: tuple[Step, ...], rows: Floats, axis: Axis, targets: Array | None = None
) -> tuple[Step, ...]:
    """Fit each step that needs it to (sample, band) rows, as the steps before it leave them."""
    fitted = []
    for step in steps:
        if step.needs_fitting:
            good = rows[:, axis.good]
            if not (complete := np.isfinite(good).all(axis=1)).any():
                raise DataError(f"{step.name} found no complete spectrum to be fitted to.")
            known = None if targets is None else targets[complete]
            step = step.fit(good[complete], axis, known)
        fitted.append(step)
        transform, axis = bind_all((step,), axis)
        rows = transform(rows)
    return tuple(fitted)


@lru_cache(maxsize=16)
def _bound(step: Step, axis: Axis) -> tuple[Transform, Axis]:
    """Bind a step, cached because a batch binds the same steps to the same axis for every cube."""
    return step.bind(axis)


def linear(matrix: Floats, axis: Axis) -> tuple[Transform, Axis]:
    """Return a matrix as a transform. Outputs that no input reaches become bad bands."""
    good = np.count_nonzero(matrix, axis=0) > 0
    return Linear(matrix, np.where(good, 0, np.nan)), replace(axis, good=good)


def on_good_bands(transform: Whole, axis: Axis) -> tuple[Transform, Axis]:
    """Return a function of the good bands as a transform of all, in which the others are NaN."""
    return Chain((transform, Expand(axis.good_bands, len(axis)))), axis
