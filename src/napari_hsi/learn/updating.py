"""Carrying a model to a new season, lamp or camera, with a few new reference samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, RecipeError, choices
from napari_hsi.core.progress import Progress, held_at, silent, tracked
from napari_hsi.core.table import (
    as_table,
    columns_of,
    is_left_out,
    is_missing,
    label_columns,
    with_label_columns,
)
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.core.wording import counted, in_sentence, listed, score_text
from napari_hsi.io.tables.columns import name_columns
from napari_hsi.io.tables.name_matching import loosest_keys
from napari_hsi.learn import corrections
from napari_hsi.learn.auto.folds import search_split
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.known_classes import absent_classes, samples_for
from napari_hsi.predict.intervals import kept_errors
from napari_hsi.predict.matching import same_wavelengths
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_tables import on_table
from napari_hsi.predict.scorer import Scorer
from napari_hsi.spectra.apply import transformed
from napari_hsi.spectra.steps import bind_all

METHODS = {
    "none": "no change",
    "bias": "a correction of the bias",
    "slope": "a correction of slope and bias",
    "difference": "the mean difference between the cameras",
    "pds": "piecewise direct standardisation",
    "refit": "a refit with the new samples weighted",
}
"""The simplest comes first."""
FOLDS, MOST_SAMPLES = 5, 5000
EVIDENCE = 4.0
"""The log likelihood ratio, doubled, by which a less simple method must win."""
KNOWN_ERRORS = 10
"""A model's usual error counts for this many references: a few can beat it only by luck."""
ENOUGH_ERRORS = 20

Correction = Callable[[Dataset], Model]


@dataclass(frozen=True, eq=False)
class Update:
    """An updated model, with what shows how well the update worked."""

    model: Model
    notes: tuple[str, ...]
    samples: Dataset | None = None
    """The references, if there were any."""
    before: Array | None = None
    after: Array | None = None
    """The answer for each reference, from an update that it took no part in."""


@checked
def update(
    model: Model,
    table: xr.DataArray,
    *,
    training: xr.DataArray | None = None,
    paired: xr.DataArray | None = None,
    method: str = "auto",
    progress: Progress = silent,
) -> Model:
    """Carry a model to a new season, lamp or camera.

    Each method is tried on references that it was not fitted to, and one that changes more is
    taken only where it is clearly better. With no references, the new batch is centred on the
    training samples, which assumes that it has the same mean values or shares of classes.

    Parameters
    ----------
    model
        It stays as it is.
    table
        Spectra from the new conditions, with their labels. Five can be enough for a value. Of
        several values, only those that are its labels are corrected. A camera with other
        wavelengths is resampled.
    training
        The table that the model was trained on. With it, a refit is tried too.
    paired
        The samples of ``table``, in the same order, as the old camera measured them. With it,
        piecewise direct standardisation is tried too, and ``table`` needs no labels.
    method
        "auto", or one of "none", "bias", "slope", "difference", "pds" and "refit".
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    Model
        For the new conditions. Its last note gives the method, and the error before and after on
        references that took no part in choosing or fitting it.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> model = hsi.train("pls", kernels[10:])
    >>> later = kernels[:10].assign_coords(label=kernels.label[:10] + 5)
    >>> "bias" in hsi.update(model, later).notes[-1]
    True
    """
    return run_update(model, table, training, paired, method, progress).model


def run_update(
    model: Model,
    table: xr.DataArray,
    training: xr.DataArray | None = None,
    paired: xr.DataArray | None = None,
    method: str = "auto",
    progress: Progress = silent,
) -> Update:
    """Do the work of ``update``, and keep the answers before and after it for a report."""
    if method != "auto" and method not in METHODS:
        raise RecipeError(f"Unknown method {method!r}. {choices(str(method), ['auto', *METHODS])}")
    given = as_table(table).compute()
    table, notes = _with_chosen_values(model, _on_axis_of(model, given)), []
    evidence: tuple[Any, ...] = ()
    if paired is not None:
        _check_pairs(table, paired := as_table(paired))
    if not (labelled := has_labels(model, table)) and paired is not None:
        table = _labelled_as(model.predict(paired), table)
        notes.append("The model's own answers on the old camera served as the references.")
    if labelled or paired is not None:
        samples = samples_for(model, table).subsample(MOST_SAMPLES, model.recipe.seed)
        methods = _methods(model, samples, training, paired, held_at(progress, 0, 1, "Updating"))
        if method != "auto" and method not in methods:
            raise RecipeError(
                f"The method {method} cannot be used here: refit needs the training table, pds and "
                "difference the paired one, and slope a measured value."
            )
        updated, note, evidence = _validated(model, samples, methods, method, progress)
        notes += absent_classes(model, samples)
        notes += [*samples.notes, note]
    elif method != "auto":
        raise RecipeError(f"The method {method} needs references: labels, or a paired table.")
    else:
        updated, note = _centred(model, table, training)
        notes.append(note)
    if not same_wavelengths(model.preparation.axis, Axis.of(given)) and "steps" not in given.attrs:
        updated = corrections.for_camera_of(updated, given)
    return Update(replace(updated, notes=(*model.notes, *notes)), tuple(notes), *evidence)


def _check_pairs(table: xr.DataArray, paired: xr.DataArray) -> None:
    """Refuse tables whose lengths, or whose samples' names, show that their rows do not pair."""
    remedy = "Give the same samples, in the same order."
    if len(paired) != len(table):
        raise DataError(
            f"The paired table has {len(paired):,} rows and the new one {len(table):,}. {remedy}"
        )
    for ours, theirs in product(name_columns(columns_of(table)), name_columns(columns_of(paired))):
        new, old = np.array(loosest_keys(ours)), np.array(loosest_keys(theirs))
        if sorted(new) == sorted(old) and len(moved := np.flatnonzero(new != old)):
            raise DataError(
                f"Row {moved[0] + 1} is {ours[moved[0]]} in the new table, but {theirs[moved[0]]} "
                f"in the paired one. {remedy}"
            )


def _on_axis_of(model: Model, table: xr.DataArray) -> xr.DataArray:
    if "steps" in table.attrs or same_wavelengths(model.preparation.axis, Axis.of(table)):
        return table
    chain, axis = bind_all((corrections.resampling_for(model),), Axis.of(table))
    return transformed(table, chain, axis, table.attrs)


def has_labels(model: Model, table: xr.DataArray) -> bool:
    """Say whether any row has a label, or a value that the model predicts."""
    return any(not is_missing(table[name].values).all() for name in _references(model, table))


def without_labels(model: Model, table: xr.DataArray) -> xr.DataArray:
    """Drop the references, so that an update only centres the model."""
    return table.drop_vars(_references(model, table))


def _references(model: Model, table: xr.DataArray) -> list[str]:
    return [n for n in ("label", *getattr(model.target, "names", ())) if n in table.coords]


def _with_chosen_values(model: Model, table: xr.DataArray) -> xr.DataArray:
    """Where the labels are only some of the model's values, drop the columns of the others."""
    values = set(_references(model, table)) - {"label"}
    chosen = label_columns(table) if "label" in table.coords else ["label"]
    if not model.target.layers or "label" in chosen or table["label"].dtype.kind not in "iuf":
        return table
    return table.drop_vars(values.difference(chosen))


def _labelled_as(answers: xr.DataArray, table: xr.DataArray) -> xr.DataArray:
    if answers.ndim == 1:
        return table.assign_coords(label=("sample", answers.values))
    columns = {str(one["target"].item()): ("sample", one.values) for one in answers.T}
    return with_label_columns(table.assign_coords(columns), list(columns))


def _centred(model: Model, table: xr.DataArray, training: xr.DataArray | None) -> tuple[Model, str]:
    def mean(model: Model, rows: xr.DataArray) -> Floats:
        return np.nanmean(on_table(model, Scorer.feature_rows, rows[~is_left_out(rows)]), axis=0)

    plain = replace(model, preparation=replace(model.preparation, transfer=None))
    before = model.novelty.centre if training is None else mean(plain, as_table(training))
    if not (count := np.count_nonzero(~is_left_out(table))):
        raise DataError("Every row of the table is left out.")
    same = "shares of the classes" if model.legend.names else "mean value"
    return corrections.with_transfer(model, (before - mean(model, table))[None]), (
        f"With no references, the model was centred on {count:,} new spectra. This "
        f"assumes that they have the same {same} as the training samples; a real difference is "
        "erased. It could not be validated."
    )


def _methods(
    model: Model,
    samples: Dataset,
    training: xr.DataArray | None,
    paired: xr.DataArray | None,
    progress: Progress,
) -> dict[str, Correction]:
    if (samples.class_indices >= model.target.n_outputs).any():
        raise DataError(
            f"The model does not know the class {samples.legend.names[-1]}. To add a class, join "
            "the tables and train again."
        )
    methods: dict[str, Correction] = {"none": lambda _: model}
    if model.legend.names:
        methods["bias"] = partial(corrections.with_offset, model)
    else:
        methods["bias"] = partial(corrections.with_bias, model)
        methods["slope"] = partial(corrections.with_bias, model, slope=True)
    if paired is not None:
        standardised = partial(corrections.with_standardisation, model, paired=paired)
        methods["difference"] = partial(standardised, piecewise=False)
        methods["pds"] = partial(standardised, piecewise=True)
    if training is not None:
        methods["refit"] = partial(
            corrections.refitted, model, training=as_table(training), progress=progress
        )
    return methods


def _validated(
    model: Model,
    samples: Dataset,
    methods: Mapping[str, Correction],
    wanted: str,
    progress: Progress,
) -> tuple[Model, str, tuple[Dataset, Array, Array]]:
    """Choose and fit a method. Each fold's answers come from a choice that was made without it."""
    if wanted != "auto":
        methods = {wanted: methods[wanted]}
    split = search_split(samples, FOLDS, model.recipe.seed, every_class=False)
    fold_of, folds = np.full(len(samples), -1), range(len(split))
    for number, part in enumerate(split):
        fold_of[part.test] = number

    @cache
    def answers(name: str, without: frozenset[int]) -> Array | None:
        try:
            updated = methods[name](samples[~np.isin(fold_of, list(without))])
        except DataError:
            return None
        return on_table(updated, Scorer.answers, samples.table, rows=samples.rows)

    def held_out(name: str, aside: frozenset[int]) -> Array | None:
        found = before.copy()
        for fold in set(folds) - aside:
            if len(aside) + 1 == len(folds) or (own := answers(name, aside | {fold})) is None:
                return None
            found[fold_of == fold] = own[fold_of == fold]
        return found

    def chosen(aside: frozenset[int]) -> str:
        best, *others = methods
        used = np.flatnonzero(~np.isin(fold_of, list(aside)))
        leading = before
        for name in others:
            if (found := held_out(name, aside)) is not None and _is_clearly_better(
                model, found[used], leading[used], samples[used], units[used]
            ):
                best, leading = name, found
        return best

    before = on_table(model, Scorer.answers, samples.table, rows=samples.rows)
    units, after = split.groups.codes, before.copy()
    if split.groups.column is None and samples.column("y") is None:
        units = np.arange(len(samples))
    name = chosen(frozenset())
    updated = methods[name](samples)
    for fold in tracked(folds, progress, "Updating"):
        aside = frozenset([fold])
        # Of two folds, the one that is left has nothing to choose on.
        if (own := answers(chosen(aside) if len(folds) > 2 else name, aside)) is not None:
            after[fold_of == fold] = own[fold_of == fold]
    how = ", which led to" if name == "none" else " by"
    note = (
        f"Updated with {counted(len(samples), 'reference')}{how} {METHODS[name]}. On references "
        f"that were held out, {_change(samples, before, after)}."
    )
    if len(np.unique(units)) < ENOUGH_ERRORS:
        note += " So few independent ones give only a rough figure: check it on further samples."
    return _with_errors(updated, samples, after), note, (samples, before, after)


def _is_clearly_better(
    model: Model, found: Array, leading: Array, samples: Dataset, units: Indices
) -> bool:
    truth, target, count = samples.targets, samples.target, len(np.unique(units))
    if target.legend.names:
        gains = np.bincount(units, (found == truth) * 1.0 - (leading == truth))
        return bool(gains.sum() > 1.3 * np.linalg.norm(gains))
    usual = np.array([np.mean(sizes**2) if len(sizes) else 0 for sizes in model.errors] or [0])
    known = KNOWN_ERRORS * (usual > 0)
    # A value without references has no mean, which pandas gives as NaN with no warning.
    squares = (pd.DataFrame(target.columns(one - truth) ** 2).mean() for one in (found, leading))
    ours, theirs = (count * mean.to_numpy() + known * usual + 1e-30 for mean in squares)
    return bool(np.nanmean((count + known) * np.log(theirs / ours)) > EVIDENCE)


def _change(samples: Dataset, before: Array, after: Array) -> str:
    target, changes = samples.target, []
    each = (target.parts(y) for y in (samples.targets, before, after))
    for (part, truth, known), *both in zip(*each, strict=True):
        if not known.any():
            continue
        main = part.main_score
        old, new = (
            score_text(main, part.scores(truth, y, samples.weights)[main]) for _, y, _ in both
        )
        of = f" of {part.describe()}" if samples.targets.ndim > 1 else ""
        changes.append(f"{in_sentence(main)}{of} was {old} before and {new} after")
    return listed(changes)


def _with_errors(model: Model, samples: Dataset, after: Array) -> Model:
    """Many references set the intervals anew; a few can only widen them."""
    unfamiliarity = on_table(model, Scorer.unfamiliarity, samples.table, rows=samples.rows)
    errors = []
    for old, misses in zip(
        model.errors, np.reshape(after - samples.targets, (len(after), -1)).T, strict=False
    ):
        new = kept_errors(misses, unfamiliarity)
        ratio = float(np.median(new) / (np.median(old) or np.inf)) if len(new) and len(old) else 1
        errors.append(new if len(new) >= ENOUGH_ERRORS else old * max(ratio, 1.0))
    return replace(model, errors=tuple(errors))
