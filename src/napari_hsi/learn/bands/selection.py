"""Selecting bands, and validating what that costs."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError, RecipeError, choices
from napari_hsi.core.progress import Progress, silent
from napari_hsi.learn.bands.costs import model_costs
from napari_hsi.learn.bands.importance import per_band
from napari_hsi.learn.bands.reduction import mask_note, needed_wavelengths, require_unprocessed
from napari_hsi.learn.bands.result import BandSelection
from napari_hsi.learn.bands.searches import contributions, run_search
from napari_hsi.learn.bands.settings import BandSearch
from napari_hsi.learn.bands.subsets import WHAT, SubsetScores
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.evaluate import evaluate_split
from napari_hsi.learn.groups import find_groups, groups_or_samples
from napari_hsi.learn.splits import FOLDS, Fold, Split
from napari_hsi.learn.training import recipe_and_samples, resolved
from napari_hsi.learn.validation import Folds, GroupLike, Validation
from napari_hsi.recipes.recipe import Recipe, RecipeLike

VALIDATIONS = ("none", "nested", "once")
VALIDATED_PER_SEARCHED = 5
"""Validation uses at most this many times the rows of a search."""


@checked
def select_bands(
    recipe: RecipeLike | xr.DataArray = None,
    table: xr.DataArray | None = None,
    *,
    validation: str = "none",
    folds: Folds = FOLDS,
    group: GroupLike = None,
    progress: Progress = silent,
    **settings: Any,
) -> BandSelection:
    """Find a few bands that score as well as all, with whole groups held out.

    The recipe's seed makes the search repeatable.

    Parameters
    ----------
    recipe
        A `Recipe`, the name of a preset or classifier, a TOML file or a scikit-learn estimator.
    table
        Labelled spectra, as from `extract` or `open_table`.
    validation
        The search's own scores are optimistic. ``"nested"`` repeats the search inside each of
        ``folds`` folds, which gives a held-out score. ``"once"`` cross-validates the one selection,
        which is optimistic too.
    folds, group
        How samples are held out, as in `evaluate`.
    progress
        Called with (done, total, what) as the job goes on.
    **settings
        ``method`` is "genetic" (the default), "elbow" or "lobo-rfe". ``count`` keeps exactly that
        many bands. ``before_steps=True`` selects camera bands and leaves out smoothing, so that the
        model needs no others. The other options of the command ``select-bands`` are taken too.

    Returns
    -------
    BandSelection
        The ``wavelengths``, a ``recipe`` that uses them, and the ``curve`` of score against the
        number of bands.

    Notes
    -----
    A quick linear model (a discriminant, or ridge regression) proposes the subsets, and the
    recipe's own model decides how many bands are enough. The linear model sees only differences
    between class means. If the signal lies elsewhere, try ``order="lime"`` with "elbow".

    A search uses up to 2,500 bands and, by default, 10,000 rows. Spatial context is left out of its
    scores. With ``before_steps``, SNV, MSC and absorbance stay, and act on the kept bands.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> selection = hsi.select_bands("lda", table, method="elbow", count=6)
    >>> len(selection.wavelengths)
    6
    """
    further = {
        spec.name: settings.pop(spec.name) for spec in fields(Validation) if spec.name in settings
    }
    search, options = BandSearch.from_dict(settings), Validation.of(folds, group, **further)
    if validation not in VALIDATIONS:
        raise RecipeError(
            f"Unknown validation {validation!r}. {choices(str(validation), VALIDATIONS)}"
        )
    recipe, samples = recipe_and_samples(recipe, table, group)
    if len(samples.legend.names) == 1:
        raise DataError(
            f"Bands are selected to tell classes apart, but every sample is "
            f"{samples.legend.names[0]}. Add samples of what it must be told from."
        )
    if search.before_steps:
        require_unprocessed(samples)
    scored = samples.subsample(VALIDATED_PER_SEARCHED * search.max_samples, recipe.seed)
    # Made first, so that too few groups are refused before any long work.
    split = options.split(scored, recipe.seed)
    searched = samples.balanced_sample(search.max_samples, recipe.seed)
    full, notes, _ = resolved(recipe, searched, progress, committee=False)
    if len(searched) < len(samples):
        notes.append(f"The search used {len(searched):,} of the {len(samples):,} rows.")
    if recipe.context is not None:
        notes.append("The scores are of single pixels, without the recipe's spatial context.")
    trials = SubsetScores(
        full, searched, find_groups(searched, options.group), search, options, progress
    )
    selection = _selection(trials, full, notes)
    progress(1, 1, WHAT)
    if validation == "none":
        return selection
    if validation == "nested":
        selection = _nested(selection, recipe, scored, split, options, progress)
    else:
        selection = _once(selection, full, scored, split, options, progress)
    notes = [*selection.notes]
    if len(scored) < len(samples):
        notes.append(f"Scores and costs are of models trained within {len(scored):,} rows.")
    costs = model_costs({"all bands": full, "selected": selection.recipe}, scored, progress)
    return replace(selection, costs=costs, notes=tuple(dict.fromkeys(notes)))


def _selection(trials: SubsetScores, full: Recipe, notes: list[str]) -> BandSelection:
    found, samples = run_search(trials), trials.samples
    recipe = trials.recipe(found.subset)
    notes = [*trials.notes, *notes, *mask_note(recipe, samples)]
    if dropped := {s.name for s in full.steps} - {s.name for s in trials.plain.steps}:
        notes.append(
            f"Steps that need neighbouring bands are left out: {', '.join(sorted(dropped))}."
        )
    if found.subset == trials.everything:
        notes.append("No smaller set held the all-band score. Allow a tolerance, or give a count.")
    elif found.scores[len(found.subset)] < trials.target - trials.search.tolerance:
        notes.append("In the search, these bands scored less than all bands.")
    return BandSelection(
        trials.axis.positions[list(found.subset)],
        recipe,
        pd.DataFrame(
            [
                (count, samples.target.score_at(1 - score, samples.targets))
                for count, score in sorted(found.scores.items())
            ],
            columns=["bands", "score"],
        ),
        contributions(trials, found.subset) if found.importances is None else found.importances,
        needed_wavelengths(recipe, samples),
        trials.axis,
        trials.search,
        samples,
        tuple(notes),
    )


def _once(
    selection: BandSelection,
    full: Recipe,
    samples: Dataset,
    split: Split,
    options: Validation,
    progress: Progress,
) -> BandSelection:
    reduced, whole = (
        evaluate_split(recipe.replace(context=None), samples, split, options, progress)
        for recipe in (selection.recipe, full)
    )
    notes = (*selection.notes, *whole.notes)
    return replace(selection, evaluation=reduced, all_bands=whole, notes=notes)


def _nested(
    selection: BandSelection,
    recipe: Recipe,
    samples: Dataset,
    split: Split,
    options: Validation,
    progress: Progress,
) -> BandSelection:
    """Repeat every choice, ``auto``'s too, on each fold's training samples alone."""
    search, candidates = selection.search, selection.candidates
    recipe, fulls, chosen = recipe.replace(context=None), {}, []

    def choose(recipe: Recipe, fold: Fold, progress: Progress) -> Recipe:
        training = samples[fold.train].balanced_sample(search.max_samples, recipe.seed)
        fulls[fold] = resolved(recipe, training, progress, committee=False).recipe
        groups = groups_or_samples(training, find_groups(training, options.group))
        trials = SubsetScores(fulls[fold], training, groups, search, options, progress)
        subset = run_search(trials, scored=False).subset
        # With auto, a fold's steps may leave other bands than the final recipe's.
        distances = np.abs(candidates.positions - trials.axis.positions[list(subset), None])
        chosen.append(np.isin(np.arange(len(candidates)), distances.argmin(axis=1)))
        return trials.recipe(subset)

    reduced = evaluate_split(recipe, samples, split, options, progress, choose=choose)
    whole = evaluate_split(
        recipe, samples, split, options, progress, choose=lambda _, fold, __: fulls[fold]
    )
    return replace(
        selection,
        evaluation=reduced,
        all_bands=whole,
        frequency=per_band(np.mean(chosen, axis=0), candidates, "frequency"),
        notes=(*selection.notes, *whole.notes),
    )
