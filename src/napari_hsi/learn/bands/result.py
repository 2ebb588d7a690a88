"""The result of a band search."""

from dataclasses import dataclass

import pandas as pd

from napari_hsi.core.axis import Axis
from napari_hsi.core.formatting import number_text
from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.core.typing import Floats
from napari_hsi.core.wording import in_sentence
from napari_hsi.learn.bands.reduction import bands_text
from napari_hsi.learn.bands.settings import BandSearch
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.recipes.recipe import Recipe


@dataclass(frozen=True, eq=False, repr=False)
class BandSelection(ShownInNotebooks):
    """Selected bands. Data without wavelengths give band numbers in their place."""

    wavelengths: Floats
    recipe: Recipe
    """The recipe that uses them, with nothing left to search."""
    curve: pd.DataFrame
    """``score`` against the number of ``bands``. The search chose on it, so it is optimistic."""
    importances: pd.Series
    """For each candidate wavelength. Its name says what was measured."""
    needed_wavelengths: Floats
    """The camera bands that the model will read. Its mask may need others."""
    candidates: Axis
    """The bands that were chosen from."""
    search: BandSearch
    samples: Dataset
    """The rows that the search used."""
    notes: tuple[str, ...]
    evaluation: Evaluation | None = None
    """Of the reduced recipe, if validation was asked for. See ``optimistic``."""
    all_bands: Evaluation | None = None
    """Of the recipe as it was given, on the same folds."""
    frequency: pd.Series | None = None
    """With nested validation, the share of folds that chose each candidate wavelength."""
    costs: pd.DataFrame | None = None
    """With validation, the file size and prediction time of the full and the reduced model."""

    @property
    def method(self) -> str:
        """The name of the search."""
        return self.search.method

    @property
    def score_name(self) -> str:
        """What the scores measure."""
        return in_sentence(self.samples.target.main_score)

    @property
    def optimistic(self) -> bool:
        """Whether every score here comes from samples that helped to choose the bands."""
        return self.frequency is None

    def summary(self) -> str:
        """Return how many bands were kept, what they score and what a camera must deliver."""
        kept = f"Kept {len(self.wavelengths)} of {len(self.candidates)} bands ({self.method})."
        return " ".join([kept, self._scores(), self._camera()])

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"The selected bands": self.importances.loc[self.wavelengths].to_frame()}

    def __repr__(self) -> str:
        bands = f"Selected: {bands_text(self.wavelengths, self.candidates)}"
        return "\n".join([self.summary(), bands, *self.notes])

    def _scores(self) -> str:
        if self.evaluation is None or self.all_bands is None:
            scores = self.curve.set_index("bands")["score"]
            own, of_all = number_text(scores[len(self.wavelengths)]), number_text(scores.iloc[-1])
            return (
                f"The search's own {self.score_name} is {own}, "
                f"against {of_all} with all bands. That is optimistic, since the "
                "search chose by it; nested validation gives a held-out score."
            )
        main = self.evaluation.main_score
        scores = (
            f"{self.score_name} {number_text(self.evaluation.scores[main])}, against "
            f"{number_text(self.all_bands.scores[main])} with all bands; {self.evaluation.method}"
        )
        if self.frequency is None:
            return (
                f"Optimistic {scores}, but the bands were chosen once, on the samples of all folds."
            )
        mean = self.frequency.sum()
        return f"Held-out {scores}, and each fold selected its own bands ({mean:.0f} on average)."

    def _camera(self) -> str:
        needed = len(self.needed_wavelengths)
        if needed <= len(self.wavelengths):
            return "The model needs only these bands as input."
        total = self.samples.history.original_axis.good.sum()
        return (
            f"The model still needs {needed} of the camera's {total} bands, because its steps come "
            "first. For a cheaper camera, select before the steps."
        )
