"""Which parameters a search may change, and the values that it may give them."""

import itertools
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from napari_hsi.core.errors import RecipeError, SettingError, choices
from napari_hsi.core.settings import Settings
from napari_hsi.recipes.classifier import Auto, Classifier, Estimator
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.steps import Step

MAX_TRIALS = 10_000
MAX_TEXT = 2000
EDGE_PARTS = 20
"""A value in the outermost of this many parts of its range is at the edge."""


@dataclass(frozen=True)
class Range:
    """Numbers from ``low`` to ``high``, spread evenly or, with ``log``, by ratio."""

    low: float
    high: float
    log: bool = False
    whole: bool = False

    def points(self, count: int) -> list[Any]:
        """Return up to ``count`` values that span the range."""
        values = (np.geomspace if self.log else np.linspace)(self.low, self.high, count)
        return list(dict.fromkeys(round(v) if self.whole else float(f"{v:.6g}") for v in values))


Space = dict[str, Range | list[Any]]
"""``dropout.2`` is one entry of a list, counted from 1; ``bin.size`` is a setting of a step."""

_C = (1e-3, 1e3, "log")
_PENALTY = (1e-3, 1e3, "log")
_COMPONENTS = {"n_components": (1, 40)}
_SPACES: dict[str, dict[str, Any]] = {
    "lda": {"shrinkage": (1e-7, 1.0, "log")},
    "pls-da": _COMPONENTS,
    "pls": _COMPONENTS,
    "simca": {"n_components": (1, 15)},
    "ridge": {"penalty": (1e-8, 1.0, "log")},
    "logistic": {"l1_ratio": [0.0, 1.0], "C": _C},
    "svm": {"C": _C, "kernel": ["linear", "rbf", "poly"], "max_iter": (100, 100_000, "log")},
    "svr": {"C": (0.1, 1e3, "log"), "kernel": ["linear", "rbf"], "epsilon": (0.01, 0.5, "log")},
    "kernel-ridge": {"alpha": (1e-6, 10.0, "log"), "gamma": (1e-5, 10.0, "log")},
    "metric-kernel": {
        "shrinkage": (1e-4, 1.0, "log"),
        "gamma": (0.03, 4.0, "log"),
        "alpha": (1e-4, 1.0, "log"),
    },
    "tree": {"max_depth": (2, 30), "min_samples_leaf": (1, 50, "log")},
    "random-forest": {
        "n_estimators": (50, 400),
        "max_depth": (5, 50),
        "max_features": ["sqrt", "log2"],
        "min_samples_leaf": (1, 10, "log"),
        "bootstrap": [False, True],
    },
    "lightgbm": {
        "n_estimators": (1, 700),
        "learning_rate": (1e-5, 1.0, "log"),
        "reg_alpha": _PENALTY,
        "reg_lambda": _PENALTY,
    },
    "xgboost": {
        "n_estimators": (50, 700),
        "learning_rate": (0.01, 0.3, "log"),
        "max_depth": (2, 8),
        "subsample": (0.6, 1.0),
        "colsample_bytree": (0.3, 1.0),
    },
    "neural-network": {
        "hidden_layer_sizes.1": [128, 256, 384, 512],
        "hidden_layer_sizes.2": [64, 128, 256],
        "dropout.1": (0.0, 0.5),
        "dropout.2": (0.0, 0.5),
        "learning_rate_init": (1e-4, 1e-2, "log"),
    },
}
_SVM_GRID = {"C": [0.1, 1, 5, 10, 50, 100], "gamma": ["scale", 0.01, 0.05, 0.1, 0.5, 1.0]}
_GRIDS: dict[str, dict[str, Any]] = {
    "svm": _SVM_GRID,
    "svr": _SVM_GRID,
    "random-forest": {"max_depth": [10, 20, 29, 50], "min_samples_leaf": [1, 3, 10]},
    "lightgbm": {"n_estimators": [100, 300, 700], "learning_rate": [0.01, 0.03, 0.1, 0.3]},
    "xgboost": {"max_depth": [3, 5, 7], "learning_rate": [0.02, 0.05, 0.1, 0.3]},
    "neural-network": {
        "hidden_layer_sizes": [(128, 64), (384, 128), (384, 256)],
        "learning_rate_init": [2.1e-4, 1e-3, 3e-3],
    },
}


def default_space(classifier: Classifier, *, grid: bool) -> dict[str, Any]:
    """Return the papers' space for their classifiers, and a usual one for the others."""
    if classifier.name not in _SPACES:
        raise RecipeError(
            f"There is no usual space for {classifier.describe()}. Give the values to try."
        )
    if not grid or classifier.name not in _GRIDS:
        return _SPACES[classifier.name]
    linear = getattr(classifier, "kernel", None) == "linear"
    return {"C": _SVM_GRID["C"]} if linear else _GRIDS[classifier.name]


def as_space(given: Mapping[str, Any] | None, recipe: Recipe, *, grid: bool) -> Space:
    """Check a user's space, or the default one, against the recipe's names and limits."""
    if isinstance(classifier := recipe.classifier, Auto):
        raise RecipeError(
            "The auto recipe does its own search. To tune, name a classifier such as svm."
        )
    given = default_space(classifier, grid=grid) if given is None else given
    if not isinstance(given, Mapping) or not given:
        raise RecipeError("A space names at least one parameter, as in {'C': [1, 10, 100]}.")
    space = {}
    for key, values in given.items():
        owner, own = _owner(recipe, str(key))
        own = _spelled(own, owner)
        if (name := own if owner is classifier else f"{owner.name}.{own}") in space:
            raise _twice(name)
        space[name] = _dimension(own, values, owner)
    for name, values in space.items():
        for value in [values.low, values.high] if isinstance(values, Range) else values:
            _check_value(*_owner(recipe, name), value)
    return space


def parse_space(texts: Sequence[str]) -> dict[str, Any]:
    """Read parameters typed as ``C=0.1..100:log``, ``max_depth=5..50`` or ``kernel=rbf,poly``."""
    space: dict[str, Any] = {}
    for text in texts:
        name, _, values = (part.strip() for part in text.partition("="))
        if not name or not values or len(text) > MAX_TEXT:
            raise RecipeError(
                f"Write a parameter as NAME=A,B,C or NAME=LOW..HIGH or NAME=LOW..HIGH:log, "
                f"in at most {MAX_TEXT:,} characters, not {text!r:.80}."
            )
        if name in space:
            raise _twice(name)
        ends, _, scale = values.partition(":")
        if ".." in ends:
            space[name] = (*map(typed_value, ends.split("..")), *([scale.strip()] if scale else []))
        else:
            items = re.findall(r"\[[^\]]*\]|[^,\s][^,]*", values)
            space[name] = [typed_value(item) for item in items]
    return space


def grid_points(space: Space, trials: int) -> list[dict[str, Any]]:
    """Return every combination. Ranges are cut so that there are about ``trials`` in all."""
    listed = [len(values) for values in space.values() if isinstance(values, list)]
    ranges = max(len(space) - len(listed), 1)
    count = max(int((trials / math.prod(listed)) ** (1 / ranges) + 1e-9), 2)
    axes = [v.points(count) if isinstance(v, Range) else v for v in space.values()]
    if (total := math.prod(map(len, axes))) > MAX_TRIALS:
        raise RecipeError(
            f"The grid has {total:,} points; the limit is {MAX_TRIALS:,}. "
            "List fewer values, or use the Bayesian search."
        )
    return [dict(zip(space, point, strict=True)) for point in itertools.product(*axes)]


def with_parameters(recipe: Recipe, parameters: Mapping[str, Any]) -> Recipe:
    """Return the recipe with a point of a space filled in."""
    owned = [(*_owner(recipe, key), value) for key, value in parameters.items()]

    def changed(settings: Any) -> Any:
        own = {name: value for owner, name, value in owned if owner is settings}
        return _with_values(settings, own) if own else settings

    return recipe.replace(
        pixel_steps=tuple(map(changed, recipe.pixel_steps)),
        spectrum_steps=tuple(map(changed, recipe.spectrum_steps)),
        classifier=changed(recipe.classifier),
    )


def _owner(recipe: Recipe, key: str) -> tuple[Settings, str]:
    """Return the step or classifier that a parameter belongs to, and its name there."""
    head, dot, rest = key.strip().lower().replace("_", "-").partition(".")
    if not dot or head not in Step.kinds():
        return recipe.classifier, key
    steps = [step for step in (*recipe.pixel_steps, *recipe.spectrum_steps) if step.name == head]
    if len(steps) != 1:
        raise RecipeError(f"To tune {key}, the recipe needs one {head} step; it has {len(steps)}.")
    return steps[0], rest


def _with_values(settings: Settings, parameters: Mapping[str, Any]) -> Settings:
    if isinstance(settings, Estimator):
        from sklearn.base import clone

        return Estimator.of(clone(settings.estimator).set_params(**parameters))
    changes = {name: value for name, value in parameters.items() if "." not in name}
    for key in sorted(parameters.keys() - changes.keys()):
        name, _, number = key.partition(".")
        entries = _entries(changes.get(name, getattr(settings, name)))
        entries += entries[-1:] * (int(number) - len(entries))
        entries[int(number) - 1] = parameters[key]
        changes[name] = tuple(entries)
    return replace(settings, **changes)


def parameters_of(recipe: Recipe, space: Space) -> dict[str, Any]:
    """Return the values that the recipe has now for the parameters of a space."""
    found = {}
    for key in space:
        owner, own = _owner(recipe, key)
        name, _, number = own.partition(".")
        value = (owner.estimator.get_params() if isinstance(owner, Estimator) else vars(owner))[
            name
        ]
        found[key] = _entries(value)[: int(number)][-1] if number else value
    return found


def edge_notes(recipe: Recipe, space: Space, best: Mapping[str, Any]) -> list[str]:
    """Name the parameters whose best value is at an end of a range that could go further."""
    notes = []
    for key, values in space.items():
        tried = values.points(EDGE_PARTS + 1) if isinstance(values, Range) else values
        numbers = sorted({one for one in tried if type(one) in (int, float)})
        if len(numbers) < 3 or type(value := best[key]) not in (int, float):
            continue
        if not numbers[0] <= value <= numbers[-1]:
            continue  # the recipe's own value won
        owner, own = _owner(recipe, key)
        for end, at_end, further in (
            ("low", value < numbers[1], numbers[0] - 1 if type(value) is int else numbers[0] / 2),
            ("high", value > numbers[-2], 2 * numbers[-1] + 1),
        ):
            if at_end and further not in numbers and _is_allowed(owner, own, further):
                notes.append(
                    f"The best {key}, {value:g}, is at the {end} end of its range. "
                    "A wider range may do better."
                )
    return notes


def _is_allowed(settings: Settings, name: str, value: Any) -> bool:
    try:
        _check_value(settings, name, value)
    except SettingError:
        return False
    return True


def _twice(name: str) -> RecipeError:
    return RecipeError(f"{name} is given twice. List its values together, as {name}=1,10.")


def _entries(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple) else [value]


def _spelled(key: str, settings: Settings) -> str:
    own = isinstance(settings, Estimator)
    names = [spec.name for spec in fields(settings)]
    if isinstance(settings, Estimator) and settings.estimator is not None:
        names = list(settings.estimator.get_params())
    known = {name.lower(): name for name in names}
    name, dot, number = key.strip().lower().replace("-", "_").partition(".")
    if name not in known or (dot and (own or not re.fullmatch("[1-9]", number))):
        raise RecipeError(f"{settings.name} has no setting {key!r}. {choices(key, names)}")
    return known[name] + dot + number


def _dimension(name: str, values: Any, settings: Settings) -> Range | list[Any]:
    if not isinstance(values, tuple):
        many = isinstance(values, list | range | np.ndarray)
        listed = values[: MAX_TRIALS + 1] if many else [values]
        if not 1 <= len(listed) <= MAX_TRIALS:
            raise RecipeError(f"List 1 to {MAX_TRIALS:,} values for {name}.")
        return listed.tolist() if isinstance(listed, np.ndarray) else list(listed)
    ends, log = values[:2], values[2:] == ("log",)
    numbers = all(isinstance(end, int | float | np.integer) and -1e18 < end < 1e18 for end in ends)
    if len(values) != 2 + log or not numbers or ends[0] >= ends[1] or (log and ends[0] <= 0):
        raise RecipeError(
            f"{name}: a range is a low number, a higher one and, if both are above 0, perhaps "
            f"'log'; not {values!r:.80}. Give single values as a list."
        )
    kind = {spec.name: spec.type for spec in fields(settings)}.get(name.partition(".")[0])
    takes_fractions = "float" in str(kind) and "int" not in str(kind)
    whole = all(isinstance(end, int | np.integer) for end in ends) and not takes_fractions
    return Range(ends[0], ends[1], log, whole)


def _check_value(settings: Settings, name: str, value: Any) -> None:
    """Check one value by itself. Whether it suits the other settings shows in its trials."""
    if isinstance(settings, Estimator):
        return
    try:
        _with_values(settings, {name: value})
    except SettingError:
        raise
    except RecipeError:
        return


def typed_value(text: str) -> Any:
    """Return the number, truth value, list or word that was typed."""
    text = text.strip()
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    try:
        return tomllib.loads(f"value = {text.lower()}")["value"]
    except (ValueError, RecursionError):
        return None if text.lower() == "none" else text
