"""Classifying folders of cubes."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.batch.one_cube import CubeClassifier, Task
from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.batch.summaries import AREAS, OBJECTS, joined_table, write_summaries
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.errors import DataError, HsiError, some_of
from napari_hsi.core.files import refuse_overwriting, remove_drafts, write_text
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import PathLike
from napari_hsi.core.workers import run_each
from napari_hsi.io.finding import find_cubes
from napari_hsi.learn.extraction.jobs import cube_fields
from napari_hsi.learn.extraction.naming import cube_names
from napari_hsi.predict.model import Model, load_model
from napari_hsi.predict.model_file import checksum
from napari_hsi.spectra.calibration import open_scan
from napari_hsi.spectra.scaling import Channel

STATE_FOLDER = ".napari-hsi"


def classify(
    model: Model | PathLike,
    inputs: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    opener: Callable[[Path], xr.DataArray] = open_scan,
    pattern: str | None = None,
    sheet: Any = None,
    resample: bool = False,
    probabilities: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    on_result: Callable[[CubeResult], None] = lambda result: None,
    progress: Progress = silent,
) -> BatchResult:
    """Write a map of each cube to ``out``, with tables, a record and a report.

    A second run skips the cubes whose model, files and map are unchanged. A cube that fails is
    named in the result's ``failures`` and stops nothing else. Cubes of earlier runs into ``out``
    stay in the result, the tables and the report for as long as their maps are current.

    Parameters
    ----------
    inputs
        Files, folders and patterns. Each scan is calibrated with the references beside it.
    opener
        Opens each file, as in ``partial(hsi.open_scan, scale=10000)``.
    pattern, sheet
        Fields for the tables, from each cube's name or a lab sheet. A model that scales by day
        takes the day from them.
    resample
        Resample cubes from another camera to the model's wavelengths.
    probabilities
        Also write ``<name>.probabilities.tif``.
    workers, scheduler
        How many cores to use, by default all; or a dask scheduler's address. An active
        ``distributed`` client is used by itself.
    on_result
        Called as each cube ends.
    """
    model = model if isinstance(model, Model) else load_model(model)
    if probabilities and model.is_regression:
        raise DataError("This model predicts a measured value, so it has no probabilities.")
    out = Path(out).expanduser().absolute()
    sources = [Path(os.path.normpath(path.absolute())) for path in find_cubes(inputs)]
    if not sources:
        given = inputs if isinstance(inputs, str | os.PathLike) else ", ".join(map(str, inputs))
        raise DataError(f"No cube was found in {given}.")
    if isinstance(sheet, str | os.PathLike):
        for name in (AREAS, OBJECTS):
            refuse_overwriting(out / name, [sheet])
    checkpoints = Checkpoints(out / STATE_FOLDER)
    fields, notes = cube_fields(sources, pattern, sheet)
    earlier = {Path(content["source"]): name for name, content in checkpoints.all()}
    earlier = {source: name for source, name in earlier.items() if source.exists()}
    names = _map_names(sources, earlier)
    tasks = list(map(Task, names, sources, (_batch(model, own) for own in fields)))
    work = CubeClassifier(model, checksum(model), out, checkpoints, opener, resample, probabilities)
    remove_drafts([checkpoints.folder, *{(out / name).parent for name in names}])

    results = {task: done for task in tasks if (done := work.finished(task)) is not None}
    for done in results.values():
        on_result(done)
    todo = [task for task in tasks if task not in results]
    fields_of = _all_fields(checkpoints, dict(zip(names, fields, strict=True)))
    if others := earlier.keys() - sources:
        for source in others:
            own = fields_of.setdefault(earlier[source], {"cube": "", "file": str(source)})
            task = Task(earlier[source], source, _batch(model, own))
            if (done := work.finished(task)) is not None:
                results[task] = done
        if outdated := sorted(earlier[s] for s in others - {task.source for task in results}):
            notes.append(
                "Not in the tables or the report, since the model, options or files have changed: "
                f"{some_of(outdated)}."
            )
        tasks = sorted({*tasks, *results}, key=lambda task: task.source)
    outcomes = run_each(
        work, todo, scheduler=scheduler, workers=workers, progress=progress, what="Classifying"
    )
    with closing(outcomes):
        for task, outcome in zip(todo, outcomes, strict=True):
            if isinstance(outcome, HsiError):
                outcome = CubeResult(task.name, task.source, error=str(outcome))
            results[task] = outcome
            on_result(results[task])
    cubes = tuple(results[task] for task in tasks)
    fields = [fields_of[task.name] for task in tasks]
    areas, objects = (joined_table(cubes, fields, part) for part in ("areas", "objects"))
    result = BatchResult(out, cubes, areas, objects, tuple(notes))
    write_summaries(result, model, work.model_checksum)
    return result


def _all_fields(checkpoints: Checkpoints, new: dict[str, Any]) -> dict[str, Any]:
    """Add these cubes' fields to those of earlier runs, whose pattern or sheet may be another."""
    path, fields = checkpoints.folder / "fields.json", new
    with suppress(OSError, ValueError, TypeError):
        fields = json.loads(path.read_text("utf-8")) | new
    write_text(path, json.dumps(fields, default=str))
    return fields


def _map_names(sources: list[Path], earlier: dict[Path, str]) -> list[str]:
    """Name the maps so that none replaces that of another cube, from this run or an earlier one."""
    earlier = dict(earlier)
    everything = list(dict.fromkeys([*earlier, *sources]))
    taken = {name.casefold() for name in earlier.values()}
    for source, name in zip(everything, cube_names(everything), strict=True):
        if source not in earlier:
            free = (
                f"{name} ({number})" if number > 1 else name for number in range(1, len(taken) + 2)
            )
            earlier[source] = next(option for option in free if option.casefold() not in taken)
            taken.add(earlier[source].casefold())
    return [earlier[source] for source in sources]


def _batch(model: Model, fields: dict[str, Any]) -> Any:
    scaling = model.recipe.scaling
    if not isinstance(scaling, Channel):
        return None
    return {name.casefold(): value for name, value in fields.items()}.get(scaling.by.casefold())
