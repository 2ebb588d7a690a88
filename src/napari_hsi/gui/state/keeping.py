"""Keeping a selection: as a class, or as the mask."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress, tracked
from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Flags
from napari_hsi.core.wording import counted
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.state.selections import Lassoed, Likeness, Selection, score_values
from napari_hsi.io.outlines.drawing import Drawing
from napari_hsi.io.outlines.on_cubes import outlines_of
from napari_hsi.project import classes, labels
from napari_hsi.project.entries import Entry
from napari_hsi.project.points import PAINTED, PlotOptions
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.regions.selection_masks import LassoMask, SelectionMask, SimilarMask

Fill = Callable[[Flags, int], object]
"""Paints pixels of the cube in view with a class, as a stroke that can be undone."""


def need_selection(state: DockState) -> Selection:
    """Return the selection, or say why there is none."""
    selecting = state.selecting
    if selecting.selection is None or not selecting.is_ready:
        raise DataError("Drag around some points of the plot first, or click the image.")
    return selecting.selection


def make_class(state: DockState, name: str, fill: Fill, confirm: Callable[[str], bool]) -> None:
    """Give a class to what is selected, in every plotted cube.

    Other classes are painted over only if the user confirms it, and where that can be undone.
    """
    selection, lit = need_selection(state), state.selecting.lit.value
    if isinstance(selection, Lassoed) and selection.points.unit == "row":
        _label_rows(state, selection, name)
        return
    project, value = classes.named_class(state.latest(), name)
    opened, others = state.opened, []
    here = lit.pixels if lit is not None and state.selecting.lit.is_current else None
    if isinstance(selection, Lassoed):
        done = opened.entry.id if opened and here is not None else None
        others = [e for e in project.entries if e.id in selection.points.rows and e.id != done]
    counts = [0, 0]

    def paint(found: tuple[Entry, Flags], may_ask: bool = False) -> None:
        entry, pixels = found
        if (now := state.latest()).entry(entry.id) is None or value not in now.legend.values:
            return
        is_in_view = state.opened is not None and state.opened.entry.source == entry.source
        before = state.labels if is_in_view else now.labels(entry)
        before = np.zeros(pixels.shape, np.uint8) if before is None else before
        taken = pixels & (before != 0) & (before != value)
        count = int(np.count_nonzero(taken))
        question = f"{count:,} of these pixels have another class. Paint over them in this cube?"
        if count and not (may_ask and confirm(question)):
            pixels, counts[1] = pixels & ~taken, counts[1] + count
        if (new := pixels & (before != value)).any():
            if is_in_view:
                fill(new, value)
            else:
                state.paint(entry.id, np.where(new, value, before))
        counts[0] += int(np.count_nonzero(new))
        kept = f" {counts[1]:,} others keep the class that they had." if counts[1] else ""
        state.say(f"Painted {counted(counts[0], 'pixel')} as {name}.{kept}")

    state.update(project)
    state.selecting.clear()
    state.exploring.color_by(PAINTED)
    if opened is not None and here is not None:
        paint((opened.entry, here), may_ask=True)
    if others and isinstance(selection, Lassoed):
        work = partial(_selected_in, others, selection, project.recipe, state.exploring.options)
        state.tasks.run(f"paint {id(work)}", work, paint, title="Painting")


def make_mask(state: DockState, *, keep: bool) -> None:
    """Keep only the selection, or leave it out, within the mask that it was made in."""
    selection, opened = need_selection(state), state.need_cube()
    if (entry := state.entry) is not None and entry.locked:
        raise DataError("Nothing is learned from a locked cube. Turn to another.")
    if isinstance(selection, Lassoed) and selection.points.unit != "pixel":
        raise DataError("A mask is made of pixels. Plot pixels, or make a class of these.")
    lit, is_within = state.selecting.lit.value, state.exploring.options.within_mask
    assert lit is not None
    mask: SelectionMask
    if isinstance(selection, Lassoed):
        components = selection.points.fitted.components
        mask = LassoMask.of(components, *selection.axes, [o.tolist() for o in selection.outlines])
    elif isinstance(selection, Likeness) and not selection.touching and lit.limit is not None:
        mask = SimilarMask.of(opened.cube, selection.pixel, lit.limit, selection.measure)
        is_within = selection.distances.mask is not None or not keep
    else:
        _make_regions(state, lit.pixels if keep else ~lit.pixels)
        return
    within = state.project.recipe.mask if is_within else None
    state.selecting.clear()
    state.edit_recipe(mask=replace(mask, keep="inside" if keep else "outside", within=within))
    state.exploring.choose(within_mask=True)
    state.say("This is now the mask of every cube. To change it, go to Objects.")


def _make_regions(state: DockState, pixels: Flags) -> None:
    """A place is no rule on spectra, so it holds for its own cube alone."""
    if state.need_cube().entry.regions is not None:
        raise DataError("This cube has drawn regions already. Remove them on the Objects page.")
    if not pixels.any():
        raise DataError("That would leave no pixel.")
    _, shapes = outlines_of(Runs.of(pixels).connected())
    size = state.need_cube().shape
    drawing = Drawing("The selection", shapes, [{}] * len(shapes), in_pixels=True, size=size)
    state.sources.take_regions(drawing)
    state.say("This is now a drawn region, of this cube alone. To remove it, go to Objects.")


def _label_rows(state: DockState, selection: Lassoed, name: str) -> None:
    project, current = state.latest(), state.current
    for table in project.tables:
        if (own := selection.points.rows.get(table.id)) is not None:
            project, made = labels.label_rows(project, table, selection.chosen[own], name)
            current = made.id if table.id == current else current
    state.exploring.color_by(labels.SELECTED)
    state.update(project, show=current)
    rows = counted(int(selection.chosen.sum()), "row")
    state.say(f"Wrote {name} in the column {labels.SELECTED} of {rows}. Your file is unchanged.")


def _selected_in(
    entries: list[Entry],
    selection: Lassoed,
    recipe: Recipe,
    options: PlotOptions,
    progress: Progress,
) -> Iterator[tuple[Entry, Flags]]:
    points = selection.points
    for entry in tracked(entries, progress, "Painting"):
        if points.unit == "object":
            yield entry, points.pixels_of_objects(entry.id, selection.chosen)
        else:
            scene = options.scene(entry, recipe)
            scores = score_values(points, selection.axes, scene.cube, scene.mask)
            yield entry, selection.test(scores.read(progress, whole=True))
