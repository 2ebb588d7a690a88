"""Asparagus-like spears lying side by side, sound or infested."""

import numpy as np

from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import Floats
from napari_hsi.samples.canvas import Cloth, wander
from napari_hsi.samples.optics import material, tissue, varied

SOUND, INFESTED = 1, 2
LEGEND = Legend.make([SOUND, INFESTED], {SOUND: "sound", INFESTED: "infested"})
FLESH = tissue(8, 6, 0.4, 0.5, 0.45, 0.4, 0.1)

_PALER_AT_BASE = material(chlorophyll=0.45, carotenoid=0.3)
_PURPLE_TIP = material(anthocyanin=4, chlorophyll=2)
_LOST = material(water=0.22, chlorophyll=0.1)
_GAINED = material(brown=0.55, dry_matter=0.16)


def spear_scene(
    height: int, width: int, count: int, flesh: Floats, rng: np.random.Generator, *, touching: bool
) -> Cloth:
    """Return spears that lie across the scan, each with its thick base to the left or right."""
    canvas = Cloth(height, width, rng)
    lane = height / count
    radius = min(0.27 * lane, 0.045 * width)
    classes = rng.permutation((np.arange(count) + rng.integers(2)) % 2 + SOUND)
    for number, value in enumerate(classes):
        length = width * rng.uniform(0.74, 0.84)
        path = wander(0, 0, length, 0.04 * lane / length, rng)
        path += complex(width / 2, lane * (number + 0.5)) - path.mean()
        thickness, reverse = radius * rng.uniform(0.88, 1.1), rng.random() < 0.5
        if touching and number < 2 <= count:
            # The first two lie base to base.
            path += 1j * (lane / 2 - 0.8 * radius) * (1 if number == 0 else -1)
            thickness, reverse = radius, False
        path = path[::-1] if reverse else path
        _lay_spear(canvas, path, thickness, varied(flesh, 0.07, rng), int(value))
    return canvas


def _lay_spear(canvas: Cloth, path: Floats, radius: float, flesh: Floats, value: int) -> None:
    index = np.linspace(0, 1, len(path))
    outline = np.interp(index, [0, 0.5, 0.84, 0.91, 1], [1, 0.78, 0.5, 0.66, 0.18])
    spear = canvas.stroke(path, radius * outline)
    along = spear.along[:, None]
    scales = np.maximum(np.sin(45 * along**1.6 + 3 * spear.facing[:, None]), 0) ** 8
    pixels = flesh * (1 - _PALER_AT_BASE * (1 - along) ** 2)
    pixels += _PURPLE_TIP * (along**8 + 0.5 * scales * along)
    if value == INFESTED:
        damage = canvas.rng.uniform(0.6, 1.3) * np.exp(-((along / 0.42) ** 2))
        pixels = pixels * (1 - damage * _LOST) + damage * _GAINED
    canvas.lay(spear, pixels, spear.rounded, value, spread=0.06)
