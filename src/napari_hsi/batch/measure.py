"""Measuring the traits of a cube or a folder of them."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import xarray as xr

from napari_hsi.batch.lab_values import cells_of, with_lab_values
from napari_hsi.batch.one_kind import of_one_kind
from napari_hsi.batch.options import Options
from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.batch.rows import Entry, Header
from napari_hsi.batch.run import Batch, day_of, found_cubes
from napari_hsi.batch.summaries import Contents
from napari_hsi.batch.trait_summaries import TraitSummaries, table_path
from napari_hsi.batch.work import CubeTask, CubeWork, Findings
from napari_hsi.core.arguments import checked
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.cube import as_cube, image_like
from napari_hsi.core.errors import CancelledError, DataError, HsiError
from napari_hsi.core.files import plain_path
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.regions import Regions
from napari_hsi.core.typing import AnyArray, PathLike
from napari_hsi.core.workers import Client
from napari_hsi.extraction.jobs import Polygons, listed_cubes
from napari_hsi.io.outlines.burning import Margin
from napari_hsi.io.tables.object_rows import ObjectCountError, count_error
from napari_hsi.predict.model import Model, load_model
from napari_hsi.predict.model_file import checksum
from napari_hsi.qa.health import check_cube, check_objects
from napari_hsi.qa.pictures import thumbnails
from napari_hsi.recipes.recipe import Recipe, as_recipe
from napari_hsi.regions.masks import Mask
from napari_hsi.regions.objects import Unit
from napari_hsi.spectra.calibration import open_scan
from napari_hsi.spectra.indices import index_name
from napari_hsi.traits.course import Course
from napari_hsi.traits.files import POLYGONS
from napari_hsi.traits.measuring import QUANTILES, Traits, finding_recipe, named_indices


@checked
def measure(
    cubes: xr.DataArray | PathLike | Sequence[xr.DataArray | PathLike],
    regions: AnyArray | Regions | PathLike | Mapping[str, Any] | None = None,
    indices: str | Sequence[str] | Mapping[str, str] | None = None,
    model: Model | PathLike | None = None,
    *,
    mask: Mask | str | Mapping[str, Any] | None = None,
    unit: Unit | str | Mapping[str, Any] | None = None,
    recipe: Recipe | PathLike | None = None,
    quantiles: Sequence[float] = QUANTILES,
    spectrum: bool = False,
    field: str | None = None,
    margin: Margin = 0,
    layer: str | None = None,
    opener: Callable[[Path], xr.DataArray] = open_scan,
    pattern: str | None = None,
    sheet: pd.DataFrame | PathLike | None = None,
    out: PathLike | None = None,
    plot: Sequence[str] = (),
    against: str | None = None,
    by: str | None = None,
    plant: str | None = None,
    watch: bool = False,
    workers: int | None = None,
    scheduler: str | Client | None = None,
    on_result: Callable[[CubeResult], None] = lambda result: None,
    on_summary: Callable[[BatchResult], None] = lambda result: None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Measure the size, shape and indices of each plant, seed or plot. No model is needed.

    Parameters
    ----------
    cubes
        Cubes, files, folders and patterns.
    regions
        What `open_regions` takes, or a list with one for each cube. In a path, ``{name}`` is each
        cube's name. Without regions, each object that the mask finds gets a row.
    indices
        Names, formulas, or ``"ratio = R800 / R670"``. By default NDVI, where a cube allows it.
    model
        Adds the share of each class, or the statistics of each predicted value.
    mask, unit, recipe
        How objects are found: by default as the model finds them, or else by the mask ``"auto"``.
        ``mask="none"`` keeps every pixel, and ``unit="image"`` gives one row for each cube.
        Regions are measured whole, unless these or the model have a mask.
    quantiles
        Of each index and predicted value.
    spectrum
        Add a column with the mean of each band.
    field, margin, layer
        As for `open_regions`.
    out
        A .csv, .tsv, .xlsx or .geojson file to write, with a report beside it. The run then
        resumes, and keeps the cubes of earlier runs for as long as that file is there.
    plot, against, by, plant
        The traits that the report plots, and how, as in ``figures.trait_course``.
    opener, pattern, sheet, watch, workers, scheduler, on_result, on_summary, progress
        As for `classify`.

    Returns
    -------
    pandas.DataFrame
        A row for each object: ``cube``, the fields, ``object``, ``name``, ``area``, ``length``,
        ``width``, ``NDVI_mean`` and so on. Sizes are in pixels, with ``_mm`` and ``_mm2`` columns
        where the pixel size is known. A cube that fails gets one row, with its ``problem``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> traits = hsi.measure("sample_data/tray_01.hdr", indices=["NDVI", "PRI"])
    >>> list(traits[["cube", "object", "area", "length", "PRI_mean"]])
    ['cube', 'object', 'area', 'length', 'PRI_mean']
    """
    model = load_model(model) if isinstance(model, str | os.PathLike) else model
    given = None if recipe is None else as_recipe(recipe)
    finding = finding_recipe(given, model, mask, unit, has_regions=regions is not None)
    path = None if out is None else table_path(plain_path(out))
    outlines = path is not None and path.suffix.lower() == POLYGONS
    traits = Traits(finding, named_indices(indices), tuple(quantiles), spectrum, model, outlines)
    polygons = Polygons(field, margin, layer)
    options = Options(
        pattern, sheet, regions, polygons, workers, scheduler, on_result, on_summary, progress
    )
    listed = [] if watch else listed_cubes(cubes)
    files = None if path is None else TraitSummaries(path, traits, Course(against, by, plant, plot))
    if files is None and watch:
        raise DataError("Watching needs a file to write the traits to: give out.")
    if files is None or any(isinstance(cube, xr.DataArray) for cube in listed):
        return _at_once(_Measuring(traits, opener, polygons), listed, options, files)
    work = CubeMeasurer(
        files.table.parent,
        Checkpoints(files.state),
        opener,
        polygons,
        model,
        _method(traits),
        traits,
    )
    batch, afresh = Batch(work, options, files), not files.table.exists()
    if watch:
        from napari_hsi.batch.watching import watch_folders

        files.check(options.files())
        return _table(watch_folders(batch, cubes, afresh=afresh))
    sources = found_cubes(listed)
    plan = options.plan(sources)
    files.check(options.files(plan))
    return _table(batch.run(sources, plan, afresh=afresh))


@dataclass(frozen=True)
class CubeMeasurer(CubeWork):
    """Lists the traits of a cube's objects."""

    doing: ClassVar[str] = "Measuring"

    traits: Traits

    @property
    def needs_reflectance(self) -> bool:
        named = map(index_name, (self.traits.indices or {}).values())
        return super().needs_reflectance or any(named)

    def find(
        self, task: CubeTask, cube: xr.DataArray, regions: Regions | None, progress: Progress
    ) -> Findings:
        return _findings(self.traits, task, cube, regions, progress)


@dataclass(frozen=True, eq=False)
class _Held(CubeTask):
    """A task that may bring its cube along."""

    cube: xr.DataArray | None = None


@dataclass(frozen=True)
class _Measuring:
    """Measures a cube, and leaves nothing on the disk."""

    traits: Traits
    opener: Callable[[Path], xr.DataArray]
    polygons: Polygons
    is_alone: bool = False

    def __call__(self, task: _Held, progress: Progress) -> CubeResult:
        try:
            cube = as_cube(self.opener(task.source) if task.cube is None else task.cube)
            regions = task.regions_on(cube, self.polygons)
            found = _findings(self.traits, task, cube, regions, progress, drawn=False)
        except HsiError as error:
            if self.is_alone or isinstance(error, CancelledError):
                raise
            return CubeResult(task.name, task.source, error=str(error))
        return CubeResult(
            task.name,
            task.source,
            check=found.check,
            objects=found.objects,
            shape=(cube.shape[1], cube.shape[2]),
        )


def _findings(
    traits: Traits,
    task: CubeTask,
    cube: xr.DataArray,
    regions: Regions | None,
    progress: Progress,
    *,
    drawn: bool = True,
) -> Findings:
    found = traits.of(cube, regions, batch=task.batch, progress=progress)
    if found.maps is None or found.prediction is None:
        check, target = check_objects(cube, found.objects), None
        shown = image_like(cube, found.objects.lazy_mask(), "objects")
    else:
        check, target = check_cube(found.maps, found.prediction.values), found.maps.model.target
        shown = found.prediction
    check = replace(check.with_warning(found.mask_warning), kind=kind_of(cube))
    objects = {name: cells.tolist() for name, cells in found.columns.items()}
    return Findings(check, objects, thumbnails(cube, shown, target=target) if drawn else ())


def _at_once(
    work: _Measuring,
    cubes: Sequence[xr.DataArray | Path],
    options: Options,
    files: TraitSummaries | None,
) -> pd.DataFrame:
    """Measure cubes with no notes to resume from."""
    plan, tasks = options.plan(cubes), []
    if files is not None:
        files.check(options.files(plan))
    for cube, own, regions in zip(cubes, plan.fields, plan.regions, strict=True):
        held, source = None if isinstance(cube, Path) else cube, plain_path(own.get("file", ""))
        tasks.append(_Held(own["cube"], source, day_of(work.traits.model, own), regions, held))
    work, in_memory = (
        replace(work, is_alone=len(tasks) == 1),
        any(t.cube is not None for t in tasks),
    )
    results, entries, misfits = [], [], []
    for one in options.results(work, tasks, CubeMeasurer.doing, in_memory=in_memory):
        options.on_result(one)
        results.append(one)
    for one, own in zip(results, plan.fields, strict=True):
        try:
            entries.append(Entry.of(with_lab_values(one, cells_of(plan.rows, one.name)), own))
        except ObjectCountError as error:
            misfits.append(error)
    if misfits:
        raise count_error(misfits)
    if files is None:
        kept = of_one_kind(entries, work.traits)
        table, done = Header.of(kept, "objects").table(kept), tuple(e.cube for e in kept)
        result = BatchResult(Path(), done, pd.DataFrame(), table, tuple(plan.notes), Path())
    else:
        result = files.write(Contents(entries, plan.notes))
    options.on_summary(result)
    return _table(result)


def _table(result: BatchResult) -> pd.DataFrame:
    if result.cubes and len(result.failures) == len(result.cubes):
        name, cause = next(iter(result.failures.items()))
        raise DataError(f"No cube could be measured. {name}: {cause}")
    result.objects.attrs["notes"] = list(result.notes)
    return result.objects


def _method(traits: Traits) -> str:
    model = None if traits.model is None else checksum(traits.model)
    text = repr(vars(traits) | {"recipe": traits.recipe.to_dict(), "model": model})
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
