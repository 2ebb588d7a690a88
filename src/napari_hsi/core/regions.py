"""Numbered regions of a cube, with their names and fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.cube import as_image
from napari_hsi.core.errors import DataError
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.legend import Legend
from napari_hsi.core.runs import Runs
from napari_hsi.core.table import OWN_COLUMNS
from napari_hsi.core.typing import Array, Indices


@dataclass(frozen=True, eq=False, repr=False)
class Regions:
    """Plots, crowns or objects on the grid of one cube. Each gets one row in a table.

    A region may be empty, as when a plot lies outside the cube. Regions may overlap, and each
    then keeps all its pixels.
    """

    shape: tuple[int, int]
    numbers: Indices
    """The ``object`` of each region, ascending."""
    runs: Runs
    """The pixels. The value of a run is its region's index in ``numbers``."""
    names: Array | None = None
    fields: Mapping[str, Array] = field(default_factory=dict)
    """Further columns, such as the properties of polygons."""
    inputs: tuple[str, ...] = ()
    """The files that they come from."""

    @classmethod
    def of(cls, given: Any, cube: xr.DataArray | None = None, what: str = "regions") -> "Regions":
        """Accept regions, or a (y, x) image of their numbers whose legend, if any, names them."""
        if isinstance(given, Regions):
            if cube is not None:
                as_image(np.broadcast_to(0, given.shape), cube, what)
            return given
        image = plain_image(given, what) if cube is None else as_image(given, cube, what)
        return cls.numbered(image.shape, Runs.of(image), Legend.of(given))

    @classmethod
    def numbered(cls, shape: Any, runs: Runs, legend: Legend | None = None) -> "Regions":
        """Make a region of each value that the runs have, or that the legend lists."""
        known = {} if legend is None else legend.name_of
        numbers = np.union1d(pd.unique(runs.value), list(known)).astype(int)
        names = [known.get(number, str(number)) for number in numbers.tolist()] if known else None
        indexed = runs.with_values(np.searchsorted(numbers, runs.value))
        return cls(tuple(shape), numbers, indexed, None if names is None else np.array(names))

    def __len__(self) -> int:
        return len(self.numbers)

    def __repr__(self) -> str:
        return f"<{len(self):,} regions on {self.shape[0]:,} x {self.shape[1]:,} pixels>"

    @property
    def areas(self) -> Indices:
        """The pixels of each region."""
        return self.runs.areas(len(self))

    def image(self, dtype: Any = np.int32) -> Array:
        """Return the (y, x) image of the numbers. Where regions overlap, the last one shows."""
        return self.runs.with_values(self.numbers[self.runs.value]).paint(self.shape, dtype)

    def lazy_mask(self) -> Any:
        """Return the (y, x) flags of the pixels in any region, which take no memory until read."""
        return self.runs.with_values(np.ones(len(self.runs), int)).lazy_image(self.shape, bool)

    def with_runs(self, runs: Runs) -> "Regions":
        """Return the same regions with other pixels."""
        return replace(self, runs=runs)

    def only(self, kept: Array) -> "Regions":
        """Return the regions that are marked, with the numbers that they have."""
        runs = self.runs[kept[self.runs.value]]
        return Regions(
            self.shape,
            self.numbers[kept],
            runs.with_values((np.cumsum(kept) - 1)[runs.value]),
            None if self.names is None else self.names[kept],
            {name: values[kept] for name, values in self.fields.items()},
            self.inputs,
        )

    def columns(self, cube: xr.DataArray) -> dict[str, Array]:
        """Return each region's ``object``, ``name``, fields, area and centroid."""
        columns = {"object": self.numbers} | ({} if self.names is None else {"name": self.names})
        for name, values in self.fields.items():
            columns[f"{name}_" if name in OWN_COLUMNS or name in columns else name] = values
        columns["area"] = areas = self.areas
        if (size := pixel_size_mm(cube)) is not None:
            columns["area_mm2"] = areas * size[0] * size[1]
        columns["y"], columns["x"] = self.runs.centres(len(self))
        return columns


def plain_image(image: Any, what: str) -> Any:
    """Return the (y, x) values of an image that comes without a cube. They may be lazy."""
    if isinstance(image, xr.DataArray):
        image = (image.transpose("y", "x") if set(image.dims) == {"y", "x"} else image).data
    if np.ndim(image) != 2:
        found = f"of shape {np.shape(image)}" if np.ndim(image) else f"a {type(image).__name__}"
        raise DataError(f"The {what} must be a (y, x) image, not {found}.")
    image = image if hasattr(image, "dtype") else np.asarray(image)
    if image.dtype.kind not in "biuf":
        raise DataError(f"The {what} must be an image of numbers, but holds {image.dtype} values.")
    return image
