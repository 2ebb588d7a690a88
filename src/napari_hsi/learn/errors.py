"""How large a regression's errors are on groups that it has not seen, for prediction intervals."""

import numpy as np
import pandas as pd

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Floats
from napari_hsi.learn.auto.folds import search_split
from napari_hsi.learn.crossval import CrossValidation
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.splits import FOLDS
from napari_hsi.predict.intervals import kept_errors
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_tables import on_table
from napari_hsi.predict.scorer import Scorer
from napari_hsi.recipes.decision import Decision

MOST_SAMPLES = 3000


def held_out_errors(model: Model, samples: Dataset, progress: Progress) -> tuple[Floats, ...]:
    """Return each target's errors as a model keeps them; none if nothing can be held out."""
    if model.legend.names or not (recipe := model.recipe).decision.calibrate:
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
    # A refit on few groups finds any other one strange, which the model of all of them will not.
    usual = pd.Series(answers.unfamiliarity).groupby(loop.fold).transform("median").to_numpy()
    own = np.nanmedian(on_table(model, Scorer.unfamiliarity, sample.table, rows=sample.rows))
    unfamiliarity = answers.unfamiliarity / np.maximum(usual / (own or 1), 1)
    # Few groups show only a part of the ways in which the next one can differ.
    groups = max(loop.split.groups.count, 2)
    errors = samples.target.columns(answers.predicted - loop.truth)
    errors = errors * np.sqrt((groups + 1) / (groups - 1))
    return tuple(kept_errors(column, unfamiliarity) for column in np.transpose(errors))
