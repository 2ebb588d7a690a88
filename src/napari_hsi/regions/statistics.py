"""Statistics of the pixels of each region."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import xarray as xr

from napari_hsi.core.blocks import Block, collect_blocks
from napari_hsi.core.lazy import DIMS
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.regions import Regions
from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Array, Floats, Indices


@dataclass(frozen=True)
class Statistics:
    """Each is (layer, region), and NaN where no pixel has a value."""

    mean: Floats
    sd: Floats
    quantiles: Floats
    """(quantile, layer, region)."""


def region_statistics(
    layers_of: Callable[[Block, Runs], Floats],
    count: int,
    cube: xr.DataArray,
    regions: Regions,
    quantiles: Sequence[float] = (),
    progress: Progress = silent,
) -> Statistics:
    """Summarise ``count`` layers of values, leaving out NaN.

    ``layers_of`` gets a block and the runs in it, and returns (layer, flat pixel). A region's
    values are held only until its last block has been read.
    """
    result = np.full((2 + len(quantiles), count, len(regions)), np.nan, np.float32)
    areas, waiting = regions.areas, defaultdict[int, list[Floats]](list)

    def in_block(block: Block) -> list[tuple[int, Floats]]:
        runs = regions.runs.window(*block.window)
        layers, here = layers_of(block, runs), runs.areas(len(regions))
        is_cut = here < areas
        runs = runs[np.argsort(runs.value + is_cut[runs.value] * len(regions), kind="stable")]
        values = layers.take(runs.flat(block.shape[1])[0], axis=1)
        whole, cut = np.flatnonzero((here > 0) & ~is_cut), np.flatnonzero((here > 0) & is_cut)
        ends = here[whole].sum() + np.cumsum([0, *here[cut]])
        result[..., whole] = _summarised(values[:, : ends[0]], here[whole], quantiles)
        pieces = (values[:, first:last].copy() for first, last in pairwise(ends))
        return list(zip(cut.tolist(), pieces, strict=True))

    lacking = areas.copy()
    touch = regions.runs.touch
    for pieces in collect_blocks(in_block, cube, wanted=touch, progress=progress, what="Measuring"):
        for index, values in pieces:
            waiting[index].append(values)
            lacking[index] -= values.shape[1]
        if done := [index for index, _ in pieces if not lacking[index]]:
            values = np.concatenate([part for n in done for part in waiting.pop(n)], axis=1)
            result[..., done] = _summarised(values, areas[done], quantiles)
    return Statistics(result[0], result[1], result[2:])


def map_statistics(values: Floats, regions: Regions, quantiles: Sequence[float] = ()) -> Statistics:
    """Summarise a computed (y, x) or (layer, y, x) map of values."""
    layers = values.reshape(-1, *regions.shape)

    def layers_of(block: Block, runs: Runs) -> Floats:
        return layers[:, *block.window].reshape(len(layers), -1)

    cube = xr.DataArray(layers, dims=DIMS)
    return region_statistics(layers_of, len(layers), cube, regions, quantiles)


def class_counts(classes: Array, values: Sequence[int], regions: Regions) -> Indices:
    """Return (region, value): how many pixels of a (y, x) class map have each of these values."""
    size = len(values) + 1
    lookup = np.full(np.iinfo(classes.dtype).max + 1, len(values), np.intp)
    lookup[list(values)] = range(len(values))
    counts, flat = np.zeros(len(regions) * size, int), classes.reshape(-1)
    for runs in regions.runs.strips() if len(regions.runs) else ():
        first = runs.value.min()
        pixels, cells = runs.with_values((runs.value - first) * size).flat(classes.shape[1])
        found = np.bincount(cells + lookup[flat[pixels]])
        counts[first * size : first * size + len(found)] += found
    return counts.reshape(-1, size)[:, :-1]


def _summarised(values: Floats, sizes: Indices, quantiles: Sequence[float]) -> Floats:
    """Return (statistic, layer, region) of regions that lie end to end. It alters ``values``."""
    result = np.full((2 + len(quantiles), len(values), len(sizes)), np.nan)
    if not len(sizes):
        return result
    firsts = np.cumsum(sizes) - sizes
    if quantiles:
        for first, last in pairwise([*firsts.tolist(), values.shape[1]]):
            values[:, first:last].sort()  # NaN goes last
    for layer, own in zip(values, result.swapaxes(0, 1), strict=True):
        missing, counts = np.flatnonzero(np.isnan(layer)), sizes
        if len(missing):
            counts = sizes - np.diff(np.searchsorted(missing, firsts), append=len(missing))
        last = np.maximum(counts - 1, 0)
        for share, row in zip(quantiles, own[2:], strict=True):
            below, above = (firsts + ends(share * last).astype(int) for ends in (np.floor, np.ceil))
            row[:] = layer[below] + (layer[above] - layer[below]) * (share * last % 1)
        known = np.where(counts, counts, np.nan)
        layer[missing] = 0
        own[0] = np.add.reduceat(layer, firsts, dtype=float) / known
        layer -= own[0].astype(layer.dtype).repeat(sizes)
        layer[missing] = 0
        own[1] = np.sqrt(np.add.reduceat(np.square(layer, dtype=float), firsts) / known)
    return result
