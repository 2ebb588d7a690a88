"""A model on one cube of a batch."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import xarray as xr

from napari_hsi.batch.work import CubeTask, CubeWork, Findings
from napari_hsi.core.blocks import compute
from napari_hsi.core.cube import image_like
from napari_hsi.core.errors import RecipeError
from napari_hsi.core.progress import Progress
from napari_hsi.core.regions import Regions
from napari_hsi.core.runs import STRIP_PIXELS, Runs
from napari_hsi.core.scratch import scratch_array
from napari_hsi.core.typing import Floats
from napari_hsi.extraction.rows import regions_within
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.target import Values
from napari_hsi.predict.verdicts import cube_verdicts
from napari_hsi.qa.areas import class_areas, with_rejected
from napari_hsi.qa.health import check_cube, examined_pixels
from napari_hsi.qa.pictures import thumbnails

MapUnit = Literal["pixel", "object"]


@dataclass(frozen=True)
class CubeClassifier(CubeWork):
    """Maps a cube, and lists its classes and objects."""

    doing: ClassVar[str] = "Classifying"

    model: Model
    resample: bool
    probabilities: bool
    pixel_model: Model | None = None
    """What draws the map, where a model of objects is to map each pixel."""

    def options(self, task: CubeTask) -> tuple[Any, ...]:
        unit = () if self.pixel_model is None else ("each pixel",)
        return self.resample, self.probabilities, task.batch, *unit

    def outputs(self, name: str) -> tuple[Path, ...]:
        endings = "", ".probabilities", ".implausible"
        return tuple(self.out / f"{name}{ending}.tif" for ending in endings)

    def find(
        self, task: CubeTask, cube: xr.DataArray, regions: Regions | None, progress: Progress
    ) -> Findings:
        model, target = self.model, self.model.target
        if self.resample:
            cube = cube.hsi.resample(model.preparation.axis.require_wavelengths("Resampling"))
        maps = drawn = CubeMaps(model, cube, batch=task.batch)
        if regions is None:
            maps.hold_mask(progress)
        else:
            maps.keep_to(regions_within(regions, maps.mask, maps.cube, progress))
        if self.pixel_model is not None:
            drawn = CubeMaps(self.pixel_model, cube, batch=task.batch)
            drawn.keep_to(maps.objects(progress))
        lazy = drawn.prediction()
        room = scratch_array(lazy.shape, lazy.dtype)
        values = compute(lazy, progress=progress, what=self.doing, into=room)
        prediction = lazy.copy(data=values)
        main, layers, flags = self.outputs(task.name)
        files, areas, objects = {main: prediction}, {}, {}
        if self.probabilities:
            files[layers] = drawn.probabilities()
        if not isinstance(target, Values):
            counted = class_areas(prediction)
            if model.rule.floor is not None:
                examined = int(examined_pixels(maps, values).length.sum())
                counted = with_rejected(counted, prediction, examined)
            areas = counted.to_dict("list")
        elif len(odd := _implausible(values.reshape(-1, *cube.shape[1:]), target)):
            files[flags] = image_like(cube, odd.lazy_image(values.shape[-2:], bool), "implausible")
        if regions is not None or has_objects(model):
            objects = cube_verdicts(maps, values).to_dict("list")
        pictures = thumbnails(cube, prediction, target=target)
        return Findings(check_cube(maps, values), objects, pictures, areas, files)


def _implausible(layers: Floats, target: Values) -> Runs:
    """Find the pixels with any such value, strip by strip, since a mosaic's map is large."""
    step = max(STRIP_PIXELS // layers.shape[2], 1)
    return Runs.joined(
        Runs.of(np.any(target.is_implausible(layers[:, top : top + step].T), axis=-1).T, (top, 0))
        for top in range(0, layers.shape[1], step)
    )


def has_objects(model: Model) -> bool:
    """Say whether a model finds objects by itself."""
    return model.recipe.mask is not None or not model.recipe.per_pixel


def models_for(
    model: Model, unit: MapUnit | None, *, has_regions: bool
) -> tuple[Model, Model | None]:
    """Return the model of the tables and, if that is not the one, the model of the maps."""
    if unit is None or (unit == "pixel") == model.recipe.per_pixel:
        return model, None
    if model.rule.floor is not None:
        raise RecipeError(
            f"The limits of this SIMCA model do not hold for each {unit}, since pixels vary far "
            f"more than objects' means. Leave out the unit, or train a model of {unit}s."
        )
    if unit == "pixel":
        return model, model.per_pixel()
    mask = model.recipe.mask or (None if has_regions else "auto")
    recipe = model.recipe.replace(unit="object", mask=mask, context=None)
    return replace(model, preparation=replace(model.preparation, recipe=recipe)), None
