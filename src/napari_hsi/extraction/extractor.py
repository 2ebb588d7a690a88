"""The work of extraction on one cube."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import computed
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.cube import inputs_of, name_of
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import CancelledError, DataError, HsiError
from napari_hsi.core.legend import Legend
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.regions import Regions
from napari_hsi.core.runs import Runs
from napari_hsi.core.table import is_missing, notes_of
from napari_hsi.core.typing import Array
from napari_hsi.extraction.jobs import Job, Polygons
from napari_hsi.extraction.mask_fit import EmptyMaskError, measure_fit, to_json
from napari_hsi.extraction.resuming import keep_rows, opening_token, read_rows
from napari_hsi.extraction.rows import label_runs, object_rows, pixel_rows, regions_within, within
from napari_hsi.io.label_formats import is_drawing
from napari_hsi.io.labels import open_labels
from napari_hsi.io.regions import open_regions
from napari_hsi.recipes.masking import recipe_mask
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.units import order_of, regions_of
from napari_hsi.regions.mask_base import with_good_bands
from napari_hsi.regions.objects import WholeImage, in_order

Outcome = xr.DataArray | HsiError


@dataclass(frozen=True)
class Extractor:
    """What is done to each job. It can be sent to another process."""

    recipe: Recipe
    max_per_class: int | None
    opener: Callable[[Path], xr.DataArray]
    checkpoints: Checkpoints | None
    names: Mapping[int, str]
    colors: Mapping[str, str]
    """The names of the values, and of the colours, in files of labels."""
    polygons: Polygons

    def open(self, job: Job) -> xr.DataArray:
        """Return the job's cube."""
        cube = self.opener(job.cube) if isinstance(job.cube, Path) else job.cube
        return with_empty_bands_marked(with_good_bands(cube))

    def __call__(self, job: Job, progress: Progress = silent) -> Outcome:
        """Return the job's rows, or the error that says why there are none."""
        if self.checkpoints is None or not job.is_all_files:
            return self._outcome(job, progress)
        name, settings = job.fields["cube"], self._settings(job)
        if (kept := read_rows(self.checkpoints, name, settings)) is not None:
            return kept
        outcome = self._outcome(job, progress)
        if not isinstance(outcome, HsiError):
            keep_rows(self.checkpoints, name, settings, outcome)
        return outcome

    def _outcome(self, job: Job, progress: Progress) -> Outcome:
        try:
            return self._rows(job, progress)
        except CancelledError:
            raise
        except HsiError as error:
            return error

    def _settings(self, job: Job) -> str:
        # The random sample of pixels depends on the cube's position in the list.
        position = job.number if self.recipe.per_pixel else None
        given = (
            self.recipe.to_dict(),
            self.max_per_class,
            position,
            job.labels,
            job.fields,
            self.names,
            self.colors,
            job.regions,
            self.polygons,
        )
        return f"{opening_token(self.opener, Path(str(job.cube)))} {given!r}"

    def _rows(self, job: Job, progress: Progress) -> xr.DataArray:
        cube, recipe, fields = self.open(job), self.recipe, dict(job.fields)
        if "group" in cube.attrs:
            # Saved tiles say which tray they were cut from.
            fields.setdefault("group", cube.attrs["group"])
        given, inputs = job.labels, inputs_of(cube)
        if isinstance(given, Path):
            names = {str(value): name for value, name in self.names.items()} | dict(self.colors)
            options = vars(self.polygons) if job.regions is None else {}
            given = open_labels(given, cube, names=names, **options)
            inputs += inputs_of(given)
        labels = None if given is None else label_runs(given, cube)
        per_pixel = recipe.per_pixel and job.regions is None
        if per_pixel and labels is None and is_missing(np.array([fields.get("label")], object))[0]:
            raise DataError(
                f"{fields['cube']} has no labels. Save a label image beside it as "
                f"{fields['cube']}_labels.tif, name one, or give one class for it."
            )
        mask, kept, fit = recipe_mask(cube, recipe), None, {}
        if mask is not None and job.regions is None and (labels is None or not per_pixel):
            mask = computed(mask, progress=progress, what="Masking")
        marked = Runs.filling(cube.shape[1:]) if labels is None else labels
        if mask is not None and labels is not None:
            kept = within(labels, mask, cube, progress)
        elif mask is not None and per_pixel:
            kept = Runs.of(mask.values)
        if labels is not None and "label" not in fields and (per_pixel or mask is not None):
            known = (legend.name_of if (legend := Legend.of(given)) else {}) | dict(self.names)
            fit = measure_fit(
                cube, labels, kept, recipe, lambda value: known.get(value, f"class {value}")
            )
        try:
            if per_pixel:
                random = np.random.default_rng([recipe.seed, job.number])
                kept = marked if kept is None else kept
                table = pixel_rows(cube, labels, kept, recipe, self.max_per_class, random, progress)
            else:
                objects = self._objects(job, cube, labels, mask, progress)
                table = object_rows(cube, objects, labels, recipe, progress)
                inputs += objects.inputs
                table.attrs["objects"] = objects.numbers.tolist()
        except EmptyMaskError as error:
            error.fit, error.axis = fit, Axis.of(cube)
            raise
        table.attrs["mask_fit"] = to_json(fit)
        if mask is not None and "note" in mask.attrs and not per_pixel:
            table.attrs["notes"] = json.dumps(
                [f"{name_of(cube)}: {mask.attrs['note']}", *notes_of(table)]
            )
        if "origin" in cube.attrs:
            top, left = cube.attrs["origin"]
            table = table.assign_coords(scan_y=table["y"] + int(top), scan_x=table["x"] + int(left))
        if labels is not None and "label" in fields:
            del table["label"]
        elif (legend := Legend.of(given)) is not None:
            table = legend.attach(table)
        inputs = list(dict.fromkeys(inputs))
        return with_fields(table, fields).assign_attrs(inputs=json.dumps(inputs))

    def _objects(
        self,
        job: Job,
        cube: xr.DataArray,
        labels: Runs | None,
        mask: xr.DataArray | None,
        progress: Progress,
    ) -> Regions:
        """Return the given regions, or else the mask's objects, or else the painted regions."""
        if job.regions is not None:
            regions = open_regions(job.regions, cube, **vars(self.polygons))
            if not len(regions.runs):
                raise DataError(f"The regions cover no pixel of {name_of(cube)}.")
            return regions_within(regions, mask, cube, progress)
        if mask is not None or labels is None:
            return regions_of(cube, None if mask is None else mask.values, self.recipe)
        if not isinstance(self.recipe.unit, WholeImage):
            if isinstance(job.labels, Path) and is_drawing(job.labels):
                # Two polygons of one class that touch are still two.
                drawn = open_regions(job.labels, cube, **vars(self.polygons)).runs
                labels = drawn.with_values(drawn.value + 1).flattened().overlap(labels)[0]
            labels = in_order(labels.connected(), order_of(self.recipe))
        return Regions.numbered(cube.shape[1:], labels)


def with_fields(table: xr.DataArray, fields: dict[str, Any]) -> xr.DataArray:
    """Give every row of a table the fields of its cube."""
    taken = {*table.coords, *table.dims}
    columns = {
        f"{name}_" if name in taken else name: ("sample", _repeated(value, len(table)))
        for name, value in fields.items()
    }
    return table.assign_coords(columns)


def _repeated(value: Any, count: int) -> Array:
    """Unlike ``np.full``, this makes no new string for each row."""
    return np.array([value], object if isinstance(value, str) else None).repeat(count)
