"""Which row of a lab sheet names each sample. Of the rows that could, the closest in spelling."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from napari_hsi.core.cube import FILE_EXTENSIONS
from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import class_key
from napari_hsi.core.table import is_missing
from napari_hsi.core.typing import Array, Indices
from napari_hsi.io.tables.cells import spelling
from napari_hsi.io.tables.columns import NAME_COLUMN, find_column

_IDLE_SPACE = re.compile(r"(?<=\d) (?!\d)|(?<!\d) (?=\d)|(?<=\W) | (?=\W)")


class RepeatedRowError(DataError):
    """A lab sheet names one sample twice."""


def match_names(names: Array, sheet: Array) -> tuple[Indices, list[int]]:
    """Return each name's row of the sheet or -1, and the rows that cannot be told apart."""
    wanted, listed = _texts(names), _texts(sheet)
    distinct = set(wanted) - {""}
    exact, close, loose = (_rows_by(key, listed) for key in (str, _close_key, _loose_key))
    repeated = {row for rows in exact.values() if len(rows) > 1 for row in rows}
    for rows in close.values():
        # Leaf1 and leaf1 are two samples only if the table has both.
        if len(rows) > 1 and not all(listed[row] in distinct for row in rows):
            repeated.update(rows)
    found = {name: exact.get(name) or close.get(_close_key(name), []) for name in distinct}
    taken = {row for rows in found.values() for row in rows}
    for name, rows in found.items():
        if not rows:
            found[name] = [row for row in loose.get(_loose_key(name), []) if row not in taken]
        if len(found[name]) > 1:
            repeated.update(found[name])
    return np.array([(found.get(name) or [-1])[0] for name in wanted], int), sorted(repeated)


def loosest_keys(names: Array) -> list[str]:
    """Return what each name must share with another to match it at all."""
    texts = _texts(names)
    key_of = {text: _loose_key(text) for text in set(texts)}
    return [key_of[text] for text in texts]


def matching_column(columns: Mapping[str, Array], keys: set[str], given: str | None) -> str:
    """Return the column of a sheet that holds most of these ``loosest_keys``."""
    if given is not None:
        return find_column(given, columns, "the sheet")
    found = {name: loosest_keys(values) for name, values in columns.items()}
    score = {
        name: (len(keys.intersection(cells) - {""}), bool(NAME_COLUMN.fullmatch(spelling(name))))
        for name, cells in found.items()
    }
    # Numbers match by chance (a day, a replicate), so a column that is called a name goes first.
    if all(key.isdigit() for key in keys - {""}) and any(named for _, named in score.values()):
        score = {name: points for name, points in score.items() if points[1]}
    best = max(score, key=score.__getitem__)
    for other, points in score.items():
        if points == score[best] and points[0] and found[other] != found[best]:
            raise DataError(
                f"The names could be in the sheet's column {best!r} or {other!r}. "
                "Say which with column=."
            )
    if score[best][0]:
        return best
    # Nothing matches, so this is only for the message: the column most like one of names.
    return max(score, key=lambda name: (score[name][1], len(set(found[name]))))


def distinct_names(names: Array) -> tuple[str, ...]:
    """Return each name once, for a message."""
    return tuple(dict.fromkeys(map(str, names[~is_missing(names)].tolist())))


def _texts(names: Array) -> list[str]:
    items = np.where(is_missing(names), "", names.astype(object)).tolist()
    text_of = {item: _text(item) for item in set(items)}
    return [text_of[item] for item in items]


def _text(name: object) -> str:
    whole = int(name) if isinstance(name, float) and name.is_integer() else name
    return " ".join(unicodedata.normalize("NFKC", str(whole)).split())


def _close_key(name: str) -> str:
    """Forgive what hardly ever tells samples apart: Leaf 1.hdr is leaf1, but Rr is not rr."""
    words = re.split(r"([\W_]+)", FILE_EXTENSIONS.sub("", name).replace("\\", "/").strip())
    return _IDLE_SPACE.sub(
        "", "".join(class_key(word) if word.isalnum() else word for word in words)
    )


def _loose_key(name: str) -> str:
    """Forgive all case, a file's folders, and every space that is not between digits."""
    text = spelling(name)
    stem = FILE_EXTENSIONS.sub("", text)
    # Only a file has folders: 12/3 is a name.
    return text if stem == text else re.split(r"[/\\]", stem)[-1]


def _rows_by(key: Callable[[str], str], names: list[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, name in enumerate(names):
        if name:
            rows[key(name)].append(row)
    return rows
