"""The pixels whose centres polygons cover, as runs.

GDAL fills an image of the whole mosaic, in which one polygon hides another. Here each row's
crossings of the edges are paired, so the work and the memory follow the outlines.
"""

import re
from dataclasses import dataclass

import numpy as np
import xarray as xr

from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.runs import Runs, ranges
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.io.outlines.drawing import Polygon

Margin = float | str
"""Pixels, or text with a unit, such as "0.3 m"."""

_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "ft": 304.8}
_MARGIN = re.compile(r"(\d+(?:[.,]\d*)?|[.,]\d+) *(px|pixels?|mm|cm|m|in|ft|)")
_EDGES_AT_ONCE = 1024


@dataclass(frozen=True)
class _Edges:
    starts: Floats
    ends: Floats
    polygon: Indices


def margin_in_pixels(margin: Margin, cube: xr.DataArray) -> tuple[float, float]:
    """Return how many columns and rows a margin spans."""
    text = f"{margin:f}" if isinstance(margin, float) else str(margin).strip().lower()
    if (found := _MARGIN.fullmatch(text)) is None:
        raise DataError(f'A margin is a length such as "2 px" or "0.3 m", not {margin!r:.40}.')
    length, unit, size = float(found[1].replace(",", ".")), found[2], pixel_size_mm(cube)
    if length and not unit and size is not None:
        raise DataError(
            f'Give the margin a unit, as in "{length:g} px", "{length:g} mm" or "{length:g} m".'
        )
    if not length or unit not in _MILLIMETRES:
        return length, length
    if size is None:
        raise DataError(
            f"The size of a pixel of {name_of(cube)} is not known. Give it, or the margin in px."
        )
    return length * _MILLIMETRES[unit] / size[1], length * _MILLIMETRES[unit] / size[0]


def burn(
    shapes: list[list[Polygon]], size: tuple[int, int], margin: tuple[float, float] = (0, 0)
) -> Runs:
    """Return the pixels of each feature, with its index as their value.

    Those that lie nearer than ``margin`` to its outline are left out.
    """
    owners = np.repeat(np.arange(len(shapes)), [len(own) for own in shapes])
    edges = _edges([polygon for own in shapes for polygon in own])
    # Each feature gets rows of its own, so that only its own parts are merged.
    inside = _stacked(_fill(edges, size), owners, size[0]).flattened()
    if any(margin):
        rims = []
        for first in range(0, len(edges.polygon), _EDGES_AT_ONCE):
            part = slice(first, first + _EDGES_AT_ONCE)
            near = _fill(_around(edges.starts[part], edges.ends[part], np.array(margin)), size)
            rims.append(_stacked(near, owners[edges.polygon[part]], size[0]).flattened())
        rim = Runs.joined(rims).flattened()
        inside = Runs.joined([inside, rim.with_values(rim.value + 1)]).flattened()
        inside = inside[inside.value == 1]
    feature, y = np.divmod(inside.y, size[0])
    return Runs.joined([Runs(y, inside.start, inside.stop, feature)])


def _edges(polygons: list[Polygon]) -> _Edges:
    rings = [ring for polygon in polygons for ring in polygon]
    counts = [sum(len(ring) - 1 for ring in polygon) for polygon in polygons]
    return _Edges(
        np.concatenate([ring[:-1] for ring in rings]),
        np.concatenate([ring[1:] for ring in rings]),
        np.repeat(np.arange(len(polygons)), counts),
    )


def _fill(edges: _Edges, size: tuple[int, int]) -> Runs:
    """Return unsorted runs between every other crossing, with the polygon as their value."""
    downwards = (edges.starts[:, 1] < edges.ends[:, 1])[:, None]
    (x0, y0), (x1, y1) = (
        np.where(downwards, *pair).T
        for pair in [(edges.starts, edges.ends), (edges.ends, edges.starts)]
    )
    first, last = (np.ceil(y - 0.5).clip(0, size[0]).astype(int) for y in (y0, y1))
    edge, y = np.arange(len(first)).repeat(last - first), ranges(first, last - first)
    x = x0[edge] + (y + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    x, polygon = np.floor(x + 0.5).clip(0, size[1]).astype(int), edges.polygon[edge]
    order = np.lexsort((x, polygon * size[0] + y))
    entering, leaving = order[::2], order[1::2]
    runs = Runs(y[entering], x[entering], x[leaving], polygon[entering])
    return runs[runs.length > 0]


def _stacked(runs: Runs, owners: Indices, height: int) -> Runs:
    rows = owners[runs.value] * height + runs.y
    return Runs(rows, runs.start, runs.stop, np.ones(len(runs), int))


def _around(starts: Floats, ends: Floats, margin: Floats) -> _Edges:
    """Return, for each edge, the polygon with round ends that holds what is within the margin."""
    along = (ends - starts) / margin
    angles = np.arctan2(along[:, 1:], along[:, :1]) + np.linspace(-np.pi / 2, np.pi / 2, 17)
    cap = np.stack([np.cos(angles), np.sin(angles)], axis=-1) * margin
    corners = np.concatenate([ends[:, None] + cap, starts[:, None] - cap], axis=1).round(6)
    polygon = np.arange(len(starts)).repeat(corners.shape[1])
    return _Edges(corners.reshape(-1, 2), np.roll(corners, -1, axis=1).reshape(-1, 2), polygon)
