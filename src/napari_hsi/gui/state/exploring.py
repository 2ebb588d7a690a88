"""The score plot: its points, its two components and its colours."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.files import refuse_overwriting
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Floats
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.project.points import PAINTED, PlotOptions, Points
from napari_hsi.project.project import Project
from napari_hsi.qa.coloring import Coloring

DENSITY = None
"""Stands for no column."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Points on two components, counted from 1."""

    points: Points
    axes: tuple[int, int]
    column: str | None
    coloring: Coloring

    @property
    def xy(self) -> tuple[Floats, Floats]:
        """Where each point lies."""
        return self.points.scores(self.axes[0]), self.points.scores(self.axes[1])


class Exploring:
    """Fits components while the Explore page is open."""

    def __init__(self, state: ProjectState) -> None:
        self._state, self.options, self.is_open = state, PlotOptions(), False
        self._axes = 1, 2
        self._columns: list[str | None] = []
        """What the user has coloured by, latest first. Tables and cubes each find their own."""
        self.points = Derived[Points](state.tasks, "points", "Fitting components")
        self.scores = Derived[Scores](state.tasks, "scores")
        state.changed.connect(self._follow)
        state.started.connect(self._forget)
        self.points.changed.connect(self._follow_colors)

    @property
    def shown(self) -> Scores | None:
        """The plot, unless it is of points that are being replaced."""
        scores, points = self.scores.value, self.points
        return scores if scores and scores.points is points.value and points.is_current else None

    def set_open(self, is_open: bool) -> None:
        """Follow the project, or rest."""
        self.is_open = is_open
        if not is_open and not self.points.is_current:
            self.points.follow(None, None, None)
        self._follow()

    def choose(self, **changes: Any) -> None:
        """Change fields of the options."""
        self.options = replace(self.options, **changes)
        self._follow()

    def set_axis(self, side: int, number: int) -> None:
        """Put a component across (0) or up (1). If it is on the other side, the two swap."""
        axes = list(self.shown.axes if self.shown else self._axes)
        if axes[1 - side] == number:
            axes[1 - side] = axes[side]
        axes[side] = number
        self._axes = axes[0], axes[1]
        self._follow_colors()

    def color_by(self, column: str | None) -> None:
        """Colour the points by a column, the paint or their density."""
        self._columns.insert(0, column)
        self._follow_colors()

    def try_again(self) -> None:
        """Fit once more, as after a cancel."""
        self.points.forget()
        self._follow()

    def save_figure(self, path: Path) -> None:
        """Draw the plot beside its loadings and the variance."""
        shown = self._need_scores(path)

        def write(progress: Progress) -> None:
            from napari_hsi.qa.plots.components import score_figure
            from napari_hsi.qa.plots.layout import save_figure

            fitted, coloring = shown.points.fitted, None if shown.column is None else shown.coloring
            figure = score_figure(fitted.components, fitted.scores.values, *shown.axes, coloring)
            save_figure(figure, path)

        self._state.save_file(path, write)

    def save_table(self, path: Path, *, loadings: bool = False) -> None:
        """Write the scores of every point, or the loadings of every band."""
        fitted = self._need_scores(path).points.fitted

        def write(progress: Progress) -> None:
            from napari_hsi.io.tables.files import save_table

            save_table(fitted.loading_frame() if loadings else fitted.score_frame(), path)

        self._state.save_file(path, write)

    def _need_scores(self, path: Path) -> Scores:
        if (shown := self.shown) is None:
            raise DataError("There is no score plot yet. Open the Explore page.")
        refuse_overwriting(path, inputs_of(shown.points.fitted.table))
        return shown

    def _forget(self) -> None:
        self.options, self._axes, self._columns = PlotOptions(), (1, 2), []
        self.points.follow(None, None, None)

    def _follow(self) -> None:
        if not self.is_open:
            return
        state, project, options = self._state, self._state.project, self.options
        if (table := state.table) is not None:
            tables = [t for t in project.tables if options.everything and not t.locked] or [table]
            inputs = [(one.id, one.name) for one in tables], options.preparation
            self.points.follow(None, inputs, lambda _: Points.of_tables(tables, options))
        elif (entry := state.entry) is not None:
            entries = [e for e in project.entries if options.everything and not e.locked] or [entry]
            recipe = options.masking(project.recipe)
            work = partial(Points.of_cubes, entries, recipe, options)
            self.points.follow(None, ([(e.source, e.name) for e in entries], recipe, options), work)
        else:
            self.points.follow(None, None, None)
        self._follow_colors()

    def _follow_colors(self) -> None:
        points, project = self.points.value, self._state.project
        if points is None:
            self.scores.follow(None, None, None)
        elif self.is_open and self.points.is_current:
            count = len(points.fitted.components.names)
            axes = self._axes if max(self._axes) <= count else (1, min(2, count))
            column = self._column_of(points, project)
            inputs: list[Any] = [points, axes, column]
            if column is not DENSITY:
                inputs += [project.entries, project.legend, project.paint]
            self.scores.follow(None, inputs, partial(_scores, project, points, axes, column))

    def _column_of(self, points: Points, project: Project) -> str | None:
        """The user's choice or else the labels; pixels show their density, which has the shape."""
        wanted = list(self._columns)
        if points.unit != "pixel":
            wanted += [project.label_column or PAINTED, *(["cube"] if len(points.rows) > 1 else [])]
        offered = [DENSITY, *points.columns(project)]
        return next((column for column in wanted if column in offered), DENSITY)


def _scores(
    project: Project, points: Points, axes: tuple[int, int], column: str | None, progress: Progress
) -> Scores:
    if column is None:
        return Scores(points, axes, column, Coloring.by_density(*map(points.scores, axes)))
    return Scores(points, axes, column, points.coloring(project, column, progress))
