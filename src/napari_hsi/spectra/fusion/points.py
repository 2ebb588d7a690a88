"""Matching points that a user has picked in both cubes."""

import os
from typing import Any

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Floats

COLUMNS = ("first_y", "first_x", "second_y", "second_x")
LOOSEST = 3.0
"""How many coarse pixels a click may be off, or as many hundredths of a large cube's width."""


def matrix_from_points(
    given: Any, first: tuple[int, ...], second: tuple[int, ...]
) -> tuple[Floats, float | None]:
    """Return the matrix between cubes of these shapes, and how far off it leaves the points.

    Three points always fit, so they say nothing of the error.
    """
    from skimage.transform import AffineTransform

    points = _as_points(given)
    ours, theirs = points[:, :2], points[:, 2:]
    for own, shape, which in [(ours, first, "first"), (theirs, second, "second")]:
        if (outside := ((own < -1) | (own > shape)).any(axis=1)).any():
            y, x = own[outside][0]
            raise DataError(
                f"The point ({y:g}, {x:g}) lies outside the {which} cube, which has {shape[0]} "
                f"rows and {shape[1]} columns. Give the row (y) before the column (x)."
            )
        if np.linalg.svd((own - own.mean(axis=0)) / shape, compute_uv=False)[1] < 0.01:
            raise DataError(f"The points lie on one line in the {which} cube. Spread them out.")
    matrix = np.array(AffineTransform.from_estimate(ours, theirs))
    spans = np.maximum(np.hypot(*matrix[:2, :2].T), 1)
    misses = np.hypot(*((ours @ matrix[:2, :2].T + matrix[:2, 2] - theirs) / spans).T)
    if not misses.max() <= LOOSEST * max(1, min(first[1], second[1]) / 300):
        raise DataError(
            f"The points do not fit one alignment: pair {misses.argmax() + 1} is "
            f"{misses.max():.1f} pixels off. Check that each pair marks the same spot."
        )
    spare = len(points) - 3
    return matrix, float(np.sqrt((misses**2).sum() / spare)) if spare else None


def _as_points(given: Any) -> Floats:
    if isinstance(given, str | os.PathLike):
        from napari_hsi.io.tables.lab_sheets import read_sheet

        given = read_sheet(given)
    if hasattr(given, "columns"):
        from napari_hsi.io.tables.columns import find_column

        given = given.rename(columns=lambda name: str(name).strip().replace(" ", "_"))
        given = given[[find_column(name, given.columns, "the points") for name in COLUMNS]]
    try:
        points = np.array(given, float)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.shape[1:] not in ((2, 2), (4,)) or not np.isfinite(points).all():
        raise DataError(
            "Give each point as ((y, x) in the first cube, (y, x) in the second), or a table "
            f"with numbers in the columns {', '.join(COLUMNS)}."
        )
    if len(points) < 3:
        raise DataError(f"An alignment needs at least 3 pairs of points, not {len(points)}.")
    return points.reshape(-1, 4)
