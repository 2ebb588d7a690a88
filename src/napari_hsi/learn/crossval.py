"""The one loop over folds. Evaluation, calibration and every search get their scores here."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count, groupby

import numpy as np
from dask.system import CPU_COUNT

from napari_hsi.core.errors import DataError, HsiError, RecipeError
from napari_hsi.core.lazy import keep_freed_memory
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Array, Flags, Floats
from napari_hsi.learn.context import scores_in_context
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.failures import noting_failure
from napari_hsi.learn.fit.data import ScoreFunction
from napari_hsi.learn.fit.families import USE_EVERY_CORE, fit_many
from napari_hsi.learn.fit.novelty import fit_novelty
from napari_hsi.learn.fitting import fit_model, plain_rule
from napari_hsi.learn.prepared_folds import PreparedFold, PreparedFolds
from napari_hsi.learn.probabilities import ABSENT, calibration_sample, fit_rule
from napari_hsi.learn.splits import Fold, Split, make_folds
from napari_hsi.learn.validation import Validation
from napari_hsi.predict.rule import DecisionRule
from napari_hsi.recipes.decision import Decision
from napari_hsi.recipes.recipe import Recipe

Choose = Callable[[Recipe, Fold, Progress], Recipe]
"""A search, such as tuning, that is run anew on each fold's training samples."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What a recipe answered, with an entry for each time that a sample was held out."""

    predicted: Array
    scores: Floats
    """Log probabilities up to a constant, ``ABSENT`` for a class not trained on; or the values."""
    recipes: tuple[Recipe, ...]
    """What each fold fitted, after any search. The trials of a search have none."""
    seconds: float
    """How long the answers took."""
    unfamiliarity: Floats = field(default_factory=lambda: np.empty(0))
    """Empty unless it was needed, or asked for."""
    took_shortcut: bool = False

    @classmethod
    def joined(cls, folds: Sequence["HeldOut"]) -> "HeldOut":
        """Join the answers of several folds."""
        return cls(
            np.concatenate([fold.predicted for fold in folds]),
            np.concatenate([fold.scores for fold in folds]),
            tuple(recipe for fold in folds for recipe in fold.recipes),
            sum(fold.seconds for fold in folds),
            np.concatenate([fold.unfamiliarity for fold in folds]),
            any(fold.took_shortcut for fold in folds),
        )


class CrossValidation:
    """Samples and their folds, on which any number of recipes can be tried."""

    def __init__(
        self,
        samples: Dataset,
        split: Split,
        validation: Validation | None = None,
        *,
        searching: bool = False,
        with_unfamiliarity: bool = False,
    ) -> None:
        keep_freed_memory()
        self.samples, self.split, self.validation = samples, split, validation or Validation()
        self.indices = np.concatenate([fold.test for fold in split])
        """Each entry's index among the samples."""
        self.fold = np.repeat(np.arange(len(split)), [len(fold.test) for fold in split])
        self.truth, self.weights = samples.targets[self.indices], samples[self.indices].weights
        self._searching, self._with_unfamiliarity = searching, with_unfamiliarity
        self._folds = PreparedFolds(
            samples, split, searching=searching, own_scaling=self.validation.mixed_batch
        )

    @cached_property
    def scored(self) -> Flags:
        """False for the entries of a class that no fold both trains on and holds out."""
        classes = self.samples.class_indices
        validated = np.zeros(classes.max() + 1, bool)
        for fold in self.split:
            trained, tested = (
                np.bincount(classes[at], None, len(validated)) for at in (fold.train, fold.test)
            )
            validated |= (trained > 0) & (tested > 0)
        return validated[classes[self.indices]]

    def selected(
        self, held_out: HeldOut, fold: int | None = None
    ) -> tuple[Array, Array, Floats | None]:
        """Return the truth, the answers and the weights of the scored entries, or of one fold's."""
        flags = self.scored if fold is None else self.scored & (self.fold == fold)
        flags = flags[: len(held_out.predicted)]
        which = slice(len(flags)) if flags.all() else np.flatnonzero(flags)
        weights = None if self.weights is None else self.weights[which]
        return self.truth[which], held_out.predicted[which], weights

    def loss(self, held_out: HeldOut) -> float:
        """Return the main score of all held-out answers together, as an error."""
        return self.samples.target.loss(*self.selected(held_out))

    def predict(
        self, recipe: Recipe, progress: Progress = silent, *, choose: Choose | None = None
    ) -> HeldOut:
        """Return a recipe's answer for each held-out sample."""
        (result,) = self.predict_each([recipe], progress, choose=choose)
        if isinstance(result, HsiError):
            raise result
        return result

    def predict_each(
        self,
        recipes: Sequence[Recipe],
        progress: Progress = silent,
        *,
        choose: Choose | None = None,
        is_hopeless: Callable[[HeldOut], bool] | None = None,
    ) -> list[HeldOut | HsiError]:
        """Return each recipe's answers, or why it failed. Neighbours in the list share work.

        A recipe is given up once its answers on the folds so far are ``is_hopeless``.
        """
        found: dict[int, list[HeldOut]] = {number: [] for number in range(len(recipes))}
        errors: dict[int, HsiError] = {}
        finished, done, total = count(1), 0, len(self.split)
        what = "Validating on shuffled folds" if self.split.groups.are_samples else "Validating"
        # One preparation at a time is shared between folds, which bounds the memory.
        common = self._folds.key(recipes[0]) if recipes else None

        def report(*_inner: object) -> None:
            progress(done, total, what)

        def run(fold: Fold) -> dict[int, HeldOut]:
            nonlocal done
            report()
            chosen = {}
            for number in sorted(found.keys() - errors.keys()):
                with noting_failure(number, errors):
                    recipe = recipes[number]
                    chosen[number] = recipe if choose is None else choose(recipe, fold, report)
            results = self._run_fold(chosen, fold, report, errors, common)
            done = next(finished)
            return results

        at_once = self._folds_at_once(recipes, racing=is_hopeless is not None)
        for start in range(0, total, at_once):
            for results in in_parallel(run, self.split.folds[start : start + at_once]):
                for number, held_out in results.items():
                    found[number].append(held_out)
            for number in found.keys() - errors.keys():
                if is_hopeless is not None and is_hopeless(HeldOut.joined(found[number])):
                    errors[number] = RecipeError("It fell behind on the first folds.")
        report()
        return in_parallel(lambda n: errors.get(n) or HeldOut.joined(found[n]), list(found))

    def _folds_at_once(self, recipes: Sequence[Recipe], *, racing: bool) -> int:
        if racing or any(isinstance(one.classifier, USE_EVERY_CORE) for one in recipes):
            return 1
        room = max(self._folds.room, 1)
        return len(self.split) if room >= CPU_COUNT else room

    def _run_fold(
        self,
        recipes: dict[int, Recipe],
        fold: Fold,
        progress: Progress,
        errors: dict[int, HsiError],
        common: object,
    ) -> dict[int, HeldOut]:
        results = {}
        for key, alike in groupby(recipes, lambda number: self._folds.key(recipes[number])):
            numbers, failed, shared = list(alike), dict[int, HsiError](), key == common
            with noting_failure(0, failed):
                prepared = self._folds.get(recipes[numbers[0]], fold, progress, shared=shared)
            if failed:
                errors |= dict.fromkeys(numbers, failed[0])
                continue
            families = groupby(numbers, lambda number: type(recipes[number].classifier))
            waiting = [list(family) for _, family in families]
            for family in waiting:
                with noting_failure(family[0], errors if len(family) == 1 else failed):
                    classifiers = [recipes[number].classifier for number in family]
                    fits = fit_many(classifiers, prepared.data, searching=self._searching)
                    for number, fit in zip(family, fits, strict=True):
                        results[number] = self._answers(recipes[number], fit, prepared, fold)
                if failed.pop(family[0], None):  # one by one, they show which is at fault
                    waiting += [[number] for number in family if number not in results]
        return results

    def _answers(
        self, recipe: Recipe, fit: ScoreFunction, prepared: PreparedFold, fold: Fold
    ) -> HeldOut:
        """Score the held-out samples, and decide on them as a model of the fold would."""
        data, target, training = prepared.data, self.samples.target, prepared.training
        fitted = partial(replace, prepared.recipe, classifier=recipe.classifier)
        rule = plain_rule(recipe, self.samples, data.target)
        if recipe.decision.has_threshold or recipe.context is not None:
            # Only then can calibration change a class.
            rule = calibrated_rule(fitted(), training, rule, data.progress)[0]
        if not self._searching:
            fit(prepared.features[:1])  # the first call may load compiled code
        start = time.perf_counter()
        if recipe.context is None:
            scores = prepared.of_each_sample(fit(prepared.features) / rule.temperature)
        else:
            model = replace(fit_model(fitted(), training, data.progress), rule=rule)
            scores = scores_in_context(model, self.samples[fold.test], self.validation, training)
        if len(prepared.outputs) < target.n_outputs:
            own, scores = scores, np.full((len(scores), target.n_outputs), ABSENT, np.float32)
            scores[:, prepared.outputs] = own
            scores[np.isnan(own[:, 0])] = np.nan
        scores = scores.astype(np.float32, copy=False)
        predicted = target.decide(scores, rule.for_calibrated_scores(prepared.outputs))
        seconds = time.perf_counter() - start + prepared.seconds
        unfamiliarity: Floats = np.empty(0)
        if recipe.decision.leave_unfamiliar or self._with_unfamiliarity:
            unfamiliarity = prepared.of_each_sample(fit_novelty(data)(prepared.features))
        if recipe.decision.leave_unfamiliar:
            predicted = predicted.copy()  # values are a view of the scores
            predicted[unfamiliarity > 1] = target.missing
        used = () if self._searching else (fitted(),)
        took_shortcut = bool(data.notes) or len(training) > (recipe.most_samples or len(training))
        return HeldOut(predicted, scores, used, seconds, unfamiliarity, took_shortcut)


def calibrated_rule(
    recipe: Recipe, samples: Dataset, rule: DecisionRule, progress: Progress
) -> tuple[DecisionRule, list[str]]:
    """Return the rule with a temperature, and a threshold if it is to hold a miss rate; and notes.

    Both come from refits that hold out whole groups.
    """
    decision = recipe.decision
    if len(samples.legend.names) < 2 or not (decision.calibrate or decision.miss_rate is not None):
        return rule, []
    sample, folds = calibration_sample(samples, decision, recipe.seed)
    try:
        loop = CrossValidation(sample, make_folds(sample, folds=folds, seed=recipe.seed))
        held_out = loop.predict(
            recipe.replace(decision=Decision(calibrate=False), context=None),
            lambda done, total, _: progress(done, total, "Calibrating"),
        )
        trained = samples.target.present_in(samples.targets)[2]
        return fit_rule(rule, decision, held_out.scores, trained, loop.truth, loop.weights)
    except DataError as error:
        if decision.miss_rate is not None:
            raise DataError(f"The threshold for the miss rate cannot be set. {error}") from error
        return rule, [f"Probabilities are not calibrated. {error}"]
