"""The history of a project's models: adding to it, comparing two, and going back to one."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from napari_hsi.algorithms.scores import LOWER_IS_BETTER
from napari_hsi.core.errors import DataError, FileError, HsiError
from napari_hsi.core.legend import Legend
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import Floats
from napari_hsi.core.wording import in_sentence
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.class_result import ClassEvaluation
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.learn.evaluation.uncertainty import difference_interval
from napari_hsi.learn.groups import Groups
from napari_hsi.learn.splits import Fold, Split
from napari_hsi.predict.model import Model, load_model
from napari_hsi.predict.target import Classes, Values
from napari_hsi.project.archive import read_archive
from napari_hsi.project.project import Project
from napari_hsi.project.records import SETUP, Kept, Record
from napari_hsi.project.scoring import Score, scores_the_model
from napari_hsi.project.words import origin_of, recipe_details, recipe_sentence

MOST_KEPT_VALUES = 2_000_000
"""A score of more spectra than this is kept without them. They can be read from the cubes again."""
_KINDS = Score, Evaluation, ClassEvaluation, Dataset, Split, Fold, Groups, Classes, Values, Legend


def with_score(project: Project, scored: Project, scheme: str, score: Score) -> Project:
    """Return the project with a score of its earlier state ``scored`` in the history."""
    evaluation = score.evaluation
    # Of the scores of values, only R² can be compared between rows that predict different things.
    name = "r2" if "r2" in evaluation.target.headline_scores else evaluation.main_score
    brief = evaluation.in_words(name) + (" (optimistic)" if score.aside else "")
    if evaluation.samples.table.size > MOST_KEPT_VALUES:
        score = replace(score, evaluation=_with_spectra(evaluation, None))
    owner = scored if scores_the_model(scheme, scored) else project
    stamp = str(scored.model_stamp) if scores_the_model(scheme, scored) else scored.stamp
    alike = [record for record in project.history if record.stamp == stamp]
    model = next((record.model for record in alike if record.model), None)
    if model is None and owner.model_stamp == stamp:
        model = Kept.of(owner.model)
    locked = scored.locked_set.stamp if scheme == "locked" else None
    record = replace(_record(project, scored), stamp=stamp, scheme=scheme, locked_stamp=locked)
    record = replace(
        record, model=model, headline=score.headline, brief=brief, score=Kept.of(score)
    )
    again = [old for old in alike if old.headline in ("", score.headline)]
    record = replace(record, number=again[0].number) if again else record
    history = sorted([*(r for r in project.history if r not in again), record], key=_number)
    return replace(project, history=tuple(history), score_shown=record.number)


def with_model(project: Project, model: Model, trained: Project) -> Project:
    """Return the project with a model of its earlier state, which joins that state's scores."""
    if project.trained_on is None:  # training cannot make that one again
        project = with_model_kept(project)
    kept = Kept.of(model)
    history = tuple(
        replace(record, model=kept)
        if record.stamp == trained.stamp and not record.model
        else record
        for record in project.history
    )
    return replace(project, model=model, trained_on=trained.stamp, history=history)


def with_model_kept(project: Project) -> Project:
    """Return the project with its model in the history, if need be without a score."""
    history, stamp = project.history, project.model_stamp
    if project.model and stamp and not any(r.stamp == stamp and r.model for r in history):
        recipe = project.model.recipe if project.model_is_stale else project.recipe
        leaving = replace(_record(project, project), stamp=stamp, recipe=recipe)
        history = (*history, replace(leaving, model=Kept.of(project.model)))
    return replace(project, history=history)


def gone_back(project: Project, record: Record, model: Model | None) -> Project:
    """Return the project with an earlier recipe and model. Its labels stay as they are."""
    trained_on = None if record.is_loaded else record.stamp
    project = replace(with_model_kept(project), **record.setup, model=model, trained_on=trained_on)
    return replace(project, score_shown=record.number, returned_at=project.stamp)


def without(project: Project, record: Record) -> Project:
    """Return the project with one model fewer in its history."""
    return replace(project, history=tuple(r for r in project.history if r.number != record.number))


def read_score(
    record: Record, project: Project | None = None, progress: Progress = silent
) -> Score:
    """Read a record's score; with the spectra of the ``project``, if it lacks them and they fit."""
    if record.score is None:
        raise DataError(f"Model {record.number} has no saved score. Go back to it, and score it.")
    score = record.score.read(lambda path: read_archive(path, _KINDS))
    if not isinstance(score, Score):
        raise FileError(f"The saved score of model {record.number} is damaged. Score it again.")
    then = project and replace(project, **record.setup)
    if then and not score.has_spectra and record.scheme == "folds" and then.stamp == record.stamp:
        with suppress(FileError):  # the cubes may be on a disk that is not plugged in
            table = then.table(progress=progress)
            if table.shape == score.evaluation.samples.table.shape:
                score = replace(score, evaluation=_with_spectra(score.evaluation, table.values))
    score.work_out()
    return score


def compared(one: Record, other: Record) -> str:
    """Say whether two models differ in their scores, and how their recipes differ."""
    lines = [_score_difference(one, other)]
    for record, rest in ((one, other), (other, one)):
        theirs = recipe_details(rest.recipe)
        if own := [line for line in recipe_details(record.recipe) if line not in theirs]:
            lines.append(f"Only in {record.number}: {' '.join(own)}")
    return "\n".join(
        lines + (["Their recipes are the same."] if one.recipe == other.recipe else [])
    )


def as_frame(project: Project) -> pd.DataFrame:
    """Return a row for each model of the history, the latest first."""
    rows = [
        (r.number, r.when, r.brief or "not scored", described(r), r.headline)
        for r in reversed(project.history)
    ]
    return pd.DataFrame(rows, columns=["model", "time", "score", "recipe", "result"])


def described(record: Record) -> str:
    """Say in a line what a model does."""
    sentence = recipe_sentence(record.recipe, of_rows=record.from_tables)
    return f"{origin(record).capitalize()}. {sentence}" if record.is_loaded else sentence


@lru_cache(maxsize=64)
def origin(record: Record) -> str:
    """Say whether a model that the project did not train was loaded or updated."""
    with suppress(HsiError):  # going back to it will say what is wrong with its file
        if record.model is not None:
            return origin_of(record.model.read(load_model))
    return "loaded"


def _score_difference(one: Record, other: Record) -> str:
    both = "; ".join(f"{r.number}: {r.brief or 'not scored'}" for r in (one, other))
    if one.score is None or other.score is None:
        return f"Model {both}."
    ours, theirs = (read_score(record).evaluation for record in (one, other))
    if not _same_samples(ours, theirs):
        return f"Model {both}. Their labels or held-out samples differ, so this is no fair test."
    name = ours.main_score
    gap, (low, high) = (
        ours.scores[name] - theirs.scores[name],
        difference_interval(ours, theirs, name, 0.95),
    )
    sizes = f"{in_sentence(name)} differs by {gap:+.3g}"
    sizes += f" (95% interval {low:+.3g} to {high:+.3g})" if np.isfinite([low, high]).all() else ""
    if not low * high > 0:
        return f"Models {one.number} and {other.number} cannot be told apart: {sizes}."
    verb = "better" if (gap < 0) == (name in LOWER_IS_BETTER) else "worse"
    return f"Model {one.number} is {verb} than model {other.number}: {sizes}."


def _same_samples(one: Evaluation, other: Evaluation) -> bool:
    def marks(evaluation: Evaluation) -> list[Any]:
        order = np.argsort(evaluation.indices, kind="stable")
        rows = evaluation.samples.rows[evaluation.indices]
        return [part[order] for part in (rows, evaluation.truth, evaluation.units)]

    pairs = zip(marks(one), marks(other), strict=True)
    same = all(np.array_equal(ours, theirs, equal_nan=True) for ours, theirs in pairs)
    return same and (one.method, one.legend.names) == (other.method, other.legend.names)


def _record(project: Project, of: Project) -> Record:
    number = max(map(_number, project.history), default=0) + 1
    setup = {name: getattr(of, name) for name in SETUP}
    return Record(number, datetime.now().astimezone(), of.stamp, **setup)


def _number(record: Record) -> int:
    return record.number


def _with_spectra(evaluation: Evaluation, values: Floats | None) -> Evaluation:
    """Return it with these spectra, or with blanks that take no room."""
    table = evaluation.samples.table
    data = np.broadcast_to(np.float32(np.nan), table.shape) if values is None else values
    related: dict[str, Any] = {
        name: _with_spectra(one, values)
        for name, one in vars(evaluation).items()
        if isinstance(one, Evaluation)
    }
    samples = replace(evaluation.samples, table=table.copy(deep=False, data=data))
    return replace(evaluation, samples=samples, **related)
