"""From labelled cubes to a table, one cube at a time."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.errors import DataError, HsiError, RecipeError, some_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.table import make_table
from napari_hsi.core.typing import PathLike
from napari_hsi.core.workers import run_each
from napari_hsi.learn.extraction.extractor import Extractor, Outcome, with_fields
from napari_hsi.learn.extraction.jobs import Job, plan_jobs
from napari_hsi.learn.extraction.joining import check_alike, join_alike
from napari_hsi.learn.extraction.rows import lowest_lots
from napari_hsi.learn.samples import notes_of
from napari_hsi.recipes.recipe import Recipe, as_recipe
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.calibration import open_scan
from napari_hsi.spectra.history import History
from napari_hsi.spectra.steps import Msc

MAX_PER_CLASS = 100_000

Outcomes = Iterable[tuple[Job, Outcome]]


def extract(
    cubes: Any,
    labels: Any = None,
    recipe: Any = None,
    *,
    names: Mapping[int, str] | None = None,
    regions: Any = None,
    pattern: str | None = None,
    sheet: Any = None,
    label: str | None = None,
    group: Any = None,
    max_per_class: int | None = MAX_PER_CLASS,
    opener: Callable[[Path], xr.DataArray] = open_scan,
    resume: PathLike | None = None,
    scheduler: Any = None,
    progress: Progress = silent,
) -> xr.DataArray:
    """Read labelled pixels, or the mean spectra of objects, into a table.

    Parameters
    ----------
    cubes
        A cube, a path, a folder, a pattern, or a list of them. Files are calibrated with the
        references beside them.
    labels
        An integer (y, x) image with 0 for unlabelled, the path of one, or one class for the whole
        cube; or a list with one for each cube. In a path, ``{name}`` is the cube's name. By default
        ``<name>_labels.tif`` (or .png, .geojson, ...) is looked for beside each file.
    recipe
        Gives the mask and the unit. Pixels are returned unprocessed; objects are averaged after
        the pixel steps. Training does the rest.
    names
        The name of each label value.
    regions
        Numbered (y, x) regions to average, in place of the mask's objects.
    pattern, sheet
        Fields for each cube, from its name (``"{crop}_{day}_{treatment}"``) or a lab sheet.
    label, group
        The fields that hold each cube's class and its validation group. ``group`` may be a list.
    max_per_class
        A seeded random sample of at most this many pixels of each class is kept; None keeps all.
    opener
        Opens each file, as in ``partial(hsi.open_scan, scale=10000)``.
    resume
        A folder in which each cube's rows are kept, so that a second run reads only what changed.
    scheduler
        A dask scheduler's address. By default an active client is used, else the local cores.

    Among several files, one that cannot be read or has no plant stops nothing: it is named in
    the ``notes`` and ``failures`` attributes and, among objects, gets an empty row. So does one
    of another kind, scale or wavelengths than the first; if half or more are, that is an error.
    """
    recipe = as_recipe(recipe)
    if max_per_class is not None and max_per_class < 1:
        raise RecipeError(f"max_per_class must be at least 1, not {max_per_class}.")
    jobs, notes = plan_jobs(
        cubes, labels, regions, pattern=pattern, sheet=sheet, label=label, group=group
    )
    per_pixel = recipe.per_pixel and regions is None
    kept = None if resume is None else Checkpoints(Path(resume).absolute())
    extractor = Extractor(recipe, max_per_class, opener, kept)
    if not per_pixel and Msc() in recipe.pixel_steps:
        # Every cube must be corrected towards the same reference.
        steps = History.of(apply_steps(extractor.open(jobs[0]), recipe.pixel_steps)).steps
        extractor = replace(extractor, recipe=recipe.replace(pixel_steps=steps))
    ahead = 1 if per_pixel else 16  # a cube's pixels may be large, its objects are not
    found = run_each(
        extractor,
        jobs,
        scheduler=scheduler,
        ahead=ahead,
        in_memory=not all(job.is_all_files for job in jobs),
        progress=progress,
        what="Extracting",
    )
    failures: dict[str, str] = {}
    with closing(found):
        outcomes = _alike(zip(jobs, found, strict=True), failures)
        table = _pixel_table(outcomes, max_per_class) if per_pixel else _object_table(outcomes)
    notes += [f"{name}: {problem}" for name, problem in failures.items()]
    if table.attrs.pop("capped", 0):
        notes.append(f"A random sample of at most {max_per_class:,} pixels of each class was kept.")
    if names is not None:
        known = Legend.of(table) or Legend.make([])
        table = Legend.make(sorted({*names, *known.values}), names, like=known).attach(table)
    if per_pixel and len(jobs) > 1 and "group" not in table.coords:
        table = table.assign_coords(group=table["cube"].variable)
    return table.drop_vars("lot", errors="ignore").assign_attrs(
        notes=json.dumps(notes + notes_of(table)),
        failures=json.dumps(failures),
        extraction=json.dumps(_record(recipe, table, per_pixel)),
    )


def _alike(outcomes: Outcomes, failures: dict[str, str]) -> Outcomes:
    """Pass outcomes on, failing those unlike the first, which must be a minority."""
    first, errors, alike, unlike = None, [], [], {}
    for job, outcome in outcomes:
        name = job.fields["cube"]
        if not isinstance(outcome, HsiError):
            first = outcome if first is None else first
            try:
                check_alike(first, outcome)
                alike.append(name)
            except DataError as error:
                outcome = unlike[name] = error
        if isinstance(outcome, HsiError):
            errors.append(outcome)
            failures[name] = str(outcome)
        yield job, outcome
    if first is None:
        raise errors[0]
    if len(unlike) >= len(alike):
        cause = next(iter(unlike.values()))
        raise DataError(
            f"The cubes disagree: {some_of(alike)} cannot be used with {some_of([*unlike])}. "
            f"{cause} Mend or leave out the odd ones."
        )


def _pixel_table(outcomes: Outcomes, cap: int | None) -> xr.DataArray:
    """Draw again whenever the rows have doubled, so that memory follows the cap."""
    parts, held = [], 0
    for job, outcome in outcomes:
        if not isinstance(outcome, HsiError):
            parts.append(outcome)
        elif not isinstance(job.cube, Path):
            raise outcome
        if cap is not None and sum(map(len, parts)) > 2 * max(held, cap):
            parts = [_drawn(join_alike(parts), cap)]
            held = len(parts[0])
    return _drawn(join_alike(parts), cap)


def _object_table(outcomes: Outcomes) -> xr.DataArray:
    found = list(outcomes)
    like = next(rows for _, rows in found if not isinstance(rows, HsiError))
    return join_alike(
        [_empty_row(job, rows, like) if isinstance(rows, HsiError) else rows for job, rows in found]
    )


def _drawn(table: xr.DataArray, cap: int | None) -> xr.DataArray:
    drawn = lowest_lots(pd.factorize(table["label"].values)[0], table["lot"].values, cap)
    return table if drawn.all() else table.isel(sample=drawn).assign_attrs(capped="yes")


def _empty_row(job: Job, error: HsiError, like: xr.DataArray) -> xr.DataArray:
    attrs = {
        key: like.attrs[key] for key in ("kind", "steps", "original_axis") if key in like.attrs
    }
    columns = {"object": [0], "area": [0], "problem": [str(error)]}
    row = make_table(np.full((1, like.shape[1]), np.nan, np.float32), Axis.of(like), columns, attrs)
    return with_fields(row, job.fields)


def _record(recipe: Recipe, table: xr.DataArray, per_pixel: bool) -> dict[str, Any]:
    """Return the slots that made the table, for a model that is trained with another recipe."""
    stored = recipe.to_dict()
    record: dict[str, Any] = {
        slot: stored[slot] for slot in ("mask", "cleanup", "unit") if slot in stored
    }
    if not per_pixel:
        record["averaged_after"] = len(History.of(table).steps)
        record["unit"] = {"name": "object"} if recipe.per_pixel else record["unit"]
    return record
