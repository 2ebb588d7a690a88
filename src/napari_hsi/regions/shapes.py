"""The shapes of a scene's materials, and where they lie in its frame."""

from collections.abc import Callable
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from napari_hsi.core.typing import Flags, Floats
from napari_hsi.regions.cleanup import EIGHT_WAYS
from napari_hsi.regions.materials import Scene

MARGIN = 0.2
"""The share of the frame's width, on each side, in which posts and rails stand."""


class _Piece(NamedTuple):
    material: int
    area: int
    box: tuple[slice, slice]
    is_attached: bool
    """Whether it reaches the frame."""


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
        outside = scene.image[~spanned(scene.image == plate) & scene.valid]
        return np.bincount(outside, minlength=scene.count) / scene.areas.clip(1)

    def backs(self, material: int) -> Flags:
        """Mark what stands before a material that is most of the scene, as a plant before a wall.

        Such a backdrop need not enclose anything: the plant may reach the frame and cut it up.
        """
        scene = self.scene
        if scene.areas[material] < 0.5 * scene.areas.sum():
            return np.zeros(scene.count, bool)
        before = scene.image[spanned(scene.image == material) & scene.valid]
        found = np.bincount(before, minlength=scene.count) > 0.5 * scene.areas
        return found & (self.contact_with(np.arange(scene.count) == material) > 0.3)

    def are_few(self, materials: Flags, has_shape: Callable[[Flags], bool]) -> Flags:
        """Mark those of the materials that are one or two pieces of a shape, and not large."""
        scene, found = self.scene, np.zeros(self.scene.count, bool)
        for material in np.flatnonzero(materials & (scene.areas < 0.35 * scene.areas.sum())):
            own = sorted((p for p in self._pieces if p.material == material), key=lambda p: -p.area)
            shaped = [p.area for p in own[:2] if has_shape(scene.image[p.box] == material)]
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
    def _field(self) -> Flags:
        """The data with its gaps. A fused or rectified scan has none along its edges."""
        valid = self.scene.valid
        return valid if valid.all() else spanned(valid)

    @cached_property
    def _box(self) -> tuple[slice, slice]:
        ys, xs = np.nonzero(self.frame)
        return slice(ys.min(), ys.max() + 1), slice(xs.min(), xs.max() + 1)

    @cached_property
    def frame(self) -> Flags:
        """The outermost pixels of the data."""
        field, frame = self._field, self._field.copy()
        frame[1:-1, 1:-1] &= ~(
            field[2:, 1:-1] & field[:-2, 1:-1] & field[1:-1, 2:] & field[1:-1, :-2]
        )
        return frame

    @cached_property
    def corners(self) -> Floats:
        """The share of the frame's corners that each material has. Rounded things leave them."""
        scene, found = self.scene, np.zeros(self.scene.count)
        ys, xs = np.nonzero(self.frame & scene.valid)
        for down, across in product((1, -1), (1.001, -1.001)):
            outermost = np.argsort(down * ys + across * xs)[:2]
            y, x = ys[outermost], xs[outermost]
            around = self._field[max(y[0] - 3, 0) : y[0] + 4]
            # Where a lens cuts a corner off, what lies at the cut is only its shadow.
            if around[:, max(x[0] - 3, 0) : x[0] + 4].sum() < 20:
                found += np.bincount(scene.image[y, x], minlength=scene.count) / 8
        return found

    @cached_property
    def at_margins(self) -> Floats:
        """The share of each material that lies near the frame."""
        scene, image = self.scene, self.scene.image[self._box]
        middle = image[tuple(slice(int(MARGIN * n), n - int(MARGIN * n)) for n in image.shape)]
        return 1 - np.bincount(middle[middle >= 0], minlength=scene.count) / scene.areas.clip(1)

    @cached_property
    def are_thin(self) -> Flags:
        """Mark what is hardly more than a pixel wide."""
        return self.outlines > 1.5 * self.scene.areas

    @cached_property
    def _pieces(self) -> list[_Piece]:
        """Return the connected pieces that are not tiny."""
        from scipy import ndimage

        pieces = []
        for material in range(self.scene.count):
            numbers = ndimage.label(self.scene.image == material, EIGHT_WAYS)[0]
            areas = np.bincount(numbers.ravel())[1:]
            boxes, at_frame = ndimage.find_objects(numbers), set(numbers[self.frame].tolist())
            pieces += [
                _Piece(material, int(areas[n]), boxes[n], n + 1 in at_frame)
                for n in np.flatnonzero(areas >= 4).tolist()
            ]
        return pieces

    def _share(self, chosen: list[bool]) -> Floats:
        """Return the share of each material that lies in the chosen pieces."""
        materials = np.array([piece.material for piece in self._pieces], int)
        areas = np.array([piece.area for piece in self._pieces], float)
        totals = np.bincount(materials, areas, self.scene.count).clip(1)
        return np.bincount(materials, areas * chosen, self.scene.count) / totals

    @cached_property
    def attached(self) -> Floats:
        """The share of each material whose pieces reach the frame."""
        return self._share([piece.is_attached for piece in self._pieces])

    def attached_without(self, others: Flags) -> Floats:
        """The share that reaches the frame through anything but these materials."""
        from scipy import ndimage

        scene = self.scene
        region = ~others[scene.image] & scene.valid
        numbers = ndimage.label(region, EIGHT_WAYS)[0]
        reached = scene.image[np.isin(numbers, numbers[self.frame]) & region]
        return np.bincount(reached, minlength=scene.count) / scene.areas.clip(1)

    @cached_property
    def are_rails(self) -> Flags:
        """Mark narrow strips that run across the frame, or along a side of it as posts do."""
        scene, image = self.scene, self.scene.image[self._box]
        narrow = 0.15 * scene.areas.sum()
        across = [
            piece.is_attached
            and piece.area < narrow
            and any(
                s.stop - s.start > 0.95 * n for s, n in zip(piece.box, image.shape, strict=True)
            )
            for piece in self._pieces
        ]
        # Leaves may cut a post into pieces, and a bar may keep it from the frame.
        along = np.zeros(scene.count)
        for lines in (image, image[::-1], image.T, image.T[::-1]):
            margin = lines[: int(MARGIN * len(lines))] == np.arange(scene.count)[:, None, None]
            along += margin.sum(axis=(1, 2)) * (margin.any(axis=1).mean(axis=1) > 0.8)
        return (self._share(across) > 0.6) | ((along > 0.8 * scene.areas) & (scene.areas < narrow))


def spanned(region: Flags) -> Flags:
    """Return a region with whatever lies between two parts of it, in a line or in a column."""
    found = region.copy()
    for axis in (0, 1):
        before = region.cumsum(axis=axis)
        found |= (before > 0) & (before < region.sum(axis=axis, keepdims=True))
    return found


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
