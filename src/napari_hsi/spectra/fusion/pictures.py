"""A few bands of a cube at a modest size, which is all that registration looks at.

A matrix here is 3 x 3, and takes (row, column, 1) of one grid to the same of another.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import xarray as xr
from PIL import Image
from scipy import ndimage
from skimage.transform import warp

from napari_hsi.core.blank_pixels import without_blanks
from napari_hsi.core.blocks import Block, collect_blocks
from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.source import as_spectra, to_slice
from napari_hsi.core.typing import Array, Flags, Floats
from napari_hsi.spectra.transform import Linear

MOST_PIXELS = 600_000
"""A larger cube is read at every second, third, ... pixel."""
SHADING = 3.0
"""Whatever changes more slowly than over this many pixels is taken for the lighting."""


@dataclass(frozen=True, eq=False)
class Picture:
    """Float32 (channel, y, x) values, which are 0 where they are not ``known``."""

    values: Floats
    known: Flags
    to_cube: Floats
    """The matrix from these pixels to the cube's."""
    units: Floats | None = None
    """What 1 stands for in each channel, which is scaled so that float32 holds its squares."""
    _sizes: dict[tuple[int, int], "Picture"] = field(default_factory=dict)

    @classmethod
    def of(cls, cube: xr.DataArray, weights: Floats) -> "Picture":
        """Read (channel, band) mixtures of the bands. One that is mostly empty is left at 0."""
        step = math.ceil(math.sqrt(cube[0].size / MOST_PIXELS))
        steps = [min(step, max(size // 64, 1)) for size in cube.shape[1:]]
        bands = np.flatnonzero(weights.any(axis=0))
        mixing = Linear(weights.T[bands])

        def read(block: Block) -> tuple[int, int, Floats]:
            ys, xs = (
                range(part.start + -start % by, part.stop, by)
                for part, start, by in zip(
                    (block.rows, block.cols), block.origin, steps, strict=True
                )
            )
            means = np.empty((len(weights), len(ys), len(xs)), np.float32)
            if means.size:
                window = without_blanks(block.source).read(bands, to_slice(ys), to_slice(xs))
                means[...] = mixing(as_spectra(window)).T.reshape(means.shape)
            return -(-block.origin[0] // steps[0]), -(-block.origin[1] // steps[1]), means

        values = np.empty((len(weights), *cube[0, :: steps[0], :: steps[1]].shape), np.float32)
        for top, left, means in collect_blocks(read, cube):
            values[:, top : top + means.shape[1], left : left + means.shape[2]] = means
        finite = np.isfinite(values)
        counts = finite.sum(axis=(1, 2))
        if not counts.any():
            raise DataError(f"{name_of(cube)} has no data in the bands that would be compared.")
        usable = counts > 0.5 * counts.max()
        known = finite[usable].all(axis=0)
        values[~usable] = values[:, ~known] = 0
        units = np.abs(values).mean(axis=(1, 2), dtype=float) + 1e-30
        return cls(
            (values / units[:, None, None]).astype("f4"), known, np.diag([*steps, 1.0]), units
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width."""
        return self.known.shape[0], self.known.shape[1]

    def transposed(self) -> "Picture":
        """Return the picture with its rows as columns."""
        values = np.ascontiguousarray(self.values.transpose(0, 2, 1))
        return Picture(values, self.known.T, self.to_cube[:, [1, 0, 2]])

    def first_channel(self) -> "Picture":
        """Return the picture of the first channel alone."""
        return Picture(self.values[:1], self.known, self.to_cube)

    def resized(self, shape: Array | tuple[float, float]) -> "Picture":
        """Return the picture averaged down to about this height and width, but never enlarged."""
        height, width = np.clip(np.round(shape), 4, self.shape).astype(int).tolist()
        if (height, width) == self.shape:
            return self
        if (height, width) not in self._sizes:
            # Halving first makes the many small sizes cheap.
            half = np.where(np.array(self.shape) > 4 * np.array([height, width]), 2, 1)
            larger = self.resized(self.shape / half) if half.max() > 1 else self
            self._sizes[height, width] = larger._averaged(height, width)
        return self._sizes[height, width]

    def warped(self, matrix: Floats, shape: tuple[int, int]) -> "Picture":
        """Return the picture on another grid. ``matrix`` takes that grid's pixels to these."""
        by_column = matrix[np.ix_([1, 0, 2], [1, 0, 2])]

        def move(image: Floats, mode: str) -> Floats:
            return warp(image, by_column, output_shape=shape, order=1, mode=mode, clip=False)

        known = move(self.known.astype(np.float32), "constant") > 0.99
        values = np.stack([move(channel, "edge") for channel in self.values])
        return Picture(values * known, known, self.to_cube @ matrix)

    @cached_property
    def detail(self) -> "Picture":
        """The picture without its shading, which differs between cameras."""
        return Picture(self.smoothed(0.7) - self.smoothed(SHADING), self.known, self.to_cube)

    @cached_property
    def fine_detail(self) -> "Picture":
        """Only the sharpest of the detail, which lies in the same place at every wavelength.

        Light spreads further into a material at some wavelengths, which shifts its broad outlines.
        """
        return Picture(self.smoothed(0.7) - self.smoothed(1.2), self.known, self.to_cube)

    def smoothed(self, sigma: float) -> Floats:
        """Return the values after a Gaussian filter that ignores what is not known."""
        layers = np.concatenate([self.values, self.known[None]])
        blurred = ndimage.gaussian_filter(layers, sigma, mode="constant", truncate=3, axes=(1, 2))
        return blurred[:-1] / np.maximum(blurred[-1], 1e-6) * self.known

    def _averaged(self, height: int, width: int) -> "Picture":
        def reduce(image: Floats) -> Floats:
            # Pillow's filter widens with the reduction, and is ten times as fast as SciPy's.
            return np.asarray(
                Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR)
            )

        share = reduce(self.known.astype(np.float32))
        known = share > 0.6
        values = np.stack([reduce(channel) for channel in self.values]) / np.maximum(share, 0.6)
        matrix = resizing(self.shape[0] / height, self.shape[1] / width)
        return Picture(values * known, known, self.to_cube @ matrix)


def resizing(down: float, across: float) -> Floats:
    """Return the matrix from pixels that are this many times as large to those of the same view."""
    return np.array([[down, 0, (down - 1) / 2], [0, across, (across - 1) / 2], [0, 0, 1]])


def between(one: Picture, other: Picture, matrix: Floats) -> Floats:
    """Turn a matrix between two cubes into the one between their pictures."""
    return np.linalg.inv(other.to_cube) @ matrix @ one.to_cube


def between_cubes(one: Picture, other: Picture, matrix: Floats) -> Floats:
    """Undo ``between``."""
    return other.to_cube @ matrix @ np.linalg.inv(one.to_cube)


def at_one_scale(
    one: Picture, other: Picture, matrix: Floats, pixels: float
) -> tuple[Picture, Picture]:
    """Return both with pixels of one size, as fine as the coarser allows and ``pixels`` many."""
    linear = between(one, other, matrix)[:2, :2]
    # How many of the other's pixels one step along each of the first's axes spans.
    spans = np.hypot(*linear)
    finest = one.shape * np.minimum(spans, 1)
    along = np.abs(linear).argmax(axis=1)
    seen = np.minimum(other.shape / spans[along] / np.array(one.shape)[along], 1).prod()
    one = one.resized(fitted_shape(finest, pixels / max(seen, 0.05)))
    spans = np.hypot(*between(one, other, matrix)[:2, :2].T)
    # In steps of 4%, so that similar matrices share the work.
    return one, other.resized(other.shape / 1.04 ** np.round(np.log(spans) / np.log(1.04)))


def fitted_shape(shape: Array | tuple[int, int], pixels: float) -> Floats:
    """Return a shape of at most this many pixels. A long strip loses more of its length."""
    sides = np.array(shape, float)
    if sides.prod() <= pixels:
        return sides
    short = int(sides.argmin())
    sides[short] = min(sides[short], math.sqrt(pixels / min(sides.max() / sides.min(), 4)))
    sides[1 - short] = min(sides[1 - short], pixels / sides[short])
    return sides
