"""The objects as a project of format 1 numbered them, which its values must be tied to once.

It numbered them by their top edges. Its cluster masks with ``plant = "auto"`` took what looks like
leaf, or else the brighter part, so they could keep a white tile that today's masks leave out.
"""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import compute
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.progress import Progress
from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Array, Flags, Floats
from napari_hsi.recipes.masking import recipe_mask
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.units import unit_of
from napari_hsi.regions.cluster_masks import ClusterMask
from napari_hsi.regions.mask_base import mask_sample
from napari_hsi.regions.masks import Mask
from napari_hsi.regions.objects import Objects, in_order
from napari_hsi.regions.plant_clusters import DEEP_SHADE, angles, choose_plant, shaded
from napari_hsi.regions.populations import LeafTest, MaskRule, one_population


def first_numbers(cube: xr.DataArray, recipe: Recipe, progress: Progress) -> Array:
    """Read the image of the objects, with the numbers that this recipe gave them in format 1."""
    if isinstance(recipe.mask, ClusterMask) and recipe.mask.is_automatic:
        recipe = replace(recipe, mask=_LeavesOrBrighter(recipe.mask))
    mask, unit = recipe_mask(cube, recipe), unit_of(recipe)
    kept = np.ones(cube.shape[1:], bool) if mask is None else compute(mask, progress=progress)
    if not isinstance(unit, Objects):
        return kept.astype(np.int32)
    runs = Runs.of(kept).connected()
    if unit.split_touching:
        from napari_hsi.project.first_splitting import split_touching

        objects, pixel = runs.paint(kept.shape, np.int32), pixel_size_mm(cube) or (1.0, 1.0)
        runs = Runs.of(split_touching(objects, unit.min_area, pixel))
    large = runs[runs.areas()[runs.value] >= unit.min_area]
    return in_order(large, "scan").paint(kept.shape, np.int32)


@dataclass(frozen=True)
class _LeavesOrBrighter(Mask):
    clusters: ClusterMask

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        axis, sample = Axis.of(cube), mask_sample(cube, seed)
        centres = self.clusters.centres(sample, seed) if len(sample) else sample
        test = LeafTest.fit(axis, sample) if len(centres) > 1 else None
        if test is not None and (leafy := _leafy(test, centres)).any():
            leaf = centres[leafy].mean(axis=0)
            least_like = np.where(leafy, -1, np.nan_to_num(angles(centres, leaf))).argmax()
            plant = None if leafy.all() else leafy | shaded(centres, leaf, centres[least_like])
        else:
            plant = choose_plant(sample, centres, lambda rows: rows.mean(axis=1))
        if plant is not None:
            rule = self.clusters.rule(axis, sample, centres, plant, seed)
            if test is None or not _misses_leaves(test, sample, rule.keeps(sample)):
                return rule
        return one_population(axis, sample)


def _leafy(test: LeafTest, centres: Floats) -> Flags:
    rows = centres[:, test.indices]
    rise = test.rise(rows)
    return test(rows) & (rise > DEEP_SHADE * rise.max()) & test.surely(rows).any()


def _misses_leaves(test: LeafTest, sample: Floats, kept: Flags) -> bool:
    if kept.all() or not kept.any():
        return False
    rows = sample[:, test.indices]
    rise = test.rise(rows)
    leaves = test.surely(rows) & (rise > DEEP_SHADE * np.median(rise[kept]))
    if leaves.mean() < 0.02 or leaves[kept].mean() > 0.5:
        return False
    return bool(kept[leaves].mean() < 0.5 or rows[kept].mean() < rows[~kept].mean())
