"""The overlays of the Check page, each with its key and the places that it points at."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.blocks import compute, computed
from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import Legend
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Array
from napari_hsi.gui.state.overlays import PINK, Overlay
from napari_hsi.gui.state.project_state import Opened, Spot
from napari_hsi.predict.model import Model
from napari_hsi.qa import overlays
from napari_hsi.qa.areas import class_areas
from napari_hsi.qa.doubts import DOUBTFUL
from napari_hsi.qa.painting import drawn
from napari_hsi.recipes.masking import recipe_mask
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.units import units_of

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation

Mapper = Callable[[Progress], xr.DataArray]


@dataclass(frozen=True, eq=False)
class Finding:
    """An overlay. A map of classes has their ``areas``."""

    overlay: Overlay
    note: str = ""
    areas: pd.DataFrame | None = None
    spots: list[Spot] = field(default_factory=list)

    @classmethod
    def of(
        cls, name: str, image: xr.DataArray, note: str = "", *, signed: Array | None = None
    ) -> "Finding":
        """Wrap a computed map. Its colours can part at 0, and span the ``signed`` values."""
        overlay = Overlay.of(name, image)
        if overlay.limits is None:
            classes = overlay.source.copy(data=overlay.pixels)
            named = overlay.legend.attach(classes) if overlay.legend else classes
            return cls(overlay, note, class_areas(named))
        if signed is not None:
            sample = np.abs(signed[np.isfinite(signed)])
            reach = float(sample.max(initial=0)) or 1.0
            overlay = replace(overlay, limits=(-reach, reach), colormap="signed")
        return cls(overlay, note)


class ObjectCache:
    """Keeps the latest image of objects, which each view of an object model's score needs."""

    def __init__(self) -> None:
        self._kept: tuple[Any, Array | None] = (None, None)

    def get(self, opened: Opened, recipe: Recipe, progress: Progress) -> Array | None:
        """Return the recipe's numbered objects on a cube; None for a recipe of pixels."""
        if not recipe.per_pixel and opened.entry.regions is not None:
            return opened.entry.regions.on(opened.cube).image()
        if not recipe.per_pixel and self._kept[0] != (opened, recipe):
            mask = recipe_mask(opened.cube, recipe)
            kept = None if mask is None else compute(mask, progress=progress, what="Masking")
            self._kept = (opened, recipe), units_of(opened.cube, kept, recipe)
        return None if recipe.per_pixel else self._kept[1]


def of_score(
    view: str,
    evaluation: "Evaluation",
    opened: Opened,
    name: str | None,
    chosen: tuple[str, pd.Index] | None,
    cache: ObjectCache | None,
    progress: Progress,
) -> Finding:
    """Draw held-out predictions, their errors, or the chosen rows of the table.

    Without a ``cache`` of their outlines, objects are drawn as dots.
    """
    if name is None or not (evaluation.predictions["cube"] == name).any():
        raise DataError("No labelled sample of this cube was scored.")
    cube = opened.cube
    objects = None if cache is None else cache.get(opened, evaluation.recipe, progress)
    if view == "chosen" and chosen is not None:
        marks = evaluation.predictions.index.isin(chosen[1]).astype(np.uint8)
        image = drawn(evaluation, marks, name, cube, objects, view)
        return Finding.of(view, Legend((1,), (chosen[0],), (PINK,)).attach(image))
    if view == "held out":
        return Finding.of(view, overlays.held_out_map(evaluation, name, cube, objects=objects))
    image = overlays.error_map(evaluation, name, cube, objects=objects)
    image = image if evaluation.legend.names else image.rename("predicted minus measured")
    return Finding.of(view, image, signed=evaluation.predicted - evaluation.truth)


def of_map(mapper: Mapper, progress: Progress) -> Finding:
    """Draw the model's map."""
    return Finding.of("model's map", mapper(progress))


def of_doubt(opened: Opened, model: Model, batch: str | None, progress: Progress) -> Finding:
    """Draw how close the two likeliest classes are."""
    image = _computed(overlays.doubt(model.probabilities(opened.cube, batch=batch)), progress)
    share = _share_above(image.values, DOUBTFUL)
    note = f"0 is sure, 1 a tie of two classes. {share:.1%} of the mapped pixels are in doubt."
    overlay = replace(Overlay.of("doubt", image), limits=(0.0, 1.0), colormap="doubt")
    return Finding(overlay, note, spots=_spots(opened, image.values, DOUBTFUL))


def of_unfamiliar(opened: Opened, model: Model, batch: str | None, progress: Progress) -> Finding:
    """Mark what is unlike anything in training."""
    image = _computed(model.unfamiliarity(opened.cube, batch=batch), progress)
    note = (
        f"{_share_above(image.values, 1):.1%} of the mapped pixels are unlike the training "
        "material. About 1% is normal."
    )
    return replace(Finding.of("unfamiliar", image > 1, note), spots=_spots(opened, image.values, 1))


def of_change(opened: Opened, before: Mapper, after: Mapper, progress: Progress) -> Finding:
    """Draw the new class, or the change of value, wherever two models differ."""
    image = _computed(overlays.changed(before(progress), after(progress)), progress)
    differs = np.nan_to_num(image.values) != 0
    what = "as new minus old" if image.dtype.kind == "f" else "in their new class"
    note = f"{differs.sum():,} pixels changed, shown {what}."
    found = Finding.of(
        "changed", image, note if differs.any() else "Nothing changed here.", signed=image.values
    )
    return replace(found, spots=_spots(opened, differs.astype(np.float32), 0.5))


def _computed(lazy: xr.DataArray, progress: Progress) -> xr.DataArray:
    return computed(lazy, progress=progress, what="Drawing")


def _share_above(values: Array, level: float) -> float:
    return int((values > level).sum()) / max(int((~np.isnan(values)).sum()), 1)


def _spots(opened: Opened, values: Array, level: float) -> list[Spot]:
    regions: Any = overlays.doubtful_regions(values, threshold=level)
    if regions.empty:
        regions = overlays.doubtful_regions(values, threshold=level, min_size=1)
    return [
        Spot(opened.entry.id, r.y, r.x, max(r.bottom - r.top, r.right - r.left), f"{r.pixels:,} px")
        for r in regions.itertuples()
    ]
