"""The model's charts and outliers, and the samples that the user leaves out."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.core.table import columns_of
from napari_hsi.gui.state.checking import Checking
from napari_hsi.gui.state.curves import Curves, PlotLine
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.learning import Learning
from napari_hsi.gui.state.overlays import PINK
from napari_hsi.gui.state.project_state import ProjectState, Spot
from napari_hsi.learn.dataset import sample_name
from napari_hsi.predict.model import Model
from napari_hsi.project.left_out import LeftOut, Places
from napari_hsi.project.project import Project
from napari_hsi.project.training_set import TrainingSet, what_training_needs
from napari_hsi.spectra.history import History

if TYPE_CHECKING:
    from napari_hsi.qa.model_charts import Drawn

MEAN_OF = 2000


@dataclass(frozen=True, eq=False)
class Inspected:
    """The charts of a model, with the project's samples in them if it has any."""

    charts: "dict[str, Drawn]"
    sentence: str = ""
    table: xr.DataArray | None = None
    places: Places | None = None
    outliers: tuple[int, ...] = ()
    """Their rows, the furthest first."""


class Inspecting:
    """What the section on outliers shows and does."""

    def __init__(
        self, state: ProjectState, learning: Learning, checking: Checking, curves: Curves
    ) -> None:
        self._state, self._learning, self._checking = state, learning, checking
        self._curves, self._is_watched = curves, False
        self.found = Derived[Inspected](state.tasks, "inspect", "Looking for outliers")
        self.row: int | None = None
        """The chosen sample's, in the table of ``found``."""
        state.changed.connect(self._follow)
        self.found.changed.connect(self._unchoose)

    @property
    def chosen(self) -> LeftOut | None:
        """The chosen sample. It has a reason if it is left out."""
        found, row = self.found.value, self.row
        if found is None or row is None or found.table is None or (at := found.places) is None:
            return None
        earlier = (one for one in self._state.project.left_out_in_use if at.row_of(one) == row)
        name = sample_name(columns_of(found.table), row)
        place = tuple(at.places[row].astype(float).tolist())
        return next(earlier, LeftOut(str(at.sources[row]), place, name, ""))

    def watch(self, is_watched: bool) -> None:
        """Work only while the charts are in view, since they need every sample."""
        if is_watched != self._is_watched:
            self._is_watched = is_watched
            self._follow()

    def choose(self, row: int) -> None:
        """Go to a sample, and plot its spectrum against the mean of all."""
        found, self.row = self.found.value, row
        if found is None or (table := found.table) is None or (sample := self.chosen) is None:
            return
        axis, others = Axis.of(table), table.values[:: len(table) // MEAN_OF + 1]
        own = PlotLine(sample.name, PINK, axis, table.values[row])
        mean = PlotLine("mean of all", "#56b4e9", axis, np.nanmean(others, axis=0))
        if self._state.project.entry(sample.source) is not None:
            size = 2 * np.sqrt(table["area"].values[row]) if "area" in table.coords else 12
            y, x = sample.place
            self._state.go_to(Spot(sample.source, y, x, size, sample.name))
        self._curves.set_extra((own, mean), History.of(table).steps)
        self._state.say(f"This is {sample.name}.")

    def choose_next(self) -> None:
        """Go to the next outlier, the furthest first."""
        if not (rows := self.found.value.outliers if self.found.value else ()):
            raise DataError("There is no outlier.")
        self.choose(rows[(rows.index(self.row) + 1) % len(rows) if self.row in rows else 0])

    def leave_out(self, reason: str) -> None:
        """Leave the chosen sample out of training and scoring."""
        if (sample := self.chosen) is None:
            raise DataError("Click a sample in the chart first.")
        if not reason.strip():
            raise DataError("Say why it is left out. The report gives the reason.")
        others = [one for one in self._state.latest().left_out if one != sample]
        self._keep([*others, replace(sample, reason=reason.strip())])

    def put_back(self, sample: LeftOut) -> None:
        """Use a sample again."""
        self._keep([one for one in self._state.latest().left_out if one != sample])

    def _keep(self, samples: list[LeftOut]) -> None:
        """Bring a model and a score that were current up to date."""
        state, score = self._state, self._checking.score
        retrain = state.project.trained_on == state.project.stamp or state.tasks.is_busy("model")
        is_scored = score.is_busy or (score.value is not None and not score.is_stale)
        state.edit(left_out=tuple(samples))
        if retrain:
            state.tasks.drop("model")
            self._learning.train()
        # The locked set is to be scored once, when the user says so.
        if is_scored and self._checking.scheme != "locked":
            state.tasks.drop("score")
            self._checking.evaluate()

    def _unchoose(self) -> None:
        if self.row is not None:
            self.row = None
            self._curves.set_extra(())

    def _follow(self) -> None:
        project = self._state.project
        if not self._is_watched or project.model is None:
            self.found.follow(None, None, None)
        elif not project.model_is_stale or self.found.value is None:
            work = partial(_inspect, project, project.model)
            self.found.follow(self, (project.model, project.stamp), work)


def _inspect(project: Project, model: Model, progress: Progress) -> Inspected:
    from napari_hsi.qa.inspection import Inspection
    from napari_hsi.qa.model_charts import model_charts

    has_samples = model.latents and not (project.model_is_stale or what_training_needs(project))
    table = project.table(progress=progress) if has_samples else None
    inspection = Inspection(model, table)
    charts = {one.name: one for one in model_charts(inspection)}
    if table is None:
        return Inspected(charts)
    places, rows = TrainingSet.of(project).places(table), inspection.outliers.index.unique()
    return Inspected(charts, inspection.outlier_sentence(), table, places, tuple(rows.tolist()))
