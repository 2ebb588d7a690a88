"""Trays of leafy host shoots with dodder-like stems winding over them."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np

from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import Array, Floats
from napari_hsi.samples.canvas import Cloth, wander
from napari_hsi.samples.optics import GRIT, PANEL, PLASTIC, tissue, varied

HOST = 1
LEGEND = Legend.make(
    range(1, 6), {HOST: "host", 2: "dodder A", 3: "dodder B", 4: "dodder C", 5: "dodder D"}
)
PANEL_SHARE = 0.08

# The dodders differ near 500 nm (carotenoid), 540 nm (anthocyanin), 915 and 970 nm.
_TISSUES = {
    HOST: tissue(11.5, 5, 0.3, 0.3, 0.085, 0.15, 0.16),
    2: tissue(8.8, 22, 3.6, 0.6, 0.12, 0.22, 0.11),
    3: tissue(9.4, 13, 1.9, 0.6, 0.17, 0.22, 0.11),
    4: tissue(9.2, 12, 5.2, 0.7, 0.16, 0.40, 0.11),
    5: tissue(8.8, 13, 8.5, 0.7, 0.11, 0.28, 0.11),
}
_THICKNESS = {2: 0.85, 3: 1.25, 4: 1.1, 5: 0.9}
_SECTION_PIXELS = 2**20
_MOST_PLANTS = 5_000


def tray_scenes(
    height: int,
    width: int,
    rng: np.random.Generator,
    *,
    plant_share: float,
    classes: Sequence[int],
    panel: bool,
    foreign_object: bool,
    blemishes: bool,
) -> Iterator[Cloth]:
    """Yield a tray from top to bottom, in sections so that a long one needs little memory."""
    tissues = {value: varied(base, 0.03, rng) for value, base in _TISSUES.items()}
    count = min(-(-height * width // _SECTION_PIXELS), height)
    panel_rows = max(round(PANEL_SHARE * height), 1) if panel else 0
    edges = np.linspace(0, height, count + 1).astype(int)
    for number in range(count):
        canvas = Cloth(int(edges[number + 1] - edges[number]), width, rng)
        _grow(canvas, {value: tissues[value] for value in classes}, plant_share)
        if blemishes:
            _blemish(canvas, tissues[HOST])
        if foreign_object and number == count - 1:
            _drop_tag(canvas)
        canvas.put((slice(max(panel_rows - edges[number], 0)),), PANEL, 1.0)
        yield canvas


def _grow(canvas: Cloth, tissues: dict[int, Floats], share: float) -> None:
    """Add a host and two strands of each dodder, again and again, until the share is covered."""
    rng, (height, width) = canvas.rng, canvas.shape
    size = min(0.9 * min(height, width), 1.75 * np.sqrt(share * height * width), 420)
    dodders = [value for value in tissues if value != HOST]
    turns = [HOST, *dodders, *dodders]
    first_index = rng.uniform(0.4, 0.6)
    for number, value in zip(range(_MOST_PLANTS), cycle(turns)):
        if number > len(dodders) and np.count_nonzero(canvas.labels) >= share * height * width:
            break
        if value == HOST:
            # Steps of the golden ratio, and of its like in two dimensions, spread plants evenly.
            shoot = number // len(turns)
            x, y = (first_index + 0.618 * shoot) % 1, (0.5 + 0.755 * shoot) % 1
            stem = wander(0, rng.uniform(0, 2 * np.pi), 0.85 * size, 0.2, rng)
            room = [max(side - 0.7 * size, 0.3 * side) for side in (width, height)]
            centre = complex(width / 2 + (x - 0.5) * room[0], height / 2 + (y - 0.5) * room[1])
            stem += centre - stem.mean()
        if value in tissues:
            own = varied(tissues[value], 0.04, rng)
            if value == HOST:
                _lay_host(canvas, stem, size, own)
            else:
                _lay_dodder(canvas, stem, size, own, value)


def _lay_host(canvas: Cloth, stem: Array, size: float, own: Floats) -> None:
    rng, along = canvas.rng, np.linspace(0, 1, len(stem))
    stroke = canvas.stroke(stem, size * (0.014 - 0.006 * along))
    canvas.lay(stroke, own, stroke.rounded, HOST)
    blade = np.clip((along - 0.14) / 0.86, 0, 1)
    outline = np.sin(np.pi * blade**0.72)
    for number, index in enumerate([0.15, 0.3, 0.48, 0.64, 0.8, 0.98]):
        at = int(index * (len(stem) - 2))
        angle = np.angle(stem[at + 1] - stem[at]) + (-1) ** number * rng.normal(1.2 - index**3, 0.1)
        length = size * rng.uniform(0.28, 0.35) * (1.1 - 0.4 * index)
        midrib = wander(stem[at], angle, length, 0.15, rng)
        leaf = canvas.stroke(midrib, length * (0.012 + 0.2 * outline))
        ribs = np.cos(2 * np.pi * (7 * leaf.along - 1.1 * leaf.across))
        veins = np.maximum(np.exp(-((leaf.across / 0.09) ** 2)), 0.5 * np.maximum(ribs, 0) ** 6)
        paler = varied(own, 0.05, rng) * (1 - 0.25 * veins[:, None])
        shade = rng.uniform(0.85, 1) + 0.1 * leaf.facing - 0.14 * leaf.across**3 + 0.025 * ribs
        canvas.lay(leaf, paler, shade, HOST)


def _lay_dodder(canvas: Cloth, stem: Array, size: float, own: Floats, value: int) -> None:
    """Lay a strand that coils round a stretch of the stem and then reaches out."""
    rng = canvas.rng
    start = rng.integers(len(stem) - 24)
    stretch = stem[start : start + 24][:: rng.choice([-1, 1])]
    direction = np.gradient(stretch) / np.abs(np.gradient(stretch))
    side = rng.choice([-1, 1])
    coil = stretch + side * 1j * direction * 0.03 * size * np.sin(np.linspace(0, 4 * np.pi, 24))
    heading = np.angle(coil[-1] - coil[-2]) + side * rng.uniform(0, 0.6)
    shoot = wander(coil[-1], heading, rng.uniform(0.8, 1.1) * size, 0.95, rng)
    path = np.concatenate([coil, shoot[1:]])
    # A strand that meets the rim of the tray turns back.
    path = _reflected(path.real, canvas.shape[1]) + 1j * _reflected(path.imag, canvas.shape[0])
    radius = max(0.012 * size * _THICKNESS[value], 0.95) * np.linspace(1.15, 0.75, len(path))
    stroke = canvas.stroke(path, radius)
    where = stroke.ys, stroke.xs
    ages = varied(own, 0.08, rng, 2)
    pixels = ages[0] + stroke.along[:, None] * (ages[1] - ages[0])
    # Where the coil feeds on the host, a pixel holds some of each.
    feeding = (canvas.labels[where] == HOST) & (stroke.along < 0.25)
    mixed = (feeding * rng.uniform(0.3, 0.95, len(feeding)))[:, None]
    pixels += mixed * (canvas.materials[where] - pixels)
    canvas.lay(stroke, pixels, 1.1 * stroke.rounded, value, spread=0.15)
    canvas.glare[where] = 0.005 * np.exp(-(((stroke.facing - 0.35) / 0.25) ** 2))


def _reflected(indices: Floats, size: int) -> Floats:
    last = max(size - 1, 1)
    return last - np.abs(indices % (2 * last) - last)


def _blemish(canvas: Cloth, leaf: Floats) -> None:
    """Add glints to the plants, and grit and crumbs of leaf to the cloth."""
    chance = canvas.rng.random(canvas.shape, np.float32)
    canvas.glare[(chance < 0.002) & (canvas.labels > 0)] = 0.12
    rarity = 0.04 / np.sqrt(chance.size)
    canvas.put(np.nonzero((chance < rarity) & ~canvas.covered), GRIT, 0.6)
    canvas.put(np.nonzero((chance > 1 - rarity) & ~canvas.covered), leaf, 0.8)


def _drop_tag(canvas: Cloth) -> None:
    """Add a blue plastic tag, which belongs to no class."""
    height, width = canvas.shape
    size = min(height, width, 420)
    path = wander(
        complex(0.8 * width, 0.82 * height), canvas.rng.uniform(2.6, 3.6), size / 6, 0, canvas.rng
    )
    stroke = canvas.stroke(path, size / 28)
    canvas.lay(stroke, PLASTIC, 0.9 - 0.15 * stroke.across**4, 0, spread=0.02)
