"""Choosing a recipe on the training samples."""

import numpy as np

from napari_hsi.core.errors import HsiError
from napari_hsi.core.progress import Progress, silent, tracked
from napari_hsi.learn.fit.problem import fit_predictor
from napari_hsi.learn.fitting import prepare, problem_of
from napari_hsi.learn.samples import Samples
from napari_hsi.learn.splits import cross_validation, find_groups, single_samples
from napari_hsi.recipes.dense_classifiers import Lda, Pls
from napari_hsi.recipes.recipe import Recipe


def choose_recipe(
    recipe: Recipe, samples: Samples, progress: Progress = silent
) -> tuple[Recipe, str]:
    """Return the recipe with a classifier chosen on held-out groups, and a sentence on it."""
    samples = samples.thinned(1500, recipe.seed)
    groups = find_groups(samples)
    groups = groups if groups.count > 1 else single_samples(samples)
    split = cross_validation(samples, folds=3, groups=groups, seed=recipe.seed)
    kinds = [Pls(n) for n in (3, 6, 12)] if samples.is_regression else [Lda(), Lda(1e-2), Lda(1e-5)]
    losses = np.zeros(len(kinds))
    for fold in tracked(split.folds, progress, "Searching"):
        try:
            train = prepare(recipe, samples[fold.train])
            problem = problem_of(train)
        except HsiError:
            continue
        preparation, test = train.preparation, samples[fold.test]
        inputs, steps = preparation.spectra(len(samples.history.steps))
        rows = steps(test.table.values[test.rows][:, inputs].astype(np.float32))
        rows = np.nan_to_num(preparation.features(preparation.scale)[0](rows))
        for place, kind in enumerate(kinds):
            scores = fit_predictor(kind, problem).scores(rows)
            if samples.is_regression:
                losses[place] += ((scores[:, 0] - test.targets) ** 2).sum()
            else:
                found = np.unique(train.samples.targets)[scores.argmax(axis=1)]
                losses[place] += (found != test.targets).sum()
    chosen = recipe.replace(classifier=kinds[losses.argmin()])
    return chosen, f"auto chose {chosen.describe()} ({split.method})."
