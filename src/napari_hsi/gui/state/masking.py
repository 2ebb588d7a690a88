"""The recipe's mask on the cube in view, its objects, and ways to choose one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from psygnal import Signal

from napari_hsi.core.blocks import compute, map_spectra
from napari_hsi.core.cube import image_like
from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.core.regions import Regions
from napari_hsi.core.sampling import sample_inside
from napari_hsi.core.typing import Array, Flags, Floats
from napari_hsi.core.wording import counted
from napari_hsi.extraction.rows import regions_within
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.overlays import Overlay, as_bytes, enlarged, step_for, strided
from napari_hsi.gui.state.project_state import Opened, ProjectState
from napari_hsi.gui.state.tasks import let_it_show
from napari_hsi.project.object_values import Placed, need_mask
from napari_hsi.qa.numbering import caption
from napari_hsi.recipes.masking import recipe_mask
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.units import part_means, regions_of, with_order
from napari_hsi.regions.comparison import compare_masks
from napari_hsi.regions.masks import (
    BrightnessMask,
    IndexMask,
    Mask,
    SpectralAngleMask,
    mask_from_examples,
)
from napari_hsi.regions.ordering import Order
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.composites import composite
from napari_hsi.spectra.indices import index_function

THUMBNAIL_PIXELS = 20_000


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A mask. The first look at a large cube has no objects yet."""

    mask: Overlay
    note: str
    objects: Overlay | None = None
    table: pd.DataFrame | None = None
    regions: Regions | None = None


@dataclass(frozen=True, eq=False)
class Captions:
    """What is written on the objects in view."""

    table: pd.DataFrame
    """A row for each object, with the cells of the lab sheet."""
    values: list[str]
    """The column that is shown under the numbers, if there is one."""
    scale: tuple[float, float]
    note: str

    @cached_property
    def places(self) -> Floats:
        """The row and column of each object."""
        return self.table[["y", "x"]].to_numpy(float, na_value=np.nan)

    @cached_property
    def width(self) -> int:
        """About the most letters in a line."""
        rows = np.linspace(0, len(self.table) - 1, min(len(self.table), 100), dtype=int)
        return max(len(line) for row in rows for line in self.text(row).splitlines())

    @property
    def height(self) -> int:
        """The most lines."""
        return 1 + len(self.values)

    def text(self, row: int) -> str:
        """Return the lines on one object."""
        first = self.table["name" if "name" in self.table else "object"].iat[row]
        return "\n".join(caption(first, [self.table[name].iat[row] for name in self.values]))


@dataclass(frozen=True, eq=False)
class Histogram:
    """The values that a threshold cuts, and where it cuts them."""

    counts: Array
    edges: Floats
    level: float


@dataclass(frozen=True, eq=False)
class Candidate:
    """A mask method, and a small picture of what it keeps."""

    name: str
    mask: Mask
    picture: Array


class Masking:
    """What the Objects page shows and does."""

    selected_changed = Signal()

    def __init__(self, state: ProjectState) -> None:
        self._state = state
        self.found = Derived[Segmentation](state.tasks, "mask", "Masking")
        self.histogram = Derived[Histogram](state.tasks, "histogram")
        self.candidates = Derived[list[Candidate]](state.tasks, "candidates", "Comparing masks")
        self.selected = 0
        """The number of the selected object; 0 for none."""
        self.captions: Captions | None = None
        self._captioned: tuple[object, ...] = ()
        self._compared: Opened | None = None
        state.changed.connect(self._follow)
        state.changed.connect(self._caption)
        self.found.changed.connect(self._deselect)
        self.found.changed.connect(self._caption)

    def numbers(self) -> Array:
        """Return the image of numbered objects, or say why there is none."""
        if not (self._state.entry and self._state.entry.regions):
            need_mask(self._state.project.recipe)
        found = self.found.value
        if found is None or found.objects is None or not self.found.is_current:
            raise DataError(self.found.problem or "The objects are still being found.")
        return found.objects.pixels

    def select(self, number: int) -> None:
        """Select an object, whose spectrum is then plotted."""
        if number != self.selected:
            self.selected = number
            self.selected_changed.emit()

    def set_order(self, order: Order) -> None:
        """Number the objects in another order. Their lab values stay on them."""
        self._state.edit(recipe=with_order(self._state.project.recipe, order))

    def compare(self) -> None:
        """Try the usual mask methods on a thumbnail of the cube."""
        self._compared = self._state.need_cube()
        self.candidates.forget()
        self._follow()

    def set_threshold(self, level: float) -> None:
        """Fix the threshold of an index or brightness mask."""
        mask = self._state.project.recipe.mask

        def move() -> None:
            if mask == self._state.project.recipe.mask and isinstance(
                mask, IndexMask | BrightnessMask
            ):
                self._state.edit_recipe(mask=replace(mask, threshold=float(f"{level:.4g}")))

        self.found.when_current(move)

    def learn(self, method: str, background: int | None) -> None:
        """Make an "lvq" or "spectral-angle" mask from the paint. Every other class is plant."""
        state = self._state
        if (entry := state.latest().entry(state.current)) is not None and entry.locked:
            raise DataError("Nothing is learned from a locked cube. Turn to another.")
        work = partial(_learn, state.need_cube(), state.labels, method, background)
        state.tasks.run("learn mask", work, lambda m: state.edit_recipe(mask=m), title="Learning")

    def export_spectra(self, path: Path) -> None:
        """Save the mean spectrum of each object as a table."""
        state, numbers = self._state, self.numbers()
        opened, recipe, found = state.need_cube(), state.project.recipe, self.found.value
        regions = numbers if found is None or found.regions is None else found.regions
        if not numbers.any():
            raise DataError("The mask keeps no object, so there are no spectra to export.")

        def write(progress: Progress) -> None:
            from napari_hsi.io.tables.files import save_table

            table = part_means(opened.cube, regions, recipe, progress)
            save_table(table.assign_coords(cube=("sample", [opened.entry.name] * len(table))), path)

        state.save_file(path, write)

    def _deselect(self) -> None:
        self.select(0)

    def _caption(self) -> None:
        state, found, opened = self._state, self.found.value, self._state.opened
        entry = state.project.entry(opened.entry.id) if opened else None
        inputs = found, entry, state.project.label_column
        if list(map(id, inputs)) == list(map(id, self._captioned)):
            return
        self._captioned, self.captions = inputs, None
        if opened is None or entry is None or found is None or found.objects is None:
            return
        if found.table is None or found.table.empty or found.objects.pixels.shape != opened.shape:
            return
        if entry.regions != opened.entry.regions:
            return  # the cube is being opened again
        if entry.regions is not None:
            placed = Placed.of_regions(entry.regions)
        else:
            placed = Placed({}) if entry.numbered_by else Placed.on(entry, found.objects.pixels)
        numbers = found.table["object"].tolist()
        cells = {
            f"{name}_" if name in found.table else name: [own.get(n, "") for n in numbers]
            for name, own in placed.cells.items()
        }
        chosen = [name for name in cells if name == state.project.label_column]
        chosen = chosen or ([] if entry.regions else list(cells))
        first = list(found.table).index("pixels")
        table = pd.concat(
            [found.table.iloc[:, :first], pd.DataFrame(cells), found.table.iloc[:, first:]], axis=1
        )
        self.captions = Captions(table, chosen[:1], opened.scale, placed.note)

    def _follow(self) -> None:
        opened, recipe = self._state.opened, self._state.project.recipe
        find = measure = compare = None
        if opened is not None and (recipe.mask is not None or opened.entry.regions is not None):
            find = partial(_find, opened, recipe)
            if isinstance(recipe.mask, IndexMask | BrightnessMask):
                measure = partial(_histogram, opened, recipe)
        if opened is not None and opened is self._compared:
            compare = partial(_compare, opened)
        inputs = recipe.mask, recipe.smoothing, recipe.seed
        self.found.follow(opened, (*inputs, recipe.cleanup, recipe.unit), find)
        self.histogram.follow(opened, inputs, measure)
        self.candidates.follow(opened, None, compare)


def _lazy_mask(cube: xr.DataArray, recipe: Recipe) -> xr.DataArray:
    mask = recipe_mask(cube, recipe)
    assert mask is not None
    return mask


def _find(opened: Opened, recipe: Recipe, progress: Progress) -> Iterator[Segmentation]:
    cube, step = opened.cube, step_for(opened.shape)
    if opened.entry.regions is not None:
        yield _drawn(cube, opened.entry.regions.on(cube), recipe, progress)
        return
    if step > 1:
        small = _lazy_mask(strided(cube, step), recipe.replace(cleanup=None))
        rough = enlarged(compute(small, progress=progress, what="Masking"), step, opened.shape)
        yield Segmentation(
            Overlay.of("mask", small, rough), "A first look; the full mask is on its way."
        )
        let_it_show(progress)
    lazy = _lazy_mask(cube, recipe)
    kept = compute(lazy, progress=progress, what="Masking")
    regions = regions_of(cube, kept, recipe)
    count = counted(len(regions), "object")
    note = f"The mask keeps {kept.mean():.1%} of the pixels: {count}. {lazy.attrs.get('note', '')}"
    mask = Overlay.of("mask", lazy.copy(data=kept))
    yield Segmentation(
        mask, note.strip(), _objects(cube, regions), _measure(cube, regions), regions
    )


def _drawn(
    cube: xr.DataArray, regions: Regions, recipe: Recipe, progress: Progress
) -> Segmentation:
    regions = regions_within(regions, recipe_mask(cube, recipe), cube, progress)
    objects, note = _objects(cube, regions), f"This cube has {counted(len(regions), 'region')}."
    if empty := int((regions.areas == 0).sum()):
        note += f" Of those, {empty:,} lie outside it or hold nothing that is kept."
    shown = Overlay.of("mask", image_like(cube, objects.pixels > 0, "mask"))
    return Segmentation(shown, note, objects, _measure(cube, regions), regions)


def _objects(cube: xr.DataArray, regions: Regions) -> Overlay:
    numbers = regions.image(np.min_scalar_type(int(regions.numbers.max(initial=0))))
    return Overlay.of("objects", image_like(cube, numbers, "objects"))


def _measure(cube: xr.DataArray, regions: Regions) -> pd.DataFrame:
    table = pd.DataFrame(regions.columns(cube)).rename(
        columns={"area": "pixels", "area_mm2": "mm²"}
    )
    return table.assign(y=table["y"].round().astype("Int64"), x=table["x"].round().astype("Int64"))


def _histogram(opened: Opened, recipe: Recipe, progress: Progress) -> Histogram:
    cube, mask = strided(opened.cube, step_for(opened.shape, THUMBNAIL_PIXELS)), recipe.mask
    assert isinstance(mask, IndexMask | BrightnessMask)
    if isinstance(mask, IndexMask):
        bands, score = index_function(opened.axis, mask.index)
        values = compute(map_spectra(score, apply_steps(cube, recipe.smoothing), bands))
    else:
        values = compute(map_spectra(lambda r: r.mean(axis=1), cube, opened.axis.good_bands))
    known = values[np.isfinite(values)].astype(float)
    if not known.size:
        raise DataError("No pixel has a value.")
    counts, edges = np.histogram(known, 80, tuple(np.percentile(known, (0.2, 99.8))))
    if not isinstance(mask.threshold, str):
        return Histogram(counts, edges, mask.threshold)
    kept = values[compute(_lazy_mask(cube, recipe.replace(cleanup=None)))]
    edge = np.min if mask.keep == "above" else np.max
    return Histogram(counts, edges, float(edge(kept) if kept.size else np.median(known)))


def _compare(opened: Opened, progress: Progress) -> list[Candidate]:
    cube = strided(opened.cube, step_for(opened.shape, THUMBNAIL_PIXELS))
    picture, compared = (
        compute(as_bytes(composite(cube).data)),
        compare_masks(cube, progress=progress),
    )
    return [
        Candidate(name, compared.settings[name], _tinted(picture, mask.values))
        for name, mask in compared.masks.items()
    ]


def _tinted(picture: Array, mask: Flags) -> Array:
    tint = np.array([170, 52, 144], np.uint8)
    return np.where(mask[..., None], picture // 3 + tint, picture)


def _learn(
    opened: Opened, labels: Array | None, method: str, background: int | None, progress: Progress
) -> Mask:
    if labels is None or not (plant := (labels != 0) & (labels != background)).any():
        raise DataError("Paint a few strokes of the sample on this cube first, on the Train page.")
    if method == "lvq":
        return mask_from_examples(opened.cube, plant, labels == background)
    axis, mean = opened.axis, sample_inside(opened.cube, plant, 4096).mean(axis=0)
    if axis.wavelengths is not None:
        return SpectralAngleMask(tuple(mean), tuple(axis.wavelengths[axis.good]))
    reference = np.zeros(len(axis))
    reference[axis.good] = mean
    return SpectralAngleMask(tuple(reference))
