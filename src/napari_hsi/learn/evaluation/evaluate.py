"""Scoring a recipe on samples that nothing in it has seen."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress, held_at, silent
from napari_hsi.core.settings import Settings
from napari_hsi.core.table import LEFT_OUT, columns_of, is_left_out
from napari_hsi.core.typing import AnyArray, Array, Floats
from napari_hsi.io.tables.columns import find_column
from napari_hsi.learn.crossval import Choose, CrossValidation, HeldOut
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.class_result import ClassEvaluation
from napari_hsi.learn.evaluation.doubts import absurd_predictions
from napari_hsi.learn.evaluation.permutation import with_shuffled_labels
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.learn.fit.data import shortcut_note
from napari_hsi.learn.groups import Groups, find_groups, lone_classes, single_samples
from napari_hsi.learn.probabilities import ABSENT, fit_temperature
from napari_hsi.learn.splits import FOLDS, Fold, Split, buffer_for, held_out, make_folds
from napari_hsi.learn.training import dataset_for, recipe_and_samples, resolver
from napari_hsi.learn.validation import Cubes, Folds, GroupLike, Validation
from napari_hsi.predict.rule import DecisionRule
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.recipe import Recipe, RecipeLike
from napari_hsi_options import ScoringOptions

SHUFFLING = "Shuffling the labels"


@dataclass(frozen=True)
class Scoring(ScoringOptions, Settings):
    """The options of ``evaluate``, checked."""


@checked
def evaluate(
    recipe: RecipeLike | xr.DataArray = None,
    table: xr.DataArray | None = None,
    *,
    folds: Folds = FOLDS,
    group: GroupLike = None,
    test: AnyArray | None = None,
    cubes: Cubes | None = None,
    leak: bool = ScoringOptions.leak,
    by: str | None = ScoringOptions.by,
    permutations: int = ScoringOptions.permutations,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Cross-validate a recipe, with whole groups held out.

    Everything that learns, including steps, scaling and any search, is fitted inside each fold.

    Parameters
    ----------
    recipe
        A `Recipe`, the name of a preset or classifier, a TOML file or a scikit-learn estimator.
    table
        Labelled spectra, as from `extract` or `open_table`.
    folds
        How many folds; with fewer groups than this, each is held out in turn. Or one of
        scikit-learn's splitters.
    group
        The column, or its values, to hold out by. By default ``group``, else the cube, else the
        labelled region, else blocks of the image. A table with none gets stratified folds.
    test
        A true or false for each row: score these rows once, instead of using folds.
    cubes
        The cubes that the table came from. Only a recipe with spatial context needs them.
    leak
        Also score a shuffled split, to show what it would have claimed.
    by
        A column, such as the day. The summary and the report then give a score for each value.
    permutations
        Score this many shuffles of the labels too, for a ``p_value``. Whole groups are shuffled.
    progress
        Called with (done, total, what) as the job goes on.
    **options
        ``mixed_batch=True`` scales each held-out day by its own statistics, in a recipe that scales
        by day.

    Returns
    -------
    Evaluation
        The held-out predictions, their scores and, for classes, the confusion matrix.

    Notes
    -----
    A column counts as naming the plant if it is called plant, fruit, pot or id, or if each of its
    values has one label. Spellings such as "Plant 7" and "plant_07" are one group. Groups that
    share identical spectra, such as a scan and its copy, are held out together.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> result = hsi.evaluate("lda", table)
    >>> len(result.fold_scores)  # each of the four trays is held out
    4
    >>> result.scores["f1_macro"] > 0.8
    True
    """
    validation = Validation.of(folds, group, cubes=cubes, **options)
    permutations = Scoring(permutations=permutations).permutations
    recipe, samples = recipe_and_samples(recipe, table, group)
    by = None if by is None else find_column(by, columns_of(samples.table), "the table")

    def scored(samples: Dataset, progress: Progress) -> Evaluation:
        if test is None:
            split = validation.split(samples, recipe.seed, buffer=buffer_for(recipe))
        else:
            split = _given_split(samples, np.asarray(test), buffer_for(recipe))
        return evaluate_split(recipe, samples, split, validation, progress)

    result = replace(scored(samples, progress), by=by)
    if is_left_out(samples.table).any():
        everything = dataset_for(recipe, samples.table.drop_vars(LEFT_OUT))
        result = replace(result, with_left_out=scored(everything, progress))
    if permutations:
        groups, random = find_groups(samples, validation.group), np.random.default_rng(recipe.seed)
        shuffles = (
            scored(
                with_shuffled_labels(samples, groups, random),
                held_at(progress, done, permutations, SHUFFLING),
            )
            for done in range(permutations)
        )
        permuted = [each.score_of(each.main_score, each.scored) for each in shuffles]
        result = replace(result, permuted=np.array(permuted))
    if not leak or result.split.groups.are_samples:
        return result
    shuffled = make_folds(
        samples, folds=validation.folds, groups=single_samples(samples), seed=recipe.seed
    )
    return replace(result, shuffled=evaluate_split(recipe, samples, shuffled, validation, progress))


def evaluate_split(
    recipe: Recipe,
    samples: Dataset,
    split: Split,
    validation: Validation,
    progress: Progress,
    *,
    choose: Choose | None = None,
) -> Evaluation:
    """Fit and score a recipe on each fold of a split. Any search is repeated inside each."""

    def settled(recipe: Recipe, fold: Fold, inner: Progress) -> Recipe:
        chosen = recipe if choose is None else choose(recipe, fold, inner)
        return resolver(samples)(chosen, fold, inner)

    loop = CrossValidation(samples, split, validation)
    notes = unvalidated_notes(loop)
    answers = loop.predict(recipe, progress, choose=settled)
    if split.groups.are_samples:
        notes.append(
            "The table has no groups. If several rows come from one plant, image or batch, "
            "name that column as the group, or the score is too high."
        )
    if answers.took_shortcut:
        notes.append(shortcut_note("the folds took a shortcut for large tables"))
    if isinstance(recipe.classifier, Auto):
        notes.append("The search for a recipe was repeated inside each fold.")
    elif getattr(recipe.classifier, "n_components", None) == "auto":
        notes.append("The number of components was chosen anew inside each fold.")
    return evaluation_of(recipe, loop, answers, notes + validation.notes(recipe, samples))


def unvalidated_notes(loop: CrossValidation) -> list[str]:
    """Name the classes that no fold both trains on and scores, or refuse too few others."""
    samples, groups = loop.samples, loop.split.groups
    validated = np.unique(samples.class_indices[loop.indices[loop.scored]])
    if not len(lone := np.setdiff1d(samples.class_indices, validated)):
        return []
    names = ", ".join(samples.legend.names[code] for code in lone)
    single = np.isin(lone, lone_classes(samples, groups)).all()
    cause = f"in only one of the {groups.what}" if single else "on one side of the split only"
    if len(validated) < min(2, len(samples.legend.names)):
        raise DataError(
            f"These classes lie {cause}, so they cannot be validated and too few are left to "
            f"score: {names}. Label each class in at least two groups."
        )
    return [f"These classes lie {cause}, so they cannot be validated and are not scored: {names}."]


def _given_split(samples: Dataset, test: Array, buffer: int) -> Split:
    if test.shape != (len(samples.table),) or set(test[samples.rows].tolist()) != {True, False}:
        raise DataError(
            f"test needs a true or false for each of the {len(samples.table):,} rows, "
            "and some of both."
        )
    test = test[samples.rows].astype(bool)
    fold = held_out(samples, test, "test", buffer)
    method = "a given test set held out"
    if (groups := samples.column("group")) is not None:
        shared = set(pd.unique(groups[fold.train])) & set(pd.unique(groups[fold.test]))
        if shared:
            method += f", which shares {len(shared)} of the groups with training"
    return Split((fold,), method, Groups(test.astype(int), "parts"))


def evaluation_of(
    recipe: Recipe, loop: CrossValidation, answers: HeldOut, notes: Iterable[str]
) -> Evaluation:
    """Gather held-out answers into a result."""
    samples, probabilities, kind = loop.samples, None, Evaluation
    if not samples.target.is_regression:
        probabilities, kind = _probabilities(loop, answers), ClassEvaluation
    entries = loop.indices, loop.fold, answers.predicted, probabilities, loop.scored
    all_notes = tuple(dict.fromkeys([*samples.notes, *notes]))
    result = kind(recipe, samples, loop.split, *entries, answers.recipes, answers.seconds, ())
    return replace(result, notes=(*absurd_predictions(result), *all_notes))


def _probabilities(loop: CrossValidation, answers: HeldOut) -> Floats:
    """Each fold's temperature comes from the other folds, which costs no further fit."""
    scores, truth, weights = answers.scores, loop.truth, loop.weights
    usable = scores[np.arange(len(truth)), truth] > ABSENT
    families = np.array([recipe.classifier.name for recipe in answers.recipes])
    probabilities = []
    for number, recipe in enumerate(answers.recipes):
        own = loop.fold == number
        others = usable & ~own & (families == families[number])[loop.fold]
        settled = recipe.decision.has_threshold or not recipe.decision.calibrate or not others.any()
        known = scores[others], truth[others], None if weights is None else weights[others]
        rule = DecisionRule() if settled else DecisionRule(fit_temperature(*known))
        probabilities.append(rule.probabilities(scores[own]))
    return np.concatenate(probabilities)
