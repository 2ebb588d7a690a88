"""What a model costs to keep and to run."""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import MissingDependencyError
from napari_hsi.core.progress import Progress, held_at, tracked
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fitting import fit_model
from napari_hsi.predict.model import Model
from napari_hsi.recipes.recipe import Recipe

REPEATS = 100
TIMED_ROWS = 1000
WHAT = "Timing the models"


def model_costs(
    recipes: Mapping[str, Recipe], samples: Dataset, progress: Progress
) -> pd.DataFrame:
    """Train each recipe, and return its bands, its file's size and its time for 1,000 spectra."""
    rows = {}
    for done, name in enumerate(tracked(list(recipes), progress, WHAT)):
        inner = held_at(progress, done, len(recipes), WHAT)
        model = fit_model(recipes[name], samples, inner)
        times = _milliseconds(model, samples, inner)
        rows[name] = {
            "bands": len(model.preparation.bands),
            "camera_bands": len(model.needed_wavelengths),
            "file_kb": _file_bytes(model) / 1000,
            "predict_ms": np.mean(times),
            "predict_ms_sd": np.std(times, ddof=1),
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("model")


def _milliseconds(model: Model, samples: Dataset, progress: Progress) -> list[float]:
    stage = len(samples.history.steps)
    scorer = model.scorer(Axis.of(samples.table), stage, model.preparation.scale)
    rows = samples.table.values[np.resize(samples.rows, TIMED_ROWS)][:, scorer.bands]
    predict = scorer.answers
    predict(rows)  # The first call may compile.
    times = []
    for _ in tracked(range(REPEATS), progress, WHAT):
        start = time.perf_counter()
        predict(rows)
        times.append(1000 * (time.perf_counter() - start))
    return times


def _file_bytes(model: Model) -> float:
    with tempfile.TemporaryDirectory(prefix="napari-hsi-") as folder:
        try:
            return model.save(Path(folder) / "model.hsi").stat().st_size
        except MissingDependencyError:  # A scikit-learn estimator is saved with skops.
            return np.nan
