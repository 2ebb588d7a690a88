"""The rows that one cube gives: its labelled pixels, or the mean spectra of its objects."""

import json
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import Block, collect_blocks, compute
from napari_hsi.core.cube import as_image, kind_of, name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.core.source import as_slice
from napari_hsi.core.table import make_table
from napari_hsi.core.typing import Array, Flags, Floats
from napari_hsi.recipes.masking import recipe_mask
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
    recipe: Recipe,
    cap: int | None,
    random: np.random.Generator,
    progress: Progress,
) -> xr.DataArray:
    """Return the labelled pixels in the mask, unprocessed, so that any recipe can use them.

    Each has a random ``lot``; the lowest ``cap`` of each class are kept, here and across cubes.
    """
    whole = labels is None
    labels = np.ones(cube.shape[1:], np.uint8) if labels is None else labels
    labelled = labels != 0
    keep = labelled & _mask_where(cube, recipe, labelled, progress)
    if not keep.any():
        raise DataError(
            f"The mask {recipe.mask and recipe.mask.describe()} keeps none of the "
            f"{labelled.sum():,} labelled pixels of {name_of(cube)}. Change or remove the mask."
        )
    notes = _masked_out_notes(cube, labels, keep)
    regions = _regions(keep if whole else labels)
    ys, xs = np.nonzero(keep)
    lot = random.random(len(ys))
    if not (drawn := lowest_lots(labels[ys, xs], lot, cap)).all():
        keep[ys[~drawn], xs[~drawn]] = False
        ys, xs, lot = ys[drawn], xs[drawn], lot[drawn]
    columns = {"y": ys, "x": xs, "region": regions[ys, xs], "lot": lot}
    columns |= {} if whole else {"label": labels[ys, xs].astype(int)}
    attrs = History.of(cube).attrs() | {"notes": json.dumps(notes)}
    attrs |= {} if drawn.all() else {"capped": "yes"}
    if (kind := kind_of(cube)) is not None:
        attrs["kind"] = kind
    return make_table(
        _read(cube, keep, ys * keep.shape[1] + xs, progress), Axis.of(cube), columns, attrs
    )


def object_rows(
    cube: xr.DataArray, labels: Array | None, regions: Any, recipe: Recipe, progress: Progress
) -> xr.DataArray:
    """Return a mean spectrum for each object, labelled by the paint on it if there is any."""
    mask = recipe_mask(cube, recipe)
    kept = None if mask is None else compute(mask, progress=progress, what="Masking")
    if regions is not None:
        numbers = label_image(regions, cube) * (True if kept is None else kept)
    elif kept is None and labels is not None:
        numbers = labels if isinstance(recipe.unit, WholeImage) else _regions(labels)
    else:
        numbers = units_of(cube, kept, recipe)
    if not numbers.any():
        raise DataError(
            f"The mask {recipe.mask and recipe.mask.describe()} keeps nothing in {name_of(cube)}: "
            "no plant or object was found."
        )
    processed = apply_steps(cube, History.of(cube).remaining(recipe.pixel_steps))
    notes = (
        [f"{name_of(cube)}: {mask.attrs['note']}"]
        if mask is not None and "note" in mask.attrs
        else []
    )
    if labels is None:
        return part_means(processed, numbers, recipe, progress).assign_attrs(
            notes=json.dumps(notes)
        )
    numbers, label_of, unlabelled = _labelled_objects(numbers, labels, recipe)
    if not numbers.any():
        raise DataError(f"The mask keeps no labelled object in {name_of(cube)}.")
    table = part_means(processed, numbers, recipe, progress)
    notes += [f"{unlabelled} objects of {name_of(cube)} carry no label and have no row."] * (
        unlabelled > 0
    )
    table = table.assign_coords(label=("sample", label_of[table["object"].values]))
    return table.assign_attrs(notes=json.dumps(notes))


def lowest_lots(classes: Array, lot: Floats, cap: int | None) -> Flags:
    """Mark the ``cap`` lowest lots of each class."""
    drawn = np.ones(len(lot), bool)
    if cap is not None and len(lot) > cap:
        for value in np.unique(classes):
            if len(members := np.flatnonzero(classes == value)) > cap:
                drawn[members[np.argpartition(lot[members], cap)[cap:]]] = False
    return drawn


def _mask_where(cube: xr.DataArray, recipe: Recipe, labelled: Flags, progress: Progress) -> Flags:
    """Compute the mask only in the blocks that hold labels."""
    mask = recipe_mask(cube, recipe)
    if mask is None:
        return labelled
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


def _masked_out_notes(cube: xr.DataArray, labels: Array, keep: Flags) -> list[str]:
    removed = np.unique(labels[(labels != 0) & ~keep])
    lost = removed[~np.isin(removed, labels[keep])]
    return [f"The mask removed every pixel of class {value} in {name_of(cube)}." for value in lost]


def _read(cube: xr.DataArray, keep: Flags, flat_places: Array, progress: Progress) -> Floats:
    bands, spectra = np.arange(len(cube)), np.empty((len(flat_places), len(cube)), np.float32)

    def read_block(block: Block, piece: Flags) -> None:
        for places, tile in block.spectra(bands, piece):
            ys, xs = np.divmod(np.r_[places], piece.shape[1])
            in_cube = (ys + block.origin[0]) * keep.shape[1] + xs + block.origin[1]
            spectra[as_slice(np.searchsorted(flat_places, in_cube))] = tile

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
