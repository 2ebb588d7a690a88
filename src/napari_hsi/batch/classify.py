"""Classifying folders of cubes."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import pandas as pd
import xarray as xr

from napari_hsi.batch.classifier import CubeClassifier, MapUnit, has_objects, models_for
from napari_hsi.batch.map_summaries import MapSummaries
from napari_hsi.batch.options import Options
from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.batch.run import Batch, found_cubes
from napari_hsi.core.arguments import checked
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.files import plain_path
from napari_hsi.core.ownership import STATE_FOLDER
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.regions import Regions
from napari_hsi.core.typing import AnyArray, PathLike
from napari_hsi.core.workers import Client
from napari_hsi.extraction.jobs import Polygons
from napari_hsi.io.outlines.burning import Margin
from napari_hsi.predict.model import Model, load_model
from napari_hsi.predict.model_file import checksum
from napari_hsi.spectra.calibration import open_scan

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation


@checked
def classify(
    model: Model | PathLike,
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    opener: Callable[[Path], xr.DataArray] = open_scan,
    pattern: str | None = None,
    sheet: pd.DataFrame | PathLike | None = None,
    regions: AnyArray | Regions | PathLike | Mapping[str, Any] | None = None,
    field: str | None = None,
    margin: Margin = 0,
    layer: str | None = None,
    unit: MapUnit | None = None,
    resample: bool = False,
    probabilities: bool = False,
    evaluation: "Evaluation | None" = None,
    watch: bool = False,
    workers: int | None = None,
    scheduler: str | Client | None = None,
    on_result: Callable[[CubeResult], None] = lambda result: None,
    on_summary: Callable[[BatchResult], None] = lambda result: None,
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
    regions, field, margin, layer
        Plots or other regions, as for `measure`. Only they are mapped, and each gets a row.
    unit
        Map each ``"pixel"`` or each ``"object"``, whichever the model was trained on. The rows of
        a model of objects still come from their mean spectra.
    resample
        Resample cubes from another camera to the model's wavelengths.
    probabilities
        Also write ``<name>.probabilities.tif``.
    evaluation
        What `evaluate` gave for the model's recipe, to show its scores in the report.
    watch
        Go on with each scan that arrives in the folders, until Ctrl+C or ``progress`` cancels.
    workers, scheduler
        How many cores to use, by default all; or a dask scheduler's address. An active
        ``distributed`` client is used by itself.
    on_result, on_summary
        Called as each cube ends or starts to wait, and each time that the tables are written.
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
    if probabilities and not model.legend.names:
        raise DataError("This model predicts a measured value, so it has no probabilities.")
    if unit not in (None, *get_args(MapUnit)):
        raise RecipeError(f"Each pixel or each object can be mapped, not each {unit!r:.40}.")
    out, polygons, saved = plain_path(out), Polygons(field, margin, layer), checksum(model)
    used, pixel_model = models_for(model, unit, has_regions=regions is not None)
    options = Options(
        pattern, sheet, regions, polygons, workers, scheduler, on_result, on_summary, progress
    )
    method = saved if used is model else checksum(used)
    place = out, Checkpoints(out / STATE_FOLDER)
    work = CubeClassifier(
        *place, opener, polygons, used, method, resample, probabilities, pixel_model
    )
    summaries = MapSummaries(out, used, saved, evaluation)
    batch, sources = Batch(work, options, summaries), [] if watch else found_cubes(inputs)
    objects = regions is not None or has_objects(used)
    summaries.check(options.files(), objects=objects)
    if watch:
        from napari_hsi.batch.watching import watch_folders

        return watch_folders(batch, inputs)
    if (plan := options.plan(sources)).rows is not None and not objects:
        raise DataError(
            "The sheet has a row for each object, but the model has no mask to find them."
        )
    return batch.run(sources, plan)
