"""From labelled cubes to a table, one cube at a time."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.errors import DataError, HsiError, RecipeError, some_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.paths import expanded
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.regions import Regions
from napari_hsi.core.table import (
    OWN_COLUMNS,
    WEIGHT,
    columns_of,
    make_table,
    notes_of,
    with_label_columns,
)
from napari_hsi.core.typing import AnyArray, Indices, PathLike
from napari_hsi.core.workers import Client, run_each
from napari_hsi.extraction.extractor import Extractor, Outcome, with_fields
from napari_hsi.extraction.jobs import Job, Polygons, plan_jobs, sheet_labels
from napari_hsi.extraction.joining import check_alike, join_alike
from napari_hsi.extraction.mask_fit import (
    EmptyMaskError,
    Fits,
    add_fits,
    fitting_auto_mask,
    from_json,
    mended,
)
from napari_hsi.extraction.record import Extraction
from napari_hsi.extraction.rows import subsample_weights
from napari_hsi.io.labels import Names, sorted_names
from napari_hsi.io.name_fields import are_numbers, as_number
from napari_hsi.io.outlines.burning import Margin
from napari_hsi.recipes.recipe import Recipe, RecipeLike, as_recipe
from napari_hsi.regions.masks import Mask
from napari_hsi.regions.objects import Objects
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.calibration import open_scan
from napari_hsi.spectra.history import History

MAX_PER_CLASS = 100_000

Outcomes = Iterable[tuple[Job, Outcome]]


@checked
def extract(
    cubes: xr.DataArray | PathLike | Sequence[xr.DataArray | PathLike],
    labels: AnyArray | PathLike | float | None = None,
    recipe: RecipeLike = None,
    *,
    names: Names | None = None,
    regions: AnyArray | Regions | PathLike | Mapping[str, Any] | None = None,
    field: str | None = None,
    margin: Margin = 0,
    layer: str | None = None,
    pattern: str | None = None,
    sheet: pd.DataFrame | PathLike | None = None,
    label: str | Sequence[str] | AnyArray | None = None,
    group: str | AnyArray | None = None,
    max_per_class: int | None = MAX_PER_CLASS,
    opener: Callable[[Path], xr.DataArray] = open_scan,
    resume: PathLike | None = None,
    scheduler: str | Client | None = None,
    progress: Progress = silent,
) -> xr.DataArray:
    """Read labelled pixels, or the mean spectra of objects, into a table.

    If an automatic mask removes much of a labelled class, it is corrected from the labels; a fixed
    mask that does so is refused.

    Among several files, one that cannot be read or has no plant does not stop the others. It is
    named in the ``notes`` and ``failures`` attributes and, among objects, gets an empty row. So
    does one of another kind, scale or wavelengths than the first; if half or more are, that is an
    error.

    Parameters
    ----------
    cubes
        A cube, a path, a folder, a pattern, or a list of them. Files are calibrated with the
        references beside them.
    labels
        An integer (y, x) image with 0 for unlabelled, the path of one, or one class for the whole
        cube; or a list with one for each cube. In a path, ``{name}`` is the cube's name, and
        ``{day}`` its field of that name. By default ``<name>_labels.tif`` (or .png, .geojson, ...)
        is looked for beside each file.
    recipe
        Gives the mask and the unit. Pixels are returned unprocessed; objects are averaged after
        the pixel steps. Training does the rest.
    names
        The name of each label value, ``{1: "leaf"}``, or of each colour in a picture of labels,
        ``{"#00ff00": "leaf"}``. Colours that are not listed stay unlabelled.
    regions
        Regions to average, in place of the mask's objects: anything that ``open_regions`` takes or
        gives. A path is filled in as for labels. Their properties become columns.
    field, margin, layer
        As in ``open_regions`` or, if there are no regions, in ``open_labels``.
    pattern, sheet
        Fields for each cube, from its name (``"{crop}_{day}_{treatment}"``) or a lab sheet.
        A sheet with a column ``object`` has a row for each numbered object, and is refused if it
        lists more or fewer than a cube has.
    label, group
        The fields that hold each cube's class and its validation group, or a list of each.
        ``label`` may also list several measured values of the sheet, which may have gaps.
    max_per_class
        A seeded random sample of at most this many pixels of each class is kept, with weights
        that make it stand for all; None keeps all.
    opener
        Opens each file, as in ``partial(hsi.open_scan, scale=10000)``.
    resume
        A folder in which each cube's rows are kept, so that a second run reads only what changed.
    scheduler
        A dask scheduler's address. By default an active client is used, else the local cores.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    xarray.DataArray
        A (sample, wavelength) table with the columns ``label``, ``cube``, ``y`` and ``x``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.extract("sample_data/tray_01.hdr", "{name}_labels.tif", max_per_class=10)
    >>> table.shape
    (50, 93)
    """
    recipe = as_recipe(recipe)
    if max_per_class is not None and max_per_class < 1:
        raise RecipeError(f"max_per_class must be at least 1, not {max_per_class}.")
    polygons, measured = Polygons(field, margin, layer), sheet_labels(sheet, label)
    jobs, notes, cells = plan_jobs(
        cubes,
        labels,
        regions,
        pattern=pattern,
        sheet=sheet,
        label=measured[0] if measured else label,
        group=group,
        polygons=polygons,
    )
    if cells is not None and regions is None:
        recipe = cells.completed(recipe, is_drawn=any(job.labels is not None for job in jobs))
    if (
        polygons != Polygons()
        and regions is None
        and not any(isinstance(j.labels, Path) for j in jobs)
    ):
        raise DataError("field, margin and layer are for regions, or for files of labels.")
    per_pixel = recipe.per_pixel and regions is None
    kept = None if resume is None else Checkpoints(expanded(resume).absolute())
    by_value, by_color = sorted_names(names or {})
    colors = {f"#{color:06x}": name for color, name in by_color.items()}
    extractor = Extractor(recipe, max_per_class, opener, kept, by_value, colors, polygons)
    if not per_pixel and any(step.needs_fitting for step in recipe.pixel_steps):
        extractor = _with_fitted_steps(extractor, jobs)
    run = partial(_Run, jobs=jobs, per_pixel=per_pixel, scheduler=scheduler, progress=progress)
    found, record = run(extractor), dict[str, Any]()
    if recipe.mask is not None and (better := found.mended(recipe.mask)) is not None:
        found = run(replace(extractor, recipe=extractor.recipe.replace(mask=better)))
        found.mended(better)
        notes.append(
            f"The mask {recipe.mask.describe()} removed much of what was labelled, so the mask "
            "auto took its index, with examples of the labelled classes."
        )
        record["replaced_mask"], recipe = recipe.mask, recipe.replace(mask=better)
    if isinstance(table := found.table, HsiError):
        raise table
    if recipe.mask is not None:
        losses = {name: [fit.labelled, fit.lost] for name, fit in found.fits.items()}
        table.attrs["mask_loss"] = json.dumps(losses)
    elif (fitting := fitting_auto_mask(found.fits, Axis.of(table))) is not None:
        record["fitting_mask"] = fitting
    notes += [f"{name}: {problem}" for name, problem in found.failures.items()]
    if WEIGHT in table.coords:
        notes.append(
            f"A random sample of at most {max_per_class:,} pixels of each class was kept, and is "
            "weighted to stand for all labelled pixels."
        )
    if by_value:
        known = Legend.of(table) or Legend.make([])
        table = Legend.make(sorted({*by_value, *known.values} - {0}), by_value, like=known).attach(
            table
        )
    if cells is not None:
        table = cells.added_to(table, found.objects)
    if pattern is not None:
        table = _with_numbers(table, jobs[0].fields)
    if len(measured) > 1:
        table = with_label_columns(table, measured)
    if group is not None:
        table.attrs["grouped_by"] = group if isinstance(group, str) else "group"
    elif per_pixel and len(jobs) > 1 and "group" not in table.coords:
        table = table.assign_coords(group=table["cube"].variable)
    return table.drop_vars("random_key", errors="ignore").assign_attrs(
        notes=json.dumps(notes + notes_of(table)),
        failures=json.dumps(found.failures),
        **replace(_record(recipe, table, per_pixel), **record).attrs(),
    )


def _with_numbers(table: xr.DataArray, fields: Iterable[str]) -> xr.DataArray:
    """Make numbers of fields such as the day. One that is the label still names classes."""
    columns = columns_of(table)
    for name in (set(fields) - OWN_COLUMNS) & set(columns):
        codes, texts = pd.factorize(columns[name], use_na_sentinel=False)
        if are_numbers(name, texts) and not np.array_equal(columns[name], columns.get("label", ())):
            values = np.array([as_number(text) for text in texts])
            table = table.assign_coords({name: ("sample", values[codes])})
    return table


def _with_fitted_steps(extractor: Extractor, jobs: list[Job]) -> Extractor:
    """Fit the pixel steps to the first cube that can be read, so that all are corrected alike."""
    recipe, errors = extractor.recipe, []
    for job in jobs:
        try:
            steps = History.of(apply_steps(extractor.open(job), recipe.pixel_steps)).steps
            return replace(extractor, recipe=recipe.replace(pixel_steps=steps))
        except HsiError as error:
            errors.append(error)
    raise errors[0]


class _Run:
    """One pass over the cubes."""

    def __init__(
        self,
        extractor: Extractor,
        jobs: list[Job],
        per_pixel: bool,
        scheduler: Any,
        progress: Progress,
    ) -> None:
        self.failures: dict[str, str] = {}
        self.fits: Fits = {}
        self.objects: dict[str, Indices] = {}
        """The numbers of all the objects of each cube, also of those that got no row."""
        self._axis: Axis | None = None
        self.table: Outcome
        """The rows, or the error of a mask that kept none, which mending may cure."""
        found = run_each(
            extractor,
            jobs,
            scheduler=scheduler,
            ahead=1 if per_pixel else 16,  # a cube's pixels may be large, its objects are not
            in_memory=not all(job.is_all_files for job in jobs),
            progress=progress,
            what="Extracting",
        )
        with closing(found):
            outcomes = _alike(zip(jobs, map(self._noted, found), strict=True), self.failures)
            cap = extractor.max_per_class
            try:
                self.table = _pixel_table(outcomes, cap) if per_pixel else _object_table(outcomes)
            except EmptyMaskError as error:
                self.table = error

    def mended(self, mask: Mask) -> Mask | None:
        """Return a mask that holds the labels better, if one is needed; or refuse this one."""
        return None if self._axis is None else mended(mask, self.fits, self._axis)

    def _noted(self, outcome: Outcome) -> Outcome:
        if isinstance(outcome, EmptyMaskError):
            add_fits(self.fits, outcome.fit or {})
            self._axis = self._axis or outcome.axis
        elif not isinstance(outcome, HsiError):
            add_fits(self.fits, from_json(outcome.attrs.pop("mask_fit")))
            self.objects[outcome["cube"].values[0]] = np.array(outcome.attrs.pop("objects", ()))
            self._axis = self._axis or History.of(outcome).original_axis
        return outcome


def _alike(outcomes: Outcomes, failures: dict[str, str]) -> Outcomes:
    """Turn cubes that differ from the first into failures; raise if half or more differ."""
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
    """Subsample again whenever the rows have doubled, so that memory stays bounded."""
    parts, held = [], 0
    for job, outcome in outcomes:
        if not isinstance(outcome, HsiError):
            parts.append(outcome)
        elif not isinstance(job.cube, Path):
            raise outcome
        if cap is not None and sum(map(len, parts)) > 2 * max(held, cap):
            parts = [_subsampled(join_alike(parts), cap)]
            held = len(parts[0])
    return _subsampled(join_alike(parts), cap)


def _object_table(outcomes: Outcomes) -> xr.DataArray:
    found = list(outcomes)
    like = next(rows for _, rows in found if not isinstance(rows, HsiError))
    return join_alike(
        [_empty_row(job, rows, like) if isinstance(rows, HsiError) else rows for job, rows in found]
    )


def _subsampled(table: xr.DataArray, cap: int | None) -> xr.DataArray:
    classes = pd.factorize(table["label"].values)[0]
    before = table[WEIGHT].values if WEIGHT in table.coords else np.ones(len(table))
    weights = subsample_weights(classes, table["random_key"].values, before, cap)
    if (weights == 1).all():
        return table
    return table.assign_coords({WEIGHT: ("sample", weights)}).isel(sample=weights > 0)


def _empty_row(job: Job, error: HsiError, like: xr.DataArray) -> xr.DataArray:
    attrs = {
        key: like.attrs[key] for key in ("kind", "steps", "original_axis") if key in like.attrs
    }
    columns = {"object": [0], "area": [0], "problem": [str(error)]}
    row = make_table(np.full((1, like.shape[1]), np.nan, np.float32), Axis.of(like), columns, attrs)
    return with_fields(row, job.fields)


def _record(recipe: Recipe, table: xr.DataArray, per_pixel: bool) -> Extraction:
    if per_pixel:
        return Extraction(recipe.mask, recipe.cleanup, recipe.unit)
    unit = Objects() if recipe.per_pixel else recipe.unit
    return Extraction(recipe.mask, recipe.cleanup, unit, len(History.of(table).steps))
