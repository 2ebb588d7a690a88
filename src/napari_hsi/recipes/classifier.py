"""The family of settings that say what is fitted."""

from dataclasses import dataclass

from napari_hsi.core.settings import Settings


@dataclass(frozen=True)
class Classifier(Settings):
    """What is fitted to the features. Parameters carry scikit-learn's names where it has them."""

    @property
    def is_regression(self) -> bool:
        """Whether it predicts a measured value rather than a class."""
        return False
