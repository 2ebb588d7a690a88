"""The settings of a band search."""

from dataclasses import dataclass

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import Settings
from napari_hsi_options import BandOptions


@dataclass(frozen=True)
class BandSearch(BandOptions, Settings):
    """How bands are searched for."""

    def check(self) -> None:
        if self.stop == "first" and self.method != "genetic":
            raise RecipeError(f"stop = 'first' is a rule of the genetic search, not {self.method}.")
