"""Trays and tiles: lazy cuts of a long scan, named so that validation keeps neighbours together.

A cut carries three attributes. ``piece`` is its own name, ``group`` is what is held out whole, and
``origin`` is the row and column of the scan at which it starts.
"""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.blocks import computed_mask
from napari_hsi.core.cube import as_cube, name_of
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.grid import window_of, with_current_transform
from napari_hsi.core.typing import AnyArray, Flags, Indices
from napari_hsi.regions.masks import Mask, make_mask

MAX_TILES = 100_000
EMPTY_SHARE = 0.02
"""A row is empty, and a tray is debris, below this share of the fullest one."""

Span = tuple[int, int]


@checked
def cut_trays(
    cube: xr.DataArray,
    mask: Mask | str | Mapping[str, Any] | AnyArray = "auto",
    *,
    rectangles: Iterable[AnyArray] | None = None,
    min_gap: int | None = None,
) -> list[xr.DataArray]:
    """Cut a long scan into its trays.

    Parameters
    ----------
    mask
        A (y, x) image, or a mask's name or settings. It is computed now, and trays are the
        stretches of rows between its gaps.
    rectangles
        ``((top, bottom), (left, right))`` in pixels for each tray, to cut those instead.
    min_gap
        The fewest empty rows that make a gap; by default a twentieth of the scan's width. Each cut
        reaches this far into the gaps beside it.

    Returns
    -------
    list of xarray.DataArray
        A lazy cube for each tray, which is a group of its own in validation.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> halves = [((0, 24), (0, 64)), ((24, 48), (0, 64))]
    >>> [tray.shape for tray in cube.hsi.trays(rectangles=halves)]
    [(93, 24, 64), (93, 24, 64)]
    """
    cube = as_cube(cube)
    if rectangles is None:
        if isinstance(mask, Mask | str | Mapping):
            mask = make_mask(cube, mask)
        gap = max(cube.shape[2] // 20, 2) if min_gap is None else _pixels(min_gap, "min_gap")
        kept = computed_mask(mask, cube)
        if kept is None or not kept.any():
            raise DataError(
                f"Found no trays in {_name(cube)}: the mask is empty. "
                "Try another mask, or give rectangles."
            )
        windows = [window_of(cube, rows) for rows in _tray_rows(kept, gap)]
    else:
        windows = [window_of(cube, *_sides(rectangle)) for rectangle in rectangles]
    names = [f"{_name(cube)} tray {number}" for number in range(1, len(windows) + 1)]
    return [_cut(cube, window, name, name) for window, name in zip(windows, names, strict=True)]


@checked
def cut_tiles(cube: xr.DataArray, size: int | tuple[int, int]) -> list[xr.DataArray]:
    """Cut a scan or a tray into tiles.

    Parameters
    ----------
    size
        A tile's side, or its (height, width), in pixels. Tiles at the lower and right edges may be
        smaller.

    Returns
    -------
    list of xarray.DataArray
        The lazy tiles, row by row. All share the group of what was cut.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> len(cube.hsi.tiles(32))
    4
    """
    cube = as_cube(cube)
    sizes = size if isinstance(size, tuple | list) and len(size) == 2 else (size, size)
    height, width = (_pixels(side, "A tile's side") for side in sizes)
    tops, lefts = range(0, cube.shape[1], height), range(0, cube.shape[2], width)
    if len(tops) * len(lefts) > MAX_TILES:
        raise RecipeError(
            f"Tiles of {height} x {width} pixels would number {len(tops) * len(lefts):,}; "
            f"the limit is {MAX_TILES:,}. Use larger tiles."
        )
    name, group = _name(cube), cube.attrs.get("group", _name(cube))
    return [
        _cut(cube, window_of(cube, (y, y + height), (x, x + width)), f"{name} tile {number}", group)
        for number, (y, x) in enumerate(itertools.product(tops, lefts), start=1)
    ]


def _name(cube: xr.DataArray) -> str:
    return cube.attrs.get("piece") or name_of(cube, "scan")


def _cut(cube: xr.DataArray, window: dict[str, slice], piece: str, group: str) -> xr.DataArray:
    top, left = cube.attrs.get("origin", (0, 0))
    origin = top + window["y"].start, left + window["x"].start
    cut = with_current_transform(cube.isel(window))
    return cut.assign_attrs(piece=piece, group=group, origin=origin)


def _pixels(given: Any, what: str) -> int:
    if not isinstance(given, int | np.integer) or given < 1:
        raise RecipeError(f"{what} must be a whole number of pixels, at least 1, not {given!r}.")
    return int(given)


def _sides(rectangle: Any) -> list[Span]:
    try:
        (top, bottom), (left, right) = rectangle
        return [(max(round(a), 0), max(round(b), 0)) for a, b in [(top, bottom), (left, right)]]
    except (TypeError, ValueError, OverflowError) as error:
        raise RecipeError(
            f"A rectangle is ((top, bottom), (left, right)) in pixels, not {rectangle!r:.80}."
        ) from error


def _tray_rows(mask: Flags, gap: int) -> list[Span]:
    counts = mask.sum(axis=1)
    filled = np.flatnonzero(counts > EMPTY_SHARE * np.percentile(counts[counts > 0], 90))
    runs: list[Indices] = np.split(filled, np.flatnonzero(np.diff(filled) > gap) + 1)
    areas = np.array([counts[run].sum() for run in runs])
    spans = [(int(run[0]), int(run[-1]) + 1) for run in runs]
    spans = list(itertools.compress(spans, areas >= EMPTY_SHARE * areas.max()))
    middles = [(above[1] + below[0]) // 2 for above, below in itertools.pairwise(spans)]
    limits = itertools.pairwise([0, *middles, len(mask)])
    return [
        (max(top - gap, first), min(bottom + gap, last))
        for (top, bottom), (first, last) in zip(spans, limits, strict=True)
    ]
