"""The shapes of a scene's materials, and where they lie in its frame."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from napari_hsi.core.typing import Flags, Floats
from napari_hsi.regions.cleanup import EIGHT_WAYS
from napari_hsi.regions.materials import Scene


class Shapes:
    """Questions about the outlines in a thumbnail. Answers have a value for each material."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.outlines = scene, scene.contacts.sum(axis=1).clip(1)

    def contact_with(self, others: Flags) -> Floats:
        """Return the share of each outline that lies against these materials."""
        return self.scene.contacts[:, :-1][:, others].sum(axis=1) / self.outlines

    def beyond(self, plate: int) -> Floats:
        """Return the share that lies outside a plate which fills the frame but for its corners."""
        scene = self.scene
        if self.corners[plate] > 0.3 or scene.areas[plate] < 0.3 * scene.areas.sum():
            return np.zeros(scene.count)
        region, within = scene.image == plate, np.zeros_like(scene.valid)
        for axis in (0, 1):
            before = region.cumsum(axis=axis)
            within |= (before > 0) & (before < region.sum(axis=axis, keepdims=True))
        outside = scene.image[~within & ~region & scene.valid]
        return np.bincount(outside, minlength=scene.count) / scene.areas.clip(1)

    def are_few(self, materials: Flags, has_shape: Callable[[Flags], bool]) -> Flags:
        """Mark those of the materials that are one or two pieces of a shape, and not large."""
        scene, found = self.scene, np.zeros(self.scene.count, bool)
        for material in np.flatnonzero(materials & (scene.areas < 0.35 * scene.areas.sum())):
            own = sorted((p for p in self._pieces if p[0] == material), key=lambda p: -p[1])[:2]
            shaped = [area for _, area, box in own if has_shape(scene.image[box] == material)]
            found[material] = sum(shaped) > 0.8 * scene.areas[material]
        return found

    @cached_property
    def is_cut_out(self) -> bool:
        """Whether the data are things with no data around them, and not a scan with a margin."""
        from scipy import ndimage

        valid = self.scene.valid
        if np.concatenate([valid[[0, -1]].ravel(), valid[:, [0, -1]].ravel()]).mean() > 0.5:
            return False
        numbers = ndimage.label(ndimage.binary_fill_holes(valid))[0]
        return not is_rectangle(numbers == np.bincount(numbers[valid]).argmax())

    @cached_property
    def corners(self) -> Floats:
        """The share of the frame's corners that each material has. Rounded things leave them."""
        image = self.scene.image
        corners = image[np.ix_([0, 1 % len(image), -1, -2 % len(image)], [0, -1])].ravel()
        return np.bincount(corners[corners >= 0], minlength=self.scene.count) / len(corners)

    @cached_property
    def are_thin(self) -> Flags:
        """Mark what is hardly more than a pixel wide."""
        return self.outlines > 1.5 * self.scene.areas

    @cached_property
    def _pieces(self) -> list[tuple[int, int, tuple[slice, slice]]]:
        """Return the material, the area and the box of each connected piece that is not tiny."""
        from scipy import ndimage

        pieces = []
        for material in range(self.scene.count):
            numbers = ndimage.label(self.scene.image == material, EIGHT_WAYS)[0]
            areas = np.bincount(numbers.ravel())[1:]
            boxes = ndimage.find_objects(numbers)
            pieces += [(material, int(areas[n]), boxes[n]) for n in np.flatnonzero(areas >= 4)]
        return pieces

    def _share(self, chosen: list[bool]) -> Floats:
        """Return the share of each material that lies in the chosen pieces."""
        materials = np.array([piece[0] for piece in self._pieces], int)
        areas = np.array([piece[1] for piece in self._pieces], float)
        totals = np.bincount(materials, areas, self.scene.count).clip(1)
        return np.bincount(materials, areas * chosen, self.scene.count) / totals

    def _sides_touched(self, box: tuple[slice, slice]) -> list[int]:
        shape = self.scene.image.shape
        return [
            (side.start == 0) + (side.stop == size) for side, size in zip(box, shape, strict=True)
        ]

    @cached_property
    def attached(self) -> Floats:
        """The share of each material whose pieces reach the frame."""
        return self._share([any(self._sides_touched(box)) for _, _, box in self._pieces])

    def attached_without(self, others: Flags) -> Floats:
        """The share that reaches the frame through anything but these materials."""
        from scipy import ndimage

        scene = self.scene
        region = ~others[scene.image] & scene.valid
        numbers = ndimage.label(region, EIGHT_WAYS)[0]
        edge = np.concatenate([numbers[[0, -1]].ravel(), numbers[:, [0, -1]].ravel()])
        reached = scene.image[np.isin(numbers, edge) & region]
        return np.bincount(reached, minlength=scene.count) / scene.areas.clip(1)

    @cached_property
    def are_rails(self) -> Flags:
        """Mark narrow strips that run from one side of the frame to the other."""
        shape = self.scene.image.shape
        strips = [
            2 in self._sides_touched(box) and area < 0.15 * shape[0] * shape[1]
            for _, area, box in self._pieces
        ]
        return self._share(strips) > 0.6


def is_rectangle(region: Flags) -> bool:
    """Say whether a region fills its box at some tilt, as a disc does not."""
    ys, xs = np.nonzero(region)
    turns = np.radians(np.arange(0, 90, 3))[:, None]
    along, across = ys * np.cos(turns) + xs * np.sin(turns), xs * np.cos(turns) - ys * np.sin(turns)
    margins = np.abs(np.cos(2 * turns[:, 0])) * 0.5 + 0.5
    boxes = (np.ptp(along, axis=1) + margins) * (np.ptp(across, axis=1) + margins)
    return bool(len(ys) >= 16 and len(ys) > 0.9 * boxes.min())


def is_disc(region: Flags) -> bool:
    """Say whether a region is the ellipse in its box, as a disc is in pixels of any shape."""
    ys, xs = ((np.arange(size) + 0.5) / size * 2 - 1 for size in region.shape)
    ellipse = np.hypot(ys[:, None], xs) <= 1
    return bool(region.sum() >= 16 and (region & ellipse).sum() > 0.85 * (region | ellipse).sum())
