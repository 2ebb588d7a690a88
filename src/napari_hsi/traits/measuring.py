"""The traits of the objects of one cube."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import Block, compute, computed
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.regions import Regions
from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Array, Floats
from napari_hsi.extraction.rows import regions_within
from napari_hsi.io.tables.band_headers import band_headers
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.target import Values
from napari_hsi.predict.verdicts import cube_verdicts
from napari_hsi.recipes.masking import recipe_mask, warning_of
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.units import regions_of
from napari_hsi.regions.objects import NO_PIXEL, WholeImage, object_means
from napari_hsi.regions.statistics import Statistics, map_statistics, region_statistics
from napari_hsi.spectra.indices import check_formula, checked_index, index_name
from napari_hsi.traits.shape import shape_columns

QUANTILES = (0.25, 0.5, 0.75)
NO_MASK = "none"
OUTLINE = "outline"
"""The column that holds each object's polygons, where they are wanted."""

_NAMED = re.compile(r"\s*([^\W\d][\w .-]*?)\s*=(?!=)(.+)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Measured:
    """The objects of a cube and their traits; with a model, also its map of them."""

    objects: Regions
    columns: dict[str, Array]
    maps: CubeMaps | None = None
    prediction: xr.DataArray | None = None
    mask_warning: str = ""


@dataclass(frozen=True)
class Traits:
    """What is measured, and how the objects are found."""

    recipe: Recipe
    """Only its mask, clean-up and unit are used."""
    indices: Mapping[str, str] | None = None
    """The index or formula behind each name. None is NDVI, on the cubes that have it."""
    quantiles: tuple[float, ...] = QUANTILES
    spectrum: bool = False
    model: Model | None = None
    outlines: bool = False

    def __post_init__(self) -> None:
        for formula in (self.indices or {}).values():
            check_formula(formula)
        if odd := [share for share in self.quantiles if not 0 <= share <= 1]:
            raise RecipeError(f"A quantile lies between 0 and 1, such as 0.9, unlike {odd[0]}.")

    def of(
        self,
        cube: xr.DataArray,
        regions: Regions | None = None,
        *,
        batch: Any = None,
        progress: Progress = silent,
    ) -> Measured:
        """Measure the given regions, within any mask, or else the mask's objects."""
        mask = recipe_mask(cube, self.recipe)
        objects = self._objects(cube, mask, regions, batch, progress)
        traits: dict[str, Array] = {}
        if regions is not None and self.recipe.mask is not None:
            traits["cover"] = objects.areas / np.where(regions.areas, regions.areas, np.nan)
        traits |= shape_columns(objects, pixel_size_mm(cube))
        traits |= self._index_columns(cube, objects, progress)
        maps = prediction = None
        if self.model is not None:
            maps = CubeMaps(self.model, cube, mask=objects.lazy_mask(), batch=batch)
            maps.keep_to(replace(objects, fields={}, names=None))
            lazy = maps.prediction()
            prediction = computed(lazy, progress=progress, what="Classifying")
            traits |= self._model_columns(maps, prediction.values)
        problem = traits.pop("problem", np.where(objects.areas, "", NO_PIXEL))
        if self.spectrum and len(objects):
            means = object_means(cube, objects, progress=progress)
            traits |= dict(zip(band_headers(Axis.of(means)), means.values.T, strict=True))
        if self.outlines:
            from napari_hsi.io.outlines.tracing import traced

            traits[OUTLINE] = traced(objects, cube)
        names = objects.numbers.astype(str) if objects.names is None else objects.names
        fields = {f"{k}_" if k in traits else k: cells for k, cells in objects.fields.items()}
        columns = replace(objects, names=names, fields=fields).columns(cube)
        columns |= traits | {"problem": problem}
        return Measured(objects, columns, maps, prediction, warning_of(mask))

    def statistics(self) -> list[str]:
        """Return the endings of the columns of an index or of a predicted value."""
        named = ("median" if share == 0.5 else f"q{100 * share:02g}" for share in self.quantiles)
        return ["mean", "sd", *named]

    def _objects(
        self,
        cube: xr.DataArray,
        mask: xr.DataArray | None,
        regions: Regions | None,
        batch: Any,
        progress: Progress,
    ) -> Regions:
        if regions is not None:
            return regions_within(regions, mask, cube, progress)
        kept = None if mask is None else compute(mask, progress=progress, what="Masking")
        if self.model is not None and (legend := self.model.legend).background:
            classes = CubeMaps(self.model, cube, mask=kept, batch=batch).prediction()
            counted = legend.without_background().values
            kept = np.isin(compute(classes, progress=progress, what="Classifying"), counted)
        if isinstance(self.recipe.unit, WholeImage) and (
            self.model is None or self.model.recipe.per_pixel
        ):
            # A stray speck would set the length and the hull of the whole plant.
            pieces = regions_of(cube, kept, self.recipe.replace(unit="object"))
            if len(runs := pieces.runs):
                return Regions.numbered(pieces.shape, runs.with_values(np.ones(len(runs), int)))
        return regions_of(cube, kept, self.recipe)

    def _index_columns(
        self, cube: xr.DataArray, objects: Regions, progress: Progress
    ) -> dict[str, Array]:
        if self.indices is None:
            try:
                usual = replace(self, indices={"NDVI": "NDVI"})
                return usual._index_columns(cube, objects, progress)
            except DataError:
                return {}
        if not self.indices:
            return {}
        each = []
        for formula in self.indices.values():
            cube, own, function = checked_index(cube, formula)
            each.append((own, function))
        bands = np.unique(np.concatenate([own for own, _ in each]))

        def layers_of(block: Block, runs: Runs) -> Floats:
            keep = np.zeros(block.shape, bool)
            keep.reshape(-1)[runs.flat(block.shape[1])[0]] = True
            layers = np.empty((len(each), keep.size), np.float32)
            for pixels, spectra in block.spectra(bands, keep):
                for layer, (own, function) in zip(layers, each, strict=True):
                    layer[pixels] = function(spectra[:, np.searchsorted(bands, own)])
            return layers

        found = region_statistics(layers_of, len(each), cube, objects, self.quantiles, progress)
        return self._named(list(self.indices), found)

    def _model_columns(self, maps: CubeMaps, prediction: Array) -> dict[str, Array]:
        objects, target = maps.objects(), maps.model.target
        verdicts = cube_verdicts(maps, prediction).drop(columns=list(objects.columns(maps.cube)))
        columns = {str(name): cells.to_numpy() for name, cells in verdicts.items()}
        if not isinstance(target, Values):
            return {name: cells for name, cells in columns.items() if name != "share"}
        if maps.model.recipe.per_pixel:
            found = self._named(target.names, map_statistics(prediction, objects, self.quantiles))
            return found | {name: columns[name] for name in ("implausible", "problem")}
        spelled = {"verdict": "predicted", "low": "low", "high": "high"}
        return {
            f"{spelled[name]}({target.names[0]})" if name in spelled else name: cells
            for name, cells in columns.items()
        }

    def _named(self, names: Sequence[str], found: Statistics) -> dict[str, Array]:
        rows = [found.mean, found.sd, *found.quantiles]
        return {
            f"{name}_{ending}": row[index]
            for index, name in enumerate(names)
            for ending, row in zip(self.statistics(), rows, strict=True)
        }


def named_indices(given: str | Sequence[str] | Mapping[str, str] | None) -> dict[str, str] | None:
    """Return the formula behind each name, from names of indices or from ``name = formula``."""
    if given is None or isinstance(given, Mapping):
        return None if given is None else dict(given)
    found = {}
    for text in [given] if isinstance(given, str) else given:
        name, formula = match.groups() if (match := _NAMED.fullmatch(text)) else (text, text)
        found[index_name(name) or name.strip()] = formula.strip()
    return found


def finding_recipe(
    recipe: Recipe | None, model: Model | None, mask: Any, unit: Any, *, has_regions: bool
) -> Recipe:
    """Return the recipe that finds the objects: as asked, as the model does, or by auto."""
    recipe = recipe or (Recipe() if model is None else model.recipe)
    is_shown_otherwise = has_regions or (model is not None and bool(model.legend.background))
    if mask is None:
        mask = recipe.mask or (NO_MASK if is_shown_otherwise else "auto")
    if mask == NO_MASK:
        return Recipe(unit=unit or recipe.unit)
    kept = {"cleanup": recipe.cleanup, "pixel_steps": recipe.smoothing, "seed": recipe.seed}
    return Recipe(mask=mask, unit=unit or recipe.unit).replace(**kept)
