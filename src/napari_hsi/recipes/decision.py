"""How scores become a class."""

from dataclasses import dataclass
from numbers import Integral

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import Settings, option


@dataclass(frozen=True)
class Decision(Settings):
    """By default the likeliest class wins. Maps, tables and scores all follow the same rule."""

    positive: str | None = option(None, "The class that must not be missed, such as 'infected'")
    threshold: float | None = option(
        None, "The positive class wins from this probability on", min=0, max=1
    )
    miss_rate: float | None = option(
        None, "Set the threshold to miss at most this share of held-out positives", min=0, max=1
    )
    leave_unfamiliar: bool = option(False, "Leave material unlike any in training unclassified")
    calibrate: bool = option(True, "Calibrate the probabilities on held-out groups")

    def __post_init__(self) -> None:
        if isinstance(self.positive, Integral):
            object.__setattr__(self, "positive", str(self.positive))
        super().__post_init__()

    def check(self) -> None:
        if self.threshold is not None and self.miss_rate is not None:
            raise RecipeError("decision: give a threshold or a miss_rate, not both.")
        if self.has_threshold and self.positive is None:
            raise RecipeError("decision: a threshold or miss_rate needs the positive class named.")

    @property
    def has_threshold(self) -> bool:
        """Whether the positive class is decided by a threshold."""
        return self.threshold is not None or self.miss_rate is not None
