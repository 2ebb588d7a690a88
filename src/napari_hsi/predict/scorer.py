"""A model bound to one spectral axis, at work on rows of spectra."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from napari_hsi.core.sampling import is_complete
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.predictor import Predictor
from napari_hsi.predict.rule import NO_CLASS
from napari_hsi.spectra.transform import Chain, Linear, Transform

if TYPE_CHECKING:
    from napari_hsi.predict.model import Model


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model bound to one axis. Its methods take (pixel, band) rows of ``bands`` alone."""

    model: "Model"
    bands: Indices
    features: Chain

    def scores(self, rows: Floats) -> Floats:
        """Return (pixel, output) scores, NaN for no data."""
        transform, predictor = self.shortest
        return self._where_complete(predictor.scores, transform, rows, np.nan)

    def probabilities(self, rows: Floats) -> Floats:
        """Return calibrated (pixel, class) probabilities, NaN for no data."""
        return self.model.rule.probabilities(self.scores(rows))

    def responses(self, rows: Floats) -> Floats:
        """Return what changes smoothly with a spectrum: its values, or its probabilities."""
        return self.scores(rows) if self.model.is_regression else self.probabilities(rows)

    def unfamiliarity(self, rows: Floats) -> Floats:
        """Return how unlike the training material each pixel is; above 1 is unfamiliar."""
        if (floor := self.model.rule.floor) is not None:
            return self.scores(rows).max(axis=1) / floor
        return self._where_complete(self.model.novelty, self.features, rows, np.nan)

    def answers(self, rows: Floats) -> Array:
        """Return the index of each pixel's class, or its values; else the target's ``missing``."""
        model, target = self.model, self.model.target
        if model.rule.takes_largest_score and not target.is_regression:
            # The class of the largest score, which some predictors find without the scores.
            transform, predictor = self.shortest
            answers = self._where_complete(predictor.decide, transform, rows, NO_CLASS)
        else:
            answers = target.decide(self.scores(rows), model.rule)
        if model.recipe.decision.leave_unfamiliar:
            answers[self.unfamiliarity(rows) > 1] = target.missing
        return answers

    def feature_rows(self, rows: Floats) -> Floats:
        """Return the rows as the classifier sees them."""
        return self.features(rows.astype(np.float32, copy=False))

    @cached_property
    def shortest(self) -> tuple[Transform, Predictor]:
        """The last matrix merged into the predictor, where that can absorb it."""
        *before, last = self.features.parts or [self.features]
        if isinstance(last, Linear):
            offset = np.zeros(last.matrix.shape[1]) if last.offset is None else last.offset
            if (folded := self.model.predictor.folded(last.matrix, offset)) is not None:
                return Chain(before), folded
        return self.features, self.model.predictor

    def _where_complete(
        self, function: Callable[[Floats], Array], transform: Transform, rows: Floats, fill: float
    ) -> Array:
        rows = rows.astype(np.float32, copy=False)
        features = transform(rows)
        complete = is_complete(features)
        if complete.all():
            return function(features)
        known = function(features[complete])
        dtype = np.intp if known.dtype.kind in "iu" else known.dtype
        result = np.full((len(rows), *known.shape[1:]), fill, dtype)
        result[complete] = known
        return result
