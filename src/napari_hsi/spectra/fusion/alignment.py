"""How a second camera's pixels lie on the first's: measured once, and kept for a whole rig."""

import json
import math
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import tomli_w
import xarray as xr

from napari_hsi.core.errors import DataError, FileError, RecipeError
from napari_hsi.core.files import write_text
from napari_hsi.core.paths import expanded
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.typing import Floats, PathLike
from napari_hsi.io.text import read_text

if TYPE_CHECKING:
    from napari_hsi.spectra.fusion.registration import Registration

ATTRIBUTE = "fusion"
MOST_ERROR = 2.0
"""In pixels of the coarser camera. Beyond it, most spectra near an edge are of two things."""
LARGEST_RATIO = 50
_MOST_BYTES = 2**16

Row = tuple[float, float, float]


@dataclass(frozen=True)
class Alignment(Settings):
    """Where each pixel of a first camera lies in a second, and how well that fits.

    ``hsi.align`` makes one, and ``Alignment.of(fused)`` gives that of a fused cube.
    """

    matrix: tuple[Row, Row] = option(
        ((1, 0, 0), (0, 1, 0)), "From (y, x, 1) in the first cube to (y, x) in the second"
    )
    widths: tuple[int, int] | None = option(None, "The columns of each camera", min=1)
    method: Literal["overlapping bands", "outlines", "points"] = option(
        "points", "What it was found from"
    )
    error: float | None = option(None, "What is left, in pixels of the coarser camera", min=0)

    def check(self) -> None:
        sizes = np.linalg.svd(self.full_matrix[:2, :2], compute_uv=False)
        if not 1 / LARGEST_RATIO <= sizes[1] <= sizes[0] <= LARGEST_RATIO:
            raise RecipeError(
                f"In this alignment one camera's pixels are over {LARGEST_RATIO} times the other's."
            )

    @classmethod
    def of(cls, fused: xr.DataArray) -> "Alignment":
        """Return the alignment that a cube was fused with, and the error that it left there."""
        try:
            return cls.from_dict(json.loads(fused.attrs[ATTRIBUTE])["alignment"])
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise DataError("This is not a cube that hsi.fuse made.") from error

    @classmethod
    def load(cls, path: PathLike) -> "Alignment":
        """Read what ``save`` wrote."""
        text = read_text(expanded(path), limit=_MOST_BYTES)
        try:
            stored = tomllib.loads(text)
            if "matrix" not in stored:
                raise ValueError("it has no matrix.")
            return cls.from_dict(stored)
        except (ValueError, RecursionError) as error:
            raise FileError(
                f"{path} is not an alignment, as fuse --save-alignment writes it: {error}"
            ) from error

    def save(self, path: PathLike) -> Path:
        """Write a TOML file, with which other scans of the same rig can be fused."""
        if Path(path).suffix.lower() != ".toml":
            raise FileError(
                f"Cannot save an alignment as {Path(path).name}. End the name in .toml."
            )
        return write_text(path, tomli_w.dumps(self.to_dict()))

    @property
    def full_matrix(self) -> Floats:
        """The 3 x 3 matrix."""
        return np.array([*self.matrix, (0, 0, 1)], float)

    def __str__(self) -> str:
        back = np.linalg.inv(self.full_matrix)[:2, :2]
        down, across = np.hypot(*back)
        left = "could not be measured"
        if self.error is not None:
            left = f"is {self.error:.2f} of a coarse pixel"
        return (
            f"Aligned by {self.method}; the remaining error {left}. "
            f"The second camera's pixels are {down:.3g} x {across:.3g} of the first's."
            + (f" Its picture is {pose}." if (pose := _pose(back / (down, across))) else "")
        )


def _pose(back: Floats) -> str:
    """Say how the second picture looks beside the first. Columns are its axes in the first."""
    forth, parts = np.linalg.inv(back), []
    if np.linalg.det(forth) < 0:
        # Either mirror and some turn would do. People see the one that leaves the lesser turn.
        upended = forth[0, 0] - forth[1, 1] < -abs(forth[0, 1] + forth[1, 0])
        parts.append("mirrored top to bottom" if upended else "mirrored left to right")
        forth = forth * ((-1, 1) if upended else (1, -1))
    turn = math.degrees(math.atan2(forth[0, 1] - forth[1, 0], forth[0, 0] + forth[1, 1]))
    if abs(turn) >= 179.95:
        parts.append("turned by 180°")
    elif abs(turn) >= 0.05:
        parts.append(f"turned {abs(turn):.1f}° {'clockwise' if turn > 0 else 'anticlockwise'}")
    return " and then ".join(parts)


def found_alignment(pair: "Registration", points: Any = None) -> Alignment:
    """Align a pair from its pictures. Points are a start, and stand if the pictures cannot tell."""
    from napari_hsi.spectra.fusion.points import matrix_from_points

    widths = pair.first.shape[2], pair.second.shape[2]
    if points is None:
        matrix = pair.find()
    else:
        rough, error = matrix_from_points(points, pair.first.shape[1:], pair.second.shape[1:])
        by_points = Alignment(rough[:2].tolist(), widths, "points", error)
        if (better := pair.improve(rough) if pair.has_room else None) is None:
            return by_points
        matrix = better
    method: Any = "overlapping bands" if pair.overlapping else "outlines"
    found = Alignment(matrix[:2].tolist(), widths, method, pair.error(matrix))
    if points is None and (found.error or 0) > MOST_ERROR:
        raise DataError(
            f"The scenes of {pair.names} do not match: they stay {found.error:.1f} pixels apart, "
            f"and the limit is {MOST_ERROR:g}. Did the sample move, or the belt slip? To fuse them "
            "anyway, give three or more matching points (points= or --points)."
        )
    # What a user has vouched for is not held to the limit on other scans either.
    return found if (found.error or 0) <= MOST_ERROR else replace(found, method="points")


def reused_alignment(pair: "Registration", given: Alignment) -> Alignment:
    """Return a rig's alignment with its error on this pair, or refuse a pair that it misfits."""
    widths, matrix = (pair.first.shape[2], pair.second.shape[2]), given.full_matrix
    if given.widths not in (None, widths):
        raise DataError(
            f"The alignment is for cubes of {given.widths[0]} and {given.widths[1]} columns, but "
            f"{pair.names} have {widths[0]} and {widths[1]}. Is their order the same?"
        )
    if not pair.has_room:
        return replace(given, error=None)
    agreement = pair.agreement(matrix)
    error = pair.error(matrix) if agreement.confirms else None
    # Points are for scenes whose pictures cannot be compared, so these have no say.
    if given.method != "points" and (agreement.refutes or (error or 0) > MOST_ERROR):
        raise DataError(
            f"The scenes of {pair.names} do not match under the rig's alignment. Check that they "
            "belong together. If a camera has moved, or the scans start at other places, leave "
            "the alignment out, so that each pair is aligned by itself."
        )
    return replace(given, error=error)
