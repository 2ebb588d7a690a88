"""What a classifier is fitted to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from napari_hsi.core.axis import Axis
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.learn.fit.blocks import OtherBlocks
from napari_hsi.learn.fit.sums import Sums
from napari_hsi.predict.target import Target

ScoreFunction = Callable[[Floats], Floats]
"""Gives the (sample, output) scores of feature rows, as ``Predictor.scores`` does."""


def shortcut_note(what: str) -> str:
    """Say how time was saved, and how to have the plain fit."""
    return f"To save time, {what}. --all-samples, or all_samples, turns that off."


@dataclass(eq=False)
class TrainingData:
    """Finite float32 (sample, feature) rows and their targets. A fit never writes to them."""

    rows: Floats | OtherBlocks
    """Fits read them as ``features``, or only through ``sums``."""
    targets: Array
    """Class indices, of which every one occurs, or measured values."""
    target: Target
    groups: Indices | None = None
    """Codes of the groups that early stopping should keep whole."""
    seed: int = 0
    progress: Progress = silent
    bands: Axis | None = None
    """The axis of the features, where they are bands."""
    class_weights: Floats | None = None
    """Where only a sample of some classes was kept, how many each of their rows stands for."""
    exact: bool = False
    """Whether the shortcuts for large tables are forbidden."""
    notes: list[str] = field(default_factory=list)
    """A fit says here which shortcut it took."""
    shared: dict[object, Any] = field(default_factory=dict, init=False)
    """Work that several fits to these data have in common."""

    @property
    def features(self) -> Floats:
        """The rows as one array."""
        if isinstance(self.rows, OtherBlocks) and "features" not in self.shared:
            self.shared["features"] = self.rows.gathered()
        return self.shared.get("features", self.rows)

    def sums(self, weights: Floats | None = None) -> Sums:
        """Return the sums of the rows and their target columns."""
        if isinstance(self.rows, OtherBlocks) and weights is None:
            return self.rows.sums()
        return Sums.of(self.features, self.targets, self.target.columns, weights=weights)

    @property
    def parts(self) -> list["TrainingData"]:
        """The data of each measured value, without its gaps; for classes, these data."""
        if self.targets.ndim == 1:
            return [self]
        if "parts" not in self.shared:
            self.shared["parts"] = [
                replace(
                    self,
                    rows=self._rows_of(number) if known.all() else self.features[known],
                    targets=y[known],
                    target=target,
                    groups=None if self.groups is None else self.groups[known],
                    progress=lambda *report: self.progress(*report),
                )
                for number, (target, y, known) in enumerate(self.target.parts(self.targets))
            ]
        return self.shared["parts"]

    def _rows_of(self, output: int) -> Floats | OtherBlocks:
        if isinstance(self.rows, OtherBlocks):
            return replace(self.rows, outputs=self.rows.outputs[[output]])
        return self.rows

    def note_shortcut(self, what: str) -> None:
        """Tell the user of a shortcut."""
        self.notes.append(shortcut_note(what))

    @property
    def n_classes(self) -> int:
        """How many classes there are. Measured values all count as one."""
        return len(self.target.legend.values) or 1

    @property
    def class_indices(self) -> Indices:
        """Each row's class."""
        return self.target.class_indices(self.targets)
