"""Classifying folders of cubes."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from napari_hsi.batch.lab_values import cells_of, with_lab_values
from napari_hsi.batch.names import REPLACED, is_replaced, result_names
from napari_hsi.batch.one_cube import CubeClassifier, CubeTask, has_objects
from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.batch.summaries import check_summaries, joined_table, write_summaries
from napari_hsi.core.arguments import checked
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.drafts import remove_drafts
from napari_hsi.core.errors import DataError, FileError, HsiError, some_of
from napari_hsi.core.files import locked, write_text
from napari_hsi.core.ownership import STATE_FOLDER
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import PathLike
from napari_hsi.core.workers import Client, run_each
from napari_hsi.extraction.jobs import cube_fields
from napari_hsi.io.finding import find_cubes
from napari_hsi.io.tables.object_rows import ObjectCountError, count_error
from napari_hsi.predict.model import Model, load_model
from napari_hsi.predict.model_file import checksum
from napari_hsi.spectra.calibration import open_scan
from napari_hsi.spectra.scaling import Channel


@checked
def classify(
    model: Model | PathLike,
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    opener: Callable[[Path], xr.DataArray] = open_scan,
    pattern: str | None = None,
    sheet: pd.DataFrame | PathLike | None = None,
    resample: bool = False,
    probabilities: bool = False,
    workers: int | None = None,
    scheduler: str | Client | None = None,
    on_result: Callable[[CubeResult], None] = lambda result: None,
    progress: Progress = silent,
) -> BatchResult:
    """Write a map of each cube to ``out``, with tables, a record and a report.

    A second run skips the cubes whose model, files and map are unchanged. A cube that fails is
    named in the result's ``failures`` and stops nothing else. Cubes of earlier runs into ``out``
    stay in the result, the tables and the report for as long as their maps are current, also once
    their scans are archived. A run waits for another into the same folder, and replaces no file
    there that it did not write.

    Parameters
    ----------
    model
        A trained model, or its file.
    inputs
        Files, folders and patterns. Each scan is calibrated with the references beside it.
    out
        The folder to write to.
    opener
        Opens each file, as in ``partial(hsi.open_scan, scale=10000)``.
    pattern, sheet
        Fields for the tables, from each cube's name or a lab sheet. A model that scales by day
        takes the day from them. A sheet with a column ``object`` has a row for each numbered
        object. If it lists more or fewer than a cube has, that is an error, raised once the
        report with the numbers is written.
    resample
        Resample cubes from another camera to the model's wavelengths.
    probabilities
        Also write ``<name>.probabilities.tif``.
    workers, scheduler
        How many cores to use, by default all; or a dask scheduler's address. An active
        ``distributed`` client is used by itself.
    on_result
        Called as each cube ends.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    BatchResult
        The result of each cube, the tables, and any ``failures``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> model = hsi.train("lda", table)
    >>> result = hsi.classify(model, "sample_data/tray_01.hdr", "maps")
    >>> len(result.cubes), len(result.failures)
    (1, 0)
    """
    model = model if isinstance(model, Model) else load_model(model)
    if probabilities and model.is_regression:
        raise DataError("This model predicts a measured value, so it has no probabilities.")
    out = Path(out).expanduser().absolute()
    sources = [Path(os.path.normpath(path.absolute())) for path in find_cubes(inputs)]
    if not sources:
        given = inputs if isinstance(inputs, str | os.PathLike) else ", ".join(map(str, inputs))
        raise DataError(f"No cube was found in {given}.")
    check_summaries(out, model, [sheet] if isinstance(sheet, str | os.PathLike) else [])
    fields, notes, rows = cube_fields(sources, pattern, sheet)
    if rows is not None and not has_objects(model):
        raise DataError(
            "The sheet has a row for each object, but the model has no mask to find them."
        )
    checkpoints = Checkpoints(out / STATE_FOLDER)
    work = CubeClassifier(model, checksum(model), out, checkpoints, opener, resample, probabilities)
    with locked(checkpoints.folder / "run", progress):
        earlier = {
            name: note
            for name, note in checkpoints.all().items()
            if work.map_path(name).exists()
            or (REPLACED not in note and Path(note["source"]).exists())
        }
        names = result_names(sources, earlier)
        retired = _retire_replaced(work, dict(zip(names, sources, strict=True)), earlier)
        if retired:
            notes.append(
                f"Other values have taken the place and name of {some_of(list(retired.values()))}. "
                "The earlier maps are kept as *.outdated.tif."
            )
        remove_drafts({(out / name).parent for name in [*names, *earlier]})
        new = dict(zip(names, fields, strict=True))
        fields_of = _with_earlier(checkpoints.folder / "fields.json", new, retired)
        cells = {name: cells_of(rows, own["cube"]) for name, own in new.items()}
        cells = _with_earlier(checkpoints.folder / "lab values.json", cells)
        sources_of = {name: Path(note["source"]) for name, note in earlier.items()}
        sources_of |= zip(names, sources, strict=True)
        tasks = {}
        for name, source in sources_of.items():
            own = fields_of.setdefault(name, {"cube": "", "file": str(source)})
            tasks[name] = CubeTask(name, source, _batch(model, own))
        results = _earlier_results(work, tasks, earlier)
        for name in names:
            if name in results:
                on_result(results[name])
        todo = [tasks[name] for name in names if name not in results]
        outcomes = run_each(
            work, todo, scheduler=scheduler, workers=workers, progress=progress, what="Classifying"
        )
        with closing(outcomes):
            for task, outcome in zip(todo, outcomes, strict=True):
                if isinstance(outcome, HsiError):
                    outcome = CubeResult(task.name, task.source, error=str(outcome))
                results[task.name] = outcome
                on_result(outcome)
        outdated = [work.result(tasks[n], earlier[n]) for n in sorted(earlier.keys() - results)]
        if outdated:
            notes.append(
                "Not in the tables or the report, since the model, options or files have changed: "
                f"{some_of([cube.name for cube in outdated])}. Their rows are in *.outdated.csv."
            )
        order = names if len(tasks) == len(names) else sorted(results, key=sources_of.__getitem__)
        misfits = {}
        for name in order:
            try:
                results[name] = with_lab_values(results[name], cells.get(name))
            except ObjectCountError as error:
                misfits[name] = error
                notes.append(f"{error.args[0]} Its objects have no lab values.")
        cubes = tuple(results[name] for name in order)
        notes[:0] = _notes_on_copies(cubes)
        result = BatchResult(out, cubes, *_tables(cubes, fields_of), tuple(notes))
        write_summaries(result, _tables(outdated, fields_of), model, work.model_checksum)
    if refused := [error for name, error in misfits.items() if name in new]:
        raise DataError(f"{count_error(refused)} The maps and {result.report} are written.")
    return result


def _retire_replaced(
    work: CubeClassifier, sources: dict[str, Path], notes: dict[str, Any]
) -> dict[str, str]:
    """Keep the results of scans whose files now hold other values, as on a card that is used again.

    They join ``notes`` under new names. Returns the former name of each.
    """
    retired = {}
    for name, source in sources.items():
        note = notes.get(name)
        if note is not None and note["source"] == str(source) and is_replaced(note):
            with suppress(OSError, FileError):  # the map is then in the way, which fails that cube
                if (kept := work.retire(CubeTask(name, source), note)) is not None:
                    notes[kept], retired[kept] = note | {REPLACED: True}, name
    return retired


def _notes_on_copies(cubes: Sequence[CubeResult]) -> list[str]:
    """Name the cubes that have the very same areas and objects, as a scan and its copy have."""
    names = defaultdict(list)
    for cube in cubes:
        pixels, places = cube.areas.get("pixels", []), [cube.objects.get(key, []) for key in "yx"]
        if sum(map(bool, pixels)) > 1 or places[0]:
            names[repr((cube.shape, pixels, places))].append(cube.name)
    return [
        f"{some_of(same)} have the very same results. If they are copies of one scan, the tables "
        "count it more than once."
        for same in names.values()
        if len(same) > 1
    ]


def _earlier_results(
    work: CubeClassifier, tasks: dict[str, CubeTask], notes: dict[str, Any]
) -> dict[str, CubeResult]:
    """Return the results that still hold, by name."""
    results = {}
    for name, note in notes.items():
        task = tasks[name]
        if str(task.source) == note["source"] and (
            done := work.finished(task) or work.archived(task, note)
        ):
            results[name] = done
    return results


def _tables(
    cubes: Sequence[CubeResult], fields_of: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    fields = [fields_of[cube.name] for cube in cubes]
    return joined_table(cubes, fields, "areas"), joined_table(cubes, fields, "objects")


def _with_earlier(
    path: Path, new: dict[str, Any], renamed: dict[str, str] | None = None
) -> dict[str, Any]:
    """Add these cubes' fields to those of earlier runs, whose pattern or sheet may be another."""
    fields = new
    with suppress(OSError, ValueError, TypeError):
        old = json.loads(path.read_text("utf-8"))
        kept = {name: old[former] for name, former in (renamed or {}).items() if former in old}
        fields = old | kept | new
    write_text(path, json.dumps(fields, default=str))
    return fields


def _batch(model: Model, fields: dict[str, Any]) -> Any:
    scaling = model.recipe.scaling
    if not isinstance(scaling, Channel):
        return None
    return {name.casefold(): value for name, value in fields.items()}.get(scaling.by.casefold())
