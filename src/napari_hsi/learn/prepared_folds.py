"""Each fold as the classifier sees it. Work that folds or recipes have in common is done once."""

import threading
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_hsi.core.progress import Progress
from napari_hsi.core.sampling import is_complete
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fit.blocks import Blocks, OtherBlocks
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fitting import (
    features_of,
    fixed_preparation,
    prepare,
    training_data,
)
from napari_hsi.learn.splits import Fold, Split
from napari_hsi.predict.preparation import Preparation
from napari_hsi.recipes.recipe import Recipe

MOST_VALUES = 2**28
"""The features of the folds that are held at one time may take 1 GB."""


@dataclass(frozen=True, eq=False)
class PreparedFold:
    """The training data of a fold, and the features of its held-out samples."""

    recipe: Recipe
    training: Dataset
    data: TrainingData
    outputs: Indices
    """The dataset's output for each of those that are trained on."""
    complete: Flags
    """Which held-out samples the steps leave with values."""
    features: Floats
    """The features of those samples."""
    seconds: float
    """How long those took."""

    def of_each_sample(self, values: Floats) -> Floats:
        """Turn values for the features into float32 for all held-out samples, with NaN for gaps."""
        if len(values) == len(self.complete):
            return values.astype(np.float32, copy=False)
        result = np.full((len(self.complete), *values.shape[1:]), np.nan, np.float32)
        result[self.complete] = values
        return result


@dataclass(frozen=True, eq=False)
class _Common:
    """The features of all samples, under a preparation that learns nothing from them."""

    preparation: Preparation
    blocks: Blocks
    seconds: float


class PreparedFolds:
    """While ``searching``, prepared folds are kept for the next recipes that begin the same way."""

    def __init__(
        self, samples: Dataset, split: Split, *, searching: bool, own_scaling: bool
    ) -> None:
        self.samples, self.split, self._own_scaling = samples, split, own_scaling
        size = max(len(f.train) + len(f.test) for f in split) * samples.table.shape[1]
        self.room = MOST_VALUES // size
        """How many folds fit in the memory at once."""
        self._keeps = searching and self.room >= len(split)
        self._kept: dict[Fold, tuple[object, PreparedFold]] = {}
        self._common: tuple[object, _Common | None] = None, None
        self._lock = threading.Lock()

    def key(self, recipe: Recipe) -> tuple[object, ...]:
        """Return all that decides what a classifier is fitted to."""
        slots = vars(recipe) | {"classifier": None}
        return (*slots.values(), min(recipe.most_samples or len(self.samples), len(self.samples)))

    def get(self, recipe: Recipe, fold: Fold, progress: Progress, *, shared: bool) -> PreparedFold:
        """Prepare a fold. ``shared`` says that the other folds get the same recipe."""
        key = self.key(recipe)
        if (kept := self._kept.get(fold)) is not None and kept[0] == key:
            kept[1].data.progress = progress
            return kept[1]
        training = self.samples[fold.train]
        rows: Floats | OtherBlocks
        if shared and (common := self._common_to_all(recipe)) is not None:
            outputs = self.samples.target.present_in(training.targets)[2]
            preparation, fitted, number = common.preparation, training, self.split.folds.index(fold)
            rows = OtherBlocks(common.blocks, number, fold.train, outputs)
            features, seconds = common.blocks.features[number], common.seconds
            complete = np.ones(len(features), bool)
        else:
            prepared, start = prepare(recipe, training), time.perf_counter()
            preparation, fitted, rows = prepared.preparation, prepared.samples, prepared.features
            outputs = self.samples.target.present_in(fitted.targets)[2]
            test = self.samples[fold.test]
            features = features_of(preparation, test, own_scaling=self._own_scaling)
            if not (complete := is_complete(features)).all():
                features = features[complete]
            seconds = time.perf_counter() - start
        data = training_data(preparation, fitted, rows, progress)
        result = PreparedFold(
            preparation.recipe, training, data, outputs, complete, features, seconds
        )
        if self._keeps:
            self._kept[fold] = key, result
        return result

    @cached_property
    def _may_share(self) -> bool:
        return self.room > 1 and self.split.is_partition_of(len(self.samples))

    def _common_to_all(self, recipe: Recipe) -> _Common | None:
        with self._lock:
            if self._common[0] != (key := self.key(recipe)):
                self._common = key, self._in_blocks(recipe)
            return self._common[1]

    def _in_blocks(self, recipe: Recipe) -> _Common | None:
        samples, tests = self.samples, [fold.test for fold in self.split]
        if (preparation := fixed_preparation(recipe, samples)) is None or not self._may_share:
            return None
        start = time.perf_counter()

        def whole_features(test: Indices) -> Floats | None:
            features = features_of(preparation, samples[test])
            return features if is_complete(features).all() else None

        features = [own for own in in_parallel(whole_features, tests) if own is not None]
        if len(features) < len(tests):
            return None
        blocks = Blocks(features, tests, samples.targets, samples.target)
        return _Common(preparation, blocks, (time.perf_counter() - start) / len(tests))
