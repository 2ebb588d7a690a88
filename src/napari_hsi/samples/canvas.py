"""Simulated scenes: what each pixel is made of and how it is lit."""

from dataclasses import dataclass

import numpy as np

from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.samples.optics import CLOTH, reflectance, varied


@dataclass(frozen=True)
class Stroke:
    """The pixels of a stem, leaf or spear."""

    ys: Indices
    xs: Indices
    along: Floats
    """From 0 at the start to 1 at the end."""
    across: Floats
    """From 0 on the middle line to 1 at the edge."""
    facing: Floats
    """From -1 on the side away from the lamp to 1 on the side towards it."""

    @property
    def rounded(self) -> Floats:
        """The shading of a cylinder."""
        return 0.62 + 0.36 * np.sqrt(1 - self.across**2) + 0.12 * self.facing


class Cloth:
    """Dark woven cloth on which things are laid."""

    def __init__(self, height: int, width: int, rng: np.random.Generator) -> None:
        self.shape, self.rng = (height, width), rng
        self.materials = np.zeros((height, width, len(CLOTH)), np.float32)
        self.covered = np.zeros(self.shape, bool)
        self.labels = np.zeros(self.shape, np.uint8)
        self.glare = np.zeros(self.shape, np.float32)
        ys, xs = np.ogrid[:height, :width]
        phase, reach = rng.uniform(0, 2 * np.pi, 3), max(min(self.shape) / 7, 6)
        folds = np.sin(ys / reach + phase[0] + 1.5 * np.sin(xs / (2 * reach) + phase[1]))
        weave = np.sin(1.9 * ys + phase[2]) * np.sin(1.9 * xs)
        fibres = rng.standard_normal(self.shape, np.float32)
        self.shade = (0.5 + 0.03 * folds + 0.015 * weave + 0.012 * fibres).astype(np.float32)

    def stroke(self, path: Array, radius: Array | float) -> Stroke:
        """Return the pixels within ``radius`` of a path of points, each written x + yj."""
        knots = np.linspace(0, 1, len(path))
        along = np.linspace(0, 1, int(np.abs(np.diff(path)).sum() / 0.6) + 2)
        points = np.interp(along, knots, path)
        radii = np.maximum(np.interp(along, knots, np.broadcast_to(radius, path.shape)), 0.72)
        # A thick part is smooth with far fewer points than a thin one.
        kept = np.unique(np.cumsum(np.minimum(10 / radii, 1)).astype(int), return_index=True)[1]
        along, points, radii = along[kept], points[kept], radii[kept]
        reach = np.arange(-int(radii.max()) - 1, int(radii.max()) + 2)
        pixels = np.round(points)[:, None] + (reach + 1j * reach[:, None]).ravel()
        offsets = (pixels - points[:, None]) / radii[:, None]
        ys, xs, distance = pixels.imag.astype(int), pixels.real.astype(int), np.abs(offsets)
        inside = (
            (distance < 1) & (ys >= 0) & (ys < self.shape[0]) & (xs >= 0) & (xs < self.shape[1])
        )
        found = np.flatnonzero(inside)
        found = found[np.argsort((65_535 * distance.flat[found]).astype(np.uint16), kind="stable")]
        found = found[np.unique((ys * self.shape[1] + xs).flat[found], return_index=True)[1]]
        offset = offsets.flat[found]
        facing = -(offset.real + offset.imag) / np.sqrt(2)
        along = along[found // pixels.shape[1]]
        return Stroke(ys.flat[found], xs.flat[found], along, distance.flat[found], facing)

    def lay(
        self, stroke: Stroke, material: Floats, shade: Floats, label: int, *, spread: float = 0.1
    ) -> None:
        """Lay a stroke down with its shadow. Its pixels' materials differ by about ``spread``."""
        fall = max(round(min(self.shape) / 150), 1)
        ys, xs = stroke.ys + fall, stroke.xs + fall
        seen = (ys < self.shape[0]) & (xs < self.shape[1])
        self.shade[ys[seen], xs[seen]] = np.maximum(0.75 * self.shade[ys[seen], xs[seen]], 0.3)
        pixels = varied(material, spread, self.rng, len(stroke.ys))
        self.put((stroke.ys, stroke.xs), pixels, shade, label)

    def put(
        self,
        where: tuple[Indices | slice, ...],
        material: Floats,
        shade: Floats | float,
        label: int = 0,
    ) -> None:
        """Replace some pixels."""
        self.materials[where], self.shade[where], self.labels[where] = material, shade, label
        self.covered[where], self.glare[where] = True, 0

    def spectra(self, where: Array | tuple[Array, ...], absorbers: Floats) -> Floats:
        """Return the (pixel, band) light that some pixels send to the camera, as reflectance."""
        materials = np.where(self.covered[where][..., None], self.materials[where], CLOTH)
        spectra = reflectance(materials, absorbers)
        spectra *= self.shade[where][..., None]
        spectra += self.glare[where][..., None]
        return spectra


def wander(
    start: complex, heading: float, length: float, bend: float, rng: np.random.Generator
) -> Array:
    """Return a smooth path whose direction swings by about ``bend`` radians."""
    along = np.linspace(0, 1, 80)
    turns = np.arange(1, 4)[:, None]
    swing = np.sin(np.pi * turns * along * 1.3 + rng.uniform(0, 2 * np.pi, (3, 1))) / turns
    angles = heading + bend * (swing.sum(axis=0) - swing[:, 0].sum())
    steps = np.exp(1j * angles) * length / len(along)
    return start + np.cumsum(steps) - steps[0]
