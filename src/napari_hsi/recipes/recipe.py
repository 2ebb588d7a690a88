"""The recipe: every choice of an analysis, in the order in which they act."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from importlib import resources
from itertools import takewhile
from pathlib import Path
from typing import Any, Protocol, Self, TypeAlias

import tomli_w

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import RecipeError, choices
from napari_hsi.core.files import write_text
from napari_hsi.core.paths import expanded
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.typing import PathLike
from napari_hsi.io.text import read_text
from napari_hsi.recipes.classifiers import Auto, Classifier, Estimator
from napari_hsi.recipes.decision import Decision
from napari_hsi.regions.cleanup import Cleanup
from napari_hsi.regions.context import Context
from napari_hsi.regions.masks import Mask
from napari_hsi.regions.objects import Pixels, Unit
from napari_hsi.spectra.features import Features
from napari_hsi.spectra.scaling import Channel, Scaling
from napari_hsi.spectra.steps import BandPick, KeepBands, Step

VERSION = 1
PRESETS = ("auto", "auto-regression", "cuscuta", "stem-rust", "asparagus")
MAX_FILE_BYTES = 4 * 2**20
MAX_STEPS = 50


@dataclass(frozen=True)
class Recipe(Settings):
    """Every choice of an analysis, in the order in which they act.

    Each slot is optional, and takes a settings object, a dict or a name.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> recipe = hsi.Recipe(pixel_steps=["snv"], classifier={"name": "svm", "C": 10})
    >>> recipe.classifier.C
    10.0
    """

    mask: Mask | None = option(None, "Which pixels are the sample")
    cleanup: Cleanup | None = option(None, "What is removed from the mask")
    pixel_steps: tuple[Step, ...] = option((), "Steps on each pixel")
    unit: Unit | None = option(None, "What gets a class: a pixel, an object or a whole image")
    spectrum_steps: tuple[Step, ...] = option((), "Steps on the mean spectrum of each unit")
    bands: KeepBands | None = option(None, "The bands that the classifier sees")
    scaling: Scaling | None = option(None, "Scaling of each band")
    features: Features | None = option(None, "The feature space")
    classifier: Classifier = field(default=Auto(), metadata={"help": "What is fitted"})
    context: Context | None = option(None, "Smoothing of class probabilities across the image")
    decision: Decision = field(default=Decision(), metadata={"help": "How scores become a class"})
    all_samples: bool | None = option(
        None, "Fit every sample of a large table, and take no shortcut"
    )
    seed: int = option(0, "The seed of everything random", min=0, max=2**31 - 1)

    def __post_init__(self) -> None:
        if hasattr(self.classifier, "fit"):
            object.__setattr__(self, "classifier", Estimator.of(self.classifier))
        super().__post_init__()

    def check(self) -> None:
        if len(self.steps) > MAX_STEPS:
            raise RecipeError(f"The recipe has {len(self.steps)} steps; the limit is {MAX_STEPS}.")
        if self.cleanup is not None and self.mask is None:
            raise RecipeError("The recipe has a cleanup but no mask to clean.")
        if self.context is not None and (self.classifier.is_regression or not self.per_pixel):
            raise RecipeError("Spatial context is for classes of pixels, not objects or values.")
        if self.context is not None and self.classifier.floor is not None:
            raise RecipeError(
                f"{self.classifier.name} judges each pixel alone. Leave out the context."
            )
        if self.decision.has_threshold and self.classifier.is_regression:
            raise RecipeError("A threshold is for classes; this recipe predicts a measured value.")

    @property
    def steps(self) -> tuple[Step, ...]:
        """The pixel steps, then the spectrum steps."""
        return self.pixel_steps + self.spectrum_steps

    @property
    def most_samples(self) -> int | None:
        """How many samples are fitted at most, if more would take long and gain nothing."""
        return None if self.all_samples else self.classifier.most_samples

    @property
    def per_pixel(self) -> bool:
        """Whether each pixel gets a class, rather than each object or image."""
        return self.unit is None or isinstance(self.unit, Pixels)

    @property
    def batch_column(self) -> str | None:
        """The column by which the recipe scales its channels, if it does."""
        return self.scaling.by or None if isinstance(self.scaling, Channel) else None

    @property
    def smoothing(self) -> tuple[Step, ...]:
        """The smoothing that an index mask sees: what comes before any other change of values."""
        leading = takewhile(lambda s: s.only_smooths or isinstance(s, BandPick), self.pixel_steps)
        return tuple(step for step in leading if step.only_smooths)

    @checked
    def replace(self, **slots: Any) -> Self:
        """Return a copy with some slots changed.

        Parameters
        ----------
        **slots
            The new value of each slot to change. None empties it.

        Returns
        -------
        Recipe
            The copy.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> hsi.Recipe(pixel_steps=["snv"]).replace(classifier="lda").describe()
        'snv > lda'
        """
        known = [spec.name for spec in fields(self)]
        for name in slots.keys() - known:
            raise RecipeError(f"A recipe has no slot {name!r}. {choices(name, known)}")
        return replace(self, **slots)

    @classmethod
    @checked
    def load(cls, preset_or_path: PathLike) -> "Recipe":
        """Load a preset or a saved recipe.

        Parameters
        ----------
        preset_or_path
            A preset's name, a TOML file, or a classifier's name for a recipe of it alone.

        Returns
        -------
        Recipe
            The recipe.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> hsi.Recipe.load("cuscuta").mask.name
        'index'
        """
        name = str(preset_or_path).strip().lower().replace("_", "-")
        if isinstance(preset_or_path, str) and name in PRESETS:
            return cls.from_toml((resources.files(__package__) / f"{name}.toml").read_text("utf-8"))
        if isinstance(preset_or_path, str) and name in Classifier.kinds():
            return cls().replace(classifier=name)
        path = expanded(preset_or_path)
        if not path.exists():
            known = choices(name, dict.fromkeys([*PRESETS, *Classifier.kinds()]))
            raise RecipeError(f"{path} is neither a file nor a preset or classifier. {known}")
        try:
            return cls.from_toml(read_text(path, limit=MAX_FILE_BYTES))
        except RecipeError as error:
            raise RecipeError(f"{path.name}: {error}") from error

    @classmethod
    @checked
    def from_toml(cls, text: str) -> "Recipe":
        """Read a recipe from TOML text. Unknown keys are errors.

        Parameters
        ----------
        text
            TOML that starts with ``version = 1``.

        Returns
        -------
        Recipe
            The recipe.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> hsi.Recipe.from_toml("version = 1").describe()
        'auto'
        """
        try:
            stored = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise RecipeError(f"This is not valid TOML: {error}") from error
        return cls.from_dict(stored)

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> Self:
        slots = {str(key).lower(): value for key, value in given.items()}
        if (version := slots.pop("version", None)) != VERSION:
            found = "no version" if version is None else f"version {version!r:.20}"
            raise RecipeError(
                f"The recipe has {found}; this napari-hsi reads recipes that start with "
                f"'version = {VERSION}'."
            )
        return super().from_dict(slots)

    def to_dict(self) -> dict[str, Any]:
        slots = {key: value for key, value in super().to_dict().items() if value != []}
        return {"version": VERSION} | slots

    def to_toml(self) -> str:
        """Return the recipe as TOML, with every parameter spelled out."""
        return tomli_w.dumps(self.to_dict())

    @checked
    def save(self, path: PathLike) -> Path:
        """Write the recipe as a TOML file.

        Parameters
        ----------
        path
            The file to write.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> hsi.Recipe.load("cuscuta").save("recipe.toml").name
        'recipe.toml'
        """
        return write_text(path, self.to_toml())

    def describe(self) -> str:
        """Return the filled slots on one line."""
        parts: list[Settings | None] = [
            *self.pixel_steps,
            None if self.per_pixel else self.unit,
        ]
        parts += [*self.spectrum_steps, self.bands, self.scaling, self.features, self.classifier]
        words = [] if self.mask is None else [f"mask {self.mask.describe()}"]
        words += [part.describe() for part in parts if part is not None]
        return " > ".join(words + (["spatial context"] if self.context is not None else []))


class Fittable(Protocol):
    """A scikit-learn estimator."""

    def fit(self, X: Any, y: Any) -> Any:
        """Learn from rows and their targets."""


RecipeLike: TypeAlias = Recipe | Classifier | Mapping[str, Any] | Fittable | PathLike | None
"""A recipe, the name of a preset or classifier, a TOML file, a classifier or an estimator."""


def as_recipe(given: RecipeLike) -> Recipe:
    """Accept a recipe, a path, a preset, a classifier, an estimator, or None for ``auto``."""
    if isinstance(given, Recipe):
        return given
    if given is None:
        return Recipe()
    if hasattr(given, "fit") or isinstance(given, Classifier | Mapping):
        return Recipe().replace(classifier=given)
    if isinstance(given, str | Path):
        return Recipe.load(given)
    raise RecipeError(
        f"Expected a recipe, a preset's name or a path, not a {type(given).__name__}."
    )
