"""Dataclasses of options: a command takes one as a parameter, and the user sees its fields."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typer import Option

from napari_hsi_options import PairingOptions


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
            annotation = _flag(field) if "help" in field.metadata else field.type
            option = inspect.Parameter(
                field.name, kind, default=field.default, annotation=annotation
            )
            is_pairing = field.name in PairingOptions.__annotations__
            yield option, str((PairingOptions if is_pairing else group).__doc__).rstrip(".")


def _flag(field: Field[Any]) -> Any:
    """Return the flag of a shared option. The API checks its value, as it does for the dock."""
    about, name = field.metadata, f"--{field.name.replace('_', '-')}"
    is_union = get_origin(field.type) in (Union, UnionType)
    kind: Any
    kind, names, metavar = (
        get_args(field.type)[0] if is_union else field.type,
        [name],
        about["metavar"],
    )
    text = f"{about['help']}."
    if about["opposite"] and field.default:
        names, text = [f" /{about['opposite']}"], f"Do not {text[0].lower()}{text[1:]}"
    elif about["opposite"]:
        names = [f"{name}/{about['opposite']}"]
    elif get_origin(kind) is Literal:
        kind, metavar, text = str, "NAME", f"{about['help']}: {', '.join(get_args(kind))}."
    elif float in get_args(kind):  # typed as one word, such as 0.5x0.2
        kind = str
    return Annotated[kind | None if is_union else kind, Option(*names, metavar=metavar, help=text)]


def _gathered(name: str, annotation: Any, given: dict[str, Any]) -> Any:
    if isinstance(annotation, type) and is_dataclass(annotation):
        return annotation(**{f.name: _gathered(f.name, f.type, given) for f in fields(annotation)})
    # A shell leaves the tilde in --out=~/maps as it is.
    value = given[name]
    is_in_home = isinstance(value, Path) and value.parts[:1] == ("~",)
    return value.expanduser() if is_in_home else value
