"""The family of settings that say what is fitted."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from napari_hsi.core.settings import Settings, option

BALANCE_HELP = '"balanced" makes every class count the same, however few samples it has.'


@dataclass(frozen=True)
class Classifier(Settings):
    """What is fitted to the features. Parameters carry scikit-learn's names where it has them."""

    @property
    def is_regression(self) -> bool:
        """Whether it predicts a measured value rather than a class."""
        return getattr(self, "regression", False)


@dataclass(frozen=True)
class Auto(Classifier):
    """Search preprocessing and classifiers on the training data, with whole groups held out."""

    name: ClassVar[str] = "auto"
    regression: bool = option(False, "Predict a measured value, such as sugar, instead of a class")


@dataclass(frozen=True)
class Estimator(Classifier):
    """Any scikit-learn estimator or pipeline. It is given in Python; a file holds only its name."""

    name: ClassVar[str] = "scikit-learn"
    description: str = ""
    regression: bool = False
    estimator: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, estimator: Any) -> "Estimator":
        """Wrap an unfitted estimator."""
        from sklearn.base import is_regressor

        return cls(" ".join(repr(estimator).split()), is_regressor(estimator), estimator)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "regression": self.regression}

    def describe(self) -> str:
        return self.description
