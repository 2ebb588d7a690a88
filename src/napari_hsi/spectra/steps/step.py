"""What every step can do, and how several are bound to an axis and fitted."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, WavelengthError
from napari_hsi.core.settings import Settings, option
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


@dataclass(frozen=True)
class PerCamera(Settings):
    """The choice to treat each camera of fused data on its own."""

    _: KW_ONLY
    per_camera: bool = option(False, "In fused data, treat each camera's bands on their own")

    def parts(self, axis: Axis, fewest: int | None = None) -> list[slice]:
        """Return the runs of the axis's bands that are treated together.

        A band search may leave a camera with too few bands, which then stay as they are.
        """
        if not self.per_camera or len(cameras := axis.cameras()) == 1:
            return [slice(0, len(axis))]
        return [part for part in cameras if part.stop - part.start >= (fewest or 1)]

    def to_dict(self) -> dict[str, Any]:
        # Records of steps are compared as text, and those of one camera never name this.
        return {k: v for k, v in super().to_dict().items() if k != "per_camera" or v}

    def with_scope(self, phrase: str) -> str:
        """Add to a phrase for a methods section that the cameras were kept apart, if they were."""
        return f"{phrase}, for each camera separately" if self.per_camera else phrase


@dataclass(frozen=True)
class WholeSpectrum(PerCamera, Step):
    """A step whose every result depends on all good bands, or on all those of one camera."""

    @abstractmethod
    def function(self, axis: Axis, part: slice) -> Callable[[Floats], Floats]:
        """Return the function of rows of one part of ``axis``, which holds the good bands."""

    def bind(self, axis: Axis) -> tuple[Transform, Axis]:
        good, bands = axis[axis.good], axis.good_bands
        parts = self.parts(good, self.fewest_scattered_bands)
        functions = [(part, self.function(good, part)) for part in parts]
        is_whole = parts == [slice(0, len(good))]
        function = functions[0][1] if is_whole else SideBySide(functions)
        return Chain((Whole(function, bands), Expand(bands, len(axis)))), axis


@dataclass(frozen=True)
class SideBySide:
    """A function for each of some runs of the bands."""

    functions: list[tuple[slice, Any]]

    def __call__(self, rows: Floats) -> Floats:
        result = rows.copy("K")
        for part, function in self.functions:
            result[:, part] = function(rows[:, part])
        return result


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
