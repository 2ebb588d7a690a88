"""What a table remembers of the recipe that it was extracted with."""

import json
from dataclasses import dataclass
from functools import lru_cache

import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.settings import Settings
from napari_hsi.regions.cleanup import Cleanup
from napari_hsi.regions.masks import Mask
from napari_hsi.regions.objects import Unit

_ATTRIBUTE = "extraction"


@dataclass(frozen=True)
class Extraction(Settings):
    """How a table's rows were taken from cubes, so that a model can do the same."""

    mask: Mask | None = None
    cleanup: Cleanup | None = None
    unit: Unit | None = None
    averaged_after: int | None = None
    """For objects, how many steps their pixels had been through."""
    replaced_mask: Mask | None = None
    """The recipe's mask, if it lost the labels and ``mask`` took its place."""
    fitting_mask: Mask | None = None
    """If the recipe had no mask, one that holds all the labels."""

    @classmethod
    def of(cls, table: xr.DataArray) -> "Extraction | None":
        """Return the record of a table that came from cubes."""
        return None if _ATTRIBUTE not in table.attrs else _read(str(table.attrs[_ATTRIBUTE]))

    def attrs(self) -> dict[str, str]:
        """Return the record as an attribute. It is text, so that any file format can keep it."""
        return {_ATTRIBUTE: json.dumps(self.to_dict())}


@lru_cache(maxsize=8)
def _read(text: str) -> Extraction:
    try:
        return Extraction.from_dict(json.loads(text))
    except (ValueError, AttributeError, RecursionError) as error:
        raise DataError(f"The table's record of its extraction is damaged: {error}") from error
