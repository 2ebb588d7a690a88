"""Pots of cereal seedlings, healthy or in the first days of a rust."""

import numpy as np

from napari_hsi.core.typing import Floats
from napari_hsi.samples.canvas import Cloth, wander
from napari_hsi.samples.optics import material, tissue, varied

CROPS = {
    "wheat": tissue(11, 6, 0.3, 0.4, 0.06, 0.15, 0.17),
    "barley": tissue(9.5, 6, 0.2, 0.4, 0.07, 0.15, 0.15),
}
_LOST = material(chlorophyll=0.22, water=0.15)
_GAINED = material(carotenoid=2.5, anthocyanin=0.25, brown=0.35)


def seedling_scene(
    height: int, width: int, leaf: Floats, severity: float, rng: np.random.Generator
) -> Cloth:
    """Return blades fanning out from the bottom. ``severity`` runs from 0 (healthy) to about 1."""
    canvas = Cloth(height, width, rng)
    for lean in rng.permutation(np.linspace(-1, 1, 9)):
        foot = complex(width * (0.5 + 0.22 * lean + rng.normal(0, 0.02)), 0.97 * height)
        heading = -np.pi / 2 + 0.3 * lean * min(width / height, 1)
        path = wander(foot, heading, height * rng.uniform(0.65, 0.92), 0.1, rng)
        outline = np.sin(np.pi * np.linspace(0.2, 1, len(path))).clip(0) ** 0.6
        blade = canvas.stroke(path, 0.022 * min(height, width) * outline)
        # The disease is patchy along a blade.
        waves = np.sin(rng.uniform(12, 25) * blade.along + rng.uniform(0, 2 * np.pi))
        disease = (severity * (1 + 0.8 * waves))[:, None]
        pixels = varied(leaf, 0.05, rng) * (1 - disease * _LOST) + disease * _GAINED
        canvas.lay(blade, pixels, rng.uniform(0.85, 1.05) * blade.rounded, 1)
    return canvas
