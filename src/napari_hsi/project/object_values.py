"""Values for single objects. They are tied to pixels, so no later mask moves them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from napari_hsi.core.blocks import compute
from napari_hsi.core.errors import DataError, some_of
from napari_hsi.core.files import fingerprint
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import Array
from napari_hsi.project.anchors import Anchor, anchors_of, objects_at
from napari_hsi.project.entries import Entry
from napari_hsi.project.first_format import first_numbers
from napari_hsi.project.regions import DrawnRegions
from napari_hsi.recipes.masking import recipe_mask
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.recipes.units import unit_of, units_of

NEEDS_MASK = "Objects come from a mask. Choose one on the Objects page."
_MOST_REMEMBERED = 4096
_KEYS_OF_A_SHEET = 10**8
"""A key is the sheet's number, plus a multiple of this if an earlier sheet met another mask."""


@dataclass(frozen=True)
class Placed:
    """A cube's values on the objects of one mask."""

    cells: dict[str, dict[int, str]]
    """For each column, the cell of each numbered object that has one."""
    note: str = ""
    """Which values found no object of their own."""

    @classmethod
    def of_regions(cls, regions: DrawnRegions) -> "Placed":
        """Drawn regions keep their numbers under any mask."""
        cells = regions.cells.items()
        return cls({name: {n: text for n, text in own.items() if text} for name, own in cells})

    @classmethod
    def on(cls, entry: Entry, numbers: Array) -> "Placed":
        """Place the values of an anchored cube on an image of its objects."""
        found = objects_at(list(entry.anchors.values()), numbers).tolist()
        number_of, cells = dict(zip(entry.anchors, found, strict=True)), {}
        lost: dict[str, None] = {}
        for name, own in entry.object_fields.items():
            # An object that two have merged into has the value of neither.
            claims = Counter(number_of.get(key, 0) for key in own)
            alone = {key for key in own if number_of.get(key) and claims[number_of[key]] == 1}
            cells[name] = {number_of[key]: own[key] for key in own if key in alone and own[key]}
            lost |= {str(k % _KEYS_OF_A_SHEET): None for k in own if k not in alone and own[k]}
        note = (
            f"In {entry.name}, the mask has lost or merged the lab sheet's object "
            f"{some_of(list(lost))}, so those values are not used."
        )
        return cls(cells, note if lost else "")


_remembered: dict[Any, Placed] = {}


def numbered_objects(entry: Entry, recipe: Recipe, progress: Progress = silent) -> Array:
    """Read the image of a cube's numbered objects."""
    mask = recipe_mask(cube := entry.open(), recipe)
    return units_of(cube, None if mask is None else compute(mask, progress=progress), recipe)


def placed(
    entry: Entry, recipe: Recipe, progress: Progress = silent, numbers: Array | None = None
) -> Placed:
    """Return a cube's values by the numbers of the recipe's objects, which may be given."""
    if entry.regions is not None:
        return Placed.of_regions(entry.regions)
    finding = recipe.mask, recipe.smoothing, recipe.cleanup, unit_of(recipe), recipe.seed
    values = entry.object_fields, entry.anchors, entry.numbered_by
    key = entry.source, fingerprint(entry.path), finding, hash(repr(values))
    if (found := _remembered.get(key)) is None:
        numbers = numbered_objects(entry, recipe, progress) if numbers is None else numbers
        found = Placed.on(anchored(entry, recipe, progress), numbers)
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[key] = found
    return found


def anchored(entry: Entry, recipe: Recipe, progress: Progress = silent) -> Entry:
    """Tie values that format 1 kept by number alone to the objects that they were on.

    ``recipe`` counts only if the project had no mask yet.
    """
    if entry.numbered_by is None:
        return entry
    saved, opening = entry.numbered_by
    if saved.mask is not None or all(set(own) == {1} for own in entry.object_fields.values()):
        recipe = saved
    elif recipe.mask is None:
        return entry
    numbers = first_numbers(replace(entry, opening=opening).open(), recipe, progress)
    return replace(entry, anchors=dict(enumerate(anchors_of(numbers), 1)), numbered_by=None)


def with_values(entry: Entry, anchors: list[Anchor], cells: Mapping[str, list[str]]) -> Entry:
    """Return an anchored entry with these columns, which have a cell for each anchor."""
    kept = {name: own for name, own in entry.object_fields.items() if name not in cells}
    used = {key for own in kept.values() for key in own}
    known = {key: anchor for key, anchor in entry.anchors.items() if key in used}
    keys = range(1, len(anchors) + 1)
    if any(known.get(key, anchor) != anchor for key, anchor in enumerate(anchors, 1)):
        start = (max(used) // _KEYS_OF_A_SHEET + 1) * _KEYS_OF_A_SHEET
        keys = range(start + 1, start + len(anchors) + 1)
    columns = {name: dict(zip(keys, texts, strict=True)) for name, texts in cells.items()}
    known |= dict(zip(keys, anchors, strict=True))
    return replace(entry, object_fields=kept | columns, anchors=known)


def need_mask(recipe: Recipe) -> None:
    """Refuse a recipe that finds no objects."""
    if recipe.mask is None:
        raise DataError(NEEDS_MASK)
