"""Classifying folders of cubes."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from napari_hsi.batch.one_cube import CubeClassifier, Task
from napari_hsi.batch.record import write_record
from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.errors import DataError, HsiError
from napari_hsi.core.files import refuse_overwriting, remove_drafts
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import PathLike
from napari_hsi.core.workers import run_each
from napari_hsi.io.cubes import find_cubes
from napari_hsi.io.tables import save_table
from napari_hsi.learn.extraction.jobs import cube_fields
from napari_hsi.learn.naming import cube_names
from napari_hsi.predict.model import Model, load_model
from napari_hsi.predict.model_file import checksum
from napari_hsi.qa.report import BatchEntry, write_batch_report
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
    named in the result's ``failures`` and stops nothing else.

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
        for name in ("areas.csv", "objects.csv"):
            refuse_overwriting(out / name, [sheet])
    checkpoints = Checkpoints(out / STATE_FOLDER)
    fields, notes = cube_fields(sources, pattern, sheet)
    names = _map_names(sources, checkpoints)
    tasks = list(map(Task, names, sources, (_batch(model, own) for own in fields)))
    work = CubeClassifier(model, checksum(model), out, checkpoints, opener, resample, probabilities)
    remove_drafts([checkpoints.folder, *{(out / name).parent for name in names}])

    results = {task: done for task in tasks if (done := work.finished(task)) is not None}
    for done in results.values():
        on_result(done)
    todo = [task for task in tasks if task not in results]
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
    result = BatchResult(
        out, cubes, _table(cubes, fields, "areas"), _table(cubes, fields, "objects"), tuple(notes)
    )
    _write_summaries(result, model, work.model_checksum)
    return result


def _map_names(sources: list[Path], checkpoints: Checkpoints) -> list[str]:
    """Name the maps so that none replaces that of another cube, from this run or an earlier one."""
    earlier = {Path(content["source"]): name for name, content in checkpoints.all()}
    earlier = {source: name for source, name in earlier.items() if source.exists()}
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


def _table(cubes: Sequence[CubeResult], fields: list[dict[str, Any]], part: str) -> pd.DataFrame:
    """Return the rows of every cube. One that has none still gets a row, which says why."""
    rows = []
    for cube, own in zip(cubes, fields, strict=True):
        columns = getattr(cube, part)
        found = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        problem = cube.error or ("no plant or object was found" if columns else None)
        shared = {f"{key}_" if key in columns else key: value for key, value in own.items()}
        found = found or [{"problem": problem}] * (problem is not None)
        rows += [shared | {"cube": cube.name} | row for row in found]
    frame = pd.DataFrame(rows)
    for name in {"value", "pixels", "object", "area"} & (set(frame) - set(fields[0])):
        frame[name] = frame[name].astype("Int64") if frame[name].hasnans else frame[name]
    return frame.assign(problem=frame.pop("problem").fillna("")) if "problem" in frame else frame


def _write_summaries(result: BatchResult, model: Model, model_checksum: str) -> None:
    for name, frame in {"areas.csv": result.areas, "objects.csv": result.objects}.items():
        if not frame.empty:
            save_table(frame, result.out / name)
        elif (result.out / "run.json").exists():
            (result.out / name).unlink(missing_ok=True)  # it describes an earlier run's model
    cubes = {
        cube.name: {"source": str(cube.source), "inputs": cube.inputs, "error": cube.error}
        for cube in result.cubes
    }
    about = {"sha256": model_checksum, "classes": model.legend.name_of, "notes": model.notes}
    write_record(result.out / "run.json", model.recipe, model=about, cubes=cubes)
    write_batch_report(result.report, model=model, entries=[_entry(cube) for cube in result.cubes])


def _entry(cube: CubeResult) -> BatchEntry:
    pictures = cube.pictures and (cube.pictures[0].read_bytes(), cube.pictures[1].read_bytes())
    areas = pd.DataFrame(cube.areas) if cube.areas else None
    return BatchEntry(cube.name, cube.map_path, cube.check, pictures, areas, cube.error)
