"""Numbers and lists of a settings field, as they are typed into a form."""

import json
import types
from typing import Any, Literal, get_args, get_origin

from napari_hsi.core.arguments import alternatives_of


def words_of(annotation: Any) -> list[Any] | None:
    """Return the values of a field that is one of a few words, and perhaps None."""
    members = alternatives_of(annotation)
    if not all(get_origin(m) is Literal or m is types.NoneType for m in members):
        return None
    return [word for member in members for word in get_args(member) or [None]]


def to_text(value: Any) -> str:
    """Write a value so that ``from_text`` gives it back exactly."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, tuple) and value and isinstance(value[0], str):
        return "; ".join(value)
    text = json.dumps(value)
    return text[1:-1] + ("," if len(value) == 1 else "") if isinstance(value, tuple) else text


def from_text(text: str, annotation: Any) -> Any:
    """Read a field. What is not understood stays text, for the settings to refuse."""
    text, members = text.strip(), alternatives_of(annotation)
    takes_list = any(get_origin(member) is tuple for member in members)
    if not text:
        return None if types.NoneType in members else () if takes_list else ""
    if str in members:
        return text
    if tuple[str, ...] in members:
        return [part.strip() for part in text.split(";") if part.strip()]
    is_list = takes_list and ("," in text or float not in members)
    if not is_list:
        return _number(text)
    if "[" not in text:
        return [_number(part) for part in text.rstrip(",").split(",")]
    try:
        return json.loads(f"[{text.rstrip(',')}]")
    except (ValueError, RecursionError):
        return text


def _number(text: str) -> int | float | str:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text.strip()
