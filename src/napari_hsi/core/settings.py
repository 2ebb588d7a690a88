"""Frozen dataclasses that describe an operation once, for TOML files, forms and model files."""

import math
import types
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, Union, get_args, get_origin, get_type_hints

import numpy as np

from napari_hsi.core.errors import RecipeError, SettingError, choices
from napari_hsi_options import option as option


@dataclass(frozen=True)
class Settings:
    """Parameters, checked against their annotations and limits when they are made.

    A family, such as steps or masks, is a subclass whose own subclasses each set ``name``.
    """

    name: ClassVar[str] = ""

    def __post_init__(self) -> None:
        kind: type = type(self)
        hints = field_types(kind)
        for spec in fields(self):
            if getattr(self, spec.name) is spec.default:
                continue  # searches make thousands of recipes
            where = f"{self.name or type(self).__name__.lower()}: {spec.name}"
            value = _convert(getattr(self, spec.name), hints[spec.name], where)
            _check_limits(value, spec.metadata, where)
            object.__setattr__(self, spec.name, value)
        self.check()

    def check(self) -> None:
        """Raise ``RecipeError`` if the fields do not fit together."""

    def to_dict(self) -> dict[str, Any]:
        """Return the name and every field that is set, as TOML and JSON can hold them."""
        named = {"name": self.name} if self.name else {}
        values = {spec.name: getattr(self, spec.name) for spec in fields(self)}
        return named | {key: _plain(value) for key, value in values.items() if value is not None}

    def describe(self) -> str:
        """Return the name with the fields that differ from their defaults."""
        changed = [
            f"{spec.name}={_brief(getattr(self, spec.name))}"
            for spec in fields(self)
            if spec.default is MISSING or getattr(self, spec.name) != spec.default
        ]
        return f"{self.name}({', '.join(changed)})" if changed else self.name

    @classmethod
    def kinds(cls) -> dict[str, type[Self]]:
        """Return the members of this family by name."""
        found = {cls.name: cls} if cls.name else {}
        for subclass in cls.__subclasses__():
            found = subclass.kinds() | found
        return dict(sorted(found.items()))

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> Self:
        """Build the member of this family that ``given`` names. Unknown keys are errors."""
        values = {str(key).strip().lower().replace("-", "_"): item for key, item in given.items()}
        kind = cls._named(values.pop("name", cls.name)) if cls.kinds() else cls
        known = {spec.name.lower(): spec.name for spec in fields(kind)}
        for key in values:
            if key not in known:
                owner = kind.name or kind.__name__.lower()
                raise RecipeError(f"{owner} has no setting {key!r}. {choices(key, known.values())}")
        return kind(**{known[key]: value for key, value in values.items()})

    @classmethod
    def _named(cls, name: object) -> type[Self]:
        kinds, family = cls.kinds(), cls.__name__.lower()
        key = _spelling(str(name))
        if key not in kinds:
            problem = f"Unknown {family} {name!r}." if key else f"The {family} needs a name."
            raise RecipeError(f"{problem} {choices(key, kinds)}")
        return kinds[key]


@cache
def field_types(kind: type) -> dict[str, Any]:
    """Return the resolved annotations of a settings class."""
    return get_type_hints(kind)


def _spelling(text: str) -> str:
    return text.strip().lower().replace("_", "-").replace(" ", "-")


def _brief(value: Any) -> str:
    if isinstance(value, tuple) and len(value) > 6:
        return f"{len(value)} values"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.to_dict()
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _convert(value: Any, annotation: Any, where: str) -> Any:
    converted = _attempt(value, annotation, where)
    if converted is MISSING:
        raise SettingError(f"{where} must be {_in_words(annotation)}, not {value!r:.80}.")
    return converted


def _attempt(value: Any, annotation: Any, where: str) -> Any:
    """Return ``value`` as the annotated type, or MISSING."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin in (Union, types.UnionType):
        # Exact types go first, so that 1 and 1.0 keep their different meanings.
        ordered = sorted(members, key=lambda member: member is not type(value))
        results = (_attempt(value, member, where) for member in ordered)
        return next((result for result in results if result is not MISSING), MISSING)
    if origin is Literal:
        return next(
            (one for one in members if _spelling(str(one)) == _spelling(str(value))), MISSING
        )
    if origin is tuple:
        value = np.asarray(value).tolist() if hasattr(value, "__array__") else value
        if not isinstance(value, list | tuple | range):
            return MISSING
        if members == (float, ...) and all(type(x) is float and math.isfinite(x) for x in value):
            return tuple(value)  # spectra are long
        wanted = [members[0]] * len(value) if members[-1] is Ellipsis else list(members)
        if len(wanted) != len(value):
            return MISSING
        return tuple(_convert(item, kind, where) for item, kind in zip(value, wanted, strict=True))
    return _attempt_single(value, annotation)


def _attempt_single(value: Any, annotation: Any) -> Any:
    if annotation is Any:
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value) if annotation is bool else MISSING
    if annotation in (int, float):
        if isinstance(value, Integral):
            return annotation(value) if abs(int(value)) < 2**63 else MISSING
        usable = isinstance(value, Real) and math.isfinite(value)
        return annotation(value) if usable and annotation(value) == value else MISSING
    if issubclass(annotation, Settings) and isinstance(value, Mapping | str):
        return annotation.from_dict({"name": value} if isinstance(value, str) else value)
    return value if isinstance(value, annotation) else MISSING


def _in_words(annotation: Any) -> str:
    origin, members = get_origin(annotation), get_args(annotation)
    if origin in (Union, types.UnionType):
        return " or ".join(_in_words(one) for one in members if one is not types.NoneType)
    if origin is Literal:
        return " or ".join(map(repr, members))
    if origin is tuple:
        return "a list" if members[-1] is Ellipsis else f"a list of {len(members)} values"
    plain = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    return plain.get(annotation, f"the settings of a {annotation.__name__.lower()}")


def _check_limits(value: Any, limits: Mapping[str, Any], where: str) -> None:
    low, high = limits.get("min"), limits.get("max")
    for number in value if isinstance(value, tuple) else (value,):
        if not isinstance(number, int | float):
            continue
        if low is not None and number < low:
            raise SettingError(f"{where} must be at least {low:g}, not {number:g}.")
        if high is not None and number > high:
            raise SettingError(f"{where} must be at most {high:g}, not {number:g}.")
