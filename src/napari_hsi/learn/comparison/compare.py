"""Recipes and classifiers side by side, on identical folds."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError, HsiError, choices, some_of
from napari_hsi.core.formatting import plain_table
from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.core.progress import Progress, held_at, silent, tracked
from napari_hsi.core.wording import title_of
from napari_hsi.learn.comparison.candidates import (
    BY,
    Candidates,
    as_candidates,
    refuse_mixed_targets,
)
from napari_hsi.learn.comparison.common_folds import CommonFolds
from napari_hsi.learn.crossval import CrossValidation, HeldOut
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.evaluate import evaluate_split, evaluation_of
from napari_hsi.learn.evaluation.result import Evaluation, ranked
from napari_hsi.learn.evaluation.uncertainty import difference_interval
from napari_hsi.learn.failures import noting_failure
from napari_hsi.learn.fitting import complete_recipe
from napari_hsi.learn.groups import find_groups
from napari_hsi.learn.splits import FOLDS, buffer_for
from napari_hsi.learn.training import recipe_and_samples
from napari_hsi.learn.validation import Cubes, Folds, GroupLike, Validation
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.recipe import Recipe, RecipeLike

_FURTHER_SCORES = ("f1_weighted", "roc_auc", "precision", "recall", "f1")
Extract = Callable[[Recipe], xr.DataArray]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ShownInNotebooks):
    """What each candidate scored."""

    names: tuple[str, ...]
    """Every candidate, in the order given."""
    evaluations: dict[str, Evaluation]
    failures: dict[str, str]
    """Why each of the other candidates has no evaluation."""
    baseline: Evaluation
    """Always answering the commonest class, or the mean, of each fold's training samples."""
    seconds: dict[str, float]
    """How long each candidate took to fit and score on all folds."""
    notes: tuple[str, ...]

    @property
    def main_score(self) -> str:
        """The score that ranks the candidates: ``f1_macro``, or ``rmse``, where lower is better."""
        return self.baseline.main_score

    @property
    def baseline_name(self) -> str:
        """The baseline's row in ``table``."""
        return f"({self.baseline.target.baseline_name})"

    @property
    def method(self) -> str:
        """In words, how samples were held out."""
        return self.baseline.method

    @property
    def best(self) -> str:
        """The name of the best candidate; of equals, the first."""
        return str(ranked(self.table.loc[list(self.evaluations)], self.main_score).index[0])

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each candidate, then the baseline.

        Scores are of all held-out predictions together; ``mean`` and ``sd`` are the main score's
        over the folds. ``predict_us`` is microseconds for each sample.
        """
        main, *others = self.baseline.target.headline_scores
        others += [name for name in _FURTHER_SCORES if name in self.baseline.scores]
        rows: dict[str, dict[str, Any]] = {name: {} for name in self.names}
        for name, result in (self.evaluations | {self.baseline_name: self.baseline}).items():
            folds = result.fold_scores[main]
            rows[name] = result.scores | {"mean": folds.mean(), "sd": folds.std()}
            rows[name]["samples"] = len(np.unique(result.indices[result.scored]))
            if result is not self.baseline:
                rows[name]["seconds"] = self.seconds[name]
                rows[name]["predict_us"] = 1e6 * result.predict_seconds / len(result.indices)
        columns = [main, "mean", "sd", *others, "samples", "seconds", "predict_us"]
        frame = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="candidate"), columns)
        problems = [self.failures.get(name, "") for name in rows]
        return frame.astype(float).astype({"samples": "Int64"}).assign(problem=problems)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each candidate's main score less the best one's, on the same groups.

        ``low`` and ``high`` are the ends of its 95% interval. Where that holds 0, it is ``tied``.
        """
        main, best, rows = self.main_score, self.evaluations[self.best], {}
        for name, result in self.evaluations.items():
            ends = (0.0, 0.0) if result is best else difference_interval(result, best, main, 0.95)
            rows[name] = result.scores[main] - best.scores[main], *ends, not ends[0] * ends[1] > 0
        columns = ["difference", "low", "high", "tied"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("candidate")

    def verdict(self) -> str:
        """Name the best candidate, and those that cannot be told apart from it."""
        tied = [
            name for name in self.differences.index[self.differences["tied"]] if name != self.best
        ]
        if not tied:
            return f"Best of {len(self.evaluations)}: {self.best}."
        return (
            f"No clear winner among {len(self.evaluations)}: {self.best} scored best, but cannot "
            f"be told apart from {some_of(tied, 4)}."
        )

    def fold_scores(self, score: str | None = None) -> pd.DataFrame:
        """Return a score by fold (rows) and candidate (columns), as for a box plot."""
        score = self._known(score, self.baseline.fold_scores)
        return pd.DataFrame({name: e.fold_scores[score] for name, e in self.evaluations.items()})

    @property
    def is_grid(self) -> bool:
        """Whether every candidate is named "row / column", as those of ``feature_grid`` are."""
        return all(BY in name for name in self.names)

    def grid(self, score: str | None = None) -> pd.DataFrame:
        """Return a score by feature space (rows) and model or stage (columns), for a heat map."""
        if not self.is_grid:
            raise DataError(f"A grid needs candidates named 'row{BY}column', as by feature_grid.")
        scores = self.table[self._known(score, self.table)]
        grid: dict[str, dict[str, float]] = {}
        for name in self.names:
            row, _, column = name.partition(BY)
            grid.setdefault(row, {})[column] = scores[name]
        return pd.DataFrame.from_dict(grid, "index")

    def summary(self) -> str:
        """Return the headline: the best candidate, the baseline and what failed."""
        text = (
            f"{self.verdict()} {self.evaluations[self.best].summary()} "
            f"The {self.baseline.target.baseline_name} scores "
            f"{self.baseline.in_words(self.main_score)}."
        )
        return text + (f" Failed: {', '.join(self.failures)}." if self.failures else "")

    def tables(self) -> dict[str, pd.DataFrame]:
        scores = ranked(self.table.drop(columns="problem"), self.main_score)
        order = [name for name in scores.index if name in self.evaluations]
        caption = f"{title_of(self.main_score)} less that of the best, with its 95% interval"
        return {"All candidates, the best first": scores, caption: self.differences.loc[order]}

    def __repr__(self) -> str:
        table = plain_table(self.table.drop(columns="problem"))
        return "\n".join([table, self.summary(), *self.notes])

    def _known(self, score: str | None, frame: pd.DataFrame) -> str:
        if score is not None and score not in frame:
            raise DataError(f"There is no score {score!r}. {choices(score, frame.columns)}")
        return score or self.main_score


@checked
def compare(
    recipes: RecipeLike | Sequence[RecipeLike] | Mapping[str, RecipeLike],
    table: xr.DataArray | Extract,
    *,
    folds: Folds = FOLDS,
    group: GroupLike = None,
    share: float = 1.0,
    repeats: int = 1,
    cubes: Cubes | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Comparison:
    """Cross-validate several recipes on identical folds.

    A candidate that fails is named in the result, and the others go on. The folds follow the first
    recipe's seed.

    Parameters
    ----------
    recipes
        A list of recipes, presets, paths, classifiers or scikit-learn estimators, or a dict that
        names them, as ``with_classifiers``, ``ablation`` and ``feature_grid`` return.
    table
        A table; or, to compare masks, units or the pixel steps of objects, a function that extracts
        a recipe's table from cubes. The same groups are then held out of each table.
    folds, group
        How samples are held out, as in `evaluate`.
    share, repeats
        Screen on a random share of the samples, drawn and split anew for each repeat.
    cubes
        The cubes that the table came from. Only a recipe with spatial context needs them.
    progress
        Called with (done, total, what) as the job goes on.
    **options
        Further options of validation, as in `evaluate`.

    Returns
    -------
    Comparison
        A ``table`` of scores with a row for each candidate, and each one's evaluation.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> comparison = hsi.compare(["lda", "pls-da"], table)
    >>> list(comparison.evaluations)
    ['lda', 'pls-da']
    """
    candidates, errors = as_candidates(recipes), dict[str, HsiError]()
    validation = Validation.of(folds, group, cubes=cubes, **options)
    refuse_mixed_targets(candidates.values())
    leader = min(candidates.values(), key=lambda recipe: recipe.classifier == Auto())

    def dataset(rows: xr.DataArray) -> Dataset:
        return recipe_and_samples(leader, rows, group)[1]

    if callable(table):
        samples_of = _extracted(candidates, lambda one: dataset(table(one)), errors)
        notes: list[str] = []
    else:
        samples_of, notes = _from_one_table(candidates, dataset(table), errors)
    if not samples_of:
        raise next(iter(errors.values()))
    tables = list(dict.fromkeys(samples_of.values()))
    reference = max(tables, key=lambda samples: _named_group_count(samples, validation.group))
    buffer = max(map(buffer_for, candidates.values()))
    seed = next(iter(candidates.values())).seed
    common = CommonFolds(reference, validation, buffer, share, repeats, seed)
    splits, evaluations, seconds = {reference: common.split(reference)}, {}, {}
    for done, name in enumerate(tracked(list(samples_of), progress, "Comparing")):
        samples, start = samples_of[name], time.perf_counter()
        with noting_failure(name, errors):
            if samples not in splits:
                splits[samples] = common.split(samples)
            evaluations[name] = evaluate_split(
                candidates[name],
                samples,
                splits[samples],
                validation,
                held_at(progress, done, len(samples_of), "Comparing"),
            )
            evaluations[name].scores  # noqa: B018 (a wrong positive class shows here)
            seconds[name] = time.perf_counter() - start
    if not seconds:
        raise next(iter(errors.values()))
    evaluations = {name: evaluations[name] for name in seconds}
    failures = {name: str(errors[name]) for name in candidates if name in errors}
    notes = [f"{name} failed: {why}" for name, why in failures.items()] + notes
    notes += dict.fromkeys(note for result in evaluations.values() for note in result.notes)
    if len({len(result.samples) for result in evaluations.values()}) > 1:
        notes.append("Masks or units differ, so the candidates are scored on different samples.")
    if len(evaluations) > 1:
        notes.append("The best was picked by these same scores, so its score is a little high.")
    baseline = _baseline(next(iter(evaluations.values())))
    return Comparison(tuple(candidates), evaluations, failures, baseline, seconds, tuple(notes))


def _extraction(recipe: Recipe) -> tuple[Any, ...]:
    """Return what decides the rows that a recipe takes from cubes."""
    smoothing = recipe.smoothing if recipe.mask is not None and recipe.mask.smoothed else ()
    objects = () if recipe.per_pixel else (recipe.unit, recipe.pixel_steps)
    return recipe.mask, recipe.cleanup, smoothing, objects


def _extracted(
    candidates: Candidates, extract: Callable[[Recipe], Dataset], errors: dict[str, HsiError]
) -> dict[str, Dataset]:
    made: dict[tuple[Any, ...], Dataset] = {}
    samples_of = {}
    for name, recipe in candidates.items():
        with noting_failure(name, errors):
            if (key := _extraction(recipe)) not in made:
                made[key] = extract(recipe)
            samples_of[name] = made[key]
    return samples_of


def _from_one_table(
    candidates: Candidates, samples: Dataset, errors: dict[str, HsiError]
) -> tuple[dict[str, Dataset], list[str]]:
    """Refuse the candidates that differ from another only in what the table has settled."""
    effects = {}
    for recipe in candidates.values():
        with suppress(HsiError):  # fitting will say why
            steps = complete_recipe(recipe, samples).steps
            effects[recipe] = recipe.replace(
                mask=None, cleanup=None, unit=None, pixel_steps=steps, spectrum_steps=()
            )
    twins = Counter(effects.values())
    for name, recipe in candidates.items():
        if twins[effects.get(recipe, recipe)] > 1 and not _could_have_made(recipe, samples):
            errors[name] = DataError(
                "It differs from another candidate only in a mask, unit or step that the table "
                "has settled already. Compare on the cubes."
            )
    differ = len({_extraction(recipe) for recipe in candidates.values()}) > 1
    note = "On a table, masks and units are not applied, and pixel steps act on its rows."
    return {name: samples for name in candidates if name not in errors}, [note] if differ else []


def _could_have_made(recipe: Recipe, samples: Dataset) -> bool:
    record, done = samples.extraction, samples.history.steps
    return recipe.steps[: len(done)] == done and all(
        getattr(recipe, slot) == getattr(record, slot) for slot in ("mask", "cleanup", "unit")
    )


def _named_group_count(samples: Dataset, group: str | None) -> int:
    groups = find_groups(samples, group)
    return groups.count if groups.column is not None else 0


def _baseline(like: Evaluation) -> Evaluation:
    target, loop = like.target, CrossValidation(like.samples, like.split)
    answers = np.array([target.baseline(like.samples.targets[fold.train]) for fold in like.split])
    recipes = (like.recipe.replace(decision={"calibrate": False}),) * len(like.split)
    even = np.zeros((len(like.fold), target.n_outputs), np.float32)
    return evaluation_of(like.recipe, loop, HeldOut(answers[like.fold], even, recipes, 0.0), ())
