"""The settings of a band search."""

from dataclasses import dataclass
from typing import Literal

from napari_hsi.core.axis import MAX_BANDS
from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import Settings, option


@dataclass(frozen=True)
class BandSearch(Settings):
    """How bands are searched for."""

    method: Literal["genetic", "elbow", "lobo-rfe"] = option("genetic", "The search")
    count: int | None = option(
        None, "Keep exactly this many bands, whatever they score", min=1, max=MAX_BANDS
    )
    tolerance: float = option(
        0.005, "How far below the all-band score still counts as holding it", min=0, max=1
    )
    before_steps: bool = option(False, "Select camera bands: the model then needs no others")
    order: Literal["backward", "forward", "lime", "permutation"] = option(
        "backward", "Elbow: the order in which bands are added"
    )
    stop: Literal["smallest", "first"] = option(
        "smallest", "Genetic: the smallest set that holds the score, or the first half that does"
    )
    generations: int = option(50, "Genetic: the most generations", min=1, max=10_000)
    population: int = option(24, "Genetic: the subsets in a generation", min=4, max=1000)
    block_size: int | None = option(
        None, "LOBO: the bands in a block; by default a tenth of all", min=1, max=MAX_BANDS
    )
    screen: bool = option(True, "Genetic: breed by a quick linear model, not by retraining")
    max_samples: int = option(10_000, "The most rows that a search uses", min=100, max=10**8)

    def check(self) -> None:
        if self.stop == "first" and self.method != "genetic":
            raise RecipeError(f"stop = 'first' is a rule of the genetic search, not {self.method}.")
