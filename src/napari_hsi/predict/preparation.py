"""From spectra to the classifier's features: the recipe's steps with their fitted numbers."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.features import Curve
from napari_hsi.spectra.steps import bind_all
from napari_hsi.spectra.transform import Chain, Linear, Pick, Transform


@dataclass(frozen=True, eq=False)
class Preparation:
    """A recipe bound to the axis it was trained on.

    A stage is the number of the recipe's steps that data have already been through.
    Statistics are two rows: centres and spreads.
    """

    recipe: Recipe
    axis: Axis
    scale: Floats | None = None
    batch_scales: dict[str, Floats] = field(default_factory=dict)
    feature_scale: Floats | None = None
    transfer: Floats | None = None
    """Carries a new batch's features to those of training: a last row to add, under any matrix."""

    def axis_at(self, stage: int) -> Axis:
        """Return the axis after this many steps."""
        return bind_all(self.recipe.steps[:stage], self.axis)[1]

    @cached_property
    def bands(self) -> Axis:
        """The bands that are scaled and turned into features."""
        return self._final_axis[self._selected]

    @cached_property
    def joined(self) -> Flags:
        """Which of those bands adjoin the next. Selected bands do at any distance in one camera."""
        if self.recipe.bands is not None:
            return self.bands.same_camera()
        run = np.zeros(len(self._final_axis), int)
        run[[part.start for part in self._final_axis.segments()]] = 1
        return np.diff(run.cumsum()[self._selected]) == 0

    def spectra(self, stage: int) -> tuple[Indices, Chain]:
        """Return the bands needed at a stage, and the transform from them to ``bands``."""
        steps, _ = bind_all(self.recipe.steps[stage:], self.axis_at(stage))
        return Chain((steps, Pick(self._selected))).restricted(np.arange(len(self._selected)))

    def features(self, scale: Floats | None) -> tuple[Chain, int]:
        """Return the transform from ``bands`` to the features, and how many those are."""
        space, width = (self.recipe.features or Curve()).bind(self.bands.positions, self.joined)
        parts = [scaler(scale), space, scaler(self.feature_scale)]
        if self.transfer is not None:
            matrix = self.transfer[:-1] if len(self.transfer) > 1 else np.eye(width)
            parts.append(Linear(matrix, self.transfer[-1]))
        return Chain(tuple(parts)), width

    def scale_of(self, batch: Any) -> Floats | None:
        """Return the statistics stored for a batch, or the pooled ones for any other."""
        known = {batch_name(name): scale for name, scale in self.batch_scales.items()}
        return self.batch_scales.get(str(batch), known.get(batch_name(batch), self.scale))

    @cached_property
    def _final_axis(self) -> Axis:
        return self.axis_at(len(self.recipe.steps))

    @cached_property
    def _selected(self) -> Indices:
        if self.recipe.bands is None:
            return self._final_axis.good_bands
        _, kept = self.recipe.bands.bind(self._final_axis)
        return self.recipe.bands.indices(self._final_axis)[kept.good]


def scaler(statistics: Floats | None) -> Transform:
    """Return (rows - centre) / spread as a transform that merges with its linear neighbours."""
    if statistics is None:
        return Chain(())
    centre, spread = statistics
    return Linear(np.diag(1 / spread), -centre / spread)


def batch_name(value: Any) -> str:
    """Spell a batch the same whether it came as 4, 4.0, "4" or "04"."""
    return re.sub(r"(?<![\d.])0+(?=\d)", "", str(value).strip().casefold().removesuffix(".0"))
