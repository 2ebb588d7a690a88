"""Settings of the kernel model that learns how to measure distance."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import option
from napari_hsi.recipes.classifier import BALANCE_HELP, Classifier


@dataclass(frozen=True)
class MetricKernel(Classifier):
    """RBF kernel ridge on distances that discount what varies within a class."""

    name: ClassVar[str] = "metric-kernel"
    shrinkage: float = option(
        0.3, "Smaller values discount common variation more; 1 is plain distance.", min=1e-9, max=1
    )
    focus: float = option(
        0.0, "The share of distance that is taken along the linear discriminants.", min=0, max=1
    )
    focus_shrinkage: float = option(0.01, "The shrinkage of those discriminants.", min=1e-9, max=1)
    gamma: float = option(
        0.5, "How narrow the kernel is, for features of total variance 1.", min=1e-6, max=1e3
    )
    alpha: float = option(0.01, "Larger values give a smoother model.", min=1e-6, max=1e6)
    n_components: int = option(
        1200, "The most samples that are kept as centres; fewer map sooner.", min=2, max=10_000
    )
    class_weight: Literal["balanced"] | None = option(None, BALANCE_HELP)
    regression: bool = option(False, "Predict a measured value instead of a class.")

    def check(self) -> None:
        if self.regression and self.class_weight:
            raise RecipeError(f"{self.name}: class_weight is for classes, not for regression.")

    @property
    def most_samples(self) -> int:
        """The error that more samples could take away goes by their number for each centre."""
        return max(20 * self.n_components, 20_000)
