"""The search for fewer bands, and how much the model relies on each."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.gui.state.curves import MEAN_SAMPLE_SIZE, PlotLine
from napari_hsi.gui.state.exports import Savable
from napari_hsi.gui.state.learning import Learning
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.gui.state.study import Study
from napari_hsi.gui.state.table_curves import table_curves
from napari_hsi.learn.bands.settings import BandSearch
from napari_hsi.predict.model import Model
from napari_hsi.project.project import Project

if TYPE_CHECKING:
    from napari_hsi.learn.bands.result import BandSelection
    from napari_hsi.learn.dataset import Dataset

VALIDATIONS = {
    "nested": "held out (six times as long)",
    "once": "cross-validated (optimistic)",
    "none": "the search's own (optimistic)",
}
_OWN_SETTINGS = {
    "genetic": ("stop", "generations", "population", "screen"),
    "elbow": ("order",),
    "lobo-rfe": ("block_size",),
}


@dataclass(frozen=True, eq=False)
class Selected:
    """A selection, and the class means to draw it over."""

    selection: "BandSelection"
    means: list[PlotLine]


@dataclass(frozen=True, eq=False)
class Explained:
    """The importance of each band, and the class means to draw the top ones over."""

    importances: pd.Series
    means: list[PlotLine]


class Banding:
    """What the Bands page does."""

    def __init__(self, state: ProjectState, learning: Learning) -> None:
        self._state, self._learning = state, learning
        self.search, self.validation = BandSearch(), "nested"
        self.selected = Study[Selected](state, "bands", "Searching for bands")
        self.importances = Study[Explained](state, "importances", "Explaining the model")

    @property
    def is_in_use(self) -> bool:
        """Whether the recipe is the selection's, and nothing else has changed."""
        found = self.selected
        return found.value is not None and found.is_taken_up([found.value.selection.recipe])

    @property
    def idle_settings(self) -> list[str]:
        """The settings of the other methods."""
        others = (own for method, own in _OWN_SETTINGS.items() if method != self.search.method)
        return [name for own in others for name in own]

    def find(self) -> None:
        """Search for few bands that score as all do."""
        self.selected.start(partial(_select, self.search, self.validation))

    def explain(self) -> None:
        """Work out the LIME importance of each band for the model."""
        model = self._learning.need_model()
        if self._state.latest().model_is_stale:
            raise DataError("The model is out of date. Train again first.")
        self.importances.start(partial(_explain, model))

    def need_selection(self) -> "BandSelection":
        """Return the selection, or say that there is none."""
        if self.selected.value is None:
            raise DataError("Press Find fewer bands first.")
        return self.selected.value.selection

    def use(self) -> None:
        """Make the reduced recipe the project's, and train it."""
        selection = self.need_selection()
        scored = None if selection.optimistic else selection.evaluation
        honest = "" if scored is None else scored.summary()
        self._learning.take_up(selection.recipe, self.selected.project, honest)

    def savable(self) -> Savable:
        """Return the selection with a row for each band."""
        selection = self.need_selection()
        table = selection.importances.to_frame()
        kept = np.isin(selection.importances.index, selection.wavelengths)
        return Savable(selection, table.assign(kept=kept), self.selected.notice([selection.recipe]))


def _select(search: BandSearch, validation: str, project: Project, progress: Progress) -> Selected:
    from napari_hsi.learn.bands.selection import select_bands

    recipe = project.recipe
    read = recipe.replace(pixel_steps=(), spectrum_steps=()) if search.before_steps else recipe
    table = replace(project, recipe=read).table(progress=progress)
    selection = select_bands(
        recipe, table, validation=validation, progress=progress, **search.to_dict()
    )
    selection.summary()  # its scores are kept, and too slow for the window's thread
    return Selected(selection, _means(selection.samples))


def _explain(model: Model, project: Project, progress: Progress) -> Explained:
    from napari_hsi.learn.bands.importance import band_importance
    from napari_hsi.learn.training import dataset_for

    table = project.table(progress=progress)
    means = _means(dataset_for(model.recipe, table))
    return Explained(band_importance(model, table, progress=progress), means)


def _means(samples: "Dataset") -> list[PlotLine]:
    count = MEAN_SAMPLE_SIZE * samples.target.n_outputs
    curves = table_curves(samples.balanced_sample(count, 0).to_table(), "label")
    return [replace(curve, spread=None) for curve in curves]
