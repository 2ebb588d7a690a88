"""Making the map of the cube in view. Each generator is a worker's whole job."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from napari_hsi.core.blocks import compute, computed
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Array
from napari_hsi.gui.state.overlays import EVERYTHING, Overlay, Region, enlarged, step_for, strided
from napari_hsi.gui.state.preview import Previewer
from napari_hsi.gui.state.project_state import Opened
from napari_hsi.gui.state.tasks import let_it_show
from napari_hsi.predict.model import Model
from napari_hsi.project.project import Project

FIRST_LOOK_PIXELS = 80_000
"""Fewer than for a picture, since a model reads every band."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """A map of the cube in view."""

    overlay: Overlay
    model: Model
    is_preview: bool
    is_complete: bool
    is_provisional: bool = False
    """Whether it is of the quick model that stands in during training."""


def preview_map(
    previewer: Previewer,
    project: Project,
    opened: Opened,
    mask: Array | None,
    region: Region,
    before: Array | None,
    progress: Progress,
) -> Iterator[Prediction]:
    """Yield the map of the strokes. On a large cube, a rough one of the ``region`` comes first."""
    model = previewer.fit(project, opened, progress)
    lazy = model.predict(opened.cube, mask=mask)
    if step_for(opened.shape, FIRST_LOOK_PIXELS) > 1:
        pixels = np.zeros(opened.shape, lazy.dtype) if before is None else before.copy()
        if not pixels[region].size:
            region = EVERYTHING
        size = pixels[region].shape
        step = step_for(size, FIRST_LOOK_PIXELS)
        kept = None if mask is None else mask[region][::step, ::step]
        rough = model.predict(strided(opened.cube, step, region), mask=kept)
        pixels[region] = enlarged(compute(rough, progress=progress), step, size)
        yield Prediction(Overlay.of("map", lazy, pixels), model, True, False)
        let_it_show(progress)
    full = computed(lazy, progress=progress, what="Previewing")
    yield Prediction(Overlay.of("map", full), model, True, True)


@lru_cache(maxsize=4)  # maps are kept by the identity of their model
def of_one_value(model: Model, name: str | None, per_pixel: bool) -> Model:
    """Return the model that maps this one of its values, perhaps in each pixel."""
    if names := model.target.layers.get("target"):
        model = model.for_target(name if name in names else names[0])
    return model.per_pixel() if per_pixel and not model.legend.names else model


def model_map(
    model: Model, opened: Opened, batch: str | None, progress: Progress
) -> Iterator[Prediction]:
    """Yield a model's map. On a large cube, a rough one comes first."""
    from napari_hsi.predict.on_cubes import CubeMaps

    maps, recipe = CubeMaps(model, opened.cube, batch=batch), model.recipe
    lazy, step = maps.prediction(), step_for(opened.shape, FIRST_LOOK_PIXELS)
    if not recipe.per_pixel:
        maps.spectra(progress)  # here, where it shows progress and can be cancelled
    elif step > 2 and recipe.context is None and recipe.cleanup is None:
        rough = compute(model.predict(strided(opened.cube, step), batch=batch), progress=progress)
        first = Overlay.of("map", lazy, enlarged(rough, step, opened.shape))
        yield Prediction(first, model, False, False)
    full = computed(lazy, progress=progress, what="Mapping")
    yield Prediction(Overlay.of("map", full), model, False, True)


def provisional_map(
    model: Model, opened: Opened, batch: str | None, progress: Progress
) -> Iterator[Prediction]:
    """Yield the same of the quick model that stands in during training."""
    return (replace(one, is_provisional=True) for one in model_map(model, opened, batch, progress))
