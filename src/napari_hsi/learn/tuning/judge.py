"""Scoring the trials of a search."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from napari_hsi.core.errors import DataError, HsiError
from napari_hsi.core.progress import Progress, held_at
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Array
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.scores import f1_macro, value_scores
from napari_hsi.learn.failures import noting_failure
from napari_hsi.learn.fit.dense import stopping_quietly
from napari_hsi.learn.splits import Fold
from napari_hsi.learn.tuning.prepared_folds import PreparedFold
from napari_hsi.learn.tuning.svm_path import MOST_VALUES, Products, kernel_of
from napari_hsi.recipes.classifier import Classifier, Estimator
from napari_hsi.recipes.dense_classifiers import Svm
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.tree_classifiers import Boosting, RandomForest

TUNING = "Tuning"
RUNS_AT_A_TIME = 6


class Judge:
    """Scores classifiers on folds whose features are prepared once."""

    def __init__(
        self, recipe: Recipe, samples: Dataset, folds: Sequence[Fold], *, mixed_batch: bool = False
    ) -> None:
        self.score_name = "rmse" if samples.is_regression else "f1_macro"
        self._n_classes = len(samples.classes)
        prepared = in_parallel(
            partial(PreparedFold.of, recipe, samples, mixed_batch=mixed_batch), folds
        )
        self._folds = [fold for fold in prepared if len(fold.features)]
        if not self._folds or (
            self._n_classes and len({code for f in self._folds for code in np.unique(f.truth)}) < 2
        ):
            raise DataError(
                "Fewer than two classes are both trained on and held out, so parameters cannot "
                "be chosen. Label each class in more groups."
            )

    def scores(
        self, classifiers: Sequence[Classifier], progress: Progress
    ) -> list[dict[str, Any] | HsiError]:
        """Return each one's pooled score with its mean and SD over the folds, or its error."""
        runs: dict[Any, list[int]] = {}
        for index, classifier in enumerate(classifiers):
            shares = isinstance(classifier, Svm) and self._products
            runs.setdefault(kernel_of(classifier) if shares else index, []).append(index)  # type: ignore[arg-type]
        results: dict[int, dict[str, Any] | HsiError] = {}
        waiting = list(runs.values())
        # Forests and boosters use every core themselves.
        alone = isinstance(classifiers[0], RandomForest | Boosting | Estimator)
        step = RUNS_AT_A_TIME if isinstance(classifiers[0], Svm) else 1
        for start in range(0, len(waiting), step):
            progress(len(results), len(classifiers), TUNING)
            inner = held_at(progress, len(results), len(classifiers), TUNING)
            batch = waiting[start : start + step]
            jobs = [(run, number) for run in batch for number in range(len(self._folds))]
            work = partial(self._predict, classifiers, inner)
            # Warning filters are global, so the threads must find them set already.
            with stopping_quietly():
                answers = list(map(work, jobs)) if alone else in_parallel(work, jobs)
            for index in (index for run in batch for index in run):
                results[index] = self._summary([own[index] for own in answers if index in own])
        progress(len(results), len(classifiers), TUNING)
        return [results[index] for index in range(len(classifiers))]

    @cached_property
    def _products(self) -> list[Products]:
        sizes = [(len(fold.data.targets), len(fold.features)) for fold in self._folds]
        fits = sum(train * (train + test) for train, test in sizes) <= MOST_VALUES
        return in_parallel(Products.of, self._folds) if fits else []

    def _predict(
        self, classifiers: Sequence[Any], progress: Progress, job: tuple[list[int], int]
    ) -> dict[int, Array | HsiError]:
        run, number = job
        first, errors = classifiers[run[0]], dict[int, HsiError]()
        with noting_failure(number, errors):
            if not (isinstance(first, Svm) and self._products):
                return {run[0]: self._folds[number].predict(first, progress)}
            found = self._products[number].predict([classifiers[n] for n in run], progress)
            return {index: found[classifiers[index]] for index in run}
        return dict.fromkeys(run, errors[number])

    def _summary(self, answers: list[Any]) -> dict[str, Any] | HsiError:
        for answer in answers:
            if isinstance(answer, HsiError):
                return answer
        truths = [fold.truth for fold in self._folds]
        weights = [fold.weights for fold in self._folds]
        each = np.array(list(map(self._score, truths, answers, weights)))
        pooled = self._score(*map(np.concatenate, (truths, answers, weights)))
        if not np.isfinite(pooled):
            return DataError("The fit gave no finite values.")
        spread = each.std(ddof=1) if len(each) > 1 else np.nan
        return {self.score_name: pooled, "mean": each.mean(), "sd": spread}

    def _score(self, truth: Array, predicted: Array, weights: Array) -> float:
        if self._n_classes:
            return f1_macro(truth, predicted, self._n_classes, weights)
        return value_scores(truth, predicted)["rmse"]
