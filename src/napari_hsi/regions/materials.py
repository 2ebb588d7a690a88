"""A thumbnail of a scene, clustered into its materials: wall, plate, leaf, pot and so on."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from napari_hsi.algorithms.kmeans import closeness, kmeans, nearest
from napari_hsi.core.axis import Axis
from napari_hsi.core.kinds import are_fractions, kind_of
from napari_hsi.core.sampling import grid_indices, is_complete, sample_grid
from napari_hsi.core.typing import Array, Flags, Floats, Indices

PIXELS = 6400
BINS = 16
CLUSTERS = 14
LOG_OFFSET = 0.08
"""Added before the logarithm, as a share of the bright level, so that black has a colour."""
BRIGHTNESS_WEIGHT = 0.5
"""How much a change of brightness counts, against one of colour: shade changes only the first."""
EDGE_THRESHOLD = 0.06
"""Neighbours that differ by less than this lie on a slope of light, not across an edge."""
LARGEST_SHIFT = 0.15
"""How far shade and stray light can shift the colour of one material."""
MIXTURE_TOLERANCE = 0.12
"""A mixture lies this near the line between its two parts, as a share of their distance."""
NONE = -1


@dataclass(frozen=True)
class ColourSpace:
    """Spectra as a few broad bands, on a scale on which shade and the lamp matter little."""

    binning: Floats
    """(band, bin) weights, by which each bin is 1 in the brightest part of the scene."""
    floor: Floats
    from_absorbance: bool

    @classmethod
    def fit(cls, image: Floats, *, from_absorbance: bool) -> "ColourSpace":
        """Fit to a (y, x, band) thumbnail with NaN for no data."""
        bands = image.shape[2]
        count = min(bands, BINS)
        binning = (np.arange(bands)[:, None] * count // bands == np.arange(count)).astype("f4")
        bins = cls(binning, np.zeros(count, "f4"), from_absorbance).linear(image)
        low, high = np.quantile(_sorted_bins(bins), [0.01, 0.995], axis=1)
        low = np.minimum(low, 0)
        steps = _sorted_bins(np.abs(np.diff(bins, axis=int(bins.shape[1] > 1))))
        noise = np.median(steps, axis=1) if steps.size else np.zeros(count)
        span = np.maximum(high - low, 0.02 * (high - low).max()) + 1e-30
        floor = LOG_OFFSET + (np.minimum(3 * noise, span) - low) / span
        return cls((binning / span).astype("f4"), floor.astype("f4"), from_absorbance)

    def bins_of(self, cameras: list[slice]) -> list[Flags]:
        """Mark each camera's bins. A bin across a join is like a camera of its own."""
        used = np.array([self.binning[bands].any(axis=0) for bands in cameras]).T
        return [(used == kind).all(axis=1) for kind in np.unique(used, axis=0)]

    def reflected(self, spectra: Floats) -> Floats:
        """Return spectra that rise with the light."""
        return 10**-spectra if self.from_absorbance else spectra

    def linear(self, spectra: Floats) -> Floats:
        """Return the broad bands, in which materials mix in proportion."""
        return self.reflected(spectra) @ self.binning

    def colours(self, linear: Floats) -> Floats:
        """Return points whose distances are typical ratios between two spectra, as logarithms."""
        logs = np.log(np.maximum(linear + self.floor, self.floor / 4))
        count = len(self.floor)
        damping = np.eye(count) - (1 - BRIGHTNESS_WEIGHT) / count
        return logs @ (damping / math.sqrt(count)).astype(logs.dtype)


@dataclass(frozen=True, eq=False)
class Scene:
    """A thumbnail whose pixels are clustered. Each cluster belongs to one material."""

    full_axis: Axis
    space: ColourSpace
    spectra: Floats
    """The (pixel, good band) rows that have data."""
    valid: Flags
    """Where those lie in the thumbnail."""
    centres: Floats
    """Each cluster's mean spectrum."""
    cluster_of: Indices
    material_of: Indices
    """For each cluster."""
    is_calibrated: bool

    @classmethod
    def of(cls, cube: xr.DataArray, seed: int) -> "Scene | None":
        """Read a thumbnail now. None if hardly a pixel of it has data."""
        axis = Axis.of(cube)
        _, height, width = cube.shape
        lines = int(np.clip(math.sqrt(PIXELS * height / width), 16, 256))
        shape = lines, PIXELS // min(lines, height)
        size = tuple(map(len, grid_indices(cube.shape, shape)))
        image = sample_grid(cube, axis.good_bands, shape).reshape(*size, -1)
        valid = is_complete(image)
        if valid.sum() < 2 * CLUSTERS:
            return None
        image[~valid] = np.nan
        kind, spectra = kind_of(cube), image[valid]
        calibrated = kind in ("reflectance", "absorbance") or (
            kind is None and are_fractions(spectra[::16])
        )
        space = ColourSpace.fit(image, from_absorbance=kind == "absorbance")
        linear = space.linear(spectra)
        colours = space.colours(linear)
        cluster_of = _renumbered(nearest(colours, kmeans(colours, CLUSTERS, seed=seed, starts=1)))
        clusters, centres = _painted(valid, cluster_of), _means(spectra, cluster_of)
        edges = _Edges.of(clusters, _painted(valid, colours, np.nan))
        material_of = _joined(edges, _means(colours, cluster_of))
        # A rim of mixed pixels is no material; its pixels go to those on either side.
        cameras = space.bins_of(axis[axis.good_bands].cameras())
        pure = ~_are_rims(edges, material_of, space.linear(centres), cameras)
        centres = centres[pure]
        cluster_of = nearest(colours, space.colours(space.linear(centres)))
        material_of = _renumbered(material_of[pure])
        return cls(axis, space, spectra, valid, centres, cluster_of, material_of, calibrated)

    @property
    def bands(self) -> Indices:
        """The indices of the bands that the spectra hold."""
        return self.full_axis.good_bands

    @cached_property
    def axis(self) -> Axis:
        """The axis of those bands."""
        return self.full_axis[self.bands]

    def materials_of(self, spectra: Floats) -> Indices:
        """Return the material that is nearest to each complete spectrum."""
        ours, theirs = (self.space.colours(self.space.linear(s)) for s in (self.centres, spectra))
        return self.material_of[nearest(theirs, ours)]

    @property
    def count(self) -> int:
        """How many materials there are."""
        return int(self.material_of.max()) + 1

    @cached_property
    def image(self) -> Indices:
        """The material of each pixel of the thumbnail, or ``NONE``."""
        return _painted(self.valid, self.material_of[self.cluster_of])

    @cached_property
    def areas(self) -> Indices:
        """How many pixels each material has."""
        return np.bincount(self.image[self.valid], minlength=self.count)

    @cached_property
    def means(self) -> Floats:
        """The mean reflected spectrum of each material."""
        sizes = np.bincount(self.cluster_of, minlength=len(self.centres)) + 1e-6
        return self.space.reflected(_means(self.centres, self.material_of, sizes))

    @cached_property
    def contacts(self) -> Floats:
        """How long each material's outline is against each other one and, last, the frame."""
        return _contacts(self.image, self.count)


@dataclass(frozen=True, eq=False)
class NearestMaterial:
    """Keeps the (pixel, band) rows that are more sample than background."""

    space: ColourSpace
    sample: Floats
    background: Floats
    """Both are spectra."""

    def __call__(self, rows: Floats) -> Flags:
        linear = self.space.linear(rows)
        centres, count = self._centres, len(self.sample)
        scores = closeness(self.space.colours(linear), self.space.colours(centres))
        ours, others = scores[:count].argmax(axis=0), count + scores[count:].argmax(axis=0)
        kept = scores[:count].max(axis=0) > scores[count:].max(axis=0)
        # At an edge the two mix in proportion, and the pixel goes to the greater part.
        share, aside = _mixture(linear, centres[ours], centres[others])
        mixed = (share > 0.15) & (share < 0.85) & (aside < MIXTURE_TOLERANCE)
        return np.where(mixed, share > 0.5, kept) & np.isfinite(share)

    @cached_property
    def _centres(self) -> Floats:
        return self.space.linear(np.vstack([self.sample, self.background]).astype(np.float32))


def _sorted_bins(image: Floats) -> Floats:
    """Return a (y, x, bin) image's complete pixels as (bin, rank). Sorting speeds up quantiles."""
    return np.sort(np.ascontiguousarray(image[is_complete(image)].T))


def _painted(valid: Flags, values: Array, fill: float = NONE) -> Array:
    image = np.full((*valid.shape, *values.shape[1:]), fill, values.dtype)
    image[valid] = values
    return image


def _renumbered(numbers: Indices) -> Indices:
    return np.unique(numbers, return_inverse=True)[1]


def _means(rows: Floats, numbers: Indices, weights: Floats | float = 1.0) -> Floats:
    members = ((numbers == np.arange(numbers.max() + 1)[:, None]) * weights).astype(rows.dtype)
    return members @ rows / members.sum(axis=1, keepdims=True)


def _neighbours(image: Array) -> tuple[Array, Array]:
    """Return the two pixels of each pair that shares a side."""
    tail = image.shape[2:]
    firsts, seconds = (image[1:], image[:, 1:]), (image[:-1], image[:, :-1])
    one, other = ([part.reshape(-1, *tail) for part in parts] for parts in (firsts, seconds))
    return np.concatenate(one), np.concatenate(other)


def _contacts(image: Indices, count: int) -> Floats:
    one, other = _neighbours(np.pad(image, 1, constant_values=NONE) % (count + 1))
    pairs = np.bincount(one * (count + 1) + other, minlength=(count + 1) ** 2)
    lengths = (pairs := pairs.reshape(count + 1, -1)) + pairs.T
    np.fill_diagonal(lengths, 0)
    return lengths[:count].astype(float)


@dataclass(frozen=True)
class _Edges:
    """Where clusters meet in the thumbnail."""

    limits: Floats
    """For each cluster, the least difference between neighbours that is an edge and not noise."""
    pairs: Floats
    """How many pairs of neighbours each two clusters have."""
    smooth_pairs: Floats
    """How many of those have no edge between them."""
    along_edges: Flags
    """The clusters whose pixels nearly all lie at an edge."""

    @classmethod
    def of(cls, clusters: Indices, colours: Floats) -> "_Edges":
        count, indices = int(clusters.max()) + 1, np.arange(clusters.size).reshape(clusters.shape)
        sizes = np.linalg.norm(np.subtract(*_neighbours(colours)), axis=1)
        inside = np.isfinite(sizes)
        sizes, pixels = sizes[inside], [side[inside] for side in _neighbours(indices)]
        one, other = (clusters.flat[side] for side in pixels)
        same = one == other
        noise = np.bincount(one[same], sizes[same], count) / np.bincount(
            one[same], None, count
        ).clip(1)
        limits = np.maximum(1.5 * noise, EDGE_THRESHOLD)
        steps = sizes / np.minimum(limits[one], limits[other])
        pairs, smooth_pairs = (
            np.bincount(one * count + other, weights, count**2).reshape(count, -1).astype(float)
            for weights in (None, steps < 1)
        )
        at_edge = np.zeros(clusters.shape, bool)
        for side in pixels:
            at_edge.flat[side[steps > 1.5]] = True
        areas = np.bincount(clusters[clusters != NONE])
        along_edges = np.bincount(clusters[at_edge], None, count) > 0.8 * areas
        return cls(limits, pairs + pairs.T, smooth_pairs + smooth_pairs.T, along_edges)


def _joined(edges: _Edges, colours: Floats) -> Indices:
    """Return each cluster's material. Clusters are of one material if no edge lies between them."""
    distances = np.linalg.norm(colours[:, None] - colours, axis=2)
    hues = colours - colours.mean(axis=1, keepdims=True)
    limits = np.minimum.outer(edges.limits, edges.limits)
    alike = np.linalg.norm(hues[:, None] - hues, axis=2) < np.maximum(LARGEST_SHIFT, limits)
    # A blurred edge is a slope too, but one that would join the materials on its two sides.
    broad = ~edges.along_edges & ~edges.along_edges[:, None]
    smooth = (edges.smooth_pairs > 0.4 * edges.pairs) & (edges.pairs >= 4)
    linked = (smooth & broad & alike) | (distances < limits / 2)
    material_of = np.arange(len(colours))
    for one, other in sorted(np.argwhere(linked).tolist(), key=lambda pair: distances[*pair]):
        ours, theirs = (material_of == material_of[cluster] for cluster in (one, other))
        if alike[np.ix_(ours, theirs)].mean() >= 0.5:
            material_of[theirs] = material_of[one]
    return _renumbered(material_of)


def _are_rims(edges: _Edges, material_of: Indices, centres: Floats, cameras: list[Flags]) -> Flags:
    """Mark the clusters that lie between two others, both in the image and in colour."""
    pairs = edges.pairs * ~np.eye(len(centres), dtype=bool)
    shares = pairs / pairs.sum(axis=1, keepdims=True).clip(1)
    rims = np.zeros(len(centres), bool)
    # Noise can scatter a broad material's clusters, so it is the material that must be narrow.
    within = (edges.pairs * (material_of[:, None] == material_of)).sum(axis=1)
    narrow = edges.along_edges | (within < 0.7 * edges.pairs.sum(axis=1))
    for thin in np.flatnonzero(narrow):
        # Beyond a rim may lie another.
        near = shares[thin] + (shares[thin] * narrow) @ shares
        near[thin] = 0
        sides = centres[near > 0.02]
        share = _mixture(centres[thin], sides[:, None], sides)[0]
        aside = _aside_by_camera(centres[thin], sides[:, None], sides, cameras)
        rims[thin] = ((share > 0.08) & (share < 0.92) & (aside < MIXTURE_TOLERANCE)).any()
    return rims if not rims.all() else ~rims


def _aside_by_camera(point: Floats, one: Floats, other: Floats, cameras: list[Flags]) -> Floats:
    """Return how far a point is from a mixture whose shares may differ between the cameras.

    One camera is less sharp than the other, so an edge has a fringe that looks like neither side.
    """
    gap, rest = one - other, point - other + np.zeros_like(one)
    for bins in cameras:
        share = _mixture(point[bins], one[..., bins], other[..., bins])[0]
        rest[..., bins] -= share.clip(0, 1)[..., None] * gap[..., bins]
    return np.linalg.norm(rest, axis=-1) / (np.linalg.norm(gap, axis=-1) + 1e-10)


def _mixture(points: Floats, one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Return the share of ``one`` in a mixture with ``other``, and how far points are from that."""
    gap, offset = one - other, points - other
    length = np.einsum("...i,...i", gap, gap) + 1e-20
    share = np.einsum("...i,...i", offset, gap) / length
    return share, np.sqrt(np.maximum(np.einsum("...i,...i", offset, offset) / length - share**2, 0))
