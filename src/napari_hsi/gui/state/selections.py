"""Ways to select pixels: a lasso on the score plot, likeness to one pixel, and a drawn region."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.blocks import compute
from napari_hsi.core.progress import Progress
from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Array, Flags, Floats
from napari_hsi.gui.state.overlays import EVERYTHING, Region, enlarged, step_for, strided
from napari_hsi.gui.state.project_state import Opened
from napari_hsi.gui.state.tasks import let_it_show
from napari_hsi.project.points import Points
from napari_hsi.regions.lasso import Lasso
from napari_hsi.regions.similarity import Measure, Pixel, distance_from, patch_at, spectrum_at

FIRST_LOOK_PIXELS = 40_000
"""Fewer than for a picture, since every band is read."""
_STRIP = 128


@dataclass(eq=False)
class PixelValues:
    """Numbers for each pixel of a cube, which are read once for any number of selections."""

    cube: xr.DataArray
    mask: Flags | None
    measure: Callable[[xr.DataArray, Flags | None], xr.DataArray]
    region: Region = EVERYTHING
    """The part that a first look covers."""
    _read: dict[bool, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._size = np.broadcast_to(0, self.cube.shape[1:])[self.region].shape
        self.step = step_for(self._size, FIRST_LOOK_PIXELS)
        self.is_large = step_for(self.cube.shape[1:], 12 * FIRST_LOOK_PIXELS) > 1

    def read(self, progress: Progress, *, whole: bool) -> Floats:
        """Return the values of all pixels, or of every ``step``-th in the region."""
        if whole not in self._read:
            cube, mask, step = self.cube, self.mask, self.step
            if not whole:
                cube = strided(cube, step, self.region)
                mask = None if mask is None else mask[self.region][::step, ::step]
            lazy = self.measure(cube, mask)
            self._read[whole] = compute(lazy, progress=progress, what="Selecting")
        return self._read[whole]

    def selected(
        self, test: Callable[[Floats, bool], Flags], progress: Progress
    ) -> Iterator[tuple[Flags, bool]]:
        """Yield what passes a test, and whether it is exact. A large cube has a first look."""
        if self.is_large:
            pixels = np.zeros(self.cube.shape[1:], bool)
            rough = test(self.read(progress, whole=False), False)
            pixels[self.region] = enlarged(rough, self.step, self._size)
            yield pixels, False
            let_it_show(progress)
        yield test(self.read(progress, whole=True), True), True


def score_values(
    points: Points, axes: tuple[int, int], cube: xr.DataArray, mask: Flags | None
) -> PixelValues:
    """Return the scores of a cube's pixels on two components."""
    return PixelValues(
        cube, mask, lambda part, kept: points.fitted.project(part, kept).sel(component=list(axes))
    )


def distance_values(
    cube: xr.DataArray, mask: Flags | None, pixel: Pixel, measure: Measure, region: Region
) -> PixelValues:
    """Return the distances of a cube's pixels from one of them."""

    def distance(part: xr.DataArray, kept: Flags | None) -> xr.DataArray:
        return distance_from(part, *spectrum_at(cube, pixel), measure, kept)

    return PixelValues(cube, mask, distance, region)


@dataclass(frozen=True, eq=False)
class Lassoed:
    """Outlines on the plot of two components. They select in any cube."""

    points: Points
    axes: tuple[int, int]
    outlines: tuple[Any, ...]

    @cached_property
    def lasso(self) -> Lasso:
        """The outlines, filled."""
        return Lasso(self.outlines)

    @cached_property
    def chosen(self) -> Flags:
        """Marks the points inside."""
        return self.lasso.holds(*map(self.points.scores, self.axes))

    def test(self, scores: Floats, is_whole: bool = True) -> Flags:
        """Mark the pixels of a (2, y, x) image of scores that are inside."""
        # Strips stay in the processor's cache.
        strips = (scores[:, top : top + _STRIP] for top in range(0, scores.shape[1], _STRIP))
        return np.concatenate([self.lasso.holds(*strip) for strip in strips])


@dataclass(frozen=True, eq=False)
class Likeness:
    """The pixels of one cube that are like a chosen one."""

    opened: Opened
    pixel: Pixel
    measure: Measure
    distances: PixelValues
    limit: float | None
    """None until the surroundings have been read."""
    touching: bool

    def test(self, distances: Array, is_whole: bool, limit: float) -> Flags:
        """Mark the pixels that are near enough, in the whole image or in a first look."""
        found, seed = distances <= limit, self.pixel
        if not self.touching:
            return found
        if not is_whole:
            corner = [part.start or 0 for part in self.distances.region]
            cell = np.subtract(seed, corner) // self.distances.step
            seed = tuple(np.clip(cell, 0, np.subtract(found.shape, 1)))
        found[seed] = True
        return patch_at(found, seed)


@dataclass(frozen=True, eq=False)
class Drawn:
    """A region that was drawn on one cube."""

    opened: Opened
    runs: Runs


Selection = Lassoed | Likeness | Drawn
