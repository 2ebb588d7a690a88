"""What a classifier is fitted to, and the one function that fits any of them."""

from dataclasses import dataclass
from functools import singledispatch

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.predictor import Predictor
from napari_hsi.recipes.classifier import Classifier


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Finite float32 (sample, feature) rows and their targets. A fit never writes to them."""

    features: Floats
    targets: Array
    """Class codes, in which each of 0..n_classes-1 occurs, or measured values."""
    n_classes: int
    """0 for regression."""
    groups: Indices | None = None
    """Codes of the groups that early stopping should keep whole."""
    seed: int = 0
    progress: Progress = silent
    positions: Floats | None = None
    """Where the features are bands, their wavelengths or numbers."""
    class_weights: Floats | None = None
    """Where only a sample of some classes was kept, how many each of their rows stands for."""


@singledispatch
def fit_predictor(classifier: Classifier, data: TrainingData) -> Predictor:
    """Fit the classifier. Each module of this package registers its own kinds."""
    raise RecipeError(f"{classifier.name} cannot be fitted directly.")
