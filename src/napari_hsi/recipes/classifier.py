"""The family of settings that say what is fitted."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import Settings, option

BALANCE_HELP = '"balanced" makes every class count the same, however few samples it has.'


@dataclass(frozen=True)
class Classifier(Settings):
    """What is fitted to the features. Parameters carry scikit-learn's names where it has them."""

    floor: ClassVar[float | None] = None
    """The score below which a sample is of no class. With one, a single class can be learned."""
    is_offered: ClassVar[bool] = True
    """Whether a form offers it. Others are made in Python, or by a search."""

    @property
    def is_regression(self) -> bool:
        """Whether it predicts a measured value rather than a class."""
        return getattr(self, "regression", False)

    @property
    def most_samples(self) -> int | None:
        """How many samples are enough, if there is such a number."""
        return None


@dataclass(frozen=True)
class Auto(Classifier):
    """Search preprocessing and classifiers on the training data, with whole groups held out."""

    name: ClassVar[str] = "auto"
    regression: bool = option(
        False, "Predict a measured value, even where the labels are a few whole numbers"
    )


@dataclass(frozen=True)
class PerTarget(Classifier):
    """A regressor of its own for each of several measured values, as a search leaves them."""

    name: ClassVar[str] = "per-target"
    regression: ClassVar[bool] = True
    is_offered: ClassVar[bool] = False
    members: tuple[Classifier, ...] = option((), "One for each value, in their order", learned=True)

    def describe(self) -> str:
        return "; ".join(member.describe() for member in self.members)


@dataclass(frozen=True)
class Estimator(Classifier):
    """Any scikit-learn estimator or pipeline. It is given in Python; a file holds only its name."""

    name: ClassVar[str] = "scikit-learn"
    is_offered: ClassVar[bool] = False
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


def members_of(classifier: Classifier, count: int) -> tuple[Classifier, ...]:
    """Return what is fitted to each of this many targets."""
    if not isinstance(classifier, PerTarget):
        return (classifier,) * count
    if len(classifier.members) != count:
        raise RecipeError(
            f"The recipe was made for {len(classifier.members)} measured values, but the table "
            f"has {count}. Use the recipe auto or pls."
        )
    return classifier.members
