"""The live preview: a discriminant on a sample of the painted pixels, which is read once."""

from functools import cache
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import compute
from napari_hsi.core.cube import as_cube
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.lazy import DIMS
from napari_hsi.core.legend import Legend
from napari_hsi.core.progress import Progress, tracked
from napari_hsi.core.sampling import read_pixels
from napari_hsi.core.table import make_table
from napari_hsi.core.typing import Array, Indices
from napari_hsi.gui.state.project_state import Opened
from napari_hsi.predict.model import Model
from napari_hsi.project.project import Project
from napari_hsi.recipes.recipe import Recipe

PIXELS_PER_CLASS = 1000


def sample_indices(labels: Array, per_class: int) -> tuple[Indices, Indices, Indices]:
    """Return the rows, columns and values of an even sample of each class of a label image."""
    indices = np.flatnonzero(labels != 0)
    values, chosen = labels.ravel()[indices], [np.zeros(0, np.intp)]
    for value in np.flatnonzero(np.bincount(values)):
        own = indices[values == value]
        chosen.append(own[np.linspace(0, len(own) - 1, min(len(own), per_class), dtype=int)])
    indices = np.sort(np.concatenate(chosen))
    return *np.divmod(indices, labels.shape[1]), labels.ravel()[indices].astype(int)


class Previewer:
    """Fits the preview. A stroke makes it read only the cube that the stroke is on."""

    def __init__(self) -> None:
        self._tables: dict[str, tuple[Any, xr.DataArray]] = {}

    def fit(self, project: Project, opened: Opened, progress: Progress) -> Model:
        """Return a model of single pixels, from the paint on all cubes."""
        kept = {}
        painted = [entry for entry in project.labelled() if project.is_painted(entry)]
        for entry in tracked(painted, progress, "Reading the paint"):
            paint = project.paint[entry.id]
            key = entry.source, paint.stamp
            if self._tables.get(entry.id, (None,))[0] != key:
                cube = opened.cube if entry.source == opened.entry.source else entry.open()
                self._tables[entry.id] = key, _table(cube, paint.read(), entry.name)
            kept[entry.id] = self._tables[entry.id]
        self._tables = kept
        return _fit([table for _, table in kept.values()], project.legend)


@cache
def rehearse() -> None:
    """Preview a tiny made-up cube, which imports and compiles all that a real one needs."""
    cube = as_cube(xr.DataArray(np.random.default_rng(0).random((6, 8, 8), np.float32), dims=DIMS))
    labels = np.tile(np.array([1, 2], np.uint8), (8, 4))
    compute(_fit([_table(cube, labels, "")], Legend.make([1, 2])).predict(cube, mask=labels > 1))


def _fit(tables: list[xr.DataArray], legend: Legend) -> Model:
    from napari_hsi.extraction.joining import join_tables
    from napari_hsi.learn.dataset import Dataset
    from napari_hsi.learn.fitting import fit_model

    samples = Dataset.of(legend.attach(join_tables(tables))).balanced_sample(
        10 * PIXELS_PER_CLASS, seed=0
    )
    return fit_model(Recipe().replace(classifier="lda"), samples)


def _table(cube: xr.DataArray, labels: Array, name: str) -> xr.DataArray:
    ys, xs, values = sample_indices(labels, PIXELS_PER_CLASS)
    columns = {"label": values, "cube": np.full(len(ys), name, object)}
    attrs = {"kind": kind} if (kind := kind_of(cube)) else {}
    return make_table(read_pixels(cube, ys, xs), Axis.of(cube), columns, attrs)
