"""The rows that one cube gives: its labelled pixels, or the mean spectra of its objects."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import Block, collect_blocks
from napari_hsi.core.cube import as_image, name_of
from napari_hsi.core.errors import DataError, some_of
from napari_hsi.core.kinds import LEVELLING, kind_of
from napari_hsi.core.progress import Progress
from napari_hsi.core.regions import Regions
from napari_hsi.core.runs import Runs
from napari_hsi.core.source import as_slice
from napari_hsi.core.table import WEIGHT, make_table
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.core.wording import counted
from napari_hsi.extraction.mask_fit import EmptyMaskError
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.units import part_means
from napari_hsi.regions.objects import WholeImage
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.history import History


def label_runs(labels: Any, cube: xr.DataArray) -> Runs:
    """Return the labelled pixels of an image, checked against the cube."""
    runs = Runs.of(as_image(labels, cube, "labels"))
    if (runs.value < -1).any():
        raise DataError("Labels are whole numbers: 0 for unlabelled, and 1 or more for a class.")
    if not len(runs := runs[runs.value > 0]):
        raise DataError(f"No pixel of {name_of(cube)} is labelled: the labels are all 0.")
    return runs


def within(runs: Runs, mask: Any, cube: xr.DataArray, progress: Progress) -> Runs:
    """Return the parts of the runs that a mask keeps. It is computed only in their blocks."""

    def in_block(block: Block, piece: Array) -> Runs:
        return runs.window(*block.window).overlap(Runs.of(piece))[0].moved(*block.origin)

    return Runs.joined(
        collect_blocks(in_block, cube, mask, wanted=runs.touch, progress=progress, what="Masking")
    )


def regions_within(regions: Regions, mask: Any, cube: xr.DataArray, progress: Progress) -> Regions:
    """Return the regions with only the pixels that a mask keeps, if there is a mask."""
    if mask is None:
        return regions
    return regions.with_runs(within(regions.runs, mask, cube, progress))


def pixel_rows(
    cube: xr.DataArray,
    labels: Runs | None,
    kept: Runs,
    recipe: Recipe,
    cap: int | None,
    random: np.random.Generator,
    progress: Progress,
) -> xr.DataArray:
    """Return the labelled pixels that are ``kept``, unprocessed, so that any recipe can use them.

    The ``cap`` of each class with the lowest ``random_key`` are kept, here and across cubes.
    Its ``sample_weight`` says how many pixels it stands for.
    """
    if not len(kept):
        count = cube.shape[1] * cube.shape[2] if labels is None else labels.length.sum()
        raise EmptyMaskError(
            f"The mask {recipe.mask and recipe.mask.describe()} keeps none of the "
            f"{count:,} labelled pixels of {name_of(cube)}. Change or remove the mask."
        )
    positions, random_key, weights = _sample(kept, cap, random)
    ys, xs, run = kept.pixels_at(positions)
    pieces = (kept if labels is None else labels).connected().at(kept.y, kept.start)
    columns: dict[str, Array] = {} if (weights == 1).all() else {WEIGHT: weights}
    columns |= {"y": ys, "x": xs, "region": pieces[run].astype(int), "random_key": random_key}
    columns |= {} if labels is None else {"label": kept.value[run]}
    attrs = History.of(cube).attrs()
    if (kind := kind_of(cube)) is not None:
        attrs["kind"] = kind
    attrs |= {key: cube.attrs[key] for key in ("references", LEVELLING) if key in cube.attrs}
    return make_table(_read(cube, ys, xs, progress), Axis.of(cube), columns, attrs)


def object_rows(
    cube: xr.DataArray, objects: Regions, labels: Runs | None, recipe: Recipe, progress: Progress
) -> xr.DataArray:
    """Return a mean spectrum for each object, labelled by the paint on it if there is any."""
    if not len(objects.runs):
        raise EmptyMaskError(
            f"The mask {recipe.mask and recipe.mask.describe()} keeps nothing in {name_of(cube)}: "
            "no plant or object was found."
        )
    processed = apply_steps(cube, History.of(cube).remaining(recipe.pixel_steps))
    if labels is None:
        return part_means(processed, objects, recipe, progress)
    objects, classes, unlabelled = _labelled_objects(objects, labels, recipe)
    if not len(objects):
        raise EmptyMaskError(f"The mask keeps no labelled object in {name_of(cube)}.")
    table = part_means(processed, objects, recipe, progress).assign_coords(
        label=("sample", classes)
    )
    if unlabelled:
        note = (
            f"{name_of(cube)} has {counted(len(unlabelled), 'object')} with no label, and so "
            f"with no row: {some_of(unlabelled)}."
        )
        table.attrs["notes"] = json.dumps([note])
    return table


def subsample_weights(
    classes: Array, random_key: Floats, weights: Floats, cap: int | None
) -> Floats:
    """Return the weights with the ``cap`` lowest keys of each class standing for all of it."""
    weights = weights.copy()
    if cap is not None and len(random_key) >= cap:
        for value in np.unique(classes):
            if len(members := np.flatnonzero(classes == value)) >= cap:
                total, weights[members] = weights[members].sum(), 0
                weights[members[np.argpartition(random_key[members], cap - 1)[:cap]]] = total / cap
    return weights


def _sample(
    runs: Runs, cap: int | None, random: np.random.Generator
) -> tuple[Indices, Floats, Floats]:
    """Draw strip by strip. Return the positions among the pixels, their keys and their weights."""
    runs = runs.with_values(np.unique(runs.value, return_inverse=True)[1])
    totals, seen = runs.areas(), 0
    limits = np.ones(len(totals))  # no key above its class's can still be among the lowest
    held: list[list[Array]] = []
    for strip in runs.strips():
        if (
            cap is not None
            and sum(len(part[0]) for part in held) > 2 * np.minimum(totals, cap).sum()
        ):
            held = [_lowest(held, cap)]
            highest = pd.Series(held[0][2]).groupby(held[0][1]).agg(["max", "size"])
            full = highest[highest["size"] == cap]
            limits[full.index] = full["max"]
        classes = strip.value.repeat(strip.length)
        keys = random.random(len(classes))
        low = np.flatnonzero(keys < limits[classes])
        held.append([seen + low, classes[low], keys[low]])
        seen += len(classes)
    positions, classes, keys = _lowest(held, cap)
    return positions, keys, (totals / np.bincount(classes))[classes]


def _lowest(parts: list[list[Array]], cap: int | None) -> list[Array]:
    positions, classes, keys = map(np.concatenate, zip(*parts, strict=True))
    kept = subsample_weights(classes, keys, np.ones(len(keys)), cap) > 0
    return [positions[kept], classes[kept], keys[kept]]


def _read(cube: xr.DataArray, ys: Indices, xs: Indices, progress: Progress) -> Floats:
    """Read pixels that are in the order of the rows."""
    bands, spectra = np.arange(len(cube)), np.empty((len(ys), len(cube)), np.float32)

    def inside(rows: slice, cols: slice) -> Indices:
        first, last = np.searchsorted(ys, [rows.start, rows.stop])
        return first + np.flatnonzero((xs[first:last] >= cols.start) & (xs[first:last] < cols.stop))

    def read_block(block: Block) -> None:
        own, keep, done = inside(*block.window), np.zeros(block.shape, bool), 0
        keep[ys[own] - block.origin[0], xs[own] - block.origin[1]] = True
        for _, tile in block.spectra(bands, keep):
            spectra[as_slice(own[done : done + len(tile)])] = tile
            done += len(tile)

    def wanted(rows: slice, cols: slice) -> bool:
        return len(inside(rows, cols)) > 0

    list(collect_blocks(read_block, cube, wanted=wanted, progress=progress, what="Reading pixels"))
    return spectra


def _labelled_objects(
    objects: Regions, labels: Runs, recipe: Recipe
) -> tuple[Regions, Indices, list[str]]:
    """Return the painted objects, the label of each, and the names of those with no paint.

    An object with two classes on it is replaced by its painted regions: either label would be
    wrong for the whole. A stray touch of under a tenth of its paint does not count.
    """
    painted, values = objects.runs.overlap(labels)
    classes, codes = np.unique(values, return_inverse=True)
    size = max(len(classes), 1)
    cells = painted.with_values(painted.value * size + codes)
    votes = cells.areas(len(objects) * size).reshape(-1, size)
    total = votes.sum(axis=1)
    is_pure = (total > 0) & (votes.max(axis=1) >= 0.9 * total)
    mixed = cells[~is_pure[painted.value]]
    by_class = isinstance(recipe.unit, WholeImage) or mixed.overlaps
    pieces = mixed.value if by_class else mixed.connected().value
    _, firsts, pieces = np.unique(pieces, return_index=True, return_inverse=True)
    parents, piece_codes = np.divmod(mixed.value[firsts], size)

    pure, chosen = objects.only(is_pure), np.append(np.flatnonzero(is_pure), parents)
    result = Regions(
        objects.shape,
        np.append(pure.numbers, objects.numbers[-1] + 1 + np.arange(len(parents))),
        Runs.joined([pure.runs, mixed.with_values(pieces + len(pure))]),
        None if objects.names is None else objects.names[chosen],
        {name: cells[chosen] for name, cells in objects.fields.items()},
    )
    names = objects.numbers if objects.names is None else objects.names
    codes = np.append(votes.argmax(axis=1)[is_pure], piece_codes)
    return result, classes[codes], [str(name) for name in names[total == 0]]
