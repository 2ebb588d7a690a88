"""Which samples are held out together.

Groups are the user's, else the cube, else the labelled region, else blocks of the image.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.table import as_table, columns_of, is_missing
from napari_hsi.core.typing import Array, Flags, Indices
from napari_hsi.io.tables.columns import find_column
from napari_hsi.learn.copies import FEWEST_COMPARED, copied_groups, spectrum_codes
from napari_hsi.learn.dataset import Dataset

FEWEST_REGIONS = 5
BLOCKS_ACROSS = 8
BLOCK_BUFFER = 2
"""Pixels this near to a held-out block are not trained on."""


@dataclass(frozen=True, eq=False)
class Groups:
    """A group code for each sample, and what a group is, in the plural."""

    codes: Indices
    what: str
    names: Array | None = None
    buffer: int = 0
    column: str | None = None
    """The column that names them, if their names hold for other samples of the same cubes."""
    are_samples: bool = False
    """Whether there are no real groups, so that each sample stands alone."""

    @property
    def count(self) -> int:
        """How many groups there are."""
        return int(self.codes.max()) + 1


def regrouped(table: Any, group: Any) -> xr.DataArray:
    """Make a column, or these values, the group, so that fits inside folds keep it whole too."""
    table, name = as_table(table), "group"
    if group is None:
        return table
    if isinstance(group, str):
        name = find_column(group, columns_of(table), "the table")
        group = table[name].values
    if (values := np.asarray(group)).shape != (len(table),):
        raise DataError(f"There are {values.size:,} groups for {len(table):,} samples.")
    return table.assign_coords(group=("sample", values)).assign_attrs(grouped_by=name)


def find_groups(samples: Dataset, column: str | None = None) -> Groups:
    """Return the groups of a named column, or the largest natural ones."""
    if column is not None:
        columns = columns_of(samples.table)
        column = find_column(column, columns, "the table")
        return _named_groups(columns[column][samples.rows], _plural(samples, column), column)
    for name in ("group", "cube"):
        if (values := samples.column(name)) is not None:
            groups = _named_groups(values, _plural(samples, name), name)
            if groups.count > 1 or (name == "group" and samples.column("y") is None):
                return groups
            if name == "group" and _are_tiles(samples):
                return _blocks(samples)
    if (regions := samples.column("region")) is None or samples.column("y") is None:
        return single_samples(samples)
    groups = _named_groups(regions, "labelled regions")
    enough = (
        groups.count >= FEWEST_REGIONS
        if not samples.legend.names
        else not len(lone_classes(samples, groups))
    )
    return groups if enough else _blocks(samples)


def single_samples(samples: Dataset) -> Groups:
    """Return no grouping at all, as a shuffled split has it."""
    return Groups(np.arange(len(samples)), "samples", are_samples=True)


def lone_classes(samples: Dataset, groups: Groups) -> Indices:
    """Return the classes that lie in one group only, and so cannot be validated."""
    classes = samples.class_indices
    counts = np.bincount(classes)
    a_group_of = np.zeros(len(counts), groups.codes.dtype)
    a_group_of[classes] = groups.codes
    elsewhere = np.bincount(classes, groups.codes != a_group_of[classes])
    return np.flatnonzero((counts > 0) & (elsewhere == 0))


def groups_or_samples(samples: Dataset, groups: Groups) -> Groups:
    """Return the groups of a fold's training samples, or none if too few are left to split.

    That weakens only the inner search; the outer fold is still scored on whole groups.
    """
    present = len(np.unique(samples.class_indices))
    validated = present - len(lone_classes(samples, groups))
    return groups if validated >= min(present, 2) else single_samples(samples)


def with_copies_together(samples: Dataset, groups: Groups) -> tuple[Groups, str]:
    """Merge groups that share identical spectra, as a scan and its converted copy do."""
    bands = Axis.of(samples.table).good_bands
    if len(bands) < FEWEST_COMPARED:
        return groups, ""
    values = samples.table.values
    pairs = copied_groups(spectrum_codes(values, bands, samples.rows), groups.codes)
    if not pairs.size:
        return groups, ""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (groups.count,) * 2)
    count, merged = connected_components(links, directed=False)
    if count == groups.count:
        return groups, ""
    if count == 1:
        return groups, ", but all are copies of each other, so the score is too high"
    return Groups(merged[groups.codes], "copies"), ", and copies of the same spectra kept together"


def _plural(samples: Dataset, column: str) -> str:
    columns = columns_of(samples.table)
    if column == "group":
        column = samples.table.attrs.get("grouped_by", column)
    if column == "group" and np.array_equal(columns[column], columns.get("cube", ())):
        return "cubes"
    return {"group": "groups", "cube": "cubes"}.get(column, f"groups by {column}")


def _named_groups(values: Array, what: str, column: str | None = None) -> Groups:
    if (missing := is_missing(values)).any():
        raise DataError(
            f"{missing.sum():,} samples have no group, so it is unknown what to hold out with "
            "them. Fill in the group column."
        )
    codes, names = pd.factorize(values, sort=values.dtype.kind != "O")
    return Groups(codes, what, np.asarray(names), column=column)


def _are_tiles(samples: Dataset) -> bool:
    """Say whether the samples are from several tiles, whose places in their scans are known."""
    indices, cubes = samples.column("scan_y"), samples.column("cube")
    if indices is None or cubes is None or samples.column("group") is None:
        return False
    return not is_missing(indices).any() and bool((cubes != cubes[0]).any())


def _positions(samples: Dataset, *, in_scan: bool) -> tuple[Indices, Indices]:
    names = ("scan_y", "scan_x") if in_scan else ("y", "x")
    ys, xs = (samples.table[name].values[samples.rows].astype(int) for name in names)
    return ys, xs


def _blocks(samples: Dataset) -> Groups:
    ys, xs = _positions(samples, in_scan=_are_tiles(samples))
    side = max(np.sqrt((np.ptp(ys) + 1) * (np.ptp(xs) + 1)) // BLOCKS_ACROSS, 4 * BLOCK_BUFFER)
    codes = pd.factorize(ys // side * (xs.max() + 1) + xs // side, sort=True)[0]
    return Groups(codes, f"{side:.0f}-pixel blocks", buffer=BLOCK_BUFFER)


def surroundings(samples: Dataset, shape: tuple[int, ...], reach: int) -> Flags:
    """Mark, in an image, the pixels within ``reach`` of these samples of one cube."""
    return _around(*_positions(samples, in_scan=False), shape, reach)


def _around(ys: Indices, xs: Indices, shape: tuple[int, ...], reach: int) -> Flags:
    from scipy.ndimage import maximum_filter

    image = np.zeros(shape, bool)
    image[ys, xs] = True
    return maximum_filter(image, 2 * reach + 1)


def near(samples: Dataset, test: Flags, buffer: int) -> Flags:
    near = np.zeros(len(samples), bool)
    if not buffer or samples.column("y") is None or samples.column("x") is None:
        return near
    tiles = _are_tiles(samples) and len(pd.unique(samples.column("group"))) == 1
    ys, xs = _positions(samples, in_scan=tiles)
    cubes = None if tiles else samples.column("cube")
    cube_of = np.zeros(len(samples), int) if cubes is None else pd.factorize(cubes)[0]
    for cube in np.intersect1d(cube_of[test], cube_of[~test]):
        here = cube_of == cube
        shape = ys[here].max() + 1, xs[here].max() + 1
        near[here] = _around(ys[here & test], xs[here & test], shape, buffer)[ys[here], xs[here]]
    return near
