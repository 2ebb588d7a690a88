"""Which materials of a scene are the sample.

The ground is the material that surrounds the others, unless that is plainly leaf or food. Of the
rest, plain things (grey, white, black or blue) are equipment where they carry something, run off
the image or are a white panel. Whatever is like a labelled spectrum is sample.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_hsi.core.typing import Flags, Floats
from napari_hsi.regions.ambiguity import ambiguity
from napari_hsi.regions.cleanup import EIGHT_WAYS
from napari_hsi.regions.layout import FEWEST_PIXELS, MIN_CONTACT, Layout
from napari_hsi.regions.materials import NearestMaterial, Scene
from napari_hsi.regions.populations import (
    MaskRule,
    one_population,
)

DISAGREEMENT = 0.1


@dataclass(frozen=True, eq=False)
class Foreground:
    """What each material of a scene is."""

    layout: Layout
    sample: Flags
    equipment: Flags
    """What is surely background: the ground, a plate on it, and plain things that lie apart."""
    examples: Floats
    ground: int | None = None
    """The material that the others lie on, if one does."""

    @property
    def scene(self) -> Scene:
        """The thumbnail and its materials."""
        return self.layout.scene

    @property
    def natural(self) -> Flags:
        """What has the colour of a plant, of food or of soil, wherever it lies."""
        return self.layout.is_natural

    @property
    def warning(self) -> str:
        """Why the scene could be read in another way, and what to do; empty if it could not."""
        known = self.layout.like(self.examples)
        return ambiguity(self.layout, self.sample, self.equipment, known, self.ground)

    @property
    def is_split(self) -> bool:
        """Whether the scene has both sample and background."""
        return bool((self.sample.any() or len(self.examples)) and not self.sample.all())

    @cached_property
    def kept(self) -> Flags:
        """The sample in the thumbnail."""
        return self.sample[self.scene.image] & self.scene.valid

    @cached_property
    def rule(self) -> MaskRule:
        """The mask's rule for any pixel of the scene."""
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
        inner = ndimage.binary_erosion(kept, EIGHT_WAYS, border_value=1)
        wrong = (inner & ~theirs) | (theirs & ~ndimage.binary_dilation(kept, EIGHT_WAYS))
        return bool(wrong.sum() <= DISAGREEMENT * kept.sum() <= (kept & theirs).sum() / 5)


def find_sample(scene: Scene, examples: Floats | None = None) -> Foreground:
    """Decide what the sample is. ``examples`` are spectra that are known to belong to it."""
    examples = scene.centres[:0] if examples is None else examples.astype(np.float32)
    layout = Layout(scene)
    known, first = layout.like(examples), layout.ground()
    leaves, ground = layout.leaves(first), np.arange(scene.count) == first
    if layout.has_no_ground(first, leaves):
        sample = np.ones(scene.count, bool)
        return Foreground(layout, sample, ~sample, examples)
    if leaves[first] or known[first]:
        # The sample fills the frame. What shows through it is background if it is plain.
        sample = known | (leaves | ~layout.is_plain) & leaves[first]
        return Foreground(layout, sample, ~sample, examples)
    plain = layout.plain(first) & ~leaves
    ground |= (layout.shades_of(first) | (layout.shapes.beyond(first) > 0.8)) & ~known & ~leaves
    if len(examples) and not known.any():
        ground |= layout.nearer_to(first, examples) & ~leaves
    rest = ~ground & (scene.areas >= FEWEST_PIXELS)
    ground |= layout.carriers(rest & ~known, rest, plain, leaves)
    rest &= ~ground & ~layout.black_beside(leaves)
    sample = leaves | known
    sample |= layout.coloured_samples(rest & ~plain & ~sample, leaves, ground)
    shadows = layout.shadows_on(first) & leaves.any()
    sample |= layout.plain_samples(rest & plain & ~sample & ~shadows, sample, ground)
    apart = plain & (layout.shapes.contact_with(sample) < MIN_CONTACT)
    equipment = (ground | apart) & ~sample
    return Foreground(layout, sample, equipment, examples, first)
