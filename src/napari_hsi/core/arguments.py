"""Checking the arguments of public functions against their annotations.

Only the type is checked, and loosely: a NumPy integer is an int, and any list, tuple or array is
a sequence. Limits and shapes are for the function itself to check.
"""

import inspect
import os
import types
from collections import abc
from functools import cache, wraps
from numbers import Integral, Real
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd

from napari_hsi.core.errors import DataError, RecipeError, choices, described
from napari_hsi.core.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")

_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "True or False",
    "str": "text",
    "PathLike": "a path",
    "Path": "a path",
    "Callable": "a function",
    "Mapping": "a dict",
    "dict": "a dict",
    "HasArray": "an array",
    "ndarray": "an array",
    "Model": "a trained model",
    "Recipe": "a recipe",
    "Fittable": "a scikit-learn estimator",
    "Transformer": "a fitted scikit-learn transformer",
    "Splitter": "a scikit-learn splitter",
}
_REMEDIES = {
    "DataArray": "Open a file with hsi.open_cube or hsi.open_table, or convert an array or a "
    "DataFrame with hsi.as_cube or hsi.as_table.",
    "Model": "Get one from hsi.train or hsi.load_model.",
    "Evaluation": "Get one from hsi.evaluate.",
    "BandSelection": "Get one from hsi.select_bands.",
    "Comparison": "Get one from hsi.compare.",
    "Recipe": "Give a name such as 'lda', or see hsi.Recipe; a trained model's is model.recipe.",
}
_LISTS = (abc.Sequence, abc.Iterable, abc.Collection, list, tuple)
_MOST_CHECKED = 100
"""Only the first items of a long list are checked."""


def checked(function: abc.Callable[P, T]) -> abc.Callable[P, T]:
    """Make a public function refuse arguments of the wrong type with an ``HsiError``."""

    @wraps(function)
    def checking(*args: P.args, **kwargs: P.kwargs) -> T:
        check_arguments(function, args, kwargs)
        return function(*args, **kwargs)

    return checking


def check_arguments(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Refuse the first argument that does not fit its annotation."""
    positional, named, hints = _parameters(function)
    for name, value in (*zip(positional, args, strict=False), *kwargs.items()):
        if named is not None and name not in named:
            known = choices(name, [one for one in named if one not in ("self", "cls")])
            raise _UnknownArgumentError(f"{function.__name__} has no argument {name!r}. {known}")
        if name in hints and not _fits(value, hints[name]):
            raise _refusal(function.__name__, name, value, hints[name])


def type_hints(function: Any) -> dict[str, Any]:
    """Resolve the annotations, without importing the classes that only type checkers import."""
    unimported: dict[str, type] = {}
    while True:
        try:
            return get_type_hints(function, localns=unimported)
        except NameError as error:
            if error.name is None or error.name in unimported:
                raise
            unimported[error.name] = type(error.name, (_KnownByName,), {})


class _KnownByName:
    """Stands for a class that has not been imported."""


class _UnknownArgumentError(RecipeError, TypeError):
    """Python's own error for this is a TypeError, which programs may catch."""


@cache
def _parameters(function: Any) -> tuple[list[str], list[str] | None, dict[str, Any]]:
    """Return the positional names, all names (None if any is allowed) and their types."""
    parameters = inspect.signature(function).parameters.values()
    plain = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    hints = type_hints(function)
    return (
        [p.name for p in plain if p.kind is not p.KEYWORD_ONLY],
        None if takes_any else [p.name for p in plain],
        {p.name: hints[p.name] for p in plain if p.name in hints},
    )


def alternatives_of(annotation: Any) -> tuple[Any, ...]:
    """Return the types of a union, or the one type."""
    is_union = get_origin(annotation) in (Union, types.UnionType)
    return get_args(annotation) if is_union else (annotation,)


def _fits(value: Any, annotation: Any) -> bool:
    return any(_fits_one(value, one) for one in alternatives_of(annotation))


def _fits_one(value: Any, annotation: Any) -> bool:
    kind, members = get_origin(annotation) or annotation, get_args(annotation)
    if kind is Literal:
        return isinstance(value, type(members[0]))
    if kind is Any or not isinstance(kind, type):
        return True
    if kind in (int, float, bool):
        return _is_number(value, kind)
    if issubclass(kind, _KnownByName):
        return any(base.__name__ == kind.__name__ for base in type(value).__mro__)
    if kind in _LISTS:
        return _is_list(value, kind, members)
    if issubclass(kind, abc.Mapping):
        is_mapping = isinstance(value, abc.Mapping | pd.Series)
        return is_mapping and (not members or all(_fits(v, members[1]) for _, v in value.items()))
    if kind is not os.PathLike and getattr(kind, "_is_protocol", False):
        methods = [name for name, one in vars(kind).items() if inspect.isfunction(one)]
        has_methods = all(hasattr(value, name) for name in methods if name != "__init__")
        return has_methods and not isinstance(value, str | type)
    return isinstance(value, kind)


def _is_number(value: Any, kind: type) -> bool:
    if getattr(value, "shape", None) == ():
        value = np.asarray(value).item()
    if kind is bool:
        return isinstance(value, Integral) and value in (0, 1)
    return isinstance(value, Integral if kind is int else Real)


def _is_list(value: Any, kind: type, members: tuple[Any, ...]) -> bool:
    if isinstance(value, str | bytes | abc.Mapping) or not isinstance(value, abc.Iterable):
        return False
    if isinstance(value, abc.Iterator):
        return kind is abc.Iterable
    if hasattr(value, "ndim"):
        if value.ndim not in (1, 2):
            return False
        value = np.asarray(value)[:_MOST_CHECKED].tolist()
    items = [item for item, _ in zip(value, range(_MOST_CHECKED), strict=False)]
    if kind is tuple and members and members[-1] is not Ellipsis:
        return len(items) == len(members) and all(map(_fits, items, members))
    return not members or all(_fits(item, members[0]) for item in items)


def _refusal(function: str, name: str, value: Any, annotation: Any) -> Exception:
    kinds = [one for one in alternatives_of(annotation) if one is not types.NoneType]
    *others, last = dict.fromkeys(map(_in_words, kinds))
    wanted = f"{', '.join(others)} or {last}" if others else last
    given = described(value)
    if isinstance(value, list | tuple) and value:
        given += f" that starts with {described(value[0])}"
    inner = [*kinds, *(item for one in kinds for item in get_args(one))]
    usual = get_args(kinds[0])[0] if get_origin(kinds[0]) in _LISTS else kinds[0]
    remedy = _REMEDIES.get(getattr(usual, "__name__", ""), "")
    is_setting = any(isinstance(one, type) and issubclass(one, Settings) for one in inner)
    error = RecipeError if is_setting else DataError
    return error(f"In {function}, {name} must be {wanted}, not {given}. {remedy}".rstrip())


def _in_words(annotation: Any) -> str:
    kind, members = get_origin(annotation) or annotation, get_args(annotation)
    if kind is Literal:
        return " or ".join(map(repr, members))
    if kind is tuple and members and members[-1] is not Ellipsis:
        return f"a tuple of {len(members)}"
    if kind in _LISTS:
        if not members or members[0] is Any:
            return "a list"
        return f"a list (each {_in_words(alternatives_of(members[0])[0])})"
    name = getattr(kind, "__name__", str(kind))
    return _WORDS.get(name, f"{'an' if name[0] in 'AEIOU' else 'a'} {name}")
