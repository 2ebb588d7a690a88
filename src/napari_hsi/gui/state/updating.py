"""Carrying the project's model to a new season, lamp or camera."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.gui.state.exports import Savable
from napari_hsi.gui.state.learning import Learning
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.predict.model import Model
from napari_hsi.project.project import Project
from napari_hsi.project.training_set import what_training_needs

if TYPE_CHECKING:
    from napari_hsi.learn.updating import Update


class Updating:
    """The latest update, and the model that it replaced."""

    def __init__(self, state: ProjectState, learning: Learning) -> None:
        self._state, self._learning = state, learning
        self._done: tuple[Update, Project] | None = None

    @property
    def value(self) -> "Update | None":
        """The update that made the project's model, if one did in this window."""
        is_in_use = self._done is not None and self._done[0].model is self._state.project.model
        return self._done[0] if self._done and is_in_use else None

    def with_project(self) -> None:
        """Take the project's labelled samples as the references of a model that was loaded."""
        model, project = self._learning.need_model(), self._state.latest()
        if project.trained_on is not None:
            raise DataError(
                "The model was trained in this project. Export it, load it into a new project of "
                "the new samples, and update it there."
            )
        project = _labelled_for(model, replace(project, recipe=model.recipe))
        if (missing := what_training_needs(project)) is not None:
            raise DataError(missing)
        self._start(lambda progress: (project.table(progress=progress), None))

    def with_table(self, path: Path, paired: Path | None = None, *, centre: bool = False) -> None:
        """Take a table's references, its ``paired`` spectra from the old camera, or neither."""
        model, column = self._learning.need_model(), self._state.project.label_column

        def read(progress: Progress) -> tuple[xr.DataArray, xr.DataArray | None]:
            from napari_hsi.io.tables.files import open_table
            from napari_hsi.learn.updating import has_labels, without_labels

            table = open_table(path)
            if centre:
                return without_labels(model, table), None
            if column is not None and column in table.coords and not model.target.layers:
                table = open_table(path, label=column)
            if paired is None and not has_labels(model, table):
                wanted = column or getattr(model.target, "names", ("label",))[0]
                raise DataError(f"{path.name} has no references. Head their column {wanted!r}.")
            return table, None if paired is None else open_table(paired)

        self._start(read)

    def undo(self) -> None:
        """Go back to the model before the update."""
        if self.value is None or self._done is None:
            raise DataError("There is no update to take back.")
        before = self._done[1]
        kept = ("model", "trained_on", "recipe", "earlier_recipe")
        self._state.edit(**{name: getattr(before, name) for name in kept})

    def savable(self) -> Savable:
        """Return the update, with its scores before and after."""
        from napari_hsi.qa.score_charts import update_scores

        if (update := self.value) is None:
            raise DataError("Update a model first, on Train.")
        each = {part.describe(): scores for part, _, scores in update_scores(update)}
        return Savable(update, pd.concat(each, names=["target"]) if each else pd.DataFrame())

    def _start(self, read: Callable[[Progress], tuple[xr.DataArray, xr.DataArray | None]]) -> None:
        model, project = self._learning.need_model(), self._state.latest()

        def work(progress: Progress) -> "Update":
            from napari_hsi.learn.updating import run_update

            (table, paired), is_own = read(progress), project.trained_on == project.stamp
            training = project.table(progress=progress) if is_own else None
            return run_update(model, table, training, paired, progress=progress)

        def take(update: "Update") -> None:
            self._done, self._learning.previous = (update, project), model
            self._learning.use(update.model)
            self._state.say("The model is updated. To keep a copy, choose Export > Model.")

        self._state.tasks.run("model", work, take, title="Updating")


def _labelled_for(model: Model, project: Project) -> Project:
    """Take the columns that are named as the model's values, if the project has any."""
    columns = project.table_columns if project.from_tables else project.cube_columns
    names = [name for name in getattr(model.target, "names", ()) if name in columns]
    if not names:
        return project
    return replace(project, label_column=names[0], further_labels=tuple(names[1:]))
