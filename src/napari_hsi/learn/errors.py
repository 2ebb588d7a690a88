"""How large a regression's errors are on groups that it has not seen, for prediction intervals."""

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Floats
from napari_hsi.learn.auto.folds import search_split
from napari_hsi.learn.crossval import CrossValidation
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.splits import FOLDS
from napari_hsi.predict.intervals import kept_errors
from napari_hsi.recipes.decision import Decision
from napari_hsi.recipes.recipe import Recipe

MOST_SAMPLES = 3000


def held_out_errors(recipe: Recipe, samples: Dataset, progress: Progress) -> tuple[Floats, ...]:
    """Return each target's errors as a model keeps them; none if nothing can be held out."""
    if not recipe.decision.calibrate:
        return ()
    sample = samples.subsample(MOST_SAMPLES, recipe.seed)
    try:
        loop = CrossValidation(
            sample, search_split(sample, FOLDS, recipe.seed), with_unfamiliarity=True
        )
        answers = loop.predict(
            recipe.replace(decision=Decision()),
            lambda done, total, _: progress(done, total, "Calibrating"),
        )
    except DataError:
        return ()
    errors = samples.target.columns(answers.predicted - loop.truth)
    return tuple(kept_errors(column, answers.unfamiliarity) for column in np.transpose(errors))
