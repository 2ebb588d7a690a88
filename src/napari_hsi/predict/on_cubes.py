"""A model on a cube: lazy maps, pixel by pixel or object by object."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import computed, map_spectra
from napari_hsi.core.cube import as_cube, as_image, image_like
from napari_hsi.core.lazy import chunks_of
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.regions import Regions
from napari_hsi.core.runs import Runs
from napari_hsi.core.table import columns_of, make_table
from napari_hsi.core.typing import Array, Floats
from napari_hsi.predict.fused import scored_by_camera
from napari_hsi.predict.inputs import as_input
from napari_hsi.predict.matching import match_bands
from napari_hsi.predict.on_tables import Method, on_table
from napari_hsi.predict.rule import NO_CLASS
from napari_hsi.predict.scorer import Scorer
from napari_hsi.predict.target import Values
from napari_hsi.recipes.masking import recipe_mask, warning_of
from napari_hsi.recipes.units import part_means, regions_of
from napari_hsi.regions.context import smooth_probabilities
from napari_hsi.spectra.apply import transformed, unprocessed
from napari_hsi.spectra.history import History
from napari_hsi.spectra.steps import bind_all
from napari_hsi.spectra.transform import Chain, Expand

if TYPE_CHECKING:
    from napari_hsi.predict.model import Model


class CubeMaps:
    """The maps of one model on one cube. They share a mask, and all are lazy."""

    def __init__(
        self, model: "Model", cube: xr.DataArray, *, mask: Any = None, batch: Any = None
    ) -> None:
        masked = mask is not None or model.recipe.mask is not None
        cube = as_input(model, as_cube(cube), masked=masked)
        stage = model.stage_of(History.of(cube))
        if (original := unprocessed(cube)) is not None:
            cube, stage = original, 0
        self.model, self.cube, self.batch, self._stage = model, cube, batch, stage
        scale = model.preparation.scale_of(batch)
        self.scorer = model.scorer(Axis.of(cube), stage, scale)
        self._objects: Regions | None = None
        self._spectra: xr.DataArray | None = None
        self.mask: xr.DataArray | None
        if mask is None:
            self.mask = recipe_mask(cube, model.recipe)
        else:
            self.mask = image_like(cube, as_image(mask, cube, "mask").astype(bool), "mask")
        self.mask_warning = warning_of(self.mask)

    def keep_to(self, regions: Regions) -> None:
        """Take these regions for the objects, and map nothing else."""
        self._objects, self._spectra = regions, None
        self.mask = image_like(self.cube, regions.lazy_mask(), "mask")

    def hold_mask(self, progress: Progress = silent) -> None:
        """Compute the mask now, so that the maps that follow do not each compute it again."""
        if self.mask is not None:
            self.mask = computed(self.mask, progress=progress, what="Masking")

    def prediction(self) -> xr.DataArray:
        """Return the class map, or a regression model's map of values."""
        model = self.model
        if isinstance(target := model.target, Values):
            count = target.n_outputs if target.layers else None
            image = image_like(
                self.cube, self._map(Scorer.answers, layers=count), "value", **target.layers
            )
            return image if target.layers else image.rename(target.names[0])
        values = _ClassValues(model)
        if model.recipe.context is None:
            classes = self._map(values.of_rows, dtype=model.legend.dtype, fill=0)
        else:
            layers = self.probabilities().data.rechunk({0: -1})
            meta = np.empty((0, 0), model.legend.dtype)
            classes = layers.map_blocks(values.of_layers, drop_axis=0, meta=meta)
            if model.recipe.decision.leave_unfamiliar:
                classes = classes * ~(self.unfamiliarity().data > 1)
        return model.legend.attach(image_like(self.cube, classes, "classes"))

    def probabilities(self) -> xr.DataArray:
        """Return (class, y, x) probabilities, NaN outside the mask."""
        model = self.model
        values = self._map(Scorer.probabilities, layers=len(model.classes))
        layers = image_like(self.cube, values, "probability", **{"class": list(model.legend.names)})
        if model.recipe.context is None:
            return layers
        return smooth_probabilities(layers, self.cube, model.recipe.context)

    def unfamiliarity(self) -> xr.DataArray:
        """Return how unlike the training material each pixel is; above 1 is unfamiliar."""
        return image_like(self.cube, self._map(Scorer.unfamiliarity), "unfamiliarity")

    def objects(self, progress: Progress = silent) -> Regions:
        """Return the numbered objects. They are found now, once."""
        if self._objects is None:
            self.hold_mask(progress)
            found = None if self.mask is None else self.mask.values
            self._objects = regions_of(self.cube, found, self.model.recipe)
        return self._objects

    def spectra(self, progress: Progress = silent) -> xr.DataArray | None:
        """Return the table of the objects' mean spectra, if there are any. It is read now, once."""
        if self._spectra is None and len(self.objects(progress).runs):
            self._spectra = self._object_means(progress)
        return self._spectra

    def _object_means(self, progress: Progress) -> xr.DataArray:
        """Average only the bands that the model needs, after its pixel steps on its own axis."""
        preparation, recipe, start = self.model.preparation, self.model.recipe, self._stage
        stage = max(len(recipe.pixel_steps), start)
        axis, needed = preparation.axis_at(stage), preparation.spectra(stage)[0]
        steps, _ = bind_all(recipe.steps[start:stage], preparation.axis_at(start))
        inputs, chain = steps.restricted(needed)
        matching = match_bands(preparation.axis_at(start), inputs, Axis.of(self.cube))
        cube = transformed(self.cube, Chain((matching, chain)), axis[needed], self.cube.attrs)
        means = part_means(cube, self.objects(), recipe, progress)
        attrs = History(recipe.steps[:stage], preparation.axis).replacing(means.attrs)
        return make_table(Expand(needed, len(axis))(means.values), axis, columns_of(means), attrs)

    def _map(
        self,
        method: Method,
        *,
        dtype: Any = np.float32,
        layers: int | None = None,
        fill: float = np.nan,
    ) -> da.Array:
        if self.model.recipe.per_pixel:
            cube, scorer = self.cube, self.scorer
            if (
                method is not Scorer.unfamiliarity
                and not self.model.recipe.decision.leave_unfamiliar
            ):
                cube, scorer = scored_by_camera(cube, scorer)
            options = {"dtype": dtype, "layers": layers, "fill": fill, "mask": self.mask}
            return map_spectra(partial(method, scorer), cube, scorer.bands, **options)
        lead = () if layers is None else (layers,)
        answers = dask.delayed(partial(self._of_objects, method, lead, dtype, fill))()
        rows, columns = chunks_of(self.cube)
        strips = [
            da.from_delayed(
                dask.delayed(_painted)(answers, slice(stop - height, stop), sum(columns)),
                (*lead, height, sum(columns)),
                dtype,
            )
            for height, stop in zip(rows, accumulate(rows), strict=True)
        ]
        return da.concatenate(strips, axis=-2)

    def _of_objects(
        self, method: Method, lead: tuple[int, ...], dtype: Any, fill: float
    ) -> tuple[Runs, Array]:
        """Return the objects, numbered from 1, and the answer for each number."""
        objects, table = self.objects(), self.spectra()
        lookup = np.full((*lead, len(objects) + 1), fill, dtype)
        if table is not None:
            lookup[..., 1:] = on_table(self.model, method, table, batch=self.batch).T
        return objects.runs.with_values(objects.runs.value + 1), lookup


def _painted(answers: tuple[Runs, Array], rows: slice, width: int) -> Array:
    runs, lookup = answers
    shape, numbers = (rows.stop - rows.start, width), np.min_scalar_type(lookup.shape[-1])
    return lookup[..., runs.window(rows, slice(0, width)).paint(shape, numbers)]


@dataclass(frozen=True)
class _ClassValues:
    """From the indices of classes to their values in a map."""

    model: "Model"

    def of_rows(self, scorer: Scorer, rows: Floats) -> Array:
        return self._lookup[scorer.answers(rows)]

    def of_layers(self, probabilities: Floats) -> Array:
        codes = self.model.rule.decide(probabilities.reshape(len(probabilities), -1).T)
        return self._lookup[codes].reshape(probabilities.shape[1:])

    @cached_property
    def _lookup(self) -> Array:
        lookup = np.array([*self.model.legend.values, 0], self.model.legend.dtype)
        assert lookup[NO_CLASS] == 0
        return lookup
