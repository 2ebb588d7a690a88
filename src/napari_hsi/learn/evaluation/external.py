"""Scoring a finished model once, on a locked set that took no part in making it."""

import time
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.table import as_table, columns_of, is_missing
from napari_hsi.core.typing import Array, Floats
from napari_hsi.core.wording import counted
from napari_hsi.learn.context import scores_in_context
from napari_hsi.learn.copies import BEYOND_CHANCE
from napari_hsi.learn.crossval import CrossValidation, HeldOut
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.evaluate import evaluation_of
from napari_hsi.learn.evaluation.known_classes import absent_classes, samples_for
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.learn.groups import Groups
from napari_hsi.learn.probabilities import ABSENT
from napari_hsi.learn.specimens import specimen_key
from napari_hsi.learn.splits import Fold, Split
from napari_hsi.learn.training import train
from napari_hsi.learn.validation import Cubes, Validation
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_tables import on_table
from napari_hsi.predict.preparation import batch_name
from napari_hsi.predict.scorer import Scorer
from napari_hsi.predict.target import Values
from napari_hsi.recipes.recipe import RecipeLike
from napari_hsi_options import ScoringOptions

_ALLOW = (
    "Remove them or, if they only look the same, allow overlap (allow_overlap, --allow-overlap)."
)


@checked
def evaluate_external(
    recipe: RecipeLike,
    table: xr.DataArray,
    external: xr.DataArray,
    *,
    allow_overlap: bool = ScoringOptions.allow_overlap,
    cubes: Cubes | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Train on one table, and score once on an external test set.

    Parameters
    ----------
    recipe
        A `Recipe`, the name of a preset or classifier, a TOML file or a scikit-learn estimator.
    table
        The labelled spectra to train on.
    external
        Labelled spectra of other plants or images, to score on.
    allow_overlap
        Groups or identical spectra that are in both tables are refused. With this, they are named
        in the notes instead.
    cubes
        The cubes that the table came from. Only a recipe with spatial context needs them.
    progress
        Called with (done, total, what) as the job goes on.
    **options
        Further options of validation, as in `evaluate`.

    Returns
    -------
    Evaluation
        The predictions and scores on ``external``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> training, test = hsi.split_table(table, (75, 25))
    >>> hsi.evaluate_external("lda", training, test).method
    '40 separate samples, scored once'
    """
    validation = Validation.of(cubes=cubes, **options)
    notes = _overlap(table, external, "external")
    if notes and not allow_overlap:
        raise DataError(f"{' '.join(notes)} {_ALLOW}")
    model = train(recipe, table, progress=progress)
    return _score(model, external, validation, [*notes, *model.notes])


@checked
def evaluate_model(
    model: Model,
    table: xr.DataArray,
    *,
    allow_overlap: bool = ScoringOptions.allow_overlap,
    cubes: Cubes | None = None,
    **options: Any,
) -> Evaluation:
    """Score a trained model on a test set. Classes are matched by name.

    A model keeps only a few of its training spectra, so it can miss an overlap that
    `evaluate_external` would find.

    Parameters
    ----------
    model
        A trained model.
    table
        Labelled spectra that the model was not trained on.
    allow_overlap
        Score a table that holds training spectra, with a note, instead of refusing it.
    cubes
        The cubes that the table came from. Only a recipe with spatial context needs them.
    **options
        Further options of validation, as in `evaluate`.

    Returns
    -------
    Evaluation
        The predictions and scores on ``table``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> training, test = hsi.split_table(table, (75, 25))
    >>> model = hsi.train("lda", training)
    >>> hsi.evaluate_model(model, test).confusion.shape
    (5, 5)
    """
    note = "A model does not record its training groups. This score holds only if the samples "
    note += "come from other plants and images."
    if _count_identical(model.examples, as_table(table).values):
        note = "The table holds spectra that the model was trained on, so its score is too high."
        if not allow_overlap:
            raise DataError(f"{note} Score it on other samples, or evaluate its recipe instead.")
    return _score(model, table, Validation.of(cubes=cubes, **options), [note])


def refuse_overlap(table: xr.DataArray, other: xr.DataArray, what: str) -> None:
    """Refuse a table that shares groups or spectra with the one that is trained on."""
    if notes := _overlap(table, other, what):
        raise DataError(f"{' '.join(notes)} Remove them from one of the two.")


def _overlap(table: xr.DataArray, other: xr.DataArray, what: str) -> list[str]:
    table, other, notes = as_table(table), as_table(other), []
    ours, theirs = columns_of(table), columns_of(other)
    column = next((name for name in ("group", "cube") if name in ours and name in theirs), None)
    if column is not None:
        by_file = all(_names_files(columns, column) for columns in (ours, theirs))
        known = _group_names(ours, column, by_file)
        wholes = {whole for whole, _ in known}
        shared = [
            name
            for (whole, tray), name in _group_names(theirs, column, by_file).items()
            if (whole, tray) in known or (whole, None) in known or (not tray and whole in wholes)
        ]
        if shared:
            listed = ", ".join(shared[:5]) + (" and others" if len(shared) > 5 else "")
            notes.append(f"The {what} set shares {column}s with the training set: {listed}.")
    if count := _count_identical(table.values, other.values):
        notes.append(f"{count:,} spectra of the {what} set are identical to training spectra.")
    return notes


def _names_files(columns: dict[str, Array], column: str) -> bool:
    """Say whether the groups are cubes with known files, since two folders can share a name."""
    named = "file" in columns and "cube" in columns
    return named and np.array_equal(columns[column], columns["cube"])


def _group_names(columns: dict[str, Array], column: str, by_file: bool) -> dict[Any, str]:
    """Return the name of each group, by its file or name and, if it was cut out, its tray."""
    known = ~is_missing(columns[column])
    if not by_file:
        names = map(str, pd.unique(columns[column][known]))
        return {(specimen_key(batch_name(name)), None): name for name in names}
    # A tray that was cut out of a scan is known by its corner.
    corners = [
        columns.get(f"scan_{d}", np.nan) - columns.get(d, np.zeros(len(known))) for d in "yx"
    ]
    rows = pd.DataFrame(
        {
            "file": columns["file"],
            "name": columns[column],
            "top": np.round(corners[0]),
            "left": np.round(corners[1]),
        }
    )
    return {
        (Path(file).resolve() if file else name, None if np.isnan(top) else (top, left)): str(name)
        for file, name, top, left in rows[known].drop_duplicates().itertuples(index=False)
    }


def _count_identical(known: Floats, spectra: Floats) -> int:
    """Count the spectra that are also in ``known``. Flat and empty ones are never used."""
    if known.shape[1] != spectra.shape[1]:
        return 0
    ours, theirs = (
        Counter(hash(row.tobytes()) for row in _varied(rows)) for rows in (known, spectra)
    )
    shared = [key for key in ours if key in theirs]
    if not shared:
        return 0
    # A sensor with few levels repeats spectra by chance, within each set as well as across them.
    repeats = max((1 - len(c) / c.total()) for c in (ours, theirs))
    count = sum(theirs[key] for key in shared)
    share = max(count / theirs.total(), sum(ours[key] for key in shared) / ours.total())
    beyond_chance = share > BEYOND_CHANCE * repeats
    return count if beyond_chance or share == 1 else 0


def _varied(spectra: Floats) -> Floats:
    varies = np.fmax.reduce(spectra, axis=1) > np.fmin.reduce(spectra, axis=1)
    return spectra[varies].astype(np.float32, copy=False)


def _score(
    model: Model, table: xr.DataArray, validation: Validation, notes: list[str]
) -> Evaluation:
    samples = samples_for(model, table)
    notes += _class_notes(model, samples) + validation.notes(model.recipe, samples)
    run = partial(
        on_table, model, table=samples.table, rows=samples.rows, mixed_batch=validation.mixed_batch
    )
    start = time.perf_counter()
    scores: Floats = run(Scorer.scores) / model.rule.temperature
    if model.recipe.context is not None:
        scores = scores_in_context(model, samples, validation)
    rule = model.rule.for_calibrated_scores()
    predicted = model.target.decide(scores, rule).copy()
    if model.recipe.decision.leave_unfamiliar:
        predicted[run(Scorer.unfamiliarity) > 1] = model.target.missing
    unknown = samples.target.n_outputs - model.target.n_outputs
    scores = np.pad(scores, [(0, 0), (0, unknown)], constant_values=ABSENT)
    everything = np.arange(len(samples))
    known = everything[samples.class_indices < model.target.n_outputs]
    method = f"{len(samples):,} separate samples, scored once"
    # The fold's training side only says which classes the model knows.
    split = Split((Fold("external", known, everything),), method, Groups(0 * everything, "sets"))
    if isinstance(target := samples.target, Values) and target.n_outputs > 1:
        measured = [known.any() for _, _, known in target.parts(samples.targets)]
        names, ranges = compress(target.names, measured), compress(target.ranges, measured)
        target = Values(tuple(names), tuple(ranges))
        truth, predicted = (target.shaped(y[:, measured]) for y in (samples.targets, predicted))
        samples, scores = replace(samples, targets=truth, target=target), scores[:, measured]
    answers = HeldOut(predicted, scores, (model.recipe,), time.perf_counter() - start)
    return evaluation_of(model.recipe, CrossValidation(samples, split), answers, notes)


def _class_notes(model: Model, samples: Dataset) -> list[str]:
    count, known = len(model.classes), ", ".join(model.legend.names)
    unknown = ", ".join(samples.legend.names[count:])
    if unknown and (samples.targets >= count).all():
        raise DataError(
            f"The model's classes are {known}, but the labels are {unknown:.200}. Say which is "
            f'which with merge_classes, or as in --merge "{model.legend.names[0]}=LABEL".'
        )
    notes = []
    if unknown and model.rule.floor is not None:
        notes.append(
            f"Specificity is the share of these classes that it rejected: {unknown}. Every other "
            f"score is of the {counted(int((samples.targets < count).sum()), 'sample')} of {known}."
        )
    elif unknown:
        notes.append(f"The model does not know these classes, so they are not scored: {unknown}.")
    return notes + absent_classes(model, samples)
