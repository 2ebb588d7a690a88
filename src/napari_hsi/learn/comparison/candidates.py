"""Sets of named recipes to compare."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import RecipeError
from napari_hsi.recipes.classifier import Auto, Classifier, Estimator
from napari_hsi.recipes.recipe import Fittable, Recipe, RecipeLike, as_recipe
from napari_hsi.spectra.features import Features
from napari_hsi.spectra.steps import KeepCamera

__all__ = ["ablation", "cameras", "feature_grid", "with_classifiers"]

MAX_CANDIDATES = 1000
BY = " / "
"""Parts the row from the column in the name of a grid's candidate."""

USUAL_CLASSIFIERS = ("lda", "pls-da", "logistic", "svm", "tree", "random-forest", "lightgbm")
USUAL_REGRESSORS = ("pls", "svr")
FEATURE_SPACES = ("curve", "differences", "signs", "extrema")
GRID_CLASSIFIERS = ("svm", "logistic", "lightgbm")

ASPARAGUS_CLASSIFIERS = {
    "SVM": {"name": "svm", "kernel": "rbf", "C": 10},
    "MLP": {"name": "neural-network", "hidden_layer_sizes": [100], "dropout": 0},
    "elastic net": {"name": "logistic", "l1_ratio": 0.5},
    "XGBoost": {"name": "xgboost"},
}

Candidates = dict[str, Recipe]
ClassifierLike = str | Classifier | Mapping[str, Any] | Fittable
FeaturesLike = str | Features | Mapping[str, Any] | None


@checked
def with_classifiers(
    recipe: RecipeLike, classifiers: Sequence[ClassifierLike] | ClassifierLike | None = None
) -> Candidates:
    """Return the recipe with each classifier in turn.

    Parameters
    ----------
    recipe
        A `Recipe`, the name of a preset or classifier, a TOML file or a scikit-learn estimator.
    classifiers
        Names, settings or scikit-learn estimators; by default the usual quick ones. The name of the
        recipe's own classifier keeps the recipe's parameters.

    Returns
    -------
    dict
        Recipes by name, for `compare`.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> list(hsi.candidates.with_classifiers("cuscuta", ["lda", "svm"]))
    ['lda', 'svm']
    """
    recipe = as_recipe(recipe)
    if classifiers is None:
        classifiers = USUAL_REGRESSORS if recipe.classifier.is_regression else USUAL_CLASSIFIERS
    named = []
    for given in _listed(classifiers):
        if given == recipe.classifier.name:
            named.append((given, recipe))
        else:
            other = recipe.replace(
                classifier=Estimator.of(given) if hasattr(given, "fit") else given
            )
            named.append((other.classifier.describe(), other))
    return _distinct(named)


@checked
def feature_grid(
    recipe: RecipeLike,
    features: Sequence[FeaturesLike] | FeaturesLike = FEATURE_SPACES,
    classifiers: Sequence[ClassifierLike] | ClassifierLike | None = None,
) -> Candidates:
    """Return every feature space with every classifier, for ``Comparison.grid``.

    The defaults are the stem-rust paper's: four spaces by SVM, logistic regression and LightGBM.

    Parameters
    ----------
    recipe
        A `Recipe`, the name of a preset or classifier, a TOML file or a scikit-learn estimator.
    features
        Feature spaces, as names or settings.
    classifiers
        As for `with_classifiers`.

    Returns
    -------
    dict
        Recipes by name, for `compare`.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> list(hsi.candidates.feature_grid("stem-rust", ["curve", "signs"], ["lda"]))
    ['curve / lda', 'signs / lda']
    """
    recipe = as_recipe(recipe)
    if classifiers is None and not recipe.classifier.is_regression:
        classifiers = GRID_CLASSIFIERS
    return _by_features(with_classifiers(recipe, classifiers), features)


@checked
def ablation(
    recipe: RecipeLike, features: Sequence[FeaturesLike] | FeaturesLike = None
) -> Candidates:
    """Return the recipe with no preprocessing, then with its steps and scaling added one by one.

    Steps on the pixels of an object act before its mean is taken, so comparing them needs cubes.

    Parameters
    ----------
    recipe
        A `Recipe`, the name of a preset or classifier, a TOML file or a scikit-learn estimator.
    features
        Feature spaces to repeat this in, for ``Comparison.grid``.

    Returns
    -------
    dict
        Recipes by name, for `compare`.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> list(hsi.candidates.ablation(hsi.Recipe(pixel_steps=["snv"])))
    ['no preprocessing', 'with pixel snv']
    """
    recipe = as_recipe(recipe)
    stage = recipe.replace(pixel_steps=(), spectrum_steps=(), scaling=None)
    stages = [("no preprocessing", stage)]
    for slot, where in [("pixel_steps", "pixel"), ("spectrum_steps", "spectrum")]:
        for step in getattr(recipe, slot):
            stage = stage.replace(**{slot: (*getattr(stage, slot), step)})
            stages.append((f"with {where} {step.name}", stage))
    if recipe.scaling is not None:
        stages.append((f"with {recipe.scaling.name} scaling", recipe))
    if len(stages) == 1:
        raise RecipeError(
            "The recipe has no steps or scaling to leave out. Use one that has, such as stem-rust."
        )
    return _distinct(stages) if features is None else _by_features(_distinct(stages), features)


@checked
def cameras(recipe: RecipeLike, names: Sequence[str] = ("VNIR", "SWIR")) -> Candidates:
    """Return the recipe on each camera of fused data alone, and on all together.

    Parameters
    ----------
    recipe
        Its mask still sees every band, so all are scored on the same samples. Steps on the pixels
        of an object act before its mean is taken, so a recipe that has them needs cubes.
    names
        What to call the cameras, from the shortest wavelengths to the longest.

    Returns
    -------
    dict
        Named recipes, for ``hsi.compare``.

    Examples
    --------
    >>> list(cameras("cuscuta"))
    ['VNIR', 'SWIR', 'both']
    """
    if len(names) < 2:
        raise RecipeError(f'names has a name for each camera, as ("VNIR", "SWIR"); not {names!r}.')
    recipe = as_recipe(recipe)
    if recipe.bands is not None:
        raise RecipeError("The recipe has selected bands. Compare the cameras on all bands.")
    # Smoothing stops at the join, so a table that has been smoothed already will do.
    leading = len(list(takewhile(lambda step: step.only_smooths, recipe.pixel_steps)))
    before, after = recipe.pixel_steps[:leading], recipe.pixel_steps[leading:]
    after, later = (
        tuple(step.unfitted() for step in own) for own in (after, recipe.spectrum_steps)
    )
    named = [
        (
            str(name),
            recipe.replace(pixel_steps=(*before, KeepCamera(n), *after), spectrum_steps=later),
        )
        for n, name in enumerate(names, start=1)
    ]
    return _distinct([*named, ("both" if len(names) == 2 else "all", recipe)])


def as_candidates(given: Any) -> Candidates:
    """Name a list of recipes, presets, paths, classifiers and estimators; a dict names its own."""
    if isinstance(given, Mapping):
        named = [(str(name), _named(item)[1]) for name, item in given.items()]
    else:
        named = [_named(item) for item in _listed(given)]
    if not 1 <= len(named) <= MAX_CANDIDATES:
        raise RecipeError(
            f"Give 1 to {MAX_CANDIDATES:,} candidates to compare, not {len(named):,}."
        )
    return _distinct(named)


def _named(given: Any) -> tuple[str, Recipe]:
    recipe = as_recipe(given)
    return Path(given).stem if isinstance(given, str | Path) else recipe.describe(), recipe


def by_classifiers(candidates: Candidates, classifiers: Sequence[ClassifierLike]) -> Candidates:
    """Return a grid of each candidate with each classifier."""
    return {
        f"{row}{BY}{column}": cell
        for row, recipe in candidates.items()
        for column, cell in with_classifiers(recipe, classifiers).items()
    }


def _by_features(candidates: Candidates, features: Any) -> Candidates:
    named = []
    for space in _listed(features):
        for name, recipe in candidates.items():
            if isinstance(space, str):
                # Spaces differ greatly in size, and one C has to serve them all.
                cell = recipe.replace(features={"name": space, "standardize": True})
            else:
                cell = recipe.replace(features=space)
            row = space if isinstance(space, str) or not cell.features else cell.features.describe()
            named.append((f"{row}{BY}{name}", cell))
    return _distinct(named)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _distinct(named: list[tuple[str, Recipe]]) -> Candidates:
    candidates: Candidates = {}
    for index, (name, recipe) in enumerate(named, start=1):
        candidates[f"{name} ({index})" if name in candidates else name] = recipe
    return candidates


def refuse_mixed_targets(recipes: Iterable[Recipe]) -> None:
    """Refuse classifiers beside regressors. ``auto`` goes with either kind."""
    if len({one.classifier.is_regression for one in recipes if one.classifier != Auto()}) > 1:
        raise RecipeError("Some candidates predict classes and some values. Compare them apart.")
