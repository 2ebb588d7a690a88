"""How much a model relies on each band."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.algorithms.lime import lime_weights
from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, RecipeError, choices
from napari_hsi.core.progress import Progress, silent, tracked
from napari_hsi.core.table import as_table
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.known_classes import samples_for
from napari_hsi.predict.inputs import as_input
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_tables import batches_of
from napari_hsi.predict.scorer import Scorer
from napari_hsi.spectra.transform import transform_rows

METHODS = ("lime", "permutation")
BACKGROUND_ROWS = 20_000
EXPLAINED_ROWS = 200
PERMUTED_ROWS = 2000
PERTURBATIONS = 5000
REPEATS = 5


@checked
def band_importance(
    model: Model,
    table: xr.DataArray,
    *,
    method: str = "lime",
    seed: int = 0,
    progress: Progress = silent,
) -> pd.Series:
    """Return how much a model relies on each wavelength.

    The bands are those that the classifier sees: after the recipe's steps.

    Parameters
    ----------
    model
        A trained model.
    table
        Labelled spectra. For ``"permutation"``, use some that the model was not trained on.
    method
        ``"lime"`` is the mean absolute local weight over a class-balanced sample. ``"permutation"``
        is the macro F1, or R², that is lost when one band is shuffled.
    seed
        The seed of everything random.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    pandas.Series
        The importance by wavelength; ``.nlargest(10)`` gives the top ten.

    Notes
    -----
    LIME explains up to 200 samples, with the quartiles, kernel and 5,000 made-up rows of the
    ``lime`` package. Permutation takes the mean of five shuffles of up to 2,000 rows.

    References
    ----------
    Ribeiro, Singh and Guestrin (2016). "Why should I trust you?" Explaining the predictions of any
    classifier. Proceedings of the 22nd ACM SIGKDD conference, 1135-1144.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> model = hsi.train("lda", table)
    >>> importance = hsi.band_importance(model, table, method="permutation")
    >>> importance.index.name, len(importance)
    ('wavelength', 93)
    """
    if method not in METHODS:
        raise RecipeError(f"Unknown method {method!r}. {choices(str(method), METHODS)}")
    samples = samples_for(model, as_input(model, as_table(table)))
    samples = samples.balanced_sample(BACKGROUND_ROWS if method == "lime" else PERMUTED_ROWS, seed)
    samples, rows = _scaled_bands(model, samples)
    features = model.preparation.features(None)[0]
    scorer = Scorer(model, np.arange(rows.shape[1]), features)
    if method == "lime":
        explained = np.isin(samples.rows, _balanced(samples, seed).rows)
        weights = lime_weights(
            scorer.responses,
            rows,
            rows[explained],
            perturbations=max(PERTURBATIONS, 5 * rows.shape[1]),
            seed=seed,
            progress=progress,
        )
        values = np.abs(weights).mean(axis=0)
    else:
        values = _permutation_losses(scorer, rows, _truth(model, samples), seed, progress)
    return per_band(values, model.preparation.bands, method)


def per_band(values: Array, axis: Axis, name: str) -> pd.Series:
    """Return values indexed by wavelength, or by band number where there are no wavelengths."""
    index = pd.Index(axis.positions, name="band" if axis.wavelengths is None else "wavelength")
    return pd.Series(values, index, name=name)


def _balanced(samples: Dataset, seed: int) -> Dataset:
    counts = np.unique(samples.class_indices, return_counts=True)[1]
    each = min(counts.min(), max(EXPLAINED_ROWS // len(counts), 1))
    return samples.balanced_sample(int(each) * len(counts), seed)


def _scaled_bands(model: Model, samples: Dataset) -> tuple[Dataset, Floats]:
    """Return the samples that have values after the model's steps and scaling, and the values."""
    table, stage = samples.table, model.stage_of(samples.history)
    inputs, steps = model.spectra(Axis.of(table), stage)
    rows = transform_rows(steps, table.values, inputs, samples.rows)
    for name, indices in batches_of(table, model.recipe.scaling, samples.rows).items():
        if (scale := model.preparation.scale_of(name)) is not None:
            rows[indices] = (rows[indices] - scale[0]) / scale[1]
    complete = np.flatnonzero(np.isfinite(rows).all(axis=1))
    if not len(complete):
        raise DataError("No spectrum has values left after the model's steps.")
    return samples[complete], rows[complete].astype(np.float32)


def _truth(model: Model, samples: Dataset) -> Array:
    if (samples.class_indices >= model.target.n_outputs).any():
        raise DataError(
            f"The table has the class {samples.legend.names[samples.targets.max()]}, but the model "
            f"knows only {', '.join(model.legend.names)}. Use a table with the model's classes."
        )
    return samples.targets


def _permutation_losses(
    scorer: Scorer, rows: Floats, truth: Array, seed: int, progress: Progress
) -> Floats:
    def score(rows: Floats) -> float:
        return 1 - scorer.model.target.loss(truth, scorer.answers(rows), None)

    def shuffled_score(band: int, order: Indices) -> float:
        shuffled = rows.copy()
        shuffled[:, band] = rows[order, band]
        return score(shuffled)

    random = np.random.default_rng(seed)
    orders = [random.permutation(len(rows)) for _ in range(REPEATS)]
    bands = tracked(range(rows.shape[1]), progress, "Shuffling bands")
    shuffled = [in_parallel(partial(shuffled_score, band), orders) for band in bands]
    return (score(rows) - np.array(shuffled)).mean(axis=1)
