"""Which materials of a scene are the sample.

The ground is the material that surrounds the others, unless that is plainly leaf or food. Of the
rest, plain things (grey, white, black or blue) are equipment where they carry something, run off
the image or are a white panel. Whatever is like a labelled spectrum is sample.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_hsi.core.typing import Flags, Floats
from napari_hsi.regions.materials import NearestMaterial, Scene
from napari_hsi.regions.populations import LeafTest, MaskRule, is_blue, one_population

GREY_ANGLE = 0.09
"""A spectrum within this spectral angle of grey, in radians, counts as colourless."""
EXAMPLE_DISTANCE = 0.1
"""The distance in the scene's colour space within which a spectrum is like a labelled one."""
MIN_CONTACT = 0.2
"""The share of its outline with which something must touch the sample to be part of it."""
DISAGREEMENT = 0.1
FEWEST_PIXELS = 3


@dataclass(frozen=True, eq=False)
class Foreground:
    """What each material of a scene is."""

    scene: Scene
    sample: Flags
    equipment: Flags
    """What is surely background: the ground, a plate on it, and plain things that lie apart."""
    natural: Flags
    """What has the colour of a plant, of food or of soil, wherever it lies."""
    examples: Floats

    @property
    def is_split(self) -> bool:
        """Whether the scene has both sample and background."""
        return bool((self.sample.any() or len(self.examples)) and not self.sample.all())

    @property
    def kept(self) -> Flags:
        """The sample in the thumbnail."""
        return self.sample[self.scene.image] & self.scene.valid

    def rule(self) -> MaskRule:
        """Return the mask's rule for any pixel of the scene."""
        scene, ours = self.scene, self.sample[self.scene.material_of]
        if self.is_split:
            sample = np.vstack([scene.centres[ours], self.examples])
            return MaskRule(scene.bands, NearestMaterial(scene.space, sample, scene.centres[~ours]))
        if self.sample.all():
            return MaskRule(scene.bands, lambda rows: np.isfinite(rows.sum(axis=1)))
        return one_population(scene.full_axis, scene.spectra)

    def agrees_with(self, rule: MaskRule) -> bool:
        """Say whether another rule keeps the same things, give or take their edges."""
        from scipy import ndimage

        kept, theirs = self.kept, np.zeros_like(self.kept)
        theirs[self.scene.valid] = rule(self.scene.spectra)
        inner = ndimage.binary_erosion(kept, np.ones((3, 3)), border_value=1)
        wrong = (inner & ~theirs) | (theirs & ~ndimage.binary_dilation(kept, np.ones((3, 3))))
        return bool(wrong.sum() <= DISAGREEMENT * kept.sum() <= (kept & theirs).sum() / 5)


def find_sample(scene: Scene, examples: Floats | None = None) -> Foreground:
    """Decide what the sample is. ``examples`` are spectra that are known to belong to it."""
    examples = scene.centres[:0] if examples is None else examples.astype(np.float32)
    layout = _Layout(scene)
    known, first = layout.like(examples), layout.ground()
    leaves, ground = layout.leaves(first), np.arange(scene.count) == first
    if leaves[first] or known[first]:
        # The sample fills the frame. What shows through it is background if it is plain.
        sample = known | (leaves | ~layout.is_plain) & leaves[first]
        return Foreground(scene, sample, ~sample, layout.is_natural, examples)
    plain = layout.plain(first) & ~leaves
    ground |= layout.shades_of(first) & ~known & ~leaves
    rest = ~ground & (scene.areas >= FEWEST_PIXELS)
    ground |= layout.carriers(rest & ~known, rest, plain, leaves)
    rest &= ~ground
    sample = leaves | known
    sample |= layout.coloured_samples(rest & ~plain & ~sample, leaves, ground)
    sample |= layout.plain_samples(rest & plain & ~sample, sample, ground)
    apart = plain & (layout.contact_with(sample) < MIN_CONTACT)
    return Foreground(scene, sample, (ground | apart) & ~sample, layout.is_natural, examples)


class _Layout:
    """Questions about the materials of a scene. Answers have a value for each material."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.means = scene, scene.means
        self.outlines = scene.contacts.sum(axis=1).clip(1)
        self.leaf_test = LeafTest.fit(scene.axis, scene.space.reflected(scene.spectra))

    def like(self, examples: Floats) -> Flags:
        """Mark the materials that an example belongs to."""
        scene, found = self.scene, np.zeros(self.scene.count, bool)
        if len(examples):
            ours, theirs = (
                scene.space.colours(scene.space.linear(s)) for s in (scene.centres, examples)
            )
            distances = np.linalg.norm(ours[:, None] - theirs, axis=2)
            near = distances.min(axis=0) < EXAMPLE_DISTANCE
            found[scene.material_of[distances.argmin(axis=0)[near]]] = True
        return found

    def ground(self) -> int:
        """Return the material that the others lie on."""
        scene = self.scene
        frame = scene.contacts[:, -1] / scene.contacts[:, -1].sum()
        share = scene.areas / scene.areas.sum()
        leaves = self.leaves(None)
        # Food or leaves may fill most of the frame, and leave the ground only its corners.
        weight = np.where(self.is_plain, 3.0, 1.0)
        weight[leaves] = 0.02
        weight[self._are_panels] = 0.3
        scores = (frame + self._corners + share / 4) * weight * (frame > 0.02)
        return int(scores.argmax())

    def leaves(self, ground: int | None) -> Flags:
        """Mark living leaf, as it is or as it looks against the ground, which shows the lamp."""
        scene = self.scene
        if (test := self.leaf_test) is None:
            return np.zeros(scene.count, bool)
        found, green = test.like_leaves(self.means) & ~self._is_blue, test.are_green(self.means)
        if ground is None:
            return found & green
        if found[ground] and not green[ground]:
            # Black cloth can have a red edge too. It is cloth if things lie on it.
            alike = _angles(self._linear, self._linear[ground]) < GREY_ANGLE
            return found if alike[scene.areas >= FEWEST_PIXELS].all() else found & ~alike
        light = self.means[ground]
        if not found[ground] and not self._is_blue[ground] and light.min() > 0.05 * light.max():
            relative = self.means / light * light.mean()
            found |= test.like_leaves(relative) & test.are_green(relative)
        return found

    def plain(self, ground: int) -> Flags:
        """Mark what is blue, or a mixture of grey and the ground's colour."""
        linear, tint = self._linear, self._linear[ground]
        if not self.scene.is_calibrated:
            # In counts, a dark ground is the sensor's dark level and a little of the lamp.
            tint = (self.means[ground] - 0.9 * self.means.min()) @ self.scene.space.binning
        parts = np.array([tint / np.linalg.norm(tint), self._white / np.linalg.norm(self._white)])
        shares = np.linspace(0, 1, 21)[:, None]
        mixtures = shares * parts[0] + (1 - shares) * parts[1]
        angles = np.min([_angles(linear, mixture) for mixture in mixtures], axis=0)
        black = np.linalg.norm(self.scene.space.floor)
        sizes = np.linalg.norm(linear, axis=1)
        return (
            (angles * sizes < GREY_ANGLE * np.maximum(sizes, 2 * black))
            | self._is_blue
            | self._is_flat
        )

    def contact_with(self, others: Flags) -> Floats:
        """Return the share of each outline that lies against these materials."""
        return self.scene.contacts[:, :-1][:, others].sum(axis=1) / self.outlines

    def shades_of(self, ground: int) -> Flags:
        """Mark what has the ground's colour, nearly its brightness, and reaches the frame too."""
        linear = self._linear
        ratios = np.linalg.norm(linear, axis=1) / np.linalg.norm(linear[ground])
        alike = _angles(linear, linear[ground]) < GREY_ANGLE
        return alike & (ratios > 0.6) & (ratios < 1.25) & (self._attached > 0.5)

    def carriers(self, doubtful: Flags, others: Flags, plain: Flags, leaves: Flags) -> Flags:
        """Mark plates and trays, which surround other things, and the soil around plants."""
        from scipy import ndimage

        scene, found = self.scene, np.zeros(self.scene.count, bool)
        for material in np.flatnonzero(
            doubtful & ~leaves & (scene.areas > 0.02 * scene.areas.sum())
        ):
            region = scene.image == material
            inside = scene.image[ndimage.binary_fill_holes(region) & ~region & scene.valid]
            held = np.bincount(inside, minlength=scene.count) * others
            held = held * (held > 0.5 * scene.areas)
            if plain[material]:
                pieces = ndimage.label(region)[0]
                few = np.sort(np.bincount(pieces[region]))[-4:].sum() > 0.8 * scene.areas[material]
                found[material] = few and held.sum() > 0.02 * scene.areas[material]
            else:
                found[material] = held[leaves].sum() > 0.5 * scene.areas[leaves].sum()
        return found

    def coloured_samples(self, coloured: Flags, plants: Flags, ground: Flags) -> Flags:
        """Mark what has a colour, except rails along the frame and what only stands near plants."""
        sample = coloured & ~self._are_rails
        if not plants.any():
            return sample if sample.any() else coloured
        return sample & (
            (self.contact_with(plants) > MIN_CONTACT)
            | (self._attached_without(plants | ground) < 0.5)
        )

    def plain_samples(self, plain: Flags, sample: Flags, ground: Flags) -> Flags:
        """Mark what lies within the sample, such as fat and glare, or loose on the ground."""
        if not sample.any():
            loose = plain & ~self._are_rails & ~self._are_panels
            bright = (self.means.mean(axis=1) > 0.7) & self.scene.is_calibrated
            square = plain & self._are_panels & ~bright & (self._attached < 0.5)
            return loose if loose.any() else square
        contact, brightness = self.contact_with(sample), self._linear.mean(axis=1)
        # A shadow lies against the sample too, but is darker than the ground.
        beside = (contact > MIN_CONTACT) & (brightness > brightness[ground].max())
        on_ground = (self.contact_with(ground) > 0.7) | beside
        loose = on_ground & (self._attached < 0.5) & ~self._are_thin
        return plain & ((contact > 0.6) | loose) & ~self._are_panels

    @cached_property
    def is_plain(self) -> Flags:
        """Mark what is known to be blue, grey, white or black."""
        return self._is_blue | (self._is_flat & self.scene.is_calibrated)

    @cached_property
    def is_natural(self) -> Flags:
        """Mark what is known to have another colour."""
        return ~self.is_plain & self.scene.is_calibrated

    @cached_property
    def _corners(self) -> Floats:
        """Each material's share of the image's corners, where round samples leave background."""
        image = self.scene.image
        corners = image[np.ix_([0, 1 % len(image), -1, -2 % len(image)], [0, -1])].ravel()
        return np.bincount(corners[corners >= 0], minlength=self.scene.count) / len(corners)

    @cached_property
    def _linear(self) -> Floats:
        return self.means @ self.scene.space.binning

    @cached_property
    def _white(self) -> Floats:
        """Return the spectrum of neutral grey: a white panel's, if there is one."""
        panels = self._linear[self._are_panels]
        return panels[0] if len(panels) else self.scene.space.binning.sum(axis=0)

    @cached_property
    def _is_flat(self) -> Flags:
        even = self._linear / self._white
        return _angles(even, np.ones(even.shape[1])) < 2 * GREY_ANGLE

    @cached_property
    def _is_blue(self) -> Flags:
        if self.scene.is_calibrated:
            return is_blue(self.scene.axis, self.means)
        # Lamps and sensors are weak in the blue, and counts start at a dark level.
        return is_blue(self.scene.axis, self.means - 0.9 * self.means.min(), handicap=1.3)

    @cached_property
    def _are_thin(self) -> Flags:
        return self.outlines > 1.5 * self.scene.areas

    @cached_property
    def _pieces(self) -> list[tuple[int, int, tuple[slice, slice]]]:
        """Return the material, the area and the box of each connected piece that is not tiny."""
        from scipy import ndimage

        pieces = []
        for material in range(self.scene.count):
            numbers = ndimage.label(self.scene.image == material, np.ones((3, 3)))[0]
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
    def _attached(self) -> Floats:
        """The share of each material whose pieces reach the frame."""
        return self._share([any(self._sides_touched(box)) for _, _, box in self._pieces])

    def _attached_without(self, others: Flags) -> Floats:
        """The share that reaches the frame through anything but these materials."""
        from scipy import ndimage

        scene = self.scene
        region = ~others[scene.image] & scene.valid
        numbers = ndimage.label(region, np.ones((3, 3)))[0]
        edge = np.concatenate([numbers[[0, -1]].ravel(), numbers[:, [0, -1]].ravel()])
        reached = scene.image[np.isin(numbers, edge) & region]
        return np.bincount(reached, minlength=scene.count) / scene.areas.clip(1)

    @cached_property
    def _are_rails(self) -> Flags:
        """Mark narrow strips that run from one side of the frame to the other."""
        shape = self.scene.image.shape
        strips = [
            2 in self._sides_touched(box) and area < 0.15 * shape[0] * shape[1]
            for _, area, box in self._pieces
        ]
        return self._share(strips) > 0.6

    @cached_property
    def _are_panels(self) -> Flags:
        """Mark the material that is brightest in every band, if it is one or two rectangles."""
        tops = self._linear[self.scene.areas >= 4].max(axis=0, initial=0)
        brightest = (self._linear >= 0.9 * tops).all(axis=1)
        if self.scene.is_calibrated:
            brightest &= self.means.min(axis=1) > 0.6 * self.means.max(axis=1)
        found = np.zeros(self.scene.count, bool)
        for material in np.flatnonzero(
            brightest & (self.scene.areas < 0.35 * self.scene.areas.sum())
        ):
            own = sorted((p for p in self._pieces if p[0] == material), key=lambda p: -p[1])[:2]
            square = [
                area for _, area, box in own if _is_rectangle(self.scene.image[box] == material)
            ]
            found[material] = sum(square) > 0.8 * self.scene.areas[material]
        return found


def _is_rectangle(region: Flags) -> bool:
    """Say whether a region fills its box at some tilt, as a disc does not."""
    ys, xs = np.nonzero(region)
    turns = np.radians(np.arange(0, 90, 3))[:, None]
    along, across = ys * np.cos(turns) + xs * np.sin(turns), xs * np.cos(turns) - ys * np.sin(turns)
    margins = np.abs(np.cos(2 * turns[:, 0])) * 0.5 + 0.5
    boxes = (np.ptp(along, axis=1) + margins) * (np.ptp(across, axis=1) + margins)
    return bool(len(ys) >= 16 and len(ys) > 0.9 * boxes.min())


def _angles(rows: Floats, reference: Floats) -> Floats:
    cosines = rows @ reference / (np.linalg.norm(rows, axis=1) * np.linalg.norm(reference) + 1e-30)
    return np.arccos(cosines.clip(-1, 1))
