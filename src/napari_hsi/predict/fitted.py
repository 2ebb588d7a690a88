"""The numbers that training leaves, and their use on rows of spectra."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import Kind
from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.matching import match_bands
from napari_hsi.predict.novelty import Novelty
from napari_hsi.predict.predictor import Predictor
from napari_hsi.predict.preparation import Preparation
from napari_hsi.predict.rule import NO_CLASS, DecisionRule
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.history import History, describe
from napari_hsi.spectra.steps import BandPick
from napari_hsi.spectra.transform import Chain, Linear, Transform

KEPT_SCORERS = 16
"""Merging the matrices takes milliseconds, which a batch of small cubes would feel."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """Everything that a model knows."""

    preparation: Preparation
    predictor: Predictor
    novelty: Novelty
    rule: DecisionRule
    classes: Array
    """The labels as they were given in training; empty for regression."""
    legend: Legend
    """The value, name and colour of each of those classes in a map."""
    kind: Kind | None
    level: tuple[float, float] | None
    """The range of brightness of the unprocessed training spectra, if training saw them."""
    examples: Floats
    """A few training spectra, whose scores a model file checks on loading."""
    example_stage: int
    notes: tuple[str, ...] = ()
    """What training chose or left out."""

    @property
    def recipe(self) -> Recipe:
        """The recipe as it was fitted, with nothing left to search."""
        return self.preparation.recipe

    @property
    def is_regression(self) -> bool:
        """Whether the model predicts a measured value rather than a class."""
        return not len(self.classes)

    def stage_of(self, history: History) -> int:
        """Return how many of the model's steps the data have been through, or refuse them."""
        steps, axis = self.recipe.steps, self.preparation.axis
        if not history.steps:
            return 0
        stage = len(history.steps)
        if history.steps != steps[:stage]:
            # Cropping that was the first thing done to the data is not in their record.
            leading = next((n for n, s in enumerate(steps) if not isinstance(s, BandPick)), 0)
            axis, stage = self.preparation.axis_at(leading), stage + leading
            if history.steps != steps[leading:stage]:
                raise DataError(
                    f"The data have been through {describe(history.steps)}, but the model's steps "
                    f"are {describe(steps)}. Give it unprocessed data; it applies the steps itself."
                )
        if history.original_axis.good.sum() != axis.good.sum():
            raise DataError(
                f"The data's steps ran on {history.original_axis.good.sum()} good bands and the "
                f"model's on {axis.good.sum()}. Give it unprocessed data."
            )
        return stage

    def spectra(self, axis: Axis, stage: int) -> tuple[Indices, Chain]:
        """Return the bands of ``axis`` to read, and the transform to the bands that are scaled."""
        needed, steps = self.preparation.spectra(stage)
        matching = match_bands(self.preparation.axis_at(stage), needed, axis)
        return Chain((matching, steps)).restricted(np.arange(len(self.preparation.bands)))

    def scorer(self, axis: Axis, stage: int, scale: Floats | None) -> "Scorer":
        """Bind the model to data on ``axis``."""
        key = (axis, stage, None if scale is None else scale.tobytes())
        if (scorer := self._scorers.get(key)) is None:
            inputs, spectra = self.spectra(axis, stage)
            features, width = self.preparation.features(scale)
            used, chain = Chain((spectra, features)).restricted(np.arange(width))
            scorer = Scorer(self, inputs[used], chain)
            if len(self._scorers) < KEPT_SCORERS:
                self._scorers[key] = scorer
        return scorer

    @cached_property
    def _scorers(self) -> dict[Hashable, "Scorer"]:
        return {}


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model bound to one axis. Its methods take (pixel, band) rows of ``bands`` alone."""

    fitted: Fitted
    bands: Indices
    features: Chain

    def scores(self, rows: Floats) -> Floats:
        """Return (pixel, output) scores, NaN for no data."""
        transform, predictor = self._shortest
        return self._where_complete(predictor.scores, transform, rows, np.nan)

    def probabilities(self, rows: Floats) -> Floats:
        """Return calibrated (pixel, class) probabilities, NaN for no data."""
        return self.fitted.rule.probabilities(self.scores(rows))

    def unfamiliarity(self, rows: Floats) -> Floats:
        """Return how unlike the training material each pixel is; above 1 is unfamiliar."""
        return self._where_complete(self.fitted.novelty, self.features, rows, np.nan)

    def values(self, rows: Floats) -> Floats:
        """Return the measured value that a regression model predicts, NaN for no data."""
        return self._unless_unfamiliar(self.scores(rows)[:, 0], rows, np.nan)

    def codes(self, rows: Floats) -> Indices:
        """Return the index of each pixel's class, or NO_CLASS."""
        if self.fitted.rule.threshold is None:
            transform, predictor = self._shortest
            codes = self._where_complete(predictor.decide, transform, rows, NO_CLASS)
        else:
            codes = self.fitted.rule.decide(self.probabilities(rows))
        return self._unless_unfamiliar(codes, rows, NO_CLASS)

    def _unless_unfamiliar(self, results: Array, rows: Floats, fill: float) -> Array:
        if self.fitted.recipe.decision.leave_unfamiliar:
            return np.where(self.unfamiliarity(rows) > 1, fill, results)
        return results

    @cached_property
    def _shortest(self) -> tuple[Transform, Predictor]:
        """The last matrix merged into the predictor, where that can absorb it."""
        *before, last = self.features.parts or [self.features]
        if isinstance(last, Linear):
            offset = np.zeros(last.matrix.shape[1]) if last.offset is None else last.offset
            if (folded := self.fitted.predictor.folded(last.matrix, offset)) is not None:
                return Chain(before), folded
        return self.features, self.fitted.predictor

    def _where_complete(
        self, function: Callable[[Floats], Array], transform: Transform, rows: Floats, fill: float
    ) -> Array:
        rows = rows.astype(np.float32, copy=False)
        features = transform(rows)
        with np.errstate(invalid="ignore", over="ignore"):
            complete = np.isfinite(features @ np.ones(features.shape[1], np.float32))
        if complete.all():
            return function(features)
        known = function(features[complete])
        dtype = np.intp if known.dtype.kind in "iu" else known.dtype
        result = np.full((len(rows), *known.shape[1:]), fill, dtype)
        result[complete] = known
        return result
