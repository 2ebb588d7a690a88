"""What can be told of each material of a scene, from its colour and from where it lies."""

from functools import cached_property

import numpy as np

from napari_hsi.core.typing import Flags, Floats
from napari_hsi.regions.materials import Scene
from napari_hsi.regions.populations import LeafTest, are_apart, is_blue, redness
from napari_hsi.regions.shapes import Shapes, is_disc, is_rectangle

GREY_ANGLE = 0.09
"""A spectrum within this spectral angle of grey, in radians, counts as colourless."""
EXAMPLE_DISTANCE = 0.1
"""The distance in the scene's colour space within which a spectrum is like a labelled one."""
MIN_CONTACT = 0.2
"""The share of its outline with which something must touch the sample to be part of it."""
FEWEST_PIXELS = 3


class Layout:
    """Questions about the materials of a scene. Answers have a value for each material."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.means = scene, scene.means
        self.shapes = Shapes(scene)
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

    def nearer_to(self, ground: int, examples: Floats) -> Flags:
        """Mark what has more the ground's colour than that of any example, as a scratch has."""
        theirs = angles_to(self.means, self.scene.space.reflected(examples)).min(axis=1)
        return angles_to(self.means, self.means[ground]) < theirs - GREY_ANGLE

    def has_no_ground(self, ground: int, leaves: Flags) -> bool:
        """Say whether the likeliest ground is sample too, as when another program has masked it."""
        scene, others = self.scene, np.arange(self.scene.count) != ground
        if not self.shapes.is_cut_out:
            return not leaves.any() and self._is_marbled_meat(ground)
        holds = scene.contacts[ground, :-1].sum() > scene.contacts[others, -1].sum()
        if not holds or scene.areas[ground] < 0.25 * scene.areas.sum():
            return True
        levels = self.means.mean(axis=1)
        dark = levels[ground] < 0.4 * np.average(levels[others], weights=scene.areas[others])
        return not (self.is_plain[ground] or dark or (leaves.any() and not leaves[ground]))

    def _is_marbled_meat(self, ground: int) -> bool:
        """Meat shades into its fat, whereas things on a red belt stand apart from it."""
        scene = self.scene
        reds, levels = redness(scene.axis, self.means), self.means.mean(axis=1)
        fat = (reds < 0.85 * reds[ground]) & (levels > levels[ground])
        if not (reds[ground] > 1.7 and fat.any()):
            return False
        materials, linear = scene.image[scene.valid], scene.space.linear(scene.spectra)
        apart = np.zeros(scene.count, bool)
        others = np.arange(scene.count) != ground
        for other in np.flatnonzero(others):
            pair = (materials == ground) | (materials == other)
            along = linear[pair] @ (self.linear[other] - self.linear[ground])
            apart[other] = are_apart(along, materials[pair] == other)
        shaded = scene.areas[others & ~apart].sum() if (fat & ~apart).any() else 0
        return bool(shaded > max(0.02 * scene.areas.sum(), scene.areas[apart].sum()))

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
        scores = (frame + self.shapes.corners + share / 4) * weight * (frame > 0.02)
        return int(scores.argmax())

    def leaves(self, ground: int | None) -> Flags:
        """Mark living leaf, as it is or as it looks against the ground, which shows the lamp."""
        scene = self.scene
        if (test := self.leaf_test) is None:
            return np.zeros(scene.count, bool)
        found, green = self._leaf_signs
        if ground is None:
            return found & green
        if found[ground] and not green[ground]:
            # Black cloth can have a red edge too. It is cloth if things lie on it.
            alike = angles_to(self.linear, self.linear[ground]) < GREY_ANGLE
            return found if alike[scene.areas >= FEWEST_PIXELS].all() else found & ~alike
        light = self.means[ground]
        if not found[ground] and not self._is_blue[ground] and light.min() > 0.05 * light.max():
            relative = self.means / light * light.mean()
            found = found | (test.like_leaves(relative) & test.are_green(relative))
        # Near black, a little stray light makes a red edge. Shaded leaves lie beside lit ones.
        rise = test.rise(self.means[:, test.indices])
        lit = found & (rise > 0.25 * rise[found].max(initial=0))
        return lit | (found & (self.shapes.contact_with(lit) > MIN_CONTACT / 2))

    def plain(self, ground: int) -> Flags:
        """Mark what is blue, or a mixture of grey and the ground's colour."""
        linear, tint = self.linear, self.linear[ground]
        if not self.scene.is_calibrated:
            # In counts, a dark ground is the sensor's dark level and a little of the lamp.
            tint = (self.means[ground] - 0.9 * self.means.min()) @ self.scene.space.binning
        parts = np.array([tint / np.linalg.norm(tint), self._white / np.linalg.norm(self._white)])
        shares = np.linspace(0, 1, 21)[:, None]
        mixtures = shares * parts[0] + (1 - shares) * parts[1]
        angles = angles_to(linear, mixtures).min(axis=1)
        black = np.linalg.norm(self.scene.space.floor)
        sizes = np.linalg.norm(linear, axis=1)
        return (
            (angles * sizes < GREY_ANGLE * np.maximum(sizes, 2 * black))
            | self._is_blue
            | self._is_flat
        )

    def shades_of(self, ground: int) -> Flags:
        """Mark what has the ground's colour, nearly its brightness, and is blue or at the frame."""
        linear = self.linear
        ratios = np.linalg.norm(linear, axis=1) / np.linalg.norm(linear[ground])
        alike = angles_to(linear, linear[ground]) < GREY_ANGLE
        alike = (alike & (self.shapes.attached > 0.5)) | (self._is_blue & self._is_blue[ground])
        return alike & (ratios > 0.6) & (ratios < 1.25)

    def shadows_on(self, ground: int) -> Flags:
        """Mark what is the ground but darker, and touches it. Thin leaves nearly enclose theirs."""
        linear, is_ground = self.linear, np.arange(self.scene.count) == ground
        darker = linear.mean(axis=1) < linear[ground].mean()
        alike = angles_to(linear, linear[ground]) < GREY_ANGLE
        return darker & alike & (self.shapes.contact_with(is_ground) > MIN_CONTACT / 2)

    def black_beside(self, leaves: Flags) -> Flags:
        """Mark what lies apart from the leaves and is far darker than any tissue, as a stand is."""
        levels = self.means.mean(axis=1)
        apart = self.shapes.contact_with(leaves) < MIN_CONTACT
        return apart & (levels < 0.15 * levels[leaves].max(initial=0)) & leaves.any()

    def carriers(self, doubtful: Flags, others: Flags, plain: Flags, leaves: Flags) -> Flags:
        """Mark plates, trays and walls, which surround other things, and soil around plants."""
        from scipy import ndimage

        scene, found = self.scene, np.zeros(self.scene.count, bool)
        for material in np.flatnonzero(
            doubtful & ~leaves & (scene.areas > 0.02 * scene.areas.sum())
        ):
            backed = self.shapes.backs(int(material)) & others
            backed &= leaves | (plain[material] & ~plain)
            if scene.areas[backed].sum() > 0.02 * scene.areas[material]:
                found[material] = True
                continue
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
        sample = coloured & ~self.shapes.are_rails
        if not plants.any():
            return sample if sample.any() else coloured
        return sample & (
            (self.shapes.contact_with(plants) > MIN_CONTACT)
            | (self.shapes.attached_without(plants | ground) < 0.5)
        )

    def plain_samples(self, plain: Flags, sample: Flags, ground: Flags) -> Flags:
        """Mark what lies within the sample, such as fat and glare, or loose on the ground."""
        if not sample.any():
            loose = plain & ~self.shapes.are_rails & ~self._are_references
            # Alone on the ground, a rectangle with a tint is a cheese.
            bright = (self.means.mean(axis=1) > 0.7) & self._are_even & self.scene.is_calibrated
            square = plain & self._are_references & ~bright & (self.shapes.attached < 0.5)
            return loose if loose.any() else square
        contact, brightness = self.shapes.contact_with(sample), self.linear.mean(axis=1)
        # A shadow lies against the sample too, but is darker than the ground.
        beside = (contact > MIN_CONTACT) & (brightness > brightness[ground].max())
        on_ground = (self.shapes.contact_with(ground) > 0.7) | beside
        loose = on_ground & (self.shapes.attached < 0.5) & ~self.shapes.are_thin
        loose &= ~self.shapes.are_rails
        return plain & (((contact > 0.6) & ~self._are_panels) | (loose & ~self._are_references))

    @cached_property
    def is_plain(self) -> Flags:
        """Mark what is known to be blue, grey, white or black."""
        return self._is_blue | (self._is_flat & self.scene.is_calibrated)

    @cached_property
    def is_natural(self) -> Flags:
        """Mark what is known to have another colour."""
        return ~self.is_plain & self.scene.is_calibrated

    @cached_property
    def linear(self) -> Floats:
        """The mean of each material in the scene's broad bands."""
        return self.means @ self.scene.space.binning

    @cached_property
    def _leaf_signs(self) -> tuple[Flags, Flags]:
        """Mark what has a leaf's spectrum, and what is green."""
        test = self.leaf_test
        assert test is not None
        return test.like_leaves(self.means) & ~self._is_blue, test.are_green(self.means)

    @cached_property
    def _white(self) -> Floats:
        """Return the spectrum of neutral grey: a white panel's, if there is one."""
        panels = self.linear[self._are_panels]
        return panels[0] if len(panels) else self.scene.space.binning.sum(axis=0)

    @cached_property
    def _is_flat(self) -> Flags:
        even = self.linear / self._white
        return angles_to(even, np.ones(even.shape[1])) < 2 * GREY_ANGLE

    @cached_property
    def _is_blue(self) -> Flags:
        if self.scene.is_calibrated:
            return is_blue(self.scene.axis, self.means)
        # Lamps and sensors are weak in the blue, and counts start at a dark level.
        return is_blue(self.scene.axis, self.means - 0.9 * self.means.min(), handicap=1.3)

    @cached_property
    def _are_even(self) -> Flags:
        """Mark what is as flat as a reference panel. White paint and paper drop in the violet."""
        binning, nm = self.scene.space.binning, self.scene.axis.wavelengths
        even = self.linear / binning.sum(axis=0)
        if nm is not None and nm.max() > 600:
            even = even[:, nm @ binning > 440 * binning.sum(axis=0)]
        return even.min(axis=1) > 0.8 * even.max(axis=1)

    @cached_property
    def _are_panels(self) -> Flags:
        """Mark the material that is brightest in every band, if it is one or two rectangles."""
        tops = self.linear[self.scene.areas >= 4].max(axis=0, initial=0)
        brightest = (self.linear >= 0.9 * tops).all(axis=1)
        if self.scene.is_calibrated:
            brightest &= self.means.min(axis=1) > 0.6 * self.means.max(axis=1)
        # A tilted edge of the data cuts a strip of white out of shape.
        return self.shapes.are_few(brightest, is_rectangle) | (brightest & self.shapes.are_rails)

    @cached_property
    def _are_references(self) -> Flags:
        """Mark white panels, and also grey ones and round white ones where those can be told."""
        if not self.scene.is_calibrated:
            grey = self._is_flat & self._are_panels.any()
            return self._are_panels | self.shapes.are_few(grey, is_rectangle)
        white = self._are_even & (self.means.mean(axis=1) > 0.85)
        grey = self.shapes.are_few(self._are_even, is_rectangle)
        return self._are_panels | grey | self.shapes.are_few(white, is_disc)


def angles_to(rows: Floats, reference: Floats) -> Floats:
    """Return the spectral angle between each row and a reference, or each of several."""
    lengths = np.multiply.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(reference, axis=-1))
    cosines = rows @ reference.T / (lengths + 1e-30)
    return np.arccos(cosines.clip(-1, 1))
