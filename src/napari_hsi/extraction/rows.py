"""The rows that one cube gives: its labelled pixels, or the mean spectra of its objects."""

import json
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import Block, collect_blocks
from napari_hsi.core.cube import as_image, name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.progress import Progress
from napari_hsi.core.source import as_slice
from napari_hsi.core.table import WEIGHT, make_table
from napari_hsi.core.typing import Array, Flags, Floats
from napari_hsi.extraction.mask_fit import EmptyMaskError
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.units import part_means, units_of
from napari_hsi.regions.objects import WholeImage
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.history import History


def label_image(labels: Any, cube: xr.DataArray) -> Array:
    """Return labels as a NumPy image of whole numbers, checked against the cube."""
    image = np.asarray(as_image(labels, cube, "labels"))
    if image.dtype.kind == "f":
        image = np.nan_to_num(image)
    if (
        image.dtype.kind not in "biuf"
        or image.min() < 0
        or (image.dtype.kind == "f" and (image % 1).any())
    ):
        raise DataError("Labels are whole numbers: 0 for unlabelled, and 1 or more for a class.")
    if not image.any():
        raise DataError(f"No pixel of {name_of(cube)} is labelled: the labels are all 0.")
    return image if image.dtype.kind in "iu" else image.astype(np.int32)


def pixel_rows(
    cube: xr.DataArray,
    labels: Array | None,
    kept: Flags | None,
    recipe: Recipe,
    cap: int | None,
    random: np.random.Generator,
    progress: Progress,
) -> xr.DataArray:
    """Return the labelled pixels in the mask, unprocessed, so that any recipe can use them.

    The ``cap`` of each class with the lowest ``random_key`` are kept, here and across cubes.
    Its ``sample_weight`` says how many pixels it stands for.
    """
    whole = labels is None
    labels = np.ones(cube.shape[1:], np.uint8) if labels is None else labels
    labelled = labels != 0
    keep = labelled if kept is None else labelled & kept
    if not keep.any():
        raise EmptyMaskError(
            f"The mask {recipe.mask and recipe.mask.describe()} keeps none of the "
            f"{labelled.sum():,} labelled pixels of {name_of(cube)}. Change or remove the mask."
        )
    regions = _regions(keep if whole else labels)
    ys, xs = np.nonzero(keep)
    random_key = random.random(len(ys))
    weights = draw(labels[ys, xs], random_key, np.ones(len(ys)), cap)
    columns = {}
    if not (drawn := weights > 0).all():
        keep = keep.copy()
        keep[ys[~drawn], xs[~drawn]] = False
        ys, xs, random_key, columns[WEIGHT] = (
            ys[drawn],
            xs[drawn],
            random_key[drawn],
            weights[drawn],
        )
    columns |= {"y": ys, "x": xs, "region": regions[ys, xs], "random_key": random_key}
    columns |= {} if whole else {"label": labels[ys, xs].astype(int)}
    attrs = History.of(cube).attrs()
    if (kind := kind_of(cube)) is not None:
        attrs["kind"] = kind
    return make_table(
        _read(cube, keep, ys * keep.shape[1] + xs, progress), Axis.of(cube), columns, attrs
    )


def object_rows(
    cube: xr.DataArray,
    labels: Array | None,
    kept: Flags | None,
    regions: Any,
    recipe: Recipe,
    progress: Progress,
) -> xr.DataArray:
    """Return a mean spectrum for each object, labelled by the paint on it if there is any."""
    if regions is not None:
        numbers = label_image(regions, cube) * (True if kept is None else kept)
    elif kept is None and labels is not None:
        numbers = labels if isinstance(recipe.unit, WholeImage) else _regions(labels)
    else:
        numbers = units_of(cube, kept, recipe)
    if not numbers.any():
        raise EmptyMaskError(
            f"The mask {recipe.mask and recipe.mask.describe()} keeps nothing in {name_of(cube)}: "
            "no plant or object was found."
        )
    processed = apply_steps(cube, History.of(cube).remaining(recipe.pixel_steps))
    if labels is None:
        return part_means(processed, numbers, recipe, progress)
    numbers, label_of, unlabelled = _labelled_objects(numbers, labels, recipe)
    if not numbers.any():
        raise EmptyMaskError(f"The mask keeps no labelled object in {name_of(cube)}.")
    table = part_means(processed, numbers, recipe, progress)
    table = table.assign_coords(label=("sample", label_of[table["object"].values]))
    if unlabelled:
        note = f"{unlabelled} objects of {name_of(cube)} carry no label and have no row."
        table.attrs["notes"] = json.dumps([note])
    return table


def draw(classes: Array, random_key: Floats, weights: Floats, cap: int | None) -> Floats:
    """Return the weights with the ``cap`` lowest keys of each class standing for all of it."""
    weights = weights.copy()
    if cap is not None and len(random_key) >= cap:
        for value in np.unique(classes):
            if len(members := np.flatnonzero(classes == value)) >= cap:
                total, weights[members] = weights[members].sum(), 0
                weights[members[np.argpartition(random_key[members], cap - 1)[:cap]]] = total / cap
    return weights


def mask_where(
    mask: xr.DataArray, cube: xr.DataArray, labelled: Flags, progress: Progress
) -> Flags:
    """Compute the mask only in the blocks that hold labels."""
    result = np.zeros(labelled.shape, bool)
    pieces = collect_blocks(
        lambda block, piece: (block.window, piece),
        cube,
        mask,
        wanted=lambda rows, cols: bool(labelled[rows, cols].any()),
        progress=progress,
        what="Masking",
    )
    for window, piece in pieces:
        result[window] = piece
    return result


def _read(cube: xr.DataArray, keep: Flags, flat_indices: Array, progress: Progress) -> Floats:
    bands, spectra = np.arange(len(cube)), np.empty((len(flat_indices), len(cube)), np.float32)

    def read_block(block: Block, piece: Flags) -> None:
        for indices, tile in block.spectra(bands, piece):
            ys, xs = np.divmod(np.r_[indices], piece.shape[1])
            in_cube = (ys + block.origin[0]) * keep.shape[1] + xs + block.origin[1]
            spectra[as_slice(np.searchsorted(flat_indices, in_cube))] = tile

    def wanted(rows: slice, cols: slice) -> bool:
        return bool(keep[rows, cols].any())

    what = "Reading pixels"
    list(collect_blocks(read_block, cube, keep, wanted=wanted, progress=progress, what=what))
    return spectra


def _regions(labels: Array) -> Array:
    """Number the connected regions of each class."""
    from skimage.measure import label

    return label(labels, connectivity=2)


def _labelled_objects(numbers: Array, labels: Array, recipe: Recipe) -> tuple[Array, Array, int]:
    """Return the painted objects, the label of each number, and how many had no paint.

    An object with two classes on it is replaced by its painted regions: either label would be
    wrong for the whole. A stray touch of under a tenth of its paint does not count.
    """
    painted = (numbers != 0) & (labels != 0)
    count = int(numbers.max()) + 1
    classes, codes = np.unique(labels[painted], return_inverse=True)
    cells = numbers[painted].astype(int) * len(classes) + codes
    votes = np.bincount(cells, minlength=count * len(classes)).reshape(count, len(classes))
    if not len(classes):
        return np.zeros_like(numbers), np.zeros(count, int), 0
    total = votes.sum(axis=1)
    label_of = np.where(votes.max(axis=1) >= 0.9 * total, classes[votes.argmax(axis=1)], 0) * (
        total > 0
    )
    unlabelled = np.count_nonzero(total[np.unique(numbers[numbers != 0])] == 0)
    mixed = np.where(((total > 0) & (label_of == 0))[numbers], labels, 0)
    numbers = np.where(label_of[numbers] != 0, numbers, 0)
    if mixed.any():
        pieces = mixed if isinstance(recipe.unit, WholeImage) else _regions(mixed)
        extra = np.zeros(int(pieces.max()) + 1, int)
        extra[pieces] = mixed
        numbers = np.where(pieces != 0, pieces.astype(int) + count - 1, numbers)
        label_of = np.append(label_of, extra[1:])
    return numbers, label_of.astype(int), int(unlabelled)
