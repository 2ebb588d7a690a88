"""Fields such as crop, day and treatment, read from the name of a file."""

import math
import re
from collections.abc import Iterable

from napari_hsi.core.cube import FILE_EXTENSIONS
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.table import SPECIMEN_COLUMN
from napari_hsi.core.typing import PathLike
from napari_hsi.io.tables.cells import spelling
from napari_hsi.io.tables.columns import NAME_COLUMN

MAX_PATTERN_LENGTH = 500
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{1,9})?", re.ASCII)


def fields_from_name(name: PathLike, pattern: str) -> dict[str, str]:
    """Return the text that stands for each ``{field}`` of the pattern.

    With ``{crop}_{day}_{treatment}``, wheat_03_dry.hdr gives wheat, 03 and dry. A field ends
    where the text after it first appears, and the last field takes the rest. ``{}`` skips a
    part. A pattern with slashes, such as ``{crop}/{day}_{id}``, reads parent folders too.
    """
    levels = check_pattern(pattern)
    parts = re.split(r"[/\\]+", str(name).rstrip("/\\"))[-len(levels) :]
    if not FILE_EXTENSIONS.search(pattern):
        parts[-1] = FILE_EXTENSIONS.sub("", parts[-1])
    found = [_match(part, level) for part, level in zip(parts, levels, strict=False)]
    if len(parts) < len(levels) or None in found:
        raise DataError(
            f"The name {'/'.join(parts)!r} does not fit the pattern {pattern!r}. "
            "Rename the file or change the pattern."
        )
    return {field: text for fields in found for field, text in (fields or {}).items() if field}


def check_pattern(pattern: str) -> list[list[str]]:
    """Return, for each folder level, literal text and field names in turn."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise RecipeError(
            f"The pattern has {len(pattern):,} characters; the limit is {MAX_PATTERN_LENGTH}."
        )
    levels = [re.split(r"\{([^{}]*)\}", level) for level in re.split(r"[/\\]", pattern.strip())]
    fields = [field.strip() for level in levels for field in level[1::2] if field.strip()]
    if any(re.search("[{}]", text) for level in levels for text in level[::2]):
        problem = "has a brace without its partner"
    elif not fields:
        problem = "names no field"
    elif len(set(fields)) < len(fields):
        problem = "names a field twice"
    elif not all(text for level in levels for text in level[2:-1:2]):
        problem = "has nothing between two fields"
    else:
        return levels
    raise RecipeError(f"The pattern {pattern!r} {problem}. Write it as {{crop}}_{{day}}.")


def _match(text: str, level: list[str]) -> dict[str, str] | None:
    literals = [re.escape(literal) for literal in level[::2]]
    # Atomic groups never give back what they took, so the time is linear in the name's length.
    inner = "".join(f"(?>(.+?){literal})" for literal in literals[1:-1])
    last = f"(.+){literals[-1]}" if len(literals) > 1 else ""
    found = re.fullmatch(literals[0] + inner + last, text, re.IGNORECASE)
    if found is None:
        return None
    pairs = zip(level[1::2], found.groups(), strict=True)
    return {field.strip(): value.strip() for field, value in pairs}


def are_numbers(field: str, cells: Iterable[object]) -> bool:
    """Say whether a field's texts are all plain numbers, or empty, and lose nothing as such.

    As in a sheet, codes such as 007 and names such as plot 1.10 stay text.
    """
    texts = set(cells) - {""}
    plain = [text for text in texts if isinstance(text, str) and _PLAIN_NUMBER.fullmatch(text)]
    is_name = any(kind.fullmatch(spelling(field)) for kind in (NAME_COLUMN, SPECIMEN_COLUMN))
    if is_name and any("." in text for text in plain):
        return False
    return 0 < len(set(map(float, plain))) == len(texts)


def as_number(text: str) -> float:
    """Return the number in a field that ``are_numbers`` accepts."""
    return math.nan if not text else float(text) if "." in text else int(text)
