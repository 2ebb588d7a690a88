"""Whether a scene could as well be read in another way than the mask auto has read it."""

import numpy as np

from napari_hsi.core.typing import Flags
from napari_hsi.regions.layout import Layout, angles_to
from napari_hsi.regions.populations import BLUE, RED, has_band
from napari_hsi.regions.shapes import spanned

UNLIKE = 0.2
"""The spectral angle, in radians, from which two materials are different things."""
LARGE = 0.15
"""The share of the sample from which a wrong part of it matters."""
SPECK = 0.05


def ambiguity(
    layout: Layout, sample: Flags, equipment: Flags, known: Flags, ground: int | None
) -> str:
    """Return a warning with its remedy, or nothing. What labels made ``known`` is not doubted."""
    scene = layout.scene
    large = sample & (scene.areas > LARGE * scene.areas[sample].sum())
    if not (doubtful := large & ~known).any():
        return ""
    # Without a blue band, a blue plate or belt looks like leaf.
    leaves, sees_blue = layout.leaves(ground), has_band(scene.axis, BLUE)
    is_sure = known.any() or (leaves.any() and sees_blue)
    if not is_sure and _may_be_inverted(layout, sample, ground):
        doubt = "may have kept the background instead of the sample"
    elif not sees_blue and _holds_other_things(layout, doubtful, sample):
        doubt = "may have kept a plate or belt with what lies on it"
    elif _is_blind_to_pots(layout, leaves) and _are_unlike(layout, doubtful & ~leaves, sample):
        doubt = "kept unlike things, and cannot tell whether one is a pot or a stand"
    elif scene.areas[sample].sum() < SPECK * scene.areas[~sample & ~equipment].sum():
        doubt = "kept only specks, and left out something far larger"
    else:
        return ""
    first = "give the wavelengths, " if scene.axis.wavelengths is None else ""
    remedy = f"{first}crop to the sample with only background around it, or choose another mask"
    return f"The mask auto {doubt}. If it is wrong, {remedy}."


def _may_be_inverted(layout: Layout, sample: Flags, ground: int | None) -> bool:
    """Say whether the ground may be a sample that leaves only the edges of the frame free."""
    scene, shapes = layout.scene, layout.shapes
    if ground is None or layout.is_plain[ground]:
        return False
    areas, levels = scene.areas[sample], scene.means.mean(axis=1)
    if np.average(shapes.at_margins[sample], weights=areas) > 0.9:
        return True
    is_black = levels[ground] < 0.25 * np.average(levels[sample], weights=areas)
    return bool(not is_black and sample[scene.image[scene.valid & shapes.frame]].mean() > 0.4)


def _holds_other_things(layout: Layout, doubtful: Flags, sample: Flags) -> bool:
    """Say whether a material lies around whole things."""
    scene = layout.scene
    whole = sample & (layout.shapes.outlines < scene.areas)  # unlike flecks of fat
    for material in np.flatnonzero(doubtful & ~layout.shapes.are_thin):
        within = scene.image[spanned(scene.image == material) & scene.valid]
        held = np.bincount(within, minlength=scene.count) > 0.8 * scene.areas
        held &= whole & (angles_to(layout.linear, layout.linear[material]) > UNLIKE)
        if scene.areas[held].sum() > LARGE / 2 * scene.areas[material]:
            return True
    return False


def _is_blind_to_pots(layout: Layout, leaves: Flags) -> bool:
    """Say whether there may be a plant, and no colour to tell it from what stands beside it."""
    axis = layout.scene.axis
    return axis.wavelengths is None or (bool(leaves.any()) and not has_band(axis, RED))


def _are_unlike(layout: Layout, doubtful: Flags, sample: Flags) -> bool:
    """Say whether much of the sample differs from one of these materials and lies apart from it."""
    scene = layout.scene
    for material in np.flatnonzero(doubtful):
        unlike = sample & (angles_to(layout.linear, layout.linear[material]) > UNLIKE)
        shared = scene.contacts[material, :-1] / np.minimum(
            layout.shapes.outlines, layout.shapes.outlines[material]
        )
        if scene.areas[unlike & (shared < 0.5)].sum() > LARGE * scene.areas[sample].sum():
            return True
    return False
