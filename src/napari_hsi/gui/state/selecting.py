"""The selection that links the score plot and the image, and what can be made of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from napari_hsi.core.cube import image_like
from napari_hsi.core.errors import some_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.progress import Progress
from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Flags
from napari_hsi.core.wording import counted
from napari_hsi.gui.state.curves import Curves, Patch
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.exploring import Exploring
from napari_hsi.gui.state.masking import Masking
from napari_hsi.gui.state.overlays import PINK, Overlay
from napari_hsi.gui.state.project_state import Opened, ProjectState, Spot
from napari_hsi.gui.state.selections import (
    Drawn,
    Lassoed,
    Likeness,
    PixelValues,
    Selection,
    distance_values,
    score_values,
)
from napari_hsi.project.points import Points
from napari_hsi.regions.similarity import Measure, usual_limit

MOST_AVERAGED = 5000


@dataclass(frozen=True, eq=False)
class Lit:
    """The selected pixels of the cube in view."""

    overlay: Overlay
    is_complete: bool
    count: int = 0
    limit: float | None = None
    """Of similar pixels."""
    chosen: Flags | None = None
    """The points of the plot that are selected on the image."""
    runs: Runs | None = None

    @property
    def pixels(self) -> Flags:
        """Marks them."""
        return self.overlay.pixels.view(bool)


class Selecting:
    """One selection at a time. It ends with the plot or the cube that it was made on."""

    def __init__(
        self, state: ProjectState, exploring: Exploring, masking: Masking, curves: Curves
    ) -> None:
        self._state, self._exploring, self._masking = state, exploring, masking
        self._curves = curves
        self.selection: Selection | None = None
        self.measure: Measure = "angle"
        self.touching = False
        self.lit = Derived[Lit](state.tasks, "selection", "Selecting")
        self._scores: tuple[Any, PixelValues | None] = None, None
        self._averaged: Any = None
        self._veil: tuple[Any, Overlay] | None = None
        for signal in (state.changed, exploring.scores.changed, masking.found.changed):
            signal.connect(self._follow)
        exploring.points.changed.connect(self._follow)
        self.lit.changed.connect(self._plot_mean)

    @property
    def chosen(self) -> Flags | None:
        """Marks the selected points of the plot."""
        if isinstance(self.selection, Lassoed):
            return self.selection.chosen
        return self.lit.value.chosen if self.lit.value else None

    @property
    def outlines(self) -> tuple[Any, ...]:
        """Those of the lasso, while the plot shows the components that it was drawn on."""
        selection, shown = self.selection, self._exploring.shown
        if isinstance(selection, Lassoed) and shown is not None and selection.axes == shown.axes:
            return selection.outlines
        return ()

    @property
    def is_ready(self) -> bool:
        """Whether something is selected, and all of it is known."""
        lit = self.lit.value if self.lit.is_current else None
        if isinstance(self.selection, Lassoed) and self.selection.points.unit != "pixel":
            return bool(self.selection.chosen.any())
        if lit is None or not lit.is_complete:
            return False
        return bool(lit.count or (self.chosen is not None and self.chosen.any()))

    @property
    def summary(self) -> str:
        """In words, what is selected."""
        selection, lit = self.selection, self.lit.value
        if isinstance(selection, Lassoed) and (points := selection.points).unit != "pixel":
            chosen = np.flatnonzero(selection.chosen).tolist()
            if 0 < len(chosen) <= 4:
                return f"Selected: {some_of([points.caption(point) for point in chosen])}."
            return f"Selected: {len(chosen):,} of {counted(len(points), points.unit)}."
        if lit is None or not lit.is_complete:
            return self.lit.problem or ("Selecting…" if selection else "")
        share = lit.count / lit.pixels.size
        return f"Selected: {counted(lit.count, 'pixel')}, {share:.1%} of this cube."

    def veil(self) -> Overlay | None:
        """Return what darkens the pixels that are not explored, being outside the mask."""
        opened, found, mask = self._state.opened, self._masking.found.value, self._mask()
        if opened is None or mask is None:
            return None
        if self._veil is None or self._veil[0] is not found:
            name, legend = "outside the mask", Legend.make([1], {1: "outside"}, {1: "#000000"})
            source = image_like(opened.cube, (~mask).view(np.uint8), name)
            self._veil = found, Overlay.of(name, legend.attach(source))
        return self._veil[1]

    def clear(self) -> None:
        """Select nothing."""
        self._select(None)

    def lasso(self, outline: Any, *, add: bool = False) -> None:
        """Select what lies in an outline of (x, y) scores, perhaps besides the earlier ones."""
        if (shown := self._exploring.shown) is None:
            return
        earlier = self.outlines if add else ()
        selection = Lassoed(shown.points, shown.axes, (*earlier, np.asarray(outline, float)))
        self._select(selection)
        if shown.points.unit == "object" and selection.chosen.sum() == 1:
            self._go_to(shown.points, int(selection.chosen.argmax()))

    def find_similar(self, y: int, x: int) -> None:
        """Select the pixels like this one. One outside the mask is compared with all."""
        opened, mask = self._state.need_cube(), self._mask()
        mask = mask if mask is not None and mask[y, x] else None
        distances = distance_values(opened.cube, mask, (y, x), self.measure, self._state.in_view)
        self._select(Likeness(opened, (y, x), self.measure, distances, None, self.touching))

    def set_limit(self, limit: float) -> None:
        """Take in pixels up to this distance from the chosen one."""

        def move() -> None:
            if isinstance(self.selection, Likeness):
                self._select(replace(self.selection, limit=limit))

        self.lit.when_current(move)

    def set_touching(self, touching: bool) -> None:
        """Keep only the similar pixels that are joined to the chosen one, or all."""
        self.touching = touching
        if isinstance(self.selection, Likeness):
            self._select(replace(self.selection, touching=touching))

    def set_measure(self, measure: Measure) -> None:
        """Compare shapes alone, or brightness too."""
        self.measure = measure
        if isinstance(self.selection, Likeness):
            self.find_similar(*self.selection.pixel)

    def take_region(self, runs: Runs | None) -> None:
        """Select a region that was drawn on the cube in view. None drops such a selection."""
        if runs is not None and self._exploring.is_open and (opened := self._state.opened):
            self._select(Drawn(opened, runs))
        elif isinstance(self.selection, Drawn):
            self.clear()

    def _select(self, selection: Selection | None) -> None:
        self.selection = selection
        self._follow()
        self.lit.changed.emit()  # rows have no pixels, so nothing else would tell of them

    def _go_to(self, points: Points, point: int) -> None:
        y, x, area = (float(points.own_columns[name][point]) for name in ("y", "x", "area"))
        self._state.go_to(Spot(points.source_of(point)[0], y, x, area**0.5, ""))

    def _mask(self) -> Flags | None:
        found = self._masking.found.value
        is_used = found is not None and self._exploring.options.within_mask
        return found.mask.pixels.view(bool) if found and is_used else None

    def _scores_of(self, opened: Opened, points: Points, axes: tuple[int, int]) -> PixelValues:
        key = opened, points, axes, self._masking.found.value
        known, values = self._scores
        if values is None or key != known:
            values = score_values(points, axes, opened.cube, self._mask())
            self._scores = key, values
            if self.selection is None:  # so that the first lasso does not wait for the file
                read = partial(values.read, whole=not values.is_large)
                self._state.tasks.run("score image", read, otherwise=lambda _: None)
        return values

    def _follow(self) -> None:
        opened, shown, selection = self._state.opened, self._exploring.shown, self.selection
        points = shown.points if shown else None
        if isinstance(selection, Lassoed):
            is_over = selection.points is not points
        else:
            is_over = selection is not None and selection.opened is not opened
        if is_over or not self._exploring.is_open:
            self.selection = selection = None
        work: Callable[[Progress], Iterator[Lit]] | None = None
        scores = None
        if opened and shown and shown.points.unit == "pixel" and self._exploring.is_open:
            axes = selection.axes if isinstance(selection, Lassoed) else shown.axes
            scores = self._scores_of(opened, shown.points, axes)
        else:
            self._scores = None, None
        if isinstance(selection, Lassoed):
            if opened and (scores or opened.entry.id in selection.points.objects):
                work = partial(_light_lasso, opened, selection, scores)
            inputs: Any = selection, scores
        else:
            work = None if selection is None else partial(_light_pixels, selection, points)
            inputs = selection, points
        self.lit.follow(opened, inputs, work)
        self._plot_mean()

    def _plot_mean(self) -> None:
        selection, lit = self.selection, self.lit.value
        runs = lit.runs if lit and not isinstance(selection, Drawn) else None
        lassoed = selection if isinstance(selection, Lassoed) else None
        if (lassoed, runs) != self._averaged:
            self._averaged = lassoed, runs
            rows = lassoed.points.spectra(lassoed.chosen, MOST_AVERAGED) if lassoed else None
            patches = (
                () if rows is None and runs is None else (Patch("selection", PINK, runs, rows),)
            )
            self._curves.set_patches("selection", patches)


def _lit(opened: Opened, pixels: Flags, is_complete: bool, points: Points | None = None) -> Lit:
    overlay = Overlay.of("selection", image_like(opened.cube, pixels, "selection"))
    chosen = None
    if points is not None and (own := points.rows.get(opened.entry.id)) is not None:
        chosen = np.zeros(len(points), bool)
        chosen[own] = points.values_in(opened.entry.id, pixels)
    if not is_complete:
        return Lit(overlay, False, chosen=chosen)
    return Lit(overlay, True, int(np.count_nonzero(pixels)), None, chosen, Runs.of(pixels))


def _light_lasso(
    opened: Opened, selection: Lassoed, scores: PixelValues | None, progress: Progress
) -> Iterator[Lit]:
    if scores is None:
        pixels = selection.points.pixels_of_objects(opened.entry.id, selection.chosen)
        yield _lit(opened, pixels, True)
        return
    for pixels, is_complete in scores.selected(selection.test, progress):
        yield _lit(opened, pixels, is_complete)


def _light_pixels(
    selection: Likeness | Drawn, points: Points | None, progress: Progress
) -> Iterator[Lit]:
    opened = selection.opened
    if isinstance(selection, Drawn):
        yield _lit(opened, selection.runs.paint(opened.shape, bool), True, points)
        return
    limit = selection.limit or usual_limit(opened.cube, selection.pixel, selection.measure)
    test = partial(selection.test, limit=limit)
    for pixels, is_complete in selection.distances.selected(test, progress):
        yield replace(_lit(opened, pixels, is_complete, points), limit=limit)
