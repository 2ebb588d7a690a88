"""The spectra that are plotted: the hovered pixel, pinned pixels, classes and an object."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from psygnal import Signal

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.legend import Legend, default_color
from napari_hsi.core.progress import Progress
from napari_hsi.core.runs import Runs
from napari_hsi.core.sampling import read_pixels
from napari_hsi.core.table import make_table
from napari_hsi.core.typing import Array, Floats
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.masking import Masking
from napari_hsi.gui.state.overlays import PINK
from napari_hsi.gui.state.preview import sample_indices
from napari_hsi.gui.state.project_state import Opened, ProjectState
from napari_hsi.project.entries import Entry
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.history import History
from napari_hsi.spectra.steps import Step

STAGES = {"calibrated": "Reflectance", "raw": "Raw", "input": "Model input"}
MEAN_SAMPLE_SIZE = 500
"""The mean and SD of a class or an object are those of an even sample of this many pixels."""
MAX_PINS = 20


@dataclass(frozen=True, eq=False)
class PlotLine:
    """One line of the plot."""

    name: str
    color: str
    axis: Axis
    values: Floats
    spread: Floats | None = None
    is_faint: bool = False
    """One of many thin lines that share a name."""


@dataclass(frozen=True, eq=False)
class Patch:
    """Pixels of the cube in view, or spectra from anywhere, whose mean and SD are plotted."""

    name: str
    color: str
    runs: Runs | None = None
    rows: xr.DataArray | None = None
    """Calibrated spectra. They count in place of the pixels, unless raw values are shown."""


@dataclass(frozen=True, eq=False)
class PlottedSpectra:
    """The cube at the chosen stage, and the curves that stay."""

    cube: xr.DataArray
    axis: Axis
    unit: str
    curves: list[PlotLine]


class Curves:
    """What the Spectra dock shows."""

    hovered = Signal(object)
    """The ``PlotLine`` under the mouse, or None."""

    def __init__(self, state: ProjectState, masking: Masking) -> None:
        self._state, self._masking = state, masking
        self.stage = "calibrated"
        self.pins: tuple[tuple[Entry, int, int], ...] = ()
        self.extra: tuple[PlotLine, ...] = ()
        self._patches: dict[str, tuple[Patch, ...]] = {}
        self._extra_steps: tuple[Step, ...] = ()
        self._row: tuple[str | None, int] = (None, 0)
        self._next: tuple[int, int] | None = None
        self.plot = Derived[PlottedSpectra](state.tasks, "curves")
        state.changed.connect(self._follow)
        state.started.connect(self.clear_pins)
        masking.selected_changed.connect(self._follow)

    @property
    def recipe(self) -> Recipe:
        """The recipe whose steps give the model's input: the model's own while that holds."""
        project = self._state.project
        return (
            project.recipe if not project.model or project.model_is_stale else project.model.recipe
        )

    @property
    def shown_stage(self) -> str:
        """The chosen stage, or that of a page's own curves, so that all share one scale."""
        if not self.extra:
            return self.stage
        return "input" if self._extra_steps else "calibrated"

    def set_stage(self, stage: str) -> None:
        """Plot raw values, calibrated ones or the model's input."""
        self.stage, self.extra = stage, ()
        self._follow()

    def set_extra(self, curves: tuple[PlotLine, ...], steps: tuple[Step, ...] = ()) -> None:
        """Plot a page's own curves, which have had these steps, in place of the classes' means."""
        self.extra, self._extra_steps = curves, steps
        self._follow()

    def set_patches(self, owner: str, patches: tuple[Patch, ...]) -> None:
        """Plot these in place of the owner's earlier ones."""
        self._patches[owner] = patches
        self._follow()

    @property
    def pins_in_view(self) -> list[tuple[int, int, str]]:
        """The row, column and colour of each pin on the cube in view."""
        shown = self._state.opened and self._state.opened.entry.id
        pins = enumerate(self._live_pins())
        return [(y, x, _pin_color(number)) for number, (e, y, x) in pins if e.id == shown]

    def hover(self, y: int, x: int) -> None:
        """Plot the pixel under the mouse."""
        plot, tasks = self.plot.value, self._state.tasks
        if plot is None or not (0 <= y < plot.cube.shape[1] and 0 <= x < plot.cube.shape[2]):
            tasks.drop("hover")
            self.hovered.emit(None)
        elif tasks.is_busy("hover"):
            # Cancelling the read in progress would starve the plot while the mouse moves.
            self._next = y, x
        else:
            self._next = None
            work = partial(_pixel, plot.cube, plot.axis, y, x, f"row {y}, column {x}", "#ffffff")
            tasks.run("hover", lambda _: work(), partial(self._show, plot))

    def pin(self, y: int, x: int) -> None:
        """Keep a pixel's spectrum on the plot, also when another cube is shown."""
        if (opened := self._state.opened) is None:
            return
        self.pins = (*self.pins, (opened.entry, y, x))[-MAX_PINS:]
        self._follow()

    def show_row(self, row: int) -> None:
        """Plot a row of the chosen table."""
        self._row = self._state.current, row
        self._follow()

    def clear_pins(self) -> None:
        """Take the pinned spectra off the plot."""
        self.pins = ()
        self._follow()

    def export(self, path: Path) -> None:
        """Save the plotted spectra as a table, with a row for each SD."""
        plot, state = self.plot.value, self._state
        if plot is None or not plot.curves or not self.plot.is_current:
            raise DataError("There is nothing to export. Shift-click a pixel, or paint a class.")
        if any(not np.array_equal(c.axis.positions, plot.axis.positions) for c in plot.curves):
            raise DataError("Some pinned spectra have other wavelengths. Clear the pins first.")
        rows = [(c.name, c.values) for c in plot.curves]
        rows += [(f"{c.name} SD", c.spread) for c in plot.curves if c.spread is not None]
        columns, inputs = {"name": [name for name, _ in rows]}, plot.cube.attrs["inputs"]
        table = make_table(
            np.array([row for _, row in rows]), plot.axis, columns, {"inputs": inputs}
        )

        def write(progress: Progress) -> None:
            from napari_hsi.io.tables.files import save_table

            save_table(table, path)

        state.save_file(path, write)

    def _show(self, plot: PlottedSpectra, curve: PlotLine) -> None:
        self._state.tasks.drop("hover")
        self.hovered.emit(curve if plot is self.plot.value else None)
        if self._next is not None:
            self.hover(*self._next)

    def _live_pins(self) -> list[tuple[Entry, int, int]]:
        entries = {entry.id: entry for entry in self._state.project.entries} if self.pins else {}
        return [(entries[e.id], y, x) for e, y, x in self.pins if e.id in entries]

    def _shown_patches(self) -> list[Patch]:
        return [] if self.extra else [patch for own in self._patches.values() for patch in own]

    def _follow(self) -> None:
        state, number, found = self._state, self._masking.selected, self._masking.found.value
        opened, project = state.opened, state.project
        if opened is None:
            self._follow_table()
            return
        groups = [] if state.labels is None or self.extra else [(state.labels, project.legend)]
        objects = found.objects if number and found is not None else None
        pins, patches = self._live_pins(), self._shown_patches()
        stage, extra = self.shown_stage, self.extra
        recipe = None
        if stage == "input":
            recipe = Recipe(pixel_steps=self._extra_steps) if extra else self.recipe
        inputs = stage, recipe, pins, project.paint.get(opened.entry.id), project.legend

        def work(progress: Progress) -> PlottedSpectra:
            if objects is not None:
                legend = Legend.make([1], {1: f"object {number}"}, {1: PINK})
                groups.append(((objects.pixels == number).view(np.uint8), legend))
            return _plot(opened, stage, recipe, groups, patches, pins, extra)

        self.plot.follow(opened, (*inputs, objects, number, patches, extra), work)

    def _follow_table(self) -> None:
        from napari_hsi.gui.state.table_curves import table_curves

        entry, extra, column = self._state.table, self.extra, self._state.project.label_column
        if entry is None:
            self.plot.follow(None, None, None)
            return
        recipe = self.recipe if self.shown_stage == "input" else None
        recipe = Recipe(pixel_steps=self._extra_steps) if extra else recipe
        patches = self._shown_patches()
        row = self._row[1] if self._row[0] == entry.id else None

        def work(progress: Progress) -> PlottedSpectra:
            table = _staged(entry.data, recipe)
            axis, curves = Axis.of(table), list(extra) or table_curves(table, column)
            curves += _patch_curves(patches, None, "calibrated", recipe)
            if row is not None and not extra:
                curves.append(PlotLine(f"row {row + 1}", PINK, axis, table.values[row]))
            unit = "after the steps" if recipe and recipe.steps else kind_of(table) or "value"
            return PlottedSpectra(table, axis, unit, curves)

        self.plot.follow(entry.data, (recipe, column, extra, row, patches), work)


def _staged(cube: xr.DataArray, recipe: Recipe | None) -> xr.DataArray:
    return cube if recipe is None else apply_steps(cube, History.of(cube).remaining(recipe.steps))


def _pixel(cube: xr.DataArray, axis: Axis, y: int, x: int, name: str, color: str) -> PlotLine:
    return PlotLine(name, color, axis, read_pixels(cube, np.array([y]), np.array([x]))[0])


def _pin_color(number: int) -> str:
    return default_color(17 + number)


def _patch_curves(
    patches: list[Patch], cube: xr.DataArray | None, stage: str, recipe: Recipe | None
) -> list[PlotLine]:
    curves = []
    for patch in patches:
        if patch.rows is not None and stage != "raw":
            table = _staged(patch.rows, recipe)
            axis, rows = Axis.of(table), table.values
        elif cube is not None and patch.runs is not None:
            count, (_, height, width) = int(patch.runs.length.sum()), cube.shape
            even = np.linspace(0, count - 1, min(count, MEAN_SAMPLE_SIZE), dtype=int)
            ys, xs, _ = patch.runs.pixels_at(even)
            inside = (ys < height) & (xs < width)  # it may be of the cube before
            axis, rows = Axis.of(cube), read_pixels(cube, ys[inside], xs[inside])
        else:
            continue
        if len(rows := rows[np.isfinite(rows[:, axis.good]).all(axis=1)]):
            curves.append(PlotLine(patch.name, patch.color, axis, rows.mean(0), rows.std(0)))
    return curves


def _plot(
    opened: Opened,
    stage: str,
    recipe: Recipe | None,
    groups: list[tuple[Array, Legend]],
    patches: list[Patch],
    pins: list[tuple[Entry, int, int]],
    extra: tuple[PlotLine, ...],
) -> PlottedSpectra:
    cube = _staged(opened.raw if stage == "raw" else opened.cube, recipe)
    axis, curves = Axis.of(cube), []
    for labels, legend in groups:
        ys, xs, values = sample_indices(labels, MEAN_SAMPLE_SIZE)
        spectra = read_pixels(cube, ys, xs)
        complete = np.isfinite(spectra[:, axis.good]).all(axis=1)
        for value, name, color in zip(legend.values, legend.names, legend.colors, strict=True):
            if len(rows := spectra[complete & (values == value)]):
                curves.append(PlotLine(name, color, axis, rows.mean(axis=0), rows.std(axis=0)))
    curves += _patch_curves(patches, cube, stage, recipe)
    cubes = {opened.entry.id: cube}
    for number, (entry, y, x) in enumerate(pins):
        if entry.id not in cubes:
            cubes[entry.id] = _staged(entry.open(raw=stage == "raw"), recipe)
        own, color = cubes[entry.id], _pin_color(number)
        if y < own.shape[1] and x < own.shape[2]:
            curves.append(_pixel(own, Axis.of(own), y, x, f"{entry.name} ({y}, {x})", color))
    unit = "after the steps" if recipe and recipe.steps else kind_of(cube) or "value"
    return PlottedSpectra(cube, axis, unit, [*curves, *extra])
