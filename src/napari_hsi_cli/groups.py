"""Dataclasses of options: a command takes one as a parameter, and the user sees its fields."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show each dataclass parameter of a command as that dataclass's own options.

    The result's ``headings`` gives the docstring of each such option's dataclass, by name.
    """
    parameters = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(**{p.name: _gathered(p.name, p.annotation, given) for p in parameters})

    plain = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters if not is_dataclass(p.annotation)]
    grouped = [
        pair for p in parameters if is_dataclass(p.annotation) for pair in _spread(p.annotation)
    ]
    flat = plain + [option for option, _ in grouped]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    run.headings = {option.name: title for option, title in grouped}  # type: ignore[attr-defined]
    return run


def _spread(group: Any) -> Iterator[tuple[inspect.Parameter, str]]:
    kind = inspect.Parameter.KEYWORD_ONLY
    for field in fields(group):
        if is_dataclass(field.type):
            yield from _spread(field.type)
        else:
            option = inspect.Parameter(
                field.name, kind, default=field.default, annotation=field.type
            )
            yield option, group.__doc__.rstrip(".")


def _gathered(name: str, annotation: Any, given: dict[str, Any]) -> Any:
    if isinstance(annotation, type) and is_dataclass(annotation):
        return annotation(**{f.name: _gathered(f.name, f.type, given) for f in fields(annotation)})
    # A shell leaves the tilde in --out=~/maps as it is.
    value = given[name]
    is_in_home = isinstance(value, Path) and value.parts[:1] == ("~",)
    return value.expanduser() if is_in_home else value
