"""The points of a score plot: pixels, objects or rows, and components fitted to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import compute, computed_mask
from napari_hsi.core.cube import as_cube
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.legend import Legend
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.regions import Regions
from napari_hsi.core.sampling import random_pixels, read_pixels
from napari_hsi.core.table import columns_of, make_table
from napari_hsi.core.typing import AnyArray, Flags
from napari_hsi.extraction.joining import join_tables
from napari_hsi.extraction.rows import within
from napari_hsi.recipes.masking import recipe_mask
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.units import part_means, units_of
from napari_hsi.regions.objects import table_attrs
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.components import Components, fit_mnf, fit_pca, usable_bands
from napari_hsi.spectra.history import History
from napari_hsi.spectra.steps import SavitzkyGolay, Snv, Step

MOST_POINTS = 100_000
COMPONENTS = 10
PREPARATIONS: dict[str, tuple[Step, ...]] = {
    "none": (),
    "snv": (Snv(),),
    "derivative": (SavitzkyGolay(7, 2, 1),),
}

Method = Literal["pca", "mnf"]


@checked
def sample_pixels(
    cube: xr.DataArray, count: int = MOST_POINTS, *, mask: AnyArray | None = None, seed: int = 0
) -> xr.DataArray:
    """Read a random sample of a cube's pixels into a table, as for a score plot.

    Parameters
    ----------
    cube
        The cube. Pixels that lack a value in a good band are left out.
    count
        The most pixels to read.
    mask
        The (y, x) pixels to choose from.
    seed
        The seed of the sample.

    Returns
    -------
    xarray.DataArray
        A (sample, wavelength) table with the columns ``y`` and ``x``, counted from 0.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> hsi.sample_pixels(hsi.open_scan("sample_data/tray_01.hdr"), 500).shape
    (500, 93)
    """
    if count < 1:
        raise RecipeError(f"The count of pixels must be at least 1, not {count}.")
    cube = with_empty_bands_marked(as_cube(cube))
    axis, (ys, xs) = Axis.of(cube), random_pixels(cube, computed_mask(mask, cube), count, seed)
    spectra = read_pixels(cube, ys, xs)
    if not (complete := (np.isfinite(spectra) | ~axis.good).all(axis=1)).all():
        spectra, ys, xs = spectra[complete], ys[complete], xs[complete]
    return make_table(spectra, axis, {"y": ys, "x": xs}, table_attrs(cube))


@dataclass(frozen=True, eq=False)
class Scene:
    """A cube with its computed mask, and its objects if those are the points."""

    name: str
    cube: xr.DataArray
    mask: Flags | None = None
    objects: Regions | None = None

    @classmethod
    def of(
        cls,
        name: str,
        cube: xr.DataArray,
        recipe: Recipe,
        *,
        by_object: bool,
        regions: Regions | None = None,
        progress: Progress = silent,
    ) -> "Scene":
        """Apply a recipe's mask. Drawn ``regions`` take the place of its objects."""
        lazy = recipe_mask(cube, recipe)
        if regions is not None:
            if lazy is not None:
                regions = regions.with_runs(within(regions.runs, lazy, cube, progress))
            return cls(name, cube, regions.image() > 0, regions if by_object else None)
        mask = None if lazy is None else compute(lazy, progress=progress, what="Masking")
        objects = Regions.of(units_of(cube, mask, recipe)) if by_object else None
        return cls(name, cube, mask, objects)


@dataclass(frozen=True, eq=False)
class Exploration:
    """Spectra, components, and the score of each spectrum on each."""

    table: xr.DataArray
    """The spectra before any steps of the components."""
    components: Components
    scores: xr.DataArray
    """(sample, component), with the table's columns."""

    @classmethod
    def of_table(
        cls, table: xr.DataArray, steps: Sequence[Step] = (), n: int = COMPONENTS
    ) -> "Exploration":
        """Fit up to ``n`` principal components to the rows."""
        prepared = apply_steps(table, steps)
        n = min(n, int(usable_bands(prepared).sum()), max(len(table) - 1, 2))
        components = fit_pca(prepared, n)
        return cls(table, components, components.transform(prepared))

    @classmethod
    def of_scenes(
        cls,
        scenes: Iterable[Scene],
        pixels_each: int,
        recipe: Recipe,
        method: Method = "pca",
        steps: Sequence[Step] = (),
        n: int = COMPONENTS,
    ) -> "Exploration":
        """Read pixels or objects, cube by cube. MNF is fitted to pixels in either case."""
        tables, kept = [], []
        for scene in scenes:
            if scene.objects is None:
                table = sample_pixels(scene.cube, pixels_each, mask=scene.mask, seed=recipe.seed)
            elif len(scene.objects):
                table = part_means(scene.cube, scene.objects, recipe)
            else:
                continue
            if len(table):
                names = np.full(len(table), scene.name, object)
                tables.append(table.assign_coords(cube=("sample", names)))
                kept += [replace(scene, objects=None)] if method == "mnf" else []
        if (count := sum(map(len, tables))) < 2:
            raise DataError(
                f"A score plot needs at least 2 points, and the mask leaves {count}. "
                "Change the mask, or plot pixels or more cubes."
            )
        table = join_tables(tables).drop_vars("group", errors="ignore")
        if method == "pca":
            return cls.of_table(table, steps, n)
        cubes, prepared = [apply_steps(s.cube, steps) for s in kept], apply_steps(table, steps)
        n, masks = min(n, int(Axis.of(prepared).good.sum())), [scene.mask for scene in kept]
        components = fit_mnf(cubes, n, mask=masks, seed=recipe.seed)
        return cls(table, components, components.transform(prepared))

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """What the table's spectra go through before they are projected."""
        return self.components.steps[len(History.of(self.table).steps) :]

    def project(self, data: xr.DataArray, mask: Flags | None = None) -> xr.DataArray:
        """Return the scores of a cube or of other spectra."""
        return self.components.transform(apply_steps(data, self.steps), mask=mask)

    def score_frame(self) -> pd.DataFrame:
        """Return the table's columns, and a column of scores for each component."""
        columns = columns_of(self.scores)
        if (legend := Legend.of(self.table)) is not None and "label" in columns:
            columns["label"] = np.array([legend.name_of.get(v, v) for v in columns["label"]])
        first = {name: columns[name] for name in ("cube",) if name in columns}
        scores = dict(zip(self.components.names, self.scores.values.T, strict=True))
        return pd.DataFrame(first | columns | scores)

    def loading_frame(self) -> pd.DataFrame:
        """Return a row for each band, with the mean and each component's loading."""
        components, axis = self.components, Axis.of(self.components.mean)
        bands = {"band": axis.band} if axis.wavelengths is None else {"wavelength": axis.positions}
        loadings = dict(zip(components.names, components.loadings.values, strict=True))
        return pd.DataFrame(bands | {"mean": components.mean.values} | loadings)


def pixels_of_each(cubes: int) -> int:
    """Return how many pixels each of so many cubes gives to a plot."""
    return max(MOST_POINTS // cubes, 2)
