"""From labelled cubes to a table, one cube at a time."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from dask.system import CPU_COUNT

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import as_cube, inputs_of
from napari_hsi.core.errors import CancelledError, DataError, HsiError, RecipeError
from napari_hsi.core.legend import Legend
from napari_hsi.core.progress import Progress, held_at, silent
from napari_hsi.core.table import is_missing, make_table
from napari_hsi.core.threads import in_parallel
from napari_hsi.io.labels import open_labels
from napari_hsi.learn.extraction.jobs import Job, plan_jobs
from napari_hsi.learn.extraction.joining import check_alike, join_tables
from napari_hsi.learn.extraction.rows import label_image, lowest_lots, object_rows, pixel_rows
from napari_hsi.learn.samples import notes_of
from napari_hsi.recipes.recipe import Recipe, as_recipe
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.calibration import open_scan
from napari_hsi.spectra.history import History
from napari_hsi.spectra.steps import Msc

MAX_PER_CLASS = 100_000

Outcome = xr.DataArray | HsiError


@dataclass(frozen=True)
class Extractor:
    """What is done to each job. It can be sent to another process."""

    recipe: Recipe
    max_per_class: int | None
    opener: Callable[[Path], xr.DataArray]

    def open(self, job: Job) -> xr.DataArray:
        """Return the job's cube."""
        return self.opener(job.cube) if isinstance(job.cube, Path) else as_cube(job.cube)

    def __call__(self, job: Job, progress: Progress = silent) -> Outcome:
        """Return the job's rows, or the error that says why there are none."""
        try:
            return self._rows(job, progress)
        except CancelledError:
            raise
        except HsiError as error:
            return error

    def _rows(self, job: Job, progress: Progress) -> xr.DataArray:
        cube, recipe, fields = self.open(job), self.recipe, dict(job.fields)
        given = open_labels(job.labels, cube) if isinstance(job.labels, Path) else job.labels
        labels = None if given is None else label_image(given, cube)
        if recipe.per_pixel and job.regions is None:
            if labels is None and is_missing(np.array([fields.get("label")], object))[0]:
                raise DataError(
                    f"{fields['cube']} has no labels. Give a label image, or one class for the cube."
                )
            random = np.random.default_rng([recipe.seed, job.number])
            table = pixel_rows(cube, labels, recipe, self.max_per_class, random, progress)
        else:
            table = object_rows(cube, labels, job.regions, recipe, progress)
        if labels is not None and "label" in fields:
            del table["label"]
        elif (legend := Legend.of(given)) is not None:
            table = legend.attach(table)
        inputs = inputs_of(cube) + (
            [str(job.labels.absolute())] if isinstance(job.labels, Path) else []
        )
        return _with_fields(table, fields).assign_attrs(inputs=json.dumps(inputs))


Runner = Callable[[Extractor, Sequence[Job], Progress], Iterable[Outcome]]


def run_locally(extractor: Extractor, jobs: Sequence[Job], progress: Progress) -> Iterator[Outcome]:
    """Yield each job's outcome. Objects give few rows, so several cubes are worked on at once."""
    if len(jobs) == 1:
        yield extractor(jobs[0], progress)
        return
    step = 1 if extractor.recipe.per_pixel else 4 * CPU_COUNT
    for start in range(0, len(jobs), step):
        progress(start, len(jobs), "Extracting")
        inner = held_at(progress, start, len(jobs), "Extracting")
        yield from in_parallel(partial(extractor, progress=inner), jobs[start : start + step])
    progress(len(jobs), len(jobs), "Extracting")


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
    runner: Runner = run_locally,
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

    Among several cubes, one that cannot be read or has no plant stops nothing: it is named in the
    ``notes`` and ``failures`` attributes and, among objects, gets an empty row with its ``problem``.
    """
    recipe = as_recipe(recipe)
    if max_per_class is not None and max_per_class < 1:
        raise RecipeError(f"max_per_class must be at least 1, not {max_per_class}.")
    jobs, notes = plan_jobs(
        cubes, labels, regions, pattern=pattern, sheet=sheet, label=label, group=group
    )
    per_pixel = recipe.per_pixel and regions is None
    extractor = Extractor(recipe, max_per_class, opener)
    if not per_pixel and Msc() in recipe.pixel_steps:
        # Every cube must be corrected towards the same reference.
        steps = History.of(apply_steps(extractor.open(jobs[0]), recipe.pixel_steps)).steps
        extractor = replace(extractor, recipe=recipe.replace(pixel_steps=steps))
    outcomes = zip(jobs, runner(extractor, jobs, progress), strict=True)
    table, failures = _collect(outcomes, per_pixel, max_per_class)
    notes += [f"{name}: {problem}" for name, problem in failures.items()]
    if table.attrs.pop("capped", 0):
        notes.append(f"A random sample of at most {max_per_class:,} pixels of each class was kept.")
    if names is not None:
        known, values = Legend.of(table), sorted(names)
        if known is not None:
            values, names = sorted({*values, *known.values}), known.name_of | dict(names)
        table = Legend.make(values, names, known and known.color_of).attach(table)
    if per_pixel and len(jobs) > 1 and "group" not in table.coords:
        table = table.assign_coords(group=table["cube"].variable)
    return table.drop_vars("lot", errors="ignore").assign_attrs(
        notes=json.dumps(notes + notes_of(table)),
        failures=json.dumps(failures),
        extraction=json.dumps(_record(recipe, table, per_pixel)),
    )


def _collect(
    outcomes: Iterable[tuple[Job, Outcome]], per_pixel: bool, cap: int | None
) -> tuple[xr.DataArray, dict[str, str]]:
    parts: list[xr.DataArray | Job] = []
    errors: dict[str, HsiError] = {}
    first, held = None, 0
    for job, outcome in outcomes:
        if not isinstance(outcome, HsiError):
            first = outcome[:1].copy() if first is None else first
            try:
                check_alike(first, outcome)
            except DataError as error:
                outcome = error
        if isinstance(outcome, HsiError):
            if per_pixel and not isinstance(job.cube, Path):
                raise outcome
            errors[job.fields["cube"]] = outcome
            parts += [] if per_pixel else [job]
            continue
        parts.append(outcome)
        if per_pixel and cap is not None and sum(map(len, parts)) > 2 * max(held, cap):  # type: ignore[arg-type]
            parts = [_drawn(join_tables(parts), cap)]  # type: ignore[arg-type]
            held = len(parts[0])  # type: ignore[arg-type]
    if first is None:
        raise next(iter(errors.values()))
    failures = {name: str(error) for name, error in errors.items()}
    table = join_tables(
        [_empty_row(p, first, failures) if isinstance(p, Job) else p for p in parts]
    )
    return _drawn(table, cap) if per_pixel else table, failures


def _drawn(table: xr.DataArray, cap: int | None) -> xr.DataArray:
    drawn = lowest_lots(pd.factorize(table["label"].values)[0], table["lot"].values, cap)
    return table if drawn.all() else table.isel(sample=drawn).assign_attrs(capped="yes")


def _empty_row(job: Job, like: xr.DataArray, failures: dict[str, str]) -> xr.DataArray:
    attrs = {
        key: like.attrs[key] for key in ("kind", "steps", "original_axis") if key in like.attrs
    }
    columns = {"object": [0], "area": [0], "problem": [failures[job.fields["cube"]]]}
    row = make_table(np.full((1, like.shape[1]), np.nan, np.float32), Axis.of(like), columns, attrs)
    return _with_fields(row, job.fields)


def _with_fields(table: xr.DataArray, fields: dict[str, Any]) -> xr.DataArray:
    taken = {*table.coords, *table.dims}
    columns = {
        f"{name}_" if name in taken else name: (
            "sample",
            np.full(len(table), value, object if isinstance(value, str) else None),
        )
        for name, value in fields.items()
    }
    return table.assign_coords(columns)


def _record(recipe: Recipe, table: xr.DataArray, per_pixel: bool) -> dict[str, Any]:
    """Return the slots that made the table, for a model that is trained with another recipe."""
    stored = recipe.to_dict()
    record = {slot: stored[slot] for slot in ("mask", "cleanup", "unit") if slot in stored}
    if not per_pixel:
        record["averaged_after"] = len(History.of(table).steps)
        record["unit"] = {"name": "object"} if recipe.per_pixel else record["unit"]
    return record
