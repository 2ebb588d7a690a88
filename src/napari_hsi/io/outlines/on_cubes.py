"""From polygons to the pixels of a cube, and back."""

import numpy as np
import xarray as xr

from napari_hsi.core.cube import name_of
from napari_hsi.core.errors import DataError, described
from napari_hsi.core.runs import Runs
from napari_hsi.core.typing import Array
from napari_hsi.io.outlines.burning import Margin, burn, margin_in_pixels
from napari_hsi.io.outlines.drawing import Drawing, Polygon, outline_of
from napari_hsi.io.outlines.placing import place


def check_grid(cube: xr.DataArray) -> None:
    """Refuse a table, or anything else that has no rows and columns."""
    if not {"y", "x"} <= set(cube.dims):
        raise DataError(f"Labels and regions lie on a cube or an image, not on {described(cube)}.")


def drawn_runs(drawing: Drawing, cube: xr.DataArray, margin: Margin) -> Runs:
    """Return the pixels of each feature, by its index, or say why no feature has any."""
    placed, size = place(drawing, cube), (cube.sizes["y"], cube.sizes["x"])
    if len(runs := burn(placed.shapes, size, margin_in_pixels(margin, cube))):
        return runs
    if len(burn(placed.shapes, size)):
        raise DataError(
            f"A margin of {margin} leaves nothing of {drawing.name}. Use a smaller one."
        )
    raise DataError(
        f"No polygon in {drawing.name} covers a pixel of {name_of(cube)}, read as "
        f"{placed.read_as}. Check that they belong to this cube, and their coordinate system."
    )


def shrunk(runs: Runs, cube: xr.DataArray, margin: Margin) -> Runs:
    """Take a margin off the pixels of each value, as off the polygons around them."""
    if not any(reach := margin_in_pixels(margin, cube)) or not len(runs):
        return runs
    values, shapes = outlines_of(runs)
    left = burn(shapes, (cube.sizes["y"], cube.sizes["x"]), reach)
    return left.with_values(values[left.value])


def outlines_of(runs: Runs) -> tuple[Array, list[list[Polygon]]]:
    """Return the values that the runs have, and the polygons around each."""
    order = np.argsort(runs.value, kind="stable")
    values, firsts = np.unique(runs.value[order], return_index=True)
    shapes = []
    for own in map(runs.__getitem__, np.split(order, firsts[1:])):
        top, left = int(own.y[0]), int(own.start.min())
        size = own.y[-1] + 1 - top, own.stop.max() - left
        mask = own.with_values(np.ones(len(own), int)).moved(-top, -left).paint(size, bool)
        shapes.append(outline_of(mask, left, top))
    return values, shapes
