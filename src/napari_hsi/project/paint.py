"""The labels that were painted on one cube."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xarray as xr

from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import Array
from napari_hsi.io.maps import open_map
from napari_hsi.io.save import save_cube
from napari_hsi.project.entries import new_id

MAX_CLASSES = 255


@dataclass(eq=False)
class Paint:
    """One state of a cube's labels. It is held in memory only until it has been saved."""

    stored: Array | Path
    counts: dict[int, int]
    """The pixels of each class value."""
    stamp: str = field(default_factory=new_id)
    """Differs after every stroke, which is how results know that they are out of date."""

    @classmethod
    def of(cls, values: Array) -> "Paint":
        """Take a copy of a (y, x) image of class values."""
        kept = np.array(values, np.uint8)
        counts = np.bincount(kept[kept != 0])
        return cls(kept, {int(value): int(counts[value]) for value in np.flatnonzero(counts)})

    def read(self) -> Array:
        """Return a copy of the labels."""
        stored = self.stored
        return np.array(open_map(stored).values if isinstance(stored, Path) else stored, np.uint8)

    def save(self, path: Path, legend: Legend) -> None:
        """Write the labels, unless they are in that file already."""
        if not (isinstance(self.stored, Path) and self.stored == path):
            save_cube(legend.attach(xr.DataArray(self.read(), dims=("y", "x"))), path)
            self.stored = path
